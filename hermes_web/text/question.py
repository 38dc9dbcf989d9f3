"""A query read as a question: words that may match, the days that it names, and what must be exact."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hermes_web.plugin import ranking, stop_words
from hermes_web.text.dates import Period, find_periods
from hermes_web.text.fold import UNSPACED, fold
from hermes_web.text.query import All, Either, Node, Not, Query, Term, terms_of

_MAX_TERMS = 40
"""Each costs a look in the index. Of a pasted text, the start counts."""
_CHARACTER_WEIGHT = 0.4
"""One Han character says less than a pair."""

_AND = re.compile(r"(?<![^\s)])AND(?![^\s(])")
_QUOTED = re.compile('["“「『＂]([^"“”」』＂]+)["”」』＂]')
_ASKS_WHEN = re.compile(
    r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)\b|什么时候|何时|哪一?[天年]|几月|多久"
)
_IDENTIFIER = re.compile(
    r"""(?<![\w.@/-])(?:
        [a-z]{2,10}://[!-~]*[\w/]                                  # a web address
      | [\w.+-]+@[\w-]+(?:\.[\w-]+)+                               # an email address
      | (?:[\w-]+\.)+(?:com|org|net|io|dev|cn|local|lan)\b         # a host
      | \d+(?:\.\d+){3} | (?:[\da-f]{0,4}:){3,}[\da-f]{1,4}        # an IP or hardware address
      | ~?(?:/[\w.-]*\w){2,}                                       # a path
      | (?=[\w-]*\d[\w-]*\d[\w-]*\d)(?=[\w-]*[a-z_])\w[\w-]{5,}\w(?<!\d{4}s)  # a hash, a ticket, a session
      | \d{7,}                                                     # a phone or order number
    )""",
    re.ASCII | re.VERBOSE,
)
_WORD = re.compile(rf"[^\W_{UNSPACED}]+")


@dataclass(frozen=True)
class Question:
    query: Query
    required: Query
    """What every hit must match: filters, quoted phrases, addresses, ids, and words ruled out by NOT."""
    is_exact: bool
    """It has an operator, or nothing to go by but what is required. Then it is no question."""
    terms: Sequence[str]
    """Stems, and pairs of Han characters."""
    periods: Sequence[Period]
    dates: Sequence[Term]
    """As typed, since a text may mention a day without being written on it."""
    asks_when: bool

    def characters(self, found: Mapping[str, int]) -> list[str]:
        """Return the Han characters that are in no pair which some text has. Many words are just one."""
        pairs = [term for term in self.terms if ranking.is_unspaced(term)]
        covered = "".join(pair for pair in pairs if found[pair] or len(pair) == 1) + stop_words.EDGES
        return [char for char in dict.fromkeys("".join(pairs)) if char not in covered]

    def weights(self, found: Mapping[str, int], total: int) -> dict[str, float]:
        """Return each term's share of the question, given how many of `total` texts have it.

        A word that no text has keeps its share, so a score says how much of the question a text answers, and
        scores from different collections can be compared.
        """
        dates = [term.text for term in self.dates]
        weights = {
            term: ranking.idf(min(max(count, 1), total), total)
            * (1 if term in self.terms or term in dates else _CHARACTER_WEIGHT)
            for term, count in found.items()
            if count or term in self.terms
        }
        whole = sum(weights.values())
        return {term: weight / whole for term, weight in weights.items() if found[term]}

    def words_in(self, text: str) -> Query:
        """Return a query for the question's words as this text spells them, to cut and mark a snippet by."""
        folded = fold(text)
        stems = (term for term in self.terms if not ranking.is_unspaced(term))
        starts = (start for stem in stems for start in ranking.spellings(stem))
        places = (at for start in starts for at in ranking.occurrences(folded, start))
        words = dict.fromkeys(word[0] for at in places if (word := _WORD.match(folded, at)))
        spelled = sorted((word for word in words if ranking.stem(word) in self.terms), key=len, reverse=True)
        pairs = {term: term in folded for term in self.terms if ranking.is_unspaced(term)}
        han = [pair for pair, is_there in pairs.items() if is_there] or self.characters(pairs)
        marked = [*self.required.terms, *self.dates, *map(Term, [*spelled, *han])]
        return Query(self.query.text, Either(tuple(marked)), ())

    def admits(self, text: str) -> bool:
        """Return whether a text has what is required. Filters are left to the search of messages."""
        return self.required.node == All() or self.required.node.holds(fold(text))


def read_question(query: Query, *, by_meaning: bool = False) -> Question:
    """Split a query into what may match and what must. `by_meaning`, NOT only rules hits out."""
    parts = list(_parts(query.node))
    words = [part.text for part in parts if isinstance(part, Term)]
    quoted = [" ".join(fold(phrase).split()) for phrase in _QUOTED.findall(query.text)]
    typed = " ".join(words)
    periods, undated = find_periods(typed, datetime.now().astimezone().date())
    literals = [*(word for word in words if word in quoted), *_IDENTIFIER.findall(undated)]
    required: list[Node] = [*map(Term, literals), *(part for part in parts if isinstance(part, Not))]
    terms, free = ranking.question_terms(undated)[:_MAX_TERMS], undated
    for literal in literals:
        free = free.replace(literal, " ")
    has_operator = (
        _AND.search(query.text)
        or any(isinstance(part, Either if by_meaning else Either | Not) for part in parts)
        or any(term.prefix for term in terms_of(query.node))
    )
    return Question(
        query,
        replace(query, node=All(tuple(required))),
        is_exact=bool(has_operator) or not (periods or (terms and free.strip())),
        terms=terms,
        periods=periods,
        dates=_typed_dates(typed, undated)[:_MAX_TERMS],
        asks_when=bool(_ASKS_WHEN.search(typed)),
    )


def _parts(node: Node) -> Iterator[Node]:
    """Yield what the node requires side by side. In a question, brackets group nothing."""
    if isinstance(node, All):
        for part in node.parts:
            yield from _parts(part)
    else:
        yield node


def _typed_dates(typed: str, undated: str) -> list[Term]:
    """Return the dates with digits that `find_periods` blanked out."""
    cut = "".join(char if left == " " else "\n" for char, left in zip(typed, undated, strict=True))
    pieces = (" ".join(piece.split()).removeprefix("in ") for piece in cut.split("\n"))
    return [Term(piece) for piece in dict.fromkeys(pieces) if any(map(str.isdecimal, piece))]
