"""The overview with the offer at first start, or a welcome where there is no home yet.

It is the first page, so the checks, the lessons and the week follow it: live.js asks for them, and without
JavaScript a link does. They are in `overview_details`, which is imported only then.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST, require_safe

from hermes_web.app.site import DEMO
from hermes_web.demo import QUESTION
from hermes_web.errors import Refusal
from hermes_web.inbox import queue
from hermes_web.inbox_items import Item
from hermes_web.message import msg
from hermes_web.pages import forms, inbox, toasts
from hermes_web.pages.history import cards
from hermes_web.pages.request import Request
from hermes_web.setup import first_start, profiles
from memory import queries

_EXAMINED, _SHOWN = 25, 5
"""Of each source of the inbox, and of them all."""
_LATEST = 5


class OverviewForm(forms.Form):
    all = forms.Flag()
    part = forms.TextList()


class FirstStartForm(forms.Form):
    part = forms.TextList()
    decline = forms.Flag()


@dataclass(frozen=True)
class Pressing:
    """An inbox item that is a loss, a risk or a question."""

    item: Item
    confirmation: str
    """For bringing its one lost entry back from here. Empty if the item needs a look first."""


@require_safe
def index(request: Request) -> HttpResponse:
    workspace = request.workspace
    if not workspace.home.path.is_dir():
        return render(request, "overview/welcome.html", {"demo_url": f"/p/{DEMO}/"})
    form, pressing = OverviewForm.from_query(request), _pressing(request)
    context: dict[str, object] = {
        "files": [file for file in queries.read_all(workspace) if not file.store.is_shelf],
        "offered": _offered(request),
        "ticked": form.part,
        "demo_question": QUESTION,
        "pressing": pressing,
        "others_waiting": max(0, len(queue.waiting_ids(workspace)) - len(pressing)),
        "cards": cards(workspace, workspace.log.changes(limit=_LATEST)),
    }
    if form.all or "X-Live-Update" in request.headers:
        from hermes_web.pages import overview_details  # It imports most of the program.

        context["details"] = overview_details.gather(workspace, [one.item for one in pressing])
    return render(request, "overview/index.html", context)


@require_POST
def answer_first_start(request: Request) -> HttpResponse:
    """Switch on what was ticked, or decline. Either ends the offer."""
    workspace, form = request.workspace, FirstStartForm.from_body(request)
    if not _offered(request):
        toasts.success(request, msg("That was answered already. All three are in Settings and Memory."))
    elif form.decline:
        first_start.decline(workspace)
        toasts.success(request, msg("Nothing was changed. All three are in Settings and Memory."))
    else:
        try:
            outcome = first_start.accept(workspace, form.part)
        except Refusal as refusal:
            toasts.error(request, refusal.message)
            return redirect(reverse("overview:index", query={"part": form.part}))
        _announce(request, outcome)
    return redirect("overview:index")


@require_POST
def create_home(request: Request) -> HttpResponse:
    profiles.create_home(request.workspace)
    return redirect("memory:index")


def _offered(request: Request) -> Sequence[first_start.Part]:
    return [] if request.served.is_demo(request.workspace) else first_start.offered(request.workspace)


def _pressing(request: Request) -> list[Pressing]:
    try:
        items = queue.ranked(request.workspace, _EXAMINED)
    except (Refusal, OSError):  # The inbox says why, and this page must still open.
        return []
    return [
        Pressing(item, inbox.token_for(request, item) if item.is_one_loss else "")
        for item in [item for item in items if item.kind != "change" or item.risks][:_SHOWN]
    ]


def _announce(request: Request, outcome: first_start.Outcome) -> None:
    for part in outcome.done:
        on = msg("%(part)s is on. Hermes uses it from its next start.", part=part.title)
        toasts.success(request, on if part.name == "plugin" else msg("%(part)s is on.", part=part.title))
    for part, cause in outcome.failed:
        toasts.error(
            request, msg("%(part)s could not be switched on. %(cause)s", part=part.title, cause=cause)
        )


app_name = "overview"
urlpatterns = [
    path("", index, name="index"),
    path("first-start", answer_first_start, name="first_start"),
    path("create-home", create_home, name="create_home"),
]
