"""Comparing two entries: duplicates, conflicts and similar ones.

Alike in wording is not alike in fact, so most verdicts only lead to a question for the user.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import combinations, product
from operator import mul

from hermes_web.text import cues, words
from hermes_web.text.fold import UNSPACED, converter, fold

Vector = Sequence[float]
"""An embedding, of length one."""

_SAME_SUBJECT = 0.85
_CHANGED_SUBJECT = 0.5
_ALIKE = 0.7
# For paraphrase-multilingual-MiniLM-L12-v2. A contradiction scores as high as a paraphrase.
_SAME_MEANING = 0.8
_LIKE_MEANING = 0.7
_NEAR_MEANING = 0.55
"""Enough only together with a negation or a word of change."""

# Questions with one answer. A preference is one only about a named thing, as in "prefers dark mode".
_QUESTION = re.compile(
    r"(.{0,60}?(?:\b(?:lives in|works at|name is|(?:time ?zone|birthday|default \w+) is)\b"
    r"|住在|名叫|(?:名字|时区|生日)是))[^,;。]+。?|(.{0,60}?\bprefers) \w+ (\w+)\.?"
)
_HEADING = r"\W*?(?:#+ *([^\n:：]{1,40})(?:[\n:：]|\Z)|([^\n:：,，.。]{1,24})(?:：|:\**\s))"
_STATEMENT_END = r"[。；;\n]|[.!](?: |$)"
_MANY_STATEMENTS = 3
_WIDE = re.compile("[\uff01-\uff5e\u3000]")
# Left for `re` to compile on first use: it takes milliseconds that start-up would pay.
_OPTIONAL_SPACE = rf"(?<=[!-~]) +(?=[{UNSPACED}])|(?<=[{UNSPACED}]) +(?=[!-~])|(?<=\S) +(?=\n)"


class Relation(Enum):
    IDENTICAL = "identical"
    """The same text, but for its script, its spacing or a full stop. Only this is safe without asking."""
    REPEATS = "repeats"
    """The same words in the same order, or one entry is among the other's sentences."""
    VALUES = "values"
    NEGATED = "negated"
    CHANGED = "changed"
    ANSWERS = "answers"
    SIMILAR = "similar"

    @property
    def kind(self) -> str:
        if self in (Relation.IDENTICAL, Relation.REPEATS):
            return "duplicate"
        return "similar" if self is Relation.SIMILAR else "conflict"


@dataclass(frozen=True)
class Features:
    """What `compare` needs to know about one entry."""

    text: str
    plain: str
    sequence: Sequence[str]
    sentences: frozenset[tuple[str, ...]]
    subject: frozenset[str]
    """Its words without the values, the negations and the words of change."""
    values: frozenset[str]
    negated: bool
    changed: bool
    question: Sequence[str]
    """What it answers, if that can have only one answer."""
    heading: frozenset[str]
    """The words of the heading or label that it opens with."""


def find(
    texts: Sequence[str], vectors: Sequence[Vector] | None = None
) -> Iterator[tuple[int, int, Relation]]:
    """Yield the related pairs, by position.

    With a vector for each text, meaning counts as well as wording.
    """
    for (i, a), (j, b) in combinations(enumerate(map(read, texts)), 2):
        cosine = sum(map(mul, vectors[i], vectors[j])) if vectors else 0
        if relation := compare(a, b, cosine):
            yield i, j, relation


def read(text: str) -> Features:
    """Extract an entry's features."""
    folded = fold(text)
    rest = cues.VALUE.sub(" ", cues.NEGATION.sub(" ", cues.CHANGE.sub(" ", folded)))
    sentences = (tuple(words.sequence(part)) for part in re.split(r"[。;\n]|[.!](?: |$)", folded))
    question, heading = _QUESTION.fullmatch(folded), re.match(_HEADING, text)
    return Features(
        text,
        _normalize(text),
        words.sequence(text),
        frozenset(filter(None, sentences)),
        frozenset(words.sequence(rest)),
        cues.find_values(folded),
        cues.NEGATION.search(folded) is not None,
        cues.CHANGE.search(folded) is not None,
        words.sequence(" ".join(question.groups(""))) if question else [],
        frozenset(words.sequence(heading[1] or heading[2]) if heading else ()),
    )


def compare(a: Features, b: Features, cosine: float = 0) -> Relation | None:
    """Return how two entries relate, or None if they do not. `cosine` is the similarity of their vectors."""
    if _is_identical(a.plain, b.plain):
        return Relation.IDENTICAL
    shares_words = bool(a.subject & b.subject)
    if not shares_words and cosine < _NEAR_MEANING:
        return None
    other_values = bool(a.values - b.values and b.values - a.values)
    if shares_words and not other_values and (a.sequence == b.sequence or _is_part(a, b) or _is_part(b, a)):
        return Relation.REPEATS
    # Under two different headings, a like meaning is no sign of the same subject.
    is_apart = a.heading - b.heading and b.heading - a.heading
    if (conflict := _conflict(a, b, 0 if is_apart else cosine)) and _has_conflicting_statements(a, b):
        return conflict
    alike, within = _overlap(a, b)
    is_alike = within >= _SAME_SUBJECT or alike >= _ALIKE or cosine >= _LIKE_MEANING
    return Relation.SIMILAR if is_alike and not other_values else None


def _conflict(a: Features, b: Features, cosine: float) -> Relation | None:
    _, within = _overlap(a, b)
    # "Web on port 80" and "mail on port 25" each have a word that the other lacks: two facts, not a conflict.
    is_same = within >= _SAME_SUBJECT or cosine >= _SAME_MEANING
    if a.values - b.values and b.values - a.values and is_same:
        return Relation.VALUES
    if a.negated != b.negated and (is_same or cosine >= _NEAR_MEANING):
        return Relation.NEGATED
    if a.changed != b.changed and (within >= _CHANGED_SUBJECT or cosine >= _NEAR_MEANING):
        return Relation.CHANGED
    if a.question and a.question == b.question and a.subject - b.subject and b.subject - a.subject:
        return Relation.ANSWERS
    return None


def _has_conflicting_statements(a: Features, b: Features) -> bool:
    """Return whether a conflict holds on a closer look. In a long entry, a "not" may be about anything."""
    ours, theirs = (list(filter(str.strip, re.split(_STATEMENT_END, one.text))) for one in (a, b))
    if max(len(ours), len(theirs)) < _MANY_STATEMENTS:
        return True
    return any(_conflict(one, other, 0) for one, other in product(map(read, ours), map(read, theirs)))


def _overlap(a: Features, b: Features) -> tuple[float, float]:
    """Return the share of both subjects that they have in common, and the share of the smaller one."""
    shared, sizes = _size(a.subject & b.subject), (_size(a.subject), _size(b.subject))
    alike = 2 * shared / (sum(sizes) or 1)
    return alike, shared / min(sizes) if shared >= 1.5 and alike >= 0.4 else float(alike == 1)


def _is_part(a: Features, b: Features) -> bool:
    return len(a.sequence) >= 3 and a.sentences < b.sentences


def _size(found: frozenset[str]) -> float:
    return sum(map(words.weight, found))


def _normalize(text: str) -> str:
    """Even out width, spacing and a full stop. Unlike `fold`, it keeps case, accents and symbols.

    Each of those can be the whole fact.
    """
    text = _WIDE.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), unicodedata.normalize("NFC", text))
    if not re.search("[`'\"]", text):  # Between quotes, spacing may be meant.
        text = re.sub(r"(?<=\S) {2,}", " ", re.sub(_OPTIONAL_SPACE, "", text))
    text = re.sub(r"(?<=\w)[.。]\Z", "", text)
    return re.sub(r"\A[A-Z](?=[a-z]+(?:'s)? )", lambda initial: initial[0].lower(), text)


def _is_identical(a: str, b: str) -> bool:
    """Return whether the texts are equal, or one is the other's Simplified form.

    Converting both would not do: two Traditional characters can share one form, as 髮 and 發 do.
    """
    if a == b or len(a) != len(b) or a.isascii():
        return a == b
    return any(convert(a) == b or convert(b) == a for convert in map(converter, ("t2s", "tw2s")))
