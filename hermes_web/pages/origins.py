"""Where things came from: links to messages, the reconstructed past, and the recorder's settings tab."""

from contextlib import suppress
from dataclasses import replace

from django import template
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template import Engine, RequestContext
from django.template.loader import render_to_string
from django.urls import path, reverse
from django.utils.safestring import SafeString
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.errors import Invalid, NotFound, OverLimit, Refusal
from hermes_web.history.facts import WHOLE
from hermes_web.history.log import Filter
from hermes_web.message import msg
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.saving import save
from hermes_web.setup import autostart, plugin_install
from hermes_web.timeline import lost, origins, past
from hermes_web.timeline.origins import Source
from memory import stores
from sessions.messages import ChatMessage, ToolCall

_PAGE_SIZE = 50
_LOST_AT_FIRST = 8
_NO_AUTOSTART = msg(
    "Starting at login needs systemd or launchd. On this system, have a scheduled task run "
    "“hermes-web watch” at login."
)
register = template.Library()


class SourceForm(forms.Form):
    part = forms.Text()


class PastForm(forms.Form):
    entry = forms.Text(default=None)
    all = forms.Flag()
    page = forms.Text()


class BringBackForm(forms.Form):
    store = forms.Text(default="memory")
    entry = forms.Text()


class InstallForm(forms.Form):
    uninstall = forms.Flag()


@require_safe
def go_to_source(request: Request, change_id: str) -> HttpResponse:
    """Redirect to the message behind a change, or else to the page that says why there is none.

    The message is looked up now, since Hermes renumbers them.
    """
    change, part = request.workspace.log.get(change_id), SourceForm.from_query(request).part
    found = origins.source_of(request.workspace, change.id, part)
    if found.title:
        at = f"?at={found.message_id}#m{found.message_id}" if found.message_id else ""
        return redirect(reverse("sessions:conversation", args=[found.origin.session_id]) + at)
    if any(event.lineage == part for event in change.events):
        return redirect("history:entry", part)
    return redirect("history:change", change.id)


@require_safe
def reconstructed(request: Request) -> HttpResponse:
    """Show memory from before the history began, as the conversations tell it."""
    form = PastForm.from_query(request)
    workspace, lineage = request.workspace, form.entry
    first = workspace.log.first_event(lineage) if lineage else None
    if lineage and not first:
        raise NotFound(msg("History has no such entry."))
    try:
        found, refusal = past.rebuild(workspace), None
    except Refusal as error:
        found, refusal = past.Past(), error
    steps = found.leading_to(*first.place) if first else found.steps
    context = {
        "refusal": refusal,
        "lineage": lineage,
        "lost": found.lost if form.all else found.lost[:_LOST_AT_FIRST],
        "lost_count": len(found.lost),
        "page": Paginator(steps, _PAGE_SIZE).get_page(form.page),
    }
    return render(request, "origins/past.html", context)


@require_http_methods(["GET", "POST"])
def bring_back(request: Request) -> HttpResponse:
    """Bring a lost entry back. If it does not fit, lead to the page that offers to pass the limit."""
    workspace, form = request.workspace, BringBackForm.from_request(request)
    answers = forms.ConflictForm.from_body(request)
    found = lost.find(workspace, stores.find(workspace.home, form.store), form.entry)
    plan = replace(lost.bring_back(workspace, found), past_limit=answers.past_limit)
    try:
        if request.method == "GET":
            save(workspace, plan, dry_run=True)
            return responses.render_form(request, "origins/bring_back.html", {"lost": found})
        lost.credit_author(workspace, found, writes.apply(request, plan).change_id)
    except OverLimit as refusal:
        if request.method == "GET":
            return responses.render_form(request, "origins/bring_back.html", {"lost": found}, refusal)
        return responses.navigate(request, f"{request.path}?entry={found.id}")
    return responses.refresh(request, reverse("memory:index") if answers.previewed else "")


@require_safe
def recording(request: Request) -> HttpResponse:
    """Show the state of the plugin and of starting at login."""
    workspace = request.workspace
    context = {"plugin": plugin_install.status(workspace), "autostart": autostart.status(workspace)}
    return render(request, "origins/recording.html", {**context, "no_autostart": _NO_AUTOSTART})


@require_POST
def change_plugin(request: Request) -> HttpResponse:
    """Install or uninstall the plugin."""
    form = InstallForm.from_body(request)
    if form.uninstall:
        plugin_install.uninstall(request.workspace)
        toasts.success(request, plugin_install.UNINSTALLED)
    else:
        plugin_install.install(request.workspace)
        toasts.success(request, plugin_install.INSTALLED)
    return redirect("origins:recording")


@require_POST
def start_at_login(request: Request) -> HttpResponse:
    """Turn starting at login on or off."""
    form = InstallForm.from_body(request)
    if request.served.is_demo(request.workspace):
        raise Invalid(msg("The demo home is deleted when hermes-web stops, so there is nothing to record."))
    service = autostart.manager(request.workspace)
    status = autostart.uninstall(service) if form.uninstall else autostart.install(service)
    (toasts.warning if status.failure else toasts.success)(request, status.message)
    return redirect("origins:recording")


@register.simple_tag(takes_context=True)
def origin_of(context: RequestContext, change_id: str, part: str = WHOLE) -> SafeString:
    """Render the user's words that led to a change, or to its part: an entry's lineage or a file's path."""
    request = _request(context)
    return _render_sources(
        context, "origins/_sources.html", origins.of_change(request.workspace, change_id, part)
    )


@register.simple_tag(takes_context=True)
def origin_of_skill(context: RequestContext, folder: str, file: str) -> SafeString:
    """Render the origin of the last write to a skill's file, if that was the agent's."""
    request, path = _request(context), f"skills/{folder}/{file}"
    with suppress(Refusal):  # The skill stays readable when its history is not.
        for change_id in request.workspace.log.ids(Filter(paths=[path]), 1):
            found = origins.source_of(request.workspace, change_id, path)
            return _render_sources(context, "origins/_skill.html", [found] if found.origin.session_id else [])
    return SafeString()


@register.simple_tag(takes_context=True)
def trace_of(context: RequestContext, message: ChatMessage, call: ToolCall | None) -> SafeString:
    """Render a link from a call in a transcript to what it wrote."""
    with suppress(Refusal):  # The transcript is still worth reading without the history.
        if call and (trace := origins.trace(_request(context).workspace, message, call)):
            return render_to_string("origins/_trace.html", {"trace": trace})
    return SafeString()


def _request(context: RequestContext) -> Request:
    request: Request = context["request"]
    return request


def _render_sources(context: RequestContext, name: str, found: list[Source]) -> SafeString:
    """Render in the page's own context, through which `mask` offers to reveal a secret."""
    with context.push(sources=[(source, origins.EVIDENCE[source.origin.confidence]) for source in found]):
        return Engine.get_default().get_template(name).render(context)


app_name = "origins"
urlpatterns = [
    path("history/memory/past/", reconstructed, name="past"),
    path("history/memory/past/bring-back", bring_back, name="bring_back"),
    path("origins/<change_id>/", go_to_source, name="source"),
    path("settings/recording/", recording, name="recording"),
    path("settings/recording/plugin", change_plugin, name="plugin"),
    path("settings/recording/autostart", start_at_login, name="autostart"),
]
