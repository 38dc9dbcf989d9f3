"""The list of secrets that a scan found."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from hermes_web.message import msg
from hermes_web.pages import toasts, writes
from hermes_web.pages.request import Request
from hermes_web.privacy.forget import unfinished
from hermes_web.privacy.secret_scan import background, dismissals

_PAGE = 30


@require_safe
def index(request: Request) -> HttpResponse:
    workspace = request.workspace
    run = background.latest(workspace)
    context: dict[str, object] = {"status": run.status, "is_unfinished": unfinished.exists(workspace)}
    if scan := run.result:
        groups = scan.sorted_out(dismissals.read(workspace).ids)
        shown = wanted if (wanted := request.GET.get("show", "")) in groups else "findings"
        request.has_secrets = bool(groups[shown])
        page = Paginator(groups[shown], _PAGE).get_page(request.GET.get("page"))
        context |= {"scan": scan, "groups": groups, "shown": shown, "page": page}
        context["is_current"] = run.is_current(workspace)
    return render(request, "secrets/index.html", context)


@require_POST
def scan_again(request: Request) -> HttpResponse:
    background.drop(request.workspace)
    return redirect("secrets:index")


@require_POST
def dismiss(request: Request, finding_id: str) -> HttpResponse:
    dismissed = "undo" not in request.POST
    dismissals.mark(request.workspace, finding_id, dismissed=dismissed)
    toasts.success(request, msg("Moved to Dismissed.") if dismissed else msg("It will show again."))
    return writes.done(request)
