"""Keeps the views away from a home that was erased while the server ran: any might start a new history."""

from collections.abc import Callable

from django.http.response import HttpResponseBase

from hermes_web import data_folder
from hermes_web.pages.privacy.erase import views
from hermes_web.pages.request import Request


def erased_guard(
    get_response: Callable[[Request], HttpResponseBase],
) -> Callable[[Request], HttpResponseBase]:
    def guarded(request: Request) -> HttpResponseBase:
        return (
            get_response(request) if data_folder.is_open(request.workspace.folder) else views.erased(request)
        )

    return guarded
