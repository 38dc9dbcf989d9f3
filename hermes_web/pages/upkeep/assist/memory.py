"""Asking the model about memory, from the tidy page."""

from functools import partial

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.pages.request import Request
from hermes_web.pages.upkeep.assist import asking
from hermes_web.upkeep.assist import opinions, tidying, vetting
from hermes_web.upkeep.tidy import survey


@require_http_methods(["GET", "POST"])
def advise(request: Request) -> HttpResponse:
    taken = survey.take(request.workspace)
    state = asking.ask(request, partial(tidying.prepare, survey=taken))
    found = sorted(opinions.current(taken), key=lambda pair: pair[0].score)
    context = {
        "survey": taken,
        "asking": state,
        "reasons": [(vetting.REASONS[code], count) for code, count in (state.result or {}).items()],
        "wordings": [pair for pair in found if pair[0].kind != "score"],
        "scores": [(opinion, items[0]) for opinion, items in found if opinion.kind == "score"],
    }
    return render(request, "assist/tidy.html", context)


@require_POST
def clear(request: Request) -> HttpResponse:
    opinions.discard(request.workspace)
    return redirect("assist:tidy")
