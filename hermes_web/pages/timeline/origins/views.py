"""Following a change to its message, and the reconstructed past."""

from dataclasses import replace

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from hermes_web.errors import NotFound, OverLimit, Refusal
from hermes_web.message import msg
from hermes_web.pages import writes
from hermes_web.pages.request import Request
from hermes_web.saving import save
from hermes_web.timeline.origins import lost, past, sources
from memory import stores

_PAGE = 50
_LOST_AT_FIRST = 8


@require_safe
def source(request: Request, change_id: str) -> HttpResponse:
    """The message is looked up now, since Hermes renumbers them. Without it, the change's page says why."""
    change, part = request.workspace.log.get(change_id), request.GET.get("part", "")
    found = sources.source(request.workspace, change.id, part)
    if found.title:
        at = f"?at={found.message_id}#m{found.message_id}" if found.message_id else ""
        return redirect(reverse("sessions:conversation", args=[found.origin.session_id]) + at)
    if any(event.lineage == part for event in change.events):
        return redirect("history:entry", part)
    return redirect("history:change", change.id)


@require_safe
def reconstructed(request: Request) -> HttpResponse:
    workspace, lineage = request.workspace, request.GET.get("entry")
    first = workspace.log.first_event(lineage) if lineage else None
    if lineage and not first:
        raise NotFound(msg("History has no such entry."))
    try:
        found, refusal = past.rebuild(workspace), None
    except Refusal as error:
        found, refusal = past.Past(), error
    steps = found.leading_to(*first.place) if first else found.steps
    context = {
        "refusal": refusal,
        "lineage": lineage,
        "lost": found.lost if "all" in request.GET else found.lost[:_LOST_AT_FIRST],
        "lost_count": len(found.lost),
        "page": Paginator(steps, _PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "origins/past.html", context)


@require_http_methods(["GET", "POST"])
def bring_back(request: Request) -> HttpResponse:
    """POST brings the text back. If it does not fit, that leads to GET, which offers to pass the limit."""
    workspace, fields = request.workspace, request.POST or request.GET
    found = lost.find(
        workspace, stores.find(workspace.home, fields.get("store", "memory")), fields.get("entry", "")
    )
    plan = replace(lost.bring_back(workspace, found), past_limit=bool(request.POST.get("past_limit")))
    try:
        if request.method == "GET":
            save(workspace, plan, dry_run=True)
            return writes.form(request, "origins/bring_back.html", {"lost": found})
        lost.credit_author(workspace, found, writes.apply(request, plan).change_id)
    except OverLimit as refusal:
        if request.method == "GET":
            return writes.form(request, "origins/bring_back.html", {"lost": found}, refusal)
        return writes.go(request, f"{request.path}?entry={found.id}")
    return writes.done(request, reverse("memory:index") if request.POST.get("previewed") else "")
