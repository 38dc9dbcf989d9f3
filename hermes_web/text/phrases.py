"""A small notation for wordings, matched without backtracking and without regard to case.

    a space      any run of white space
    (this|that)  one of the choices
    [this]       optional
    …            any whole words, each with the white space after it
    {word}       letters, digits and underscores
    {blank}      one white-space character
    {line}       anything up to the end of the line
    {tag}        anything up to the next >
    {anything}   anything at all
    {key}        twenty or more characters of a key
    {edge}       the start or end of a word

Everything else stands for itself. All the ways of reading a text advance together, one step at a time,
so the cost grows only with the length of the text.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

UNLIMITED = sys.maxsize

Readings = dict[int, int]
"""How far each reading of the text has come, and where it began."""

_TOKEN = re.compile(r"\{[a-z]+\}|[ ()\[\]|…]|[^ ()\[\]|…][^ ()\[\]|…{]*")
_RUNS = {" ": re.compile(r"\s*"), "{word}": re.compile(r"\w*")}
_GAPS = {"{line}": re.compile(r"[^\n]*"), "{tag}": re.compile(r"[^>]*"), "{anything}": re.compile(r"(?s).*")}
_ATOMS = {
    "{blank}": re.compile(r"\s"),
    "{edge}": re.compile(r"\b"),
    "{key}": re.compile(r"[-+/=_a-z0-9]{20}"),
}
_WHOLE_WORD = re.compile(r"\w++\s++")


@dataclass(frozen=True)
class _Choice:
    options: tuple[tuple["str | _Choice", ...], ...]


@dataclass(frozen=True)
class Reach:
    """The most words that `…` skips, and the most characters that a gap such as `{line}` does."""

    words: int = UNLIMITED
    characters: int = UNLIMITED


def fold(text: str) -> str:
    """Lower case at the same positions, with the letters that Python's `re` takes for i and s."""
    return text.replace("İ", "i").lower().replace("ı", "i").replace("ſ", "s")


def search(phrase: str, folded: str, reach: Reach) -> tuple[int, int] | None:
    """The span of the match that ends first, in a text that went through `fold`."""
    choice, openings = _compile(phrase)
    starts = {at: at for opening in openings if opening in folded for at in _occurrences(opening, folded)}
    readings = _advance(choice, starts, folded, reach) if starts else {}
    return (readings[min(readings)], min(readings)) if readings else None


@cache
def _compile(phrase: str) -> tuple[_Choice, set[str]]:
    choice = _parse(iter(_TOKEN.findall(phrase)))
    return choice, set(_openings(choice))


def _parse(tokens: Iterator[str]) -> _Choice:
    options: list[list[str | _Choice]] = [[]]
    for token in tokens:
        if token in (")", "]"):
            break
        if token == "|":
            options.append([])
        elif token == "(":
            options[-1].append(_parse(tokens))
        elif token == "[":
            options[-1].append(_Choice((*_parse(tokens).options, ())))
        else:
            options[-1].append(token.lower())
    return _Choice(tuple(map(tuple, options)))


def _openings(choice: _Choice) -> Iterator[str]:
    """A phrase has to open with literal text, which says where to try it."""
    for option in choice.options:
        first = next(step for step in option if step != "{edge}")
        yield from _openings(first) if isinstance(first, _Choice) else [first]


def _occurrences(literal: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(literal, at + 1)) >= 0:
        yield at


def _advance(step: str | _Choice, readings: Readings, text: str, reach: Reach) -> Readings:
    if isinstance(step, _Choice):
        merged: Readings = {}
        for option in step.options:
            surviving = readings
            for part in option:
                surviving = surviving and _advance(part, surviving, text, reach)
            merged |= surviving
        return merged
    if step == "…":
        return _skip_words(readings, text, reach.words)
    if step in _RUNS:
        return _skip_characters(readings, text, _RUNS[step], 1, UNLIMITED)
    if step in _GAPS:
        return _skip_characters(readings, text, _GAPS[step], 0, reach.characters)
    if step in _ATOMS:
        return {
            found.end(): start for at, start in readings.items() if (found := _ATOMS[step].match(text, at))
        }
    return {at + len(step): start for at, start in readings.items() if text.startswith(step, at)}


def _skip_words(readings: Readings, text: str, most: int) -> Readings:
    reached, newest = dict(readings), readings
    while newest and most:
        ends = ((_WHOLE_WORD.match(text, at), start) for at, start in newest.items())
        newest = {word.end(): start for word, start in ends if word and word.end() not in reached}
        reached |= newest
        most -= 1
    return reached


def _skip_characters(readings: Readings, text: str, run: re.Pattern[str], least: int, most: int) -> Readings:
    reached: Readings = {}
    run_end = covered = -1
    for at in sorted(readings):
        if at > run_end and (found := run.match(text, at)):
            run_end = found.end()
        last = min(run_end, at + most)
        reached |= dict.fromkeys(range(max(at + least, covered + 1), last + 1), readings[at])
        covered = last
    return reached
