"""Files of which history holds only some keys, because the rest is secret or changes all the time."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping

from hermes_web.history.formats import Format
from hermes_web.history.plan import Edit
from hermes_web.text.merge import Referee

Values = Mapping[str, object]


class Projection(Format, ABC):
    """History holds a flat JSON object of the named keys, one to a line."""

    @abstractmethod
    def pick(self, disk: bytes) -> Values:
        """The named keys that the file sets. Raises `Unreadable` if it cannot be parsed."""

    @abstractmethod
    def put(self, disk: bytes, key: str, value: object) -> bytes:
        """The file with one key set, or removed if `value` is `None`. Refuses a key that is not named."""

    def project(self, disk: bytes) -> bytes | None:
        return encode(self.pick(disk))

    def apply(self, disk: bytes | None, projection: bytes | None) -> bytes | None:
        data = disk or b""
        now, wanted = self.pick(data), decode(projection)
        for key in sorted(now.keys() | wanted.keys()):
            if now.get(key) != wanted.get(key):
                data = self.put(data, key, wanted.get(key))
        return data

    def merge(
        self, base: bytes | None, ours: bytes, theirs: bytes, referee: Referee, rewordings: Mapping[str, str]
    ) -> bytes:
        sides = [decode(data) for data in (base, ours, theirs)]
        merged = {
            key: _merge_value(key, *(side.get(key) for side in sides), referee=referee)
            for key in sorted(sides[1].keys() | sides[2].keys())
        }
        return encode(merged) or b""


def set_values(path: str, seen: bytes | None, changes: Values) -> Edit:
    """The edit that sets keys of a projected file. `None` removes a key."""
    return Edit(path, seen, encode({**decode(seen), **changes}))


def decode(projection: bytes | None) -> Values:
    values: Values = json.loads(projection) if projection else {}
    return values


def encode(values: Values) -> bytes | None:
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
