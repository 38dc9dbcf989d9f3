"""Suggesting a name for a new skill. Hermes takes only Latin letters and digits in one."""

import re
from importlib import import_module

from hermes_web.text.fold import fold
from skills import layout

_MAX_WORDS = 5
_MAX_SYLLABLES = 8
_HAN = re.compile("[\u3400-\u9fff]+")
_WORD = re.compile(rf"{_HAN.pattern}|[a-z0-9]*[a-z][a-z0-9]*")
# Addresses, paths and masked secrets belong to one occasion, and say nothing of the task.
_PARTICULARS = re.compile(
    r"<secret>|(?<![!-~])[!-~]*?(?:://|www\.|[@\\]|(?<![a-z0-9])/|/[!-.0-~]*[/.]|\.(?:com|cn|org|net|io)\b)[!-~]*"
)
_FILLER_WORDS = frozenset(
    {
        "a",
        "an",
        "the",
        "my",
        "our",
        "please",
        "can",
        "could",
        "you",
        "me",
        "is",
        "to",
        "for",
        "of",
        "and",
        "it",
    }
)
_FILLER_HAN = re.compile(
    "你好|您好|麻烦你?|请你?(?=帮)|^请|帮我们?|帮忙|给我|替我|我想要?|我要|能不能|可不可以|可以|一下|一个"
    "|[这那][个些份篇张]|我们?的|谢谢|(?<!目)的|把|[吗呢吧啊]"
)
_LOOKED_AT = 300


def suggest_name(*texts: str) -> str:
    """Return a name from the opening words of the first text that has any, with Chinese in pinyin, or ""."""
    return next(filter(None, map(_name, texts)), "")


def _name(text: str) -> str:
    found = _WORD.findall(_PARTICULARS.sub(" ", fold(text[:_LOOKED_AT])))
    words: list[str] = []
    for word in dict.fromkeys(found):
        if _HAN.match(word):
            words += _pinyin(_FILLER_HAN.sub(" ", word))
        elif word not in _FILLER_WORDS:
            words.append(word)
    most = _MAX_SYLLABLES if any(map(_HAN.match, found)) else _MAX_WORDS
    # Room is left for the number that tells namesakes apart.
    return "-".join(words[:most])[: layout.MAX_NAME - 4].strip("-")


def _pinyin(text: str) -> list[str]:
    """Return its syllables. The dictionary is large, so it is loaded only for Chinese text."""
    syllables = import_module("pypinyin").lazy_pinyin(text, errors="ignore")
    return [syllable for syllable in syllables if syllable.isascii()]
