"""Copying between profiles, and links from one profile's pages to another's."""

from collections.abc import Callable, Mapping, Sequence

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_http_methods

from hermes_web.errors import NotFound, Refusal
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.pages import forms, responses, writes
from hermes_web.pages.navigation import area_url, other_profiles
from hermes_web.pages.request import Request
from hermes_web.setup import profiles
from hermes_web.workspace import Finding, Workspace
from memory import stores
from skills import library

_Build = Callable[[Workspace], tuple[Plan, Sequence[Finding]]]


class CopyForm(forms.Form):
    """The profile to copy to, with an entry's store or a skill's name there."""

    to = forms.Text()
    store = forms.Text()
    name = forms.Text(strip=True)
    overwrite = forms.Flag()


@require_http_methods(["GET", "POST"])
def copy_entry(request: Request, store: str, entry_id: str) -> HttpResponse:
    source = request.workspace
    text = profiles.find_entry(source, stores.find(source.home, store), entry_id)
    chosen = CopyForm.from_body(request).store or ("user" if store == "user" else "memory")

    def build(target: Workspace) -> tuple[Plan, Sequence[Finding]]:
        return profiles.copy_entry(source, text, target, stores.find(target.home, chosen)), []

    return _copy(request, "memory", {"text": text, "store": chosen}, build)


@require_http_methods(["GET", "POST"])
def copy_skill(request: Request, path: str) -> HttpResponse:
    source = request.workspace
    skill = library.load(source).find(path)
    form = CopyForm.from_body(request)

    def build(target: Workspace) -> tuple[Plan, Sequence[Finding]]:
        return profiles.copy_skill(source, skill, target, name=form.name, overwrite=form.overwrite)

    return _copy(request, "skills", {"skill": skill, "name": form.name}, build)


def _copy(request: Request, area: str, context: Mapping[str, object], build: _Build) -> HttpResponse:
    """Show the form, or copy. The browser follows the copy, so that Undo acts on the right history."""
    source, refusal, to = request.workspace, None, CopyForm.from_body(request).to
    if request.method == "POST":
        try:
            if to not in other_profiles(request):
                raise NotFound(msg("Choose the profile to copy to."))
            request.workspace = request.served.workspace(to)
            writes.apply(request, *build(request.workspace))
            return redirect(area_url(to, area))
        except Refusal as refused:
            refusal = Refusal(refused.message)  # Without its links, which would lead into this profile.
        finally:
            request.workspace = source
    shown = {
        **context,
        "others": other_profiles(request),
        "to": to,
        "back": area_url(source.home.profile, area),
    }
    return responses.render_form(request, "profiles/copy.html", shown, refusal)


app_name = "profiles"
urlpatterns = [
    path("profiles/copy/entry/<store>/<entry_id>/", copy_entry, name="copy_entry"),
    path("profiles/copy/skill/<path:path>", copy_skill, name="copy_skill"),
]
