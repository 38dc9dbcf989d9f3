"""Giving each entry an id that follows it through rewording, moves, deletion and return."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hermes_web.text.align import align

Keyed = dict[str, str]
"""A file's entries in order: lineage id to text."""


class Place(NamedTuple):
    path: str
    text: str


@dataclass(frozen=True)
class EntryEvent:
    """What one change did to one entry."""

    lineage: str
    before: Place | None
    after: Place | None

    @property
    def kind(self) -> Literal["added", "removed", "replaced", "moved"]:
        if self.before and self.after:
            return "replaced" if self.before.path == self.after.path else "moved"
        return "added" if self.after else "removed"

    @property
    def place(self) -> Place:
        """Where the entry ended up, or where it last was."""
        return next(place for place in (self.after, self.before) if place)


def assign(
    old: Mapping[str, Keyed],
    new: Mapping[str, Sequence[str]],
    rewordings: Mapping[str, str],
    earlier: Callable[[str], Sequence[tuple[str, bool]]],
) -> dict[str, list[str]]:
    """The ids for the entries of the changed files.

    `earlier(text)` lists the lineages that once had that text, each with whether it still exists.
    """
    ids = {Place(path, text): key for path in new for key, text in old[path].items() if text in new[path]}
    free = {key: text for path in new for key, text in old[path].items() if Place(path, text) not in ids}
    taken = set(ids.values())

    def unnamed() -> list[Place]:
        return [place for path in new for text in new[path] if (place := Place(path, text)) not in ids]

    def claim(place: Place, candidates: Sequence[str]) -> None:
        if key := next((key for key in candidates if key not in taken), None):
            ids[place] = key
            taken.add(key)

    by_text = {text: key for key, text in free.items()}
    for place in unnamed():
        claim(place, [by_text[t] for t in (rewordings.get(place.text), place.text) if t and t in by_text])
    for place in unnamed():
        claim(place, [key for key, exists in earlier(place.text) if key in free or not exists])
    for path in new:
        # What is settled elsewhere must not be mistaken for a rewording here.
        olds = {text: key for key, text in old[path].items() if key not in free or key not in taken}
        news = [text for text in new[path] if text in olds or Place(path, text) not in ids]
        for text, origin in align(list(olds), news).items():
            claim(Place(path, text), [olds[origin]])
    return {path: [ids.get(Place(path, text)) or secrets.token_hex(6) for text in new[path]] for path in new}


def events(old: Mapping[str, Keyed], new: Mapping[str, Keyed]) -> Iterator[EntryEvent]:
    before, after = places(old), places(new)
    for key in {**before, **after}:
        if before.get(key) != after.get(key):
            yield EntryEvent(key, before.get(key), after.get(key))


def places(files: Mapping[str, Keyed]) -> dict[str, Place]:
    return {key: Place(path, text) for path, entries in files.items() for key, text in entries.items()}
