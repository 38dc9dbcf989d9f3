"""The provider's own view of the period. It may be on another machine, so it is only asked on request."""

from collections.abc import Callable
from contextlib import suppress

from hermes_web.errors import Refusal
from hermes_web.message import Message, msg
from hermes_web.providers import queries
from hermes_web.upkeep.report.build import Report
from hermes_web.workspace import Workspace


def able(workspace: Workspace) -> queries.Status | None:
    """The active provider, if it can reflect. This calls nobody, and a broken set-up is no provider."""
    with suppress(Refusal):
        if (status := queries.active(workspace)) and status.can_reflect:
            return status
    return None


def question(report: Report) -> Message:
    """All that is sent. It holds nothing of the report but its dates."""
    return msg(
        "What did you learn about me and my work from %(first)s to %(last)s? What patterns do you see?",
        first=report.first_day,
        last=report.last_day,
    )


def ask(workspace: Workspace, report: Report, say: Callable[[Message], str] = str) -> str:
    return queries.reflect(workspace, say(question(report)))
