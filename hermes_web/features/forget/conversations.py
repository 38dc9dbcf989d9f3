"""Hermes's database of conversations, and our index of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hermes_web.features.forget.excerpts import excerpt
from hermes_web.features.forget.place import Copy, Job
from hermes_web.message import Message, msg
from hermes_web.text.scrub import Scrubber
from hermes_web.workspace import Workspace
from sessions import scrubbing, state_db
from sessions.index import refresh
from sessions.state_db import NoDatabase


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
                is_message = row.table == "messages"
                for name in (
                    [row.session] if is_message else [f"{row.table}.{column}" for column in row.cells]
                ):
                    if name not in copies:
                        shown = excerpt(scrubber, row.text)
                        copies[name] = Copy(
                            scrubber.text(name), 0, shown, "messages" if is_message else "times"
                        )
                    copies[name] = replace(copies[name], count=copies[name].count + 1)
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
