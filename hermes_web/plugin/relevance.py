"""Deciding which shelved entries bear on a message, and when none does.

BM25 orders the entries. Whether to speak at all depends on how many words an entry shares with the message,
and on how much of the message those words are.
"""

import re
from collections import defaultdict
from functools import cache
from heapq import nlargest
from typing import NamedTuple

from . import ranking, stop_words

_MAX_TERMS = 24
"""Of a longer message, the start and the end count: the middle is usually pasted."""
_CANDIDATES = 40
_COMMONPLACE = frozenset(map(ranking.stem, stop_words.ENGLISH))
_COMMONPLACE_WORTH, _PAIR_WORTH, _CHARACTER_WORTH, _FRAMING_WORTH = 0.7, 0.6, 0.35, 0.3
_USUAL_ENTRIES = 30
"""A small shelf says little about which words are rare, so it counts as having this many more entries."""
_ENOUGH = ((1.5, 0.3), (2.0, 0.2), (4.0, 0.1))
"""An entry fits if it shares this many words with the message, and they make up this much of it."""
_ENOUGH_FOR_A_QUESTION = ((0.3, 0.6), (0.9, 0.4), (1.5, 0.2), (2.0, 0.12))
_NEAR_BEST = 0.2
_NEIGHBOUR, _REACH = 0.3, 2
_RELATED = 0.6
_OPENING = 1.0
"""For an entry that opens with a word of the message, which is then likely its subject."""
_ASKS = re.compile(
    r"\?|^\W*(?:wh(?:at|en|ere|ich|o|y)|how|remind me|tell me|do (?:i|you))"
    r"|什么|哪|谁|几|多少|多大|吗|啥|记得"
)
_FRAMING_WORDS = """
    kind type sort mention describe likely according specific besides recently currently
    january february march april june july august september october november december
"""
_FRAMING = frozenset(map(ranking.stem, _FRAMING_WORDS.split()))
"""Words with which a question is put or dated, and which its answer seldom repeats."""
_PARTS_A_WORD = re.compile(f"[{stop_words.EDGES}几啥谁哪]")
_SYNONYMS = """
    child kid son daughter, mother mom mum, father dad, grandmother grandma, grandfather grandpa,
    spouse wife husband partner, sibling brother sister, friend buddy, colleague coworker, boss manager,
    pet dog cat puppy pup kitten, name call, birthday born, live home address, house apartment flat,
    job career profession occupation, company employer, business shop store, school college university,
    class course lesson, doctor physician, medicine medication pill, ill sick, injury hurt, phone mobile,
    computer laptop pc, database db, repository repo, config configuration setting, folder directory,
    car vehicle, bike bicycle, trip travel journey vacation holiday visit, movie film, book novel read,
    photo picture photograph, music song band, art painting drawing, food meal dish recipe, eat diet,
    exercise workout gym, competition contest tournament, buy purchase, start begin launch, finish complete,
    favorite favourite prefer love enjoy, color colour, hobby pastime, attend join participate,
    recommend suggest advice, problem issue trouble, goal aim plan, price cost, meeting appointment
"""
"""Everyday words that a question often uses in place of each other."""


class _Term(NamedTuple):
    text: str
    worth: float
    """How much of a word it is."""
    weight: float
    counts: dict[int, int]
    related: dict[int, float]
    """The weight that it has in the texts that hold only a synonym."""


def rank(texts: ranking.Texts, folded: str, *, is_search: bool = False) -> list[int]:
    """Return the positions of the texts that fit a message, best first. A search takes any that match."""
    terms = _weigh(texts, folded)
    average = sum(texts.lengths) / (len(texts.lengths) or 1)
    rough: dict[int, float] = defaultdict(float)
    for term in terms:
        for position in term.counts:
            rough[position] += term.weight
        for position, weight in term.related.items():
            rough[position] += weight

    def score(position: int) -> float:
        """Entries saved together share a subject, so a word that only a neighbour has counts a little."""
        # Entries are all short, so their length says less than that of documents does.
        total, length = 0.0, (texts.lengths[position] + 2 * average) / 3
        for term in terms:
            if position in term.counts:
                total += term.weight * ranking.saturation(term.counts[position], length, average)
            elif position in term.related:
                total += term.related[position]
            elif any(at in term.counts for at in range(position - _REACH, position + _REACH + 1)):
                total += _NEIGHBOUR * term.weight
            total += _OPENING * texts.opens_with(position, term.text)
        return total

    scores = {at: score(at) for at in nlargest(_CANDIDATES, reversed(rough), key=rough.__getitem__)}
    best = sorted(scores, key=lambda at: (-scores[at], -at))  # Of two equals, the later is the newer.
    if is_search:
        return best
    enough = _ENOUGH_FOR_A_QUESTION if _ASKS.search(folded) else _ENOUGH
    if not any(_fits(terms, position, enough) for position in best[:3]):
        return []
    return [position for position in best if scores[position] >= _NEAR_BEST * scores[best[0]]]


def _weigh(texts: ranking.Texts, folded: str) -> list[_Term]:
    wanted = ranking.question_terms(folded)
    if len(wanted) > _MAX_TERMS:
        wanted = wanted[: _MAX_TERMS // 2] + wanted[-_MAX_TERMS // 2 :]
    worths = {term: _worth(term) for term in wanted}
    if len(wanted) <= 5:  # Many Chinese words are one character, and a short question may have no other.
        singles = (c for term in wanted if ranking.is_unspaced(term) for c in _PARTS_A_WORD.sub("", term))
        worths |= {c: _CHARACTER_WORTH for c in singles if c not in worths}
    total, terms = len(texts.lengths) + _USUAL_ENTRIES, []
    for term, worth in worths.items():
        counts, is_han = texts.counts(term), ranking.is_unspaced(term)
        if is_han and _PARTS_A_WORD.search(term) and not (counts and len(term) > 1):
            continue
        # Half of all Han pairs straddle two words, so one that no entry has hardly shows another subject.
        weight = (0.5 if is_han and not counts else 1) * worth * ranking.idf(len(counts) or 1, total)
        others = {at for synonym in _synonyms().get(term, ()) for at in texts.counts(synonym)} - counts.keys()
        related = dict.fromkeys(others, _RELATED * worth * ranking.idf(len(others) + len(counts), total))
        terms.append(_Term(term, worth, weight, counts, related))
    return terms


@cache
def _synonyms() -> dict[str, list[str]]:
    groups = [list(map(ranking.stem, group.split())) for group in _SYNONYMS.split(",")]
    return {term: [other for other in group if other != term] for group in groups for term in group}


def _worth(term: str) -> float:
    if ranking.is_unspaced(term):
        return _PAIR_WORTH
    if term in _FRAMING:
        return _FRAMING_WORTH
    return _COMMONPLACE_WORTH if term in _COMMONPLACE or len(term) == 1 or term.isdecimal() else 1


def _fits(terms: list[_Term], position: int, enough: tuple[tuple[float, float], ...]) -> bool:
    words = sum(t.worth if position in t.counts else t.worth / 2 * (position in t.related) for t in terms)
    weight = sum(t.weight if position in t.counts else t.related.get(position, 0) for t in terms)
    share = weight / (sum(term.weight for term in terms) or 1)
    return any(words >= least and share >= part for least, part in enough)
