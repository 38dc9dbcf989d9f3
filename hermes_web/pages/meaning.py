"""The settings of search by meaning: installing the model, following the build, and removing both."""

from django import template
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template import Context
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from hermes_web.llm.embedding import model
from hermes_web.message import msg
from hermes_web.pages import assist, forms, toasts
from hermes_web.pages.request import Request
from hermes_web.recall import embeddings
from hermes_web.workspace import Workspace

register = template.Library()


class InstallForm(forms.Form):
    """A copy of the model on this computer. Windows puts quotes around a copied path."""

    source = forms.Text()

    def clean_source(self) -> str:
        return str(self.cleaned_data["source"]).replace("\0", "").strip().strip('"')


@register.inclusion_tag("meaning/_settings.html", takes_context=True)
def meaning_settings(context: Context) -> dict[str, object]:
    return {"frame": context["frame"], **_settings_context(context["request"].workspace)}


def _settings_context(workspace: Workspace) -> dict[str, object]:
    """Return what `meaning/_settings.html` shows."""
    job, status = embeddings.install_job(workspace), embeddings.status(workspace)
    return {
        "job": job,
        "is_installing": job is not None and not job.refusal,
        "meaning": status,
        "has_extra": model.has_extra(),
        "model": model.NAME,
        "publisher": model.PUBLISHER.removeprefix("https://"),
        "download_size": round(model.DOWNLOAD_SIZE / 10**6),
        "kept_size": round(model.KEPT_SIZE / 10**6),
        "folder": model.folder_in(workspace.folder.parent),
    }


@require_safe
def index(request: Request) -> HttpResponse:
    """Show the Models page, or to htmx just the part that follows a download."""
    if request.htmx:
        return render(request, "meaning/_settings.html", _settings_context(request.workspace))
    return assist.model_settings(request)


@require_POST
def install(request: Request) -> HttpResponse:
    """Start a job that downloads or copies the model."""
    source = InstallForm.from_body(request).source
    embeddings.start_install(request.workspace, source or model.PUBLISHER)
    return redirect("meaning:settings")


@require_POST
def cancel(request: Request) -> HttpResponse:
    if job := embeddings.install_job(request.workspace):
        job.end()
    return redirect("meaning:settings")


@require_POST
def remove(request: Request) -> HttpResponse:
    """Delete the model and every home's vectors."""
    embeddings.remove_model(request.workspace.folder.parent)
    toasts.success(request, msg("The model and its index are removed."))
    return redirect("meaning:settings")


app_name = "meaning"
urlpatterns = [
    path("settings/meaning/", index, name="settings"),
    path("settings/meaning/install", install, name="install"),
    path("settings/meaning/cancel", cancel, name="cancel"),
    path("settings/meaning/remove", remove, name="remove"),
]
