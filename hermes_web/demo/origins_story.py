"""Conversations from before the first record: the source of some entries, and one that was lost."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

from hermes_web.demo import chats, state_db
from hermes_web.demo.memory_story import FIRST_DAY, Write
from hermes_web.demo.state_db import Chat, Said, Tool
from hermes_web.demo.step import Step
from hermes_web.timeline import attribution
from hermes_web.workspace import Workspace

_EARLIER = [
    Write(
        FIRST_DAY + 70,
        "memory",
        "",
        "The well pump must rest for twenty minutes between irrigation runs.",
        "The well pump overheated again. It needs twenty minutes off between runs.",
    ),
    Write(
        FIRST_DAY + 55, "memory", "", "Avoid deploying late on Fridays.", "Let's not ship on Friday evenings."
    ),
    Write(
        FIRST_DAY + 31,
        "memory",
        "late on Fridays",
        "Never deploy on Fridays: nobody is on call at the weekend.",
        "Make that no Friday deploys at all. Nobody is on call at the weekend.",
    ),
    Write(
        FIRST_DAY + 20,
        "user",
        "",
        "住在杭州，技术问题可以用中文回答。",
        "我住在杭州，技术问题用中文回答就行。",
    ),
    Write(FIRST_DAY + 9, "memory", "well pump", "", "Your notes are getting long. Drop what you can."),
]


def _hold_earlier(workspace: Workspace, now: datetime) -> None:
    """Stored last, since a step on their own days would start the history then."""
    for number, write in enumerate(_EARLIER):
        moment = now - timedelta(days=write.days_ago)
        action = "add" if not write.old_text else "replace" if write.content else "remove"
        given = {
            "action": action,
            "target": write.store,
            "old_text": write.old_text,
            "content": write.content,
        }
        call = Tool("memory", {key: value for key, value in given.items() if value}, {"success": True})
        lines: list[Said | Tool] = [
            chats.user(write.said),
            call,
            chats.agent("Done." if write.said.isascii() else "好的，记下了。"),
        ]
        session = f"{moment:%Y%m%d_%H%M%S}_e{number:05x}"
        state_db.store(workspace, Chat("", "cli", lines), session, moment)
        with closing(sqlite3.connect(workspace.home.state_db)) as db, db:
            db.execute("UPDATE sessions SET system_prompt = NULL WHERE id = ?", (session,))
    attribution.catch_up(workspace)


STEPS = [Step(0, _hold_earlier)]
