"""What the browser, or a script, is told when a request cannot be served."""

from urllib.parse import unquote, urlsplit

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme

from hermes_web.errors import NotFound, Refusal
from hermes_web.message import Message, msg
from hermes_web.pages import forms, toasts
from hermes_web.pages.request import wants_json

_STATUS = {
    "not_found": 404,
    "invalid": 400,
    "conflict": 409,
    "ambiguous": 409,
    "busy": 503,
    "unavailable": 503,
}


class _DraftsForm(forms.Form):
    texts = forms.TextDict("text")


def status_of(refusal: Refusal) -> int:
    """Return the HTTP status for a refusal's code."""
    return _STATUS.get(refusal.code, 422)


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """Tell the user on the page that they came from, unless going there would lose what they typed."""
    if wants_json(request):
        return JsonResponse(refusal.as_json(), status=status_of(refusal))
    if request.headers.get("HX-Request"):
        toasts.error(request, refusal.message)
        return toasts.show_in_place("refused")
    came_from = _came_from(request)
    typed = _drafts(request)
    if came_from and not typed and "text/html" in request.headers.get("Accept", ""):
        toasts.error(request, refusal.message)
        return redirect(came_from)
    context = {"message": refusal.message, "came_from": came_from, "typed": typed}
    return render(request, "error.html", context, status=status_of(refusal))


def _drafts(request: HttpRequest) -> list[str]:
    """Return the contents of the form's editors, whose names all start with `text`."""
    return [text for text in _DraftsForm.from_body(request).texts.values() if text]


def _came_from(request: HttpRequest) -> str:
    """Return our page that led here. One that fails itself does not count, or redirects would never end."""
    page = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(page, request.get_host()):
        return ""
    is_same = unquote(urlsplit(page).path) == request.path
    return "" if is_same and request.method != "POST" else page


def denied(request: HttpRequest, status: int, code: str, message: Message) -> HttpResponse:
    """Render an error without the request, so that nothing about the home can appear."""
    if wants_json(request):
        return JsonResponse({"error": {"code": code, "message": str(message)}}, status=status)
    typed = _drafts(request) if code in ("internal", "busy") else []
    page = render_to_string("denied.html", {"message": message, "ask_token": status == 401, "typed": typed})
    return HttpResponse(page, status=status)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = msg("That form could not be verified, so nothing was changed. Reload the page and try again.")
    return denied(request, 403, "forbidden", message)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = msg("That request is malformed or too large, so nothing was changed. Go back and try again.")
    return denied(request, 400, "invalid", message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refused(request, NotFound(msg("There is no page at this address.")))


def server_error(request: HttpRequest) -> HttpResponse:
    message = msg("Something went wrong in hermes-web. The terminal that runs it shows the details.")
    return denied(request, 500, "internal", message)
