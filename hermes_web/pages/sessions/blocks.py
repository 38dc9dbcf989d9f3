"""Arranging messages for the page: each tool call with its result, folded unless it matters."""

from collections.abc import Sequence
from dataclasses import dataclass

from hermes_web.message import Message, msg
from hermes_web.text.snippet import opening
from sessions.content import ToolCall, parse_json
from sessions.messages import ChatMessage, exchanges

_WRITES = {"memory": msg("Memory write"), "skill_manage": msg("Skill write")}


@dataclass(frozen=True)
class Step:
    """A call, its result, or both."""

    call: ToolCall | None
    result: ChatMessage | None
    is_open: bool

    @property
    def tool(self) -> str:
        return self.call.name if self.call else self.result.tool if self.result else ""

    @property
    def preview(self) -> str:
        return opening(self.call.text if self.call else self.result.body if self.result else "", 140)

    @property
    def write(self) -> Message | None:
        return _WRITES.get(self.tool) if self.call else None

    @property
    def outcome(self) -> str:
        """`failed`, `staged` for a write that waits for approval, or nothing."""
        answer = parse_json(self.result.content) if self.result else None
        if not isinstance(answer, dict):
            return ""
        failed = answer.get("error") or answer.get("success") is False or answer.get("exit_code")
        return "failed" if failed else "staged" if answer.get("staged") else ""


@dataclass(frozen=True)
class Block:
    message: ChatMessage
    steps: Sequence[Step]

    @property
    def is_spoken(self) -> bool:
        return self.message.role != "tool" and bool(self.message.content.strip() or not self.steps)


def arrange(messages: Sequence[ChatMessage], focus: int | None) -> list[Block]:
    results = {id(call): result for _, call, result in exchanges(messages) if result}
    paired = {result.id for result in results.values()}

    def step(message: ChatMessage, call: ToolCall) -> Step:
        result = results.get(id(call))
        return Step(call, result, focus in (message.id, result.id if result else message.id))

    return [
        Block(message, [Step(None, message, message.id == focus)])
        if message.role == "tool"
        else Block(message, [step(message, call) for call in message.calls])
        for message in messages
        if message.id not in paired
    ]
