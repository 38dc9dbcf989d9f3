"""The slow parts of the overview: the checks of memory, the open lessons and the week."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hermes_web.doctor import checks
from hermes_web.doctor.report import Line, Report
from hermes_web.errors import Refusal
from hermes_web.inbox_items import Item
from hermes_web.setup import pruning
from hermes_web.upkeep.lessons import queries as lessons
from hermes_web.upkeep.report import weekly
from hermes_web.workspace import Workspace
from memory.queries import entry_id

_LESSONS = 2


@dataclass(frozen=True)
class Details:
    problems: Sequence[Line]
    lessons: Sequence[lessons.Lesson]
    week: Sequence[weekly.Section]
    """Those that hold anything."""


def gather(workspace: Workspace, shown: Sequence[Item]) -> Details:
    """Return the details, without a secret that one of the `shown` inbox items already asks about."""
    found = checks.GROUPS_BY_NAME["memory"].run(workspace) + checks.examine(workspace, pruning.check)
    flagged = (item for item in shown if any(risk.code == "secret" for risk in item.risks))
    asked = {entry_id(*event.place) for item in flagged for event in item.review.differences.entries}
    found = [finding for finding in found if not (finding.code == "secret" and finding.entry_id in asked)]
    unfixed, week = list[lessons.Lesson](), list[weekly.Section]()
    with suppress(Refusal):  # Their own pages say what is wrong.
        groups = [group for group in lessons.groups(workspace) if group.state in ("reopened", "open")]
        unfixed = lessons.describe(workspace, groups[:_LESSONS], latest=1)
    with suppress(Refusal):
        week = [section for section in weekly.recent_sections(workspace) if section.count]
    return Details(Report([("memory", finding) for finding in found]).problems, unfixed, week)
