"""Suggestions, refused writes, importance and pruning."""

from contextlib import suppress
from functools import partial

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.errors import Invalid, Refusal
from hermes_web.hermes.entries import DELIMITER
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.pages import confirming, writes
from hermes_web.pages.request import Request
from hermes_web.recall.meaning import building
from hermes_web.upkeep.tidy import dismissals, plans, prune, refused, suggest, survey
from memory import queries, stores


@require_safe
def index(request: Request) -> HttpResponse:
    taken = survey.take(request.workspace)
    context = {"survey": taken, "delimiter": len(DELIMITER), "nearly_full": queries.NEARLY_FULL}
    context["meaning"] = building.status(request.workspace)
    try:
        context["suggestions"] = suggest.find(taken)
    except Refusal as refusal:  # Pruning, the way out, must stay in reach.
        context["refusal"] = refusal
    with suppress(Refusal):  # The survey already says why conversations cannot be read.
        context["refused"] = refused.find(request.workspace)
    return render(request, "tidy/index.html", context)


@require_POST
def apply(request: Request) -> HttpResponse:
    taken = survey.take(request.workspace)
    return _save(request, plans.tidy(taken, suggest.find(taken).open, request.POST.getlist("option")))


@require_POST
def dismiss(request: Request) -> HttpResponse:
    return _save(request, plans.dismiss(request.workspace, request.POST.get("id", "")))


@require_POST
def bring_back(request: Request) -> HttpResponse:
    return _save(request, dismissals.bring_back(request.workspace, request.POST.get("id", "")))


@require_POST
def add_refused(request: Request, write_id: str) -> HttpResponse:
    workspace, to = request.workspace, request.POST.get("to")
    plan = refused.add(workspace, write_id, stores.find(workspace.home, to) if to else None)
    writes.apply(request, plan)
    return writes.done(request, reverse("tidy:index"))


@require_safe
def importance(request: Request) -> HttpResponse:
    taken = survey.take(request.workspace)
    ranked = sorted(taken.items, key=lambda item: item.importance.score)
    columns = [(file, [item for item in ranked if item.store == file.store]) for file in taken.files]
    return render(request, "tidy/importance.html", {"survey": taken, "columns": columns})


@require_http_methods(["GET", "POST"])
def prune_file(request: Request, store: str) -> HttpResponse:
    taken, aggressive = survey.take(request.workspace), request.GET.get("aggressive") == "1"
    choose = partial(prune.choose, taken, stores.find(request.workspace.home, store), aggressive=aggressive)
    pruning, chosen, refusal = choose(), request.POST.getlist("choose"), None
    if request.method == "POST":
        try:
            confirming.redeem(request, store, pruning.shown)
            if not (decided := choose(chosen=chosen)).pruned:
                raise Invalid(msg("Tick the entries that may go to the archive."))
            return _save(request, decided.plan)
        except Refusal as error:
            refusal = error
    context = {"survey": taken, "pruning": pruning, "aggressive": aggressive, "chosen": chosen}
    context["confirmation"] = confirming.token(request, store, pruning.shown)
    return writes.form(request, "tidy/prune.html", context, refusal)


def _save(request: Request, plan: Plan) -> HttpResponse:
    writes.apply(request, plan)
    return writes.done(request, reverse("tidy:index"))
