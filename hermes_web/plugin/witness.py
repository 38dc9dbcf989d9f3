"""The hooks. They look at a file before a tool call and after it, and never write to it or lock it."""

import os
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from . import bulletin, calls, files, pins, spooling
from .calls import Arguments, FileEdit
from .files import Snapshot

FOLDER = "plugins/hermes-web"
BULLETIN = "hermes-web/bulletin.md"
MAX_BULLETIN = 4000
"""Characters."""
_MAX_TRACKED = 500

_Value = TypeVar("_Value")


@dataclass
class _Turn:
    is_curator: bool = False
    after_web: bool = False


@dataclass(eq=False)
class _Call:
    home: Path
    tool: str
    arguments: Arguments
    paths: list[str]
    before: Snapshot
    about: dict[str, object]


@dataclass
class _Task:
    session_id: str = ""
    thread: int = 0
    """A review shares its conversation's id, but not its thread."""
    running: list[_Call] = field(default_factory=list)


class Witness:
    """The hooks' state, for every conversation of a process. A task's hooks may come from several threads."""

    def __init__(self) -> None:
        self._turns: dict[str, _Turn] = {}
        self._tasks: dict[str, _Task] = {}
        self._lock = threading.Lock()

    def pre_llm_call(
        self, session_id: str = "", platform: str = "", is_first_turn: bool = False, **_: Any
    ) -> dict[str, str] | None:
        """Begin a turn, and give the bulletin to a conversation's first."""
        turn = self._get_or_add(self._turns, session_id, _Turn())
        turn.is_curator = platform == "curator"
        if turn.is_curator or _is_review():  # A review rereads the last turn, web pages included.
            return None
        turn.after_web = False
        return _bulletin() if is_first_turn else None

    def pre_api_request(self, task_id: str = "", session_id: str = "", **_: Any) -> None:
        task = self._get_or_add(self._tasks, task_id, _Task())
        task.session_id = session_id
        self._finish_memory_calls(task)
        task.running.clear()

    def pre_tool_call(
        self,
        tool_name: str,
        args: Arguments,
        task_id: str = "",
        session_id: str = "",
        tool_call_id: str = "",
        **_: Any,
    ) -> dict[str, str] | None:
        """Block a call that would harm a pinned entry, or else copy the files that it may write."""
        task = self._get_or_add(self._tasks, task_id, _Task())
        self._finish_memory_calls(task)
        task.session_id, task.thread = session_id or task.session_id, threading.get_ident()
        turn = self._get_or_add(self._turns, task.session_id, _Turn())
        turn.after_web |= calls.is_web_tool(tool_name)
        if tool_name not in calls.TOOLS or not (home := _home()):
            return None
        paths, objection = _check_call(home, tool_name, args)
        if objection:
            return {"action": "block", "message": objection}
        about: dict[str, object] = {
            "actor": "curator" if turn.is_curator else "review" if _is_review() else "agent",
            "session_id": task.session_id,
            "tool": tool_name,
            "call_id": tool_call_id,
            "after_web": turn.after_web,
            "began": time.time(),
        }
        if before := files.snapshot(home, paths):
            task.running.append(_Call(home, tool_name, dict(args), paths, before, about))
        return None

    def post_tool_call(
        self, tool_name: str, args: Arguments, result: object = None, task_id: str = "", **_: Any
    ) -> None:
        """Spool what a successful call changed."""
        task = self._tasks.get(task_id, _Task())
        # Hermes may have corrected the types of the other arguments meanwhile.
        same = [c for c in task.running if (c.tool, c.arguments.get("path")) == (tool_name, args.get("path"))]
        for call in same:
            task.running.remove(call)
        if same and calls.outcome(result) is not None:
            _finish(same[-1])

    def on_session_end(self, session_id: str = "", **_: Any) -> None:
        """Spool the memory calls still open. It fires after every turn, also an interrupted one."""
        for task in list(self._tasks.values()):
            if (task.session_id, task.thread) == (session_id, threading.get_ident()):
                self._finish_memory_calls(task)

    def _finish_memory_calls(self, task: _Task) -> None:
        """Spool the task's memory calls. They never run beside another call, so by now they have ended."""
        for call in [call for call in task.running if call.tool == "memory"]:
            task.running.remove(call)
            _finish(call)

    def _get_or_add(self, known: dict[str, _Value], key: str, new: _Value) -> _Value:
        """Return the value for a key, or add `new`. A gateway runs for months, so the oldest are dropped."""
        with self._lock:
            known[key] = known.pop(key, new)
            if len(known) > _MAX_TRACKED:
                del known[next(iter(known))]
            return known[key]


def _check_call(home: Path, tool: str, arguments: Arguments) -> tuple[list[str], str | None]:
    """Return the paths that the call may write, and the reason to refuse it, if there is one."""
    if tool == "skill_manage":
        return files.of_skill(home, arguments), None
    if tool == "memory":
        path = calls.store_of(arguments)
        return ([path], pins.objection_to_memory(home, path, arguments)) if path else ([], None)
    edits = _edits(home, tool, arguments)
    return [edit.path for edit in edits], pins.objection_to_edits(home, edits)


def _edits(home: Path, tool: str, arguments: Arguments) -> list[FileEdit]:
    folder = Path(os.environ.get("TERMINAL_CWD") or ".").expanduser().absolute()
    return [
        edit._replace(path=path)
        for edit in calls.file_edits(tool, arguments)
        if (path := calls.in_home(home, edit.path if edit.path.startswith("~") else str(folder / edit.path)))
    ]


def _finish(call: _Call) -> None:
    if (after := files.snapshot(call.home, call.paths)) is not None:
        about = {
            **call.about,
            "alone": _explains_change(call, after),
            "replaced": _replaced_positions(call, after),
        }
        spooling.append(call.home, about, call.before, after)


def _replaced_positions(call: _Call, after: Snapshot) -> list[tuple[int, int]]:
    """Return the positions, before and after, of each entry that the call named and replaced."""
    if call.tool != "memory":
        return []
    old, new = (calls.parse_entries(_text(seen.get(call.paths[0])) or "") for seen in (call.before, after))
    pairs = calls.replacements(old, calls.operations(call.arguments)).items()
    return [(old.index(was), new.index(now)) for now, was in pairs if was in old and now in new]


def _explains_change(call: _Call, after: Snapshot) -> bool:
    """Return whether the call accounts for all that changed. A person may have saved the file meanwhile."""
    old, new = (_text(snapshot.get(call.paths[0])) for snapshot in (call.before, after))
    if call.tool == "memory":
        expected = calls.replay(calls.parse_entries(old or ""), calls.operations(call.arguments))
        return expected == calls.parse_entries(new or "")
    is_skill = call.tool == "skill_manage"
    edits = [calls.skill_edit(call.arguments)] if is_skill else calls.file_edits(call.tool, call.arguments)
    try:
        return len(edits) > 1 or (edits[0].applied(old) or "").split() == (new or "").split()
    except ValueError:  # Hermes matched loosely, and has said that it wrote the file.
        return True


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="replace").replace("\r\n", "\n")


def _is_review() -> bool:
    origin = getattr(sys.modules.get("tools.skill_provenance"), "get_current_write_origin", str)()
    return threading.current_thread().name == "bg-review" or origin == "background_review"


def _home() -> Path | None:
    """Return the home, or None once the plugin is uninstalled or in a profile that is served without it."""
    asked = getattr(sys.modules.get("hermes_constants"), "get_hermes_home", None)
    home = Path(asked()).absolute() if asked else Path(__file__).parents[2]
    return home if (home / FOLDER / "plugin.yaml").exists() else None


def _bulletin() -> dict[str, str] | None:
    home = _home()
    if not home or not (home / BULLETIN).is_file() or (home / BULLETIN).is_symlink():
        return None
    with (home / BULLETIN).open(encoding="utf-8-sig", errors="replace") as file:
        published = file.read(MAX_BULLETIN + bulletin.STAMP_CHARS)
    text = bulletin.still_true(home, published)[:MAX_BULLETIN].strip()
    return {"context": text} if text else None
