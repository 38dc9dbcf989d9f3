"""The best matches for a question: one ranking by its words and, with the model, by meaning and links.

Scores are added, not places. By words a text scores about the share of the question that it matches, and by
meaning it gains as much as it is nearer than texts are by chance.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter

from hermes_web.errors import Refusal
from hermes_web.llm.embedding.embedder import Near
from hermes_web.message import Message, msg
from hermes_web.recall import best_texts, embeddings, texts
from hermes_web.recall import search as words
from hermes_web.recall.embeddings import Status
from hermes_web.recall.search import KINDS, Found, Hit, Kind
from hermes_web.text import secrets
from hermes_web.text.query import Query, mark, opening, snippet, terms_of
from hermes_web.text.question import Question, read_question
from hermes_web.workspace import Workspace
from sessions import best_matches, search_index
from sessions.best_matches import BestMessage
from sessions.index_update import Coverage
from sessions.search import HITS_SHOWN

MIN_COSINE = 0.35
"""The cosine below which two texts have, for this model, little to do with each other."""
_BONUS = {texts.ENTRY: 0.1, texts.PURPOSE: 0.05}
"""Added to the cosine. Among thousands of messages some are near by chance, and would bury these."""

_UNRELATED_COSINE = 0.2
_NEAREST = 100
"""Texts to ask the model for. The last of so many messages shows how near one comes by chance."""
_MEANING_WEIGHT = 1.2
"""More finds hardly any more answers to questions, and puts fewer of them first."""

_MIN_SCORE, _MIN_SHARE_OF_BEST = 0.08, 0.15
"""A hit below either is dropped as weak."""

MAX_HITS = 200
FEW_HITS = 3
"""With fewer exact hits than this, the search page and the MCP search add the best matches."""
_HITS_TO_FOLLOW, _LINKS_PER_HIT = 3, 3
"""The best hits, whose links are followed."""
_NAME_LENGTH = 30


@dataclass(frozen=True)
class Reason:
    """Why a hit matched."""

    by: str
    message: Message
    details: Mapping[str, object] = field(default_factory=dict)

    def as_json(self) -> dict[str, object]:
        return {"by": self.by, "message": str(self.message), **self.details}


WORDS = Reason("words", msg("Has your words"))
SOME_WORDS = Reason("words", msg("Has some of your words"))
NEIGHBOUR = Reason("neighbour", msg("Next to a message with your words"))
DAY = Reason("date", msg("From the time you asked about"))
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
    find_links: FindLinks | None = None,
    *,
    kinds: Collection[Kind] = KINDS,
    remote: bool = False,
) -> Fused:
    """Return the best hits of these kinds. With `find_links` it goes by meaning and links as well as words.

    A query with operators, or of nothing but a phrase, an address or an id, is searched exactly. Without the
    model, meaning is left out and named among the problems.
    """
    limit, question = min(limit, MAX_HITS), read_question(query, by_meaning=bool(find_links))
    if question.is_exact:
        return _exact(workspace, query, limit, kinds, remote)
    ranking = _Ranking(workspace, question, kinds)
    if "session" in kinds:
        ranking.add_messages(limit, by_meaning=bool(find_links))
    ranking.add_texts(limit, may_gain=bool(find_links))
    known = [*texts.entries(workspace), *texts.skills(workspace)] if find_links and not query.filters else []
    ranking.add_similar_texts(known)
    if "provider" in kinds:
        ranking.add_provider(remote)
    if not ranking.matches and len(query.terms) == 1 and (wider := query.as_prefix()):
        # The start of a word has neither a stem nor a meaning yet.
        started = _exact(workspace, wider, limit, set(kinds) - {"provider"}, remote=False)
        if started.matches:
            return started
    ranking.drop_weak()
    if find_links and known:
        ranking.follow_links(known, find_links)
    best = list(_without_repeats(m for m in _ranked(ranking.matches.values()) if m.hit.kind in kinds))[:limit]
    hits = [match.hit for match in best]
    found = Found(hits, Counter(hit.kind for hit in hits), ranking.problems, ranking.coverage)
    return Fused(best, found, embeddings.status(workspace))


def as_json(fused: Fused, base: str = "/") -> dict[str, object]:
    data = words.as_json(fused.found, base)
    assert isinstance(data["hits"], list)
    for hit, match in zip(data["hits"], fused.matches, strict=True):
        hit["why"] = [reason.as_json() for reason in match.reasons]
    return data | {"best": True, "meaning": fused.status.as_json()}


def meaning_reason(cosine: float) -> Reason:
    message = msg("Similar meaning")
    return Reason("meaning", message, {"similarity": round(cosine, 2)})


def trigger_reason(found: Sequence[str]) -> Reason:
    return Reason(
        "trigger", msg("Trigger words: %(words)s", words=", ".join(found)), {"triggers": list(found)}
    )


class _Ranking:
    """The matches for one question, gathered from each source in turn. One that fails becomes a problem."""

    def __init__(self, workspace: Workspace, question: Question, kinds: Collection[Kind]) -> None:
        self._workspace, self._question, self._kinds = workspace, question, kinds
        self.matches: _Matches = {}
        self.problems: list[Refusal] = []
        self.coverage: Coverage | None = None

    def add_texts(self, limit: int, *, may_gain: bool) -> None:
        """Add entries, lost texts, skills and titles by their words. Filters describe only messages.

        Unless they `may_gain` by meaning, those behind `limit` other matches are not made into hits.
        """
        scored: list[best_texts.Scored] = []
        for kind, source in best_texts.SOURCES.items():
            if kind in self._kinds and not self._question.query.filters:
                with self._noting_problems():
                    scored += source(self._workspace, self._question)
        rivals = [] if may_gain else [match.score for match in self.matches.values()]
        for place, (score, make_hit) in enumerate(heapq.nlargest(limit, scored, key=itemgetter(0))):
            if place + sum(rival > score for rival in rivals) < limit:
                self._add(make_hit(), score, [SOME_WORDS])

    def add_similar_texts(self, known: Sequence[texts.Text]) -> None:
        """Add entries and skills by meaning, each by its nearest passage."""
        by_key, seen = {(text.kind, text.key): text for text in known}, set()
        found = self._nearest([texts.ENTRY, texts.PURPOSE, texts.STEPS]) if known else []
        for near in sorted(found, key=lambda near: -near.cosine - _BONUS.get(near.kind, 0)):
            text = by_key.get((near.kind, near.key))
            if (
                text
                and near.cosine >= MIN_COSINE
                and text.id not in seen
                and self._question.admits(text.whole)
            ):
                seen.add(text.id)
                gain = _MEANING_WEIGHT * (near.cosine + _BONUS.get(near.kind, 0) - _UNRELATED_COSINE)
                hit = text.hit(self._question.words_in(text.whole), near.part)
                self._add(hit, gain, [meaning_reason(near.cosine)])

    def add_messages(self, limit: int, *, by_meaning: bool) -> None:
        nearest = self._nearest([texts.MESSAGE]) if by_meaning else []
        chance = max(_UNRELATED_COSINE, nearest[-1].cosine if len(nearest) == _NEAREST else 0)
        by_version = {texts.message_version(near.key): near for near in nearest if near.cosine > chance}
        gains = {version: _MEANING_WEIGHT * (near.cosine - chance) for version, near in by_version.items()}
        with self._noting_problems():
            ranked = best_matches.rank(self._workspace, self._question, limit * (2 if gains else 1), gains)
            self.coverage = ranked.coverage
            for best in ranked.found:
                self._add_message(best, by_version.get((best.message.id, best.message.checksum)))

    def add_provider(self, remote: bool) -> None:
        """Add the provider's hits. It gives an order and no scores, so they fall off by their place."""
        found = words.with_provider(
            self._workspace, self._question.query, Found([], {}, self.problems), remote
        )
        self.problems = list(found.problems)
        for place, hit in enumerate(found.hits):
            self._add(hit, 5 / (5 + place), [PROVIDER])

    def drop_weak(self) -> None:
        best = max((match.score for match in self.matches.values()), default=0)
        least = max(_MIN_SCORE, _MIN_SHARE_OF_BEST * best)
        self.matches = {key: match for key, match in self.matches.items() if match.score >= least}

    def follow_links(self, known: Sequence[texts.Text], find_links: FindLinks) -> None:
        """Add what is linked to the best hits, which may matter to the query and yet not resemble it.

        A link lifts a hit to half the score of the one that it is linked to, and so never above that.
        """
        seeds = _ranked(self.matches.values())[:_HITS_TO_FOLLOW]
        links_of = find_links(self._workspace, [seed.hit for seed in seeds]) if seeds else []
        for seed, links in zip(seeds, links_of, strict=True):
            linked = ((link, hit) for link in links if (hit := _as_hit(link, self._question, known)))
            for link, hit in islice(linked, _LINKS_PER_HIT):
                same = (m for m in _ranked(self.matches.values()) if _key(m.hit)[:2] == _key(hit)[:2])
                match = next(same, None) or self.matches.setdefault(_key(hit), Match(hit))
                if match.score < seed.score / 2:
                    match.score = seed.score / 2
                    match.reasons.append(_link_reason(link, seed.hit))

    def _add_message(self, best: BestMessage, near: Near | None) -> None:
        near = near if near and near.cosine >= MIN_COSINE else None
        reasons = [SOME_WORDS] if best.has_words else [NEIGHBOUR] if best.is_beside_words else []
        reasons += [meaning_reason(near.cosine)] if near else []
        reasons += [DAY] if best.is_on_the_day else []
        if reasons:
            message = best.message
            marks = self._question.words_in(message.text)
            passage = texts.message_passages(message)[near.part : near.part + 1] if near else []
            shown = (
                mark(passage[0], marks) if passage and not best.has_words else snippet(message.text, marks)
            )
            self._add(
                words.message_hit(best.conversation, best.title, message.id, shown, message.time),
                best.score,
                reasons,
            )

    def _add(self, hit: Hit, score: float, reasons: Sequence[Reason]) -> None:
        match = self.matches.setdefault(_key(hit), Match(hit))
        match.score += score
        match.reasons += reasons

    def _nearest(self, kinds: Sequence[str]) -> list[Near]:
        workspace, query = self._workspace, self._question.query
        with self._noting_problems(), suppress(search_index.Damaged):  # The search by words reports on that.
            among = texts.passing_filters(workspace, query) if query.filters else None
            embedder = embeddings.embedder_of(workspace)
            return embedder.nearest(workspace.folder, _text_to_embed(query), kinds, _NEAREST, among)
        return []

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.problems = words.with_problem(self.problems, refusal)


def _exact(workspace: Workspace, query: Query, limit: int, kinds: Collection[Kind], remote: bool) -> Fused:
    found = words.everything(workspace, query, limit, kinds=kinds, remote=remote)
    matches = [Match(hit, 1, [PROVIDER if hit.kind == "provider" else WORDS]) for hit in found.hits]
    return Fused(matches, found, embeddings.status(workspace))


def _text_to_embed(query: Query) -> str:
    """Return the query, masked, without filters or excluded words, which would draw the search to them."""
    is_plain = not query.filters and not any(terms_of(query.node, wanted=False))
    return secrets.mask(query.text if is_plain else " ".join(term.text for term in query.terms))


def _link_reason(link: Link, other: Hit) -> Reason:
    name = opening(other.snippet.text if other.kind == "memory" else other.title, _NAME_LENGTH)
    message = msg("%(relation)s: “%(other)s”", relation=link.relation, other=name)
    return Reason("link", message, {"link": link.type, "kind": other.kind, "id": other.id})


def _as_hit(link: Link, question: Question, known: Sequence[texts.Text]) -> Hit | None:
    """Return a link as a hit. None if it is ruled out, or is a project or person, without text."""
    if link.kind == "session":
        hit = words.title_hit(link.id, link.label, question.words_in(link.label))
        return hit if question.admits(link.label) else None
    kind = {"memory": texts.ENTRY, "skill": texts.PURPOSE}.get(link.kind)
    text = next((text for text in known if (text.kind, text.id) == (kind, link.id)), None)
    return text.hit(question.words_in(text.whole), 0) if text and question.admits(text.whole) else None


def _ranked(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: -match.score)


def _key(hit: Hit) -> tuple[str, str, str]:
    return hit.kind, hit.id, hit.path


def _without_repeats(matches: Iterable[Match]) -> Iterator[Match]:
    """Leave out a conversation's hits by meaning alone after its first few: all of it is on one subject."""
    shown: Counter[str] = Counter()
    for match in matches:
        shown[match.hit.id] += 1
        by_meaning_alone = [reason.by for reason in match.reasons] == ["meaning"]
        if match.hit.kind != "session" or shown[match.hit.id] <= HITS_SHOWN or not by_meaning_alone:
            yield match
