"""One ranking from three kinds of evidence: the same words, a like meaning, and a link in the graph."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from hermes_web.errors import Refusal
from hermes_web.features import search as words
from hermes_web.features.meaning import building, nearby, reasons, texts
from hermes_web.features.meaning.building import Status
from hermes_web.features.meaning.reasons import Reason
from hermes_web.features.search import Found, Hit
from hermes_web.text.query import Query
from hermes_web.workspace import Workspace
from sessions.search import HITS_SHOWN

MAX_HITS = 200
_DAMPING = 5
"""Of reciprocal rank fusion. It is small, so that a first place counts for much more than a tenth."""
_DEPTH = 3
"""Each source is asked for this many times the hits that are wanted."""


@dataclass
class Match:
    hit: Hit
    score: float = 0
    reasons: list[Reason] = field(default_factory=list)


@dataclass(frozen=True)
class Fused:
    matches: Sequence[Match]
    """Best first."""
    found: Found
    """The same hits, with what could not be searched."""
    status: Status


def search(
    workspace: Workspace, query: Query, limit: int, *, remote: bool = False, ask_provider: bool = True
) -> Fused:
    """Without the model it goes by words and links alone, and says so among the problems."""
    limit = min(limit, MAX_HITS)
    by_words = words.everything(workspace, query, _DEPTH * limit, remote=remote, ask_provider=ask_provider)
    matches: dict[tuple[str, str, str], Match] = {}
    places: Counter[str] = Counter()
    for hit in by_words.hits:
        places[hit.kind] += 1  # Scores by words cannot be compared from one kind to another.
        _vote(matches, hit, places[hit.kind], reasons.PROVIDER if hit.kind == "provider" else reasons.WORDS)
    known = [*texts.entries(workspace), *texts.skills(workspace)] if query.terms else []
    problems = list(by_words.problems)
    for place, near in enumerate(_by_meaning(workspace, query, known, _DEPTH * limit, problems), 1):
        _vote(matches, near.hit, place, reasons.meaning(near.cosine))
    best = list(_varied(sorted(matches.values(), key=lambda match: -match.score)))[:limit]
    hits = [match.hit for match in best]
    found = replace(by_words, hits=hits, totals=Counter(hit.kind for hit in hits), problems=problems)
    return Fused(best, found, building.status(workspace))


def as_json(fused: Fused, base: str = "/") -> dict[str, object]:
    data = words.as_json(fused.found, base)
    assert isinstance(data["hits"], list)
    for hit, match in zip(data["hits"], fused.matches, strict=True):
        hit["why"] = [reason.as_json() for reason in match.reasons]
    return data | {"meaning": fused.status.as_json()}


def _by_meaning(
    workspace: Workspace, query: Query, known: Sequence[texts.Text], limit: int, problems: list[Refusal]
) -> list[nearby.Nearby]:
    """Nearest first, and each hit once. What fails is added to `problems`."""
    found: list[nearby.Nearby] = []
    sources = nearby.in_files(workspace, query, known, limit), nearby.in_messages(workspace, query, limit)
    for source in sources if query.terms else ():
        try:
            found += source
        except Refusal as refusal:
            problems[:] = words.with_problem(problems, refusal)
    best: dict[tuple[str, str, str], nearby.Nearby] = {}
    for near in sorted(found, key=lambda near: -near.rating):
        best.setdefault(_key(near.hit), near)
    return list(best.values())


def _vote(matches: dict[tuple[str, str, str], Match], hit: Hit, place: int, reason: Reason) -> None:
    match = matches.setdefault(_key(hit), Match(hit))
    match.score += 1 / (_DAMPING + place)
    match.reasons.append(reason)


def _key(hit: Hit) -> tuple[str, str, str]:
    return hit.kind, hit.id, hit.path


def _varied(matches: Sequence[Match]) -> Iterator[Match]:
    """One long conversation on the subject must not fill the page."""
    shown: Counter[str] = Counter()
    for match in matches:
        shown[match.hit.id] += 1
        if match.hit.kind != "session" or shown[match.hit.id] <= HITS_SHOWN:
            yield match
