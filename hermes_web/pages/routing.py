"""Routes that import their view when it is first asked for, so that the first page waits for no other."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus

from django.http import HttpRequest, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.urls import NoReverseMatch, URLPattern, path, reverse
from django.utils.module_loading import import_string

# Two threads that enter one package by different modules can deadlock.
_importing = threading.Lock()


def route(address: str, view: str, *, name: str) -> URLPattern:
    """`view` is a dotted name below this package."""
    return path(address, _Deferred(f"{__package__}.{view}"), name=name)


@dataclass(eq=False)
class _Deferred:
    dotted_name: str

    @cached_property
    def view(self) -> Callable[..., HttpResponseBase]:
        with _importing:
            view: Callable[..., HttpResponseBase] = import_string(self.dotted_name)
        return view

    def __call__(self, request: HttpRequest, **arguments: object) -> HttpResponseBase:
        response = self.view(request, **arguments)
        is_visit = request.method == "GET" and "text/html" in request.headers.get("Accept", "")
        if is_visit and response.status_code == HTTPStatus.METHOD_NOT_ALLOWED and request.resolver_match:
            # A refused form is shown at the address that it posts to, and Back or a reload can lead there.
            with suppress(NoReverseMatch):
                return HttpResponseRedirect(reverse(f"{request.resolver_match.namespace}:index"))
        return response
