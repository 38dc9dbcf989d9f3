"""Scoring entries, lost texts, skills and titles by the words of a question.

A score is roughly the share of the question that a text matches, as it is for messages.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from hermes_web.caching import cache_latest
from hermes_web.cron import queries as cron
from hermes_web.errors import Refusal
from hermes_web.history.formats import as_text
from hermes_web.plugin import ranking
from hermes_web.recall import search
from hermes_web.recall.search import Hit, Kind
from hermes_web.text.fold import fold
from hermes_web.text.query import Query
from hermes_web.text.question import Question
from hermes_web.timeline import lost
from hermes_web.workspace import Workspace
from memory import queries as memory
from sessions import best_matches, indexer, state_db
from skills import files, library
from skills import search as skills
from skills.skill import Skill

Scored = tuple[float, Callable[[], Hit]]
"""A score, and a way to make the hit. Few are shown, and masking a text costs more than scoring it."""

_ENTRY, _PURPOSE, _INSTRUCTIONS = 2.0, 1.5, 0.4
"""Factors. A message gains from its neighbours, and what the agent knows now should still come first."""


def _score(question: Question, folded: Sequence[str]) -> dict[int, float]:
    """Return the score of each text that has one of the question's words, by its position."""
    texts = ranking.Texts(folded)
    holders = {term: list(texts.counts(term)) for term in question.terms}
    characters = question.characters({term: len(found) for term, found in holders.items()})
    holders |= {char: list(texts.counts(char)) for char in characters}
    holders |= {d.text: [at for at, text in enumerate(folded) if d.holds(text)] for d in question.dates}
    average = sum(texts.lengths) / (len(folded) or 1)
    scores: dict[int, float] = defaultdict(float)
    counts = {term: len(found) for term, found in holders.items()}
    for term, weight in question.weights(counts, len(folded)).items():
        for at in holders[term]:
            scores[at] += weight * ranking.saturation(1, texts.lengths[at], average)
    return scores


def _entries(workspace: Workspace, question: Question) -> Iterator[Scored]:
    stores = memory.read_all(workspace)
    entries = [(file.store, entry) for file in stores for entry in file.entries]
    for at, score in _score(question, [fold(entry.text) for _, entry in entries]).items():
        store, entry = entries[at]
        if question.admits(entry.text):
            yield _ENTRY * score, _later(question, entry.text, partial(search.entry_hit, store, entry))
    search.check_readable(stores)


def _lost_texts(workspace: Workspace, question: Question) -> Iterator[Scored]:
    found, problem = {entry.text: entry for entry in lost.recorded(workspace)}, None
    try:
        found = {entry.text: entry for entry in lost.reconstructed(workspace)} | found
    except Refusal as refusal:
        problem = refusal
    entries = list(found.values())
    for at, score in _score(question, [fold(text) for text in found]).items():
        if question.admits(entries[at].text):
            yield score, _later(question, entries[at].text, partial(search.lost_hit, entries[at]))
    if problem:
        raise problem


def _skills(workspace: Workspace, question: Question) -> Iterator[Scored]:
    found = list(skills.folded_texts(workspace, library.load(workspace).skills))
    purposes = _score(question, [fold(f"{skill.name} {skill.description}") for skill, _ in found])
    bodies = _score(question, [texts[skill.main] for skill, texts in found])
    for at in sorted(purposes.keys() | bodies.keys()):
        skill, texts = found[at]
        if question.admits(texts[skill.main]):
            score = max(_PURPOSE * purposes.get(at, 0), _INSTRUCTIONS * bodies.get(at, 0))
            yield score, partial(_skill_hit, workspace, question, skill, is_described=at in purposes)


def _skill_hit(workspace: Workspace, question: Question, skill: Skill, *, is_described: bool) -> Hit:
    text = skill.description
    if not is_described:
        with suppress(Refusal):  # It was removed just now.
            text = as_text(files.read(workspace, skill, skill.main)) or text
    return search.skill_hit(skill, text, question.words_in(text))


def _jobs(workspace: Workspace, question: Question) -> Iterator[Scored]:
    found = list(cron.texts(workspace))
    for at, score in _score(question, [fold(one.text) for one in found]).items():
        if question.admits(text := found[at].text):
            yield _INSTRUCTIONS * score, _later(question, text, partial(search.job_hit, found[at]))


def _titles(workspace: Workspace, question: Question) -> Iterator[Scored]:
    titles, folded = _read_titles(workspace, state_db.signature(workspace.home), indexer.coverage(workspace))
    for at, score in _score(question, folded).items():
        name, title = titles[at]
        if question.admits(title):
            yield score, _later(question, title, partial(search.title_hit, name, title))


@cache_latest
def _read_titles(workspace: Workspace, *_state: object) -> tuple[list[tuple[str, str]], list[str]]:
    """Return the conversations with their titles, and those folded. Cached until `_state` changes."""
    titles = list(best_matches.titles(workspace).items())
    return titles, [fold(title) for _, title in titles]


def _later(question: Question, text: str, make: Callable[[Query], Hit]) -> Callable[[], Hit]:
    return lambda: make(question.words_in(text))


SOURCES: dict[Kind, Callable[[Workspace, Question], Iterator[Scored]]] = {
    "memory": _entries,
    "history": _lost_texts,
    "skill": _skills,
    "job": _jobs,
    "session": _titles,
}
