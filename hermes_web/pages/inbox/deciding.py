"""Deciding items: one, one after editing it, or all of a kind."""

from collections.abc import Mapping, Sequence
from typing import cast
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import Invalid, NotFound, Refusal
from hermes_web.history import unreviewed
from hermes_web.history.plan import Clashing
from hermes_web.inbox import queue
from hermes_web.inbox.item import Draft, Item, Verb
from hermes_web.message import msg, msg_n
from hermes_web.pages import confirming, toasts, writes
from hermes_web.pages.inbox.views import shown_of
from hermes_web.pages.request import Request

_TEXT = "text-"
_MOST_TOASTS = 3


@require_POST
def decide(request: Request, item_id: str, verb: str) -> HttpResponse:
    if item_id not in queue.waiting(request.workspace):
        toasts.warning(request, msg("That item was decided already, so nothing more was done."))
        return _back(request.POST.get("next", ""))
    try:
        confirming.redeem(request, shown_of(queue.find(request.workspace, item_id)))
        _announce(request, queue.decide(request.workspace, item_id, _verb(verb)))
    except Refusal as refusal:
        if verb == "undo" and (isinstance(refusal, Clashing) or refusal.code == "over_limit"):
            item = queue.find(request.workspace, item_id)
            if item.kind == "change":  # That page asks which version to keep.
                return redirect("history:undo", item.id)
        toasts.error(request, refusal.message)
        return _back(item_id)
    return _back(request.POST.get("next", ""))


@require_http_methods(["GET", "POST"])
def edit(request: Request, item_id: str) -> HttpResponse:
    workspace, item, refusal = request.workspace, None, None
    texts = {
        name.removeprefix(_TEXT): request.POST.get(name, "")
        for name in request.POST
        if name.startswith(_TEXT)
    }
    drafts: Sequence[Draft] = []
    try:
        item = queue.find(workspace, item_id)
        if texts:
            verb: Verb = "keep" if "keep" in item.actions else "approve"
            choices = writes.choices(request.POST)
            _announce(request, queue.decide(workspace, item.id, verb, texts, choices=choices))
            return _back(request.POST.get("next", ""))
        drafts = _drafts(item)
    except Refusal as refused:
        refusal, drafts = refused, _typed(request, texts)
    context = {"item": item, "drafts": drafts, "next": (request.POST or request.GET).get("next", "")}
    return writes.form(request, "inbox/edit.html", context, refusal)


@require_POST
def decide_all(request: Request, verb: str) -> HttpResponse:
    """Keeping is taken back with one key. The others are taken back one by one, so they ask first."""
    workspace, ids = request.workspace, request.POST.get("ids", "").split()
    if verb != "keep":
        items, stale = queue.in_bulk(workspace, _verb(verb), ids), None
        shown = verb, list(map(shown_of, items))
        if confirming.FIELD not in request.POST or (stale := confirming.check(request, shown)):
            context = {
                "verb": verb,
                "items": items,
                "ids": ids,
                "confirmation": confirming.token(request, shown),
            }
            return writes.form(request, "inbox/all.html", context, stale)
    tally = queue.decide_all(workspace, ids, _verb(verb))
    done = len(tally.decided)
    toasts.success(request, msg_n("%(count)s item left the inbox.", "%(count)s items left the inbox.", done))
    writes.warn(request, tally.warnings)
    if tally.refused:
        message = msg_n(
            "%(count)s item stays. %(reason)s",
            "%(count)s items stay. %(reason)s",
            len(tally.refused),
            reason=next(iter(tally.refused.values())).message,
        )
        toasts.warning(request, message)
    return _back(next(iter(tally.refused), ""))


@require_POST
def reopen(request: Request) -> HttpResponse:
    ids = unreviewed.last_marked(request.workspace.ledger)
    unreviewed.unmark(request.workspace.ledger, ids)
    return _back(ids[0] if len(ids) == 1 else "")


def _announce(request: Request, decided: queue.Decided) -> None:
    for change_id in decided.changes[-_MOST_TOASTS:]:
        writes.announce(request, change_id)
    if not decided.changes:
        toasts.success(request, decided.unchanged)
    writes.warn(request, decided.saved.warnings)


def _verb(name: str) -> Verb:
    if name not in queue.BULK:
        raise NotFound(msg("There is no page at this address."))
    return cast(Verb, name)


def _drafts(item: Item) -> Sequence[Draft]:
    if not (drafts := item.editor.drafts() if item.editor else []):
        raise Invalid(msg("No text of this item is left to edit."))
    return drafts


def _typed(request: Request, texts: Mapping[str, str]) -> list[Draft]:
    """What the user typed is shown again, whatever became of the item."""
    return [Draft(key, request.POST.get(f"label-{key}", ""), text) for key, text in texts.items()]


def _back(item_id: str) -> HttpResponse:
    return redirect(reverse("inbox:index") + (f"?{urlencode({'item': item_id})}" if item_id else ""))
