"""Cutting a text into pieces that the model reads whole."""

import re
from collections.abc import Iterator
from itertools import islice

from hermes_web.text.snippet import masked_part

_BYTES = 400
"""In UTF-8. That is about 100 of the model's 128 tokens, in English and in Chinese alike."""
_CODE_BLOCK = re.compile(r"^ {0,3}```.*?(?:^ {0,3}```|\Z)", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[。！？；])|(?<=[.!?;])(?=\s)|(?=\n)")
_READ_PER_PASSAGE = 2000


def cut(text: str, most: int) -> list[str]:
    """The first `most`, on one line each. Secrets are masked, so no vector is made of one."""
    opening = masked_part(text, 0, most * _READ_PER_PASSAGE)
    prose = _CODE_BLOCK.sub("", opening).strip() or opening
    return list(islice(filter(None, (" ".join(passage.split()) for passage in _packed(prose))), most))


def _packed(text: str) -> Iterator[str]:
    passage = ""
    for piece in (piece for sentence in _SENTENCE_END.split(text) for piece in _fitting(sentence)):
        if _size(passage + piece) > _BYTES:
            yield passage
            passage = ""
        passage += piece
    yield passage


def _fitting(sentence: str) -> Iterator[str]:
    """A sentence that is too long comes word by word, and such a word character by character."""
    for piece in [sentence] if _size(sentence) <= _BYTES else re.split(r"(?=\s)", sentence):
        yield from [piece] if _size(piece) <= _BYTES else piece


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
