"""Answering the read-only JSON routes, with the same objects as `--json`."""

from typing import cast, get_args

from django.http import HttpRequest, QueryDict

from hermes_web.errors import Invalid
from hermes_web.message import msg
from hermes_web.text.inputs import whole_number
from hermes_web.text.merge import Side


def number(request: HttpRequest, name: str, default: int) -> int:
    """A positive whole number from the query string."""
    value = whole_number(request.GET.get(name) or str(default))
    if not 0 < value < 10**9:
        raise Invalid(msg("“%(name)s” must be a whole number above zero.", name=name))
    return value


_CHOICE = "choice-"


def conflict_choices(fields: QueryDict) -> dict[str, Side]:
    """The decisions that `_refusal.html` asked for."""
    chosen = {name.removeprefix(_CHOICE): fields[name] for name in fields if name.startswith(_CHOICE)}
    return {key: cast(Side, side) for key, side in chosen.items() if side in get_args(Side)}
