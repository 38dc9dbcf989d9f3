"""Reading conversations for what may teach a lesson: corrections, and errors that follow a skill.

No index and no model is needed for this.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from hermes_web.text.fold import well_formed
from hermes_web.upkeep.lessons import signals
from hermes_web.workspace import Workspace
from sessions import messages, queries, state_db
from sessions.chains import Chains, read_chains
from sessions.messages import ChatMessage
from sessions.outline import read_outline
from sessions.state_db import IN_LIST, NoDatabase, StateDb, as_list

Kind = Literal["correction", "failure", "marked"]
"""`marked` is a message of the agent's that the user called wrong."""

SKILL_REACH = 3
"""For how many turns a skill counts as loaded just before."""
HERMES_PREFIXES = ("[SYSTEM:", "[System:", "[System note:", "[IMPORTANT:", "[Your active task list")
# How a slash command hands a skill to the model. Checked against Hermes 0.19.
_INVOKED = '[IMPORTANT: The user has invoked the "'
_INSTRUCTION = "alongside the skill invocation: "
_ERROR = r"(?i)error|fail|denied|refused|not found|no such|cannot|missing|fatal|invalid|错误|失败"
BOOKKEEPING_TOOLS = (
    "memory",
    "todo",
    "clarify",
    "session_search",
    "skills_list",
    "skill_view",
    "skill_manage",
)


@dataclass(frozen=True)
class Exchange:
    """A message that may teach a lesson, with what surrounds it. Its texts are whole, and not masked."""

    message: ChatMessage
    kind: Kind
    context: Sequence[ChatMessage | None]
    """The request, the agent's reply to it, its last call for it, and its answer to `message`."""
    loads: Mapping[str, int]
    """The skills that were loaded just before, each with the message that holds its text."""

    @property
    def session_id(self) -> str:
        return self.message.session_id

    @property
    def message_id(self) -> int:
        return self.message.id

    @property
    def time(self) -> float:
        return self.message.timestamp

    @property
    def skills(self) -> list[str]:
        return list(self.loads)

    @property
    def request(self) -> str:
        return self.texts.request

    @property
    def reply(self) -> str:
        return self.texts.reply

    @property
    def text(self) -> str:
        return self.texts.text

    @property
    def after(self) -> str:
        return self.texts.after

    @cached_property
    def texts(self) -> signals.Texts:
        request, reply, acted, after = self.context
        return signals.Texts(
            own_words(request) if request else "",
            reply.content if reply else "",
            error_line(self.message) if self.kind == "failure" else self.message.body.strip(),
            after.content if after else "",
            "\n".join(_command(call) for call in acted.calls) if acted else "",
        )


@dataclass
class Turn:
    """A message of the user's, and all that the agent did about it."""

    start: int
    request: ChatMessage | None = None
    events: list[ChatMessage] = field(default_factory=list)

    @property
    def answers(self) -> list[ChatMessage]:
        return [event for event in self.events if event.role == "assistant" and event.content.strip()]

    @property
    def last_action(self) -> ChatMessage | None:
        acting = (e for e in reversed(self.events) if any(c.name not in BOOKKEEPING_TOOLS for c in e.calls))
        return next(acting, None)

    @cached_property
    def loads(self) -> list[tuple[str, ChatMessage]]:
        """Each skill that was loaded, with the message that holds its text."""
        found = []
        if self.request and self.request.content.startswith(_INVOKED):
            found.append((self.request.content.removeprefix(_INVOKED).partition('"')[0], self.request))
        for _, call, result in messages.exchanges(self.events):
            if call.name == "skill_view" and isinstance(call.arguments, dict) and result:
                name = call.arguments.get("name")
                if (
                    isinstance(name, str)
                    and not call.arguments.get("file_path")
                    and succeeded(result.content)
                ):
                    found.append((well_formed(name).strip("/ ").rpartition("/")[2], result))
        return found


def since(workspace: Workspace, after: int = 0, *, limit: int | None = None) -> list[Exchange]:
    """Return the first `limit` candidate corrections whose message id is above `after`, oldest first.

    Only the user's own conversations are read. Raises `Refusal` if they cannot be.
    """
    found: list[Exchange] = []
    with suppress(NoDatabase), state_db.connect(workspace.home) as db:
        chains, seen = read_chains(db), set()
        sql = "SELECT session_id, min(id) FROM messages WHERE id > ? AND role = 'user' GROUP BY 1 ORDER BY 2"
        for session, first in db.rows(sql, after):
            if limit is not None and sum(one.message_id < first for one in found) >= limit:
                break
            for conversation in queries.read_some(db, chains, [session]):
                if conversation.kind == "own" and conversation.id not in seen:
                    seen.add(conversation.id)
                    turns = read_turns(db, chains, conversation.id)
                    found += corrections(turns, after + 1)
    return sorted(found, key=lambda one: one.message_id)[:limit]


def read_turns(db: StateDb, chains: Chains, conversation: str, start: int = 0) -> list[Turn]:
    """Read a conversation from the message `start` on, without copies and what the user took back."""
    ids = [number for number in read_outline(db, chains.chain(conversation)).ids if number >= start]
    kept = (one for one in messages.read(db, ids) if one.state != "undone" and not one.is_summary)
    turns = split_turns(kept)
    if (origin := chains.origin(conversation)) and origin.relation == "branch":
        # A branch starts with a copy of its parent, in which nothing was said a second time.
        sql = f"SELECT {messages.RAW_TEXT} FROM messages WHERE role = 'user' AND session_id {IN_LIST}"
        copied = {messages.checksum(*row) for row in db.rows(sql, as_list(chains.chain(origin.parent)))}
        own = (at for at, turn in enumerate(turns) if turn.request and turn.request.checksum not in copied)
        return turns[max(next(own, len(turns)) - 1, 0) :]
    return turns


def split_turns(said: Iterable[ChatMessage]) -> list[Turn]:
    turns: list[Turn] = []
    for message in said:
        if message.role == "user" and (message.content.startswith(_INVOKED) or own_words(message)):
            turns.append(Turn(message.id, message))
        elif message.role in ("assistant", "tool"):
            turns = turns or [Turn(message.id)]
            turns[-1].events.append(message)
    return turns


def corrections(turns: Sequence[Turn], start: int = 0, marked: Collection[int] = ()) -> Iterator[Exchange]:
    """Yield the messages from `start` on that may correct the agent, and the `marked` ones."""
    for at, turn in enumerate(turns):
        if turn.request and turn.request.id >= start:
            before = turns[at - 1] if at else Turn(0)
            reply, after = next(reversed(before.answers), None), next(reversed(turn.answers), None)
            context = (before.request, reply, before.last_action, after)
            loads = _loaded(turns[max(at - SKILL_REACH, 0) : at])
            exchange = Exchange(turn.request, "correction", context, loads)
            is_answer = bool(before.events) and not turn.request.content.startswith(_INVOKED)
            if turn.request.id in marked or (is_answer and exchange.texts.weight >= signals.CANDIDATE):
                yield exchange
        for event in turn.events:
            if event.id in marked and event.id >= start:
                loads = _loaded(turns[max(at + 1 - SKILL_REACH, 0) : at + 1], event.id)
                yield Exchange(event, "marked", (turn.request, event, turn.last_action, None), loads)


def failures(turns: Sequence[Turn], start: int = 0) -> Iterator[Exchange]:
    """Yield the tool errors from `start` on that came soon after a skill was loaded."""
    for at, turn in enumerate(turns):
        for made, call, result in messages.exchanges(turn.events):
            if not result or result.id < start or call.name in BOOKKEEPING_TOOLS:
                continue
            loads = _loaded(turns[max(at + 1 - SKILL_REACH, 0) : at + 1], result.id)
            if loads and not succeeded(result.content) and error_line(result):
                yield Exchange(result, "failure", (turn.request, None, made, None), loads)


def own_words(message: ChatMessage) -> str:
    """Return what the user typed, which is nothing if Hermes wrote the message in their name."""
    text = message.content.strip()
    if text.startswith(_INVOKED):
        return text.partition(_INSTRUCTION)[2].partition("\n\n[Runtime note:")[0]
    return "" if text.startswith(HERMES_PREFIXES) else text


def succeeded(result: str) -> bool:
    """Return whether a tool's result reports no error."""
    answer = _answer(result)
    if answer is None:
        return not result.startswith("Error")
    return not (answer.get("error") or answer.get("success") is False or answer.get("exit_code"))


def error_line(result: ChatMessage) -> str:
    """Return the line of a failed call's result that says what went wrong, or nothing if none does."""
    answer = _answer(result.content) or {"error": result.content}
    if isinstance(error := answer.get("error"), str) and error.strip():
        return well_formed(error.strip().splitlines()[0])
    lines = well_formed(str(answer.get("output") or "")).strip().splitlines()[-20:]
    return next((line.strip() for line in reversed(lines) if re.search(_ERROR, line)), "".join(lines[-1:]))


def loaded_text(message: ChatMessage) -> str:
    """Return a skill's text as this message handed it to the agent, or nothing if it is not there."""
    if message.role == "user":
        return message.content.partition("\n")[2].partition("\n[Skill directory:")[0].split(_INSTRUCTION)[0]
    content = (_answer(message.content) or {}).get("content")
    return well_formed(content) if isinstance(content, str) else ""


def _answer(result: str) -> dict[str, object] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(answer := json.JSONDecoder().raw_decode(result)[0], dict):
            return answer
    return None


def _loaded(turns: Sequence[Turn], before: float = float("inf")) -> dict[str, int]:
    return {name: message.id for turn in turns for name, message in turn.loads if message.id < before}


def _command(call: messages.ToolCall) -> str:
    command = call.arguments.get("command") if isinstance(call.arguments, dict) else None
    return well_formed(command) if isinstance(command, str) else call.text
