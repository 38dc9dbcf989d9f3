"""The map of the dashboard: the rail, the tabs below each of its items, and where every page belongs."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.urls import NoReverseMatch, ResolverMatch, get_script_prefix, reverse

from hermes_web.message import Message, msg
from hermes_web.pages.request import Request


@dataclass(frozen=True)
class Place:
    """An item of the rail, or a tab."""

    label: Message
    url_name: str
    pages: Sequence[str] = ()
    """The URL names and whole namespaces that belong here, beside `url_name`. A name outranks a namespace."""
    tabs: Sequence["Place"] = ()
    """At most five. A sixth subject joins one of them."""
    url_args: Sequence[str] = ()

    @property
    def area(self) -> str:
        """The namespace of its first page. In the rail, that is also the name of its icon."""
        return self.url_name.partition(":")[0]

    def holds(self, name: str) -> bool:
        return name == self.url_name or name in self.pages or any(tab.holds(name) for tab in self.tabs)


@dataclass(frozen=True)
class Link:
    """A place as the page being rendered shows it."""

    place: Place
    is_current: bool

    @property
    def url(self) -> str:
        return reverse(self.place.url_name, args=self.place.url_args)


_MEMORY_TABS = [
    Place(msg("Entries"), "memory:index", ["memory", "rules", "shelves", "tidy:shelves"]),
    Place(msg("Tidy"), "tidy:index", ["tidy", "assist:tidy"]),
    Place(msg("What the agent sees"), "prompt:index", ["prompt", "graph:bulletin"]),
    Place(msg("Graph"), "graph:index", ["graph"]),
    Place(msg("Raw files"), "memory:raw", ["memory:soul"], url_args=["memory"]),
]
_SKILLS_TABS = [
    Place(msg("Library"), "skills:index", ["skills", "assist:review_skill"]),
    Place(msg("Suggestions"), "skills:overlaps", ["skills:candidates", "skills:compare", "assist:merge"]),
    Place(msg("Curator"), "skills:curate"),
    Place(msg("Scheduled jobs"), "skills:jobs"),
    Place(msg("Match a request"), "skills:match"),
]
_HISTORY_TABS = [
    Place(msg("Changes"), "history:index", ["history", "projects"]),
    Place(msg("Memory at a time"), "history:at"),
    Place(msg("Compare"), "history:compare"),
    Place(msg("Before recording"), "origins:past", ["origins"]),
    Place(msg("Weekly report"), "report:index", ["report"]),
]
_PROVIDER_CHOICE = ["providers:compare", "providers:setup", "providers:off"]
_SETTINGS_TABS = [
    Place(msg("Hermes"), "settings:index", _PROVIDER_CHOICE),
    Place(msg("Recorder"), "origins:recording", ["origins:plugin", "origins:autostart"]),
    Place(msg("Models"), "assist:settings", ["assist:reset", "assist:test", "meaning"]),
    Place(msg("Sync"), "sync:index", ["sync"]),
    Place(msg("Backup and erase"), "backup:index", ["backup", "erase"]),
]
_MORE_OF_MEMORY = ["overflow", "providers", "snapshot", "profiles:copy_entry"]
RAIL = [
    Place(msg("Overview"), "overview:index", ["overview", "doctor", "secrets"]),
    Place(msg("Inbox"), "inbox:index", ["inbox", "away"]),
    Place(msg("Memory"), "memory:index", _MORE_OF_MEMORY, _MEMORY_TABS),
    Place(msg("Lessons"), "lessons:index", ["lessons"]),
    Place(msg("Conversations"), "sessions:index", ["sessions", "assist"]),
    Place(msg("Skills"), "skills:index", ["profiles:copy_skill"], _SKILLS_TABS),
    Place(msg("History"), "history:index", tabs=_HISTORY_TABS),
    Place(msg("Settings"), "settings:index", tabs=_SETTINGS_TABS),
]


def rail_links(match: ResolverMatch | None) -> list[Link]:
    """Return the rail as this page shows it. The search across everything belongs to no item."""
    return _links(RAIL, match)


def tab_links(match: ResolverMatch | None) -> list[Link]:
    """Return the tabs of the rail's item that this page belongs to."""
    item = _current(RAIL, match)
    return _links(item.tabs, match) if item else []


def other_profiles(request: Request) -> list[str]:
    """Return the names of the served profiles other than this one."""
    workspace = request.workspace
    return [name for name in request.served.profiles(workspace) if name != workspace.home.profile]


def area_url(profile: str, area: str) -> str:
    """Return the area's first page in that profile. A deeper one would name what only this one has."""
    try:
        page = reverse(f"{area}:index").removeprefix(get_script_prefix())
    except NoReverseMatch:
        page = ""
    return f"/p/{profile}/{page}"


def _links(places: Sequence[Place], match: ResolverMatch | None) -> list[Link]:
    current = _current(places, match)
    return [Link(place, place is current) for place in places]


def _current(places: Sequence[Place], match: ResolverMatch | None) -> Place | None:
    names = (match.view_name, match.namespace) if match else ()
    return next((place for name in names for place in places if place.holds(name)), None)
