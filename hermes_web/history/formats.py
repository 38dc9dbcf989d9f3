"""How each kind of file is split into entries, projected, merged and validated. Domains subclass `Format`."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from hermes_web.history.objects import object_id
from hermes_web.history.plan import Edit, Plan, Revision
from hermes_web.text.merge import Referee, merge_lines

Values = Mapping[str, object]
FINISHED = "finish"
"""The action of a change in which something ended as planned. It is neither news nor a loss."""


class Format:
    """The default format: merged by line if the file is text, and otherwise chosen whole."""

    @property
    def has_entries(self) -> bool:
        """Whether history follows the entries of such a file one by one."""
        return self.entries(b"") is not None

    def matches(self, path: str) -> bool:
        return True

    def lock_path(self, path: str) -> str | None:
        """Return the lock file that Hermes takes to write `path`, if any."""
        return None

    def project(self, disk: bytes) -> bytes | None:
        """Return what history holds of the file's bytes on disk."""
        return disk

    def apply(self, disk: bytes | None, projection: bytes | None) -> bytes | None:
        """Return `disk`, changed as little as possible so that its projection is `projection`."""
        return projection

    def entries(self, data: bytes) -> list[str] | None:
        """Return the entries that history follows, or None if the file has none or cannot be read."""
        return None

    def from_entries(self, entries: Sequence[str]) -> bytes:
        """Return the file that holds these entries. Only a format that `has_entries` is asked."""
        raise NotImplementedError

    def merge(
        self, base: bytes | None, ours: bytes, theirs: bytes, referee: Referee, rewordings: Mapping[str, str]
    ) -> bytes:
        """Merge two different changes to the file. Conflicts go to the referee."""
        original, a, b = as_text(base or b""), as_text(ours), as_text(theirs)
        if original is None or a is None or b is None:
            return ours if choose_whole(base, ours, theirs, referee) else theirs
        return merge_lines(original, a, b, referee).encode()

    def action_of(self, before: bytes | None, after: bytes | None) -> str | None:
        """Return the action for an outside change of this file alone, if it is no ordinary edit."""
        return None

    def validate(self, revision: Revision, plan: Plan) -> None:
        """Raise a `Refusal` if the result must not be written."""

    def after_write(self, paths: Sequence[str]) -> None:
        """Update what Hermes records elsewhere about these files, which were written, moved or deleted."""


class Formats:
    """The registered formats. The first that matches a path is its format."""

    def __init__(self, *formats: Format) -> None:
        self._formats = (*formats, Format())

    def of(self, path: str) -> Format:
        return next(candidate for candidate in self._formats if candidate.matches(path))

    def merge(
        self,
        base: bytes | None,
        ours: bytes | None,
        theirs: bytes | None,
        referee: Referee,
        rewordings: Mapping[str, str] = {},
    ) -> bytes | None:
        """Merge three versions, None being an absent file.

        Stale saves, reverts, recovery and sync all use this.
        """
        if ours in (base, theirs):
            return theirs
        if theirs == base:
            return ours
        kind = self.of(referee.path)
        # Where history follows entries or keys, an absent file is simply one that has none.
        one_side_deleted = ours is None or theirs is None
        if one_side_deleted and not (kind.has_entries or isinstance(kind, Projection)):
            return ours if choose_whole(base, ours, theirs, referee) else theirs
        return kind.merge(base, ours or b"", theirs or b"", referee, rewordings)


def as_text(data: bytes) -> str | None:
    """Decode UTF-8 text, or return None for anything else."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def choose_whole(base: bytes | None, ours: bytes | None, theirs: bytes | None, referee: Referee) -> bool:
    """Ask the referee to choose between two whole files, and return whether ours was chosen."""

    def shown(data: bytes | None) -> str | None:
        if data is None:
            return None
        text = as_text(data)
        return f"[{len(data):,} B, {object_id('blob', data)[:12]}]" if text is None else text

    return referee.choose(shown(base), shown(ours), shown(theirs)) == "ours"


class Projection(Format, ABC):
    """A file of which history holds only named keys, because the rest is secret or changes all the time.

    History holds them as a flat JSON object, one key to a line.
    """

    @abstractmethod
    def pick(self, disk: bytes) -> Values:
        """Return the named keys that the file sets. Raise `Unreadable` if it cannot be parsed."""

    @abstractmethod
    def put(self, disk: bytes, key: str, value: object) -> bytes:
        """Return the file with one key set, or removed if `value` is None. Refuse a key that is not named."""

    def project(self, disk: bytes) -> bytes | None:
        return encode_values(self.pick(disk))

    def apply(self, disk: bytes | None, projection: bytes | None) -> bytes | None:
        data = disk or b""
        now, wanted = self.pick(data), decode_values(projection)
        for key in sorted(now.keys() | wanted.keys()):
            if now.get(key) != wanted.get(key):
                data = self.put(data, key, wanted.get(key))
        return data

    def merge(
        self, base: bytes | None, ours: bytes, theirs: bytes, referee: Referee, rewordings: Mapping[str, str]
    ) -> bytes:
        sides = [decode_values(data) for data in (base, ours, theirs)]
        merged = {
            key: _merge_value(key, *(side.get(key) for side in sides), referee=referee)
            for key in sorted(sides[1].keys() | sides[2].keys())
        }
        return encode_values(merged) or b""


def set_values(path: str, seen: bytes | None, changes: Values) -> Edit:
    """Return the edit that sets keys of a projected file. None removes a key."""
    return Edit(path, seen, encode_values({**decode_values(seen), **changes}))


def decode_values(projection: bytes | None) -> Values:
    values: Values = json.loads(projection) if projection else {}
    return values


def encode_values(values: Values) -> bytes | None:
    """Encode a projection, or return None if no key is set."""
    lines = [f"  {_line(key, value)}" for key, value in sorted(values.items()) if value is not None]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode() if lines else None


def _line(key: str, value: object) -> str:
    return json.dumps({key: value}, ensure_ascii=False)[1:-1]


def _merge_value(key: str, base: object, ours: object, theirs: object, *, referee: Referee) -> object:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    original, a, b = (value or [] for value in (base, ours, theirs))
    if isinstance(original, list) and isinstance(a, list) and isinstance(b, list):
        # These lists are sets of names, so each name is added or removed on its own.
        return [x for x in b if x in a or x not in original] + [x for x in a if x not in original + b]
    shown = (None if value is None else _line(key, value) for value in (base, ours, theirs))
    return ours if referee.choose(*shown) == "ours" else theirs
