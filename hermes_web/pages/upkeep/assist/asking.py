"""What the pages that use the model share. A GET shows what would be sent, and only a POST sends it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.http import HttpResponse
from django.shortcuts import render

from hermes_web.errors import Refusal
from hermes_web.inbox import proposal_source
from hermes_web.pages import confirming
from hermes_web.pages.request import Request
from hermes_web.upkeep.assist import asking
from hermes_web.upkeep.assist.asking import Asker, Task
from hermes_web.upkeep.assist.store import Outcome

Result = TypeVar("Result")


@dataclass
class Asking(Generic[Result]):
    """What `assist/_ask.html` shows."""

    task: Task[Result] | None = None
    result: Result | None = None
    refusal: Refusal | None = None
    confirmation: str = ""


def preview(request: Request, prepare: Callable[[Asker], Task[Result]]) -> Asking[Result]:
    """Prepare the task, and send nothing."""
    try:
        task = prepare(asking.asker(request.workspace))
    except Refusal as refusal:
        return Asking(refusal=refusal)
    return Asking(task, confirmation=confirming.token(request, task.endpoint.id, task.outgoing))


def ask(request: Request, prepare: Callable[[Asker], Task[Result]]) -> Asking[Result]:
    """On a POST, send the task if its text and its destination are those that the page showed."""
    state = preview(request, prepare)
    if state.task and request.method == "POST":
        try:
            confirming.redeem(request, state.task.endpoint.id, state.task.outgoing)
            state.result = state.task.run()
        except Refusal as refusal:
            state.refusal = refusal
    return state


def for_proposals(
    request: Request,
    template: str,
    context: Mapping[str, object],
    prepare: Callable[[Asker], Task[Outcome]],
    *,
    send: bool = True,
) -> HttpResponse:
    state = ask(request, prepare) if send else preview(request, prepare)
    found = state.result.proposals if state.result else []
    items = [proposal_source.describe(request.workspace, proposal.id) for proposal in found]
    return render(request, template, {**context, "asking": state, "items": items})
