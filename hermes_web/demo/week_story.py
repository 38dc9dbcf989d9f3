"""A week in which the same subjects keep coming up, for the report."""

from datetime import datetime
from functools import partial

from hermes_web.demo import state_db
from hermes_web.demo.chats import agent, user
from hermes_web.demo.state_db import Chat
from hermes_web.demo.step import Step
from hermes_web.workspace import Workspace

_EXCHANGES = {
    5.3: (
        "Is a heat pump worth it for the south house?",
        "Probably, if it replaces the oil burner. What do you burn?",
    ),
    4.4: ("番茄叶子上有白粉病，该怎么处理？", "先摘掉病叶，加强通风，再看要不要喷药。"),
    3.5: (
        "What size of heat pump would the installer quote for?",
        "Ask for the heat loss figure behind each quote.",
    ),
    2.6: ("白粉病好像传到黄瓜那边了。", "把两边的工具分开用，每天早上检查叶背。"),
    1.7: (
        "Draft a note asking the installer how loud the heat pump is.",
        "“How loud is it at five metres, at night?”",
    ),
    0.8: ("通风以后白粉病少多了。", "很好，再观察一周。"),
}


def _hold(question: str, answer: str, workspace: Workspace, moment: datetime) -> None:
    chat = Chat("", "cli" if question.isascii() else "weixin", [user(question), agent(answer)])
    state_db.store(workspace, chat, f"{moment:%Y%m%d_%H%M%S}_7a11ed", moment)


STEPS = [Step(days_ago, partial(_hold, *exchange)) for days_ago, exchange in _EXCHANGES.items()]
