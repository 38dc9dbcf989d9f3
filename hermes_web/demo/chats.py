"""The demo's longer conversations, by how many days ago they ended."""

from dataclasses import replace

from hermes_web.demo.state_db import Chat, Said, Tool


def user(text: str) -> Said:
    return Said("user", text)


def agent(text: str, reasoning: str | None = None) -> Said:
    return Said("assistant", text, reasoning)


def terminal(command: str, output: str, exit_code: int = 0) -> Tool:
    return Tool("terminal", {"command": command}, {"output": output, "exit_code": exit_code, "error": None})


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

CHATS = {36.4: _DOCKER, 22.3: _FIRMWARE, 14.2: _TAIWAN, 3.2: _ARTICLE, 0.3: _SLOW_CHART}


def frost_check(day: int) -> Chat:
    low = 1 + day * 7 % 9
    verdict = "Frost is likely, so I alerted the night crew." if low <= 2 else "No frost is expected."
    lines: list[Said | Tool] = [
        user("Check tonight's forecast for frost, and that the backup ran."),
        terminal("./forecast --tonight && ./check-backup", f"low {low} °C\nbackup ok, {412 - day} MB"),
        agent(f"Tonight's low is {low} °C. {verdict} The backup ran."),
    ]
    return Chat("Nightly frost check", "cron", lines, "hermes-4-70b")
