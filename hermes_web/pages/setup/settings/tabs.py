"""The tabs of the settings page."""

from typing import NamedTuple

from hermes_web.message import Message, msg


class Tab(NamedTuple):
    label: Message
    url_name: str
    """Its view renders a template that extends the settings page's `_base.html`."""


TABS = [
    Tab(msg("Hermes"), "settings:index"),
    Tab(msg("Recorder"), "origins:recording"),
    Tab(msg("Sync"), "sync:index"),
    Tab(msg("Backup"), "backup:index"),
    Tab(msg("Model"), "assist:settings"),
    Tab(msg("Search by meaning"), "meaning:settings"),
    Tab(msg("Erase"), "erase:index"),
]
