"""Small pieces of the skills pages."""

from django import template
from django.template import Context
from django.utils.safestring import SafeString, mark_safe

from hermes_web.pages.templatetags.text import mask
from hermes_web.pages.translation import say
from hermes_web.text import markdown
from skills.skill import ORIGINS, STATES, Origin, State

register = template.Library()


@register.filter
def state_name(state: State) -> str:
    return say(STATES[state])


@register.filter
def origin_name(origin: Origin) -> str:
    return say(ORIGINS[origin])


@register.simple_tag(takes_context=True)
def highlighted(context: Context, code: str, language: str) -> SafeString:
    return mark_safe(markdown.highlight(mask(context, code), language))
