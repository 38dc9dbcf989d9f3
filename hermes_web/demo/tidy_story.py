"""What gives the demo's tidy page something to do: a crowded memory, a refused write and a shelf."""

from datetime import datetime
from functools import partial

from hermes_web.demo import chats, state_db
from hermes_web.demo.state_db import Chat, Tool
from hermes_web.demo.step import Step
from hermes_web.saving import save
from hermes_web.upkeep.tidy import plans
from hermes_web.workspace import Workspace
from memory import queries, service, stores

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


def _clutter(text: str, workspace: Workspace, moment: datetime) -> None:
    store = stores.find(workspace.home, "memory")
    save(workspace, service.add_entry(workspace, store, text), actor="review")


def _run_out_of_room(workspace: Workspace, moment: datetime) -> None:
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
            chats.user("Remember how the boiler service works, so we're ready next October."),
            Tool("memory", arguments, {"success": False, "error": error}),
            chats.agent("My memory is full, so I couldn't save that."),
        ],
    )
    state_db.store(workspace, chat, f"{moment:%Y%m%d_%H%M%S}_b011e4", moment)


def _start_a_shelf(workspace: Workspace, moment: datetime) -> None:
    save(workspace, plans.create_shelf(workspace, "work"), warn=False)
    text = "Last spring's tomato trial: the grafted plants gave a fifth more fruit, for twice the price."
    save(workspace, service.add_entry(workspace, stores.find(workspace.home, "work"), text), warn=False)


STEPS = [
    *(Step(days_ago, partial(_clutter, text)) for days_ago, text in _CLUTTER.items()),
    Step(18.0, _start_a_shelf),
    Step(3.0, _run_out_of_room),
]
