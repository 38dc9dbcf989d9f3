"""Facts that are learned about a change later, such as who made it and whether it was reviewed.

They live in a ref of their own, a file for each kind and change: `KIND/ab/cdef0123456789.json`. They name
changes by `Change-Id` and hold ids, never the user's text, so a rewrite of history leaves them working.
"""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple

from hermes_web.errors import Unwritable
from hermes_web.fs import locked
from hermes_web.history.objects import Blob
from hermes_web.history.plan import Actor
from hermes_web.history.repo import Repo

FACTS_REF = "refs/hermes-web/facts"
FORMAT = 1
_NAME = re.compile(r"([a-z]+)/([0-9a-f]{2})/([0-9a-f]+)\.json")

Value = Mapping[str, str | int | float | bool | None]

ORIGIN = "origin"
UNDO = "undo"
"""Says `by` which change this one was undone together with others. That change's trailers name only one."""
WHOLE = ""
"""The part that stands for all of a change. Other parts are an entry's lineage, or a file's path."""

Confidence = Literal["certain", "high", "medium", "none"]
"""`certain`: made through hermes-web, or seen by its plugin. `high`: a tool call wrote this very text then.
`medium`: the same, but for a secret that Hermes masked or a patch that it applied loosely."""
UNKNOWN_ACTORS = ("outside", "baseline")


@dataclass(frozen=True)
class Fact:
    """Something learned about a change. Of two with the same kind, change and part, the later holds."""

    kind: str
    """A lower-case word, such as `origin` or `mark`."""
    change_id: str
    value: Value
    """Ids, numbers and fixed words. An empty one withdraws the fact."""
    part: str = ""
    """Which part of the change this is about, such as an entry's lineage; empty for all of it."""
    at: float = field(default_factory=time.time)


class FactFile(NamedTuple):
    kind: str
    change_id: str
    facts: list[Fact]


def record_facts(repo: Repo, facts: Iterable[Fact]) -> bool:
    """Record the facts in one commit, and return whether any was new.

    The ledger's lock may be held or not.
    """
    return _commit(repo, facts, _superseding)


def merge_facts(repo: Repo, theirs: str) -> bool:
    """Merge another machine's facts from its commit. The order and number of merges make no difference."""
    facts = (fact for file in changed_fact_files(repo, repo.head(FACTS_REF), theirs) for fact in file.facts)
    return _commit(repo, facts, lambda known, fresh: [*known, *fresh])


def changed_fact_files(repo: Repo, old: str | None, new: str | None) -> Iterator[FactFile]:
    """Yield the files that differ between two commits of the ref, as `new` has them."""
    for path, _, blob in repo.diff(repo.tree_of(old), repo.tree_of(new)):
        if name := _NAME.fullmatch(path):
            yield FactFile(name[1], name[2] + name[3], _decode(path, repo.read(blob.id)) if blob else [])


@dataclass(frozen=True)
class Origin:
    """Who made a change, or one part of it, and on what evidence."""

    actor: Actor
    confidence: Confidence
    session_id: str | None = None
    tool: str | None = None
    call_id: str | None = None
    message_id: int | None = None
    """As it was when found. Hermes renumbers messages, so links go by `call_id`."""
    time: float | None = None
    """When the write was made, if that is known better than from the time of the change."""
    after_web: bool = False
    """The agent had read from the web earlier in the same turn."""

    @classmethod
    def stamped(cls, actor: Actor, session_id: str | None) -> "Origin":
        """Return the origin that a commit's trailers state, without further evidence."""
        return cls(actor, "none" if actor in UNKNOWN_ACTORS else "certain", session_id)

    @classmethod
    def decode(cls, value: Value) -> "Origin":
        """Read an origin from a fact's value, ignoring keys that a later release added."""
        known: dict[str, Any] = {
            field.name: value[field.name] for field in fields(cls) if field.name in value
        }
        return cls(**{"actor": "outside", "confidence": "none", **known})

    def about(self, change_id: str, part: str = WHOLE) -> Fact:
        """Return the fact that gives this origin to a change, or to one part of it."""
        return Fact(ORIGIN, change_id, {key: value for key, value in asdict(self).items() if value}, part)


def _commit(
    repo: Repo, facts: Iterable[Fact], combine: Callable[[list[Fact], list[Fact]], list[Fact]]
) -> bool:
    """Combine the facts with those in their files, and commit if that changes anything."""
    by_file: dict[str, list[Fact]] = {}
    for fact in facts:
        by_file.setdefault(_path(fact.kind, fact.change_id), []).append(fact)
    if not by_file:
        return False
    try:
        with locked(repo.path.parent / "facts.lock"), repo.batch():
            parent = repo.head(FACTS_REF)
            base = repo.tree_of(parent)
            files = {
                path: Blob(repo.store(_encode(combine(_read(repo, base, path), fresh))))
                for path, fresh in by_file.items()
            }
            if (tree := repo.store_tree(base, files)) == base:
                return False
            repo.advance(repo.store_commit(tree, parent, "Record facts\n"), parent, FACTS_REF)
    except OSError as error:
        raise Unwritable.because(error) from error
    return True


def _superseding(known: list[Fact], fresh: list[Fact]) -> list[Fact]:
    """Replace known facts by fresh ones, even those dated later by a clock that ran ahead."""
    parts = {fact.part: fact for fact in known}
    for fact in fresh:
        old = parts.get(fact.part)
        if not old or old.value != fact.value:
            parts[fact.part] = replace(fact, at=max(fact.at, old.at + 0.001)) if old else fact
    return list(parts.values())


def _path(kind: str, change_id: str) -> str:
    path = f"{kind}/{change_id[:2]}/{change_id[2:]}.json"
    if not _NAME.fullmatch(path):
        raise ValueError(f"{kind!r} and {change_id!r} do not name a fact.")
    return path


def _read(repo: Repo, tree: str | None, path: str) -> list[Fact]:
    found = repo.find(tree, path)
    return _decode(path, repo.read(found)) if found else []


def _encode(facts: Iterable[Fact]) -> bytes:
    # The value breaks a tie, so that every machine settles on the same fact.
    ranked = sorted(facts, key=lambda fact: (fact.at, json.dumps(fact.value, sort_keys=True)))
    parts = {fact.part: {"at": fact.at, "value": fact.value} for fact in ranked}
    return json.dumps({"format": FORMAT, "parts": parts}, sort_keys=True).encode()


def _decode(path: str, data: bytes) -> list[Fact]:
    """Parse a file of facts. One of another format or shape holds none."""
    try:
        name, stored = _NAME.fullmatch(path), json.loads(data)
        if not name or stored["format"] != FORMAT:
            return []
        return [
            Fact(name[1], name[2] + name[3], dict(fact["value"]), part, float(fact["at"]))
            for part, fact in stored["parts"].items()
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        return []
