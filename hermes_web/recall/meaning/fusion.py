"""One ranking from three kinds of evidence: the same words, a like meaning, and a link in the graph."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from hermes_web.errors import Refusal
from hermes_web.recall import search as words
from hermes_web.recall.meaning import building, linked, nearby, reasons, texts
from hermes_web.recall.meaning.building import Status
from hermes_web.recall.meaning.reasons import Reason
from hermes_web.recall.search import Found, Hit
from hermes_web.text.query import Query
from hermes_web.workspace import Workspace
from sessions.search import HITS_SHOWN

MAX_HITS = 200
_DAMPING = 5
"""Of reciprocal rank fusion. It is small, so that a first place counts for much more than a tenth."""
_SEEDS = 3
"""The best hits, whose links are followed."""
_DEPTH = 3
"""Each source is asked for this many times the hits that are wanted."""


@dataclass
class Match:
    hit: Hit
    score: float = 0
    reasons: list[Reason] = field(default_factory=list)


_Matches = dict[tuple[str, str, str], Match]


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
    if not by_words.hits and len(query.terms) == 1 and (wider := query.as_prefix()):
        # The start of a word has no meaning yet.
        by_words = replace(by_words, hits=words.everything(workspace, wider, limit, ask_provider=False).hits)
    matches: _Matches = {}
    places: Counter[str] = Counter()
    for hit in by_words.hits:
        places[hit.kind] += 1  # Scores by words cannot be compared from one kind to another.
        reason = reasons.PROVIDER if hit.kind == "provider" else reasons.WORDS
        _vote(matches, hit, places[hit.kind], reason, 0.5 if _is_scattered(hit, query) else 1)
    known = [*texts.entries(workspace), *texts.skills(workspace)] if query.terms else []
    problems = list(by_words.problems)
    for place, near in enumerate(_by_meaning(workspace, query, known, _DEPTH * limit, problems), 1):
        _vote(matches, near.hit, place, reasons.meaning(near.cosine))
    if known and not query.filters:
        _follow_links(workspace, query, known, matches)
    best = list(_varied(_ranked(matches.values())))[:limit]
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


def _follow_links(workspace: Workspace, query: Query, known: Sequence[texts.Text], matches: _Matches) -> None:
    """A link lifts a hit to half the score of the one that it is linked to, and so never above that."""
    seeds = _ranked(matches.values())[:_SEEDS]
    for found in linked.around(workspace, query, [seed.hit for seed in seeds], known) if seeds else ():
        same = (m for m in _ranked(matches.values()) if _key(m.hit)[:2] == _key(found.hit)[:2])
        match = next(same, None) or matches.setdefault(_key(found.hit), Match(found.hit))
        if match.score < (score := seeds[found.seed].score / 2):
            match.score = score
            match.reasons.append(found.reason)


def _ranked(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: -match.score)


def _vote(matches: _Matches, hit: Hit, place: int, reason: Reason, weight: float = 1) -> None:
    match = matches.setdefault(_key(hit), Match(hit))
    match.score += weight / (_DAMPING + place)
    match.reasons.append(reason)


def _is_scattered(hit: Hit, query: Query) -> bool:
    """A long text holds any few common words somewhere."""
    return hit.kind in ("skill", "session") and not any(map(query.matches, hit.snippet.text.split(" … ")))


def _key(hit: Hit) -> tuple[str, str, str]:
    return hit.kind, hit.id, hit.path


def _varied(matches: Sequence[Match]) -> Iterator[Match]:
    """One long conversation on the subject must not fill the page."""
    shown: Counter[str] = Counter()
    for match in matches:
        shown[match.hit.id] += 1
        if match.hit.kind != "session" or shown[match.hit.id] <= HITS_SHOWN:
            yield match
