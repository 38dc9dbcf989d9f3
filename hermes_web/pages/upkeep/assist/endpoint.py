"""The settings of the model. The key goes in through the form and never comes out again."""

from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import Refusal
from hermes_web.llm import endpoint_settings
from hermes_web.llm.endpoint_settings import RANGES, Settings
from hermes_web.message import msg
from hermes_web.pages import toasts, writes
from hermes_web.pages.request import Request
from hermes_web.pages.upkeep.assist import asking
from hermes_web.text.numbers import whole_number
from hermes_web.upkeep.assist import trial


@sensitive_post_parameters("key")
@require_http_methods(["GET", "POST"])
def settings(request: Request) -> HttpResponse:
    workspace, saved, refusal = request.workspace, Settings(), None
    context: dict[str, object] = {"trial": asking.preview(request, trial.prepare)}
    try:
        saved = endpoint_settings.read(workspace)
        context["endpoint"] = endpoint_settings.endpoint(workspace, saved)
    except Refusal as missing:
        context["problem"] = missing
    fields = {"url": saved.url, "model": saved.model, **{name: str(n) for name, n in saved.limits().items()}}
    if request.method == "POST":
        try:
            endpoint_settings.save(workspace, _entered(saved, request.POST))
            toasts.success(request, msg("Saved. Nothing was sent."))
            return redirect("assist:settings")
        except Refusal as refused:
            refusal, fields = refused, {name: request.POST.get(name, "") for name in fields}
            fields["url"] = "" if set(fields["url"]) & set("@?") else fields["url"]  # It may hold a key.
    return writes.form(
        request, "assist/settings.html", {**context, **fields, "has_key": bool(saved.key)}, refusal
    )


@require_POST
def reset(request: Request) -> HttpResponse:
    endpoint_settings.reset(request.workspace)
    toasts.success(request, msg("Your endpoint, its key and your limits were deleted."))
    return redirect("assist:settings")


@require_POST
def test(request: Request) -> HttpResponse:
    state = asking.ask(request, trial.prepare)
    if state.refusal:
        toasts.error(request, state.refusal.message)
    elif state.result:
        toasts.success(request, state.result)
    return redirect("assist:settings")


def _entered(saved: Settings, form: QueryDict) -> Settings:
    typed = {name: form.get(name, "").strip() for name in RANGES}
    limits = {name: whole_number(text) for name, text in typed.items()}
    url, key = form.get("url", "").strip(), form.get("key") or ("" if form.get("remove_key") else None)
    is_emptied = not url and form.get("model") == saved.model
    return endpoint_settings.changed(saved, url, None if is_emptied else form.get("model", ""), key, **limits)
