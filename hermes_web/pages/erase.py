"""The settings tab that erases what hermes-web keeps, and the button that brings back a deleted home."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.message import msg
from hermes_web.pages import errors, forms, responses, toasts, writes
from hermes_web.pages.request import Request, wants_json
from hermes_web.privacy import erasing, recovery


class EraseForm(forms.Form):
    confirmed = forms.Flag()


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: Request) -> HttpResponse:
    form = EraseForm.from_body(request)
    workspace, refusal = request.workspace, None
    shown = erasing.summary(workspace)
    if form.confirmed and not (refusal := writes.check_confirmation(request, shown)):
        erasing.erase(workspace)
        return _erased_page(200)
    context = {
        "kept": erasing.stored_items(workspace),
        "is_gone": recovery.is_gone(workspace.home),
        "others": list(recovery.check(workspace)),
        "left": erasing.LEFT,
        "confirmation": writes.confirmation_token(request, shown),
    }
    return responses.render_form(request, "erase/index.html", context, refusal)


@require_POST
def recover(request: Request) -> HttpResponse:
    """Write memory and skills back from the history into a home that is gone."""
    found = recovery.offer(request.workspace)
    saved = recovery.recover(request.workspace, found)
    back = msg("Memory and skills are back. Run “hermes setup” to enter your keys again.")
    toasts.success(request, back, saved.change_id)
    if found.remark:
        toasts.warning(request, found.remark)
    return redirect("overview:index")


def erased(request: Request) -> HttpResponse:
    """Answer any request to a home that was erased while the server ran."""
    if wants_json(request):
        return errors.denied(
            request, 410, "erased", msg("All that hermes-web kept about this home is erased.")
        )
    return _erased_page(410)


def _erased_page(status: int) -> HttpResponse:
    """Render the page without the request, since the frame would open the history."""
    return HttpResponse(render_to_string("erase/erased.html", {"left": erasing.LEFT}), status=status)


app_name = "erase"
urlpatterns = [
    path("settings/erase/", index, name="index"),
    path("settings/erase/recover", recover, name="recover"),
]
