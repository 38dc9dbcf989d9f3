"""The exit of every page and JSON route: whatever a view left unmasked is masked here."""

import html
import json
import re
from collections.abc import Callable

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.utils.translation import gettext

from hermes_web.errors import CannotMask
from hermes_web.pages import errors
from hermes_web.pages.request import Request
from hermes_web.redaction import Redactor, mask_json
from hermes_web.text.scrub import PLACEHOLDER

_RAW = "_is_raw"
# Our templates and the Markdown renderer escape `<`, `>` and `"` in text, so tags can be told by them.
_MARKUP = re.compile(
    r"(<(?:textarea|script)\b.*?</(?:textarea|script)>|<pre[^<>]* data-raw\b.*?</pre>|<[^<>]*+>)", re.DOTALL
)
_TOOLTIP = re.compile(r'( (?:title|aria-label|alt)=")([^"]*+)')
_SEPARATOR = "\n\0\n"


def raw(response: HttpResponse) -> HttpResponse:
    """Mark a response that the docs promise to hold the real text."""
    setattr(response, _RAW, True)
    return response


class RedactionMiddleware:
    """Runs the view with the redactor active, then masks what it returns.

    Editors, form values and addresses stay as they are, since they are sent back. So do downloads, whose
    services mask them where the user asked for that.
    """

    def __init__(self, get_response: Callable[[Request], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: Request) -> HttpResponseBase:
        redactor = request.workspace.redactor
        with redactor.active():
            response = self.get_response(request)
            is_exempt = hasattr(response, _RAW) or "attachment" in response.get("Content-Disposition", "")
            if isinstance(response, HttpResponse) and response.content and not is_exempt:
                try:
                    _mask(request, response, redactor)
                except CannotMask as locked:
                    return errors.denied(request, 503, locked.code, locked.message)
        return response


def _mask(request: Request, response: HttpResponse, redactor: Redactor) -> None:
    kind = response.get("Content-Type", "")
    if kind.startswith("application/json"):
        response.content = json.dumps(mask_json(json.loads(response.text), redactor.mask), ensure_ascii=False)
    elif kind.startswith("text/html"):
        page = response.text if request.reveal else _mask_html(response.text, redactor)
        response.content = _translate_forgotten(page)
    else:
        return
    vars(response).pop("text", None)  # Django remembers the text as it first decoded it.
    response["Content-Length"] = len(response.content)


def _translate_forgotten(page: str) -> str:
    """Show the mark of a forgotten text in the reader's language, except in editors and exact copies.

    The stored mark is the same in every language, so that all machines make the same text of a forget.
    """
    if PLACEHOLDER not in page or (mark := gettext("(forgotten)")) == PLACEHOLDER:
        return page
    pieces = _MARKUP.split(page)
    for number in range(0, len(pieces), 2):
        if not (number and pieces[number - 1].startswith("<pre")):
            pieces[number] = pieces[number].replace(PLACEHOLDER, mark)
    return "".join(pieces)


def _mask_html(page: str, redactor: Redactor) -> str:
    """Mask the texts between tags, and tooltips. One search of them all shows that most pages need none."""
    pieces = _MARKUP.split(page)
    texts = {*pieces[::2], *(text for _, text in _TOOLTIP.findall(page))}
    if not redactor.find(html.unescape(_SEPARATOR.join(texts))):
        return page
    plain = {text: html.unescape(text) for text in texts}
    masked = {text: html.escape(new) for text, old in plain.items() if (new := redactor.mask(old)) != old}
    pieces[::2] = (masked.get(text, text) for text in pieces[::2])
    pieces[1::2] = (_TOOLTIP.sub(lambda m: m[1] + masked.get(m[2], m[2]), tag) for tag in pieces[1::2])
    return "".join(pieces)
