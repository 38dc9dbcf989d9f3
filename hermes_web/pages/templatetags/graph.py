"""Addresses and short names of the graph's nodes, and an entry's menu of links."""

from django import template
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from hermes_web.upkeep.graph.model import Node

register = template.Library()
_SLOT = "ENTRY-ID"


@register.simple_tag(takes_context=True)
def entry_links(context: template.Context, entry_id: str) -> SafeString:
    """The menu is rendered once for each page: once for each card, it took a tenth of the Memory page."""
    kept = context.render_context.dicts[0]
    if _SLOT not in kept:
        kept[_SLOT] = render_to_string("graph/_links_menu.html", {"entry_id": _SLOT})
    return mark_safe(str(kept[_SLOT]).replace(_SLOT, escape(entry_id)))


@register.filter
def brief(node: Node, width: int) -> str:
    return node.brief(width)


@register.filter
def own_page(node: Node) -> str:
    """Empty for a project or a person, which have none."""
    if node.kind == "memory":
        return f"{reverse('memory:index')}#entry-{node.id}"
    if node.kind == "history":
        return reverse("history:entry", args=[node.lineage])
    if node.kind == "session":
        return reverse("sessions:conversation", args=[node.id])
    return reverse("skills:detail", args=[node.id]) if node.kind == "skill" else ""
