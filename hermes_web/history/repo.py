"""The bare repository that holds a home's history. This is the only module that uses git."""

import hashlib
import io
import os
import shutil
import signal
import struct
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from gitdb import IStream, LooseObjectDB

from hermes_web.errors import HistoryDamaged, Unavailable
from hermes_web.fs import make_folder, replace_file, sync_to_disk
from hermes_web.history import objects
from hermes_web.history.objects import EXECUTABLE, FILE, FOLDER, Blob, Commit, Node, Tree
from hermes_web.message import msg

if TYPE_CHECKING:
    from git import Git


MAIN = "refs/heads/main"
_CONFIG = b"""[core]
    repositoryformatversion = 0
    bare = true
    fsync = committed,reference
    filesRefLockTimeout = 1000
    quotePath = false
[gc]
    auto = 2000
    autoDetach = false
    packRefs = false
    writeCommitGraph = false
"""
_LOCATION = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE")
_TRANSFER_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.ext.allow=never",
    "transfer.fsckObjects=true",
    "fetch.fsckObjects=true",
    "credential.interactive=false",
)
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}

_PACK_TYPES = {"commit": 1, "tree": 2, "blob": 3, "tag": 4}
_MAX_PACK_BYTES = 16 * 1024 * 1024
_MAX_LOOSE = 30
"""A batch of more objects is stored as a pack."""


@dataclass
class _Batch:
    """What one thread has written, and the disk does not have yet."""

    objects: dict[str, tuple[bytes, str]] = field(default_factory=dict)
    """The data and kind of each, by id."""
    refs: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """Where each ref will point, and where it points on disk."""


class _ThreadState(threading.local):
    batch: _Batch | None = None


class Repo:
    """One repository. Threads may share it: they take turns on the one `git cat-file` process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reading = threading.Lock()
        self._loose = LooseObjectDB(str(path / "objects"))
        self._tree = lru_cache(maxsize=256)(self._read_tree)
        self._thread = _ThreadState()

    def create(self) -> None:
        """Create the repository if it is missing.

        `git init` would bring the user's templates and defaults.
        """
        if not (self.path / "HEAD").exists():
            for folder in ("objects", "refs/heads"):
                (self.path / folder).mkdir(parents=True, exist_ok=True)
            replace_file(self.path / "config", _CONFIG)
            replace_file(self.path / "HEAD", f"ref: {MAIN}\n".encode())

    def close(self) -> None:
        with self._reading:
            if "_git" in vars(self):
                self._git.clear_cache()

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Hold this thread's new objects and refs in memory, and write them together. Do not nest it.

        The thread reads its own writes; others see nothing until the end, and after an error nothing at
        all. That costs one flush and one git process, where each commit would cost several.
        """
        batch = self._thread.batch = _Batch()
        try:
            yield
        finally:
            self._thread.batch = None
        pack = PackWriter(self)
        for data, kind in batch.objects.values():
            (pack if len(batch.objects) > _MAX_LOOSE else self).store(data, kind)
        pack.flush()
        for ref, (commit, expected) in batch.refs.items():
            self.advance(commit, expected, ref)

    def head(self, ref: str = MAIN) -> str | None:
        """Return a ref's commit, or None.

        It reads the files, since every page and every watcher tick asks.
        """
        if (batch := self._thread.batch) and ref in batch.refs:
            return batch.refs[ref][0]
        with suppress(FileNotFoundError):
            with open(f"{self.path}/{ref}", "rb", buffering=0) as file:  # noqa: PTH123
                commit = file.read().decode("ascii", "replace").strip()
            if len(commit) != 40 or not commit.isalnum():
                raise HistoryDamaged(f"{ref} is not valid")
            return commit
        with suppress(FileNotFoundError):
            packed = (self.path / "packed-refs").read_text(encoding="utf-8").splitlines()
            return next((line[:40] for line in packed if line[41:] == ref), None)
        return None

    def advance(self, commit: str, expected: str | None, ref: str = MAIN) -> None:
        """Move a ref from `expected`.

        The caller holds our lock, so a lock file that stays is a killed git's.
        """
        if batch := self._thread.batch:
            batch.refs[ref] = commit, batch.refs[ref][1] if ref in batch.refs else expected
            return
        status, _, _ = self.try_run("update-ref", ref, commit, expected or "")
        if status and self.head(ref) != commit:
            (self.path / f"{ref}.lock").unlink(missing_ok=True)
            self.run("update-ref", ref, commit, expected or "")

    def read(self, object_id: str) -> bytes:
        """Return an object's bytes. Raise `HistoryDamaged` if it is missing."""
        if (batch := self._thread.batch) and object_id in batch.objects:
            return batch.objects[object_id][0]
        with self._reading:
            try:
                return self._git.get_object_data(object_id)[3]
            except (ValueError, OSError):
                self._git.clear_cache()  # The process may have been killed; a new one gets a second try.
            try:
                return self._git.get_object_data(object_id)[3]
            except (ValueError, OSError) as error:
                self._git.clear_cache()
                raise HistoryDamaged(f"object {object_id} is missing") from error

    def size(self, object_id: str) -> int:
        with self._reading:
            try:
                return self._git.get_object_header(object_id)[2]
            except (ValueError, OSError) as error:
                self._git.clear_cache()
                raise HistoryDamaged(f"object {object_id} is missing") from error

    def store(self, data: bytes, kind: str = "blob") -> str:
        """Write a loose object to disk unless it is there, and return its id."""
        object_id = objects.object_id(kind, data)
        if batch := self._thread.batch:
            batch.objects[object_id] = data, kind
            return object_id
        file = self.path / "objects" / object_id[:2] / object_id[2:]
        with suppress(FileNotFoundError):
            if file.stat().st_size:
                os.utime(file)  # Garbage collection spares recent objects.
                return object_id
            file.unlink()  # A power cut can leave an empty file.
        self._loose.store(IStream(kind, len(data), io.BytesIO(data)))
        sync_to_disk(file)
        return object_id

    def commit(self, commit_id: str) -> Commit:
        return objects.decode_commit(self.read(commit_id))

    def store_commit(self, tree: str, parent: str | None, message: str, when: float | None = None) -> str:
        """Store a commit, dated now unless `when` is given, and return its id. No ref moves."""
        commit = Commit(
            tree, (parent,) if parent else (), int(time.time() if when is None else when), message
        )
        return self.store(objects.encode_commit(commit), "commit")

    def tree_of(self, commit_id: str | None) -> str | None:
        return self.commit(commit_id).tree if commit_id else None

    def store_tree(self, base: str | None, changes: Mapping[str, Blob | None]) -> str:
        """Store `base` with the changes, and return its id.

        Only the folders that lead to them are written.
        """
        return self._rebuild(base, changes) or self.store(b"", "tree")

    def diff(
        self, old: str | None, new: str | None, prefix: str = "", within: str = ""
    ) -> Iterator[tuple[str, Blob | None, Blob | None]]:
        """Yield the files that differ between two trees, or `within` a path of them, with both versions."""
        if old == new:
            return
        a, b = (self._tree(tree) if tree else {} for tree in (old, new))
        first, _, rest = within.partition("/")
        for name in [first] if within else sorted({name for name, _ in a.items() ^ b.items()}):
            yield from self.diff(_folder(a.get(name)), _folder(b.get(name)), f"{prefix}{name}/", rest)
            if not rest and (before := _blob(a.get(name))) != (after := _blob(b.get(name))):
                yield prefix + name, before, after

    def files(self, commit_id: str | None) -> dict[str, Blob]:
        """Return every file of a commit, by path."""
        return {path: blob for path, _, blob in self.diff(None, self.tree_of(commit_id)) if blob}

    def find(self, tree: str | None, path: str) -> str | None:
        """Return the id of the object at `path` in a tree, or None."""
        found = tree
        for name in path.split("/"):
            node = self._tree(found).get(name) if found else None
            found = node.id if node else None
        return found

    def verify(self) -> None:
        """Raise `HistoryDamaged` if an object is missing or corrupt."""
        self.run("fsck", "--no-dangling", "--no-progress")

    def fingerprint(self) -> str | None:
        """Return a digest of every file's name and bytes, or None if one cannot be read.

        Sizes and times would not do: a failing disk changes neither.
        """
        digest = hashlib.sha256()
        try:
            for path in sorted(self.path.rglob("*")):
                digest.update(os.fsencode(path) + b"\0")
                if not path.is_dir():
                    with path.open("rb") as file:
                        digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError:
            return None
        return digest.hexdigest()

    def run(self, *arguments: str) -> str:
        """Run git on the repository and return its output. Raise `HistoryDamaged` if it fails."""
        status, output, errors = self.try_run(*arguments)
        if status:
            raise HistoryDamaged(errors or f"git {arguments[0]} failed")
        return output.decode(errors="replace")

    def try_run(self, *arguments: str) -> tuple[int, bytes, str]:
        """Run git on the repository, and return its exit status, output and errors."""
        result: tuple[int, bytes, str] = self._git.execute(
            ["git", *arguments],
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
        )
        return result

    def transfer(self, *arguments: str, timeout: float) -> tuple[int, str]:
        """Fetch or push, and return the exit status and all of git's output. Raise `TimeoutError`.

        Only here do the user's git settings count, for their credentials. Their hooks still do not run,
        and with no terminal nothing can ask for a password.
        """
        ours = {name: value for name, value in self._git.environment().items() if name in _LOCATION}
        with subprocess.Popen(
            ["git", *(part for setting in _TRANSFER_SETTINGS for part in ("-c", setting)), *arguments],
            env=os.environ | ours | _NO_PROMPTS,
            cwd=self.path,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process:
            try:
                output = process.communicate(timeout=timeout)[0]
            except subprocess.TimeoutExpired:
                raise TimeoutError from None
            finally:
                _terminate(process)
        return process.returncode, output.decode(errors="replace")

    def run_attached(self, *arguments: str) -> int:
        """Run git on the user's terminal, and return its exit status."""
        return subprocess.run(
            ["git", *arguments], env=os.environ | self._git.environment(), check=False
        ).returncode

    @cached_property
    def _git(self) -> "Git":
        if not shutil.which("git"):
            raise Unavailable(msg("git is not installed, or not on the PATH. Install it and start again."))
        from git import Git  # Importing GitPython fails where git is missing.

        git = Git(self.path)
        git.update_environment(
            GIT_DIR=str(self.path),
            GIT_COMMON_DIR=str(self.path),
            GIT_OBJECT_DIRECTORY=str(self.path / "objects"),
            GIT_ALTERNATE_OBJECT_DIRECTORIES="",
            GIT_NAMESPACE="",
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_CONFIG_NOSYSTEM="1",
            GIT_CONFIG_COUNT="0",
            GIT_CONFIG_PARAMETERS="",
            GIT_TERMINAL_PROMPT="0",
            # Before 2.32 git has no GIT_CONFIG_GLOBAL, and finds the user's settings through these.
            HOME=str(self.path),
            XDG_CONFIG_HOME=str(self.path),
        )
        return git

    def _read_tree(self, tree_id: str) -> Tree:
        return objects.decode_tree(self.read(tree_id))

    def _rebuild(self, base: str | None, changes: Mapping[str, Blob | None]) -> str | None:
        old = self._tree(base) if base else {}
        tree = dict(old)
        below: dict[str, dict[str, Blob | None]] = {}
        for path, blob in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below.setdefault(name, {})[rest] = blob
            elif blob:
                tree[name] = Node(EXECUTABLE if blob.executable else FILE, blob.id)
            else:
                tree.pop(name, None)
        for name, inner in below.items():
            if folder := self._rebuild(_folder(old.get(name)), inner):
                tree[name] = Node(FOLDER, folder)
            elif _folder(tree.get(name)):
                del tree[name]
        return self.store(objects.encode_tree(tree), "tree") if tree else None


class PackWriter:
    """Stores many new objects as one pack, which costs one flush where loose objects cost one each.

    An object can be read from the repository only after `flush`.
    """

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._entries: dict[str, bytes] = {}
        self._size = 0

    def store(self, data: bytes, kind: str) -> str:
        object_id = objects.object_id(kind, data)
        self._entries[object_id] = entry = _pack_entry_header(kind, len(data)) + zlib.compress(data, 1)
        self._size += len(entry)
        if self._size > _MAX_PACK_BYTES:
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


def _terminate(process: "subprocess.Popen[bytes]") -> None:
    """End git and the ssh or helper that it started, gently enough that they remove their lock files."""
    if process.poll() is None:
        if sys.platform == "win32":
            process.terminate()
        else:
            os.killpg(process.pid, signal.SIGTERM)


def _folder(node: Node | None) -> str | None:
    return node.id if node and node.mode == FOLDER else None


def _blob(node: Node | None) -> Blob | None:
    return Blob(node.id, node.mode == EXECUTABLE) if node and node.mode in (FILE, EXECUTABLE) else None


def _pack_entry_header(kind: str, size: int) -> bytes:
    """Encode the type and four bits of the size, then seven more bits a byte."""
    header = bytearray([_PACK_TYPES[kind] << 4 | size & 15])
    size >>= 4
    while size:
        header[-1] |= 128
        header.append(size & 127)
        size >>= 7
    return bytes(header)
