"""Telling which entry of a new list is which entry of an old one, through rewording."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rapidfuzz.distance import Indel

from hermes_web.text.diff import tokens

_ALIKE = 0.5
_MAX_COMPARISONS = 250_000


def align(old: Sequence[str], new: Sequence[str], rewordings: Mapping[str, str] = {}) -> dict[str, str]:
    """Map each text in `new` to the text in `old` that it continues, if any. Neither list has repeats.

    `rewordings` (new text to old) are known from the author and come before any inference.
    """
    old_texts, new_texts = set(old), set(new)
    found = {text: text for text in new if text in old_texts}
    gone = old_texts - new_texts
    found |= {n: o for n, o in rewordings.items() if n in new_texts and n not in found and o in gone}
    # Hermes replaces an entry where it stands, so the same place is better evidence than the same words.
    for olds, news in _gaps(old, new, found):
        found |= _alike(olds, news)
    taken = set(found.values())
    found |= _alike([o for o in old if o not in taken], [n for n in new if n not in found])
    for olds, news in _gaps(old, new, found):
        if len(olds) == len(news) == 1:
            found[news[0]] = olds[0]
    return found


def _gaps(
    old: Sequence[str], new: Sequence[str], found: Mapping[str, str]
) -> list[tuple[list[str], list[str]]]:
    """The unmatched texts of both lists, grouped by the matched entry that they follow."""
    gaps: dict[str | None, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    sides = ((old, {text: text for text in found.values()}), (new, found))
    for side, (texts, matched) in enumerate(sides):
        anchor = None
        for text in texts:
            if text in matched:
                anchor = matched[text]
            else:
                gaps[anchor][side].append(text)
    return list(gaps.values())


def _alike(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    if not 0 < len(old) * len(new) <= _MAX_COMPARISONS:
        return {}
    words = {text: [t for t in tokens(text.casefold()) if t.isalnum()] or [text] for text in (*old, *new)}
    scores = [(Indel.normalized_similarity(words[o], words[n]), n, o) for n in new for o in old]
    found: dict[str, str] = {}
    taken: set[str] = set()
    for _, n, o in sorted((s for s in scores if s[0] >= _ALIKE), key=lambda s: -s[0]):
        if n not in found and o not in taken:
            found[n] = o
            taken.add(o)
    return found
