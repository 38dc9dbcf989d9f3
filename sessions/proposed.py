"""Deleting what a model was sent from a conversation, and what it proposed, once the conversation is gone."""

from contextlib import suppress
from pathlib import Path

from hermes_web.stored.json_files import StateFile
from hermes_web.workspace import Workspace
from sessions import state_db
from sessions.state_db import IN_LIST, as_list

FORMAT = 1


def folder(workspace: Workspace) -> Path:
    """Return the folder of those files. Each names its conversations in `session_id` or `sessions`."""
    return workspace.folder / "proposals"


def drop_orphans(workspace: Workspace, pattern: str = "*") -> None:
    """Delete the files that name a conversation which state.db lacks, whoever deleted it.

    Raises `Busy` or `Unreadable`. A missing state.db deletes nothing: it may be on its way back.
    """
    named = {file: _sessions_in(file) for file in folder(workspace).glob(f"{pattern}.json")}
    if wanted := set[str]().union(*named.values()):
        with suppress(state_db.NoDatabase), state_db.connect(workspace.home) as db:
            left = {row[0] for row in db.rows(f"SELECT id FROM sessions WHERE id {IN_LIST}", as_list(wanted))}
            for file in (file for file, sessions in named.items() if sessions - left):
                file.unlink(missing_ok=True)


def _sessions_in(file: Path) -> set[str]:
    return StateFile(file, FORMAT).read_or(
        lambda fields: set(filter(None, [fields.get("session_id"), *fields.get("sessions", ())])), set[str]()
    )
