"""The page of Hermes's own settings, and the tabs that other areas add to it."""

from typing import NamedTuple

from django import template
from django.http import HttpResponse
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.hermes import config
from hermes_web.message import Message, msg
from hermes_web.pages import forms, responses, writes
from hermes_web.pages.request import Request
from hermes_web.setup import hermes_settings

register = template.Library()


class SettingsForm(forms.Form):
    """Each setting's text under its key, and under `was-KEY` the text that the page first showed."""

    typed = forms.TextDict()
    was = forms.TextDict("was-")


class Tab(NamedTuple):
    label: Message
    url_name: str
    """Its view renders a template that extends the settings page's `_base.html`."""


TABS = [
    Tab(msg("Hermes"), "settings:index"),
    Tab(msg("Recorder"), "origins:recording"),
    Tab(msg("Sync"), "sync:index"),
    Tab(msg("Backup"), "backup:index"),
    Tab(msg("Model"), "assist:settings"),
    Tab(msg("Search by meaning"), "meaning:settings"),
    Tab(msg("Erase"), "erase:index"),
]


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: Request) -> HttpResponse:
    workspace, form, refusal = request.workspace, SettingsForm.from_body(request), None
    rows = [
        (current, form.typed.get(key, current.text), form.was.get(key, current.text))
        for current in hermes_settings.read_all(workspace)
        for key in [current.setting.key]
    ]
    if request.method == "POST":
        # Only what the user touched is written, so a form left open undoes nobody's later change.
        typed = {c.setting.key: text for c, text, was in rows if c.setting.key in form.typed and text != was}
        try:
            plan = hermes_settings.change(workspace, typed)
            writes.apply(request, plan)
            return responses.refresh(request, reverse("settings:index"))
        except Refusal as refused:
            refusal = refused
    context = {
        "rows": [{"current": c, "setting": c.setting, "text": text, "was": was} for c, text, was in rows],
        "problem": config.read(workspace.home).problem,
    }
    return responses.render_form(request, "settings/index.html", context, refusal)


@register.simple_tag
def settings_tabs(path: str) -> list[tuple[Message, str, bool]]:
    """Return each tab's label and URL, and whether the page at `path` belongs to it."""
    tabs = [(tab.label, reverse(tab.url_name)) for tab in TABS]
    current = max((url for _, url in tabs if path.startswith(url)), key=len, default="")
    return [(label, url, url == current) for label, url in tabs]


app_name = "settings"
urlpatterns = [path("settings/", index, name="index")]
