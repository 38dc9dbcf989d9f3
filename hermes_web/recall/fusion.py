"""Search by meaning: one ranking from the same words, a similar meaning and links in the graph."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from hermes_web.errors import Refusal
from hermes_web.message import Message, msg
from hermes_web.recall import embeddings, texts
from hermes_web.recall import search as words
from hermes_web.recall.embeddings import Status
from hermes_web.recall.search import Found, Hit
from hermes_web.text import secrets
from hermes_web.text.fold import fold
from hermes_web.text.query import Query, opening, terms_of
from hermes_web.workspace import Workspace
from sessions import search_index
from sessions.search import HITS_SHOWN

MIN_COSINE = 0.35
"""The cosine below which two texts have, for this model, little to do with each other."""
_BONUS = {texts.ENTRY: 0.1, texts.PURPOSE: 0.05}
"""Added to the cosine. Among thousands of messages some are near by chance, and would bury these."""

_NAME_LENGTH = 30

_LINKS_PER_HIT = 3

MAX_HITS = 200
_DAMPING = 5
"""The constant of reciprocal rank fusion. It is small, so that a first place far outweighs a tenth."""
_HITS_TO_FOLLOW = 3
"""The best hits, whose links are followed."""
_OVERFETCH = 3
"""Each source is asked for this many times the hits that are wanted."""


@dataclass(frozen=True)
class Reason:
    """Why a hit matched."""

    by: str
    message: Message
    details: Mapping[str, object] = field(default_factory=dict)

    def as_json(self) -> dict[str, object]:
        return {"by": self.by, "message": str(self.message), **self.details}


WORDS = Reason("words", msg("Has your words"))
SHARED_WORDS = Reason("words", msg("Shares words with the request"))
PROVIDER = Reason("provider", msg("Found by the provider"))


@dataclass(frozen=True)
class Link:
    """Something that the graph links to a hit."""

    kind: str
    id: str
    label: str
    """Masked."""
    type: str
    relation: Message
    """Worded from its own side: it “depends on”, or is “needed by”, the hit."""


FindLinks = Callable[[Workspace, Sequence[Hit]], Sequence[Sequence[Link]]]
"""Returns the links of each hit. The graph is built on top of this package, so callers pass it in."""


@dataclass(frozen=True)
class Nearby:
    """A hit by meaning. Its rating is the cosine plus the bonus for its kind."""

    hit: Hit
    cosine: float
    rating: float


@dataclass
class Match:
    """A hit with the score and the reasons that it has gathered."""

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
    workspace: Workspace,
    query: Query,
    limit: int,
    find_links: FindLinks,
    *,
    remote: bool = False,
    ask_provider: bool = True,
) -> Fused:
    """Return the best hits by reciprocal rank fusion.

    Without the model it goes by words and links alone, and says so among the problems.
    """
    limit = min(limit, MAX_HITS)
    by_words = words.everything(
        workspace, query, _OVERFETCH * limit, remote=remote, ask_provider=ask_provider
    )
    if not by_words.hits and len(query.terms) == 1 and (wider := query.as_prefix()):
        # The start of a word has no meaning yet.
        by_words = replace(by_words, hits=words.everything(workspace, wider, limit, ask_provider=False).hits)
    matches: _Matches = {}
    places: Counter[str] = Counter()
    for hit in by_words.hits:
        places[hit.kind] += 1  # Scores by words cannot be compared from one kind to another.
        reason = PROVIDER if hit.kind == "provider" else WORDS
        _vote(matches, hit, places[hit.kind], reason, 0.5 if _is_scattered(hit, query) else 1)
    known = [*texts.entries(workspace), *texts.skills(workspace)] if query.terms else []
    problems = list(by_words.problems)
    for place, near in enumerate(_by_meaning(workspace, query, known, _OVERFETCH * limit, problems), 1):
        _vote(matches, near.hit, place, meaning_reason(near.cosine))
    if known and matches and not query.filters:
        _follow_links(workspace, query, known, matches, find_links)
    best = list(_limit_per_conversation(_ranked(matches.values())))[:limit]
    hits = [match.hit for match in best]
    found = replace(by_words, hits=hits, totals=Counter(hit.kind for hit in hits), problems=problems)
    return Fused(best, found, embeddings.status(workspace))


def as_json(fused: Fused, base: str = "/") -> dict[str, object]:
    data = words.as_json(fused.found, base)
    assert isinstance(data["hits"], list)
    for hit, match in zip(data["hits"], fused.matches, strict=True):
        hit["why"] = [reason.as_json() for reason in match.reasons]
    return data | {"meaning": fused.status.as_json()}


def meaning_reason(cosine: float) -> Reason:
    message = msg("Similar meaning (%(similarity)s)", similarity=f"{cosine:.2f}")
    return Reason("meaning", message, {"similarity": round(cosine, 2)})


def trigger_reason(found: Sequence[str]) -> Reason:
    return Reason(
        "trigger", msg("Trigger words: %(words)s", words=", ".join(found)), {"triggers": list(found)}
    )


def _nearest_files(
    workspace: Workspace, query: Query, known: Sequence[texts.Text], limit: int
) -> Iterator[Nearby]:
    if query.filters:
        return
    by_key = {(text.kind, text.key): text for text in known}
    kinds = (texts.ENTRY, texts.PURPOSE, texts.STEPS)
    for near in embeddings.embedder_of(workspace).nearest(
        workspace.folder, _text_to_embed(query), kinds, limit
    ):
        text = by_key.get((near.kind, near.key))
        if text and near.cosine >= MIN_COSINE and not _is_excluded(query, text.whole):
            yield Nearby(text.hit(query, near.part), near.cosine, near.cosine + _BONUS.get(near.kind, 0))


def _nearest_messages(workspace: Workspace, query: Query, limit: int) -> Iterator[Nearby]:
    with suppress(search_index.Damaged):  # The search by words reports on its index.
        among = texts.passing_filters(workspace, query) if query.filters else None
        embedder = embeddings.embedder_of(workspace)
        found = embedder.nearest(workspace.folder, _text_to_embed(query), [texts.MESSAGE], limit, among)
        if found := [near for near in found if near.cosine >= MIN_COSINE]:
            for near, hit, whole in texts.message_hits(workspace, query, found):
                if not _is_excluded(query, whole):
                    yield Nearby(hit, near.cosine, near.cosine)


def _is_excluded(query: Query, text: str) -> bool:
    """Return whether the text has a word that the query rules out."""
    return any(term.holds(fold(text)) for term in terms_of(query.node, wanted=False))


def _text_to_embed(query: Query) -> str:
    """Return the query, masked, without filters or excluded words, which would draw the search to them."""
    is_plain = not query.filters and not any(terms_of(query.node, wanted=False))
    return secrets.mask(query.text if is_plain else " ".join(term.text for term in query.terms))


def _link_reason(link: Link, other: Hit) -> Reason:
    name = opening(other.snippet.text if other.kind == "memory" else other.title, _NAME_LENGTH)
    message = msg("%(relation)s: “%(other)s”", relation=link.relation, other=name)
    return Reason("link", message, {"link": link.type, "kind": other.kind, "id": other.id})


def _as_hit(link: Link, query: Query, known: Sequence[texts.Text]) -> Hit | None:
    """Return a link as a hit. None if the query excludes it, or it is a project or person, without text."""
    if link.kind == "session":
        hit = texts.conversation_hit(link.id, link.label, query)
        return None if _is_excluded(query, hit.snippet.text) else hit
    kind = {"memory": texts.ENTRY, "skill": texts.PURPOSE}.get(link.kind)
    text = next((text for text in known if (text.kind, text.id) == (kind, link.id)), None)
    return text.hit(query, 0) if text and not _is_excluded(query, text.whole) else None


def _by_meaning(
    workspace: Workspace, query: Query, known: Sequence[texts.Text], limit: int, problems: list[Refusal]
) -> list[Nearby]:
    """Return the hits by meaning, nearest first and each once. What fails is added to `problems`."""
    found: list[Nearby] = []
    sources = _nearest_files(workspace, query, known, limit), _nearest_messages(workspace, query, limit)
    for source in sources if query.terms else ():
        try:
            found += source
        except Refusal as refusal:
            problems[:] = words.with_problem(problems, refusal)
    best: dict[tuple[str, str, str], Nearby] = {}
    for near in sorted(found, key=lambda near: -near.rating):
        best.setdefault(_key(near.hit), near)
    return list(best.values())


def _follow_links(
    workspace: Workspace, query: Query, known: Sequence[texts.Text], matches: _Matches, find_links: FindLinks
) -> None:
    """Add what is linked to the best hits, which may matter to the query and yet not resemble it.

    A link lifts a hit to half the score of the one that it is linked to, and so never above that.
    """
    seeds = _ranked(matches.values())[:_HITS_TO_FOLLOW]
    for seed, links in zip(seeds, find_links(workspace, [seed.hit for seed in seeds]), strict=True):
        linked = ((link, hit) for link in links if (hit := _as_hit(link, query, known)))
        for link, hit in islice(linked, _LINKS_PER_HIT):
            same = (m for m in _ranked(matches.values()) if (m.hit.kind, m.hit.id) == (hit.kind, hit.id))
            match = next(same, None) or matches.setdefault(_key(hit), Match(hit))
            if match.score < seed.score / 2:
                match.score = seed.score / 2
                match.reasons.append(_link_reason(link, seed.hit))


def _ranked(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: -match.score)


def _vote(matches: _Matches, hit: Hit, place: int, reason: Reason, weight: float = 1) -> None:
    match = matches.setdefault(_key(hit), Match(hit))
    match.score += weight / (_DAMPING + place)
    match.reasons.append(reason)


def _is_scattered(hit: Hit, query: Query) -> bool:
    """Return whether the query's words lie far apart. A long text holds any few common words somewhere."""
    return hit.kind in ("skill", "session") and not any(map(query.matches, hit.snippet.text.split(" … ")))


def _key(hit: Hit) -> tuple[str, str, str]:
    return hit.kind, hit.id, hit.path


def _limit_per_conversation(matches: Sequence[Match]) -> Iterator[Match]:
    """Yield only a few hits of each conversation, so that a long one cannot fill the page."""
    shown: Counter[str] = Counter()
    for match in matches:
        shown[match.hit.id] += 1
        if match.hit.kind != "session" or shown[match.hit.id] <= HITS_SHOWN:
            yield match
