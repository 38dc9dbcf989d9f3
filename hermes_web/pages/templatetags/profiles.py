"""Links from one profile's pages to another's."""

from django import template
from django.urls import NoReverseMatch, get_script_prefix, reverse

from hermes_web.pages.request import Request

register = template.Library()


@register.simple_tag
def other_profiles(request: Request) -> list[str]:
    workspace = request.workspace
    return [name for name in request.served.profiles(workspace) if name != workspace.home.profile]


@register.simple_tag
def area_url(profile: str, area: str) -> str:
    """The area's first page in that profile. A deeper one would name what only this profile has."""
    try:
        page = reverse(f"{area}:index").removeprefix(get_script_prefix())
    except NoReverseMatch:
        page = ""
    return f"/p/{profile}/{page}"
