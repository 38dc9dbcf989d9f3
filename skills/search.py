"""Searching the text of skills, and finding pairs of skills that say much the same."""

import math
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, islice
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.history import allowlist
from hermes_web.history.formats import as_text
from hermes_web.text.fold import fold
from hermes_web.text.query import Query
from hermes_web.text.words import is_unspaced, split
from hermes_web.workspace import Workspace
from skills import files, header, layout, library
from skills.signatures import Signature, settled_signature
from skills.skill import Skill

OVERLAP_THRESHOLD = 0.4
MAX_BYTES = 12 * 1024 * 1024
"""The size of the cache. Skills that no longer fit are read each time."""
_BODY_CHARS = 6000
_LABEL_WEIGHT = 3
_KEPT_WORDS = 120
# Stands in for a library's worth of other skills, so that two skills alone can still share rare words.
_UNSEEN_SKILLS = 20


@dataclass(frozen=True)
class Match:
    skill: Skill
    file: str
    text: str
    """The whole file that matched, unmasked."""
    score: float


def search_skills(
    workspace: Workspace, query: Query, among: Sequence[Skill] | None = None, *, ranked: bool = True
) -> list[Match]:
    """Return one match for each skill, best first if `ranked`. Names count most, support files least."""
    if not query or query.filters:
        return []
    matches = []
    skills = library.load(workspace).skills if among is None else among
    for skill, folded in folded_texts(workspace, skills):
        with suppress(Refusal):
            if match := _match(workspace, skill, folded, query):
                matches.append(match)
    return sorted(matches, key=lambda match: -match.score) if ranked else matches


@dataclass(frozen=True)
class Overlap:
    one: Skill
    other: Skill
    score: float
    """The cosine of their TF-IDF vectors, from 0 to 1."""

    @property
    def percent(self) -> int:
        return round(self.score * 100)

    def as_json(self) -> dict[str, object]:
        return {"paths": [self.one.path, self.other.path], "score": round(self.score, 2)}


def find_overlaps(workspace: Workspace, skills: Sequence[Skill], limit: int = 30) -> list[Overlap]:
    """Return pairs that share words which few other skills use, most alike first.

    Two bundled skills are never a pair: that is for Hermes's authors to settle.
    """
    counts = [_word_counts(workspace, skill) for skill in skills]
    spread = Counter(word for words in counts for word in words)
    holders = defaultdict(list)
    for index, words in enumerate(counts):
        weights = Counter[str]()
        for word, count in words.items():
            weights[word] = round(
                100 * (1 + math.log(count)) * math.log((len(skills) + _UNSEEN_SKILLS) / spread[word])
            )
        kept = weights.most_common(_KEPT_WORDS)
        norm = math.hypot(*(weight for _, weight in kept)) or 1
        for word, weight in kept:
            holders[word].append((index, weight / norm))
    scores: dict[tuple[int, int], float] = defaultdict(float)
    for held in holders.values():
        for (i, a), (j, b) in combinations(held, 2):
            scores[i, j] += a * b
    pairs = (
        Overlap(skills[i], skills[j], score) for (i, j), score in scores.items() if score >= OVERLAP_THRESHOLD
    )
    wanted = (pair for pair in pairs if not pair.one.origin == pair.other.origin == "bundled")
    return sorted(wanted, key=lambda pair: -pair.score)[:limit]


class _CachedTexts(NamedTuple):
    signature: Mapping[str, Signature | None]
    texts: Mapping[str, str]
    size: int


_cache: dict[str, _CachedTexts] = {}


def folded_texts(workspace: Workspace, skills: Sequence[Skill]) -> Iterator[tuple[Skill, Mapping[str, str]]]:
    """Yield each readable skill with its folded texts by path.

    A search runs on every keystroke, so the last search's texts are cached while their files stay the same.
    """
    global _cache
    kept, room = {}, MAX_BYTES
    for skill in skills:
        with suppress(Refusal):
            found = _cached_or_read(workspace, skill)
            if found.size <= room and found.signature and all(found.signature.values()):
                kept[skill.file], room = found, room - found.size
            yield skill, found.texts
    _cache = kept


def _cached_or_read(workspace: Workspace, skill: Skill) -> _CachedTexts:
    signature = _signature(skill)  # Before reading, so that a write in between shows next time.
    if (known := _cache.get(skill.file)) and known.signature == signature:
        return known
    texts = {skill.main: fold(as_text(files.read(workspace, skill, skill.main)) or "")}
    with suppress(Refusal):  # The main text can be searched all the same.
        for path, held in files.read_all(workspace, skill, layout.MAX_SUPPORT_BYTES).items():
            if path != skill.main and (text := as_text(held.data)):
                texts[path] = fold(text)
    return _CachedTexts(signature, texts, sum(map(sys.getsizeof, texts.values())))


def _signature(skill: Skill) -> dict[str, Signature | None]:
    """Return the signature of each of the skill's files, or nothing if they cannot be taken."""
    with suppress(OSError):
        paths = [skill.file] if skill.is_flat else _walk(os.path.dirname(skill.file))  # noqa: PTH120
        found = {path: settled_signature(os.stat(path)) for path in islice(paths, files.MAX_FILES)}  # noqa: PTH116
        return found if len(found) < files.MAX_FILES else {}
    return {}


def _walk(folder: str) -> Iterator[str]:
    """Yield every file. This is several times quicker than `files.listing`, which tells whose they are."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if allowlist.is_wanted(entry.name)]
    for entry in entries:
        yield from _walk(entry.path) if entry.is_dir(follow_symlinks=False) else [entry.path]


def _match(workspace: Workspace, skill: Skill, folded: Mapping[str, str], query: Query) -> Match | None:
    label = f"{skill.name} {skill.path}\n{skill.description}"
    weight = 0.5 if skill.state == "archived" else 1
    main, holds = f"{fold(label)}\n{folded[skill.main]}", query.node.holds
    if holds(main):
        text = as_text(files.read(workspace, skill, skill.main)) or ""
        score = 2 * query.score(skill.name) + query.score(label) + query.score(text)
        return Match(skill, skill.main, text, weight * score)
    for path, support in folded.items():
        # With the main text too, so that a word which the query rules out counts wherever it stands.
        if path != skill.main and holds(support) and holds(f"{main}\n{support}"):
            text = as_text(files.read(workspace, skill, path)) or ""
            return Match(skill, path, text, weight * query.score(text) / 2)
    return None


def _word_counts(workspace: Workspace, skill: Skill) -> Counter[str]:
    body = ""
    with suppress(Refusal):
        body = header.parse(as_text(files.read(workspace, skill, skill.main)) or "").body[:_BODY_CHARS]
    text = fold(f"{skill.name} {skill.description}\n" * _LABEL_WEIGHT + body)
    counts = Counter[str]()
    for word in (found[0] for found in split(text)):
        if is_unspaced(word):
            counts.update(word[at : at + 2] for at in range(len(word) - 1))
        elif len(word) > 2 and not word[0].isdigit():
            counts[word.removesuffix("s")] += 1
    return counts
