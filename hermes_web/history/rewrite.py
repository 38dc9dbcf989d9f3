"""The only rewrite of history: taking a text out of every ref, and out of all that git keeps besides."""

import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from hermes_web.errors import Unwritable
from hermes_web.fs import LOCK_TIMEOUT, locked
from hermes_web.history import review, tombstones
from hermes_web.history.allowlist import is_credential_file
from hermes_web.history.formats import Formats
from hermes_web.history.ledger import Ledger
from hermes_web.history.repo import Repo
from hermes_web.history.rewriter import Rewriter
from hermes_web.history.tombstones import Tombstones
from hermes_web.text.scrub import Scrubber

_LEFTOVERS = (
    "logs",
    "FETCH_HEAD",
    "ORIG_HEAD",
    "lost-found",
    "objects/info/commit-graph*",
    "objects/pack/*.keep",
    "objects/pack/multi-pack-index*",
)
_ONLY_IDS = (review.REF, tombstones.REF)
_OBJECT_STORE = re.compile(r"[0-9a-f]{2}|info|pack")


def rewrite(
    ledger: Ledger,
    stones: Tombstones,
    *,
    scrubber: Scrubber | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Replace the texts in every ref, drop the old objects, rebuild the sidecar and keep the tombstones.

    Change-Ids and lineages stay. Two machines get the same new hash for a commit that they shared. Run
    again, it finishes an interrupted run. It takes the ledger's lock, and deletes any object that no ref
    reaches. Clean the files first, or the next catch-up records the text again. `scrubber` is a quicker
    way to find the same texts.
    """
    repo = ledger.repo
    rewriter = Rewriter(repo, ledger.formats, scrubber or stones.scrubber(), stones.files)
    try:
        with no_rewrite(repo):
            with ledger.exclusive():
                tombstones.load(repo)  # If they cannot be read, refuse before anything is changed.
            rewriter.copy(_refs(repo), progress)  # The slow pass, while recording goes on.
            with ledger.exclusive(), locked(repo.path.parent / "facts.lock"):
                _move_refs(repo, rewriter)
                _drop_unreachable(repo)
            # The first query indexes the new history. Others may have the file open, so it is not deleted.
            ledger.sidecar.query("VACUUM")
            ledger.sidecar.query("PRAGMA wal_checkpoint(TRUNCATE)")
            tombstones.add(repo, stones)
    except OSError as error:
        raise Unwritable.because(error) from error


def rewrite_copy(repo: Repo, formats: Formats, stones: Tombstones) -> None:
    """The same for a repository that nobody else is using, and that has no sidecar."""
    _move_refs(repo, Rewriter(repo, formats, stones.scrubber(), stones.files))
    _drop_unreachable(repo)
    tombstones.add(repo, stones)


def holding(repo: Repo, scrubber: Scrubber) -> Iterator[str]:
    """The id of every file version, commit and tag that holds the text, whether or not a ref reaches it."""
    listing = repo.run("cat-file", "--batch-all-objects", "--unordered", "--batch-check")
    for object_id, kind, _ in map(str.split, listing.splitlines()):
        if kind != "tree" and scrubber.count(repo.read(object_id)):
            yield object_id


def credential_files(repo: Repo) -> set[str]:
    """The paths of the credential files that any commit of any ref holds."""
    every_change = ("--all", "--full-history", "--root", "-m", "--no-renames")
    listing = repo.run("log", *every_change, "--format=", "--name-only", "-z", "--", "skills")
    return set(filter(is_credential_file, set(listing.split("\0"))))


def no_rewrite(repo: Repo) -> AbstractContextManager[None]:
    """Held by a rewrite, and by whoever stores objects outside the ledger's lock, such as a fetch."""
    return locked(repo.path.parent / "rewrite.lock")


def _refs(repo: Repo) -> dict[str, tuple[str, str]]:
    lines = repo.run("for-each-ref", "--format=%(refname) %(objecttype) %(objectname) %(symref)").splitlines()
    refs = (ref for ref in map(str.split, lines) if len(ref) == 3 and ref[0] not in _ONLY_IDS)
    return {name: (kind, target) for name, kind, target in refs}


def _move_refs(repo: Repo, rewriter: Rewriter) -> None:
    refs = _refs(repo)
    for name, copy in rewriter.copy(refs, lambda done, total: None).items():
        if copy != refs[name][1]:
            repo.advance(copy, refs[name][1], name)


def _drop_unreachable(repo: Repo) -> None:
    repo.close()  # Windows cannot delete a pack that is open.
    _remove([path for pattern in _LEFTOVERS for path in repo.path.glob(pattern)])
    collect = ("gc", "--prune=now", "--quiet")
    deadline = time.monotonic() + LOCK_TIMEOUT
    while repo.try_run(*collect)[0]:
        # Git refuses while a server's own packing runs.
        if time.monotonic() > deadline or not (repo.path / "gc.pid").exists():
            repo.run(*collect)
            break
        time.sleep(0.2)
    # What killed writers left: half-written objects, and packs without an index.
    store = repo.path / "objects"
    _remove([path for path in store.iterdir() if not _OBJECT_STORE.fullmatch(path.name)])
    _remove([path for path in store.glob("pack/*") if not path.with_suffix(".idx").exists()])
    _remove([*store.glob("pack/.*"), *store.glob("info/commit-graph*")])


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.chmod(0o600)  # Git's files are read-only, which stops Windows deleting them.
                path.unlink()
