"""The progress that a browser is shown while something that every page needs is being made."""

from collections.abc import Callable

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string

from hermes_web.gauge import Gauge, wait_unless_long
from hermes_web.pages.request import Request, wants_json


def progress_guard(
    get_response: Callable[[Request], HttpResponseBase],
) -> Callable[[Request], HttpResponseBase]:
    """Middleware that answers with progress while the history is indexed, or the home searched for secrets.

    A page made without them could be incomplete, or show a secret. A form or a script waits instead, so
    that nothing typed is dropped and no answer has another shape.
    """

    def guarded(request: Request) -> HttpResponseBase:
        long = _prepare(request) if _is_page_load(request) else None
        return _progress_page(long) if long else get_response(request)

    return guarded


def _is_page_load(request: Request) -> bool:
    is_browser = "text/html" in request.headers.get("Accept", "") or "X-Live-Update" in request.headers
    return is_browser and request.method == "GET" and not wants_json(request)


def _prepare(request: Request) -> Gauge | None:
    ledger, redactor = request.workspace.ledger, request.workspace.redactor

    def work() -> None:
        ledger.update_index()
        if request.path_info != "/pulse":  # It comes every second, and has nothing to mask.
            redactor.known()

    return wait_unless_long(work, ledger.indexing, redactor.reading)


def _progress_page(gauge: Gauge) -> HttpResponse:
    """Render the page without the request, since the frame would wait for the history."""
    page = render_to_string("preparing.html", {"stage": gauge.stage, "done": gauge.done or None})
    return HttpResponse(page, status=202, headers={"Refresh": "1", "Cache-Control": "no-store"})
