"""Merging entries that say the same, without a model: a first wording, and the details that one lacks."""

import re
from collections.abc import Iterator, Sequence

from hermes_web.text import cues, words
from hermes_web.text.fold import UNSPACED, fold

_SENTENCE_END = r"(?<=[。！？；])|(?<=[.!?;])\s+|\n+"
_TOKEN = rf"用[户戶]|使用者|[{UNSPACED}]|[~/-]?[^\W{UNSPACED}]+(?:[.:/@'_-][^\W{UNSPACED}]+)*[+#%]*"
_EXACT = r"\d|[/@_.]"
"""Marks a value, an address or a file name, of which no other form will do."""


def draft(texts: Sequence[str]) -> str:
    """Return the entry that leaves out least, with other sentences that add a value or are mostly new."""
    merged = min(texts, key=lambda text: (len("".join(dropped_details(texts, text))), len(text)))
    for sentence in (s.strip() for text in texts for s in re.split(_SENTENCE_END, text) if s.strip()):
        lacking = " ".join(dropped_details([sentence], merged))
        is_extra = len(lacking) > 0.6 * len(sentence) and sentence not in texts
        if is_extra or re.search(_EXACT, lacking):
            stop = "" if merged[-1] in ".!?;。！？；" else "。" if words.is_unspaced(merged[-1]) else "."
            merged += stop + ("" if (merged + stop)[-1] in "。！？；" else " ") + sentence
    return merged


def dropped_details(texts: Sequence[str], merged: str) -> list[str]:
    """Return the runs of words that the texts have and `merged` lacks, as they were written."""
    kept = {_key(token) for token in re.findall(_TOKEN, merged)}
    found = (detail for text in texts for detail in _missing_runs(text, kept))
    return list({fold(detail): detail for detail in found}.values())


def _missing_runs(text: str, kept: set[str]) -> Iterator[str]:
    runs: list[list[int]] = []
    for token in re.finditer(_TOKEN, text):
        if (key := _key(token[0])) and key not in kept:
            if runs and not text[runs[-1][1] : token.start()].strip(" "):
                runs[-1][1] = token.end()
            else:
                runs.append(list(token.span()))
    for start, end in runs:
        run = text[start:end]
        # One Han character is seldom a detail, unless it is a "not" or a number.
        is_slight = len(run) == 1 and words.is_unspaced(run) and not run.isnumeric()
        if cues.NEGATION.match(fold(run)) or not is_slight:
            yield run


def _key(token: str) -> str:
    """Return what a token is compared by, which is nothing for a word of grammar."""
    return fold(token) if re.search(_EXACT, token) else " ".join(words.sequence(token))
