"""Looking at the provider. None of these pages refreshes itself, since each look may cross the network."""

from contextlib import suppress

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from hermes_web.errors import Refusal
from hermes_web.pages import api, confirming, writes
from hermes_web.pages.request import Request
from hermes_web.providers import connection, queries, transfer
from hermes_web.providers import hits as provider_hits
from hermes_web.text.query import parse
from memory.providers import catalog
from memory.providers.base import TIMEOUT

_PAGE_SIZE = 30


def scope_of(request: Request) -> str:
    return request.POST.get("scope", request.GET.get("scope", "")).strip()


def destination(request: Request) -> tuple[str, str]:
    """The provider and scope that a form is confirmed for. A template has them as `active_name`, `scope`."""
    return connection.active_name(request.workspace), scope_of(request)


def frame(request: Request) -> dict[str, object]:
    """What every tab shows: the provider, or why it cannot be read."""
    scope, name = scope_of(request), connection.active_name(request.workspace)
    context: dict[str, object] = {"scope": scope, "active_name": name}
    try:
        return context | {"status": queries.active(request.workspace, scope)}
    except Refusal as refusal:
        return context | {"problem": refusal}


@require_safe
def index(request: Request) -> HttpResponse:
    workspace, context, words = request.workspace, frame(request), request.GET.get("q", "").strip()
    if not context.get("status"):
        return render(request, "providers/compare.html", context | {"kinds": catalog.KINDS.values()})
    number, scope = api.number(request, "page", 1), scope_of(request)
    try:
        if words:
            context["items"] = queries.search(workspace, words, _PAGE_SIZE, scope)
        else:
            page = queries.page(workspace, number, _PAGE_SIZE, scope)
            context |= {"items": page.items, "page": page, "number": number}
    except Refusal as refusal:
        context["problem"] = refusal
    else:
        with suppress(Refusal):  # They are only suggestions.
            context["scopes"] = queries.scopes(workspace, scope)
    return render(request, "providers/index.html", context | {"words": words})


@require_safe
def ask(request: Request) -> HttpResponse:
    context, question = frame(request), request.GET.get("question", "").strip()
    if not context.get("status"):
        return redirect("providers:index")
    try:
        if question:
            context["answer"] = [queries.reflect(request.workspace, question, scope_of(request))]
        elif "profile" in request.GET:
            context["answer"] = queries.profile(request.workspace, scope_of(request))
    except Refusal as refusal:
        context["problem"] = refusal
    return render(request, "providers/ask.html", context | {"question": question})


@require_safe
def hits(request: Request) -> HttpResponse:
    """The provider's section of the search page, fetched by itself so that the rest does not wait."""
    context: dict[str, object] = {}
    try:
        context["query"] = query = parse(request.GET.get("q", ""))
        asked = context["asked"] = "asked" in request.GET
        context["title"], context["hits"] = provider_hits.search(
            request.workspace, query, asked=asked, patience=TIMEOUT
        )
    except Refusal as refusal:
        context["problem"] = refusal
    return render(request, "providers/_hits.html", {"found": context})


@require_http_methods(["GET", "POST"])
def export(request: Request) -> HttpResponse:
    stale = None
    if request.method != "POST" or (stale := confirming.check(request, *destination(request))):
        return writes.form(request, "providers/transfer.html", frame(request), stale)
    done = transfer.export(request.workspace, scope_of(request))
    name = catalog.find(connection.active_name(request.workspace)).name
    file = f"{name}-memories{'-incomplete' if done.gap else ''}.json"
    headers = {"Content-Disposition": f'attachment; filename="{file}"'}
    return HttpResponse(done.data, content_type="application/json", headers=headers)
