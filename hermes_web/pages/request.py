"""The request as our middleware leaves it, and messages in its language."""

import re

from django.http import HttpRequest
from django.utils.translation import gettext, ngettext
from django_htmx.middleware import HtmxDetails

from hermes_web.app.site import Site
from hermes_web.message import Message
from hermes_web.workspace import Workspace

SITE_KEY = "hermes_web.app.site"
"""Where the server puts the `Site` in each request's WSGI environment."""


class Request(HttpRequest):
    served: Site
    workspace: Workspace
    pulse: str
    """The workspace's state from before the view read anything, so that no change is missed."""
    htmx: HtmxDetails
    reveal: bool
    """The user asked, with `?reveal=1`, to see secrets on this page."""
    has_secrets: bool
    """Set once something was masked, so that the page offers to reveal it."""


def wants_json(request: HttpRequest) -> bool:
    """Return whether the request is for a route under `/api/`."""
    return re.match(r"(/p/[^/]+)?/api/", request.path_info) is not None


def translate(message: Message | str) -> str:
    """Render a message from the layers below in the reader's language."""
    return message.render(gettext, ngettext) if isinstance(message, Message) else message
