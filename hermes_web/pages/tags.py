"""The tags and filters that every template has: untrusted text, masked unless revealed, and small widgets."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from functools import cache, lru_cache

from django import template
from django.template import Context
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.utils.formats import date_format
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language, gettext, ngettext

from hermes_web.hermes.entries import DELIMITER
from hermes_web.history.allowlist import is_bookkeeping
from hermes_web.history.log import Change
from hermes_web.message import Message, listed
from hermes_web.pages import navigation, request, writes
from hermes_web.pages.request import translate
from hermes_web.text import diff, secrets
from hermes_web.text import markdown as renderer
from hermes_web.timeline import changes
from hermes_web.timeline.differences import FileDifference
from memory import stores
from memory.queries import MemoryFile
from sessions.platforms import platform_name

register = template.Library()
register.filter("say", request.translate)
_TAGS = {"same": "span", "removed": "del", "added": "ins"}
_MAX_CACHED_LINE_DIFF = 20_000
_MAX_CACHED_WORD_DIFF = 2000
_MAX_WHOLE_LINES = 40
_WORDING = (
    '<span class="wording {}"><span class="sign" role="img" aria-label="{}">{}</span><span>{}</span></span>'
)
register.filter("file_name", stores.file_name)
register.simple_tag(navigation.other_profiles)
register.simple_tag(navigation.area_url)
register.simple_tag(writes.confirmation_token, name="confirmation_for")


@register.simple_tag(takes_context=True)
def mask(context: Context, text: str) -> str:
    """Mask secrets unless the user asked to see them. If any is masked, the page offers to reveal it."""
    masked = secrets.mask(text)
    request = getattr(context, "request", None)
    if request is None or masked == text:
        return masked
    request.has_secrets = True
    return text if request.reveal else masked


@register.simple_tag(takes_context=True)
def markdown(context: Context, text: str) -> SafeString:
    return mark_safe(renderer.render(mask(context, text)))


@register.simple_tag(takes_context=True)
def entry_text(context: Context, text: str) -> SafeString:
    """Render a memory entry, masked, keeping its characters as they were written."""
    return mark_safe(renderer.render_literal(mask(context, text)))


@register.simple_tag(takes_context=True)
def word_diff(context: Context, old: str, new: str) -> SafeString:
    """Render the old text above the new one, with the words that differ marked."""
    render = _cached_word_diff if len(old) + len(new) <= _MAX_CACHED_WORD_DIFF else _word_diff
    return render(mask(context, old), mask(context, new), get_language())


@register.simple_tag(takes_context=True)
def versions(context: Context, names: Sequence[Message | str], one: str, other: str) -> SafeString:
    """Render two rival texts side by side under their names, with the words that differ marked."""
    one, other = mask(context, one), mask(context, other)
    if (one + other).count("\n") > _MAX_WHOLE_LINES and one != other:
        one, other = _differing_lines(one, other)
    sides = zip(names, _split(one, other), strict=True)
    return mark_safe(render_to_string("_versions.html", {"sides": sides}))


@register.simple_tag(takes_context=True)
def line_diff(context: Context, old: str, new: str, limit: int = 2000) -> SafeString:
    """Render at most `limit` lines of differences, and count the rest."""
    render = _cached_line_diff if len(old) + len(new) <= _MAX_CACHED_LINE_DIFF else _line_diff
    return render(mask(context, old), mask(context, new), limit, get_language())


@register.filter
def spans(pieces: Iterable[diff.Span]) -> SafeString:
    return format_html_join("", "<{0}>{1}</{0}>", ((_TAGS[span.kind], span.text) for span in pieces))


@register.inclusion_tag("memory/_capacity.html")
def capacity_bar(file: MemoryFile) -> dict[str, object]:
    """Draw a file's entries as the segments of a bar.

    Positions are percentages, as text: a locale's decimal comma would break the SVG.
    """
    whole, start, segments = max(file.store.limit or 0, file.chars, 1), 0, []
    for entry in file.entries:
        segments.append((entry, f"{100 * start / whole:.2f}", f"{100 * len(entry.text) / whole:.2f}"))
        start += len(entry.text) + len(DELIMITER)
    return {"file": file, "segments": segments}


@register.filter
def record_lines(file: FileDifference) -> Sequence[object]:
    """Describe the change to a record. Only then is every subject that keeps records loaded."""
    if not is_bookkeeping(file.path):
        return []
    from hermes_web.pages import history_records

    return history_records.record_lines(file)


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    """Render the symbol with this id in static/icons.svg."""
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name
    )


@register.simple_tag
def ago(moment: datetime) -> SafeString:
    """Render a time as "5 min ago", with the exact time as its tooltip."""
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
    """Say in one sentence what a change did."""
    return translate(changes.summarise(change))


@register.filter
def actor_name(actor: str, client: str = "") -> str:
    return translate(changes.actor_name(actor, client))


@register.filter
def platform(source: str | None) -> str:
    return translate(platform_name(source or "unknown"))


@register.filter
def platforms(sources: Iterable[str]) -> str:
    return translate(listed([platform_name(source) for source in sources]))


def _split(old: str, new: str) -> tuple[list[diff.Span], list[diff.Span]]:
    """Return the spans of each text. Run together in one line, "9th" and "7th" would read as one word."""
    found = diff.by_word(old, new)
    return [s for s in found if s.kind != "added"], [s for s in found if s.kind != "removed"]


def _differing_lines(one: str, other: str) -> tuple[str, str]:
    """Cut both texts down to the lines that differ, with their surroundings."""
    hunks = diff.by_line(one, other)

    def without(kind: diff.Kind) -> str:
        parts = ([line for line in hunk if line.kind != kind] for hunk in hunks)
        return "…\n".join("".join(span.text for line in part for span in line.spans) for part in parts)

    return without("added"), without("removed")


def _word_diff(old: str, new: str, _language: str | None) -> SafeString:
    if old == new or not (old and new):
        return format_html("{}", old or new)
    before, after = _split(old, new)
    rows = (
        ("removed", gettext("Before"), "−", spans(before)),
        ("added", gettext("After"), "+", spans(after)),
    )
    return format_html_join("", _WORDING, rows)


def _line_diff(old: str, new: str, limit: int, _language: str | None) -> SafeString:
    hunks = diff.by_line(old, new)
    rows = [
        (line, bool(number and not i)) for number, hunk in enumerate(hunks) for i, line in enumerate(hunk)
    ]
    values = {"rows": rows[:limit], "more": max(0, len(rows) - limit)}
    return mark_safe(render_to_string("_line_diff.html", values))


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


# An open page is drawn again after every change, mostly with the same texts.
_cached_word_diff = lru_cache(maxsize=64)(_word_diff)
_cached_line_diff = lru_cache(maxsize=32)(_line_diff)
