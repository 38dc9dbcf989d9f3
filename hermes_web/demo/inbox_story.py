"""What waits in the demo's inbox: the last few days' changes, a broken pin and three proposals."""

import json
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from hermes_web.demo.step import Step
from hermes_web.history import unreviewed
from hermes_web.history.log import Filter
from hermes_web.saving import save
from hermes_web.workspace import Workspace
from memory import pins, stores

_NEW_SKILL = """---
name: irrigation-check
description: Check the valves after a controller update.
---

1. Open each valve for ten seconds.
2. Compare the flow with last week's reading.
3. Tell the night crew about any valve that is off by a tenth.
"""
_PROPOSALS: Mapping[str, tuple[float, str, Mapping[str, str]]] = {
    "5e1f0a77": (
        0.05,
        "memory",
        {
            "action": "replace",
            "target": "user",
            "old_text": "before 10:00",
            "content": "Reviews code in the morning; do not schedule meetings before 10:30.",
        },
    ),
    "b83c41d9": (0.3, "skills", {"action": "create", "name": "irrigation-check", "content": _NEW_SKILL}),
    "27d6e9b0": (
        3.2,
        "memory",
        {
            "action": "replace",
            "target": "memory",
            "old_text": "凌晨三点",
            "content": "数据库备份每天凌晨三点运行，周日做全量备份。",
        },
    ),
}


def _pin(store: str, words: str, workspace: Workspace, moment: datetime) -> None:
    found = stores.find(workspace.home, store)
    save(workspace, pins.pin_entry(workspace, found, words, put_back=store == "user"), warn=False)


def _review(workspace: Workspace, moment: datetime) -> None:
    """Everything up to now has been looked at."""
    unreviewed.mark(workspace.ledger, workspace.log.ids(Filter(until=moment)))


def _propose(write_id: str, workspace: Workspace, moment: datetime) -> None:
    _, subsystem, payload = _PROPOSALS[write_id]
    record = {
        "id": write_id,
        "subsystem": subsystem,
        "action": payload["action"],
        "summary": "",
        "origin": "background_review",
        "created_at": moment.timestamp(),
        "payload": payload,
    }
    folder = workspace.home.path / "pending" / subsystem
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{write_id}.json").write_text(json.dumps(record, ensure_ascii=False), encoding="utf-8")


STEPS = [
    Step(11.8, partial(_pin, "user", "peanuts")),
    Step(11.79, partial(_pin, "memory", "Never deploy on Fridays")),
    Step(11.7, _review),
    *(Step(days_ago, partial(_propose, write_id)) for write_id, (days_ago, *_) in _PROPOSALS.items()),
]
