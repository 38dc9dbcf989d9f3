"""A home in which the test plays both the user and whatever else writes to it."""

import json
import secrets
import time

from hermes_web.history import revert
from hermes_web.inbox import queue
from hermes_web.saving import save
from memory import pins, stores

TABS, TEA, PORT = "Indent with tabs, never spaces.", "Drinks green tea.", "The staging port is 5433."
KEY = "sk-test" + "4fQ9x7Lm2Zr8Vb1Nc6Ty3Hw5Kd0Js"


def skill_text(name, body="1. Do the thing.\n"):
    return f"---\nname: {name}\ndescription: How to {name}.\n---\n\n{body}"


class Scene:
    """It starts with three entries in MEMORY.md, already recorded."""

    def __init__(self, workspace):
        self.workspace, self.ledger, self.root = workspace, workspace.ledger, workspace.home.path
        self.memory, self.user = (stores.find(workspace.home, name) for name in ("memory", "user"))
        self.outside(TABS, TEA, PORT)

    def outside(self, *entries, path=stores.MEMORY):
        return self.write({path: "\n§\n".join(entries)})

    def write(self, files):
        """Write files as another program would, and return the change that records them."""
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(text.encode())
        self.ledger.catch_up()
        return self.workspace.log.latest()

    def entries(self, path=stores.MEMORY):
        return list(filter(None, (self.root / path).read_text(encoding="utf-8").split("\n§\n")))

    def save(self, plan, actor="you"):
        return save(self.workspace, plan, actor=actor).change_id

    def pin(self, words, put_back=False):
        return self.save(pins.pin_entry(self.workspace, self.memory, words, put_back=put_back))

    def pinned(self):
        return [(pin.path, pin.text) for pin in pins.read_all(self.workspace)]

    def undo(self, change_id, only=None):
        return self.save(revert.revert(self.ledger, self.workspace.log.get(change_id), only))

    def item(self, item_id):
        return queue.find(self.workspace, item_id)

    def risks(self, item_id):
        return [risk.code for risk in self.item(item_id).risks]

    def decide(self, item_id, verb, edited=None):
        return queue.decide(self.workspace, item_id, verb, edited or {}).saved.change_id

    def propose(self, subsystem="memory", **payload):
        return propose(self.root, subsystem, payload)


def propose(root, subsystem, payload):
    """Leave a pending write as Hermes 0.19 does, and return its id."""
    record = {
        "id": secrets.token_hex(4),
        "subsystem": subsystem,
        "action": payload.get("action"),
        "summary": "",
        "origin": "background_review",
        "created_at": time.time(),
        "payload": payload,
    }
    folder = root / "pending" / subsystem
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{record['id']}.json").write_text(json.dumps(record), encoding="utf-8")
    return record["id"]
