"""What Hermes notes in skills/.usage.json after an approval. History holds none of these counters."""

import json
from contextlib import suppress
from datetime import UTC, datetime

from hermes_web.errors import Refusal
from hermes_web.history.files import replace_file
from hermes_web.history.locks import locked
from hermes_web.workspace import Workspace
from skills import usage

_UNUSED = {
    **dict.fromkeys(("created_by", "last_used_at", "last_viewed_at", "archived_at")),
    "use_count": 0,
    "view_count": 0,
    "state": "active",
    "pinned": False,
}


def update(workspace: Workspace, name: str, action: str) -> None:
    """Without this, the curator could archive a skill that was just improved. A damaged file stays."""
    file, now = workspace.home.path / usage.PATH, datetime.now(UTC).isoformat()
    if action == "create" or (action == "delete" and not file.exists()):
        return
    damaged = suppress(Refusal, OSError, ValueError, TypeError, AttributeError, RecursionError)
    with damaged, locked(file.with_name(f"{file.name}.lock")):
        records = json.loads(file.read_bytes()) if file.exists() else {}
        record = records.pop(name, None) or {**_UNUSED, "created_at": now}
        if action != "delete":
            patches = int(record.get("patch_count") or 0) + 1
            records[name] = {**record, "patch_count": patches, "last_patched_at": now}
        replace_file(
            file.resolve(), json.dumps(records, indent=2, sort_keys=True, ensure_ascii=False).encode()
        )
