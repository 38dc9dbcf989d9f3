"""The confirmation token in a form. A view puts `token(...)` in its context for `_confirmation.html`."""

from hermes_web import confirmation
from hermes_web.pages.request import Request
from hermes_web.timeline.changes.differences import Differences

FIELD = "confirmation"


def token(request: Request, *shown: object) -> str:
    return confirmation.token_for(request.workspace, *shown)


def redeem(request: Request, *shown: object) -> None:
    """Raise `StalePreview` unless the form was made for these values and is sent for the first time."""
    confirmation.redeem(request.workspace, request.POST.get(FIELD, ""), *shown)


def check(request: Request, *shown: object) -> confirmation.StalePreview | None:
    """Like `redeem`, but return the refusal, for a view that goes on to show the new preview."""
    try:
        redeem(request, *shown)
    except confirmation.StalePreview as stale:
        return stale
    return None


def content_of(found: Differences | None) -> object:
    """The values behind differences on a page, for a token."""
    if found is None:
        return None
    files = [(file.path, file.executable, file.read()) for file in found.files]
    return found.entries, found.moves, files
