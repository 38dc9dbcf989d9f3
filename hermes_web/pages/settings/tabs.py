"""An area adds tabs to the settings by listing them as `TABS` in a module named `settings_tabs`."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from hermes_web import pages
from hermes_web.message import Message


@dataclass(frozen=True)
class Tab:
    order: int
    label: Message
    url_name: str
    """Its view renders a template that extends `settings/_base.html`."""


@cache
def all_tabs() -> list[Tab]:
    areas = (file.parent.name for file in Path(pages.__file__).parent.glob("*/settings_tabs.py"))
    tabs = [tab for area in areas for tab in import_module(f"{pages.__name__}.{area}.settings_tabs").TABS]
    return sorted(tabs, key=lambda tab: (tab.order, tab.url_name))
