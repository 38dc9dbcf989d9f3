"""Ranking texts for a question by its words: stems, pairs of Han characters, and BM25.

Every function takes text that went through `text.fold.fold`, so case, accents and the two Chinese scripts
are already alike.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate

from . import stop_words

UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Myanmar, Khmer
    "\u1100-\u11ff\u3130-\u318f\uac00-\ud7ff"  # Hangul: spaced, but particles stick to the word
    "\u3005-\u3007\u3040-\u312f\u31a0-\u31ff"  # kana, Bopomofo
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
)
"""The scripts in which spaces do not set words apart, as the inside of a character class."""

_LETTER = rf"[^\W_{UNSPACED}]"
# Classes this wide are slow to compile, so that waits for their first use.
_TOKEN = cache(lambda: re.compile(rf"([{UNSPACED}]+)|({_LETTER}+)(?:'[a-z]{{1,2}}\b)?"))
_UNSPACED_CHAR = cache(lambda: re.compile(f"[{UNSPACED}]"))
_WORD = cache(lambda: re.compile(rf"(?<!{_LETTER}){_LETTER}+"))
_CHINESE_FILLER = re.compile(
    "|".join([*sorted(stop_words.CHINESE, key=len, reverse=True), stop_words.COUNTED, f"[{stop_words.GLUE}]"])
)
_STOP_WORDS = (stop_words.FUNCTION_WORDS - {"note"}) | frozenset(
    """
    any aren both could couldn did didn doesn don during hadn hasn haven him how isn many may might much s
    shouldn some t then there wasn weren what where whether which while who whom whose why wouldn
    """.split()  # noqa: SIM905
)
_IRREGULAR = {
    form: forms.split()[0]
    for forms in """
    begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven,
    eat ate eaten, fall fell, feed fed, feel felt, find found, fly flew flown flies, foot feet,
    forget forgot forgotten, get got gotten, give gave given, go went gone goes going, grow grew grown,
    hear heard, hold held, keep kept, know knew known, lead led, lose lost, make made, mean meant, meet met,
    pay paid, person people, ride rode ridden, run ran, see saw seen, sell sold, send sent, sing sang sung,
    sit sat, sleep slept, speak spoke spoken, spend spent, swim swam, take took taken, teach taught,
    tell told, think thought, throw threw thrown, tooth teeth, try tried tries, wake woke, wear wore worn,
    wife wives, win won, woman women, write wrote written
    """.split(",")  # noqa: SIM905
    for form in forms.split()[1:]
}
_ENDINGS = (
    re.compile(r"(?<=\w{3})(?:ies|ied|(?<![sui])s)$"),
    re.compile(
        r"(?:(?<=[aeiouy]\w)|(?<=[aeiouy]\w\w)|(?<=\w\w[aeiouy])|(?<=\w{4}))(?<=\w{3})(?:ing|(?<!e)ed)$"
    ),
    re.compile(r"(?<=\w{4})(?:ation|ment|ness|ful|ion|ate|at|ity|ive|ous|al|ic|ly|er)$"),
    re.compile(r"(?<=\w{3})(?:ie|[eyi]|(?<=([^s]))\1)$"),
)
_SATURATION, _LENGTH_EFFECT = 1.2, 0.5
"""BM25's k1 and b."""
_CACHED_TERMS = 2000


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Return an English word without its endings. Irregular forms aside, that is a start of the word."""
    word = _IRREGULAR.get(word, word)
    if word.isalpha():
        for ending in _ENDINGS:
            word = ending.sub("", word)
    return word


def terms(folded: str) -> list[str]:
    """Return what to index a text by, in order: stems without stop words, and overlapping Han pairs."""
    found = []
    for run, word in _TOKEN().findall(folded):
        if run:
            found += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        elif word not in _STOP_WORDS:
            found.append(stem(word))
    return found


def question_terms(folded: str) -> list[str]:
    """Return what to look for, each once. Chinese filler is cut out first, so that it forms no pairs."""
    return list(dict.fromkeys(terms(_CHINESE_FILLER.sub(" ", folded))))


def spellings(term: str) -> tuple[str, ...]:
    """Return what the words with this stem start with: the stem, or an irregular form."""
    return term, *(form for form in _irregular_forms().get(term, ()) if not form.startswith(term))


def is_unspaced(term: str) -> bool:
    return bool(_UNSPACED_CHAR().match(term))


def idf(holding: int, total: int) -> float:
    """Return the weight of a term that `holding` of `total` texts have."""
    return math.log(1 + (total - holding + 0.5) / (holding + 0.5))


def saturation(count: int, length: float, average_length: float) -> float:
    """Return BM25's factor for a term that stands `count` times in a text of this length."""
    norm = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / (average_length or 1)
    return count * (_SATURATION + 1) / (count + _SATURATION * norm)


class Texts:
    """Folded texts that are searched without an index, since building one would hold up a first turn."""

    def __init__(self, folded: Sequence[str]) -> None:
        self.lengths = [len(text) + 1 for text in folded]
        self._starts = [0, *accumulate(self.lengths)]
        self._joined = "\n".join(folded)
        self._counts: dict[str, dict[int, int]] = {}

    def counts(self, term: str) -> dict[int, int]:
        """Return how often each text has the term, by the text's position. Texts without it are left out."""
        if (counts := self._counts.get(term)) is None:
            counts = {}
            for at in self._places(term):
                position = bisect_right(self._starts, at) - 1
                counts[position] = counts.get(position, 0) + 1
            if len(self._counts) >= _CACHED_TERMS:
                self._counts.clear()
            self._counts[term] = counts
        return counts

    def opens_with(self, position: int, term: str) -> bool:
        return position in self.counts(term) and self._joined.startswith(term, self._starts[position])

    def _places(self, term: str) -> Iterator[int]:
        text, is_word = self._joined, not is_unspaced(term)
        for start in spellings(term):
            for at in occurrences(text, start):
                if not is_word or ((word := _WORD().match(text, at)) and stem(word[0]) == term):
                    yield at


def occurrences(text: str, wanted: str) -> Iterator[int]:
    at = -1
    while (at := text.find(wanted, at + 1)) >= 0:
        yield at


@lru_cache(maxsize=1)
def _irregular_forms() -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for form in _IRREGULAR:
        forms.setdefault(stem(form), []).append(form)
    return forms
