"""Measuring how alike two corrections are, and grouping those that say the same. Pure functions."""

import heapq
import math
import operator
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from hermes_web.llm.vectors import unpack

GENERIC = (
    "Done.\nNo, that is wrong.\nSorry, I have fixed it.",
    "Here it is.\nwhy did you do that again\nUnderstood, I changed it.",
    "Okay, I did that.\nnot like this, i told you\nYou are right. Next time I will.",
    "好了。\n不对 不是这样\n抱歉，已改正。",
    "已经完成。\n怎么又这样啊 说过了\n明白，以后不会了。",
    "好的，給你。\n不要這個啦 換一下\n好，已經換了。",
)
"""Corrections about nothing. The model finds any two alike by tone and language, so that is removed."""

_WITH_MODEL, _WITHOUT_MODEL = 0.57, 0.15
"""The mean likeness at which two groups are one."""
_WORDS = 0.9
_SAME_SKILL = 0.08
_SAME_TASK = 0.15
"""Replies to one routine request are alike whatever is said to them, so that counts against a pair."""
_CROWD, _PER_DOUBLING = 100, 0.025
"""Among more candidates than this, more pairs are alike by chance, and so more is asked of each."""
_SLACK = 0.15
"""Pairs that fall short by less than this are kept, since they count towards a group's mean."""
_COMPARED = 24
"""Of the earlier candidates, how many are compared exactly: so many by words, and as many by meaning."""
_COMMON = 0.03


@dataclass(frozen=True)
class Features:
    """What a candidate is compared by."""

    message: int
    terms: Mapping[int, float]
    task: frozenset[int]
    skills: frozenset[str]
    vector: bytes | None

    @cached_property
    def length(self) -> float:
        return math.hypot(*self.terms.values()) or 1.0

    @cached_property
    def signs(self) -> int:
        """A bit for the sign of each dimension. Counting those that differ is a quick guess at the angle."""
        high_bytes = (self.vector or b"")[1::2]
        return int(high_bytes.translate(b"0" * 128 + b"1" * 128) or b"0", 2)


class Pool:
    """The candidates that a new one is compared with."""

    def __init__(self, members: Iterable[Features]) -> None:
        self._members: dict[int, Features] = {}
        self._holders: dict[int, list[int]] = defaultdict(list)
        self._signs: list[tuple[int, int]] = []
        for member in members:
            self.add(member)

    def __len__(self) -> int:
        return len(self._members)

    def add(self, member: Features) -> None:
        self._members[member.message] = member
        for term in member.terms:
            self._holders[term].append(member.message)
        if member.vector:
            self._signs.append((member.signs, member.message))

    def links(self, new: Features) -> dict[int, float]:
        """Return the members that are like `new`, each with its margin over what a group needs."""
        shared: dict[int, float] = defaultdict(float)
        for term, weight in new.terms.items():
            if len(holders := self._holders.get(term, ())) <= max(30, _COMMON * len(self)):
                for other in holders:
                    shared[other] += weight * self._members[other].terms[term]
        near = set(heapq.nlargest(_COMPARED, shared, key=lambda n: shared[n] / self._members[n].length))
        if new.vector:
            angles = (((signs ^ new.signs).bit_count(), other) for signs, other in self._signs)
            near.update(other for _, other in heapq.nsmallest(_COMPARED, angles))
        crowding = _PER_DOUBLING * math.log2(max(len(self) / _CROWD, 1))
        margins = {other: _margin(new, self._members[other], shared[other]) - crowding for other in near}
        return {other: margin for other, margin in margins.items() if margin > -_SLACK}


def digest(word: str) -> int:
    return zlib.crc32(word.encode())


def generic_directions(vectors: Iterable[bytes]) -> list[list[float]]:
    """Return an orthonormal basis for the vectors of `GENERIC`."""
    basis: list[list[float]] = []
    for vector in vectors:
        basis.append(_unit_without(unpack(vector), basis))
    return basis


def subject_vector(passages: Sequence[bytes], generic: Sequence[Sequence[float]]) -> bytes:
    """Return one vector for an exchange, without what all corrections share."""
    total = _unit_without([sum(column) for column in zip(*map(unpack, passages), strict=True)], generic)
    return struct.pack(f"<{len(total)}e", *total)


def cluster(links: Iterable[tuple[int, int, float]]) -> list[list[int]]:
    """Join groups, the most alike first, while the mean margin between their members is not negative.

    A mean keeps one stray pair from chaining two subjects together. A large group needs only so many
    links as a member can have.
    """
    gains: dict[int, dict[int, float]] = defaultdict(dict)
    for one, other, margin in links:
        gains[one][other] = gains[other][one] = margin + _SLACK
    groups = {member: [member] for member in gains}

    def mean(one: int, other: int) -> float:
        small, large = sorted((len(groups[one]), len(groups[other])))
        return gains[one][other] / (small * min(large, _COMPARED // 2))

    queue = [(-gain, a, b) for a in gains for b, gain in gains[a].items() if a < b and gain >= _SLACK]
    heapq.heapify(queue)
    while queue:
        score, kept, gone = heapq.heappop(queue)
        if kept not in groups or gone not in groups or -score != mean(kept, gone):
            continue
        groups[kept] += groups.pop(gone)
        for other, gain in gains.pop(gone).items():
            del gains[other][gone]
            if other != kept:
                gains[kept][other] = gains[other][kept] = gains[kept].get(other, 0) + gain
        for other in gains[kept]:
            if (likeness := mean(kept, other)) >= _SLACK:
                heapq.heappush(queue, (-likeness, min(kept, other), max(kept, other)))
    return [sorted(group) for group in groups.values() if len(group) > 1]


def _margin(one: Features, other: Features, shared: float) -> float:
    words = shared / one.length / other.length
    same_task = len(one.task & other.task) / (len(one.task | other.task) or 1)
    likeness = _SAME_SKILL * bool(one.skills & other.skills) - _SAME_TASK * same_task
    if one.vector and other.vector:
        return likeness + _WORDS * words + _dot(unpack(one.vector), unpack(other.vector)) - _WITH_MODEL
    return likeness + words - _WITHOUT_MODEL


def _unit_without(vector: Sequence[float], basis: Iterable[Sequence[float]]) -> list[float]:
    for direction in basis:
        share = _dot(vector, direction)
        vector = [value - share * along for value, along in zip(vector, direction, strict=True)]
    length = math.hypot(*vector) or 1.0
    return [value / length for value in vector]


def _dot(one: Sequence[float], other: Sequence[float]) -> float:
    return float(sum(map(operator.mul, one, other)))
