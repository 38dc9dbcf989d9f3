"""The page of Hermes's own settings."""

from django.http import HttpResponse
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.hermes import config
from hermes_web.pages import forms, responses, writes
from hermes_web.pages.request import Request
from hermes_web.providers import connection
from hermes_web.setup import hermes_settings


class SettingsForm(forms.Form):
    """Each setting's text under its key, and under `was-KEY` the text that the page first showed."""

    typed = forms.TextDict()
    was = forms.TextDict("was-")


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
        "provider": connection.active_title(workspace),
    }
    return responses.render_form(request, "settings/index.html", context, refusal)


app_name = "settings"
urlpatterns = [path("settings/", index, name="index")]
