"""Previewing, publishing and withdrawing the bulletin."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.pages import api, writes
from hermes_web.pages.request import Request
from hermes_web.setup import plugin_install
from hermes_web.upkeep.graph import bulletin


@require_http_methods(["GET", "POST"])
def index(request: Request) -> HttpResponse:
    """The choices are in the address, for the preview and for publishing alike."""
    workspace, refusal = request.workspace, None
    is_chosen = "budget" in request.GET
    budget = api.number(request, "budget", bulletin.BUDGET) if is_chosen else None
    composed = bulletin.compose(workspace, budget, "shelves" in request.GET if is_chosen else None)
    if request.method == "POST":
        try:
            if "withdraw" in request.POST:
                writes.apply(request, bulletin.withdraw(workspace))
            else:
                writes.apply(request, bulletin.publish(workspace, composed, request.POST.get("seen", "")))
            return redirect("graph:bulletin")
        except Refusal as refused:
            refusal = refused
    given = bulletin.published(workspace)
    context = {
        "bulletin": composed,
        "given": given,
        "is_current": given and given.says(composed),
        "left_out": [(bulletin.REASONS[why], count) for why, count in composed.left_out.items()],
        "needs_plugin": None if plugin_install.status(workspace).works else bulletin.NEEDS_PLUGIN,
    }
    return writes.form(request, "graph/bulletin.html", context, refusal)
