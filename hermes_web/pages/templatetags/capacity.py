"""The capacity bar, whose segments are a file's entries."""

from django import template

from hermes_web.hermes.entries import DELIMITER
from memory.queries import MemoryFile

register = template.Library()


@register.inclusion_tag("memory/_capacity.html")
def capacity_bar(file: MemoryFile) -> dict[str, object]:
    """Positions are percentages, as text: a locale's decimal comma would break the SVG."""
    whole, start, segments = max(file.store.limit or 0, file.chars, 1), 0, []
    for entry in file.entries:
        segments.append((entry, f"{100 * start / whole:.2f}", f"{100 * len(entry.text) / whole:.2f}"))
        start += len(entry.text) + len(DELIMITER)
    return {"file": file, "segments": segments}
