"""Acting on skills, one or many, and on their files."""

import posixpath
from dataclasses import replace
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import Invalid, Refusal
from hermes_web.history.allowlist import MAX_FILE_BYTES
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.pages import confirming, writes
from hermes_web.pages.request import Request
from hermes_web.pages.skills.place import Place, locate, show, text_of
from hermes_web.timeline.changes import differences
from skills import layout, library, manage, repair, service


@require_POST
def act(request: Request) -> HttpResponse:
    found, verb = library.load(request.workspace), request.POST.get("verb", "")
    skills = [found.at(path) or found.find(path) for path in request.POST.getlist("path")]
    if not skills or verb not in manage.VERBS:
        raise Invalid(msg("Tick at least one skill, then choose what to do."))
    if verb == "remove":
        chosen = urlencode({"path": [skill.path for skill in skills]}, doseq=True)
        return writes.go(request, f"{reverse('skills:remove')}?{chosen}")
    writes.apply(request, manage.VERBS[verb](request.workspace, skills))
    return writes.done(request)


@require_POST
def change_files(request: Request, path: str) -> HttpResponse:
    place = locate(request, path)
    workspace, skill, verb = request.workspace, place.skill, request.POST.get("verb")
    name = request.POST.get("name", "").strip()
    if verb == "add":
        writes.apply(request, service.add_file(workspace, skill, name, b""))
        return writes.go(request, reverse("skills:edit", args=[f"{skill.path}/{name}"]))
    if verb == "rename":
        writes.apply(request, service.rename_file(workspace, skill, place.file, name))
        return writes.go(request, replace(place, file=name).url)
    writes.apply(
        request,
        service.delete_file(workspace, skill, place.file) if verb == "delete" else _uploads(request, place),
    )
    return writes.go(request, replace(place, file=skill.main).url)


@require_http_methods(["GET", "POST"])
def move(request: Request, path: str) -> HttpResponse:
    place, refusal = locate(request, path), None
    skill = place.skill
    draft = {
        "name": request.POST.get("name", skill.name),
        "category": request.POST.get("category", skill.category),
    }
    if request.method == "POST":
        try:
            name = None if draft["name"] == skill.name and not request.POST.get("align") else draft["name"]
            writes.apply(request, service.move(request.workspace, skill, name, draft["category"]))
            return redirect(locate(request, skill.path).url)
        except Refusal as raised:
            refusal = raised
    return show(
        request, place, "move", {"draft": draft, "categories": sorted(place.library.categories)}, refusal
    )


@require_http_methods(["GET", "POST"])
def mend(request: Request, path: str) -> HttpResponse:
    place = locate(request, path)
    plan = repair.plan(request.workspace, place.skill)
    refusal = None
    if request.method == "POST" and not (refusal := confirming.check(request, plan)) and plan.edits:
        writes.apply(request, plan)
        return redirect(
            "skills:detail", posixpath.dirname(plan.edits[-1].path).removeprefix(f"{layout.ROOT}/")
        )
    found = differences.of_plan(request.workspace, plan)
    # A file in another encoding has no lines to compare, so the result is shown whole.
    converted = text_of(plan.edits[-1].data or b"") if any(file.texts is None for file in found.files) else ""
    context = {"differences": found, "converted": converted, "confirmation": confirming.token(request, plan)}
    return show(request, place, "repair", context, refusal)


def _uploads(request: Request, place: Place) -> Plan:
    folder, overwrite = request.POST.get("folder", "").strip().strip("/"), bool(request.POST.get("overwrite"))
    edits = {}
    for file in request.FILES.getlist("files"):
        name, data = posixpath.join(folder, file.name or ""), file.read(MAX_FILE_BYTES + 1)
        (edits[name],) = service.add_file(
            request.workspace, place.skill, name, data, overwrite=overwrite
        ).edits
    if not edits:
        raise Invalid(msg("Choose a file first."))
    return Plan(list(edits.values()))
