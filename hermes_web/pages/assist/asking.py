"""What the pages that use the model share. A GET shows what would be sent, and only a POST sends it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.http import HttpResponse
from django.shortcuts import render

from hermes_web.errors import Conflict, Refusal
from hermes_web.features.assist import asking
from hermes_web.features.assist.asking import Asker, Task
from hermes_web.features.assist.store import Outcome
from hermes_web.features.inbox import proposal_source
from hermes_web.message import msg
from hermes_web.pages.request import Request

Result = TypeVar("Result")


@dataclass
class Asking(Generic[Result]):
    """What `assist/_ask.html` shows."""

    task: Task[Result] | None = None
    result: Result | None = None
    refusal: Refusal | None = None


def ask(request: Request, prepare: Callable[[Asker], Task[Result]]) -> Asking[Result]:
    state = Asking[Result]()
    try:
        state.task = prepare(asking.asker(request.workspace))
        if shown := request.POST.get("endpoint"):
            if shown != state.task.endpoint.id:
                raise Conflict(
                    msg("The endpoint has changed since this page was shown, so nothing was sent.")
                )
            state.result = state.task.run()
    except Refusal as refusal:
        state.refusal = refusal
    return state


def for_proposals(
    request: Request, template: str, context: Mapping[str, object], prepare: Callable[[Asker], Task[Outcome]]
) -> HttpResponse:
    state = ask(request, prepare)
    found = state.result.proposals if state.result else []
    items = [proposal_source.describe(request.workspace, proposal.id) for proposal in found]
    return render(request, template, {**context, "asking": state, "items": items})
