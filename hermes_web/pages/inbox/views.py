"""The inbox: a ranked list, and one item of it in full."""

from collections.abc import Sequence

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from hermes_web.history import unreviewed
from hermes_web.inbox import asking, queue
from hermes_web.inbox.item import Action, Item, Verb
from hermes_web.pages import confirming
from hermes_web.pages.request import Request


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
    return render(request, "inbox/index.html", context | _opened(request, items))


def shown_of(item: Item) -> object:
    """What a decision on the item is confirmed for."""
    return item.id, confirming.content_of(item.review.differences)


def _opened(request: Request, items: Sequence[Item]) -> dict[str, object]:
    """The first item, if the wanted one no longer waits."""
    if not items:
        return {}
    at = next((at for at, item in enumerate(items) if item.id == request.GET.get("item")), 0)
    item = items[at]
    return {
        "item": item,
        "buttons": _buttons(item),
        "confirmation": confirming.token(request, shown_of(item)),
        "asked": asking.behind(request.workspace, item),
        "position": at + 1,
        "previous": items[at - 1] if at else None,
        "following": items[at + 1] if at + 1 < len(items) else None,
        "page_url": reverse(item.page[0], args=item.page[1]) if item.page else "",
    }


def _buttons(item: Item) -> list[tuple[Verb, Action, str]]:
    """Give each action a key of its own: `a` accepts, `b` is a second way to accept, and `u` declines."""
    accepting = iter("ab")
    return [
        (verb, action, next(accepting) if verb in ("keep", "approve") else "u")
        for verb, action in item.actions.items()
    ]
