"""Recall from shelves: trying a message, each shelf's setting, and the tags that show what was given."""

from collections.abc import Sequence
from contextlib import suppress

from django import template
from django.http import HttpResponse
from django.shortcuts import render
from django.template import Context
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.errors import Refusal
from hermes_web.pages import forms, responses, writes
from hermes_web.pages.request import Request
from hermes_web.plugin import recall_log
from hermes_web.plugin import shelf_settings as stored
from hermes_web.plugin.recall import WITHOUT_MEMORY
from memory import recall, shelf_settings, stores
from memory.stores import Store
from sessions import platforms
from sessions.messages import ChatMessage
from sessions.queries import list_sources

register = template.Library()


class MessageForm(forms.Form):
    q = forms.Text()
    platform = forms.Text()
    folder = forms.Text()


class SettingForm(forms.Form):
    recall = forms.Text(required=True)
    folder = forms.Text()
    platform = forms.Text()


class BudgetForm(forms.Form):
    characters = forms.Number(required=True)


@require_safe
def try_message(request: Request) -> HttpResponse:
    """Show what the agent would be given for a message: as a page, or as the box's result alone."""
    form = MessageForm.from_query(request)
    context = {
        "asked": form,
        "recalled": recall.preview(request.workspace, form.q, form.platform, form.folder),
    }
    is_fragment = request.htmx and request.htmx.target == "recall-result"
    return render(request, "memory/_recall_result.html" if is_fragment else "memory/recall.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    form = MessageForm.from_query(request)
    return responses.json_response(
        recall.preview(request.workspace, form.q, form.platform, form.folder).as_json()
    )


@require_http_methods(["GET", "POST"])
def edit_setting(request: Request, store: str) -> HttpResponse:
    workspace, refusal = request.workspace, None
    shelf = stores.find(workspace.home, store)
    setting = shelf_settings.read(workspace, shelf)
    if request.method == "POST":
        form = SettingForm.from_body(request)
        setting = stored.Setting(shelf.path, form.recall, form.folder, form.platform)
        try:
            writes.apply(request, shelf_settings.set_recall(workspace, shelf, *setting[1:]))
            recall.try_to_publish(workspace)
            return responses.navigate(request, reverse("tidy:shelves"))
        except Refusal as refused:
            refusal = refused
    context = {"store": shelf, "setting": setting, "modes": shelf_settings.LABELS.items()}
    return responses.render_form(request, "memory/shelf_setting.html", context, refusal)


@require_POST
def set_budget(request: Request) -> HttpResponse:
    characters = BudgetForm.from_body(request).characters
    writes.apply(request, shelf_settings.set_budget(request.workspace, characters))
    return responses.refresh(request, reverse("tidy:shelves"))


@register.inclusion_tag("memory/_shelf_recall.html", takes_context=True)
def shelf_recall(context: Context, store: Store) -> dict[str, object]:
    """Say when a shelf is recalled, as a link to its setting."""
    return {"store": store, "setting": shelf_settings.read(context["request"].workspace, store)}


@register.inclusion_tag("memory/_platform_options.html", takes_context=True)
def platform_options(context: Context, chosen: str) -> dict[str, object]:
    """List the platforms on which shelves can be recalled: those in use first, and always the `chosen`."""
    used: list[str] = []
    with suppress(Refusal):
        used = list_sources(context["request"].workspace)
    names = [name for name in (*used, *platforms.COMMON) if name not in WITHOUT_MEMORY]
    return {"names": dict.fromkeys(filter(None, [*names, chosen])), "chosen": chosen}


@register.simple_tag(takes_context=True)
def recall_budget(context: Context) -> int:
    return stored.read_budget(context["request"].workspace.home.path)


@register.simple_tag(takes_context=True)
def uses_of(context: Context, entry_id: str) -> Sequence[recall.Use]:
    return recall.uses(context["request"].workspace).get(entry_id, ())


@register.simple_tag(takes_context=True)
def added_to(context: Context, message: ChatMessage) -> list[str]:
    """Return the entries that recall added to a message of the transcript in `context`."""
    if message.role != "user":
        return []
    workspace, checksum = context["request"].workspace, recall_log.checksum(message.content)
    logged = [
        r for r in recall.recalls(workspace) if (r.session_id, r.message) == (message.session_id, checksum)
    ]
    if not logged:
        return []
    # Hermes gives the hook no id for the message, so of several with one text, the nearest in time is meant.
    same = [m for m in context["transcript"].messages if m.role == "user" and m.content == message.content]
    own = [r for r in logged if min(same, key=lambda m: abs(m.timestamp - r.time)).id == message.id]
    with suppress(Refusal):  # A transcript stays readable when the history is not.
        return recall.texts_of(workspace, [key for found in own for key in found.entries])
    return []


app_name = "shelves"
urlpatterns = [
    path("memory/recall/", try_message, name="try"),
    path("memory/recall/budget", set_budget, name="budget"),
    path("memory/<store>/recall/", edit_setting, name="setting"),
    path("api/memory/recall", as_json, name="api"),
]
