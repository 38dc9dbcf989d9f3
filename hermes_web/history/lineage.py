"""Giving each entry an id that follows it through rewording, moves, deletion and return."""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hermes_web.history.trailers import Trailers
from hermes_web.text.align import align, are_alike, template_of

LATEST = 2**62
"""A position in the history later than any change's."""

EntriesById = dict[str, str]
"""A file's entries in order: lineage id to text."""


class Place(NamedTuple):
    """An entry's text, and the file that holds it."""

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
    old: Mapping[str, EntriesById],
    new: Mapping[str, Sequence[str]],
    rewordings: Mapping[str, str],
    earlier: Callable[[str], Sequence[tuple[str, bool]]],
) -> dict[str, list[str]]:
    """Return the lineage ids for the entries of the changed files.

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


def split_false_links(
    old: Mapping[str, EntriesById],
    stamped: Mapping[str, EntriesById],
    trailers: Trailers,
    splits: dict[str, str],
    lineages_with: Callable[[str], set[str]],
) -> dict[str, EntriesById]:
    """Return a commit's entries, with a lineage of its own for each that only took another's place.

    Commits stay as they are, so later ones go on listing such an entry under the id that it inherited.
    `splits` maps each lineage that was split off to that id, and gains those that are split off here.
    They derive from the change's id, so every machine and every rebuilt index gets the same.
    """
    before = places(old)
    key_at = {place: key for key, place in before.items()}
    listed = {place: key for key, place in places(stamped).items()}
    ids = {
        place: key_at[place]
        for place, key in listed.items()
        if place in key_at and splits.get(key_at[place], key_at[place]) == splits.get(key, key)
    }
    unchanged, taken = [place.text for place in ids], set(ids.values())
    is_trusted = _links_are_trusted(trailers, changed=max(len(before), len(listed)) - len(ids))

    def identify(key: str, text: str) -> str:
        root = splits.get(key, key)
        family = dict.fromkeys([key, root, *(split for split, source in splits.items() if source == root)])
        free = [member for member in family if member not in taken]
        if is_trusted and trailers.links_checked and key in before and key in free:
            return key
        once_had = lineages_with(text)
        if returning := next((member for member in free if member in once_had), None):
            return returning
        previous = next((member for member in free if member in before), None)
        if previous and (is_trusted or are_alike(before[previous].text, text, template_of(unchanged))):
            return previous
        if not previous and key in free:
            return key
        split = hashlib.sha256(f"{trailers.id} {key}".encode()).hexdigest()[:12]
        splits[split] = root
        return split

    for place, key in listed.items():
        if place not in ids:
            ids[place] = identify(key, place.text)
            taken.add(ids[place])
    return {path: {ids[Place(path, t)]: t for t in entries.values()} for path, entries in stamped.items()}


def _links_are_trusted(trailers: Trailers, changed: int) -> bool:
    """Return whether a commit's rewordings can be taken as stated. `changed` counts the entries touched."""
    if trailers.action == "sync":  # It stands for changes that it does not describe.
        return False
    if trailers.links_checked or trailers.action == "forget":
        return True
    # These authors named the entry that they replaced, unless they wrote a whole file at once.
    is_whole_file = trailers.action in ("restore", "repair") or (trailers.action == "edit" and changed > 1)
    return trailers.actor in ("you", "mcp", "guard") and not is_whole_file


def events(old: Mapping[str, EntriesById], new: Mapping[str, EntriesById]) -> Iterator[EntryEvent]:
    """Yield an event for each entry that was added, removed, reworded or moved."""
    before, after = places(old), places(new)
    for key in {**before, **after}:
        if before.get(key) != after.get(key):
            yield EntryEvent(key, before.get(key), after.get(key))


def places(files: Mapping[str, EntriesById]) -> dict[str, Place]:
    """Map each lineage in the files to its place."""
    return {key: Place(path, text) for path, entries in files.items() for key, text in entries.items()}
