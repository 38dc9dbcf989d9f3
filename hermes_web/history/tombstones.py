"""What a forgotten text leaves behind: enough to know it again in any bytes, without holding it."""

import json
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from hermes_web.errors import Unreadable
from hermes_web.history.allowlist import is_credential_file
from hermes_web.history.objects import Blob
from hermes_web.history.repo import Repo
from hermes_web.message import msg
from hermes_web.text.fingerprint import SKETCH_BYTES, Fingerprint, Mark
from hermes_web.text.scrub import ENCODINGS, Scrubber

FORMAT = 1
FORMAT_WITH_FILES = 2
"""A release that knows only format 1 would take the removal for a deletion on disk, so it must refuse."""
REF = "refs/hermes-web/tombstones"
FILE = "tombstones.json"
_MAX_MARKS = 64


@dataclass(frozen=True, order=True)
class Tombstone(Fingerprint):
    """Salted digests of one forgotten text, in each of its spellings."""

    file: str = ""
    """In place of marks: the path of a credential file that was removed from history."""

    def __post_init__(self) -> None:
        is_sound = all(_is_sound(mark, self.salt) for mark in self.marks)
        if not (
            is_sound
            and isinstance(self.salt, str)
            and isinstance(self.file, str)
            and len(self.marks) <= _MAX_MARKS
        ):
            raise ValueError("No forget could have left this tombstone.")


@dataclass(frozen=True)
class Tombstones:
    """A set that only grows: `a | b` merges, and `theirs - ours` is what is still to be applied here."""

    stones: frozenset[Tombstone] = frozenset()

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Tombstones":
        return cls(frozenset(map(Tombstone.of, texts)))

    @classmethod
    def of_files(cls, paths: Iterable[str]) -> "Tombstones":
        return cls(frozenset(Tombstone(secrets.token_hex(16), (), path) for path in paths))

    @property
    def files(self) -> frozenset[str]:
        """The paths to drop from history. Only credential files count, whatever another machine says."""
        return frozenset(stone.file for stone in self.stones if is_credential_file(stone.file))

    @property
    def epoch(self) -> int:
        """Rises with every rewrite. Two machines can reach the same epoch apart, so compare the sets."""
        return len(self.stones)

    def where(self, test: Callable[["Tombstones"], bool]) -> "Tombstones":
        """Return those that pass the test, each tried as a set of one."""
        return Tombstones(frozenset(stone for stone in self.stones if test(Tombstones(frozenset([stone])))))

    def scrubber(self) -> Scrubber:
        """Return a scrubber that finds the forgotten texts."""
        return Scrubber(sorted(stone for stone in self.stones if stone.marks))

    def __bool__(self) -> bool:
        return bool(self.stones)

    def __or__(self, other: "Tombstones") -> "Tombstones":
        return Tombstones(self.stones | other.stones)

    def __sub__(self, other: "Tombstones") -> "Tombstones":
        return Tombstones(self.stones - other.stones)

    def encode(self) -> bytes:
        """Encode the set. The same set always gives the same bytes."""
        listed = [
            {"salt": stone.salt, "marks": stone.marks, **({"file": stone.file} if stone.file else {})}
            for stone in sorted(self.stones)
        ]
        version = FORMAT_WITH_FILES if any(stone.file for stone in self.stones) else FORMAT
        return json.dumps({"format": version, "epoch": self.epoch, "tombstones": listed}).encode()

    @classmethod
    def decode(cls, data: bytes, name: str = FILE) -> "Tombstones":
        """Parse a set, or raise `Unreadable`: taking a damaged one for empty would let a text come back."""
        try:
            stored = json.loads(data)
            if stored["format"] not in (FORMAT, FORMAT_WITH_FILES):
                raise ValueError(stored["format"])
            return cls(frozenset(map(_stone, stored["tombstones"])))
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise Unreadable(
                msg(
                    "%(path)s, a record of what was forgotten, is damaged or from a newer hermes-web. "
                    "Upgrade, or restore that file from a backup.",
                    path=name,
                )
            ) from error


def load(repo: Repo, commit: str | None = None) -> Tombstones:
    """Return the tombstones applied to this history, or those in a commit of another machine's ref."""
    blob = repo.files(commit or repo.head(REF)).get(FILE)
    return Tombstones.decode(repo.read(blob.id)) if blob else Tombstones()


def add(repo: Repo, applied: Tombstones) -> None:
    """Record tombstones as applied.

    Only a rewrite calls this, so one in the ref means that its text is gone.
    """
    parent, known = repo.head(REF), load(repo)
    if applied - known:
        tree = repo.store_tree(None, {FILE: Blob(repo.store((known | applied).encode()))})
        repo.advance(repo.store_commit(tree, parent, "Add tombstones\n"), parent, REF)


def _stone(stored: Any) -> Tombstone:
    return Tombstone(stored["salt"], tuple(Mark(*mark) for mark in stored["marks"]), stored.get("file", ""))


def _is_sound(mark: Mark, salt: str) -> bool:
    if not all(isinstance(word, str) and word.isascii() for word in (salt, mark.sketch, mark.digest)):
        return False
    has_length = isinstance(mark.length, int) and mark.length >= len(mark.sketch) == SKETCH_BYTES
    return has_length and mark.encoding in ENCODINGS
