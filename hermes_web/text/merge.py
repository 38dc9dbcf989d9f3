"""Three-way merges of entries and of lines. "Ours" is what an author wants; "theirs" is what is there now."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from hermes_web.text import diff
from hermes_web.text.align import align

Side = Literal["ours", "theirs", "both"]
T = TypeVar("T")


@dataclass(frozen=True)
class MergeConflict:
    """One thing that both sides changed differently. `None` means removed."""

    path: str
    base: str | None
    ours: str | None
    theirs: str | None
    can_keep_both: bool = False

    @property
    def key(self) -> str:
        """Made from the texts, so that a choice never carries over to texts that nobody saw."""
        named = json.dumps([self.path, self.base, self.ours, self.theirs])
        return hashlib.sha256(named.encode()).hexdigest()[:12]


@dataclass
class Referee:
    """Settles the conflicts in one file by the author's choices, and collects those still open."""

    path: str
    choices: Mapping[str, Side] = field(default_factory=dict)
    open: list[MergeConflict] = field(default_factory=list)

    def choose(self, base: str | None, ours: str | None, theirs: str | None, *, both: bool = False) -> Side:
        """An open conflict answers "theirs", so a merge can go on to find the others."""
        conflict = MergeConflict(self.path, base, ours, theirs, both and None not in (ours, theirs))
        side = self.choices.get(conflict.key)
        if side is None or (side == "both" and not conflict.can_keep_both):
            self.open.append(conflict)
            return "theirs"
        return side

    def settle(self, base: str | None, ours: str | None, theirs: str | None) -> list[str]:
        """What takes the place of one entry or one run of lines."""
        if ours in (base, theirs):
            kept = [theirs]
        elif theirs == base:
            kept = [ours]
        else:
            side = self.choose(base, ours, theirs, both=True)
            kept = {"ours": [ours], "theirs": [theirs], "both": [theirs, ours]}[side]
        return [text for text in kept if text is not None]


def merge_keyed(
    base: Mapping[T, str], ours: Mapping[T, str], theirs: Mapping[T, str], referee: Referee
) -> list[str]:
    """Merge ordered entries whose keys say which is which."""
    shared = [key for key in base if key in ours and key in theirs]
    we_reordered = [key for key in ours if key in base and key in theirs] != shared
    order = interleave(list(ours), list(theirs)) if we_reordered else interleave(list(theirs), list(ours))
    texts = (text for key in order for text in referee.settle(base.get(key), ours.get(key), theirs.get(key)))
    return list(dict.fromkeys(texts))


def merge_entries(
    base: Sequence[str],
    ours: Sequence[str],
    theirs: Sequence[str],
    referee: Referee,
    rewordings: Mapping[str, str] = {},
) -> list[str]:
    """Merge lists of entries. Adds on both sides are both kept."""

    def keyed(side: Sequence[str], known: Mapping[str, str]) -> dict[str, str]:
        origins = align(base, side, known)
        return {origins.get(text, text): text for text in side}

    return merge_keyed({text: text for text in base}, keyed(ours, rewordings), keyed(theirs, {}), referee)


def merge_lines(base: str, ours: str, theirs: str, referee: Referee) -> str:
    """Merge by runs of lines, each run lying between two lines that neither side touched."""
    o, a, b = diff.lines(base), diff.lines(ours), diff.lines(theirs)
    in_a, in_b = diff.matches(o, a), diff.matches(o, b)
    untouched = [(i, j, in_b[i]) for i, j in in_a.items() if i in in_b]
    merged: list[str] = []
    x = y = z = 0
    for i, j, k in [*untouched, (len(o), len(a), len(b))]:
        runs = ("".join(run) or None for run in (o[x:i], a[y:j], b[z:k]))
        merged += [*referee.settle(*runs), *o[i : i + 1]]
        x, y, z = i + 1, j + 1, k + 1
    # Keeping both versions of an unterminated last line must not glue them together.
    return "".join(run if run.endswith("\n") else run + "\n" for run in merged[:-1]) + "".join(merged[-1:])


def interleave(order: list[T], others: list[T]) -> list[T]:
    """`order`, with each key that only `others` has placed after the one it follows there."""
    known = set(order)
    followers: dict[T | None, list[T]] = {}
    anchor = None
    for key in others:
        if key in known:
            anchor = key
        else:
            followers.setdefault(anchor, []).append(key)
    return [*followers.get(None, []), *(k for key in order for k in (key, *followers.get(key, [])))]
