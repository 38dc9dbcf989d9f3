"""The overflow switch, and its offer beside a full file."""

from django import template
from django.http import HttpResponse
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.setup import overflow

register = template.Library()


class SwitchForm(forms.Form):
    state = forms.OneOf(["off", "on"])


@require_POST
def switch(request: Request) -> HttpResponse:
    saved, notes = overflow.switch(request.workspace, on=SwitchForm.from_body(request).state == "on")
    writes.announce(request, saved.change_id)
    for note in notes:
        toasts.warning(request, note.message)
    return responses.refresh(request, reverse("memory:index"))


@register.simple_tag(takes_context=True)
def overflow_is_on(context: template.Context) -> bool:
    return overflow.is_on(context["request"].workspace)


app_name = "overflow"
urlpatterns = [path("memory/overflow", switch, name="switch")]
