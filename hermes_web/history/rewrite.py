"""The only rewrite of history: removing a text from every ref, and from all that git keeps besides."""

import re
import shutil
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from hermes_web.errors import Unwritable
from hermes_web.fs import LOCK_TIMEOUT, locked
from hermes_web.history import facts, objects, tombstones
from hermes_web.history.allowlist import OWN_FOLDER, PROJECTED, is_credential_file
from hermes_web.history.formats import Formats
from hermes_web.history.index import HistoryIndex
from hermes_web.history.objects import EXECUTABLE, FILE, FOLDER, Node
from hermes_web.history.repo import PackWriter, Repo
from hermes_web.history.tombstones import Tombstones
from hermes_web.history.trailers import Trailers
from hermes_web.text.scrub import Scrubber, is_binary

_LINK = re.compile(rb"^(tree|parent|object) ([0-9a-f]{40})$", re.MULTILINE)
_EMPTY_TREE = objects.object_id("tree", b"")

_LEFTOVERS = (
    "logs",
    "FETCH_HEAD",
    "ORIG_HEAD",
    "lost-found",
    "objects/info/commit-graph*",
    "objects/pack/*.keep",
    "objects/pack/multi-pack-index*",
)
_REFS_WITHOUT_TEXT = (facts.FACTS_REF, tombstones.REF)
_OBJECT_STORE = re.compile(r"[0-9a-f]{2}|info|pack")


def scrub_file(scrubber: Scrubber, path: str, data: bytes) -> bytes:
    """Remove the texts from a tracked file. The disk and every history use this, so that they agree."""
    if is_binary(data, path):
        return data
    is_record = path in PROJECTED or (path.endswith(".json") and not path.startswith(("skills/", "scripts/")))
    is_own_list = path.startswith(f"{OWN_FOLDER}/") and path.endswith(".jsonl")
    return scrubber.record(data) if is_record or is_own_list else scrubber.data(data)


class Rewriter:
    """Copies git objects without a text. The copy depends on nothing but the objects and the text.

    It remembers what it has copied, so a second pass costs only what is new.
    """

    def __init__(self, repo: Repo, formats: Formats, scrubber: Scrubber, files: Collection[str] = ()) -> None:
        """`files` are paths to drop whole."""
        self._repo, self._formats, self._scrubber, self._files = repo, formats, scrubber, files
        self._pack = PackWriter(repo)
        self._commits: dict[str, str] = {}
        self._nodes: dict[tuple[str, Node], Node] = {}
        self._entries: dict[tuple[str, str], tuple[Sequence[str], Sequence[str]]] = {}

    def copy(
        self, refs: Mapping[str, tuple[str, str]], progress: Callable[[int, int], None]
    ) -> dict[str, str]:
        """Copy what the refs reach, and return each ref's new object.

        `refs` gives their types and objects.
        """
        tips = [target for kind, target in refs.values() if kind in ("commit", "tag")]
        commits = self._repo.run("rev-list", "--topo-order", "--reverse", *tips).split() if tips else []
        for done, commit in enumerate(commits):
            self._commit(commit)
            progress(done + 1, len(commits))
        copies = {name: self._object(*target) for name, target in refs.items()}
        self._pack.flush()
        return copies

    def skip(self, commits: Iterable[str]) -> None:
        """Take these commits as they are. The caller knows that they are free of the text."""
        self._commits |= {commit: commit for commit in commits}

    def _object(self, kind: str, old: str) -> str:
        if kind == "commit":
            return self._commit(old)
        if kind != "tag":
            return self._node("", Node(FOLDER if kind == "tree" else FILE, old)).id
        head, gap, message = self._repo.read(old).partition(b"\n\n")
        target, inner = (line.split()[1].decode() for line in head.split(b"\n")[:2])
        head = head.replace(target.encode(), self._object(inner, target).encode(), 1)
        return self._store(head + gap + self._scrubber.data(message), "tag", old)

    def _commit(self, old: str) -> str:
        """Copy a commit.

        Its headers stay bytes: encoding them again would bring in this machine's time zone.
        """
        if old not in self._commits:
            head, gap, message = self._repo.read(old).partition(b"\n\n")
            tree = head[5:45].decode()
            head = _LINK.sub(lambda link: b"%s %s" % (link[1], self._linked(link).encode()), head)
            self._commits[old] = self._store(head + gap + self._message(message, tree), "commit", old)
        return self._commits[old]

    def _linked(self, link: re.Match[bytes]) -> str:
        return self._object("tree" if link[1] == b"tree" else "commit", link[2].decode())

    def _node(self, path: str, old: Node) -> Node:
        if (path, old) not in self._nodes:
            copy = self._tree if old.mode == FOLDER else self._blob
            has_data = old.mode in (FOLDER, FILE, EXECUTABLE)
            self._nodes[path, old] = old._replace(id=copy(path, old.id)) if has_data else old
        return self._nodes[path, old]

    def _tree(self, path: str, old: str) -> str:
        tree, prefix = objects.decode_tree(self._repo.read(old)), f"{path}/" if path else ""
        copy = {
            name: new
            for name, node in tree.items()
            if node.mode == FOLDER or prefix + name not in self._files
            if (new := self._node(prefix + name, node)) == node or new.id != _EMPTY_TREE
        }
        return old if copy == tree else self._store(objects.encode_tree(copy), "tree", old)

    def _blob(self, path: str, old: str) -> str:
        before = self._repo.read(old)
        after = scrub_file(self._scrubber, path, before)
        if after == before:
            return old
        kind = self._formats.of(path)
        olds, news = kind.entries(before) or [], kind.entries(after) or []
        if len(olds) != len(news):
            self._entries[path, old] = [self._scrubber.text(text) for text in olds], news
        return self._store(after, "blob", old)

    def _message(self, message: bytes, tree: str) -> bytes:
        """Copy a message.

        Ours hold no text, but list lineages by position, and entries may have become equal.
        """
        trailers = Trailers.decode(message.decode(errors="replace"), "")
        if not trailers.id:
            return self._scrubber.data(message)
        for path, ids in trailers.lineages.items() if self._entries else ():
            if merged := self._entries.get((path, self._repo.find(tree, path) or "")):
                line = _trailer(path, _surviving(ids, *merged))
                message = message.replace(_trailer(path, ids), line)
        return message

    def _store(self, data: bytes, kind: str, old: str) -> str:
        return old if objects.object_id(kind, data) == old else self._pack.store(data, kind)


class FoundVersions(NamedTuple):
    """The versions of one file that contain a text."""

    path: str
    is_binary: bool
    versions: int


def rewrite_in_use(
    repo: Repo,
    index: HistoryIndex,
    rewriter: Rewriter,
    stones: Tombstones,
    exclusive: Callable[[], AbstractContextManager[None]],
    progress: Callable[[int, int], None],
) -> None:
    """Do the work of `Ledger.rewrite`. `exclusive` takes the ledger's lock, for the short steps alone."""
    try:
        with rewrite_lock(repo):
            with exclusive():
                tombstones.load(repo)  # If they cannot be read, refuse before anything is changed.
            rewriter.copy(_refs(repo), progress)  # The slow pass, while recording goes on.
            with exclusive(), locked(repo.path.parent / "facts.lock"):
                _move_refs(repo, rewriter)
                _drop_unreachable(repo)
            # The first query indexes the new history. Others may have the file open, so it is not deleted.
            index.query("VACUUM")
            index.query("PRAGMA wal_checkpoint(TRUNCATE)")
            tombstones.add(repo, stones)
    except OSError as error:
        raise Unwritable.because(error) from error


def rewrite_copy(history: Path, formats: Formats, stones: Tombstones) -> None:
    """Remove the texts from a history that nobody has open, such as one that was set aside."""
    with closing(Repo(history)) as repo:
        _move_refs(repo, Rewriter(repo, formats, stones.scrubber(), stones.files))
        _drop_unreachable(repo)
        tombstones.add(repo, stones)


def find_versions(history: Path, scrubber: Scrubber, paths: Mapping[str, str] = {}) -> list[FoundVersions]:
    """Count each file's versions that contain the text, whether or not a ref reaches them.

    Commits and tags count under the history's own name. `paths` names blobs by id, which saves a walk.
    """
    with closing(Repo(history)) as repo:
        listing = repo.run("cat-file", "--batch-all-objects", "--unordered", "--batch-check")
        found = [
            object_id
            for object_id, kind, _ in map(str.split, listing.splitlines())
            if kind != "tree" and scrubber.count(repo.read(object_id))
        ]
        if any(object_id not in paths for object_id in found):
            named = (line.partition(" ") for line in repo.run("rev-list", "--objects", "--all").split("\n"))
            paths = {**{object_id: path for object_id, _, path in named if path}, **paths}
        counts = Counter(
            (path, is_binary(repo.read(object_id), path))
            for object_id in found
            for path in [paths.get(object_id, history.name)]
        )
    return [FoundVersions(*file, count) for file, count in sorted(counts.items())]


def credential_files(history: Path) -> set[str]:
    """Return the paths of the credential files that any commit of any ref holds."""
    every_change = ("--all", "--full-history", "--root", "-m", "--no-renames")
    with closing(Repo(history)) as repo:
        listing = repo.run("log", *every_change, "--format=", "--name-only", "-z", "--", "skills")
    return set(filter(is_credential_file, set(listing.split("\0"))))


def ref_targets(history: Path) -> list[str]:
    """Return the commit of each ref. Together they fix everything that the history holds."""
    with closing(Repo(history)) as repo:
        return repo.run("for-each-ref", "--format=%(objectname)").split()


def rewrite_lock(repo: Repo) -> AbstractContextManager[None]:
    """Return the lock for a rewrite, and for whoever stores objects outside the ledger's lock."""
    return locked(repo.path.parent / "rewrite.lock")


def _surviving(ids: Sequence[str], scrubbed: Sequence[str], entries: Sequence[str]) -> list[str]:
    """Return the lineages after scrubbing. Of entries that became equal the first stays, as in Hermes."""
    by_text = dict(reversed(list(zip(scrubbed, ids, strict=False))))
    return [by_text.get(text) or objects.object_id("blob", text.encode())[:12] for text in entries]


def _trailer(path: str, ids: Sequence[str]) -> bytes:
    return f"\nLineage: {' '.join(map(quote, (path, *ids)))}\n".encode()


def _refs(repo: Repo) -> dict[str, tuple[str, str]]:
    """Return the type and object of each ref that may hold text."""
    lines = repo.run("for-each-ref", "--format=%(refname) %(objecttype) %(objectname) %(symref)").splitlines()
    refs = (ref for ref in map(str.split, lines) if len(ref) == 3 and ref[0] not in _REFS_WITHOUT_TEXT)
    return {name: (kind, target) for name, kind, target in refs}


def _move_refs(repo: Repo, rewriter: Rewriter) -> None:
    refs = _refs(repo)
    for name, copy in rewriter.copy(refs, lambda done, total: None).items():
        if copy != refs[name][1]:
            repo.advance(copy, refs[name][1], name)


def _drop_unreachable(repo: Repo) -> None:
    """Delete every object that no ref reaches, and the logs and leftovers that could keep one."""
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
