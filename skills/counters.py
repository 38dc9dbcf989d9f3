"""What Hermes notes in skills/.usage.json after an approval.

This is the one write to a tracked file that is no plan. History holds none of these counters, so there is
nothing to record. It takes the same locks as a plan, and never alters a key that history holds.
"""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from hermes_web.errors import Refusal
from hermes_web.fs import locked, replace_file
from hermes_web.hermes import home
from hermes_web.workspace import Workspace
from skills import usage
from skills.usage import UsageFormat

_UNUSED = {
    **dict.fromkeys(("created_by", "last_used_at", "last_viewed_at", "archived_at")),
    "use_count": 0,
    "view_count": 0,
    "state": "active",
    "pinned": False,
}


def update(workspace: Workspace, name: str, action: str) -> None:
    """Without this, the curator could archive a skill that was just improved. A damaged file stays."""
    file, kind = workspace.home.path / usage.PATH, UsageFormat()
    if action == "create" or not (file if action == "delete" else file.parent).exists():
        return
    with (
        suppress(Refusal, ValueError, TypeError, AttributeError),
        workspace.ledger.exclusive(),
        locked(workspace.home.path / kind.lock_path(usage.PATH)),
    ):
        before = home.read_small_file(file) if file.exists() else b""
        records = usage.parse(before)
        record = records.pop(name, None)
        if action != "delete":
            records[name] = _patched(record)
        if kind.pick(after := usage.encode(records)) == kind.pick(before):
            replace_file(file.resolve(), after)


def _patched(record: dict[str, Any] | None) -> dict[str, Any]:
    now = datetime.now(UTC).isoformat()
    record = record or {**_UNUSED, "created_at": now}
    return {**record, "patch_count": int(record.get("patch_count") or 0) + 1, "last_patched_at": now}
