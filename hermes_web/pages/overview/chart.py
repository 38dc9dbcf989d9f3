"""The points of the overview's chart: how full each memory file was over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from hermes_web.hermes.entries import DELIMITER
from hermes_web.workspace import Workspace
from memory.queries import MemoryFile

_SAMPLES = 45
_LONGEST = timedelta(days=90)


@dataclass(frozen=True)
class Chart:
    start: datetime
    lines: Sequence[tuple[MemoryFile, str]]
    """Each file with its SVG points, in a box 100 wide and 100 high whose top is the limit."""


def size_over_time(workspace: Workspace, files: Sequence[MemoryFile]) -> Chart | None:
    """`None` until there is more than a first record to draw."""
    began, last = workspace.log.began(), workspace.log.last_recorded()
    if began is None or last is None or last[0] < 2:
        return None
    now = datetime.now().astimezone()
    start = max(began, now - _LONGEST)
    moments = [start + (now - start) * i / _SAMPLES for i in range(_SAMPLES + 1)]
    return Chart(start, [(file, _points(workspace, file, moments)) for file in files])


def _points(workspace: Workspace, file: MemoryFile, moments: Sequence[datetime]) -> str:
    points = []
    for i, moment in enumerate(moments):
        sizes = workspace.log.sizes(file.store.path, moment) or []
        chars = sum(sizes) + len(DELIMITER) * max(len(sizes) - 1, 0)
        points.append(f"{100 * i / _SAMPLES:.1f},{100 - min(100, 100 * chars / (file.store.limit or 1)):.1f}")
    return " ".join(points)
