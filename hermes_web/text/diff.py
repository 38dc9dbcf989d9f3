"""What differs between two texts, by line and by word or Han character."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["same", "removed", "added"]

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces, so each character is a token.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|\s+|.", re.DOTALL)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# Comparing takes a bit for each pair of items. Past this many, the differing middle is one block.
_MAX_PAIRS = 400_000_000
_MAX_MARKED = 100_000
"""Characters in which changed words are looked for. What lies beyond is shown plain."""


@dataclass(frozen=True)
class Span:
    kind: Kind
    text: str


@dataclass(frozen=True)
class Line:
    kind: Kind
    old_number: int | None
    new_number: int | None
    spans: Sequence[Span]


def tokens(text: str) -> list[str]:
    """Split into words, spaces and single characters, which join up to the same text again."""
    return _TOKEN.findall(text)


def lines(text: str) -> list[str]:
    """Split into lines with their endings. Unlike `str.splitlines`, only LF ends a line."""
    return _LINE.findall(text)


def matches(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Return a longest common subsequence, as positions in `old` mapped to positions in `new`, in order."""
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[-1 - i] != new[-1 - i]), shortest - head)
    numbers: dict[str, int] = {}
    a, b = ([numbers.setdefault(x, len(numbers)) for x in s[head : len(s) - tail]] for s in (old, new))
    found = {i: i for i in range(head)}
    if len(a) * len(b) <= _MAX_PAIRS:
        from rapidfuzz.distance import Indel  # Loaded late: most commands compare nothing.

        for block in Indel.opcodes(a, b).as_matching_blocks():
            found.update((head + block.a + i, head + block.b + i) for i in range(block.size))
    found.update((len(old) - i, len(new) - i) for i in range(tail, 0, -1))
    return found


def by_word(old: str, new: str) -> list[Span]:
    """Interleave both texts: without the added spans it reads `old`, without the removed ones `new`."""
    if len(old) + len(new) > _MAX_MARKED:
        a, b = lines(old), lines(new)
    else:
        a, b = tokens(old), tokens(new)
    # A lone space in common would chop one rewritten phrase into single words.
    common = matches(a, b)
    anchors = {i: j for i, j in common.items() if not a[i].isspace() or _beside_match(common, i, j)}
    spans: list[Span] = []
    for same, removed, added in _runs(anchors, len(a), len(b)):
        pieces: tuple[tuple[Kind, range, list[str]], ...] = (
            ("same", same, a),
            ("removed", removed, a),
            ("added", added, b),
        )
        spans += [Span(kind, "".join(source[r.start : r.stop])) for kind, r, source in pieces if r]
    return spans


def by_line(old: str, new: str, *, context: int = 3) -> list[list[Line]]:
    """Return hunks of changed lines with their surroundings. Changed words are marked in the first lines."""
    a, b = lines(old), lines(new)
    common = matches(a, b)
    hunks: list[list[Line]] = []
    left_to_mark = _MAX_MARKED

    def compare_words(before: str, after: str) -> list[Span]:
        nonlocal left_to_mark
        left_to_mark -= len(before) + len(after)
        return by_word(before, after) if left_to_mark >= 0 else []

    def unchanged(positions: range) -> list[Line]:
        return [Line("same", i + 1, common[i] + 1, [Span("same", a[i])]) for i in positions]

    for same, removed, added in _runs(common, len(a), len(b)):
        changed = _changed_lines(a, removed, b, added, compare_words)
        if hunks and changed and len(same) <= 2 * context:
            hunks[-1] += unchanged(same) + changed
            continue
        if hunks:
            hunks[-1] += unchanged(same[:context])
        if changed:
            hunks.append(unchanged(same[max(0, len(same) - context) :]) + changed)
    return hunks


def _beside_match(common: dict[int, int], i: int, j: int) -> bool:
    return common.get(i - 1) == j - 1 or common.get(i + 1) == j + 1


def _runs(common: dict[int, int], old_length: int, new_length: int) -> Iterator[tuple[range, range, range]]:
    """Yield each run of unchanged positions, with the removed and added positions that follow it."""
    start = next_old = next_new = 0
    for i, j in [*common.items(), (old_length, new_length)]:
        if (i, j) != (next_old, next_new) or i == old_length:
            yield range(start, next_old), range(next_old, i), range(next_new, j)
            start = i
        next_old, next_new = i + 1, j + 1


def _changed_lines(
    a: list[str], removed: range, b: list[str], added: range, compare_words: Callable[[str, str], list[Span]]
) -> list[Line]:
    before = {i: [Span("same", a[i])] for i in removed}
    after = {j: [Span("same", b[j])] for j in added}
    if len(removed) == len(added):
        for i, j in zip(removed, added, strict=True):
            if not (spans := compare_words(a[i], b[j])):
                break
            before[i] = [span for span in spans if span.kind != "added"]
            after[j] = [span for span in spans if span.kind != "removed"]
    return [
        *(Line("removed", i + 1, None, spans) for i, spans in before.items()),
        *(Line("added", None, j + 1, spans) for j, spans in after.items()),
    ]
