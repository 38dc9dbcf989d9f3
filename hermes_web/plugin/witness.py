"""Following each tool call from its start to its end, through Hermes's middleware or its hooks."""

import json
import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any, Literal, TypeVar

from . import features, files, spooling, status
from .events import Call, FileChange, FinishedCall, Turn, is_web_tool, parse_answer
from .evidence import Evidence, string_groups
from .status import catching

Mode = Literal["middleware", "hooks", "isolated"]
_MAX_TRACKED = 500
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


@dataclass
class _Conversation:
    turn: Turn | None = None
    is_curator: bool = False
    after_web: bool = False


@dataclass(eq=False)
class _Running:
    call: Call
    task_id: str
    thread: int
    all_skills: dict[str, frozenset[str]]
    skills: list[str]
    projects: dict[str, str]
    before: files.Snapshot


class Witness:
    """The plugin's state, for every conversation of a process. Any method may be called from any thread.

    No method raises on its own account: newer releases of Hermes block a call whose hook raises.
    """

    def __init__(self, mode: Mode = "middleware") -> None:
        self._mode = mode
        self._lock = threading.Lock()
        self._watchers: dict[Path, files.Watcher] = {}
        self._conversations: dict[str, _Conversation] = {}
        self._sessions: dict[str, str] = {}
        """By task. A review has its conversation's id, but a task of its own."""
        self._running: dict[_Running, None] = {}
        self._unsaid: dict[tuple[str, str], FinishedCall] = {}

    def pre_llm_call(self, **given: Any) -> dict[str, str] | None:
        """Begin a turn, and return the context to add to it."""
        parts = []
        with catching("turn"):
            if turn := self._begin_turn(given):
                for give in features.CONTEXT_GIVERS:
                    with catching(_name(give)):
                        parts.append(give(turn))
        text = "\n\n".join(part for part in parts if part and isinstance(part, str))
        return {"context": text} if text else None

    def tool_execution(self, next_call: Callable[[Any], Any], **given: Any) -> Any:
        """Run a call as Hermes's middleware, and return what the agent is to read."""
        running = None
        with catching("recording"):
            if call := self._describe(given):
                if reason := _refusal(call):
                    return json.dumps({"error": reason}, ensure_ascii=False)
                running = self._begin(call, given)
        try:
            result = next_call(given.get("args"))
        except BaseException:
            self._finish(running, None)
            raise
        return _amend(result, self._finish(running, result))

    def pre_tool_call(self, **given: Any) -> dict[str, str] | None:
        with catching("recording"):
            if call := self._describe(given):
                if reason := _refusal(call):
                    return {"action": "block", "message": reason}
                self._begin(call, given)
        return None

    def post_tool_call(self, **given: Any) -> None:
        with catching("recording"):
            done = self._finish(self._find(given), given.get("result"))
            if done and (done.notes or done.replacement):
                self._keep(self._unsaid, _call_key(given), done)

    def transform_tool_result(self, **given: Any) -> str | None:
        """Return the result with what the handlers had to say in `post_tool_call`, or None if nothing."""
        with catching("recording"):
            if self._mode == "isolated":  # Newer releases may ask this before `post_tool_call`.
                self.post_tool_call(**given)
            if done := self._unsaid.pop(_call_key(given), None):
                return str(_amend(given.get("result"), done))
        return None

    def pre_api_request(self, task_id: str = "", session_id: str = "", **_: Any) -> None:
        """Learn a task's conversation and finish its calls: 0.13 and 0.15 tell neither for every tool."""
        with catching("recording"):
            self._keep(self._sessions, task_id, session_id)
            for running in self._list_running():
                if running.task_id == task_id:
                    self._finish(running, None)

    def wrap_memory_tool(self, tool: Callable[..., Any]) -> Callable[..., Any]:
        """Return the memory tool with its calls followed. Up to 0.16, no hook can add to its result."""

        @wraps(tool)
        def followed(*arguments: Any, **named: Any) -> Any:
            result, me = tool(*arguments, **named), ("memory", threading.get_ident())
            own = [running for running in self._list_running() if (running.call.tool, running.thread) == me]
            return _amend(result, self._finish(own[-1] if own else None, result))

        return followed

    def _begin_turn(self, given: Mapping[str, Any]) -> Turn | None:
        if not (home := status.find_home()):
            return None
        with catching("status"):
            status.report(home, self._mode)
        session_id, platform = _text(given, "session_id"), _text(given, "platform")
        if _is_review() or given.get("parent_session_id") == session_id != "":
            return None  # It rereads the last turn, web pages included.
        self._keep(self._sessions, _text(given, "task_id"), session_id)
        message = given.get("user_message")
        if isinstance(message, list):  # Text beside pictures.
            message = "\n".join(_text(part, "text") for part in message if isinstance(part, Mapping))
        turn = Turn(
            home,
            session_id,
            message if isinstance(message, str) else "",
            bool(given.get("is_first_turn")),
            platform,
            str(given.get("sender_id") or ""),
            given.get("conversation_history") or (),
        )
        self._keep(self._conversations, session_id, _Conversation(turn, is_curator=platform == "curator"))
        return None if platform == "curator" else turn

    def _describe(self, given: Mapping[str, Any]) -> Call | None:
        """Return the call, or None if it is not to be followed."""
        tool, task_id, call_id = (_text(given, key) for key in ("tool_name", "task_id", "tool_call_id"))
        if not (home := status.find_home()):
            return None
        if call_id and self._mode == "middleware":  # Hermes may pass one call through the middleware twice.
            same = (task_id, call_id, tool)
            if any((r.task_id, r.call.call_id, r.call.tool) == same for r in self._list_running()):
                return None
        session_id = _text(given, "session_id") or self._sessions.get(task_id, "")
        conversation = self._conversations.get(session_id) or _Conversation()
        self._keep(self._conversations, session_id, conversation)
        conversation.after_web |= is_web_tool(tool)
        arguments = given.get("args")
        return Call(
            home,
            tool,
            dict(arguments) if isinstance(arguments, Mapping) else {},
            self._actor(conversation, task_id),
            session_id,
            call_id,
            conversation.after_web,
            time.time(),
            conversation.turn,
        )

    def _actor(self, conversation: _Conversation, task_id: str) -> str | None:
        if conversation.is_curator:
            return "curator"
        if self._mode != "isolated":
            return "review" if _is_review() else "agent"
        # In another process, all that shows of a review is a task that no message of the user began.
        return "agent" if task_id in self._sessions else "review" if conversation.turn else None

    def _begin(self, call: Call, given: Mapping[str, Any]) -> _Running:
        watcher = self._watchers.setdefault(call.home, files.Watcher(call.home))
        all_skills = watcher.list_skills()
        texts = Evidence(call).text_about("skills")
        skills = files.named_skills(all_skills, texts)
        if any("scripts" in text and files.SCRIPTS.search(text) for text in texts):
            skills.append("scripts")  # The home's scripts are watched like one more skill.
        projects = watcher.named_projects(texts)
        task_id, thread = _text(given, "task_id"), threading.get_ident()
        running = _Running(
            call, task_id, thread, all_skills, skills, projects, watcher.snapshot(skills, projects)
        )
        self._keep(self._running, running, None)
        return running

    def _find(self, given: Mapping[str, Any]) -> _Running | None:
        """Return the call that has ended. Up to 0.15 its id is not told when it begins."""
        call_id, strings = _text(given, "tool_call_id"), string_groups(given.get("args"))
        alike = [
            running
            for running in self._list_running()
            if (running.task_id, running.call.tool) == (_text(given, "task_id"), given.get("tool_name"))
            and running.call.call_id in ("", call_id)
        ]
        same = [running for running in alike if string_groups(running.call.arguments) == strings] or alike
        if same:
            same[-1].call = replace(same[-1].call, call_id=call_id)
        return same[-1] if same else None

    def _finish(self, running: _Running | None, result: object) -> FinishedCall | None:
        """Compare the files, let the handlers act, and spool what the call did."""
        with self._lock:
            if running is None or running not in self._running:
                return None
            del self._running[running]
        done = None
        with catching("recording"):
            done = self._compare(running, result)
            for handle in features.HANDLERS:
                with catching(_name(handle)):
                    handle(done)
            self._share(done)
            spooling.append(done.call, done.changes)
        return done

    def _compare(self, running: _Running, result: object) -> FinishedCall:
        call, watcher = running.call, self._watchers[running.call.home]
        before, after = dict(running.before), watcher.snapshot(running.skills, running.projects)
        # A call that named a skill in a word or two, and left it as it was, only looked at it.
        only_looked = running.skills and before == after and len(str(call.arguments)) < 40
        new_skills = [
            f"{folder}/{name}"
            for folder, names in ({} if only_looked else watcher.list_skills()).items()
            if names is not running.all_skills.get(folder)
            for name in names.difference(running.all_skills.get(folder, ()))
        ][: files.MAX_SKILLS]
        if new_skills:
            after = watcher.snapshot([*running.skills, *new_skills], running.projects)
        changed = files.differences(before, after)
        done = FinishedCall(call, result, before, {})
        if changed and not is_web_tool(call.tool):
            evidence, seconds = Evidence(call), time.time() - call.began
            wrote = done.answer.get("success") is not False and not done.answer.get("staged")
            for path, (old, new) in changed.items():
                judged = evidence.judge(path, old, new, seconds)
                done.changes[path] = judged if wrote else FileChange(old, new, suspected=judged.suspected)
            _credit_whole_skills(done, evidence, [*running.skills, *new_skills] if wrote else [])
        return done

    def _share(self, done: FinishedCall) -> None:
        """Show the call's writes to the calls that are still running, so that none of them claims one."""
        for path, change in done.changes.items():
            for other in self._list_running() if change.whole else ():
                if path.startswith("projects/") and path not in other.projects:
                    continue
                if other.call.home == done.call.home and other.before.get(path) == change.before:
                    if change.after is None:
                        other.before.pop(path, None)
                    else:
                        other.before[path] = change.after
                    if path.startswith(("skills/", "scripts/")) and not path.startswith(tuple(other.skills)):
                        other.before[path] = None

    def _list_running(self) -> list[_Running]:
        with self._lock:
            return list(self._running)

    def _keep(self, known: dict[_Key, _Value], key: _Key, value: _Value) -> None:
        """Store a value. A gateway runs for months, so the oldest are dropped."""
        with self._lock:
            known.pop(key, None)
            known[key] = value
            if len(known) > _MAX_TRACKED:
                del known[next(iter(known))]


def _credit_whole_skills(done: FinishedCall, evidence: Evidence, folders: list[str]) -> None:
    """Credit all the files of a skill that the call named and that came or went, as by a copy or a move."""
    for folder in folders:
        main = done.changes.get(f"{folder}/SKILL.md")
        came_or_went = main and main.suspected and None in (main.before, main.after)
        if main and came_or_went and (main.after is None or evidence.names(folder.rpartition("/")[2])):
            for path, change in done.changes.items():
                change.whole |= path.startswith(f"{folder}/")


def _refusal(call: Call) -> str | None:
    for guard in features.GUARDS:
        with catching(_name(guard)):
            if reason := guard(call):
                return reason
    return None


def _amend(result: Any, done: FinishedCall | None) -> Any:
    """Return the result with the handlers' notes. JSON stays JSON, since Hermes reads it too."""
    if not done:
        return result
    with catching("notes"):
        result, note = done.replacement or result, " ".join(done.notes)
        if note and isinstance(result, dict):
            return {**result, "hermes_web": note}
        if note and (answer := parse_answer(result)):
            return json.dumps({**answer, "hermes_web": note}, ensure_ascii=False)
        if note and isinstance(result, str):
            return f"{result}\n\n{note}"
    return result


def _is_review() -> bool:
    origin = getattr(sys.modules.get("tools.skill_provenance"), "get_current_write_origin", str)()
    return threading.current_thread().name == "bg-review" or origin == "background_review"


def _call_key(given: Mapping[str, Any]) -> tuple[str, str]:
    return _text(given, "task_id"), _text(given, "tool_call_id")


def _name(feature: Callable[..., object]) -> str:
    return feature.__module__.rpartition(".")[2]


def _text(given: Mapping[str, Any], key: str) -> str:
    value = given.get(key)
    return value if isinstance(value, str) else ""
