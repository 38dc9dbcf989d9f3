"""The demo's conversations.

There is one behind each memory write, and there are longer ones, a cron job, one worth a skill, one with
secrets, a week of recurring subjects for the report, and some from before the first record.
"""

import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from hermes_web.demo import Step, state_db
from hermes_web.demo.memory import FIRST_DAY, WRITES, Write
from hermes_web.demo.state_db import Chat, Said, Tool, agent, terminal, user
from hermes_web.timeline import attribution
from hermes_web.workspace import Workspace

_SLOW_CHART = Chat(
    "Why the sensor chart is slow",
    "cli",
    [
        user("The sensor chart takes eight seconds to load for the north house. Find out why."),
        agent(
            "I'll start with the query behind it.",
            "One house only, so probably data volume and not the network.",
        ),
        Tool(
            "read_file",
            {"path": "orchard/readings/views.py"},
            {
                "content": "def chart(request, house):\n    rows = readings.filter(house=house)\n"
                "    return draw(rows.order_by('-taken_at')[:2000])"
            },
        ),
        terminal(
            "psql orchard -f explain_chart.sql",
            "Limit (actual time=7912.4..7913.0 rows=2000)\n  ->  Sort  Sort Key: taken_at DESC\n"
            "        ->  Seq Scan on readings (rows=4183200)\nExecution Time: 7914.2 ms",
        ),
        agent(
            "PostgreSQL sorts **4.2 million rows** to return 2,000. An index fixes that:\n\n```python\n"
            'class Meta:\n    indexes = [models.Index(fields=["sensor", "-taken_at"])]\n```\n\n'
            "Shall I try it on staging?"
        ),
        Said("user", "Just drop the readings older than a year.", state="undone"),
        user("Yes, on staging first. Check that last night's backup is there."),
        terminal(
            "ls -lh /backups | tail -1 && ./manage.py migrate", "orchard-0300.dump 412M\nApplying 0042... OK"
        ),
        agent(
            "The backup is there and the index is in.\n\n| House | Before | After |\n|---|--:|--:|\n"
            "| North | 7,914 ms | 31 ms |\n| South | 2,240 ms | 28 ms |\n\nNo readings were deleted."
        ),
    ],
    helper=Chat(
        "Look for other slow queries",
        "subagent",
        [
            user("List the queries in orchard-api that take over a second."),
            terminal("psql orchard -f slow_queries.sql", "7914 ms  chart\n1320 ms  monthly_export"),
            agent("Two: the chart, and the monthly export, which runs at night and can stay as it is."),
        ],
        "hermes-4-70b",
    ),
)

_OPENING = [
    user("帮我写这周的公众号文章，题目是冬天怎么给温室保温。"),
    agent("好。先列提纲，还是直接写初稿？"),
]
_LATELY = [user("第二段太长了，拆开。"), agent("已拆成两段：一段讲双层膜，一段讲夜间保温被。")]
_ARTICLE = Chat(
    "公众号文章：温室冬季保温",
    "weixin",
    [
        *(
            replace(line, state="compacted")
            for line in [
                *_OPENING,
                user("先列提纲。读者大多是阳台种菜的新手。"),
                agent(
                    "提纲如下：\n\n1. **先说结论**：保温比加温省钱\n2. 双层膜和保温被\n"
                    "3. 用水桶蓄热\n4. 中午通风，防止灰霉病"
                ),
                *_LATELY,
            ]
        ),
        *_OPENING,
        user("[CONTEXT COMPACTION] 用户在写一篇温室保温的文章，面向新手，共四节。提纲已定，正在改初稿。"),
        *_LATELY,
        user("再加一个我们自己的数据。"),
        terminal("python report.py --night-low --house north", "双层膜之前 1.8 °C\n双层膜之后 5.1 °C"),
        agent(
            "加在开头了：\n\n> 我们给北棚加了一层膜，夜间最低温度从 1.8 °C 升到 5.1 °C，"
            "电费一分没多。\n\n全文 1,380 字。"
        ),
    ],
)

_DOCKER = Chat(
    "用Docker部署监控面板",
    "feishu",
    [
        user("先用Docker部署Grafana，再用nginx做反向代理。"),
        terminal("docker compose up -d grafana", "Error: bind 0.0.0.0:3000: address already in use", 1),
        agent("3000 端口被占用了，我改用 3001。"),
        terminal("docker compose up -d grafana && nginx -t", "Container grafana Started\nsyntax is ok"),
        agent(
            "部署好了。反向代理的配置：\n\n```nginx\nlocation /grafana/ {\n    proxy_pass http://127.0.0.1:3001;\n}\n```"
        ),
    ],
)

_TAIWAN = Chat(
    "給台中客戶的回覆",
    "telegram",
    [
        user("台中的客戶問感測器的資料會不會遺失，幫我用繁體中文回覆。"),
        agent(
            "您好：感測器斷線時會先把讀數存在本機，最多七天。資料庫每天凌晨自動備份，所以不必擔心資料遺失。"
        ),
        user("很好，就這樣寄出 🌱"),
        agent("已放進草稿匣，請你確認收件人後寄出。"),
    ],
    "hermes-4-70b",
)

_FIRMWARE = Chat(
    "Irrigation controller keeps restarting",
    "cli",
    [
        user(
            "The irrigation controller restarts every few hours. The firmware is C++, in firmware/valve.cpp."
        ),
        terminal("grep -c 'connection refused' /var/log/valve.log", "212"),
        agent(
            "Each failed MQTT connection leaks a client, until memory runs out:\n\n```cpp\n"
            "auto* client = new MqttClient(broker);\nif (!client->connect()) return;  // never freed\n```\n\n"
            "`std::make_unique` ends the memory leak. The refusals come from the broker's rate limit."
        ),
        user("Fix it, and do a dry-run before you flash anything."),
        terminal("make flash ARGS=--dry-run", "Built valve v2.4.1 (81% of flash). Nothing was written."),
        agent("Version v2.4.1 builds and fits. It is ready to flash when the valves are closed tonight."),
    ],
)

# By how many days ago they ended.
_CHATS = {36.4: _DOCKER, 22.3: _FIRMWARE, 14.2: _TAIWAN, 3.2: _ARTICLE, 0.3: _SLOW_CHART}


def _frost_check(day: int) -> Chat:
    low = 1 + day * 7 % 9
    verdict = "Frost is likely, so I alerted the night crew." if low <= 2 else "No frost is expected."
    lines: list[Said | Tool] = [
        user("Check tonight's forecast for frost, and that the backup ran."),
        terminal("./forecast --tonight && ./check-backup", f"low {low} °C\nbackup ok, {412 - day} MB"),
        agent(f"Tonight's low is {low} °C. {verdict} The backup ran."),
    ]
    return Chat("Nightly frost check", "cron", lines, "hermes-4-70b")


_ANSWERS = {
    "add": ("Noted. I'll remember that in later conversations too.", "记下了，以后的对话里我也会记得。"),
    "replace": ("I've updated my notes to match.", "已经更新了我的笔记。"),
    "remove": (
        "Done. I also removed a note that no longer seemed to apply.",
        "好了，还删掉了一条过时的笔记。",
    ),
}


def _store_write_chat(write: Write, workspace: Workspace, moment: datetime) -> None:
    """Store the conversation behind a write. Its prompt has the memory from before the write."""
    in_chinese = not write.said.isascii()
    lines: list[Said | Tool] = [
        user(write.said),
        Tool("memory", write.arguments, {"success": True, "target": write.store}),
        agent(_ANSWERS[write.action][in_chinese]),
    ]
    chat = Chat("", "weixin" if in_chinese else "cli", lines)
    state_db.store(workspace, chat, write.session_id(moment) or "", moment)


def _store_chat(chat: Chat, workspace: Workspace, moment: datetime) -> None:
    state_db.store(workspace, chat, f"{moment:%Y%m%d_%H%M%S}_{len(chat.title) * 0x1F3A7:06x}", moment)


# Worth a skill: many steps, an error and a correction.
_CALIBRATION = Chat(
    "Replace a soil probe",
    "cli",
    [
        user("I swapped the soil probe in bed 7. Register the new one, SP-2291, and calibrate it."),
        terminal("ls probes/", "beds.toml  calibrate  register"),
        terminal("probes/register SP-2291 --bed 7", "Error: bed 7 already has probe SP-1044", 1),
        agent("The old probe has to be retired first."),
        terminal("probes/register SP-1044 --retire", "SP-1044 retired. Its readings are kept."),
        terminal("probes/register SP-2291 --bed 7", "SP-2291 now reports for bed 7"),
        agent("SP-2291 is registered for bed 7. I'll calibrate it with the loam profile."),
        user("No, use the coir profile. I grow everything in the north house in coir."),
        Tool(
            "patch",
            {"path": "probes/beds.toml", "old_string": 'bed7 = "loam"', "new_string": 'bed7 = "coir"'},
            {"success": True},
        ),
        terminal("probes/calibrate SP-2291", "Dry point 412, wet point 1,870. Saved."),
        terminal("probes/calibrate SP-2291 --verify", "Within 2% of the reference probe"),
        agent("The new probe is calibrated for coir, and reads within 2% of the reference."),
    ],
)


def _store_calibration(workspace: Workspace, moment: datetime) -> None:
    state_db.store(workspace, _CALIBRATION, f"{moment:%Y%m%d_%H%M%S}_5011ca", moment)


_PASSWORD = "quince-Ladder-" + "47"
_GATEWAY = Chat(
    "Reconnect the irrigation gateway",
    "cli",
    [
        user(f"灌溉网关又掉线了。管理员密码是 {_PASSWORD}，帮我重启一下。"),
        terminal(f"curl -u admin:{_PASSWORD} http://gateway.local/restart", "restarting"),
        agent("网关已经重启，六个阀门都回来了。"),
        user("If it drops again, the installer's phone is 202-555-0147."),
        agent("I will remind you to call if it does."),
    ],
)


def _store_gateway_chat(workspace: Workspace, moment: datetime) -> None:
    state_db.store(workspace, _GATEWAY, f"{moment:%Y%m%d_%H%M%S}_9a7e3c", moment)


# A week in which the same subjects keep coming up, for the report.
_EXCHANGES = {
    5.3: (
        "Is a heat pump worth it for the south house?",
        "Probably, if it replaces the oil burner. What do you burn?",
    ),
    4.4: ("番茄叶子上有白粉病，该怎么处理？", "先摘掉病叶，加强通风，再看要不要喷药。"),
    3.5: (
        "What size of heat pump would the installer quote for?",
        "Ask for the heat loss figure behind each quote.",
    ),
    2.6: ("白粉病好像传到黄瓜那边了。", "把两边的工具分开用，每天早上检查叶背。"),
    1.7: (
        "Draft a note asking the installer how loud the heat pump is.",
        "“How loud is it at five metres, at night?”",
    ),
    0.8: ("通风以后白粉病少多了。", "很好，再观察一周。"),
}


def _store_exchange(question: str, answer: str, workspace: Workspace, moment: datetime) -> None:
    chat = Chat("", "cli" if question.isascii() else "weixin", [user(question), agent(answer)])
    state_db.store(workspace, chat, f"{moment:%Y%m%d_%H%M%S}_7a11ed", moment)


# The source of some of the first entries, and one entry that was lost.
_EARLIER = [
    Write(
        FIRST_DAY + 70,
        "memory",
        "",
        "The well pump must rest for twenty minutes between irrigation runs.",
        "The well pump overheated again. It needs twenty minutes off between runs.",
    ),
    Write(
        FIRST_DAY + 55, "memory", "", "Avoid deploying late on Fridays.", "Let's not ship on Friday evenings."
    ),
    Write(
        FIRST_DAY + 31,
        "memory",
        "late on Fridays",
        "Never deploy on Fridays: nobody is on call at the weekend.",
        "Make that no Friday deploys at all. Nobody is on call at the weekend.",
    ),
    Write(
        FIRST_DAY + 20,
        "user",
        "",
        "住在杭州，技术问题可以用中文回答。",
        "我住在杭州，技术问题用中文回答就行。",
    ),
    Write(FIRST_DAY + 9, "memory", "well pump", "", "Your notes are getting long. Drop what you can."),
]


def _store_earlier_chats(workspace: Workspace, now: datetime) -> None:
    """Store the conversations from before the first record.

    This is the last step, since steps on their own days would start the history then.
    """
    for number, write in enumerate(_EARLIER):
        moment = now - timedelta(days=write.days_ago)
        call = Tool("memory", write.arguments, {"success": True})
        lines: list[Said | Tool] = [
            user(write.said),
            call,
            agent("Done." if write.said.isascii() else "好的，记下了。"),
        ]
        session = f"{moment:%Y%m%d_%H%M%S}_e{number:05x}"
        state_db.store(workspace, Chat("", "cli", lines), session, moment)
        with closing(sqlite3.connect(workspace.home.state_db)) as db, db:
            db.execute("UPDATE sessions SET system_prompt = NULL WHERE id = ?", (session,))
    attribution.catch_up(workspace)


STEPS = [
    *(Step(write.days_ago, partial(_store_write_chat, write)) for write in WRITES if write.said),
    *(Step(days_ago, partial(_store_chat, chat)) for days_ago, chat in _CHATS.items()),
    *(Step(day + 0.5, partial(_store_chat, _frost_check(day))) for day in range(0, FIRST_DAY - 1, 3)),
    Step(5.3, _store_calibration),
    Step(17.4, _store_gateway_chat),
    *(Step(days_ago, partial(_store_exchange, *exchange)) for days_ago, exchange in _EXCHANGES.items()),
    Step(0, _store_earlier_chats),
]
