"""A skill's history, its bundled original, and the skills that were deleted."""

from itertools import islice

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Invalid, Refusal
from hermes_web.message import msg
from hermes_web.pages import api, confirming, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.pages.skills.place import locate, show
from hermes_web.timeline.changes import skill_differences
from skills import original, timeline

_PAGE = 15


@require_http_methods(["GET", "POST"])
def history(request: Request, path: str) -> HttpResponse:
    workspace, place = request.workspace, locate(request, path)
    if request.method == "POST":
        workspace.ledger.catch_up(["skills"])
    # A restore takes back every later change, so it is confirmed for the newest one that was listed.
    shown = [step.change.id for step in islice(timeline.steps(workspace, place.skill.path), 1)]
    token = confirming.token(request, shown)
    if request.method == "POST":
        verb, change = request.POST["verb"], request.POST["change"]
        if verb != "undo" and (stale := confirming.check(request, shown)):
            toasts.error(request, stale.message)
            return redirect(request.path)
        try:
            writes.apply(
                request,
                (timeline.undo if verb == "undo" else timeline.roll_back)(workspace, place.skill, change),
            )
        except Refusal as refusal:
            fields = {"verb": verb, "change": change, "confirmation": token}
            return show(request, place, "going_back", fields, refusal)
        if any(gone.path == place.skill.path for gone in timeline.deleted(workspace)):
            return redirect("skills:deleted")
        return redirect("skills:history", locate(request, place.skill.path).skill.path)
    page = api.number(request, "page", 1)
    steps = list(islice(timeline.steps(workspace, place.skill.path), (page - 1) * _PAGE, page * _PAGE + 1))
    context = {
        "steps": [(step, skill_differences.of_step(workspace, step)) for step in steps[:_PAGE]],
        "page": page,
        "confirmation": token,
        "has_more": len(steps) > _PAGE,
    }
    return show(request, place, "history", context)


@require_http_methods(["GET", "POST"])
def against_original(request: Request, path: str) -> HttpResponse:
    place, stale = locate(request, path), None
    try:
        comparison = original.compare(request.workspace, place.skill)
    except Refusal as refusal:
        return show(request, place, "original", {}, refusal)
    if request.method == "POST" and not (stale := confirming.check(request, comparison.revisions)):
        writes.apply(request, original.reset(request.workspace, place.skill))
        return writes.done(request, request.path)
    context = {
        "differences": skill_differences.of_revisions(comparison.revisions),
        "is_exact": comparison.is_exact,
        "confirmation": confirming.token(request, comparison.revisions),
    }
    return show(request, place, "original", context, stale)


@require_http_methods(["GET", "POST"])
def deleted(request: Request) -> HttpResponse:
    gone = timeline.deleted(request.workspace)
    if request.method == "GET":
        return render(request, "skills/deleted.html", {"deleted": gone})
    wanted = [skill for skill in gone if skill.path in request.POST.getlist("path")]
    if not wanted:
        raise Invalid(msg("Tick at least one skill, then choose what to do."))
    chosen, notes = timeline.one_of_each_name(request.workspace, wanted)
    writes.apply(request, timeline.bring_back(request.workspace, chosen), notes)
    return writes.done(request, request.path)
