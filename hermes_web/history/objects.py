"""Git's objects as values, and their encodings."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

FOLDER, FILE, EXECUTABLE = "40000", "100644", "100755"
_IDENTITY = "hermes-web <hermes-web@localhost>"


class Blob(NamedTuple):
    """One version of a file."""

    id: str
    executable: bool = False


class Node(NamedTuple):
    mode: str
    id: str


Tree = Mapping[str, Node]


@dataclass(frozen=True)
class Commit:
    tree: str
    parents: tuple[str, ...]
    time: int
    message: str


def object_id(kind: str, data: bytes) -> str:
    """Return the id that git gives an object of this kind and content."""
    return hashlib.sha1(f"{kind} {len(data)}\0".encode() + data, usedforsecurity=False).hexdigest()


def encode_tree(tree: Tree) -> bytes:
    # Git sorts a folder as if its name ended in a slash.
    names = sorted(tree, key=lambda name: name + "/" if tree[name].mode == FOLDER else name)
    return b"".join(f"{tree[name].mode} {name}\0".encode() + bytes.fromhex(tree[name].id) for name in names)


def decode_tree(data: bytes) -> Tree:
    tree, start = {}, 0
    while start < len(data):
        end = data.index(b"\0", start)
        mode, _, name = data[start:end].decode(errors="replace").partition(" ")
        start = end + 21
        tree[name] = Node(mode, data[end + 1 : start].hex())
    return tree


def encode_commit(commit: Commit) -> bytes:
    signature = f"{_IDENTITY} {commit.time} {datetime.fromtimestamp(commit.time).astimezone():%z}"
    headers = [
        f"tree {commit.tree}",
        *(f"parent {parent}" for parent in commit.parents),
        f"author {signature}",
        f"committer {signature}",
    ]
    return "\n".join([*headers, "", commit.message]).encode()


def decode_commit(data: bytes) -> Commit:
    head, _, message = data.decode(errors="replace").partition("\n\n")
    headers = [line.partition(" ")[::2] for line in head.split("\n")]
    parents = tuple(value for name, value in headers if name == "parent")
    return Commit(dict(headers)["tree"], parents, int(dict(headers)["author"].split()[-2]), message)
