"""The demo's work for the tidy page and the graph: a crowded memory, a refused write, a shelf and links."""

from datetime import datetime
from functools import partial

from hermes_web.demo import Step, state_db
from hermes_web.demo.state_db import Chat, Tool, agent, user
from hermes_web.history.plan import Edit, Plan
from hermes_web.saving import save
from hermes_web.upkeep.graph import build
from hermes_web.upkeep.graph import queries as graph_queries
from hermes_web.upkeep.graph import service as graph
from hermes_web.upkeep.tidy import plans
from hermes_web.workspace import Workspace
from memory import queries, service, stores
from memory.format import encode

_CLUTTER = {
    39.0: "The old label printer in the potting shed takes 62 mm rolls and jams when the room is humid; its "
    "driver is on the shared drive under `hardware/labels`.",
    37.0: "The seed supplier's discount code is valid until 2025-03-31 and covers orders of forty trays "
    "or more, but not compost or delivery.",
    34.0: "The humidity spikes in house 3 are probably caused by the misting line, or by the sensor beside "
    "the door, which gets the morning sun.",
    30.0: "The van is shared with the bakery next door, which has it on weekday mornings; the keys hang "
    "in the packing room and the fuel card is in the glovebox.",
    29.0: "温室的滴灌系统分四个区，每区单独控制。",
    22.0: "User prefers invoices as PDF files, one for each month, with the greenhouse number in the name.",
    20.0: "Grafana shows the sensor readings. The dashboards are kept as JSON in `ops/grafana`, and a change "
    "made in the browser is lost at the next deployment.",
    14.0: "溫室的滴灌系統分四個區，每區單獨控制。",
    13.0: "The wholesale price list is a spreadsheet with one sheet for each season. Prices include tax, and "
    "restaurants get ten per cent off herbs.",
}
_REFUSED = (
    "The boiler is serviced every October by the firm that installed it. Book three weeks ahead, drain the "
    "pipes of house 1 the evening before, and move the seedlings to house 2, because the heating is off for "
    "most of the day. The service record hangs beside the boiler, and the insurer asks for a copy of it each "
    "year together with the pressure test and the flue readings."
)


def _add_clutter(text: str, workspace: Workspace, moment: datetime) -> None:
    store = stores.find(workspace.home, "memory")
    save(workspace, service.add_entry(workspace, store, text), actor="review")


def _store_refused_write(workspace: Workspace, moment: datetime) -> None:
    file = queries.read(workspace, stores.find(workspace.home, "memory"))
    error = (
        f"Memory at {file.chars:,}/{file.store.limit:,} chars. "
        f"Adding this entry ({len(_REFUSED)} chars) would exceed the limit."
    )
    arguments = {"action": "add", "target": "memory", "content": _REFUSED}
    chat = Chat(
        "Boiler service",
        "cli",
        [
            user("Remember how the boiler service works, so we're ready next October."),
            Tool("memory", arguments, {"success": False, "error": error}),
            agent("My memory is full, so I couldn't save that."),
        ],
    )
    state_db.store(workspace, chat, f"{moment:%Y%m%d_%H%M%S}_b011e4", moment)


def _start_a_shelf(workspace: Workspace, moment: datetime) -> None:
    save(workspace, plans.create_shelf(workspace, "work"), warn=False)
    text = "Last spring's tomato trial: the grafted plants gave a fifth more fruit, for twice the price."
    save(workspace, service.add_entry(workspace, stores.find(workspace.home, "work"), text), warn=False)


_SHELVED = (
    "We decided to keep orchard-api on one server; a cluster is not worth it for three greenhouses.",
    "My colleague Mei leads the night crew. If she does not answer, follow the frost-alert skill.",
    "王师傅负责滴灌系统的维修，周末不要给他打电话。",
    "决定把「温室笔记」的配图统一用 csv-charts 来画。",
)
_LINKS = (
    ("deploy-orchard-api", "depends_on", "数据库备份每天"),
    ("restore-database", "depends_on", "数据库备份每天"),
    ("frost-alert", "depends_on", "frost threshold"),
    ("frost-alert", "depends_on", "report every five minutes"),
    ("Check in with the night crew", "relates_to", "person:Mei"),
    ("project:orchard-api", "contains", "Grafana shows"),
    ("project:orchard-api", "contains", "数据库备份每天"),
    ("温室的滴灌系统分四个区，每区单独控制。", "relates_to", "person:王师傅"),
)


def _shelve(workspace: Workspace, moment: datetime) -> None:
    store = stores.find(workspace.home, "work")
    base, entries = service.read_for_edit(workspace, store)
    save(workspace, Plan([Edit(store.path, base, encode([*entries, *_SHELVED]))]), warn=False)


def _link(workspace: Workspace, moment: datetime) -> None:
    found = build.load(workspace)
    edits: list[Edit] = []
    for source, link_type, target in _LINKS:
        one, other = (graph_queries.find_or_make(workspace, found, wanted) for wanted in (source, target))
        edits += graph.link(workspace, one, link_type, other).edits
    save(workspace, Plan(edits, "link"), warn=False)


STEPS = [
    *(Step(days_ago, partial(_add_clutter, text)) for days_ago, text in _CLUTTER.items()),
    Step(18.0, _start_a_shelf),
    Step(3.0, _store_refused_write),
    Step(16.5, _shelve),
    Step(2.6, _link),
]
