"""The tabs of the settings page."""

from django import template
from django.urls import reverse

from hermes_web.message import Message
from hermes_web.pages.setup.settings.tabs import TABS

register = template.Library()


@register.simple_tag
def settings_tabs(path: str) -> list[tuple[Message, str, bool]]:
    """Each tab's label and URL, and whether the page at `path` belongs to it."""
    tabs = [(tab.label, reverse(tab.url_name)) for tab in TABS]
    current = max((url for _, url in tabs if path.startswith(url)), key=len, default="")
    return [(label, url, url == current) for label, url in tabs]
