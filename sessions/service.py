"""Deleting conversations as Hermes does, or through its command where we cannot. There is no undo."""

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
from hermes_web.jobs import Progress, no_progress
from hermes_web.llm import vectors
from hermes_web.message import Message, msg, msg_n
from hermes_web.text.secrets import mask
from hermes_web.workspace import Workspace
from sessions import correction_index, exclusive, indexer, layout, proposed, search_index, state_db
from sessions.deletion import Deletion, session_of_file, token_of
from sessions.state_db import IN_LIST, StateDb, as_list, file_stats, quoted

_BATCH = 50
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


def check(workspace: Workspace, plan: Deletion, *, shrink: bool = False) -> Message | None:
    """Raise whatever `delete` would refuse with now, so that a preview promises only what can be done.

    Returns a note if Hermes's command is to delete so many sessions that it takes long.
    """
    if not plan.conversations:
        return None
    _check_database(workspace.home, plan, shrink)
    if not _command_for_layout(workspace.home):
        if not install.find_command(workspace.home):
            exclusive.wait_until_alone(workspace.home)
        if len(plan.sessions) <= _BATCH or not state_db.holders(workspace.home):
            return None
        return msg(
            "While Hermes runs, each conversation takes a few seconds. Stop it to delete them at once."
        )
    return msg("Hermes's own command will delete these. Each takes a few seconds.")


def delete(
    workspace: Workspace, plan: Deletion, *, shrink: bool = False, progress: Progress = no_progress
) -> Deleted:
    """Carry out the plan, and clear the search index and the vectors of what it deleted.

    The freed space stays in state.db for new messages, unless `shrink` rewrites the file without it.
    """
    if not plan.conversations:
        return Deleted(0, False, [])
    home = workspace.home
    _check_database(home, plan, shrink)
    if not (command := _command_for_layout(home)):
        try:
            warnings = _delete_directly(workspace, plan, shrink, progress)
            return Deleted(len(plan.conversations), False, warnings + _clear_traces(workspace, plan))
        except exclusive.InUse:
            if not (command := install.find_command(home)):
                raise
    try:
        _delete_with_hermes(command, home, plan, progress)
    finally:  # What went before a failure or a cancellation is gone too.
        warnings = _clear_traces(workspace, plan)
    return Deleted(len(plan.conversations), True, warnings + (_shrink_if_alone(workspace) if shrink else []))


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
    if not all(os.access(path, os.W_OK) for path in (home.state_db, home.state_db.resolve().parent)):
        raise Unwritable.because(PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(home.state_db)))
    exclusive.check_room(home, 2 * sum(stat.st_size for stat in file_stats(home)) if shrink else plan.freed)


def _command_for_layout(home: Home) -> Path | None:
    """Return Hermes's command if only it can delete from this state.db. Raises `Unwritable` without one."""
    with state_db.connect(home) as db:
        table = layout.unknown_to_delete(db)
    if not table:
        return None
    if command := install.find_command(home):
        return command
    raise Unwritable(
        msg(
            "Only Hermes can delete from this conversation database, because of its table %(table)s, and "
            "the “hermes” command was not found. Put it on the PATH, or run “hermes sessions delete” "
            "yourself.",
            table=table,
        )
    )


def _check_unchanged(db: StateDb, plan: Deletion) -> None:
    if token_of(db, plan.sessions)[0] != plan.token:
        raise changed_since_preview()


def _report(progress: Progress, done: int, total: int) -> None:
    progress(msg("Deleting: %(done)s of %(total)s", done=f"{done:,}", total=f"{total:,}"), done / total)


def _delete_directly(workspace: Workspace, plan: Deletion, shrink: bool, progress: Progress) -> list[Message]:
    """Delete in one transaction. Hermes's triggers update its own search indexes."""
    home = workspace.home
    # Holding the index's lock also keeps our own server's indexer out of state.db.
    with search_index.lock(workspace, indexer.LOCK_TIMEOUT), exclusive.writing(home) as connection:
        db = exclusive.unhurried(connection, home)
        _check_unchanged(db, plan)
        for start in range(0, len(plan.conversations), _BATCH):
            _report(progress, start, len(plan.conversations))
            batch = plan.conversations[start : start + _BATCH]
            listed = [as_list(session for conversation in batch for session in conversation.sessions)]
            connection.execute(
                f"UPDATE sessions SET parent_session_id = NULL WHERE parent_session_id {IN_LIST}", listed
            )
            connection.execute(f"DELETE FROM messages WHERE session_id {IN_LIST}", listed)
            connection.execute(f"DELETE FROM sessions WHERE id {IN_LIST}", listed)
        if columns := [quoted(name) for name in layout.prompt_columns(db)]:
            used = " UNION ".join(f"SELECT {name} FROM sessions WHERE {name} NOTNULL" for name in columns)
            connection.execute(f"DELETE FROM {layout.PROMPTS} WHERE hash NOT IN ({used})")
        connection.commit()
        return _shrink(connection, db) if shrink else []


def _shrink(connection: sqlite3.Connection, db: StateDb) -> list[Message]:
    try:
        exclusive.rewrite_file(connection, db)
    except sqlite3.Error as error:
        return [msg("The conversation database could not be shrunk (%(cause)s).", cause=str(error))]
    return []


def _shrink_if_alone(workspace: Workspace) -> list[Message]:
    home = workspace.home
    try:
        with search_index.lock(workspace, indexer.LOCK_TIMEOUT), exclusive.writing(home) as connection:
            return _shrink(connection, exclusive.unhurried(connection, home))
    except exclusive.InUse:
        return [msg("The conversation database was not shrunk, because Hermes is using it.")]
    except Refusal as refusal:
        return [msg("The conversation database could not be shrunk (%(cause)s).", cause=refusal.message)]


def _delete_with_hermes(command: Path, home: Home, plan: Deletion, progress: Progress) -> None:
    """Have Hermes delete one conversation after another, and stop if any that is left is used meanwhile.

    Its command for many takes filters, not ids, so it could delete what the preview did not show.
    """
    with state_db.connect(home) as db:
        shown = _contents(db, plan.sessions)
        _check_unchanged(db, plan)
    total = len(plan.conversations)
    # Children go first, so that a failure leaves no continuation or subagent without its parent.
    for done, conversation in enumerate(reversed(plan.conversations)):
        _report(progress, done, total)
        with state_db.connect(home) as db:
            if not _contents(db, plan.sessions) <= shown:
                raise Conflict(
                    msg(
                        "One of these conversations has just changed, so deleting stopped after %(done)s of "
                        "%(total)s. Look again.",
                        done=done,
                        total=total,
                    )
                )
        for session in reversed(conversation.sessions):
            output = _run_hermes_delete(command, home, session) if _exists(home, session) else ""
            if _exists(home, session):
                raise Unwritable(
                    msg(
                        "Hermes's command stopped after deleting %(done)s of %(total)s conversations "
                        "(%(cause)s). Stop Hermes, then try again.",
                        done=done,
                        total=total,
                        cause=output,
                    )
                )


def _contents(db: StateDb, sessions: Sequence[str]) -> set[tuple[object, ...]]:
    """Return facts about the sessions to which a new message, child or pin adds, and deleting does not."""
    listed, pinned = as_list(sessions), db.select("sessions", {"pinned": "0"})
    return {
        *db.rows(f"SELECT session_id, max(id) FROM messages WHERE session_id {IN_LIST} GROUP BY 1", listed),
        *db.rows(f"SELECT id, parent_session_id FROM sessions WHERE parent_session_id {IN_LIST}", listed),
        *db.rows(f"SELECT id FROM sessions WHERE {pinned} AND id {IN_LIST}", listed),
    }


def _clear_traces(workspace: Workspace, plan: Deletion) -> list[Message]:
    """Remove the files, indexed words and vectors of those sessions of the plan that are gone."""
    with state_db.connect(workspace.home) as db:
        left = {row[0] for row in db.rows("SELECT id FROM sessions")}
    if not (gone := [session for session in plan.sessions if session not in left]):
        return []
    every = {*left, *gone}
    files = (file for file in plan.files if session_of_file(file.name, every) not in left)
    warnings = [warning for file in files if (warning := _remove_file(file))]
    return warnings + _purge_index(workspace) + _drop_vectors(workspace, gone) + _drop_proposals(workspace)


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
        correction_index.drop_sessions(workspace.folder, sessions)
    except Refusal:
        return [
            msg(
                "They stay in the index for search by meaning until the dashboard or such a search next runs."
            )
        ]
    return []


def _drop_proposals(workspace: Workspace) -> list[Message]:
    try:
        proposed.drop_orphans(workspace)
    except (Refusal, OSError):
        return [msg("Proposals that quote them are left until the dashboard next runs.")]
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
