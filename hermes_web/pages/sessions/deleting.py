"""Deleting conversations: the preview, the export that it offers, and the deed."""

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_safe

from hermes_web.errors import Invalid, NotFound, Refusal
from hermes_web.message import msg
from hermes_web.pages import toasts, writes
from hermes_web.pages.request import Request
from hermes_web.pages.sessions.reading import attachment
from sessions import deletion, export, queries, service
from sessions.deletion import Deletion

_DEFAULT_DAYS = "90"


@require_http_methods(["GET", "HEAD", "POST"])
def delete(request: Request) -> HttpResponse:
    """The address says what to delete. The form adds the token of the preview that was agreed to."""
    plan, refusal = None, None
    try:
        plan = _plan(request)
        if request.method == "POST":
            if request.POST.get("token") != plan.token:
                raise service.changed_since_preview()
            done = service.delete(request.workspace, plan, shrink="shrink" in request.POST)
            toasts.success(request, done.message)
            for warning in done.warnings[:2]:
                toasts.warning(request, warning)
            return redirect("sessions:index")
    except NotFound:
        raise
    except Refusal as error:
        refusal = error
    context: dict[str, object] = {"plan": plan, "by_age": "id" not in request.GET}
    if plan:
        context |= {
            "named": plan.conversations[: deletion.NAMED],
            "more": len(plan.conversations[deletion.NAMED :]),
        }
    if context["by_age"]:
        sources = queries.list_conversations(request.workspace, queries.Selection(), limit=0).sources
        context |= {
            "sources": sources,
            "days": request.GET.get("days", _DEFAULT_DAYS),
            "most": deletion.MAX_DAYS,
        }
    return writes.form(request, "sessions/delete.html", context, refusal)


@require_safe
def export_all(request: Request) -> StreamingHttpResponse:
    pieces = export.export_many(request.workspace, _plan(request).conversations)
    return attachment(pieces, "conversations.jsonl", "application/jsonl")


def _plan(request: Request) -> Deletion:
    if "id" in request.GET:
        return deletion.plan_delete(request.workspace, request.GET.getlist("id"))
    days = request.GET.get("days", _DEFAULT_DAYS).strip()
    if not days.isdecimal() or len(days) > 9:
        raise Invalid(msg("Give an age from 0 to %(most)s days.", most=f"{deletion.MAX_DAYS:,}"))
    return deletion.plan_prune(request.workspace, int(days), request.GET.get("source", ""))
