"""What every form that changes something does: check its confirmation token, save the plan, offer Undo."""

from collections.abc import Sequence
from dataclasses import replace

from hermes_web import confirmation
from hermes_web.history.plan import Plan
from hermes_web.message import msg, msg_n
from hermes_web.pages import forms, toasts
from hermes_web.pages.request import Request
from hermes_web.saving import Saved, save
from hermes_web.setup import overflow
from hermes_web.timeline import changes
from hermes_web.timeline.differences import Differences
from hermes_web.workspace import Finding


def apply(request: Request, plan: Plan, notes: Sequence[Finding] = ()) -> Saved:
    """Save the plan with the form's choices, and say what happened. Raises `Refusal`.

    `notes` are what only the plan's author knows, such as files that it left out.
    """
    form, workspace = forms.ConflictForm.from_body(request), request.workspace
    plan = replace(plan, choices={**form.choices, **plan.choices})
    saved = save(workspace, overflow.make_room(workspace, plan, form.when_full))
    announce(request, saved.change_id, [*saved.warnings, *notes])
    return saved


def announce(request: Request, change_id: str | None, warnings: Sequence[Finding] = ()) -> None:
    """Say what a change did, with its Undo and its warnings."""
    if change_id:
        toasts.success(request, changes.summarise(request.workspace.log.get(change_id)), change_id)
    else:
        toasts.success(request, msg("Nothing needed changing."))
    warn(request, warnings)


def warn(request: Request, warnings: Sequence[Finding]) -> None:
    """Show one warning of each kind, and count the rest: toasts travel in a cookie, which is small."""
    first = {warning.code: warning for warning in reversed(warnings)}
    for warning in (warning for warning in warnings if warning is first[warning.code]):
        message = warning.message
        if others := sum(other.code == warning.code for other in warnings) - 1:
            message = msg_n(
                "%(warning)s There is %(count)s more like it.",
                "%(warning)s There are %(count)s more like it.",
                others,
                warning=message,
            )
        toasts.warning(request, message)


def confirmation_token(request: Request, *shown: object) -> str:
    """Return the token for `_confirmation.html`, which names the values that the page shows."""
    return confirmation.token_for(request.workspace, *shown)


def has_confirmation(request: Request) -> bool:
    """Return whether the form came from a preview, rather than from the button that leads to one."""
    return forms.ConfirmationForm.from_body(request).confirmation is not None


def require_confirmation(request: Request, *shown: object) -> None:
    """Raise `StalePreview` unless the form was made for these values and is sent for the first time."""
    confirmation.redeem(
        request.workspace, forms.ConfirmationForm.from_body(request).confirmation or "", *shown
    )


def check_confirmation(request: Request, *shown: object) -> confirmation.StalePreview | None:
    """Like `require_confirmation`, but return the refusal, for a view that then shows the new preview."""
    try:
        require_confirmation(request, *shown)
    except confirmation.StalePreview as stale:
        return stale
    return None


def content_of(found: Differences | None) -> object:
    """Return the values behind differences on a page, for a token."""
    if found is None:
        return None
    files = [(file.path, file.executable, file.blobs or file.read()) for file in found.files]
    return found.entries, found.moves, files
