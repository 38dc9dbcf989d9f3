"""The search language for memory, skills and conversations: parsing, matching, and snippets of a match.

No input is a syntax error. Filters such as `role:user` describe messages. `Query.matches` ignores them, so a
search of anything else should find nothing when `query.filters` is not empty.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import islice

from hermes_web.errors import OverLimit
from hermes_web.message import msg
from hermes_web.text import secrets
from hermes_web.text.fold import Kind, fold, kind, unfold, well_formed

_LETTERS = (Kind.WORD, Kind.UNSPACED)


FILTER_NAMES = ("role", "source", "tool", "in", "before", "after")
ROLES = ("user", "assistant", "tool", "system")
_CALENDAR = re.compile(r"(\d{4})(?:[-/.年](\d{1,2})(?:[-/.月](\d{1,2}))?)?[年月日]?")
_AGO = re.compile(r"(\d{1,4})(d|w|mo|y)")
_DAYS = {"d": 1, "w": 7, "mo": 30, "y": 365}
_NAMED_DAYS = {"today": "0d", "yesterday": "1d", "今天": "0d", "昨天": "1d"}

MAX_LENGTH = 2000
_MAX_DEPTH = 6
# Chinese has no spaces, so its punctuation is what parts the words of a query.
_BREAKS = "，。、；：！？…《》〈〉【】〔〕｡､"
_PIECE = re.compile(
    r"""
      (?P<minus>(?:NOT\s+|-)?) (?P<name>[A-Za-z]+) [:：]
        (?:"(?P<quoted>[^"]*)" | (?P<value>[^\s"，。、；！？（）]+))
    | (?P<opens>\(*) ["“「『＂] (?P<phrase>[^"“”」』＂]*) (?:["“”」』＂]|\Z)
        (?P<star>\*?) (?P<closes>\)*)
    """,
    re.VERBOSE,
)
_WORD = re.compile(
    rf"""
      [（）]
    | [^\s{_BREAKS}”」』] (?: [^\s{_BREAKS}（）“”「」『』] | (?<=\d) [，：] (?=\d) )*
    """,
    re.VERBOSE,
)
# Slow to compile, so that waits for the first query.
_ASCII_BREAK = r"(?<=[\u3040-\u9fff])[,;!?]+|[,;!?]+(?=[\u3040-\u9fff])"
_BRACKETS = {"（": "(", "）": ")"}
_OPERATORS = ("AND", "OR", "NOT")
_SENTENCE_MARKS = "?!,;:.。、…"

Span = tuple[int, int]
_BEFORE, _AFTER = 40, 110
_MAX_FRAGMENTS = 3
# Of a very long line, more than any rule needs on either side of an unbroken run to know a secret.
_CONTEXT = 400
_UNBROKEN = re.compile("[!-~]*")
_PART_OF_WORD = re.compile("[A-Za-z0-9]{0,15}")


@dataclass(frozen=True)
class Term:
    """A word or phrase. `text` is folded, with single spaces.

    A word matches whole, unless `prefix` is set; text in a script without spaces matches anywhere.
    Symbols match as typed. A space between two words stands for any spaces and punctuation, which may
    also stand where the script changes: `Python脚本` finds `Python 脚本`.
    """

    text: str
    prefix: bool = False

    def holds(self, folded: str) -> bool:
        return any(self.spans(folded))

    def spans(self, folded: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each match in a folded text."""
        first = self._pieces[0]
        whole_start = kind(first[0]) is Kind.WORD
        start = folded.find(first)
        while start >= 0:
            inside_word = whole_start and start > 0 and kind(folded[start - 1]) is Kind.WORD
            end = None if inside_word else self._end(folded, start + len(first))
            if end is not None:
                yield start, end
            start = folded.find(first, end or start + 1)

    @cached_property
    def _pieces(self) -> list[str]:
        """The stretches that must appear letter for letter."""
        pieces = [""]
        for before, char in zip(f" {self.text}", self.text, strict=False):
            if char == " ":
                pieces.append("")
            elif {kind(before), kind(char)} == set(_LETTERS):
                pieces.append(char)
            else:
                pieces[-1] += char
        return pieces

    def _end(self, folded: str, position: int) -> int | None:
        """Return where the match ends if the remaining pieces follow `position`, and otherwise None."""
        last = self._pieces[0][-1]
        for piece in self._pieces[1:]:
            between_words = kind(last) in _LETTERS and kind(piece[0]) in _LETTERS
            skipped = (Kind.SPACE, Kind.SYMBOL) if between_words else (Kind.SPACE,)
            start = position
            while start < len(folded) and kind(folded[start]) in skipped:
                start += 1
            needs_gap = between_words and kind(last) is kind(piece[0])
            if (needs_gap and start == position) or not folded.startswith(piece, start):
                return None
            position, last = start + len(piece), piece[-1]
        runs_on = position < len(folded) and kind(last) is kind(folded[position]) is Kind.WORD
        return None if runs_on and not self.prefix else position


@dataclass(frozen=True)
class All:
    """With no parts, it holds for every text."""

    parts: tuple["Node", ...] = ()

    def holds(self, folded: str) -> bool:
        return all(part.holds(folded) for part in self.parts)


@dataclass(frozen=True)
class Either:
    parts: tuple["Node", ...]

    def holds(self, folded: str) -> bool:
        return any(part.holds(folded) for part in self.parts)


@dataclass(frozen=True)
class Not:
    part: "Node"

    def holds(self, folded: str) -> bool:
        return not self.part.holds(folded)


Node = Term | All | Either | Not


def terms_of(node: Node, *, wanted: bool = True) -> Iterator[Term]:
    """Yield the terms that the node asks for or, with `wanted` off, those that it rules out."""
    if isinstance(node, Term):
        yield from [node] if wanted else []
    elif isinstance(node, Not):
        yield from terms_of(node.part, wanted=not wanted)
    else:
        for part in node.parts:
            yield from terms_of(part, wanted=wanted)


@dataclass(frozen=True)
class Filter:
    name: str
    value: str
    negated: bool = False
    span: tuple[int, int] = (0, 0)
    """Where it stands in the query as typed."""

    def __str__(self) -> str:
        value = f'"{self.value}"' if " " in self.value else self.value
        return f"{'-' if self.negated else ''}{self.name}:{value}"


def is_filter(name: str, value: str) -> bool:
    """Return whether `name:value` is a filter. `before:lunch` and `http://host` are text to search for."""
    if name in ("before", "after"):
        return start_of_day(value) is not None
    return value.lower() in ROLES if name == "role" else name in FILTER_NAMES and bool(value.strip())


def start_of_day(value: str) -> datetime | None:
    """Return local midnight on `2026-03-01`, `2026-03`, `2026`, `today`, or `7d`, `2w`, `3mo`, `1y` ago."""
    value = _NAMED_DAYS.get(value.lower(), value.lower())
    try:
        if ago := _AGO.fullmatch(value):
            day = datetime.now().astimezone().date() - timedelta(int(ago[1]) * _DAYS[ago[2]])
        elif calendar := _CALENDAR.fullmatch(value):
            day = date(*(int(part or 1) for part in calendar.groups()))
        else:
            return None
        return datetime.combine(day, time()).astimezone()
    except (ValueError, OverflowError, OSError):
        return None


_Token = Term | Filter | str


@dataclass(frozen=True)
class Query:
    text: str
    """As typed."""
    node: Node
    filters: tuple[Filter, ...]

    def __bool__(self) -> bool:
        """False when there is nothing to look for."""
        return self.node != All() or bool(self.filters)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """What a match is marked for: every term that is not ruled out."""
        return tuple(dict.fromkeys(terms_of(self.node)))

    def matches(self, text: str) -> bool:
        """Return whether the text matches. An empty query matches nothing."""
        return bool(self) and self.node.holds(fold(text))

    def score(self, text: str) -> float:
        """Rank a text from 0 up to the number of terms.

        More mentions in a shorter text score higher, as in BM25.
        """
        folded = fold(text)
        damping = 0.3 + 0.9 * len(folded) / 500
        counts = (len(list(islice(term.spans(folded), 50))) for term in self.terms)
        return sum(count / (count + damping) for count in counts)

    def as_prefix(self) -> "Query | None":
        """Return this query with its last word as a prefix, for a search as one types, or None."""
        last = (self.text.split() or [""])[-1]
        is_word = (
            len(last) > 1 and last not in _OPERATORS and all(kind(char) is Kind.WORD for char in fold(last))
        )
        return parse(f"{self.text.rstrip()}*") if is_word and len(self.text) < MAX_LENGTH else None

    def without(self, unwanted: Filter) -> str:
        """Return the text of this query with one of its filters taken out."""
        start, end = unwanted.span
        return f"{self.text[:start].rstrip()} {self.text[end:].lstrip()}".strip()


def parse(text: str) -> Query:
    """Parse a query.

    NOT binds tightest, then AND (which a space implies), then OR. A stray operator is ignored.
    """
    if len(text) > MAX_LENGTH:
        raise OverLimit(
            msg("A search can be %(limit)s characters long. Use fewer words.", limit=f"{MAX_LENGTH:,}")
        )
    text = well_formed(text)
    tokens = list(_tokens(text))
    filters = tuple(token for token in tokens if isinstance(token, Filter))
    rest = deque(token for token in tokens if not isinstance(token, Filter))
    if not filters and not any(isinstance(token, Term) for token in rest):
        rest = deque(term for word in text.split() if (term := _term(word.strip('"') or word)))
    return Query(text, _parse_group(rest, 0), filters)


def _tokens(text: str) -> Iterator[_Token]:
    position = 0
    while word := _WORD.search(text, position):
        piece = _PIECE.match(text, word.start())
        if piece and piece["phrase"] is not None:
            yield from piece["opens"]
            yield from filter(None, [_term(piece["phrase"], prefix=bool(piece["star"]))])
            yield from piece["closes"]
        elif piece and is_filter(
            name := piece["name"].lower(), value := piece["quoted"] or piece["value"] or ""
        ):
            yield Filter(name, value, bool(piece["minus"]), piece.span())
        else:
            piece = None
            for part in re.split(_ASCII_BREAK, _BRACKETS.get(word[0], word[0])):
                yield from _word_tokens(part)
        position = (piece or word).end()


def _word_tokens(word: str) -> Iterator[_Token]:
    """Yield a word's tokens. Brackets round it group terms; those inside, as in `refill(tank)`, are text."""
    if word in (*_OPERATORS, "(", ")"):
        yield word
        return
    if not _has_letters(word):
        yield from filter(None, [_term(word)])
        return
    inner = word.lstrip("(")
    yield from "(" * (len(word) - len(inner))
    inner = fold(inner).rstrip(_SENTENCE_MARKS + '"') if inner not in _OPERATORS else inner
    closes = min(max(inner.count(")") - inner.count("("), 0), len(inner) - len(inner.rstrip(")")))
    inner = inner[: len(inner) - closes]
    if inner in _OPERATORS:
        yield inner
    else:
        yield from filter(None, [_term(inner.strip("*").lstrip("¿¡"), prefix=inner.endswith("*"))])
    yield from ")" * closes


def _has_letters(text: str) -> bool:
    return any(kind(char) in (Kind.WORD, Kind.UNSPACED) for char in fold(text))


def _term(text: str, *, prefix: bool = False) -> Term | None:
    words = "".join(" " if kind(char) is Kind.SPACE else char for char in fold(text)).split()
    return Term(" ".join(words), prefix) if words else None


def _parse_group(tokens: deque[Term | str], depth: int) -> Node:
    """Parse up to the bracket that closes this group, or to the end."""
    choices: list[list[Node]] = [[]]
    negate = False
    while tokens:
        token = tokens.popleft()
        if token == ")" and depth:
            break
        if token == "(" and depth < _MAX_DEPTH:
            node = _parse_group(tokens, depth + 1)
        elif isinstance(token, Term):
            node = token
        else:
            choices += [[]] if token == "OR" else []
            negate = not negate if token == "NOT" else False
            continue
        if node != All():
            choices[-1].append(Not(node) if negate else node)
        negate = False
    found = [parts[0] if len(parts) == 1 else All(tuple(parts)) for parts in choices if parts]
    return Either(tuple(found)) if len(found) > 1 else next(iter(found), All())


@dataclass(frozen=True)
class Snippet:
    parts: tuple[tuple[str, bool], ...]
    """Pieces of text, each with whether it matched."""

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.parts)


def snippet(text: str, query: Query) -> Snippet:
    """Return the part of a text that shows why a search found it, with matches marked and secrets masked."""
    return mark(excerpt(text, query), query)


def excerpt(text: str, query: Query) -> str:
    """Return one line around the first mention of each term, or the opening of the text if none is there."""
    folded = fold(text)
    windows: list[Span] = []
    for term in query.terms:
        span = next(term.spans(folded), None)
        if span and len(windows) < _MAX_FRAGMENTS:
            start, end = _locate(text, folded, span)
            if not any(left <= start and end <= right for left, right in windows):
                windows.append(_whole_words(text, start - _BEFORE, end + _AFTER // (len(windows) + 1)))
    windows = merge_spans(windows) or [_whole_words(text, 0, _BEFORE + _AFTER)]
    return _cut(text, windows)


def opening(text: str, length: int) -> str:
    """Return about `length` characters from the start, masked, on one line."""
    return _cut(text, [_whole_words(text, 0, length)])


def mark(text: str, query: Query) -> Snippet:
    """Return the whole text with its matches marked. Nothing is masked here."""
    parts, position = [], 0
    for start, end in merge_spans(_match_spans(text, query.terms)):
        parts += [(text[position:start], False), (text[start:end], True)]
        position = end
    return Snippet(tuple(part for part in [*parts, (text[position:], False)] if part[0]))


def _match_spans(text: str, terms: Iterable[Term]) -> list[Span]:
    folded = fold(text)
    return [_locate(text, folded, span) for term in terms for span in term.spans(folded)]


def _locate(text: str, folded: str, span: Span) -> Span:
    start, end = span
    if len(text) == len(folded) and fold(text[start:end]) == folded[start:end]:
        return span
    first = unfold(text, start)
    return first, max(unfold(text, end), first + 1)


def merge_spans(spans: list[Span]) -> list[Span]:
    """Sort the spans, and join those that touch or overlap."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _whole_words(text: str, start: int, end: int) -> Span:
    # A few characters at either end are not worth an ellipsis.
    start, end = start if start > 15 else 0, end if end < len(text) - 15 else len(text)
    backwards = text[max(start - 15, 0) : start][::-1]
    return start - _length(_PART_OF_WORD, backwards), end + _length(_PART_OF_WORD, text, end)


def _length(pattern: re.Pattern[str], text: str, position: int = 0) -> int:
    match = pattern.match(text, position)
    return match.end() - position if match else 0


def _cut(text: str, windows: list[Span]) -> str:
    line = " … ".join(" ".join(masked_part(text, *window).split()) for window in windows)
    return f"{'…' if windows[0][0] else ''}{line}{'…' if windows[-1][1] < len(text) else ''}"


def masked_part(text: str, start: int, end: int) -> str:
    """Return a slice of the text with secrets masked.

    They are sought in the surroundings too: a cut could part one from the words that give it away.
    """
    end = min(end, len(text))
    left, right = text.rfind("\n", 0, start) + 1, text.find("\n", end)
    right = len(text) if right < 0 else right
    if start - left > _CONTEXT:
        left = max(left, start - _length(_UNBROKEN, text[left:start][::-1]) - _CONTEXT)
    if right - end > _CONTEXT:
        right = min(right, end + _length(_UNBROKEN, text, end) + _CONTEXT)
    # A private key is the one kind that runs over several lines.
    if (key := text.find("PRIVATE KEY", 0, right)) >= 0:
        left, right = min(left, key), len(text)
    pieces, position = [], start
    for secret in secrets.find_all(text[left:right]):
        if left + secret.end > start and left + secret.start < end:
            pieces += [text[position : left + secret.start], secrets.MASK]
            position = left + secret.end
    return "".join(pieces) + text[position:end]
