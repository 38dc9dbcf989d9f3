"""Hermes's own settings."""

from django.http import HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.hermes import config
from hermes_web.pages import writes
from hermes_web.pages.request import Request
from hermes_web.setup import hermes_settings


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: Request) -> HttpResponse:
    workspace, fields, refusal = request.workspace, request.POST, None
    rows = [
        (current, fields.get(key, current.text), fields.get(f"was-{key}", current.text))
        for current in hermes_settings.read_all(workspace)
        for key in [current.setting.key]
    ]
    if request.method == "POST":
        # Only what the user touched is written, so a form left open undoes nobody's later change.
        typed = {c.setting.key: text for c, text, was in rows if c.setting.key in fields and text != was}
        try:
            plan = hermes_settings.change(workspace, typed)
            writes.apply(request, plan)
            return writes.done(request, reverse("settings:index"))
        except Refusal as refused:
            refusal = refused
    context = {
        "rows": [{"current": c, "setting": c.setting, "text": text, "was": was} for c, text, was in rows],
        "problem": config.read(workspace.home).problem,
    }
    return writes.form(request, "settings/index.html", context, refusal)
