"""The demo's conversations: one behind each memory write, some longer ones, and a cron job."""

from datetime import datetime
from functools import partial

from hermes_web.demo import chats, state_db
from hermes_web.demo.memory_story import FIRST_DAY, WRITES, Write
from hermes_web.demo.state_db import Chat, Said, Tool
from hermes_web.demo.step import Step
from hermes_web.workspace import Workspace

_ANSWERS = {
    "add": ("Noted. I'll remember that in later conversations too.", "记下了，以后的对话里我也会记得。"),
    "replace": ("I've updated my notes to match.", "已经更新了我的笔记。"),
    "remove": (
        "Done. I also removed a note that no longer seemed to apply.",
        "好了，还删掉了一条过时的笔记。",
    ),
}


def _behind(write: Write, workspace: Workspace, moment: datetime) -> None:
    """Stories play in the order of their names, so this prompt has the memory from before the write."""
    action = "add" if not write.old_text else "replace" if write.content else "remove"
    arguments = {
        "action": action,
        "target": write.store,
        "old_text": write.old_text,
        "content": write.content,
    }
    in_chinese = not write.said.isascii()
    lines: list[Said | Tool] = [
        chats.user(write.said),
        Tool(
            "memory",
            {key: value for key, value in arguments.items() if value},
            {"success": True, "target": write.store},
        ),
        chats.agent(_ANSWERS[action][in_chinese]),
    ]
    chat = Chat("", "weixin" if in_chinese else "cli", lines)
    state_db.store(workspace, chat, write.session_id(moment) or "", moment)


def _hold(chat: Chat, workspace: Workspace, moment: datetime) -> None:
    state_db.store(workspace, chat, f"{moment:%Y%m%d_%H%M%S}_{len(chat.title) * 0x1F3A7:06x}", moment)


STEPS = [
    *(Step(write.days_ago, partial(_behind, write)) for write in WRITES if write.said),
    *(Step(days_ago, partial(_hold, chat)) for days_ago, chat in chats.CHATS.items()),
    *(Step(day + 0.5, partial(_hold, chats.frost_check(day))) for day in range(0, FIRST_DAY - 1, 3)),
]
