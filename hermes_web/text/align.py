"""Telling which entry of a new list is which entry of an old one, through rewording.

A wrong link is worse than a missed one: undo and forget follow links, and would take an unrelated entry
along. So an entry's position counts only between candidates that are alike anyway.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from hermes_web.text.fold import fold
from hermes_web.text.words import FUNCTION_WORDS, is_unspaced, split

_MIN_SIMILARITY = 0.5
_MIN_FORM_SIMILARITY = 0.75
"""Needed where two texts differ in several places, like one form that was filled in twice."""
_MAX_COMPARISONS = 250_000
_TEMPLATE_ENTRIES = 3
"""A word that this many other entries have is part of the file's own template."""

# An address, a path or a password is one word, however it is punctuated.
_JOINERS = "-.:/@_"
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|s)$")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# Beside the function words: how an entry is phrased, whatever it is about.
_TEMPLATE_WORDS = re.compile(
    r"(?:user|agent|assistant|project|note|fact|preference|reminder|rule)s?|important|often|usually"
    r"|(?:prefer|like|dislike|love|hate|want|need|use|enjoy|expect|ask|say)s?|preferred|asked"
    r"|called|named|favou?rite|strongly|currently|forgotten|do(?:es)?n't|s|t"
)
_TEMPLATE_PHRASES = re.compile(
    "用户|使用者|助手|项目|专案|偏好|偏爱|喜欢|[钟锺]意|喜好|讨厌|希望|想要|要求|需要|习惯|倾向于?|使用|记住|注意|备注|重要|提醒"
    "|总是|一直|经常|通常|平时|目前|现在|非常|比较|特别|不要|必须|应该|一个|名叫|时候|[我你他她]们?|[的了是在和与对很更最不请把都也叫唔嘅咗喺]"
)
# Two Chinese characters and their pair weigh about as much as one English word.
_CHARACTER_WEIGHT = 0.3


def align(old: Sequence[str], new: Sequence[str], rewordings: Mapping[str, str] = {}) -> dict[str, str]:
    """Map each text in `new` to the text in `old` that it continues, if any. Neither list has repeats.

    `rewordings` (new text to old) are known from the author and come before any inference.
    """
    old_texts, new_texts = set(old), set(new)
    found = {text: text for text in new if text in old_texts}
    unchanged, gone = list(found), old_texts - new_texts
    found |= {n: o for n, o in rewordings.items() if n in new_texts and n not in found and o in gone}
    if len(found) in (len(old), len(new)):
        return found
    template = template_of(unchanged)
    # Hermes replaces an entry where it stands, so of several that are alike, the one in its place wins.
    for olds, news in _gaps(old, new, found):
        found |= _best_pairs(olds, news, template)
    taken = set(found.values())
    return found | _best_pairs(
        [o for o in old if o not in taken], [n for n in new if n not in found], template
    )


def are_alike(old: str, new: str, template: Collection[str] = ()) -> bool:
    """Return whether two texts share enough of their subject to be wordings of one entry."""
    return bool(_best_pairs([old], [new], template))


def template_of(entries: Iterable[str]) -> set[str]:
    """Return the words that so many of these entries have that sharing them means nothing."""
    counts = Counter(word for entry in entries for word in _subject_weights(entry))
    return {word for word, count in counts.items() if count >= _TEMPLATE_ENTRIES}


def words(text: str) -> list[str]:
    """Return the folded words in order, without punctuation. Each Chinese character is one."""
    return [part for word in _split(text) for part in (word if is_unspaced(word) else word.split("'"))]


def is_part_of(part: str, whole: str) -> bool:
    """Return whether every line of `part` stands in `whole`, apart from case, spacing and punctuation."""
    spelled = f" {' '.join(words(whole))} "
    lines = [" ".join(found) for line in part.splitlines() if (found := words(line))]
    return all(f" {line} " in spelled for line in lines) if lines else part in whole


@lru_cache(maxsize=1024)
def _subject_weights(text: str) -> Mapping[str, float]:
    """Return the words that say what a text is about, each with its weight."""
    weights: dict[str, float] = {}
    for word in _split(text):
        if is_unspaced(word):
            for run in _TEMPLATE_PHRASES.split(word):
                weights |= dict.fromkeys([*run, *map("".join, pairwise(run))], _CHARACTER_WEIGHT)
        elif not _is_template(word):
            weights |= {_ENDING.sub("", part): 1 for part in word.split("'") if not _is_template(part)}
    return weights


def _split(text: str) -> list[str]:
    return [found[0] for found in split(fold(text), _JOINERS)]


def _is_template(word: str) -> bool:
    return word in FUNCTION_WORDS or bool(_TEMPLATE_WORDS.fullmatch(word) or _DATE.match(word))


def _similarity(a: Mapping[str, float], b: Mapping[str, float]) -> float:
    """Return the share of weight that two subjects have in common (Dice's coefficient)."""
    shared = sum(weight for word, weight in a.items() if word in b)
    if not shared:
        return 0
    smaller, larger = sorted((sum(a.values()), sum(b.values())))
    is_extended_or_cut = shared >= max(2, 0.8 * smaller)
    return max(round(2 * shared / (smaller + larger), 6), _MIN_SIMILARITY if is_extended_or_cut else 0)


def _count_substitutions(a: Sequence[str], b: Sequence[str]) -> int:
    """Count the separate places where each text has a subject word of its own."""
    from rapidfuzz.distance import Indel  # Loaded late: most commands compare nothing.

    count = i = j = 0
    for block in Indel.editops(a, b).as_matching_blocks():
        count += all(_subject_weights(" ".join(gap)) for gap in (a[i : block.a], b[j : block.b]))
        i, j = block.a + block.size, block.b + block.size
    return count


def _best_pairs(old: Sequence[str], new: Sequence[str], template: Collection[str]) -> dict[str, str]:
    """Map new texts to old ones, the most similar first, using each text once."""
    if not 0 < len(old) * len(new) <= _MAX_COMPARISONS:
        return {}
    subjects = {
        text: {w: n for w, n in _subject_weights(text).items() if w not in template} for text in (*old, *new)
    }
    spelled = {text: words(text) or [text] for text in subjects}

    def score(o: str, n: str) -> float:
        similarity = 1 if spelled[o] == spelled[n] else _similarity(subjects[o], subjects[n])
        is_form = (
            _MIN_SIMILARITY <= similarity < _MIN_FORM_SIMILARITY
            and _count_substitutions(spelled[o], spelled[n]) > 1
        )
        return 0 if is_form else similarity

    scores = [(score(o, n), n, o) for n in new for o in old]
    found: dict[str, str] = {}
    taken: set[str] = set()
    for _, n, o in sorted((s for s in scores if s[0] >= _MIN_SIMILARITY), key=lambda s: -s[0]):
        if n not in found and o not in taken:
            found[n] = o
            taken.add(o)
    return found


def _gaps(
    old: Sequence[str], new: Sequence[str], found: Mapping[str, str]
) -> list[tuple[list[str], list[str]]]:
    """Return the unmatched texts of both lists, grouped by the matched entry that they follow."""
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
