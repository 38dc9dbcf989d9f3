"""skills/.usage.json: Hermes's counters, and the two keys of each record that history holds."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from hermes_web.errors import Invalid, Refusal, Unreadable
from hermes_web.fs import locked, replace_file
from hermes_web.hermes import home, version
from hermes_web.hermes.version import Release
from hermes_web.history import allowlist
from hermes_web.history.formats import Projection, Values
from hermes_web.message import msg
from hermes_web.workspace import Workspace

PATH = allowlist.USAGE_FILE
_DEFAULTS: dict[str, object] = {"state": "active", "pinned": False}
_NEW_RECORD = {
    **dict.fromkeys(("created_by", "last_used_at", "last_viewed_at", "last_patched_at", "archived_at")),
    "patch_count": 0,
    "use_count": 0,
    "view_count": 0,
    "state": "active",
    "pinned": False,
}


@dataclass(frozen=True)
class Usage:
    """One skill's record."""

    state: str = "active"
    pinned: bool = False
    by_agent: bool = False
    """Made by Hermes's background review, which is what puts a skill under the curator."""
    learned: bool = False
    """Made by the agent in a conversation, as newer Hermes marks it. The curator leaves it alone."""
    uses: int = 0
    views: int = 0
    patches: int = 0
    created: datetime | None = None
    last_used: datetime | None = None
    last_active: datetime | None = None
    """The latest use, view or patch."""


def read(data: bytes) -> dict[str, Usage]:
    """Return each skill's usage by name. Raises `Unreadable`."""
    return {name: _from_record(record) for name, record in parse(data).items() if isinstance(record, dict)}


def parse_time(value: object) -> datetime | None:
    """Parse a timestamp, as UTC if it has no offset, like Hermes. One that cannot be true gives None."""
    try:
        time = datetime.fromisoformat(value) if isinstance(value, str) else None
    except ValueError:
        return None
    if not time or not 2000 <= time.year <= datetime.now(UTC).year + 1:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


class UsageFormat(Projection):
    """Tells the ledger to hold `NAME.state` and `NAME.pinned`.

    Defaults are left out, so a first use is no change.
    """

    def matches(self, path: str) -> bool:
        return path == PATH

    def lock_path(self, path: str) -> str:
        return f"{PATH}.lock"

    def pick(self, disk: bytes) -> Values:
        values: dict[str, object] = {}
        for name, record in parse(disk).items():
            if isinstance(record, dict) and record.get("state") in ("stale", "archived"):
                values[f"{name}.state"] = record["state"]
            if isinstance(record, dict) and record.get("pinned"):
                values[f"{name}.pinned"] = True
        return values

    def put(self, disk: bytes, key: str, value: object) -> bytes:
        name, _, field = key.rpartition(".")
        if field not in _DEFAULTS:
            raise Invalid(msg("hermes-web does not write %(key)s in .usage.json.", key=key))
        records = parse(disk)
        record = record_of(records, name)
        record[field] = _DEFAULTS[field] if value is None else value
        if field == "state":
            record["archived_at"] = datetime.now(UTC).isoformat() if value == "archived" else None
        return encode(records)


def record_of(records: dict[str, Any], name: str) -> dict[str, Any]:
    """Return the skill's record, after adding an empty one if it has none."""
    if not isinstance(records.get(name), dict):
        records[name] = {**_DEFAULTS, "created_by": None, "created_at": datetime.now(UTC).isoformat()}
    record: dict[str, Any] = records[name]
    return record


def encode(records: Mapping[str, object]) -> bytes:
    """Serialise the records as Hermes does."""
    return json.dumps(records, indent=2, sort_keys=True, ensure_ascii=False).encode()


def parse(data: bytes) -> dict[str, Any]:
    """Return the records as they are stored. Raises `Unreadable`."""
    try:
        records = json.loads(data.decode("utf-8-sig")) if data.strip() else {}
        json.dumps(list(records), ensure_ascii=False).encode()  # Half a character could not be stored.
    except (ValueError, TypeError, RecursionError):
        records = None
    if not isinstance(records, dict):
        raise Unreadable(
            msg(
                "skills/.usage.json is not valid JSON, so pins and use counts are unknown. "
                "Correct it, or move it away to start the counts again."
            )
        )
    return records


def record_approval(workspace: Workspace, name: str, action: str) -> None:
    """Update the counters as Hermes does after an approved write. A damaged file is left alone.

    Without this, the curator could archive a skill that was just improved.

    This is the one write to a tracked file that is no plan: history holds none of these counters. It takes
    the same locks as a plan, and never alters a key that history holds.
    """
    file, kind = workspace.home.path / PATH, UsageFormat()
    release = version.detect(workspace.home)
    if action == "create" and release < Release.V0_20:
        return
    if not (file if action == "delete" else file.parent).exists():
        return
    with (
        suppress(Refusal, ValueError, TypeError, AttributeError),
        workspace.ledger.exclusive(),
        locked(workspace.home.path / kind.lock_path(PATH)),
    ):
        before = home.read_small_file(file) if file.exists() else b""
        records = parse(before)
        record = records.pop(name, None)
        if action == "create":
            records[name] = _new_record(release) | (
                {"created_by": "learn"} if release >= Release.V0_22 else {}
            )
        elif action != "delete":
            records[name] = _with_patch_counted(record, release)
        if kind.pick(after := encode(records)) == kind.pick(before):
            replace_file(file.resolve(), after)


def _from_record(record: Mapping[str, object]) -> Usage:
    used, viewed, patched = (
        parse_time(record.get(f"last_{kind}_at")) for kind in ("used", "viewed", "patched")
    )
    uses, views, patches = (_count(record.get(f"{kind}_count")) for kind in ("use", "view", "patch"))
    return Usage(
        state=str(record.get("state") or "active"),
        pinned=bool(record.get("pinned")),
        by_agent=record.get("created_by") == "agent" or record.get("agent_created") is True,
        learned=record.get("created_by") == "learn",
        uses=uses,
        views=views,
        patches=patches,
        created=parse_time(record.get("created_at")),
        last_used=max(filter(None, (used, viewed)), default=None),
        last_active=max(filter(None, (used, viewed, patched)), default=None),
    )


def _count(value: object) -> int:
    return value if isinstance(value, int) else 0


def _new_record(release: Release) -> dict[str, Any]:
    record = {**_NEW_RECORD, "created_at": datetime.now(UTC).isoformat()}
    if release >= Release.V0_20:
        record |= {"patch_generation": 0, "last_reused_patch_generation": 0}
    return record | ({"first_seen_at": None} if release >= Release.V0_22 else {})


def _with_patch_counted(record: dict[str, Any] | None, release: Release) -> dict[str, Any]:
    record = record or _new_record(release)
    counters = ("patch_count", "patch_generation") if release >= Release.V0_20 else ("patch_count",)
    counted = {key: int(record.get(key) or 0) + 1 for key in counters}
    return {**record, **counted, "last_patched_at": datetime.now(UTC).isoformat()}
