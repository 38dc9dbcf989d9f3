"""The confirmation token in a form. A view puts `token(...)` in its context for `_confirmation.html`."""

from hermes_web import confirmation
from hermes_web.pages.request import Request

FIELD = "confirmation"


def token(request: Request, *shown: object) -> str:
    return confirmation.token_for(request.workspace, *shown)


def redeem(request: Request, *shown: object) -> None:
    """Raise `StalePreview` unless the form was made for these values and is sent for the first time."""
    confirmation.redeem(request.workspace, request.POST.get(FIELD, ""), *shown)
