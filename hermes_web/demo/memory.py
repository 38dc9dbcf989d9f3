"""Six weeks of the demo's memory, with pins, pending writes and a provider.

The home's owner runs a small greenhouse business and writes about it.
"""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from hermes_web.demo import Step
from hermes_web.doctor import snapshot
from hermes_web.hermes import entries
from hermes_web.history import revert, unreviewed
from hermes_web.history.log import Filter
from hermes_web.history.plan import Actor
from hermes_web.providers import setup
from hermes_web.saving import save
from hermes_web.workspace import Workspace
from memory import pins, service, stores
from memory.providers.base import Item
from memory.providers.holographic import Holographic
from memory.providers.settings import Choice, Settings

FIRST_DAY = 42
_FIRST_FILES = {
    "SOUL.md": "You are a careful, plain-spoken assistant. Say when you are unsure.\n",
    "config.yaml": "# The demo's settings\nmemory:\n  memory_char_limit: 2200\n  user_char_limit: 1375\n",
    stores.MEMORY: entries.join(
        [
            "orchard-api is the Django service for greenhouse sensor readings. It runs PostgreSQL 15.",
            "Greenhouse sensors report every ten minutes over MQTT; the broker listens on port 8883.",
            "Never deploy on Fridays: nobody is on call at the weekend.",
        ]
    ),
    stores.USER: entries.join(
        ["Prefers short answers, metric units and 24-hour times.", "住在杭州，技术问题可以用中文回答。"]
    ),
}


@dataclass(frozen=True)
class Write:
    """One call of Hermes's memory tool, or one edit in the dashboard."""

    days_ago: float
    store: str
    old_text: str
    """Empty for an add."""
    content: str
    """Empty for a remove."""
    said: str = ""
    """The user's words that led to it."""
    actor: Actor = "agent"

    @property
    def action(self) -> str:
        return "add" if not self.old_text else "replace" if self.content else "remove"

    @property
    def arguments(self) -> dict[str, str]:
        """Return the write as the arguments of Hermes's memory tool."""
        given = {"target": self.store, "old_text": self.old_text, "content": self.content}
        return {"action": self.action} | {key: value for key, value in given.items() if value}

    def session_id(self, moment: datetime) -> str | None:
        return None if self.actor == "you" else f"{moment:%Y%m%d_%H%M%S}_{WRITES.index(self):06x}"

    def __call__(self, workspace: Workspace, moment: datetime) -> None:
        store = stores.find(workspace.home, self.store)
        if not self.old_text:
            plan = service.add_entry(workspace, store, self.content)
        elif self.content:
            plan = service.replace_entry(workspace, store, self.old_text, self.content)
        else:
            plan = service.remove_entry(workspace, store, self.old_text)
        save(workspace, plan, actor=self.actor, session_id=self.session_id(moment), warn=False)


WRITES = [
    Write(
        40.2,
        "memory",
        "",
        "数据库备份每天凌晨三点运行；部署之前先检查备份。",
        "记住：数据库备份每天凌晨三点跑，部署之前一定先看备份。",
    ),
    Write(
        38.1,
        "user",
        "",
        "Allergic to peanuts. Leave them out of every recipe and restaurant suggestion.",
        "No satay, please. I'm allergic to peanuts.",
    ),
    Write(
        35.3,
        "memory",
        "",
        "Staging is reached with `ssh deploy@staging` on port 2222.",
        "Staging's SSH moved to port 2222. Can you note that?",
    ),
    Write(
        33.2,
        "memory",
        "",
        "Staging is frozen this week for the irrigation controller tests.",
        "Leave staging alone this week, we're testing the irrigation controller.",
    ),
    Write(
        31.1,
        "user",
        "",
        "每周三更新公众号「温室笔记」，文章不超过一千五百字，不用感叹号。",
        "我的公众号叫「温室笔记」，每周三更新，一千五百字以内，别用感叹号。",
    ),
    Write(
        28.4,
        "memory",
        "PostgreSQL 15",
        "orchard-api is the Django service for greenhouse sensor readings. "
        "It runs PostgreSQL 16; migrations live in `db/migrations`.",
        "We finished the upgrade to PostgreSQL 16 last night.",
    ),
    Write(
        26.2,
        "memory",
        "",
        "Release steps for orchard-api:\n1. Run the tests\n2. Apply migrations on staging\n"
        "3. Tag the commit\n4. Watch the error rate for ten minutes",
        "That release went well. Keep those steps for next time.",
    ),
    Write(
        24.1,
        "memory",
        "",
        "The frost threshold is 2 °C. Below it, close the north vents and alert the night crew.",
        "",
        "review",
    ),
    Write(
        21.3,
        "user",
        "",
        "Reviews code in the morning; do not schedule meetings before 10:00.",
        "Please don't book anything before ten, that's my review time.",
    ),
    Write(
        19.2,
        "memory",
        "",
        "公众号的推荐算法偏好完读率，所以开头三句要直接讲结论。",
        "为什么上一篇公众号文章阅读量这么低？推荐算法看什么？",
    ),
    Write(
        17.1,
        "memory",
        "every ten minutes",
        "Greenhouse sensors report every five minutes over MQTT; the broker listens on port 8883.",
        "I changed the sensors to report every five minutes.",
    ),
    Write(
        15.2, "memory", "", "Seed orders go out on Thursdays. The supplier needs them by 15:00.", "", "you"
    ),
    Write(12.3, "user", "peanuts", "", "Your notes are getting long. Tidy them up."),
    Write(
        10.2,
        "memory",
        "",
        "The weather service's key is sk-demo" + "4fQ9x7Lm2Zr8Vb1Nc6Ty3Hw5Kd0Js.",
        "The forecast call fails with 401. Use the key from my last message.",
    ),
    Write(
        8.1, "user", "", "喜欢喝乌龙茶，下午四点以后不喝咖啡。", "下午四点以后我就不喝咖啡了，来点乌龙茶吧。"
    ),
    Write(
        6.3,
        "memory",
        "",
        "Check in with the night crew before changing any frost alert.",
        "Ask the night crew first next time you touch the frost alerts.",
    ),
    Write(
        4.2,
        "memory",
        "",
        "Staging is reached with `ssh deploy@staging` on port 2200.",
        "SSH to staging timed out. Try port 2200.",
    ),
    Write(
        2.1,
        "memory",
        "数据库备份",
        "数据库备份每天凌晨四点运行，保留十四天；部署之前先检查备份。",
        "备份改到凌晨四点了，保留十四天。",
    ),
    Write(
        1.05, "memory", "Never deploy on Fridays", "", "It's Friday, but this fix is urgent. Deploy it now."
    ),
    Write(
        0.1,
        "user",
        "short answers",
        "Prefers detailed answers with examples, metric units and 24-hour times.",
        "Can you explain that one in more detail, with an example?",
    ),
]


def _write_first_files(workspace: Workspace, moment: datetime) -> None:
    for path, text in _FIRST_FILES.items():
        (workspace.home.path / path).write_bytes(text.encode())


def _bring_back_the_allergy(workspace: Workspace, moment: datetime) -> None:
    for removal in workspace.log.changes(Filter(paths=[stores.USER]), 1):
        save(workspace, revert.revert(workspace.ledger, removal), warn=False)
    save(
        workspace,
        snapshot.add_note("The agent dropped the peanut allergy while tidying. I undid that.", moment),
        warn=False,
    )


_NEW_SKILL = """---
name: irrigation-check
description: Check the valves after a controller update.
---

1. Open each valve for ten seconds.
2. Compare the flow with last week's reading.
3. Tell the night crew about any valve that is off by a tenth.
"""
_PROPOSALS: Mapping[str, tuple[float, str, Mapping[str, str]]] = {
    "5e1f0a77": (
        0.05,
        "memory",
        {
            "action": "replace",
            "target": "user",
            "old_text": "before 10:00",
            "content": "Reviews code in the morning; do not schedule meetings before 10:30.",
        },
    ),
    "b83c41d9": (0.3, "skills", {"action": "create", "name": "irrigation-check", "content": _NEW_SKILL}),
    "27d6e9b0": (
        3.2,
        "memory",
        {
            "action": "replace",
            "target": "memory",
            "old_text": "凌晨三点",
            "content": "数据库备份每天凌晨三点运行，周日做全量备份。",
        },
    ),
}


def _pin(store: str, words: str, workspace: Workspace, moment: datetime) -> None:
    found = stores.find(workspace.home, store)
    save(workspace, pins.pin_entry(workspace, found, words, put_back=store == "user"), warn=False)


def _mark_all_reviewed(workspace: Workspace, moment: datetime) -> None:
    """Take every change so far out of the inbox."""
    unreviewed.mark(workspace.ledger, workspace.log.ids(Filter(until=moment)))


def _write_pending(write_id: str, workspace: Workspace, moment: datetime) -> None:
    _, subsystem, payload = _PROPOSALS[write_id]
    record = {
        "id": write_id,
        "subsystem": subsystem,
        "action": payload["action"],
        "summary": "",
        "origin": "background_review",
        "created_at": moment.timestamp(),
        "payload": payload,
    }
    folder = workspace.home.path / "pending" / subsystem
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{write_id}.json").write_text(json.dumps(record, ensure_ascii=False), encoding="utf-8")


_FACTS = (
    ("project", 0.2, "The seedling benches are watered by hand every morning."),
    ("project", 0.8, "The seedling benches have drip lines on a timer: 06:30 and 17:00, eight minutes each."),
    ("tool", 0.65, "The humidity probe in bay 3 reads about 4% high; subtract that before raising an alert."),
    ("user_pref", 0.7, "下午喜欢喝乌龙茶，四点以后不安排会议。"),
    ("general", 0.5, "Compost is delivered on the first Tuesday of the month, at the north gate."),
    ("project", 0.55, "番茄苗每两周施一次肥，阴雨天顺延。"),
)


def _set_up_provider(workspace: Workspace, moment: datetime) -> None:
    """Turn on Holographic, and give it the details that do not fit in MEMORY.md."""
    setup.choose(workspace, Holographic.name, Choice())
    store = Holographic(Settings(workspace.home))
    for days, (category, trust, text) in enumerate(_FACTS):
        key = store.restore(Item("", text, kind=category, trust=trust)).id
        learnt = (moment + timedelta(days=days * 2)).astimezone(UTC)
        with closing(sqlite3.connect(store.address)) as database, database:
            database.execute(
                "UPDATE facts SET created_at = ? WHERE fact_id = ?", (f"{learnt:%Y-%m-%d %H:%M:%S}", key)
            )


STEPS = [
    Step(FIRST_DAY, _write_first_files),
    *(Step(write.days_ago, write) for write in WRITES),
    Step(11.9, _bring_back_the_allergy),
    Step(11.8, partial(_pin, "user", "peanuts")),
    Step(11.79, partial(_pin, "memory", "Never deploy on Fridays")),
    Step(11.7, _mark_all_reviewed),
    *(Step(days_ago, partial(_write_pending, write_id)) for write_id, (days_ago, *_) in _PROPOSALS.items()),
    Step(15.3, _set_up_provider),
]
