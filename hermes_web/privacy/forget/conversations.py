"""Hermes's database of conversations, and our index of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hermes_web.message import Message, msg
from hermes_web.privacy.forget.excerpts import excerpt
from hermes_web.privacy.forget.place import Copy, Job
from hermes_web.text import secrets
from hermes_web.text.scrub import Scrubber
from hermes_web.workspace import Workspace
from sessions import scrubbing, state_db
from sessions.index import refresh
from sessions.state_db import NoDatabase, StateDb

_COLUMNS = {
    "sessions.title": msg("Titles"),
    "sessions.system_prompt": msg("Memory that conversations started with"),
}


class Conversations:
    key = "conversations"
    label = msg("Conversations (state.db)")
    unseen: Message | None = msg(
        "Deleted messages linger in its free space and search indexes, so the file is rewritten. "
        "Hermes must be stopped for this."
    )

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        """One copy for the messages of each conversation, and one for each other column."""
        copies: dict[str, Copy] = {}
        with suppress(NoDatabase), state_db.connect(workspace.home) as db:
            for row in scrubbing.rows_holding(db, scrubber):
                for name in (
                    [row.session] if row.table == "messages" else [f"{row.table}.{c}" for c in row.cells]
                ):
                    known = copies.get(name) or _first_copy(db, row, name, scrubber)
                    copies[name] = replace(known, count=known.count + 1)
        return iter(copies.values())

    def clean(self, workspace: Workspace, job: Job) -> None:
        with suppress(NoDatabase):
            scrubbing.scrub(workspace, job.scrubber)


class SearchIndex:
    key = "index"
    label = msg("The search index of hermes-web")
    unseen: Message | None = msg("It holds the words of conversations, so it is deleted and built again.")

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return iter(())

    def clean(self, workspace: Workspace, job: Job) -> None:
        refresh.rebuild_later(workspace)


def _first_copy(db: StateDb, row: scrubbing.Row, name: str, scrubber: Scrubber) -> Copy:
    column = next(iter(row.cells)) if row.table == "messages" else name.partition(".")[2]
    shown = excerpt(scrubber, row.text(column))
    if row.table != "messages":
        return Copy(name, 0, shown, title=_COLUMNS.get(name, ""))
    title = db.select("sessions", {"title": "''"})
    titles = [
        secrets.mask(scrubber.text(text))
        for (text,) in db.rows(f"SELECT {title} FROM sessions WHERE id = ?", name)
    ]
    return Copy(scrubber.text(name), 0, shown, "messages", "".join(titles))
