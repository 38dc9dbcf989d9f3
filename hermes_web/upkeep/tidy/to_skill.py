"""Turning an entry into a skill, which takes no room in memory."""

import re
import textwrap

from hermes_web.history.plan import Plan
from hermes_web.text import secrets
from hermes_web.workspace import Workspace
from memory import queries, service
from memory.stores import Store
from skills import layout
from skills import service as skills
from skills.service import suggest_name


def default_description(text: str) -> str:
    """The opening words. Hermes lists them in every prompt, so they must not hold a secret."""
    opening = re.split(r"\n|[:.!](?:\s|$)|[：。！]", secrets.mask(text).lstrip("#-*:. \n"))[0]
    return textwrap.wrap(opening or "Steps", layout.INDEX_CHARS)[0]


def default_name(text: str) -> str:
    fallback = f"steps-{queries.entry_id('', secrets.mask(text))[:4]}"
    return suggest_name(default_description(text)) or fallback


def convert(
    workspace: Workspace, store: Store, wanted: str, name: str = "", description: str = "", category: str = ""
) -> Plan:
    """The entry becomes the skill's text, word for word, and leaves its file in the same change."""
    base, entries = service.read_for_edit(workspace, store)
    text = queries.match(store, entries, wanted)
    name = name.strip() or default_name(text)
    content = skills.from_template(name, description.strip() or default_description(text), f"{text}\n")
    created = skills.create(workspace, name, content, category)
    entries.remove(text)
    return Plan([*created.edits, *service.edits_to(store, base, entries)], "to-skill")
