"""Pinning an entry from its card."""

from django.http import HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from hermes_web.pages import writes
from hermes_web.pages.request import Request
from memory import pins, stores


@require_POST
def pin(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace, put_back = request.workspace, bool(request.POST.get("put_back"))
    writes.apply(
        request, pins.pin_entry(workspace, stores.find(workspace.home, store), entry_id, put_back=put_back)
    )
    return writes.done(request, reverse("memory:index"))


@require_POST
def unpin(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace = request.workspace
    writes.apply(request, pins.unpin_entry(workspace, stores.find(workspace.home, store), entry_id))
    return writes.done(request, reverse("memory:index"))
