"""Deleting conversations as Hermes 0.19 does, or through its command while it runs. There is no undo."""

import errno
import os
import sqlite3
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hermes_web.errors import Conflict, Refusal, Unwritable
from hermes_web.hermes import install
from hermes_web.hermes.home import Home
from hermes_web.llm import vectors
from hermes_web.message import Message, msg, msg_n
from hermes_web.text.secrets import mask
from hermes_web.workspace import Workspace
from sessions import exclusive, indexer, search_index, state_db
from sessions.deletion import Deletion, token_of
from sessions.state_db import IN_LIST, StateDb, as_list, file_stats

MAX_SESSIONS_BY_HERMES = 50
"""The command takes one session at a time, and a second or two for each."""
_HERMES_TIMEOUT = 120


@dataclass(frozen=True)
class Deleted:
    """The outcome of a deletion."""

    count: int
    by_hermes: bool
    warnings: Sequence[Message]
    """What is left undone, though the conversations are gone."""

    @property
    def message(self) -> Message:
        return msg_n("Deleted %(count)s conversation.", "Deleted %(count)s conversations.", self.count)


def check(workspace: Workspace, plan: Deletion, *, shrink: bool = False) -> None:
    """Raise whatever `delete` would refuse with now, so that a preview promises only what can be done."""
    if plan.conversations:
        _check_database(workspace.home, plan, shrink)
        if not _command_for(workspace.home, plan):
            exclusive.wait_until_alone(workspace.home)


def delete(workspace: Workspace, plan: Deletion, *, shrink: bool = False) -> Deleted:
    """Carry out the plan, and clear the search index and the vectors of what it deleted.

    The freed space stays in state.db for new messages, unless `shrink` rewrites the file without it.
    """
    if not plan.conversations:
        return Deleted(0, False, [])
    home = workspace.home
    _check_database(home, plan, shrink)
    by_hermes = False
    try:
        # Holding the index's lock also keeps our own server's indexer out of state.db.
        with search_index.lock(workspace, indexer.LOCK_TIMEOUT), exclusive.writing(home) as connection:
            _check_unchanged(StateDb(connection, home), plan)
            _delete_rows(connection, plan.sessions)
            warnings = _shrink(connection) if shrink else []
    except exclusive.InUse:
        if not (command := _command_for(home, plan)):
            raise
        _delete_with_hermes(command, home, plan)
        by_hermes = True
        warnings = [msg("state.db was not shrunk, because Hermes is using it.")] if shrink else []
    warnings += [warning for file in plan.files if (warning := _remove_file(file))]
    warnings += _purge_index(workspace) + _drop_vectors(workspace, plan.sessions)
    return Deleted(len(plan.conversations), by_hermes, warnings)


def changed_since_preview() -> Conflict:
    return Conflict(
        msg("These conversations have changed since the preview, so nothing was deleted. Look again.")
    )


def _run_hermes_delete(command: Path, home: Home, session: str) -> str:
    """Have Hermes delete a session, and return the last line that it printed.

    It reports success whatever happens, so the caller checks afterwards.
    """
    # Without the profile's name, `active_profile` would send Hermes to another home.
    arguments = [str(command), "-p", home.profile, "sessions", "delete", "--yes", "--", session]
    try:
        done = subprocess.run(
            arguments,
            env=os.environ | {"HERMES_HOME": str(home.path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_HERMES_TIMEOUT,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise Unwritable(
            msg(
                "Hermes's command could not be run (%(cause)s). Stop Hermes, then try again.",
                cause=str(error),
            )
        ) from error
    return mask((done.stdout + done.stderr).decode(errors="replace").strip().rpartition("\n")[2])


def _check_database(home: Home, plan: Deletion, shrink: bool) -> None:
    with state_db.connect(home) as db:
        exclusive.check_layout(db)
    if not all(os.access(path, os.W_OK) for path in (home.state_db, home.state_db.resolve().parent)):
        raise Unwritable.because(PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(home.state_db)))
    exclusive.check_room(home, 2 * sum(stat.st_size for stat in file_stats(home)) if shrink else plan.freed)


def _command_for(home: Home, plan: Deletion) -> Path | None:
    """Return Hermes's command, if it could do this deletion while Hermes runs."""
    return install.find_command(home) if len(plan.sessions) <= MAX_SESSIONS_BY_HERMES else None


def _check_unchanged(db: StateDb, plan: Deletion) -> None:
    if token_of(db, plan.sessions)[0] != plan.token:
        raise changed_since_preview()


def _delete_rows(connection: sqlite3.Connection, sessions: Sequence[str]) -> None:
    """Delete the sessions and their messages. Hermes's triggers update its own search indexes."""
    connection.set_progress_handler(None, 0)  # A read has a deadline; this takes as long as it must.
    listed = [as_list(sessions)]
    connection.execute(
        f"UPDATE sessions SET parent_session_id = NULL WHERE parent_session_id {IN_LIST}", listed
    )
    connection.execute(f"DELETE FROM messages WHERE session_id {IN_LIST}", listed)
    connection.execute(f"DELETE FROM sessions WHERE id {IN_LIST}", listed)
    connection.commit()


def _shrink(connection: sqlite3.Connection) -> list[Message]:
    try:
        exclusive.rewrite_file(connection)
    except sqlite3.Error as error:
        return [msg("state.db could not be shrunk (%(cause)s).", cause=str(error))]
    return []


def _delete_with_hermes(command: Path, home: Home, plan: Deletion) -> None:
    with state_db.connect(home) as db:
        _check_unchanged(db, plan)
    # Children go first, so that a failure leaves no continuation or subagent without its parent.
    for done, session in enumerate(reversed(plan.sessions)):
        output = _run_hermes_delete(command, home, session) if _exists(home, session) else ""
        if _exists(home, session):
            raise Unwritable(
                msg(
                    "Hermes's command stopped after deleting %(done)s of %(total)s sessions (%(cause)s). "
                    "Stop Hermes, then try again.",
                    done=done,
                    total=len(plan.sessions),
                    cause=output,
                )
            )


def _exists(home: Home, session: str) -> bool:
    with state_db.connect(home) as db:
        return bool(db.rows("SELECT 1 FROM sessions WHERE id = ?", session))


def _purge_index(workspace: Workspace) -> list[Message]:
    try:
        indexer.purge(workspace)
    except Refusal as refusal:
        return [
            msg(
                "The text may still be in the search index. %(cause)s Then run “hermes-web sessions index”.",
                cause=refusal.message,
            )
        ]
    return []


def _drop_vectors(workspace: Workspace, sessions: Sequence[str]) -> list[Message]:
    try:
        vectors.drop_sessions(workspace.folder, sessions)
    except Refusal:
        return [
            msg(
                "Their vectors for search by meaning are left until the dashboard or such a search next runs."
            )
        ]
    return []


def _remove_file(file: Path) -> Message | None:
    try:
        file.unlink(missing_ok=True)
    except OSError as error:
        return msg(
            "%(path)s could not be removed (%(cause)s). Delete it by hand.",
            path=str(file),
            cause=error.strerror,
        )
    return None
