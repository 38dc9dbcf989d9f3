"""Routes that import their view when it is first asked for, so that the first page waits for no other."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import URLPattern, path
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
        return self.view(request, **arguments)
