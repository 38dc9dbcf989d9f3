"""Creating a skill, and editing its text files with a live preview."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import NotFound, Refusal
from hermes_web.pages import toasts, writes
from hermes_web.pages.request import Request
from hermes_web.pages.skills.place import Place, document, locate, show, text_of
from hermes_web.pages.translation import say
from skills import files, layout, library, queries, repair, service


@require_http_methods(["GET", "POST"])
def new(request: Request) -> HttpResponse:
    workspace, refusal = request.workspace, None
    draft = {key: (request.POST or request.GET).get(key, "") for key in ("name", "description", "category")}
    if request.method == "POST":
        try:
            text = service.from_template(draft["name"], draft["description"], say(service.TEMPLATE))
            plan = service.create(workspace, draft["name"], text, draft["category"])
            writes.apply(request, plan)
            return redirect("skills:edit", plan.edits[0].path.removeprefix(f"{layout.ROOT}/"))
        except Refusal as raised:
            refusal = raised
    context = {"draft": draft, "categories": sorted(library.load(workspace).categories)}
    return writes.form(request, "skills/new.html", context, refusal)


@require_http_methods(["GET", "POST"])
def edit(request: Request, path: str) -> HttpResponse:
    workspace = request.workspace
    if request.method == "GET":
        place = locate(request, path)
        files.target(place.skill, place.file)
        data = files.read(workspace, place.skill, place.file)
        if (text := text_of(data)) is None:
            if place.is_main and repair.plan(workspace, place.skill).edits:
                toasts.warning(request, service.not_text(place.file).message)
                return redirect("skills:repair", place.skill.path)
            raise service.not_text(place.file)
        return _form(request, place, text, workspace.ledger.remember(data))
    text, seen = request.POST["text"], request.POST.get("seen")
    try:
        place = locate(request, path)
    except NotFound as refusal:
        return writes.form(request, "skills/orphan.html", {"text": text, "seen": seen or ""}, refusal)
    try:
        writes.apply(request, service.save(workspace, place.skill, place.file, text, seen))
    except Refusal as refusal:
        return _form(request, place, text, seen or "", refusal)
    return redirect(place.url)


@require_POST
def preview(request: Request, path: str) -> HttpResponse:
    try:
        context = _checked(request, locate(request, path), request.POST["text"])
    except NotFound as refusal:
        context = {"failure": refusal.message}
    return render(request, "skills/_preview.html", context)


def _form(
    request: Request, place: Place, text: str, seen: str, refusal: Refusal | None = None
) -> HttpResponse:
    return show(
        request, place, "edit", {"text": text, "seen": seen, **_checked(request, place, text)}, refusal
    )


def _checked(request: Request, place: Place, text: str) -> dict[str, object]:
    """It never refuses, so that whatever became of the file, the draft is shown."""
    try:
        problems = queries.draft_problems(request.workspace, place.skill, place.file, text)
    except Refusal as refusal:
        return {"failure": refusal.message}
    return {"problems": problems, "document": document(place.file, text)}
