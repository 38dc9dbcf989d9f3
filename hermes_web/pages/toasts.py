"""Short notices that appear after an action."""

from django.contrib import messages
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpRequest, HttpResponse
from django_htmx.http import reswap, trigger_client_event

from hermes_web.message import Message
from hermes_web.pages.request import translate
from hermes_web.text import secrets


class Storage(CookieStorage):
    cookie_name = "hermes_web_toasts"


def success(request: HttpRequest, message: Message, undo: str | None = None) -> None:
    """`undo` is the id of a change, for the toast's Undo button."""
    _add(request, messages.SUCCESS, message, undo or "")


def warning(request: HttpRequest, message: Message) -> None:
    _add(request, messages.WARNING, message)


def error(request: HttpRequest, message: Message) -> None:
    _add(request, messages.ERROR, message)


def show_in_place(event: str) -> HttpResponse:
    """The answer to htmx that swaps nothing. On `saved` or `refused`, live.js fetches the page anew."""
    return trigger_client_event(reswap(HttpResponse(), "none"), event)


def _add(request: HttpRequest, level: int, message: Message, undo: str = "") -> None:
    messages.add_message(request, level, secrets.mask(translate(message)), extra_tags=undo)
