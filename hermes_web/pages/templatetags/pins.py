"""Which entries are pinned."""

from django import template
from django.template import Context

from memory import pins

register = template.Library()


@register.simple_tag(takes_context=True)
def pin_of(context: Context, entry_id: str) -> pins.Pin | None:
    """The pins are read once for the page."""
    request = context["request"]
    if not hasattr(request, "pins"):
        request.pins = pins.by_entry_id(request.workspace)
    found: pins.Pin | None = request.pins.get(entry_id)
    return found
