"""The responses that views share: a form with its refusal, redirects that suit htmx, JSON and downloads."""

from collections.abc import Iterator, Mapping
from itertools import chain

from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from hermes_web.errors import Refusal
from hermes_web.pages import errors, forms, toasts
from hermes_web.pages.request import Request


def json_response(data: Mapping[str, object]) -> JsonResponse:
    """Answer a route under `/api/` with the same object that `--json` prints."""
    return JsonResponse(data, json_dumps_params={"ensure_ascii": False})


def refresh(request: Request, url: str = "") -> HttpResponse:
    """With htmx, update the page in place. Otherwise go to `url`, or back to where the form was."""
    return toasts.show_in_place("saved") if request.htmx else redirect(url or _previous_page(request))


def navigate(request: Request, url: str) -> HttpResponse:
    """Leave the page, with or without htmx."""
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def render_form(
    request: Request, template: str, context: Mapping[str, object], refusal: Refusal | None = None
) -> HttpResponse:
    """Show a form. After a refusal `context` holds the draft, and `_refusal.html` says what to do."""
    status = errors.status_of(refusal) if refusal and request.method == "POST" and not request.htmx else 200
    extra = {"refusal": refusal, "choices": forms.ConflictForm.from_request(request).choices}
    return render(request, template, {**context, **extra}, status=status)


def download(content: str | bytes, name: str, content_type: str) -> HttpResponse:
    return HttpResponse(content, content_type=content_type, headers=_attachment_headers(name))


def streamed_download(pieces: Iterator[str], name: str, content_type: str) -> StreamingHttpResponse:
    """Stream a file. The first piece is read now, while a refusal can still be shown as a page."""
    headers = _attachment_headers(name)
    return StreamingHttpResponse(
        chain([next(pieces, "")], pieces), content_type=content_type, headers=headers
    )


def _attachment_headers(name: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, name) or ""}


def _previous_page(request: Request) -> str:
    page = request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, request.get_host()) else reverse("overview:index")
