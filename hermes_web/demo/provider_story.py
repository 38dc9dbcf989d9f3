"""The demo's owner turns on Holographic, for the details that do not fit in MEMORY.md."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

from hermes_web.demo.step import Step
from hermes_web.providers import setup
from hermes_web.workspace import Workspace
from memory.providers.base import Item
from memory.providers.holographic import Holographic
from memory.providers.settings import Choice, Settings

_FACTS = (
    ("project", 0.2, "The seedling benches are watered by hand every morning."),
    ("project", 0.8, "The seedling benches have drip lines on a timer: 06:30 and 17:00, eight minutes each."),
    ("tool", 0.65, "The humidity probe in bay 3 reads about 4% high; subtract that before raising an alert."),
    ("user_pref", 0.7, "下午喜欢喝乌龙茶，四点以后不安排会议。"),
    ("general", 0.5, "Compost is delivered on the first Tuesday of the month, at the north gate."),
    ("project", 0.55, "番茄苗每两周施一次肥，阴雨天顺延。"),
)


def _turn_on(workspace: Workspace, moment: datetime) -> None:
    setup.choose(workspace, Holographic.name, Choice())
    store = Holographic(Settings(workspace.home))
    for days, (category, trust, text) in enumerate(_FACTS):
        key = store.restore(Item("", text, kind=category, trust=trust)).id
        learnt = (moment + timedelta(days=days * 2)).astimezone(UTC)
        with closing(sqlite3.connect(store.address)) as database, database:
            database.execute(
                "UPDATE facts SET created_at = ? WHERE fact_id = ?", (f"{learnt:%Y-%m-%d %H:%M:%S}", key)
            )


STEPS = [Step(15.3, _turn_on)]
