"""Which skills match a request, going by what each says that it is for."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hermes_web.errors import Invalid, OverLimit, Refusal
from hermes_web.message import msg
from hermes_web.recall import embeddings, fusion, texts
from hermes_web.recall.fusion import Reason
from hermes_web.text import secrets, words
from hermes_web.text.query import MAX_LENGTH
from hermes_web.workspace import Workspace
from skills.skill import Skill

# What each adds to the cosine, at the most.
_WORDS_WEIGHT = 0.4
_TRIGGER_WEIGHT = 0.1
_MIN_WORD_SHARE = 0.25
"""The share of the request's words, the rarer counting for more, that makes a match by itself."""


@dataclass(frozen=True)
class Candidate:
    skill: Skill
    score: float
    reasons: Sequence[Reason]


@dataclass(frozen=True)
class Ranking:
    candidates: Sequence[Candidate]
    problem: Refusal | None
    """Why only words were compared."""

    def as_json(self) -> dict[str, object]:
        skills = [
            {key: found.skill.as_json()[key] for key in ("path", "name", "description", "state", "offered")}
            | {"score": round(found.score, 2), "why": [reason.as_json() for reason in found.reasons]}
            for found in self.candidates
        ]
        problems = [{"code": self.problem.code, "message": str(self.problem)}] if self.problem else []
        return {"skills": skills, "problems": problems}


def rank(workspace: Workspace, request: str, limit: int) -> Ranking:
    """Return the skills that match the request, best first.

    Disabled skills are included, since that may be why the agent does not use one.
    """
    _check_request(request)
    skills = list(texts.read_skills(workspace))
    cosines, problem = _cosines(workspace, request, len(skills))
    asked = words.topics(request)
    offered = [words.topics(" ".join(texts.purpose_passages(*skill))) for skill in skills]
    skill_counts = Counter(word for topics in offered for word in topics & asked)
    rarity = {word: math.log(1 + len(skills) / max(skill_counts[word], 1)) for word in asked}
    found = []
    for (skill, content), topics in zip(skills, offered, strict=True):
        share = sum(rarity[word] for word in topics & asked) / (sum(rarity.values()) or 1)
        triggers = [word for word in texts.read_cues(content).triggers if _has_trigger(word, request)]
        found.append(_candidate(skill, cosines.get(texts.skill_key(skill, content), 0), share, triggers))
    return Ranking(sorted((c for c in found if c.reasons), key=lambda c: -c.score)[:limit], problem)


def _check_request(request: str) -> None:
    if not request.strip():
        raise Invalid(msg("Write the request as you would put it to the agent."))
    if len(request) > MAX_LENGTH:
        raise OverLimit(
            msg("A search can be %(limit)s characters long. Use fewer words.", limit=f"{MAX_LENGTH:,}")
        )


def _cosines(workspace: Workspace, request: str, limit: int) -> tuple[dict[str, float], Refusal | None]:
    """Return each skill's similarity to the request, by key, or else why the model cannot give it."""
    embedder = embeddings.embedder_of(workspace)
    try:
        found = embedder.nearest(workspace.folder, secrets.mask(request), [texts.PURPOSE], limit)
    except Refusal as refusal:
        return {}, refusal
    return {near.key: near.cosine for near in found}, None


def _has_trigger(trigger: str, request: str) -> bool:
    wanted = " ".join(words.sequence(trigger))
    return bool(wanted) and f" {wanted} " in f" {' '.join(words.sequence(request))} "


def _candidate(skill: Skill, cosine: float, share: float, triggers: Sequence[str]) -> Candidate:
    why = [fusion.trigger_reason(triggers)] if triggers else []
    why += [fusion.SHARED_WORDS] if share >= _MIN_WORD_SHARE else []
    why += [fusion.meaning_reason(cosine)] if cosine >= fusion.MIN_COSINE else []
    return Candidate(skill, cosine + _WORDS_WEIGHT * share + _TRIGGER_WEIGHT * bool(triggers), why)
