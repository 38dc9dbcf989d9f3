"""A password and a phone number in a conversation, for the page of secrets."""

from datetime import datetime

from hermes_web.demo import state_db
from hermes_web.demo.chats import agent, terminal, user
from hermes_web.demo.state_db import Chat
from hermes_web.demo.step import Step
from hermes_web.workspace import Workspace

_PASSWORD = "quince-Ladder-" + "47"
_GATEWAY = Chat(
    "Reconnect the irrigation gateway",
    "cli",
    [
        user(f"灌溉网关又掉线了。管理员密码是 {_PASSWORD}，帮我重启一下。"),
        terminal(f"curl -u admin:{_PASSWORD} http://gateway.local/restart", "restarting"),
        agent("网关已经重启，六个阀门都回来了。"),
        user("If it drops again, the installer's phone is 202-555-0147."),
        agent("I will remind you to call if it does."),
    ],
)


def _chat(workspace: Workspace, moment: datetime) -> None:
    state_db.store(workspace, _GATEWAY, f"{moment:%Y%m%d_%H%M%S}_9a7e3c", moment)


STEPS = [Step(17.4, _chat)]
