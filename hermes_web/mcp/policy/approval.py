"""With `write_approval` on, a client's write waits as the agent's would: as a record of Hermes 0.19's."""

import json
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress

from hermes_web.errors import Invalid, OverLimit, Refusal
from hermes_web.fs import make_folder, replace_file
from hermes_web.hermes import config, pending
from hermes_web.inbox.replay import replay_memory_write, replay_skill_write
from hermes_web.message import msg
from hermes_web.workspace import Workspace

FORMAT = 1
MOST_WAITING = 200


def is_required(workspace: Workspace, subsystem: str) -> bool:
    return config.read(workspace.home).switch(f"{subsystem}.write_approval", False)


def stage(workspace: Workspace, client: str, subsystem: str, call: Mapping[str, str]) -> str:
    """`call` holds the arguments of Hermes's own tool. Returns the id in the inbox, the same for a repeat."""
    waiting = pending.files(workspace.home)
    for write_id, file in waiting.items():
        with suppress(FileNotFoundError):
            if pending.read(file).payload == call:
                return write_id
    if len(waiting) >= MOST_WAITING:
        raise OverLimit(msg("Too many writes wait for approval. Ask the user to go through the inbox."))
    replay = replay_memory_write if subsystem == "memory" else replay_skill_write
    if isinstance(obstacle := replay(workspace, call).plan, Refusal):
        raise Invalid(
            msg("This needs approval, but could not be applied afterwards: %(why)s", why=obstacle.message)
        )
    write_id = secrets.token_hex(4)
    record = {
        "id": write_id,
        "subsystem": subsystem,
        "action": call["action"],
        "summary": f"MCP client {client}: {call['action']} {_subject(call)}",
        "origin": "foreground",
        "created_at": time.time(),
        "payload": call,
        "client": client,
        "hermes_web_format": FORMAT,
    }
    folder = workspace.home.path / "pending" / subsystem
    make_folder(folder)
    replace_file(folder / f"{write_id}.json", json.dumps(record, ensure_ascii=False, indent=2).encode())
    return write_id


def _subject(call: Mapping[str, str]) -> str:
    """Hermes lists a pending write by its summary alone."""
    return call.get("name") or f"({call['target']}) {call.get('content') or call['old_text']}"
