"""Listing and searching conversations."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from hermes_web.errors import Invalid, Refusal
from hermes_web.message import msg
from hermes_web.pages import api
from hermes_web.pages.request import Request
from hermes_web.pages.sessions import chips
from hermes_web.recall.meaning import building
from hermes_web.text import when
from hermes_web.text.filters import Filter
from hermes_web.text.query import Query, parse
from hermes_web.workspace import Workspace
from sessions import as_json as forms
from sessions import queries, search
from sessions.activity import Period
from sessions.index import refresh, update
from sessions.index.lookup import ORDERS, Order
from sessions.state_db import NoDatabase

_LISTED = 30
_FOUND = 15
_TITLED = 5
_ORDERS = {"relevance": msg("Best match"), "newest": msg("Newest"), "oldest": msg("Oldest")}


@require_safe
def index(request: Request) -> HttpResponse:
    """What is wrong with state.db is shown on the page, which comes back to life when that is mended."""
    if conversation := request.GET.get("in"):  # From the box beside a transcript.
        fields = {"q": f"{Filter('in', conversation)} {request.GET.get('q', '')}", "sort": _order(request)}
        return redirect(f"{request.path}?{urlencode(fields)}")
    context: dict[str, object] = {"state": state_of(request.workspace)}
    try:
        query, page = parse(request.GET.get("q", "")), api.number(request, "page", 1)
        selection = _selection(request)
        context |= _listing(request, selection, page, 0 if query else _LISTED)
        context |= _results(request, query, selection, page) if query else {}
    except NoDatabase as refusal:
        context["nothing_yet"] = refusal.message
    except Refusal as refusal:
        context["problems"] = [refusal]
    return render(request, "sessions/index.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    offset = 0 if request.GET.get("offset", "0") in ("0", "") else api.number(request, "offset", 1)
    query, limit = parse(request.GET.get("q", "")), api.number(request, "limit", 20)
    found = search.best(request.workspace, query, limit=limit, offset=offset, order=_order(request))
    return api.answer(forms.results(found))


@require_safe
def state(request: Request) -> HttpResponse:
    return HttpResponse(state_of(request.workspace), content_type="text/plain")


def state_of(workspace: Workspace) -> str:
    """Differs whenever a page of conversations may have gone out of date."""
    percent = 0
    with suppress(Refusal):
        percent = refresh.coverage(workspace).percent
    reached = update.signature(workspace.home), percent, building.status(workspace).percent
    return hashlib.sha256(repr(reached).encode()).hexdigest()[:16]


def _results(request: Request, query: Query, selection: queries.Selection, page: int) -> dict[str, object]:
    def find(wanted: Query) -> search.Results:
        return search.by_conversation(
            request.workspace, wanted, limit=_FOUND, offset=(page - 1) * _FOUND, order=order, within=selection
        )

    order, typed = _order(request), query
    if within := next((item for item in query.filters if item.name == "in" and not item.negated), None):
        results = search.best(
            request.workspace,
            query,
            limit=_LISTED,
            offset=(page - 1) * _LISTED,
            order=order,
            within=selection,
        )
    else:
        results = find(query)
        if not results.total and (wider := query.as_prefix()) and (more := find(wider)).total:
            query, results = wider, more
    has_more = results.total > page * _LISTED if within else len(results.counts) > page * _FOUND
    titled = queries.titled(request.workspace, query, _TITLED, selection) if page == 1 else []
    return {
        "query": query,
        "widened": query is not typed,
        "results": results,
        "coverage": results.coverage,
        "titled": titled[:_TITLED],
        "chips": chips.for_query(typed),
        "orders": _ORDERS,
        "order": order,
        **_pages(page, has_more),
    }


def _selection(request: Request) -> queries.Selection:
    wanted = request.GET
    return queries.Selection(
        wanted.get("source", ""),
        wanted.get("model", ""),
        wanted.get("kind", ""),
        when.parse(since) if (since := wanted.get("since")) else None,
        when.parse(until, end_of_day=True) if (until := wanted.get("until")) else None,
    )


def _listing(request: Request, selection: queries.Selection, page: int, limit: int) -> dict[str, object]:
    listing = queries.list_conversations(request.workspace, selection, limit=limit, offset=(page - 1) * limit)
    return {
        "listing": listing,
        "selection": selection,
        "is_filtered": selection != queries.Selection(),
        "kinds": [
            (kind, label, listing.kinds[kind]) for kind, label in chips.KINDS.items() if kind in listing.kinds
        ],
        "bars": _bars(listing.activity),
        "coverage": refresh.coverage(request.workspace),
        **_pages(page, listing.total > page * _LISTED),
    }


def _order(request: Request) -> Order:
    wanted = request.GET.get("sort") or ORDERS[0]
    for order in ORDERS:
        if order == wanted:
            return order
    raise Invalid(msg("“sort” must be one of: %(names)s.", names=", ".join(ORDERS)))


def _pages(page: int, has_more: bool) -> dict[str, object]:
    return {"previous_page": page - 1, "next_page": page + 1 if has_more else 0}


def _bars(periods: Sequence[Period]) -> list[dict[str, object]]:
    """In a drawing 100 high, with 10 for each bar."""
    most = max((period.count for period in periods), default=1)
    heights = [max(100 * period.count // most, 5 if period.count else 0) for period in periods]
    return [
        {"period": period, "x": 10 * number, "y": 100 - height, "height": height}
        for number, (period, height) in enumerate(zip(periods, heights, strict=True))
    ]
