"""The memory provider's pages: its memories, its answers, import and export, and choosing one.

None of them refreshes itself, since each look may cross the network. The template tags, which other pages
use, never wait for a server.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import urlencode

from django import template
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, resolve, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.errors import Invalid, Refusal
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.providers import connection, queries, service, setup, transfer
from hermes_web.text.query import Query, parse
from memory import stores
from memory.providers import catalog
from memory.providers.base import TIMEOUT
from memory.providers.settings import Choice

_PAGE_SIZE = 30
register = template.Library()


class ScopeForm(forms.Form):
    scope = forms.Text(default=None, strip=True)


class AskForm(forms.Form):
    question = forms.Text(strip=True)
    profile = forms.Flag()


class HitsForm(forms.Form):
    """`asked` means that the user pressed the button that sends the query to a remote provider."""

    q = forms.Text()
    asked = forms.Flag()


class AddForm(forms.Form):
    text = forms.Text()


class ItemForm(forms.Form):
    id = forms.Text(required=True)
    to = forms.Text()


class ImportForm(forms.Form):
    file = forms.Uploads()


class SetupForm(forms.Form):
    """The inputs are named `new_...`, apart from the `scope` that every tab carries."""

    mode = forms.Text(strip=True)
    address = forms.Text(strip=True)
    key = forms.Text(strip=True)
    scope = forms.Text(strip=True)
    recall = forms.Text(strip=True)

    def add_prefix(self, field_name: str) -> str:
        return f"new_{field_name}"


@require_safe
def index(request: Request) -> HttpResponse:
    """List or search the provider's memories. Without a provider, compare the kinds."""
    workspace, context, words = (
        request.workspace,
        _tab_context(request),
        forms.SearchForm.from_query(request).q.strip(),
    )
    if not context.get("status"):
        request.resolver_match = resolve("/providers/compare/")  # So that the frame shows it in Settings.
        return compare(request)
    number, scope = forms.PageForm.from_query(request).page, _scope(request)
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
    """Put a question to the provider, or show its profile of the user."""
    form = AskForm.from_query(request)
    context, question = _tab_context(request), form.question
    if not context.get("status"):
        return redirect("providers:index")
    try:
        if question:
            context["answer"] = [queries.reflect(request.workspace, question, _scope(request))]
        elif form.profile:
            context["answer"] = queries.profile(request.workspace, _scope(request))
    except Refusal as refusal:
        context["problem"] = refusal
    return render(request, "providers/ask.html", context | {"question": question})


@require_safe
def search_hits(request: Request) -> HttpResponse:
    """Render the provider's section of the search page, fetched apart so that the rest does not wait."""
    form = HitsForm.from_query(request)
    context: dict[str, object] = {}
    try:
        context["query"] = query = parse(form.q)
        asked = context["asked"] = form.asked
        context["title"], context["hits"] = queries.search_hits(
            request.workspace, query, asked=asked, patience=TIMEOUT
        )
    except Refusal as refusal:
        context["problem"] = refusal
    return render(request, "providers/_hits.html", {"found": context})


@require_http_methods(["GET", "POST"])
def export(request: Request) -> HttpResponse:
    stale = None
    if request.method != "POST" or (stale := writes.check_confirmation(request, *_destination(request))):
        return responses.render_form(request, "providers/transfer.html", _tab_context(request), stale)
    done = transfer.export(request.workspace, _scope(request))
    name = catalog.find(connection.active_name(request.workspace)).name
    file = f"{name}-memories{'-incomplete' if done.gap else ''}.json"
    return responses.download(done.data, file, "application/json")


@require_http_methods(["GET", "POST"])
def add(request: Request) -> HttpResponse:
    text, refusal = AddForm.from_body(request).text, None
    if request.method == "POST":
        try:
            writes.require_confirmation(request, *_destination(request))
            _announce(request, service.add(request.workspace, text, _scope(request)))
            return redirect(_index_url(request))
        except Refusal as refused:
            refusal = refused
    return responses.render_form(
        request, "providers/add.html", _tab_context(request) | {"text": text}, refusal
    )


@require_POST
def delete(request: Request) -> HttpResponse:
    form = ItemForm.from_body(request)
    return _change_item(request, partial(service.delete, request.workspace, form.id))


@require_POST
def pull(request: Request) -> HttpResponse:
    """Bring one of the provider's memories into a store of the home."""
    form = ItemForm.from_body(request)
    store = stores.find(request.workspace.home, form.to)
    return _change_item(request, partial(service.pull, request.workspace, form.id, store))


@require_POST
def push(request: Request, store: str, entry_id: str) -> HttpResponse:
    """Send an entry to the provider."""
    writes.require_confirmation(request, *_destination(request), entry_id)
    _announce(request, service.push(request.workspace, stores.find(request.workspace.home, store), entry_id))
    return responses.refresh(request, reverse("memory:index"))


@require_http_methods(["GET", "POST"])
def transfer_page(request: Request) -> HttpResponse:
    """Offer the export, and import an uploaded file."""
    refusal = None
    if request.method == "POST":
        try:
            return _import(request)
        except Refusal as refused:
            refusal = refused
    return responses.render_form(request, "providers/transfer.html", _tab_context(request), refusal)


def undo(request: Request, plan: Plan) -> HttpResponse | None:
    """Undo a change at the provider for the history page, or return `None` if the plan has no such part."""
    if not (done := service.revert_write(request.workspace, plan)):
        return None
    _announce(request, done)
    page = request.headers.get("Referer", "")
    if reverse("providers:index") in page and url_has_allowed_host_and_scheme(page, request.get_host()):
        return responses.navigate(request, page)
    return responses.refresh(
        request, reverse("history:index") if forms.ConflictForm.from_body(request).previewed else ""
    )


@require_safe
def compare(request: Request) -> HttpResponse:
    return render(
        request, "providers/compare.html", _tab_context(request) | {"kinds": catalog.KINDS.values()}
    )


@sensitive_post_parameters("new_key")
@require_http_methods(["GET", "POST"])
def set_up(request: Request, name: str) -> HttpResponse:
    """Show a provider's settings, or try and save them. The key is never shown again."""
    kind, refusal, now = catalog.find(name), None, None
    typed = vars(SetupForm.from_body(request))
    if request.method == "POST":
        try:
            chosen = setup.choose(request.workspace, name, Choice(**typed))
            text = msg("%(name)s answers. Restart Hermes to use it.", name=kind.title)
            toasts.success(request, text, chosen.change)
            return redirect("providers:index")
        except Refusal as refused:
            refusal = refused
    with suppress(Refusal):
        now = queries.status_of(connection.configured(request.workspace, name=kind.name))
    context = {
        "kind": kind,
        "now": now,
        "typed": typed | {"key": ""},
        "modes": {mode: catalog.MODES[mode] for mode in kind.modes},
        "recalls": {recall: catalog.RECALLS[recall] for recall in kind.recalls},
    }
    return responses.render_form(request, "providers/setup.html", _tab_context(request) | context, refusal)


@require_POST
def turn_off(request: Request) -> HttpResponse:
    writes.apply(request, setup.turn_off(request.workspace))
    return redirect("providers:compare")


@register.simple_tag
def provider_title(request: Request) -> str:
    kind = catalog.KINDS.get(connection.active_name(request.workspace))
    return kind.title if kind else ""


@register.simple_tag
def push_confirmation(request: Request, entry_id: str) -> str:
    """Return the token for the button that sends an entry to the provider."""
    return writes.confirmation_token(request, connection.active_name(request.workspace), "", entry_id)


@register.simple_tag
def provider_search(request: Request, query: Query | None) -> dict[str, object]:
    """Search a provider on disk now. For a server, return what the page needs to ask later."""
    status = None
    with suppress(Refusal):
        status = queries.active(request.workspace) if query and not query.filters else None
    if not (status and query):
        return {}
    found: dict[str, object] = {"query": query, "title": status.title}
    if not status.is_on_disk:
        # A new id makes a page that is updated in place ask again.
        later = {"later": secrets.token_hex(4), "is_local": status.is_local}
        return found | later | {"at_once": status.may_ask_unprompted(query)}
    try:
        return found | {"hits": queries.search_hits(request.workspace, query, asked=False)[1]}
    except Refusal as refusal:
        return found | {"problem": refusal}


def _scope(request: Request) -> str:
    """Return the posted scope, or else the one in the address."""
    posted = ScopeForm.from_body(request).scope
    return str(ScopeForm.from_query(request).scope or "" if posted is None else posted)


def _destination(request: Request) -> tuple[str, str]:
    """Return the provider and scope that a form is confirmed for: `active_name` and `scope` in templates."""
    return connection.active_name(request.workspace), _scope(request)


def _tab_context(request: Request) -> dict[str, object]:
    """Return what every tab shows: the provider, or why it cannot be read."""
    scope, name = _scope(request), connection.active_name(request.workspace)
    context: dict[str, object] = {"scope": scope, "active_name": name}
    try:
        return context | {"status": queries.active(request.workspace, scope)}
    except Refusal as refusal:
        return context | {"problem": refusal}


def _change_item(request: Request, change: Callable[..., service.WriteResult]) -> HttpResponse:
    """Change a memory only if it reads as it did on the page. Otherwise show it as it is now."""
    try:
        (item,) = change(_scope(request), dry_run=True).items
        if stale := writes.check_confirmation(request, *_destination(request), item.id, item.text):
            return responses.render_form(
                request, "providers/index.html", _tab_context(request) | {"items": [item]}, stale
            )
        _announce(request, change(_scope(request)))
    except Refusal as refusal:
        toasts.error(request, refusal.message)
    return responses.refresh(request)


def _import(request: Request) -> HttpResponse:
    if not (files := ImportForm.from_body(request).file):
        raise Invalid(msg("Choose a file first."))
    writes.require_confirmation(request, *_destination(request))
    texts = transfer.texts_in(files[0].read(transfer.MAX_BYTES + 1))
    done = transfer.import_texts(request.workspace, texts, _scope(request))
    toasts.success(request, done.summary, done.changes[0] if len(done.changes) == 1 else None)
    return redirect(_index_url(request))


def _announce(request: Request, done: service.WriteResult) -> None:
    writes.announce(request, done.change, done.warnings)
    for note in done.notes:
        toasts.warning(request, note)


def _index_url(request: Request) -> str:
    scope = _scope(request)
    return reverse("providers:index") + (f"?{urlencode({'scope': scope})}" if scope else "")


app_name = "providers"
urlpatterns = [
    path("providers/", index, name="index"),
    path("providers/ask/", ask, name="ask"),
    path("providers/hits", search_hits, name="hits"),
    path("providers/export", export, name="export"),
    path("providers/add", add, name="add"),
    path("providers/delete", delete, name="delete"),
    path("providers/pull", pull, name="pull"),
    path("providers/push/<str:store>/<str:entry_id>", push, name="push"),
    path("providers/transfer/", transfer_page, name="transfer"),
    path("providers/compare/", compare, name="compare"),
    path("providers/setup/<str:name>/", set_up, name="setup"),
    path("providers/off", turn_off, name="off"),
]
