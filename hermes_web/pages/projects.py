"""The page of project context files, where their history is switched on and off."""

from pathlib import Path

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Invalid, Refusal
from hermes_web.message import Message, msg
from hermes_web.pages import forms, responses, toasts
from hermes_web.pages.request import Request
from hermes_web.setup import projects
from hermes_web.workspace import Workspace


class SwitchForm(forms.Form):
    """The path of the file to switch on, or of the one to switch off."""

    on = forms.Text()
    off = forms.Text()


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: Request) -> HttpResponse:
    form, refusal = SwitchForm.from_body(request), None
    if request.method == "POST":
        try:
            toasts.success(request, _switch(request.workspace, form.on, form.off))
            return redirect("projects:index")
        except Refusal as refused:
            refusal = refused
    context = {"files": projects.list_files(request.workspace), "typed": form.on}
    return responses.render_form(request, "projects/index.html", context, refusal)


def _switch(workspace: Workspace, on: str, off: str) -> Message:
    if off:
        file = projects.switch_off(workspace, off)
        return msg("%(path)s is switched off. The file and its history stay.", path=str(file))
    typed = on.strip()
    if not (typed.startswith("~") or Path(typed).is_absolute()):  # The server's folder means nothing here.
        raise Invalid(msg("That is not a path. Give the full path of the file."))
    return msg("%(path)s is switched on.", path=str(projects.switch_on(workspace, typed)))


app_name = "projects"
urlpatterns = [path("history/projects/", index, name="index")]
