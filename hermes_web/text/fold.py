"""Folding text so that spellings of one word compare equal, and finding the way back to the original."""

import json
import re
import unicodedata
from collections.abc import Callable
from enum import Enum
from functools import cache, lru_cache
from pathlib import Path

UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Myanmar, Khmer
    "\u1100-\u11ff\u3130-\u318f\uac00-\ud7ff"  # Hangul: spaced, but particles stick to the word
    "\u3005-\u3007\u3040-\u312f\u31a0-\u31ff"  # kana, Bopomofo
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
)
"""The scripts in which spaces do not set words apart, as the inside of a character class."""

_UNSPACED_RANGES = re.findall("(.)-(.)", UNSPACED)
_SURROGATE = re.compile("[\ud800-\udfff]")
# Accents, Hebrew and Arabic vowel signs, variation selectors. The marks of Thai or Hindi are spelling.
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u20e3\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)
_EXCEPTIONS = {
    **dict(zip("øłđıħ‘’ʼ“”‐‑\u200b", "oldih'''\"\"-- ", strict=True)),
    **dict.fromkeys("么麼麽", "么"),  # OpenCC would go on to 幺, which no word list spells that way.
    "æ": "ae",
    "œ": "oe",
    "…": "…",  # As three dots it would shift every position after it.
    "™": "™",  # As "tm" it would join the word before it.
}
_TABLE_SIZE = 20_000
HAN_TABLE = "simplified.json"
"""Inside Hermes there is no OpenCC, so the plugin's copy of this module has `han_table()` beside it."""


class Kind(Enum):
    """What a folded character is to a search."""

    WORD = "word"
    UNSPACED = "unspaced"
    SYMBOL = "symbol"
    SPACE = "space"


def fold(text: str) -> str:
    """Drop case, accents, width and the difference between Traditional and Simplified Chinese.

    Each character folds alike wherever it stands, so a part of a text folds to a part of its folding.
    """
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.translate(_TABLE))


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON and command lines can carry but UTF-8 cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


@lru_cache(maxsize=8192)
def kind(char: str) -> Kind:
    """Classify one folded character."""
    category = unicodedata.category(char)
    if category[0] in "LNM":
        is_unspaced = any(first <= char <= last for first, last in _UNSPACED_RANGES)
        return Kind.UNSPACED if is_unspaced else Kind.WORD
    return Kind.SPACE if category[0] == "Z" or category in ("Cc", "Cs") else Kind.SYMBOL


def unfold(text: str, offset: int) -> int:
    """Return the position in `text` of what stands at `offset` in `fold(text)`."""
    if text.isascii():
        return offset
    start, end = 0, len(text)
    while (middle := _split_point(text, start, end)) is not None:
        length = len(fold(text[start:middle]))
        if length <= offset:
            start, offset = middle, offset - length
        else:
            end = middle
    return end if offset >= len(fold(text[start:end])) else start


def _split_point(text: str, start: int, end: int) -> int | None:
    """Return a position near the middle that does not part a letter from its combining mark."""
    middle = (start + end) // 2
    for position in (range(max(middle, start + 1), end), range(middle - 1, start, -1)):
        for index in position:
            first = _TABLE[ord(text[index])][:1]
            if first and not unicodedata.combining(first) and not "\u1160" <= first <= "\u11ff":
                return index
    return None


class _Table(dict[int, str]):
    """A translation table, filled as characters are met. All of Unicode would take seconds and megabytes."""

    def __missing__(self, code: int) -> str:
        if len(self) >= _TABLE_SIZE:
            self.clear()
        folded = self[code] = _fold_character(chr(code))
        return folded


_TABLE = _Table()


def _fold_character(char: str) -> str:
    if char in _EXCEPTIONS:
        return _EXCEPTIONS[char]
    category = unicodedata.category(char)
    if category in ("Cf", "Cs"):
        return "" if category == "Cf" else "\ufffd"
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
    plain = "".join(_EXCEPTIONS.get(part) or _simplified(part) for part in _OPTIONAL_MARKS.sub("", plain))
    return unicodedata.normalize("NFC", plain)


@cache
def han_table() -> dict[str, str]:
    """Return each Han character that folds to another."""
    characters = [chr(code) for block in ((0x3400, 0xA000), (0x20000, 0x323B0)) for code in range(*block)]
    converted = converter("tw2s")("\n".join(characters)).split("\n")
    changed = (char for char, new in zip(characters, converted, strict=True) if new != char)
    return {char: simple for char in changed if (simple := _simplified(char)) != char}


@cache
def _stored_han_table() -> dict[str, str] | None:
    file = Path(__file__).with_name(HAN_TABLE)
    return json.loads(file.read_bytes()) if file.exists() else None


def _simplified(char: str) -> str:
    if (table := _stored_han_table()) is not None:
        return table.get(char, char)
    if not unicodedata.name(char, "").startswith("CJK UNIFIED"):
        return char
    # A few characters simplify to one that is the Traditional form of a third.
    seen = []
    while char not in seen:
        seen.append(char)
        char = converter("tw2s")(char)
    return min(seen[seen.index(char) :])


@cache
def converter(name: str) -> Callable[[str], str]:
    """Return one of OpenCC's conversions. It is loaded on first use, since many homes hold no Chinese."""
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC(name).convert
    return convert
