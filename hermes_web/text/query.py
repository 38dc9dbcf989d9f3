"""The search language, the same for memory, skills and conversations. No input is a syntax error.

    query = parse('backup* OR "dry run" NOT 照片')
    if query.matches(text):
        rank = query.score(text)
        shown = snippet(text, query)  # from hermes_web.text.snippet

Filters such as `role:user` describe messages. `matches` ignores them, so a search of anything else should
find nothing when `query.filters` is not empty.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from hermes_web.errors import OverLimit
from hermes_web.message import msg
from hermes_web.text.filters import Filter, is_filter
from hermes_web.text.fold import Kind, fold, kind, well_formed
from hermes_web.text.terms import All, Either, Node, Not, Term, terms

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
_ASCII_BREAK = re.compile(r"(?<=[\u3040-\u9fff])[,;!?]+|[,;!?]+(?=[\u3040-\u9fff])")
_BRACKETS = {"（": "(", "）": ")"}
_OPERATORS = ("AND", "OR", "NOT")
_SENTENCE_MARKS = "?!,;:.。、…"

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
        return tuple(dict.fromkeys(terms(self.node)))

    def matches(self, text: str) -> bool:
        """An empty query matches nothing."""
        return bool(self) and self.node.holds(fold(text))

    def score(self, text: str) -> float:
        """From 0 up to the number of terms. More mentions in a shorter text score higher, as in BM25."""
        folded = fold(text)
        damping = 0.3 + 0.9 * len(folded) / 500
        counts = (len(list(islice(term.spans(folded), 50))) for term in self.terms)
        return sum(count / (count + damping) for count in counts)

    def as_prefix(self) -> "Query | None":
        """For a search as one types: this query with its last word left open, if it ends in a word."""
        last = (self.text.split() or [""])[-1]
        is_word = (
            len(last) > 1 and last not in _OPERATORS and all(kind(char) is Kind.WORD for char in fold(last))
        )
        return parse(f"{self.text.rstrip()}*") if is_word and len(self.text) < MAX_LENGTH else None

    def without(self, unwanted: Filter) -> str:
        """The text of this query with one of its filters taken out."""
        start, end = unwanted.span
        return f"{self.text[:start].rstrip()} {self.text[end:].lstrip()}".strip()


def parse(text: str) -> Query:
    """NOT binds tightest, then AND (which a space implies), then OR. A stray operator is ignored."""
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
    return Query(text, _either(rest, 0), filters)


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
            for part in _ASCII_BREAK.split(_BRACKETS.get(word[0], word[0])):
                yield from _bare(part)
        position = (piece or word).end()


def _bare(word: str) -> Iterator[_Token]:
    """Brackets round a word group terms; those inside one, as in `refill(tank)`, are part of it."""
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


def _either(tokens: deque[Term | str], depth: int) -> Node:
    """Reads up to the bracket that closes this group, or to the end."""
    choices: list[list[Node]] = [[]]
    negate = False
    while tokens:
        token = tokens.popleft()
        if token == ")" and depth:
            break
        if token == "(" and depth < _MAX_DEPTH:
            node = _either(tokens, depth + 1)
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
