"""Telling the user through `hermes send` what cannot wait for their next visit, and the weekly report.

Off until a target is set. The settings stay in the data folder, so neither sync nor the agent's edits of the
home can point the messages elsewhere.
"""

import gettext
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from functools import partial
from pathlib import Path

import hermes_web
from hermes_web import data_folder
from hermes_web.errors import Invalid, NotFound, Refusal, Unavailable
from hermes_web.fs import locked
from hermes_web.hermes import install
from hermes_web.inbox import broken_pins, changes, held_back
from hermes_web.inbox_items import Item
from hermes_web.message import Message, msg, msg_n
from hermes_web.stored.json_files import StateFile
from hermes_web.upkeep.assist.dialogue import clip
from hermes_web.upkeep.lessons import queries as lessons
from hermes_web.upkeep.report import weekly
from hermes_web.workspace import Workspace

FORMAT = 1
MIN_SECONDS_APART, MAX_PER_DAY = 3600, 4
_DAY = 86_400
_RISKS = ("pin_broken", "home_wiped", "secret", "lost_text")
_SOURCES = (broken_pins.BROKEN_PINS, held_back.LOSSES, changes.UNREVIEWED)
_MAX_LINES, _LINE_CHARS, _MAX_EXAMINED = 8, 200, 100
_TIMEOUT = 90
_TARGET = re.compile(r"[A-Za-z][\w-]{0,40}(:\S{1,200})?", re.ASCII)


@dataclass(frozen=True)
class Settings:
    target: str = ""
    """As `hermes send --to` takes it. Empty is off."""
    urgent: bool = True
    weekly: bool = False
    language: str = "en"
    """A catalogue's name, such as zh_Hans."""


@dataclass(frozen=True)
class State:
    told: list[str] = field(default_factory=list)
    """The ids of what still waits and needs no notice, or has had one."""
    attempts: list[float] = field(default_factory=list)
    reported: float = 0.0
    problem: str = ""
    """Why the last attempt failed."""

    def may_send(self) -> bool:
        ages = [age for attempt in self.attempts if 0 <= (age := time.time() - attempt) < _DAY]
        return len(ages) < MAX_PER_DAY and min(ages, default=_DAY) >= MIN_SECONDS_APART


def read_settings(workspace: Workspace) -> Settings:
    return _settings_file(workspace).read_or(lambda fields: Settings(**fields), Settings())


def read_state(workspace: Workspace) -> State:
    return _state_file(workspace).read_or(lambda fields: State(**fields), State())


def check_target(target: str) -> None:
    if target and not (_TARGET.fullmatch(target) and target.isprintable()):
        raise Invalid(
            msg("Give a target such as telegram or discord:#ops. “hermes send --list” names yours.")
        )


def save_settings(workspace: Workspace, settings: Settings) -> None:
    """Store the settings. What waits already when notices are switched on is not sent."""
    check_target(settings.target)
    with locked(workspace.folder / "notices.lock"):
        old, state = read_settings(workspace), replace(read_state(workspace), problem="")
        if settings.target and not (old.target and old.urgent):
            state = replace(state, told=list(_watched(workspace)))
        if not (old.target and old.weekly):
            state = replace(state, reported=time.time())
        _state_file(workspace).write(asdict(state))
        _settings_file(workspace).write(asdict(settings))


def send_test(workspace: Workspace) -> None:
    """Send one fixed sentence. Raises `Unavailable`."""
    if not (settings := read_settings(workspace)).target:
        raise Invalid(msg("Notices are off. Set a target first."))
    _send(workspace, settings, _translator(settings)(msg("This is a test of hermes-web's notices.")))


def send_due(workspace: Workspace) -> None:
    """Send at most one message. What the rate limit or a failure holds back goes with a later one."""
    if not read_settings(workspace).target:
        return
    with locked(workspace.folder / "notices.lock", 0):
        settings, state, now = read_settings(workspace), read_state(workspace), time.time()
        if not (settings.target and state.may_send()):
            return
        say = _translator(settings)
        text, told = _urgent_text(workspace, state, say) if settings.urgent else ("", state.told)
        after = replace(state, told=told)
        if not text and settings.weekly and now - state.reported >= weekly.DAYS * _DAY:
            report = weekly.build(workspace, weekly.parse_last_day("") - timedelta(1))
            text, after = weekly.as_markdown(report, say=say), replace(after, reported=now)
        if text:
            state = replace(state, attempts=[*state.attempts, now][-MAX_PER_DAY:])
            _state_file(workspace).write(asdict(state))  # First, so that a crash counts against the limit.
            try:
                _send(workspace, settings, text)
                after = replace(after, attempts=state.attempts, problem="")
            except Refusal as refusal:
                after = replace(state, problem=str(refusal))
        if data_folder.is_open(workspace.folder):
            _state_file(workspace).write(asdict(after))


def _watched(workspace: Workspace) -> dict[str, Callable[[], Iterator[Message]]]:
    """Return, by id, a function that yields the line about each thing that may deserve one."""

    def line_of(item: Callable[[], Item]) -> Iterator[Message]:
        with suppress(NotFound):
            found = item()
            if risk := next((risk for risk in found.risks if risk.code in _RISKS), None):
                yield msg("%(label)s: %(text)s", label=risk.label, text=found.summary)

    def lesson_line(group: lessons.Group) -> Iterator[Message]:
        for lesson in lessons.describe(workspace, [group], latest=1):
            yield msg("A lesson came back: %(text)s", text=lesson.title)

    # The fix is part of the id, so that a lesson is told once for each fix that did not hold.
    reopened: dict[str, Callable[[], Iterator[Message]]] = {
        f"lesson-{group.id}-{group.decision.fix.time}": partial(lesson_line, group)
        for group in lessons.groups(workspace)
        if group.state == "reopened" and group.decision.fix
    }
    return reopened | {
        item_id: partial(line_of, partial(source.describe, workspace, item_id))
        for source in _SOURCES
        for item_id in source.waiting(workspace)
    }


def _urgent_text(workspace: Workspace, state: State, say: weekly.Translate) -> tuple[str, list[str]]:
    """Return one message about all that is new, or nothing, and the ids that are then dealt with."""
    watched, told, mask = _watched(workspace), set(state.told), workspace.redactor.for_sending()
    new = [key for key in watched if key not in told][:_MAX_EXAMINED]
    lines = [f"- {clip(mask(say(line)), _LINE_CHARS)}" for key in new for line in watched[key]()]
    if (more := len(lines) - _MAX_LINES) > 0:
        lines[_MAX_LINES:] = [say(msg_n("And %(count)s more.", "And %(count)s more.", more))]
    text = "\n".join([say(msg("Something in hermes-web needs a look:")), *lines]) if lines else ""
    return text, [key for key in watched if key in told or key in new]


def _send(workspace: Workspace, settings: Settings, text: str) -> None:
    mask, text = workspace.redactor.for_sending(), workspace.log.tombstones().scrubber().text(text)
    # Hermes attaches the file that follows "MEDIA:", and the agent wrote some of this text. It also drops
    # markers in double brackets before it looks, which could join that word up again.
    text = re.sub(r"(?i)(?<=media)(?=\W{0,3}:)|(?<=\[)(?=\[)", " · ", mask(text))
    arguments = ["send", f"--to={settings.target}", "--file=-", "--quiet"]
    try:
        done = install.run(workspace.home, arguments, text.encode(errors="replace"), _TIMEOUT)
        if done.returncode == 0:
            return
        cause = (done.stdout + done.stderr).decode(errors="replace").strip().rpartition("\n")[2]
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    raise Unavailable(
        msg(
            "“hermes send” failed (%(cause)s). Check the target, and that your Hermes has this command.",
            cause=clip(mask(cause), _LINE_CHARS),
        )
    )


def _translator(settings: Settings) -> weekly.Translate:
    folder = Path(hermes_web.__file__).parent / "locale"
    catalogue = gettext.translation("django", folder, [settings.language], fallback=True)
    return lambda message: message.render(catalogue.gettext, catalogue.ngettext)


def _settings_file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "notices.json", FORMAT)


def _state_file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "notices-sent.json", FORMAT)
