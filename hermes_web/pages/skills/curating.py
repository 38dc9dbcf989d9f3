"""What the curator will do, its rules on demand, and skills that overlap."""

from datetime import datetime

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from hermes_web.pages import confirming, writes
from hermes_web.pages.request import Request
from hermes_web.pages.skills.place import document, text_of
from hermes_web.timeline import skill_use
from skills import curator, files, overlap


@require_http_methods(["GET", "POST"])
def curate(request: Request) -> HttpResponse:
    workspace, yours = request.workspace, request.GET.get("yours") == "1"
    found = skill_use.load_library(workspace)
    due = curator.due(workspace, found, yours=yours)
    steps, refusal = [f"{step.to} {step.skill.path}" for step in due], None
    if request.method == "POST" and not (refusal := confirming.check(request, steps)):
        ticked = request.POST.getlist("step")
        chosen = [step for step, name in zip(due, steps, strict=True) if name in ticked]
        writes.apply(request, curator.plan(workspace, chosen))
        return writes.done(request)
    forecast = curator.forecast(workspace, found)
    times: dict[str, dict[str, datetime]] = {}
    for step in forecast.transitions:
        times.setdefault(step.skill.path, {})[step.to] = step.when
    coming = [(found.at(path), when) for path, when in times.items()]
    context: dict[str, object] = {"rules": forecast.rules, "coming": coming, "due": due, "yours": yours}
    # After a refusal, what the user had unticked stays so.
    context["ticked"] = request.POST.getlist("step") if refusal else steps
    context["confirmation"] = confirming.token(request, steps)
    return writes.form(request, "skills/curate.html", context, refusal)


@require_safe
def overlaps(request: Request) -> HttpResponse:
    pairs = overlap.find(request.workspace, skill_use.load_library(request.workspace).live)
    return render(request, "skills/overlaps.html", {"pairs": pairs})


@require_safe
def compare(request: Request) -> HttpResponse:
    found = skill_use.load_library(request.workspace)
    skills = [found.find(request.GET.get(key, "")) for key in ("a", "b")]
    texts = [text_of(files.read(request.workspace, skill, skill.main)) for skill in skills]
    sides = [(skill, document(skill.main, text)) for skill, text in zip(skills, texts, strict=True)]
    return render(request, "skills/compare.html", {"sides": sides})
