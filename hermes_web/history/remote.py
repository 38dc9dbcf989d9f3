"""A history's remote: transfers, the fetched copy, and the last agreed state.

A home has three branches there: its changes, its facts and its tombstones. What to merge is `sync`'s job.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from hermes_web.errors import Unavailable
from hermes_web.history import allowlist, facts, tombstones
from hermes_web.history.formats import Formats
from hermes_web.history.log import FileChange
from hermes_web.history.objects import Blob
from hermes_web.history.repo import Repo
from hermes_web.history.rewrite import Rewriter, rewrite_lock
from hermes_web.history.tombstones import Tombstones
from hermes_web.history.trailers import FORMAT, Trailers
from hermes_web.message import Message, msg
from hermes_web.text import secrets

Branch = Literal["changes", "facts", "tombstones"]
Tips = Mapping[Branch, str | None]
REFS = "refs/sync"
"""All that sync keeps in the repository lies below this."""
TIMEOUT = 120.0
_BASE = f"{REFS}/base"
_PREFIX = "refs/heads/hermes-web"
# Cloud drives leave files such as desktop.ini among the refs, which git takes for damage. And no clean-up may
# run by itself where a drive has copied only a part of another machine's objects.
_INTO_A_FOLDER = "--receive-pack=GIT_REF_PARANOIA=0 git -c receive.autogc=false receive-pack"
_MAX_FILES = 2 * allowlist.MAX_FILES
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")

_ERROR_PATTERNS = {
    "sha256": ("mismatched algorithms", "support this repository's hash algorithm"),
    "denied": (
        *("could not read username", "could not read password", "authentication failed", "access denied"),
        *("permission denied", "host key verification failed", "error: 401", "error: 403"),
    ),
    "overtaken": ("stale info", "fetch first", "cannot lock ref", "failed to update ref", "not our ref"),
    "rejected": ("rejected]", "does not support --atomic"),
    "no_remote": ("not appear to be a git repository", "not found", "not allowed"),
    "bad_remote": ("fsck error", "index-pack failed", "unpack-objects failed"),
}


def explain(code: str, cause: str) -> Message | None:
    """Return what a failed transfer means and what to do about it, or None for an unknown code."""
    return {
        "offline": msg(
            "The sync folder cannot be reached (%(cause)s). Recording goes on; sync again later.", cause=cause
        ),
        "denied": msg(
            "This machine is not allowed into the sync folder (%(cause)s). Check who may open it. For a "
            "git address, set up an SSH key or a credential helper, so that no password is asked for.",
            cause=cause,
        ),
        "overtaken": msg(
            "Another machine was syncing at the same time, or the drive is still copying its changes. "
            "Sync again in a moment."
        ),
        "rejected": msg(
            "The sync folder did not take the changes (%(cause)s). Check that you may write there.",
            cause=cause,
        ),
        "no_remote": msg(
            "There is no sync folder at that address (%(cause)s). If it is on a drive, connect the drive. "
            "For a git address, create an empty, private repository there.",
            cause=cause,
        ),
        "sha256": msg(
            "That is a SHA-256 repository, which sync cannot use. Choose a new folder, or choose SHA-1 at "
            "your git host."
        ),
        "not_pruned": msg(
            "The sync folder's history was replaced, but the old copy is still there (%(cause)s). Sync "
            "again to remove it.",
            cause=cause,
        ),
        "bad_remote": msg(
            "The sync folder holds data that is not safe to take (%(cause)s). Nothing was changed. Set "
            "sync up with a new folder.",
            cause=cause,
        ),
    }.get(code)


class TransferFailed(Unavailable):
    code = "remote_failed"

    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(explain(reason, cause) or msg("Sync failed."), reason=reason, cause=cause)
        self.reason, self.cause = reason, cause


@dataclass(frozen=True)
class Base:
    """The state that this home and the remote last agreed on."""

    files: Mapping[str, Blob] = field(default_factory=dict)
    received: str | None = None
    """The remote's last change that was merged here."""
    sent: str | None = None
    """Our last change that was pushed."""


class RemoteCommit(NamedTuple):
    id: str
    parent: str | None
    time: int
    trailers: Trailers


class Remote:
    """A history's fetched copy of its remote, and the transfers between them.

    `address` is the remote's URL or folder, and `name` the home's name there. What was fetched is untrusted.
    """

    def __init__(self, repo: Repo, formats: Formats) -> None:
        self._repo = repo
        self._formats = formats

    def list_names(self, address: str) -> list[str]:
        """Return the names under which homes sync there. Raises `TransferFailed` if it does not answer."""
        listing = self._transfer("ls-remote", "--", address, f"{_PREFIX}/*")
        return sorted(
            set(re.findall(rf"\t{_PREFIX}/([A-Za-z0-9_-]{{1,64}})/changes$", listing, re.MULTILINE))
        )

    def fetch(self, address: str, name: str) -> Tips:
        """Update our copies of the branches, and return their commits. The caller holds the sync lock."""
        with self.block_rewrites():
            for stale in (self._repo.path / REFS).rglob("*.lock"):  # A killed git left it.
                stale.unlink()
            options = ("--prune", "--no-prune-tags", "--no-tags", "--no-recurse-submodules")
            # A pattern may match nothing. These leave out what a drive puts beside the branches.
            wanted = (f"+{_PREFIX}/{name}/*{branch}:{REFS}/remote/*{branch}" for branch in get_args(Branch))
            self._transfer("fetch", *options, "--", address, *wanted)
            return {branch: self.head(branch) for branch in get_args(Branch)}

    def push(self, address: str, name: str, commits: Mapping[Branch, str], fetched: Tips) -> None:
        """Push all branches or none, and only if each is still as it was fetched."""
        refs = {branch: f"{_PREFIX}/{name}/{branch}" for branch in commits}
        self._transfer(
            *("push", "--atomic", "--no-verify", "--no-signed", "--no-follow-tags"),
            "--recurse-submodules=no",
            *([_INTO_A_FOLDER] if Path(address).is_absolute() else []),
            *(f"--force-with-lease={ref}:{fetched[branch] or ''}" for branch, ref in refs.items()),
            *("--", address),
            *(f"{commits[branch]}:{ref}" for branch, ref in refs.items()),
        )
        for branch, commit in commits.items():
            self._repo.advance(commit, self.head(branch), _ref(branch))

    def reset(self) -> None:
        """Delete our copies of the branches, and the base."""
        self._repo.create()
        for ref in self._repo.run("for-each-ref", "--format=%(refname)", REFS).split():
            self._repo.run("update-ref", "-d", ref)

    def block_rewrites(self) -> AbstractContextManager[None]:
        """Keep a rewrite from deleting objects that are stored but not yet in a ref. Do not nest it."""
        return rewrite_lock(self._repo)

    def head(self, branch: Branch = "changes") -> str | None:
        """Return the last commit of our copy of a branch."""
        return self._repo.head(_ref(branch))

    def state(self) -> tuple[str | None, str | None]:
        """Return a cache key that changes with the base and with the remote's changes."""
        return self._repo.head(_BASE), self.head()

    def commit(self, commit_id: str) -> RemoteCommit:
        """Read a fetched commit, cutting its trailers down to the shapes that we write ourselves."""
        commit = self._repo.commit(commit_id)
        stated = re.search(r"^Format: (\d{1,9})$", commit.message, re.MULTILINE)
        if stated and int(stated[1]) > FORMAT:
            raise Unavailable(
                msg("Another machine syncs with a newer hermes-web. Upgrade this one, then sync again.")
            )
        raw = Trailers.decode(commit.message, "")
        trailers = replace(
            raw,
            id=raw.id if _is_id(raw.id, 16) else commit_id[:16],
            action=raw.action if re.fullmatch("[a-z-]{1,20}", raw.action) else "edit",
            session_id=raw.session_id and raw.session_id[:200],
            machine="".join(filter(str.isprintable, raw.machine or ""))[:40] or "remote",
            lineages={path: ids for path, ids in raw.lineages.items() if _are_lineages(ids)},
        )
        return RemoteCommit(commit_id, next(iter(commit.parents), None), commit.time, trailers)

    def compare(self, old: str | None, new: str | None) -> list[FileChange]:
        """Return the files that differ between two commits, refusing trees that unfold without bound."""
        repo = self._repo
        try:
            found = list(islice(repo.diff(repo.tree_of(old), repo.tree_of(new)), _MAX_FILES + 1))
        except RecursionError:
            raise TransferFailed("bad_remote", "folders nested too deeply") from None
        if len(found) > _MAX_FILES:
            raise TransferFailed("bad_remote", f"more than {_MAX_FILES:,} files")
        return [FileChange(*file) for file in found]

    def files(self, commit: str) -> dict[str, Blob]:
        return {file.path: file.after for file in self.compare(None, commit) if file.after}

    def tombstones(self) -> Tombstones:
        """Return the remote's tombstones, as last fetched."""
        commit = self.head("tombstones")
        return tombstones.load(self._repo, commit) if commit else Tombstones()

    def unpushed_tombstones(self) -> Tombstones:
        """Return the tombstones of what was forgotten here and not yet on the remote."""
        return tombstones.load(self._repo) - self.tombstones()

    def contains(self, commit: str, stones: Tombstones, clean: str = "") -> bool:
        """Return whether a commit or its ancestors hold any of the forgotten texts or files.

        `clean` is a commit for which the answer was no, so that only what came after it is read.
        """
        rewriter = Rewriter(self._repo, self._formats, stones.scrubber(), stones.files)
        if clean in self._repo.run("rev-list", commit).split():
            rewriter.skip(self._repo.run("rev-list", clean).split())
        return rewriter.copy({"": ("commit", commit)}, lambda done, total: None)[""] != commit

    def merge_facts(self, fetched: Tips) -> None:
        """Add the remote's facts to ours."""
        if fetched["facts"]:
            facts.merge_facts(self._repo, fetched["facts"])

    def load_base(self, remote_commit: str | None) -> Base:
        """Return the base, or an empty one if the remote lost it: a wiped remote deletes nothing here."""
        repo, commit = self._repo, self._repo.head(_BASE)
        if not (commit and remote_commit):
            return Base()
        agreed = Trailers.decode(repo.commit(commit).message, "")
        has_change = repo.run(
            "rev-list", "--max-count=1", "--first-parent", f"--grep=^Change-Id: {agreed.id}$", remote_commit
        )
        # A commit that was made by hand goes by the start of its hash.
        if not (has_change or agreed.id in (c[:16] for c in repo.run("rev-list", remote_commit).split())):
            return Base()
        return Base(self.files(commit), agreed.id, agreed.target)

    def save_base(self, base: Base) -> None:
        """Store the base as a commit, so that forgetting cleans it along with the rest."""
        if base.received:
            trailers = Trailers("sync", "agree", target=base.sent, id=base.received)
            self._repo.advance(self.store_change(None, base.files, trailers), self._repo.head(_BASE), _BASE)

    def store_change(
        self,
        parent: str | None,
        files: Mapping[str, Blob | None],
        trailers: Trailers,
        when: int | None = None,
    ) -> str:
        """Store a commit that changes `files` on top of `parent`, and return its id. No ref moves."""
        tree = self._repo.store_tree(self._repo.tree_of(parent), files)
        return self._repo.store_commit(tree, parent, trailers.encode(list(files)), when)

    def commits_to_push(
        self, last_change: str | None, fetched: Tips, stones: Tombstones
    ) -> dict[Branch, str]:
        """Return the next commit for each branch on which the remote is behind, or lacks these tombstones."""
        repo, tombstones_tree = self._repo, None
        # Ours join the remote's, so that a forget that was declined here stays there.
        if stones:
            both = Blob(repo.store((self.tombstones() | stones).encode()))
            tombstones_tree = repo.store_tree(None, {tombstones.FILE: both})
        wanted: dict[Branch, str | None] = {
            "changes": last_change or self.head(),
            "facts": self._next_commit(repo.tree_of(repo.head(facts.FACTS_REF)), fetched["facts"]),
            "tombstones": self._next_commit(tombstones_tree, fetched["tombstones"]),
        }
        return {branch: commit for branch, commit in wanted.items() if commit and commit != fetched[branch]}

    def _next_commit(self, tree: str | None, fetched: str | None) -> str | None:
        """Commit a tree, which holds the remote's files too, on top of the fetched branch."""
        if tree is None or tree == self._repo.tree_of(fetched):
            return fetched
        return self._repo.store_commit(tree, fetched, "Sync\n")

    def _transfer(self, *arguments: str) -> str:
        try:
            status, output = self._repo.transfer(*arguments, timeout=TIMEOUT)
        except TimeoutError:
            raise TransferFailed("offline", f"no answer in {TIMEOUT:.0f} s") from None
        if not status:
            return output
        lines = [" ".join(line.split()) for line in output.splitlines() if line.strip()]
        recognised = (
            (reason, line)
            for reason, patterns in _ERROR_PATTERNS.items()
            for line in lines
            if any(pattern in line.lower() for pattern in patterns)
        )
        reason, line = next(recognised, ("offline", next(iter(lines), "git failed")))
        cause = secrets.mask(without_credentials(line)).removeprefix("fatal: ").rstrip(".")
        raise TransferFailed(reason, cause[:300])


def create(folder: Path) -> None:
    """Make an empty remote in a local folder."""
    Repo(folder).create()


def prune(folder: Path, name: str) -> None:
    """Delete what no branch reaches from a remote in a local folder, where no git host would do it.

    The repository may serve something else as well, so only the reflogs of our own branches are emptied.
    """
    options = (f"core.hooksPath={os.devnull}", "gc.reflogExpire=never", "gc.reflogExpireUnreachable=never")
    git = [part for option in (*options, "gc.worktreePruneExpire=never") for part in ("-c", option)]
    names = [f"{_PREFIX}/{name}/{branch}" for branch in get_args(Branch)]
    # A drive's "conflicted copy" of a branch would keep the old history, and desktop.ini stops the clean-up.
    for stray in (*(folder / _PREFIX / name).glob("*"), *(folder / "refs").rglob("[Dd]esktop.ini")):
        if stray.is_file() and stray.name not in get_args(Branch) and stray.suffix != ".lock":
            stray.unlink()
    with closing(Repo(folder)) as repo:
        expiries = [("reflog", "expire", "--expire=all", n) for n in names if (folder / "logs" / n).exists()]
        for command in (*expiries, ("gc", "--prune=now", "--quiet")):
            status, _, errors = repo.try_run(*git, *command)
            if status:
                raise TransferFailed("not_pruned", errors.strip().partition("\n")[0][:300])


def without_credentials(text: str) -> str:
    """Hide the user name and password of any HTTP address in the text."""
    return _CREDENTIALS.sub("…@", text) if "http" in text else text


def _ref(branch: Branch) -> str:
    return f"{REFS}/remote/{branch}"


def _is_id(text: str, length: int) -> bool:
    return re.fullmatch(f"[0-9a-f]{{{length}}}", text) is not None


def _are_lineages(ids: Sequence[str]) -> bool:
    return len(set(ids)) == len(ids) and all(_is_id(key, 12) for key in ids)
