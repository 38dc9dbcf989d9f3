"""Memory files for the history engine: locked, merged and limited by entry, as Hermes does."""

from collections.abc import Mapping, Sequence

from hermes_web.errors import Invalid, OverLimit, Unreadable
from hermes_web.hermes import entries as hermes
from hermes_web.hermes.home import Home
from hermes_web.history.formats import Format, choose_whole
from hermes_web.history.plan import Plan, Revision
from hermes_web.message import msg, msg_n
from hermes_web.text.encoding import BOM, bad_bytes
from hermes_web.text.merge import Referee, merge_entries
from memory import stores


def decode(data: bytes | None) -> list[str] | None:
    """Return the entries that Hermes loads, or None if it cannot read the file."""
    return None if bad_bytes(data or b"") else hermes.parse((data or b"").decode())


def encode(entries: Sequence[str]) -> bytes:
    """Join entries as Hermes does, so that its drift guard never trips. A byte-order mark is dropped."""
    texts = list(dict.fromkeys(filter(None, (entry.lstrip(BOM).strip() for entry in entries))))
    joined = hermes.join(texts)
    if hermes.parse(joined) != texts:
        raise Invalid(
            msg("A stray § in this file would run two entries together. Repair the file, then try again.")
        )
    return joined.encode()


def has_delimiter_line(entry: str) -> bool:
    return any(line.strip() == "§" for line in entry.split("\n"))


def lone_delimiter() -> Invalid:
    """Return the error for an entry with a line that holds only the delimiter."""
    return Invalid(
        msg(
            "An entry cannot have a line with only § on it: Hermes would split it there. "
            "Remove that line, or make separate entries."
        )
    )


def not_utf8(path: str) -> Unreadable:
    """Return the error for a file that must be repaired before it is edited."""
    return Unreadable(
        msg(
            "%(file)s is not UTF-8, so it cannot be edited without losing text. Repair it first.",
            file=stores.file_name(path),
        )
    )


class MemoryFormat(Format):
    """Tells the ledger how to lock, merge and validate a file of entries."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def matches(self, path: str) -> bool:
        return stores.holds_entries(path)

    def lock_path(self, path: str) -> str | None:
        return f"{path}.lock" if path in stores.LIMIT_KEYS else None

    def entries(self, data: bytes) -> list[str] | None:
        return decode(data)

    def from_entries(self, entries: Sequence[str]) -> bytes:
        return encode(entries)

    def merge(
        self, base: bytes | None, ours: bytes, theirs: bytes, referee: Referee, rewordings: Mapping[str, str]
    ) -> bytes:
        original, a, b = decode(base), decode(ours), decode(theirs)
        if original is not None and a is not None and b is None:
            raise not_utf8(referee.path)
        if original is None or a is None or b is None:
            return ours if choose_whole(base, ours, theirs, referee) else theirs
        merged = merge_entries(original, a, b, referee, rewordings)
        return theirs if merged == b else encode(merged)

    def validate(self, revision: Revision, plan: Plan) -> None:
        """Refuse unreadable text, a new delimiter line, and growth past the file's limit."""
        before, after = decode(revision.before), decode(revision.after)
        if not plan.brings_back:
            if after is None or (before is None and plan.action != "repair"):
                raise not_utf8(revision.path)
            if any(map(has_delimiter_line, set(after) - set(before or []))):
                raise lone_delimiter()
        limit, size = stores.limit_of(self._home, revision.path), hermes.size(after or [])
        if limit is not None and size > max(limit, hermes.size(before or [])) and not plan.past_limit:
            raise OverLimit(
                msg_n(
                    "%(file)s would be %(count)s character over its limit of %(limit)s. "
                    "Shorten the text, or free space first.",
                    "%(file)s would be %(count)s characters over its limit of %(limit)s. "
                    "Shorten the text, or free space first.",
                    size - limit,
                    file=stores.file_name(revision.path),
                    limit=f"{limit:,}",
                ),
                excess=size - limit,
                limit=limit,
                path=revision.path,
            )
