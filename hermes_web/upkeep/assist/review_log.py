"""What is stored about reviews of new conversations: the schedule, how far they got, and each run.

The text that a run sent is a file of its own among the proposals, so that forget and delete reach it.
"""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from hermes_web.errors import Invalid
from hermes_web.fs import make_folder
from hermes_web.llm.endpoint import Endpoint
from hermes_web.message import msg
from hermes_web.stored.json_files import Fields, StateFile
from hermes_web.workspace import Workspace
from sessions import proposed

FORMAT = 1
KEPT_RUNS = 10
SENT = "sent-*"


@dataclass(frozen=True)
class Schedule:
    hours: int = 0
    """Between runs. 0 is off."""
    tokens: int = 20_000
    """The budget of one run, scheduled or not."""
    endpoint: str = ""
    """The id of the model that the user agreed to. No other is asked while they are away."""

    def __post_init__(self) -> None:
        if not 0 <= self.hours <= 720:
            raise Invalid(msg("The hours between reviews must be from 1 to 720, or 0 for no schedule."))
        if not 5000 <= self.tokens <= 200_000:
            raise Invalid(msg("The token budget must be from 5,000 to 200,000."))

    def is_paused(self, endpoint: Endpoint | None) -> bool:
        return bool(self.hours) and (endpoint is None or endpoint.id != self.endpoint)


@dataclass(frozen=True)
class Run:
    started: float
    model: str
    messages: int
    tokens: int
    is_estimate: bool = True
    """The provider did not say how many tokens it counted."""
    proposals: int = 0
    left_out: int = 0
    error: str | None = "unfinished"
    """A refusal's code."""

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.started).astimezone()


@dataclass(frozen=True)
class Progress:
    after: int = 0
    """The id of the last message that was reviewed."""
    runs: tuple[Run, ...] = ()
    """Latest first."""

    def is_due(self, schedule: Schedule) -> bool:
        waited = abs(time.time() - self.runs[0].started) if self.runs else float("inf")
        return 0 < schedule.hours * 3600 <= waited


@dataclass(frozen=True)
class Sent:
    texts: Sequence[str]
    sessions: Sequence[str]
    cause: str = ""
    """Why the run failed. It is kept here, since a provider's words may repeat the text."""


def read_schedule(workspace: Workspace) -> Schedule:
    """Return the schedule, which is off if its file is damaged."""
    try:
        return _schedule_file(workspace).read_or(lambda fields: Schedule(**fields), Schedule())
    except Invalid:
        return Schedule()


def save_schedule(workspace: Workspace, schedule: Schedule) -> None:
    _schedule_file(workspace).write(asdict(schedule))


def read_progress(workspace: Workspace) -> Progress:
    def parse(fields: Fields) -> Progress:
        return Progress(int(fields["after"]), tuple(Run(**run) for run in fields["runs"]))

    return _progress_file(workspace).read_or(parse, Progress())


def save_run(workspace: Workspace, before: Progress, run: Run, after: int | None = None) -> None:
    """Add the run to the progress that it started from, and drop the texts of runs no longer listed."""
    now = Progress(before.after if after is None else after, (run, *before.runs)[:KEPT_RUNS])
    _progress_file(workspace).write(asdict(now))
    listed = {_sent_file(workspace, run).path for run in now.runs}
    for file in set(proposed.folder(workspace).glob(f"{SENT}.json")) - listed:
        file.unlink(missing_ok=True)


def read_sent(workspace: Workspace, run: Run) -> Sent | None:
    """Return what the run sent, or None if that went with a conversation or a forget."""
    return _sent_file(workspace, run).read_or(lambda fields: Sent(**fields), None)


def save_sent(workspace: Workspace, run: Run, sent: Sent) -> None:
    make_folder(proposed.folder(workspace))
    _sent_file(workspace, run).write(asdict(sent))


def add_cause(workspace: Workspace, run: Run, cause: str) -> None:
    """Note why the run failed, unless its text was removed meanwhile."""
    if sent := read_sent(workspace, run):
        save_sent(workspace, run, replace(sent, cause=cause))


def discard_sent(workspace: Workspace) -> None:
    for file in proposed.folder(workspace).glob(f"{SENT}.json"):
        file.unlink(missing_ok=True)


def _schedule_file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "review-schedule.json", FORMAT)


def _progress_file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "review-runs.json", FORMAT)


def _sent_file(workspace: Workspace, run: Run) -> StateFile:
    name = SENT.replace("*", str(int(run.started * 1000)))
    return StateFile(proposed.folder(workspace) / f"{name}.json", proposed.FORMAT, escaped=False)
