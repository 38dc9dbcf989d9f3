"""The page on which a pinned entry is given patterns, after a preview of the calls that they match."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.inbox.rules import preview
from hermes_web.pages import forms, responses, writes
from hermes_web.pages.request import Request
from hermes_web.setup import plugin_install
from memory import pins, rules, stores


class PatternsForm(forms.Form):
    commands = forms.Text(default=None)
    paths = forms.Text(default=None)
    save = forms.Flag()


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: Request, store: str, entry_id: str) -> HttpResponse:
    """Preview the typed patterns, and save them if they are those that the preview was for."""
    workspace, form = request.workspace, PatternsForm.from_body(request)
    pin = pins.by_entry_id(workspace).get(entry_id) or pins.pin_for(
        workspace, stores.find(workspace.home, store), entry_id
    )
    commands = "\n".join(pin.texts("command")) if form.commands is None else form.commands
    paths = "\n".join(pin.texts("path")) if form.paths is None else form.paths
    context: dict[str, object] = {
        "pin": pin,
        "commands": commands,
        "paths": paths,
        "limit": rules.LIMIT,
        "plugin": plugin_install.status(workspace),
        "refusals": rules.count_refusals(workspace, pin),
        "waiting": rules.unapproved(workspace, pin),
    }
    refusal: Refusal | None = None
    try:
        patterns = rules.parse_patterns(commands.splitlines(), paths.splitlines())
        shown = [list(pattern) for pattern in (*pin.patterns, ("", ""), *patterns)], pin.text
        if form.save and not (refusal := writes.check_confirmation(request, shown)):
            rules.approve(workspace, pin, patterns)
            writes.apply(request, rules.set_patterns(workspace, pin, patterns))
            return redirect("memory:index")
        if patterns or pin.patterns:
            context["confirmation"] = writes.confirmation_token(request, shown)
        context["preview"] = preview(workspace, patterns) if patterns else None
    except Refusal as refused:
        refusal = refused
    return responses.render_form(request, "memory/rule.html", context, refusal)


app_name = "rules"
urlpatterns = [path("memory/<store>/entries/<entry_id>/rule/", edit, name="edit")]
