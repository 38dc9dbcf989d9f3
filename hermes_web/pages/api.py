"""Answering the read-only JSON routes, with the same objects as `--json`."""

from collections.abc import Mapping

from django.http import HttpRequest, JsonResponse

from hermes_web.errors import Invalid
from hermes_web.message import msg
from hermes_web.text.numbers import whole_number


def answer(data: Mapping[str, object]) -> JsonResponse:
    return JsonResponse(data, json_dumps_params={"ensure_ascii": False})


def number(request: HttpRequest, name: str, default: int) -> int:
    """A positive whole number from the query string."""
    value = whole_number(request.GET.get(name) or str(default))
    if not 0 < value < 10**9:
        raise Invalid(msg("“%(name)s” must be a whole number above zero.", name=name))
    return value
