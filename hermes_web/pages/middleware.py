"""Gives each request its workspace, and turns refusals into responses."""

import re
from collections.abc import Callable

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.urls import get_script_prefix, set_script_prefix

from hermes_web import data_folder
from hermes_web.errors import CannotMask, Refusal, Unwritable
from hermes_web.message import command_line, suggesting
from hermes_web.pages import errors, frame
from hermes_web.pages.request import Request, wants_json

_PROFILE_PREFIX = re.compile(r"/p/([^/]+)(/.*)?", re.DOTALL)


class WorkspaceMiddleware:
    """Choose the workspace by the `/p/<profile>/` prefix, which every URL built by name then keeps."""

    def __init__(self, get_response: Callable[[Request], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: Request) -> HttpResponseBase:
        request.workspace = request.served.default
        request.reveal, request.has_secrets = request.GET.get("reveal") == "1", False
        if not (prefixed := _PROFILE_PREFIX.fullmatch(request.path_info)):
            with suggesting(request.served.program):
                return self.get_response(request)
        request.path_info = prefixed[2] or "/"
        try:
            request.workspace = request.served.workspace(prefixed[1])
        except Refusal as refusal:
            return errors.refused(request, refusal)
        outer = get_script_prefix()
        set_script_prefix(f"{outer}p/{prefixed[1]}/")
        try:
            # Of two --profile flags the later counts.
            with suggesting(f"{request.served.program} {command_line(['--profile', prefixed[1]])}"):
                return self.get_response(request)
        finally:
            set_script_prefix(outer)

    def process_view(self, request: Request, *_: object) -> None:
        if not wants_json(request):
            request.pulse = frame.pulse_of(request.workspace)

    def process_exception(self, request: Request, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, OSError):
            exception = Unwritable.because(exception)
        try:
            return errors.refused(request, exception) if isinstance(exception, Refusal) else None
        except CannotMask as locked:
            return errors.denied(request, 503, locked.code, locked.message)


def erased_guard(
    get_response: Callable[[Request], HttpResponseBase],
) -> Callable[[Request], HttpResponseBase]:
    """Middleware that keeps the views away from an erased home, since any might start a new history."""

    def guarded(request: Request) -> HttpResponseBase:
        if data_folder.is_open(request.workspace.folder):
            return get_response(request)
        from hermes_web.pages import erase  # Like every area, it is loaded when it is needed.

        return erase.erased(request)

    return guarded
