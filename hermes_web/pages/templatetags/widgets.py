"""Small pieces that many pages use."""

from datetime import date, datetime, timedelta
from functools import cache

from django import template
from django.templatetags.static import static
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext, ngettext

from hermes_web.history.change import Change
from hermes_web.pages import confirming
from hermes_web.pages.timeline.history import records
from hermes_web.pages.translation import say
from hermes_web.timeline.changes import summary
from memory import stores

register = template.Library()
register.filter("file_name", stores.file_name)
register.filter("record_lines", records.lines)
register.simple_tag(confirming.token, name="confirmation_for")


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    """`name` is the id of a symbol in static/icons.svg."""
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name
    )


@register.simple_tag
def ago(moment: datetime) -> SafeString:
    moment = moment.astimezone()
    exact = date_format(moment, "Y-m-d H:i")
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, _ago(moment))


@register.filter
def day_name(day: date) -> str:
    age = (datetime.now().astimezone().date() - day).days
    return {0: gettext("Today"), 1: gettext("Yesterday")}.get(age) or date_format(day, "l")


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"


@register.filter
def sentence(change: Change) -> str:
    return say(summary.summarise(change))


@register.filter
def actor_name(actor: str, client: str = "") -> str:
    return say(summary.actor_name(actor, client))


def _ago(moment: datetime) -> str:
    age = datetime.now().astimezone() - moment
    minutes = age // timedelta(minutes=1)
    if minutes < 1:
        return gettext("just now")
    if minutes < 60:
        return gettext("%(count)s min ago") % {"count": minutes}
    if age.days < 1:
        return ngettext("%(count)s hour ago", "%(count)s hours ago", minutes // 60) % {"count": minutes // 60}
    if age.days < 30:
        return ngettext("%(count)s day ago", "%(count)s days ago", age.days) % {"count": age.days}
    return date_format(moment, "DATE_FORMAT")
