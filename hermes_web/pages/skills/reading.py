"""A skill's page, the page of one of its files, and that file's bytes."""

import posixpath
import re

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from hermes_web.errors import NotFound, Unreadable
from hermes_web.history.allowlist import is_within
from hermes_web.pages.request import Request
from hermes_web.pages.skills.place import document, locate, show, text_of
from hermes_web.timeline import skill_use
from skills import curator, files, queries, repair, timeline, validate

# By their first bytes, never by name. SVG can hold scripts, so it is no picture here.
_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


@require_safe
def detail(request: Request, path: str) -> HttpResponse:
    workspace = request.workspace
    try:
        place = locate(request, path)
    except NotFound:
        if any(is_within(path, gone.path) for gone in timeline.deleted(workspace)):
            return redirect("skills:deleted")
        raise
    skill, listing = place.skill, files.listing(place.skill)
    if path != (skill.path if request.path.endswith("/") else place.address):
        return redirect(place.url)
    try:
        data, unreadable = files.read(workspace, skill, place.file), None
    except Unreadable as refusal:
        data, unreadable = b"\0", refusal.message
    problems = queries.problems(workspace, skill)
    context: dict[str, object] = {
        "files": listing,
        "support": {"count": len(listing) - 1, "size": sum(file.size for file in listing[1:])},
        "document": document(place.file, validate.shown(data) if b"\0" in data else text_of(data)),
        "unreadable": unreadable,
        "is_picture": _picture_type(data) is not None,
        "problems": problems if place.is_main else [p for p in problems if p.file == place.file],
    }
    if place.is_main:
        coming = curator.forecast(workspace, place.library).transitions
        context["archiving"] = next(
            (t for t in coming if t.skill.path == skill.path and t.to == "archived"), None
        )
        context["can_repair"] = repair.offer(workspace, skill) is not None
        context["uses"] = skill_use.conversations(workspace, skill)[:10]
    return show(request, place, "detail", context)


@require_safe
def raw(request: Request, path: str) -> HttpResponse:
    """A picture, or else a download. Nothing that the agent wrote runs in this origin."""
    place = locate(request, path)
    data = files.read(request.workspace, place.skill, place.file)
    kind = _picture_type(data)
    response = HttpResponse(data, content_type=kind or "application/octet-stream")
    response["Content-Disposition"] = (
        content_disposition_header(not kind, posixpath.basename(place.file)) or ""
    )
    response["Content-Security-Policy"] = "sandbox; default-src 'none'"
    return response


def _picture_type(data: bytes) -> str | None:
    return next((kind for kind, opening in _PICTURES.items() if re.match(opening, data)), None)
