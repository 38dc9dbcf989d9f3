"""The inbox: a ranked list of what the agent changed or proposed, deciding its items, and pinning entries."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import cast
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.confirmation import StalePreview
from hermes_web.errors import Invalid, NotFound, Refusal
from hermes_web.history import unreviewed
from hermes_web.history.plan import UnresolvedConflicts
from hermes_web.inbox import pending_writes, queue
from hermes_web.inbox_items import Action, Draft, Item, Verb
from hermes_web.message import msg, msg_n
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request
from memory import pins, stores

_MAX_TOASTS = 3
_DECIDED_ALREADY = msg("That item was decided already, so nothing more was done.")
_deciding = threading.Lock()


class OpenItemForm(forms.Form):
    item = forms.Text()


class DecideForm(forms.Form):
    next = forms.Text()
    from_overview = forms.Flag()


class EditForm(DecideForm):
    """An item's texts as the user edited them, and the label that each was shown with."""

    texts = forms.TextDict("text-")
    labels = forms.TextDict("label-")


class UndoForm(DecideForm):
    entry = forms.Text()


class DecideAllForm(forms.Form):
    ids = forms.Text()

    def clean_ids(self) -> list[str]:
        return list(self.cleaned_data["ids"].split())


class PinForm(forms.Form):
    put_back = forms.Checkbox()


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Make the second half of a double click wait, or it would report that nothing was done."""
    with _deciding:
        yield


@require_safe
def index(request: Request) -> HttpResponse:
    workspace = request.workspace
    items = queue.ranked(workspace)
    context = {
        "items": items,
        "behind": max(0, len(queue.waiting(workspace)) - len(items)),
        "changes": [item.id for item in items if item.kind == "change"],
        "proposals": [item.id for item in items if item.kind == "pending"],
        "can_reopen": bool(unreviewed.last_marked(workspace.ledger)),
    }
    return render(request, "inbox/index.html", context | _open_item_context(request, items))


@require_POST
@_one_at_a_time()
def decide(request: Request, item_id: str, verb: str) -> HttpResponse:
    """Decide one item if it is still as the page showed it, and go on to the next."""
    form = DecideForm.from_body(request)
    onward = redirect("overview:index") if form.from_overview else _redirect_to_item(form.next)
    if not queue.is_waiting(request.workspace, item_id):
        toasts.warning(request, _DECIDED_ALREADY)
        return onward
    try:
        item = queue.find(request.workspace, item_id)
        if verb == "undo" and item.change and item.change.leaves_home:
            return responses.navigate(request, reverse("history:undo", args=[item.change.id]))
        writes.require_confirmation(request, _confirmed_values(item))
        when_full = forms.ConflictForm.from_body(request).when_full
        _announce(request, queue.decide(request.workspace, item_id, _verb(verb), when_full=when_full))
    except Refusal as refusal:
        if verb == "undo" and (isinstance(refusal, UnresolvedConflicts) or refusal.code == "over_limit"):
            item = queue.find(request.workspace, item_id)
            if item.undo:  # That page asks which version to keep.
                return redirect("inbox:undo", item.id)
        toasts.error(request, refusal.message)
        return _redirect_to_item(item_id)
    return onward


@require_http_methods(["GET", "POST"])
@_one_at_a_time()
def undo(request: Request, item_id: str) -> HttpResponse:
    """Undo one entry of a turn, or a turn that needs a choice first. A GET shows the choice."""
    workspace, refusal = request.workspace, None
    form, answers = UndoForm.from_request(request), forms.ConflictForm.from_body(request)
    if not queue.is_waiting(workspace, item_id):
        toasts.warning(request, _DECIDED_ALREADY)
        return _redirect_to_item("")
    if not (item := queue.find(workspace, item_id)).undo or (item.change and item.change.leaves_home):
        return _redirect_to_item(item_id)
    attempt = partial(queue.decide, workspace, item_id, "undo", entry=form.entry, choices=answers.choices)
    try:
        if request.method == "POST":
            writes.require_confirmation(request, _confirmed_values(item))
            _announce(request, attempt(when_full=answers.when_full))
            rest = queue.rest_of(workspace, item) if form.entry else None
            return _redirect_to_item(rest.id if rest else form.next)
        attempt(dry_run=True)
    except StalePreview as stale:
        toasts.error(request, stale.message)
        return _redirect_to_item(item_id)
    except Refusal as refused:
        refusal = refused
    token = token_for(request, item)
    context = {"item": item, "form": form, "confirmation": token}
    return responses.render_form(request, "inbox/undo.html", context, refusal)


@require_http_methods(["GET", "POST"])
def edit(request: Request, item_id: str) -> HttpResponse:
    """Let the user edit an item's texts, then keep or approve it with them."""
    workspace, item, refusal = request.workspace, None, None
    form = EditForm.from_body(request)
    texts = form.texts
    drafts: Sequence[Draft] = []
    try:
        item = queue.find(workspace, item_id)
        if texts:
            verb: Verb = "keep" if "keep" in item.actions else "approve"
            choices = forms.ConflictForm.from_body(request).choices
            _announce(request, queue.decide(workspace, item.id, verb, texts, choices=choices))
            return _redirect_to_item(form.next)
        drafts = _drafts(item)
    except Refusal as refused:
        # What the user typed is shown again, whatever became of the item.
        refusal, drafts = refused, [Draft(key, form.labels.get(key, ""), text) for key, text in texts.items()]
    context = {"item": item, "drafts": drafts, "next": DecideForm.from_request(request).next}
    return responses.render_form(request, "inbox/edit.html", context, refusal)


@require_POST
def decide_all(request: Request, verb: str) -> HttpResponse:
    """Decide many items. Keeping is taken back with one key, so only the other verbs ask first."""
    workspace, ids = request.workspace, DecideAllForm.from_body(request).ids
    if verb != "keep":
        items, stale = queue.in_bulk(workspace, _verb(verb), ids), None
        shown = verb, list(map(_confirmed_values, items))
        if not writes.has_confirmation(request) or (stale := writes.check_confirmation(request, shown)):
            context = {
                "verb": verb,
                "items": items,
                "ids": ids,
                "confirmation": writes.confirmation_token(request, shown),
            }
            return responses.render_form(request, "inbox/all.html", context, stale)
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
    return _redirect_to_item(next(iter(tally.refused), ""))


@require_POST
def reopen(request: Request) -> HttpResponse:
    """Put the changes that were last kept back into the inbox."""
    ids = unreviewed.last_marked(request.workspace.ledger)
    unreviewed.unmark(request.workspace.ledger, ids)
    return _redirect_to_item(ids[0] if len(ids) == 1 else "")


@require_POST
def pin(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace, put_back = request.workspace, PinForm.from_body(request).put_back
    writes.apply(
        request, pins.pin_entry(workspace, stores.find(workspace.home, store), entry_id, put_back=put_back)
    )
    return responses.refresh(request, reverse("memory:index"))


@require_POST
def unpin(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace = request.workspace
    writes.apply(request, pins.unpin_entry(workspace, stores.find(workspace.home, store), entry_id))
    return responses.refresh(request, reverse("memory:index"))


def token_for(request: Request, item: Item) -> str:
    """Return the token with which a form decides the item as it is now."""
    return writes.confirmation_token(request, _confirmed_values(item))


def _confirmed_values(item: Item) -> object:
    """Return what a decision on the item is confirmed for."""
    return item.id, writes.content_of(item.review.differences)


def _open_item_context(request: Request, items: Sequence[Item]) -> dict[str, object]:
    """Describe the item to show in full: the wanted one, or the first if that no longer waits."""
    wanted = OpenItemForm.from_query(request).item
    if not items:
        return {}
    ids, change_id = [item.id for item in items], wanted.partition("-")[0]
    # A turn gets another id with each write, and stays open.
    holding = (at for at, item in enumerate(items) if any(key == change_id for key, _ in item.pieces))
    at = ids.index(wanted) if wanted in ids else next(holding, 0)
    item = items[at]
    return {
        "item": item,
        "buttons": _buttons(item),
        "confirmation": token_for(request, item),
        "asked": pending_writes.find_request(request.workspace, item),
        "other_files": replace(item.review.differences, entries=()),
        "position": at + 1,
        "previous": items[at - 1] if at else None,
        "following": items[at + 1] if at + 1 < len(items) else None,
        "page_url": reverse(item.page[0], args=item.page[1]) if item.page else "",
    }


def _buttons(item: Item) -> list[tuple[Verb, Action, str]]:
    """Give each action a key of its own: `a` accepts, `b` is a second way to accept, and `u` declines.

    Beside Undo, rejecting keeps the turn, so it is a way to accept.
    """
    accepting = iter("abc")
    declining = "undo" if "undo" in item.actions else "reject"
    return [
        (verb, action, "u" if verb == declining else next(accepting)) for verb, action in item.actions.items()
    ]


def _announce(request: Request, decided: queue.Decided) -> None:
    for change_id in decided.changes[-_MAX_TOASTS:]:
        writes.announce(request, change_id)
    if not decided.changes:
        toasts.success(request, decided.unchanged)
    writes.warn(request, decided.saved.warnings)


def _verb(name: str) -> Verb:
    if name not in queue.BULK_KINDS:
        raise NotFound(msg("There is no page at this address."))
    return cast(Verb, name)


def _drafts(item: Item) -> Sequence[Draft]:
    if not (drafts := item.editor.drafts() if item.editor else []):
        raise Invalid(msg("No text of this item is left to edit."))
    return drafts


def _redirect_to_item(item_id: str) -> HttpResponse:
    return redirect(reverse("inbox:index") + (f"?{urlencode({'item': item_id})}" if item_id else ""))


app_name = "inbox"
urlpatterns = [
    path("inbox/", index, name="index"),
    path("inbox/reopen", reopen, name="reopen"),
    path("inbox/all/<verb>", decide_all, name="decide_all"),
    path("inbox/items/<item_id>/edit/", edit, name="edit"),
    path("inbox/items/<item_id>/undo/", undo, name="undo"),
    path("inbox/items/<item_id>/<verb>", decide, name="decide"),
    path("memory/<store>/entries/<entry_id>/pin", pin, name="pin"),
    path("memory/<store>/entries/<entry_id>/unpin", unpin, name="unpin"),
]
