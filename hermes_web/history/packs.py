"""Storing many new objects as one pack, which costs one flush where loose objects cost one each."""

import hashlib
import struct
import zlib

from hermes_web.fs import make_folder, replace_file
from hermes_web.history import objects
from hermes_web.history.repo import Repo

_TYPES = {"commit": 1, "tree": 2, "blob": 3, "tag": 4}
_MAX_BYTES = 16 * 1024 * 1024


class PackWriter:
    """An object can be read from the repository only after `flush`."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._entries: dict[str, bytes] = {}
        self._size = 0

    def store(self, data: bytes, kind: str) -> str:
        object_id = objects.object_id(kind, data)
        self._entries[object_id] = entry = _header(kind, len(data)) + zlib.compress(data, 1)
        self._size += len(entry)
        if self._size > _MAX_BYTES:
            self.flush()
        return object_id

    def flush(self) -> None:
        if not self._entries:
            return
        body = b"".join([b"PACK", struct.pack(">II", 2, len(self._entries)), *self._entries.values()])
        checksum = hashlib.sha1(body, usedforsecurity=False)
        file = self._repo.path / "objects" / "pack" / f"pack-{checksum.hexdigest()}.pack"
        if not file.with_suffix(".idx").exists():
            make_folder(file.parent)
            replace_file(file, body + checksum.digest())
            self._repo.run("index-pack", str(file))
        self._entries, self._size = {}, 0


def _header(kind: str, size: int) -> bytes:
    """The type and four bits of the size, then seven more bits a byte."""
    header = bytearray([_TYPES[kind] << 4 | size & 15])
    size >>= 4
    while size:
        header[-1] |= 128
        header.append(size & 127)
        size >>= 7
    return bytes(header)
