"""Copying git objects without a text. The copy depends on nothing but the objects and the text."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from urllib.parse import quote

from hermes_web.history import objects
from hermes_web.history.allowlist import OWN_FOLDER, PROJECTED
from hermes_web.history.formats import Formats
from hermes_web.history.objects import EXECUTABLE, FILE, FOLDER, Node
from hermes_web.history.packs import PackWriter
from hermes_web.history.repo import Repo
from hermes_web.history.stamp import Stamp
from hermes_web.text.scrub import Scrubber, is_binary

_LINK = re.compile(rb"^(tree|parent|object) ([0-9a-f]{40})$", re.MULTILINE)
_EMPTY_TREE = objects.object_id("tree", b"")


def scrub_file(scrubber: Scrubber, path: str, data: bytes) -> bytes:
    """The one rule for a tracked file, so that the disk and every history agree on the result."""
    if is_binary(data, path):
        return data
    is_record = path in PROJECTED or (path.endswith(".json") and not path.startswith("skills/"))
    is_own_list = path.startswith(f"{OWN_FOLDER}/") and path.endswith(".jsonl")
    return scrubber.record(data) if is_record or is_own_list else scrubber.data(data)


class Rewriter:
    """Remembers what it has copied, so a second pass costs only what is new."""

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
        """What each ref, given with its type and object, should point at."""
        tips = [target for kind, target in refs.values() if kind in ("commit", "tag")]
        commits = self._repo.run("rev-list", "--topo-order", "--reverse", *tips).split() if tips else []
        for done, commit in enumerate(commits):
            self._commit(commit)
            progress(done + 1, len(commits))
        copies = {name: self._object(*target) for name, target in refs.items()}
        self._pack.flush()
        return copies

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
        """The headers are kept as bytes: encoding them again would bring in this machine's time zone."""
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
        """Ours holds only paths and ids. But it lists lineages by position, and equal entries count once."""
        stamp = Stamp.decode(message.decode(errors="replace"), "")
        if not stamp.id:
            return self._scrubber.data(message)
        for path, ids in stamp.lineages.items() if self._entries else ():
            if merged := self._entries.get((path, self._blob_at(tree, path))):
                line = _trailer(path, _surviving(ids, *merged))
                message = message.replace(_trailer(path, ids), line)
        return message

    def _blob_at(self, found: str, path: str) -> str:
        for name in path.split("/"):
            node = objects.decode_tree(self._repo.read(found)).get(name) if found else None
            found = node.id if node else ""
        return found

    def _store(self, data: bytes, kind: str, old: str) -> str:
        return old if objects.object_id(kind, data) == old else self._pack.store(data, kind)


def _surviving(ids: Sequence[str], scrubbed: Sequence[str], entries: Sequence[str]) -> list[str]:
    """Of entries that became equal the first keeps its id, as it is the one that Hermes loads."""
    by_text = dict(reversed(list(zip(scrubbed, ids, strict=False))))
    return [by_text.get(text) or objects.object_id("blob", text.encode())[:12] for text in entries]


def _trailer(path: str, ids: Sequence[str]) -> bytes:
    return f"\nLineage: {' '.join(map(quote, (path, *ids)))}\n".encode()
