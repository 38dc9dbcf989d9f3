"""The words of a text that carry its subject."""

import re

from hermes_web.text.fold import UNSPACED, fold

_PIECE = re.compile(rf"[{UNSPACED}]+|\d+(?:[.:]\d+)*|[^\W\d_{UNSPACED}][^\W_{UNSPACED}]*(?:'[a-z]+|\+\+|#)?")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|ly|(?<!s)s|e|y)$")
# Articles, pronouns, auxiliaries, the vaguest prepositions, and "user", the subject of so many entries.
_GRAMMAR = re.compile(
    r"a|an|the|this|that|these|those|it|its|he|she|they|them|his|her|their|i|me|my|we|our|you|your|user"
    r"|am|is|are|be|been|being|do|does|has|have|of|in|on|at|for|to|by|with|as|and|so|also|very|please"
)
_PARTICLES = re.compile("用户|使用者|[的了着是在和与及也都就很请把我你他她它们这那个嘅咗喺佢哋]")


def sequence(text: str) -> list[str]:
    """Folded, in order and without endings. Where a script has no spaces, each character is a word."""
    return [word for piece in _pieces(text) for word in (piece if is_unspaced(piece) else [piece])]


def topics(text: str) -> set[str]:
    """What to look for in other texts. One Han character says too little, so those come in pairs."""
    found: set[str] = set()
    for piece in _pieces(text):
        if is_unspaced(piece):
            found.update(piece[at : at + 2] for at in range(len(piece) - 1))
        elif len(piece) > 2:
            found.add(piece)
    return found


def is_unspaced(word: str) -> bool:
    return _UNSPACED.match(word) is not None


def weight(word: str) -> float:
    """A Chinese word takes about two characters, or overlapping pairs of them."""
    return 0.6 if is_unspaced(word) else 1.0


def _pieces(text: str) -> list[str]:
    pieces = (piece.removesuffix("'s") for piece in _PIECE.findall(_PARTICLES.sub(" ", fold(text))))
    return [_ENDING.sub("", piece) for piece in pieces if not _GRAMMAR.fullmatch(piece)]
