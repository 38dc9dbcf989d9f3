"""Addresses and short names of the graph's nodes."""

from django import template
from django.urls import reverse

from hermes_web.features.graph.model import Node

register = template.Library()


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
        return reverse("sessions:conversation", args=[node.id]) if "/" not in node.id else ""
    return reverse("skills:detail", args=[node.id]) if node.kind == "skill" else ""
