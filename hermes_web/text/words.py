"""Splitting text into words, and the stop words that say nothing about its subject."""

import re
from collections.abc import Iterator
from functools import cache

from hermes_web.plugin import stop_words
from hermes_web.text.fold import UNSPACED, Kind, fold, kind

GRAMMAR, FUNCTION_WORDS, ENGLISH = stop_words.GRAMMAR, stop_words.FUNCTION_WORDS, stop_words.ENGLISH
CHINESE, GLUE, COUNTED, EDGES = stop_words.CHINESE, stop_words.GLUE, stop_words.COUNTED, stop_words.EDGES
_PARTICLES = re.compile("用户|使用者|[的了着是在和与及也都就很请把我你他她它们这那个嘅咗喺佢哋]")
"""The Chinese counterpart of `GRAMMAR`."""

_WORD = rf"\d+(?:[.:]\d+)*|[^\W\d_{UNSPACED}][^\W_{UNSPACED}]*(?:'[a-z]+|\+\+|#)?"
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|ly|(?<!s)s|e|y)$")


def split(folded: str, joiners: str = "") -> Iterator[re.Match[str]]:
    """Yield each word or number of a folded text. A run of a script without spaces comes as one match.

    With `joiners`, words that touch or have such a character between them are one, like an address or a path.
    """
    return _pattern(joiners).finditer(folded)


def sequence(text: str) -> list[str]:
    """Return the folded words in order, without endings or grammar words. Each Chinese character is one."""
    return [word for stem in _stems(text) for word in (stem if is_unspaced(stem) else [stem])]


def topics(text: str) -> set[str]:
    """Return the words to look for in other texts. One Han character says too little: they come in pairs."""
    found: set[str] = set()
    for stem in _stems(text):
        if is_unspaced(stem):
            found.update(stem[at : at + 2] for at in range(len(stem) - 1))
        elif len(stem) > 2:
            found.add(stem)
    return found


def is_unspaced(word: str) -> bool:
    """Return whether the word is in a script that is written without spaces."""
    return bool(word) and kind(word[0]) is Kind.UNSPACED


def weight(word: str) -> float:
    """Return how much of a word this is. A Chinese word takes about two characters, or overlapping pairs."""
    return 0.6 if is_unspaced(word) else 1.0


@cache
def _pattern(joiners: str) -> re.Pattern[str]:
    joined = rf"(?:[{re.escape(joiners)}]?(?:{_WORD}))*" if joiners else ""
    return re.compile(rf"[{UNSPACED}]+|(?:{_WORD}){joined}")


def _stems(text: str) -> list[str]:
    words = (found[0].removesuffix("'s") for found in split(_PARTICLES.sub(" ", fold(text))))
    return [_ENDING.sub("", word) for word in words if word not in GRAMMAR]
