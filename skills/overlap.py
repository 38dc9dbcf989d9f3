"""Pairs of skills that say much the same, by the words that few other skills use."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from hermes_web.errors import Refusal
from hermes_web.history.formats import as_text
from hermes_web.text.fold import fold
from hermes_web.workspace import Workspace
from skills import files, header
from skills.skill import Skill

THRESHOLD = 0.4
_WORD = re.compile(r"[a-z\u0370-\u06ff]{3,}|(?=([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2}))")
_BODY_CHARS = 6000
_LABEL_WEIGHT = 3
_KEPT_WORDS = 120
# Stands in for a library's worth of other skills, so that two skills alone can still share rare words.
_UNSEEN = 20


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


def find(workspace: Workspace, skills: Sequence[Skill], limit: int = 30) -> list[Overlap]:
    """Most alike first. Two bundled skills are never a pair: that is for Hermes's authors to settle."""
    counts = [_words(workspace, skill) for skill in skills]
    spread = Counter(word for words in counts for word in words)
    holders = defaultdict(list)
    for index, words in enumerate(counts):
        weights = Counter[str]()
        for word, count in words.items():
            weights[word] = round(
                100 * (1 + math.log(count)) * math.log((len(skills) + _UNSEEN) / spread[word])
            )
        kept = weights.most_common(_KEPT_WORDS)
        norm = math.hypot(*(weight for _, weight in kept)) or 1
        for word, weight in kept:
            holders[word].append((index, weight / norm))
    scores: dict[tuple[int, int], float] = defaultdict(float)
    for held in holders.values():
        for (i, a), (j, b) in combinations(held, 2):
            scores[i, j] += a * b
    pairs = (Overlap(skills[i], skills[j], score) for (i, j), score in scores.items() if score >= THRESHOLD)
    wanted = (pair for pair in pairs if not pair.one.origin == pair.other.origin == "bundled")
    return sorted(wanted, key=lambda pair: -pair.score)[:limit]


def _words(workspace: Workspace, skill: Skill) -> Counter[str]:
    body = ""
    with suppress(Refusal):
        body = header.parse(as_text(files.read(workspace, skill, skill.main)) or "").body[:_BODY_CHARS]
    text = fold(f"{skill.name} {skill.description}\n" * _LABEL_WEIGHT + body)
    return Counter(word[1] or word[0].removesuffix("s") for word in _WORD.finditer(text))
