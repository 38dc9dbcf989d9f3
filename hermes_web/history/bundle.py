"""Writing a whole history as one git bundle, and unpacking a bundle that anyone may have written."""

import re
import zlib
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from hermes_web.history import objects
from hermes_web.history.allowlist import MAX_DEPTH, MAX_FILE_BYTES, MAX_FILES
from hermes_web.history.objects import EXECUTABLE, FILE, FOLDER, Blob
from hermes_web.history.repo import MAIN, Repo
from hermes_web.history.trailers import Trailers

OUR_REFS = "refs/hermes-web/"
MAX_OBJECTS = 5_000_000
MAX_UNPACKED_BYTES = 64 * 1024**3
"""All versions of all files together."""

_SIGNATURE = b"# v2 git bundle\n"
_REF_LINE = re.compile(rf"([0-9a-f]{{40}}) ({MAIN}|{OUR_REFS}\w[\w-]*(?:/\w[\w-]*)*)\n", re.ASCII)
_MAX_REFS = 1000
_MAX_OBJECT_BYTES = 2 * MAX_FILE_BYTES
_LAST_SECOND = 32_503_680_000  # The year 3000, past which Windows cannot show a date.
_OFFSET_DELTA, _REF_DELTA = 6, 7


class Bundled(NamedTuple):
    """What a bundle holds. The history may have moved on since."""

    files: dict[str, Blob]
    changes: int


def write(history: Path, file: Path) -> Bundled:
    """Verify the history, and write it to `file` with its facts and tombstones."""
    with closing(Repo(history)) as repo:
        repo.verify()
        repo.run("bundle", "create", str(file), MAIN, f"--glob={OUR_REFS}*")
        with file.open("rb") as stream:
            head = _read_refs(stream)[MAIN]
        return Bundled(repo.files(head), int(repo.run("rev-list", "--count", "--first-parent", head)))


def unpack(file: Path, history: Path) -> None:
    """Unpack a bundle as a new history. Raise `ValueError` or `HistoryDamaged` unless it could be ours."""
    with file.open("rb") as stream:
        refs = _read_refs(stream)
        _check_sizes(stream)
    with closing(Repo(history)) as repo:
        repo.create()
        repo.run("bundle", "unbundle", str(file))
        for ref, commit in refs.items():
            repo.run("update-ref", ref, commit)
        repo.verify()
        _check_commits(repo, refs)


def _read_refs(stream: BinaryIO) -> dict[str, str]:
    """Read the bundle's header, accepting only the refs that we write."""
    if stream.readline(100) != _SIGNATURE:
        raise ValueError("not a git bundle")
    refs: dict[str, str] = {}
    while (line := stream.readline(300)) != b"\n":
        if not (found := _REF_LINE.fullmatch(line.decode(errors="replace"))) or len(refs) > _MAX_REFS:
            raise ValueError("unexpected ref")
        refs[found[2]] = found[1]
    if MAIN not in refs:
        raise ValueError(f"no {MAIN}")
    return refs


def _check_sizes(pack: BinaryIO) -> None:
    """Refuse a pack that unpacks too far.

    Git allocates what it asks for, and a small delta can ask for terabytes.
    """
    count, total = int.from_bytes(pack.read(12)[8:]), 0
    if count > MAX_OBJECTS:
        raise ValueError("too many objects")
    for _ in range(count):
        header = _read_varint(pack.read(10), pack)
        kind, size = header[0] >> 4 & 7, header[0] & 15 | _varint_value(header[1:]) << 4
        if kind == _OFFSET_DELTA:
            _read_varint(pack.read(10), pack)
        elif kind == _REF_DELTA:
            pack.read(20)
        start = _skip_compressed(pack, min(size, _MAX_OBJECT_BYTES))
        if kind in (_OFFSET_DELTA, _REF_DELTA):  # It starts with the sizes of its base and of its result.
            size = _varint_value(_read_varint(start[len(_read_varint(start)) :]))
        total += size
        if size > _MAX_OBJECT_BYTES or total > MAX_UNPACKED_BYTES:
            raise ValueError("objects too large")


def _read_varint(data: bytes, source: BinaryIO | None = None) -> bytes:
    """Return the leading bytes that make one variable-length number, and rewind `source` over the rest."""
    length = next((i + 1 for i, byte in enumerate(data) if byte < 0x80), 0)
    if not length:
        raise ValueError("broken pack")
    if source:
        source.seek(length - len(data), 1)
    return data[:length]


def _varint_value(data: bytes) -> int:
    return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data))


def _skip_compressed(pack: BinaryIO, most: int) -> bytes:
    """Skip one compressed object of at most `most` bytes, and return its first bytes."""
    inflater, start = zlib.decompressobj(), b""
    while not inflater.eof:
        chunk = pack.read(4096)
        try:
            data = inflater.decompress(chunk)
        except zlib.error as error:
            raise ValueError("broken pack") from error
        most -= len(data)
        if not chunk or most < 0:
            raise ValueError("broken pack")
        start += data[: 20 - len(start)]
    pack.seek(-len(inflater.unused_data), 1)
    return start


def _check_commits(repo: Repo, refs: Mapping[str, str]) -> None:
    """Refuse refs, trees, ids and dates that we could not have written."""
    if set(repo.run("for-each-ref", "--format=%(objecttype)").split()) != {"commit"}:
        raise ValueError("a ref that is not a commit")
    known: dict[str, tuple[int, int]] = {}
    changes = set(repo.run("rev-list", refs[MAIN]).split())
    for commit_id in repo.run("rev-list", "--all").split():
        commit = repo.commit(commit_id)
        _measure_tree(repo, commit.tree, known, 0, 2 * MAX_FILES if commit_id in changes else MAX_OBJECTS)
        trailers = Trailers.decode(commit.message, commit_id[:16])
        ids = [
            trailers.id,
            trailers.target or "0",
            *(key for keys in trailers.lineages.values() for key in keys),
        ]
        if not 0 <= commit.time < _LAST_SECOND or not all(re.fullmatch("[0-9a-f]{1,64}", i) for i in ids):
            raise ValueError(f"malformed commit {commit_id}")


def _measure_tree(
    repo: Repo, tree: str, known: dict[str, tuple[int, int]], level: int, most: int
) -> tuple[int, int]:
    """Return how many names a tree unfolds to, and how deep. Ten small trees can name a billion files."""
    if level > MAX_DEPTH:
        raise ValueError("folders nested too deeply")
    if tree not in known:
        count = depth = 0
        for name, node in objects.decode_tree(repo.read(tree)).items():
            is_unsafe = name.lower() in ("", ".", "..", ".git") or "/" in name or "\\" in name
            if is_unsafe or node.mode not in (FILE, EXECUTABLE, FOLDER):
                raise ValueError(f"a link or unsafe name: {name[:80]!r}")
            below = _measure_tree(repo, node.id, known, level + 1, most) if node.mode == FOLDER else (0, 0)
            count, depth = count + 1 + below[0], max(depth, 1 + below[1])
        known[tree] = count, depth
    if known[tree][0] > most or known[tree][1] > MAX_DEPTH:
        raise ValueError("too many files, or folders nested too deeply")
    return known[tree]
