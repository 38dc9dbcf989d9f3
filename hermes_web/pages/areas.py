"""Imports an area's module when its routes or template tags are first needed.

Together the areas import nearly all of the program, which takes longer than the rest of the start.
"""

from typing import Any
from urllib.parse import quote

from django.template.backends.django import DjangoTemplates
from django.template.library import Library, import_library
from django.urls import URLResolver
from django.urls.resolvers import RoutePattern


class Area(URLResolver):
    """Django's `include` for the module `pages.<name>`, without its import.

    `index` repeats the route of that name, so that a link to the area, as in the rail, imports nothing.
    """

    def __init__(self, name: str, index: str | None = None) -> None:
        super().__init__(RoutePattern(""), f"{__package__}.{name}", app_name=name, namespace=name)
        self.index = index
        self._is_needed = False

    def _populate(self) -> None:
        """Django asks every area for its names as soon as one name is reversed."""
        if self._is_needed:
            super()._populate()

    def _reverse_with_prefix(self, name: str, prefix: str, /, *args: Any, **kwargs: Any) -> str:
        if name == "index" and self.index is not None and not (args or kwargs):
            return quote(prefix + self.index)
        self._is_needed = True
        return str(super()._reverse_with_prefix(name, prefix, *args, **kwargs))  # type: ignore[misc]


class Templates(DjangoTemplates):
    """Django's templates, in which `{% load AREA %}` gives the tags of `pages.<AREA>`."""

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(params)
        self.engine.template_libraries = _Libraries(self.engine.template_libraries)


class _Libraries(dict[str, Library]):
    def __missing__(self, name: str) -> Library:
        return import_library(f"{__package__}.{name}")
