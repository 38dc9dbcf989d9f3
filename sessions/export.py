"""Exporting conversations: Markdown to read, JSON to keep. Both are streamed, as they can be large."""

import errno
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hermes_web.errors import Invalid, Unwritable
from hermes_web.message import msg
from hermes_web.redaction import mask_json
from hermes_web.workspace import Workspace
from sessions import layout, state_db, transcript
from sessions.messages import STRUCTURED, ChatMessage, parse_json
from sessions.outline import read_outline
from sessions.queries import Conversation
from sessions.state_db import IN_LIST, StateDb, as_list, quoted

VERSION = 1
FORMATS = ("markdown", "json")
_CHUNK = 100


def export(
    workspace: Workspace, conversation: Conversation, form: str, *, redact: bool = False
) -> Iterator[str]:
    """Yield one conversation in pieces, in one of `FORMATS`. With `redact`, secrets are masked."""
    mask = workspace.redactor.for_sending() if redact else str
    if form == "json":
        return _as_json(
            workspace, conversation, lambda value: mask_json(value, mask, ()) if redact else value
        )
    return _as_markdown(workspace, conversation, mask)


def export_many(workspace: Workspace, conversations: Iterable[Conversation]) -> Iterator[str]:
    """Yield the conversations as JSON Lines, one conversation a line."""
    for conversation in conversations:
        yield from export(workspace, conversation, "json")


def save_many(workspace: Workspace, conversations: Iterable[Conversation], file: Path) -> None:
    """Write `export_many` to a new file that only the user can read, and flush it to the disk.

    The file is whole or absent, and never replaces another.
    """
    check_new_file(file)
    with open(file, "x", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        try:
            stream.writelines(export_many(workspace, conversations))
            stream.flush()
            os.fsync(stream.fileno())
        except BaseException:
            with suppress(OSError):  # Closing writes the rest, which a full disk refuses again.
                stream.close()
            file.unlink()
            raise


def check_new_file(file: Path) -> None:
    """Raise whatever `save_many` would refuse this path with."""
    if os.path.lexists(file):
        raise Invalid(msg("%(path)s exists already. Choose another name for the export.", path=str(file)))
    if not os.access(file.absolute().parent, os.W_OK):
        raise Unwritable.because(PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(file)))


def file_name(conversation: Conversation, form: str) -> str:
    """Return a name for a download that is safe whatever the id holds."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", conversation.id)[:100] + (".json" if form == "json" else ".md")


def _as_markdown(
    workspace: Workspace, conversation: Conversation, mask: Callable[[str], str]
) -> Iterator[str]:
    labels = filter(None, [f"`{conversation.id}`", conversation.source, conversation.model])
    yield f"# {mask(conversation.title)}\n\n{' · '.join(labels)}\n"
    for message in transcript.read_whole(workspace, conversation):
        yield "\n" + "\n\n".join(_sections(message, mask)) + "\n"


def _sections(message: ChatMessage, mask: Callable[[str], str]) -> Iterator[str]:
    state = "" if message.state == "active" else message.state
    labels = [message.role.capitalize(), message.tool, f"{message.time:%Y-%m-%d %H:%M %z}", state]
    yield f"## {' · '.join(filter(None, labels))}"
    if message.reasoning:
        yield "\n".join(f"> {line}" for line in mask(message.reasoning).splitlines())
    if message.content:
        yield _fenced(mask(message.body)) if message.role == "tool" else mask(message.content)
    for call in message.calls:
        yield f"**{call.name}**\n\n{_fenced(mask(call.text))}"


def _fenced(text: str) -> str:
    """Return the text as a code block, whose fence is longer than any run of backticks in it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def _as_json(workspace: Workspace, conversation: Conversation, mask: Callable[[Any], Any]) -> Iterator[str]:
    """Yield every column of every row, on one line. Copies are kept, and name their original."""
    with state_db.connect(workspace.home) as db:
        sessions = [row for part in conversation.sessions for row in _rows(db, "sessions", [part])]
        for column in layout.prompt_columns(db):
            for row in sessions:
                if kept := db.rows(f"SELECT prompt FROM {layout.PROMPTS} WHERE hash = ?", row[column]):
                    row[column.removesuffix("_hash")] = kept[0][0]
        originals = read_outline(db, conversation.sessions).originals
        sql = f"SELECT id FROM messages WHERE session_id {IN_LIST} ORDER BY id"
        ids = [row[0] for row in db.rows(sql, as_list(conversation.sessions))]
    head = {
        "version": VERSION,
        "id": conversation.id,
        "title": mask(conversation.title),
        "sessions": mask(sessions),
    }
    yield _dump(head)[:-1] + ', "messages": ['
    separator = ""
    for start in range(0, len(ids), _CHUNK):
        with state_db.connect(workspace.home) as db:
            rows = _rows(db, "messages", ids[start : start + _CHUNK])
        for row in rows:
            if isinstance(row["content"], str) and row["content"].startswith(STRUCTURED):
                row["content"] = parse_json(row["content"].removeprefix(STRUCTURED))
            row["tool_calls"] = parse_json(row["tool_calls"]) if row["tool_calls"] else None
            yield separator + _dump(mask(row) | {"copy_of": originals.get(row["id"])})
            separator = ", "
    yield "]}\n"


def _rows(db: StateDb, table: str, ids: Iterable[object]) -> list[dict[str, Any]]:
    names = sorted(db.columns(table))
    sql = f"SELECT {', '.join(map(quoted, names))} FROM {table} WHERE id {IN_LIST} ORDER BY id"
    return [dict(zip(names, row, strict=True)) for row in db.stored_rows(sql, as_list(ids))]


def _dump(value: Any) -> str:
    """Encode as JSON. A blob becomes hexadecimal, and a lone surrogate stays an escape."""
    return json.dumps(value, ensure_ascii=False, default=bytes.hex).encode(errors="backslashreplace").decode()
