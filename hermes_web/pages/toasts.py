"""Short notices that appear after an action."""

from django.contrib import messages
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpRequest, HttpResponse
from django_htmx.http import reswap, trigger_client_event

from hermes_web.message import Message
from hermes_web.pages.request import translate
from hermes_web.text import secrets


class Storage(CookieStorage):
    """Django's message cookie under a name of our own, since every port of a host shares its cookies."""

    cookie_name = "hermes_web_toasts"


def success(request: HttpRequest, message: Message, undo: str | None = None) -> None:
    """Add a success toast. `undo` is the id of a change, for its Undo button."""
    _add(request, messages.SUCCESS, message, undo or "")


def warning(request: HttpRequest, message: Message) -> None:
    _add(request, messages.WARNING, message)


def error(request: HttpRequest, message: Message) -> None:
    _add(request, messages.ERROR, message)


def show_in_place(event: str) -> HttpResponse:
    """Answer htmx without a swap. On the event `saved` or `refused`, live.js fetches the page anew."""
    return trigger_client_event(reswap(HttpResponse(), "none"), event)


def _add(request: HttpRequest, level: int, message: Message, undo: str = "") -> None:
    messages.add_message(request, level, secrets.mask(translate(message)), extra_tags=undo)
