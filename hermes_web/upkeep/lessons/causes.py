"""The likely cause of a lesson: a step of a skill, an entry, a rule that was dropped, or nothing at all.

It goes by shared words, and so names what to look at. It proves nothing.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from hermes_web.caching import cache_latest
from hermes_web.errors import Refusal
from hermes_web.history.formats import as_text
from hermes_web.message import Message, msg
from hermes_web.text import cues, words
from hermes_web.text.fold import fold
from hermes_web.timeline import lost
from hermes_web.upkeep.lessons import signals
from hermes_web.upkeep.lessons.candidates import Exchange
from hermes_web.workspace import Workspace
from memory import pins, queries
from skills import files, library
from skills.skill import Skill

Kind = Literal["skill", "entry", "dropped", "written", "nothing"]

LABELS: dict[Kind, Message] = {
    "skill": msg("A skill that was loaded just before"),
    "entry": msg("An entry that says the opposite"),
    "dropped": msg("A rule that was dropped from memory"),
    "written": msg("It is written down, but was not followed"),
    "nothing": msg("Nothing is written down about this"),
}
_MARKER = r"\s*(?:[-*+]|\d+[.)、])\s*"
_RELATED = 1.0
"""The score from which a text is about the lesson: one word that every correction has, or several rarer."""


@dataclass(frozen=True)
class Cause:
    kind: Kind
    path: str = ""
    """The file, relative to the home. A skill outside the home has none."""
    text: str = ""
    """The step or the entry. A skill none of whose steps stands out has none."""
    skill: Skill | None = None
    is_present: bool = True
    """False for a step that has been changed since the agent read it."""
    is_pinned: bool = False

    @property
    def label(self) -> Message:
        return LABELS[self.kind]

    @property
    def id(self) -> str:
        return queries.entry_id(self.path, self.text)

    def as_json(self) -> dict[str, object]:
        skill = self.skill and self.skill.name
        return {"id": self.id, "kind": self.kind, "path": self.path, "text": self.text, "skill": skill}


class _Profile:
    """For each word, the share of a lesson's exchanges that have it in a certain place."""

    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        texts = [exchange.texts for exchange in exchanges]
        self.said = _shares([text.said for text in texts])
        self.rejected = _shares([text.rejected for text in texts])
        self.wanted = _shares([text.wanted for text in texts])
        self.task = _shares([text.task for text in texts])

    def blame(self, topics: set[str]) -> float:
        """Score a text for asking what the user objected to."""
        return _score(topics, self.rejected) + _score(topics, self.said)

    def is_about(self, topics: set[str]) -> bool:
        """Return whether a text is about the lesson. One word that came up once is not enough."""
        shares = (self.said, self.rejected)
        recurs = any(share.get(word, 0) > 0.5 for word in topics for share in shares)
        enough = max(_RELATED, sum(map(words.weight, topics)) / 5)
        return recurs and self.blame(topics) + _score(topics, self.task) / 2 >= enough

    def agrees(self, text: str) -> bool:
        """Return whether a text asks for what the user wanted, or warns of what they rejected."""
        balance = 0.0
        for clause in re.split(r"[,;。!?]|\.\s|\b(?=not\b|never\b|instead of\b)", fold(text)):
            topics = signals.topics(clause)
            leaning = _score(topics, self.wanted) - _score(topics, self.rejected)
            balance += -leaning if cues.DENIAL.search(clause) or "instead of" in clause else leaning
        return balance > 0


class Finder:
    """Finds causes for several lessons, and reads the home only once for them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def causes(self, exchanges: Sequence[Exchange], loaded: Mapping[str, str]) -> list[Cause]:
        """Return the causes, likeliest first. `loaded` has each skill's text as the agent last read it."""
        profile = _Profile(exchanges)
        found = [*self._steps(profile, exchanges, loaded)]
        if all(exchange.kind == "failure" for exchange in exchanges):
            return found or [Cause("nothing")]
        related = _related(profile, self._entries)
        agreeing = [cause for cause in related if profile.agrees(cause.text)]
        found += [cause for cause in related if cause not in agreeing][:1]
        if agreeing:
            path, text = agreeing[0].path, agreeing[0].text
            found.append(Cause("written", path, text, is_pinned=agreeing[0].id in self._pinned))
        else:
            dropped = _related(profile, _dropped(self._workspace, self._workspace.log.head()))
            found += [cause for cause in dropped if profile.agrees(cause.text)][:1]
        # A skill that merely was loaded says less than a text that matches.
        return sorted(found, key=lambda cause: not cause.text) or [Cause("nothing")]

    def _steps(
        self, profile: _Profile, exchanges: Sequence[Exchange], loaded: Mapping[str, str]
    ) -> Iterator[Cause]:
        """Yield the best step of each skill that came before at least half of the exchanges."""
        for name, count in Counter(name for exchange in exchanges for name in exchange.loads).most_common(2):
            if 2 * count < len(exchanges) or not (skill := next(iter(self._library.named(name)), None)):
                continue
            present = steps_of(read_skill(self._workspace, skill))
            steps = [(step, _topics(step)) for step in steps_of(loaded.get(name, "")) or present]
            spread = Counter(word for _, topics in steps for word in topics)
            # A word that many steps have singles out none of them.
            scores = {
                step: sum(profile.blame({word}) / spread[word] for word in topics) for step, topics in steps
            }
            best = max(scores, key=scores.__getitem__, default="")
            step = best if scores.get(best) else ""
            path = skill.tracked(skill.main) if skill.is_versioned else ""
            yield Cause("skill", path, step, skill, step in present)

    @cached_property
    def _library(self) -> library.Library:
        return library.load(self._workspace)

    @cached_property
    def _pinned(self) -> set[str]:
        return set(pins.by_entry_id(self._workspace))

    @cached_property
    def _entries(self) -> list[Cause]:
        return [
            Cause("entry", file.store.path, entry.text)
            for file in queries.read_all(self._workspace)
            if not file.store.is_shelf
            for entry in file.entries
        ]


def read_skill(workspace: Workspace, skill: Skill) -> str:
    """Return a skill's main file, or nothing if it cannot be read as text."""
    try:
        return as_text(files.read(workspace, skill, skill.main)) or ""
    except Refusal:
        return ""


def steps_of(text: str) -> list[str]:
    """Return the lines of a skill that tell the agent something, each without its bullet or number."""
    body = re.sub(r"(?s)\A\W*?---\s*\n.*?\n---\s*\n", "", text)
    steps = (split_marker(line)[1] for line in body.splitlines())
    return [step for step in steps if step and not step.startswith(("#", "```", "---"))]


def split_marker(line: str) -> tuple[str, str]:
    """Return a line's indentation with its bullet or number, and the rest."""
    start = re.match(rf"{_MARKER}(?<=[\s、.)])|\s*", line)
    at = start.end() if start else 0
    return line[:at], line[at:].rstrip()


@cache_latest
def _dropped(workspace: Workspace, _head: str | None) -> list[Cause]:
    """Return what left the agent's prompt, by being removed or shelved, once for each state of history."""
    removed = [Cause("dropped", text.path, text.text) for text in lost.recorded(workspace)]
    shelves = (file for file in queries.read_all(workspace) if file.store.is_shelf)
    return removed + [Cause("dropped", file.store.path, e.text) for file in shelves for e in file.entries]


def _related(profile: _Profile, causes: Iterable[Cause]) -> list[Cause]:
    known = profile.said.keys() | profile.rejected.keys()
    about = (
        cause for cause in causes if known & (topics := _topics(cause.text)) and profile.is_about(topics)
    )
    return sorted(about, key=lambda cause: -profile.blame(_topics(cause.text)))


_topics = lru_cache(maxsize=8000)(signals.topics)


def _shares(found: Sequence[set[str]]) -> dict[str, float]:
    counts = Counter(word for topics in found for word in topics)
    return {word: count / len(found) for word, count in counts.items()}


def _score(topics: set[str], shares: Mapping[str, float]) -> float:
    return sum(shares.get(word, 0) for word in topics)
