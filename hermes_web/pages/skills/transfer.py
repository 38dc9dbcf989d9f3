"""Exporting a skill, and importing skills after a review."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Invalid, Refusal
from hermes_web.history.disk import Content
from hermes_web.message import msg
from hermes_web.pages import confirming, writes
from hermes_web.pages.request import Request
from hermes_web.pages.skills.place import document, locate, show, text_of
from skills import files, library, packages, sharing, uploads
from skills.packages import Package

_SHOWN_BYTES = 100_000
_SHOWN_FILES = 40


@require_http_methods(["GET", "POST"])
def export(request: Request, path: str) -> HttpResponse:
    """Show the files and any secret in them. Only the form on that page downloads them."""
    workspace, place, refusal = request.workspace, locate(request, path), None
    exported = sharing.export(workspace, place.skill, with_secrets=True)
    problems = sharing.secrets_in(workspace, place.skill)
    shown = place.skill.path, files.read_all(workspace, place.skill), len(problems)
    if request.method != "POST" or (refusal := confirming.check(request, shown)):
        context = {
            "exported": exported,
            "reasons": exported.left_out.values(),
            "problems": problems,
            "confirmation": confirming.token(request, shown),
        }
        return show(request, place, "export", context, refusal)
    disposition = content_disposition_header(True, exported.file_name) or ""
    return HttpResponse(
        exported.data, content_type="application/zip", headers={"Content-Disposition": disposition}
    )


@require_http_methods(["GET", "POST"])
def upload(request: Request) -> HttpResponse:
    refusal = None
    if request.method == "POST":
        try:
            return redirect("skills:review", uploads.keep(request.workspace, _given(request)))
        except Refusal as raised:
            refusal = raised
    return writes.form(request, "skills/import.html", {}, refusal)


@require_http_methods(["GET", "POST"])
def review(request: Request, token: str) -> HttpResponse:
    workspace, refusal = request.workspace, None
    given = uploads.recall(workspace, token)
    name, category = (request.POST.get(key, "").strip() for key in ("name", "category"))
    ticked = request.POST.getlist("package") if request.POST else [str(n) for n in range(len(given))]
    if request.method == "POST":
        try:
            chosen = [package for number, package in enumerate(given) if str(number) in ticked]
            if not chosen:
                raise Invalid(msg("Tick at least one skill, then choose what to do."))
            reviews = sharing.review(workspace, chosen, name, category)
            writes.apply(
                request,
                sharing.import_plan(workspace, reviews, overwrite=bool(request.POST.get("overwrite"))),
            )
            uploads.discard(workspace, token)
            return redirect("skills:index") if reviews[1:] else redirect("skills:detail", reviews[0].path)
        except Refusal as raised:
            refusal = raised
    reviews = sharing.review(workspace, given)
    context = {
        "reviews": [(item, str(n) in ticked, _contents(item, len(given))) for n, item in enumerate(reviews)],
        "replaces": any(item.replaces for item in reviews),
        "draft": {"name": name, "category": category},
        "categories": sorted(library.load(workspace).categories),
    }
    return writes.form(request, "skills/review.html", context, refusal)


def _given(request: Request) -> list[Package]:
    """A browser sends no paths with a folder's files, so skills-import.js lists them beside."""
    sent, paths = request.FILES.getlist("folder"), request.POST.getlist("paths")
    if file := request.FILES.get("file"):
        return packages.from_bytes(file.read(packages.MAX_BYTES + 1), file.name or "")
    if not sent or len(sent) != len(paths):
        raise Invalid(msg("Choose a file first."))
    packages.check_size(sum(part.size or 0 for part in sent), len(sent))
    return packages.divide(zip(paths, (Content(part.read(), False) for part in sent), strict=True), "")


def _contents(item: sharing.Review, skills: int) -> list[tuple[str, Content, dict[str, object] | None]]:
    """As source, since rendered Markdown would hide where a link leads. Of many files, the first few."""
    shown = max(1, _SHOWN_FILES // skills)
    return [
        (
            path,
            file,
            document("", text_of(file.data)) if n < shown and len(file.data) <= _SHOWN_BYTES else None,
        )
        for n, (path, file) in enumerate(item.files.items())
    ]
