"""Talking to the remote. A home has three branches there: its changes, its facts and its tombstones."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import urlsplit
from urllib.request import url2pathname

from hermes_web.errors import Unavailable
from hermes_web.history.repo import Repo
from hermes_web.message import Message, msg
from hermes_web.sync.settings import Settings, is_path, without_credentials
from hermes_web.text import secrets

Branch = Literal["changes", "facts", "tombstones"]
Tips = Mapping[Branch, str | None]
REFS = "refs/sync"
"""All that sync keeps in the repository lies below this."""
TIMEOUT = 120.0

_SIGNS = {
    "denied": (
        *("could not read username", "could not read password", "authentication failed", "access denied"),
        *("permission denied", "host key verification failed", "error: 401", "error: 403"),
    ),
    "overtaken": ("stale info", "fetch first", "cannot lock ref", "failed to update ref"),
    "rejected": ("rejected]", "does not support --atomic"),
    "no_remote": ("not appear to be a git repository", "not found", "not allowed"),
    "bad_remote": ("fsck error", "index-pack failed", "unpack-objects failed"),
}


def explain(code: str, cause: str) -> Message | None:
    """What a failed transfer means, and what to do about it."""
    return {
        "offline": msg(
            "The remote cannot be reached (%(cause)s). Recording goes on; sync again later.", cause=cause
        ),
        "denied": msg(
            "The remote wants credentials that git cannot give without asking (%(cause)s). "
            "Set up an SSH key or a credential helper, so that git fetch works without a prompt.",
            cause=cause,
        ),
        "overtaken": msg("Another machine kept pushing at the same time. Sync again."),
        "rejected": msg(
            "The remote refused the push (%(cause)s). Check your right to write there, and its branch rules.",
            cause=cause,
        ),
        "no_remote": msg(
            "There is no git repository at that address (%(cause)s). Create an empty, private one there.",
            cause=cause,
        ),
        "not_pruned": msg(
            "The remote's history was replaced, but its folder still holds the old copy (%(cause)s). "
            "Sync again to remove that.",
            cause=cause,
        ),
        "bad_remote": msg(
            "The remote holds data that is not safe to take (%(cause)s). Nothing was changed. "
            "Sync with another remote or branch.",
            cause=cause,
        ),
    }.get(code)


class TransferFailed(Unavailable):
    code = "remote_failed"

    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(explain(reason, cause) or msg("Sync failed."), reason=reason, cause=cause)
        self.reason, self.cause = reason, cause


def ref(branch: Branch) -> str:
    """Where our copy of a remote branch is."""
    return f"{REFS}/remote/{branch}"


def reach(repo: Repo, settings: Settings) -> None:
    _transfer(repo, "ls-remote", "--", settings.remote, f"{_prefix(settings)}/*")


def fetch(repo: Repo, settings: Settings) -> Tips:
    for stale in (repo.path / REFS).rglob("*.lock"):  # We hold the sync lock, so a killed git left it.
        stale.unlink()
    mapping = f"+{_prefix(settings)}/*:{REFS}/remote/*"
    _transfer(
        repo,
        "fetch",
        "--prune",
        "--no-prune-tags",
        "--no-tags",
        "--no-recurse-submodules",
        "--",
        settings.remote,
        mapping,
    )
    return {branch: repo.head(ref(branch)) for branch in get_args(Branch)}


def push(repo: Repo, settings: Settings, commits: Mapping[Branch, str], fetched: Tips) -> None:
    """All or nothing, and only if each branch is still as it was fetched."""
    names = {branch: f"{_prefix(settings)}/{branch}" for branch in commits}
    _transfer(
        repo,
        *("push", "--atomic", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"),
        *(f"--force-with-lease={name}:{fetched[branch] or ''}" for branch, name in names.items()),
        *("--", settings.remote),
        *(f"{commits[branch]}:{name}" for branch, name in names.items()),
    )
    for branch, commit in commits.items():
        repo.advance(commit, repo.head(ref(branch)), ref(branch))


def local_folder(settings: Settings) -> Path | None:
    """The git folder of a remote that is on this machine, found as git finds it."""
    address = settings.remote
    if address.startswith("file://"):
        address = url2pathname(urlsplit(address).path)
    elif not is_path(address):
        return None
    candidates = (Path(address + suffix) for suffix in ("/.git", "", ".git/.git", ".git"))
    return next((path for path in candidates if (path / "objects").is_dir()), None)


def prune(settings: Settings) -> None:
    """Delete what no branch reaches from a remote in a local folder, where no git host would do it.

    The repository may serve something else as well, so only the reflogs of our own branches are emptied.
    """
    if not (folder := local_folder(settings)):
        return
    options = (f"core.hooksPath={os.devnull}", "gc.reflogExpire=never", "gc.reflogExpireUnreachable=never")
    git = [part for option in (*options, "gc.worktreePruneExpire=never") for part in ("-c", option)]
    names = [f"{_prefix(settings)}/{branch}" for branch in get_args(Branch)]
    with closing(Repo(folder)) as repo:
        expiries = [("reflog", "expire", "--expire=all", n) for n in names if (folder / "logs" / n).exists()]
        for command in (*expiries, ("gc", "--prune=now", "--quiet")):
            status, _, said = repo.try_run(*git, *command)
            if status:
                raise TransferFailed("not_pruned", said.strip().partition("\n")[0][:300])


def drop_copies(repo: Repo) -> None:
    for name in repo.run("for-each-ref", "--format=%(refname)", REFS).split():
        repo.run("update-ref", "-d", name)


def _prefix(settings: Settings) -> str:
    return f"refs/heads/hermes-web/{settings.branch}"


def _transfer(repo: Repo, *arguments: str) -> None:
    try:
        status, said = repo.transfer(*arguments, timeout=TIMEOUT)
    except TimeoutError:
        raise TransferFailed("offline", f"no answer in {TIMEOUT:.0f} s") from None
    if status:
        lines = [" ".join(line.split()) for line in said.splitlines() if line.strip()]
        found = (
            (name, x) for name, signs in _SIGNS.items() for x in lines if any(s in x.lower() for s in signs)
        )
        reason, line = next(found, ("offline", next(iter(lines), "git failed")))
        cause = secrets.mask(without_credentials(line)).removeprefix("fatal: ").rstrip(".")
        raise TransferFailed(reason, cause[:300])
