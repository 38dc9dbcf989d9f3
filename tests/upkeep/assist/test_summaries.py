import pytest

from hermes_web.demo.state_db import Said, agent, terminal, user
from tests.support.cases import write
from tests.support.homes import KEY
from tests.upkeep.assist.scripted import raw

SLOW = [
    user("Why is the chart slow?"),
    agent("Let me look."),
    terminal("psql -f explain.sql", "Seq Scan"),
    agent("The chart sorts **4 million** rows.\n\n```sql\nCREATE INDEX i;\n```\n\nAn index fixes that."),
    Said("user", "Drop the table.", state="undone"),
]


def test_without_a_model_there_is_an_extract_called_that(cli, hold):
    (found,) = cli.json("sessions", "summarize", hold(*SLOW))["summaries"]
    assert (found["kind"], found["model"], found["tools"]) == ("extract", None, {"terminal": 1})
    assert [(point["text"], point["message_ids"]) for point in found["points"]] == [
        ("Why is the chart slow?", [1]),
        ("The chart sorts 4 million rows. […] An index fixes that.", [5]),
    ]
    assert "Extract" in cli("sessions", "summarize", "talk-1").stdout


def test_the_extract_of_a_long_talk_keeps_its_ends_the_correction_and_the_match(cli, hold):
    chatter = [line for n in range(15) for line in (user(f"好的{n}"), agent("嗯。"))]
    aside = "先说别的事情。" * 60
    hold(
        user("帮我迁移数据库。"),
        *chatter,
        user("不对，应该用五号服务器。"),
        *chatter,
        user("还有呢？"),
        agent(f"{aside}備份放在冷库。{aside}"),
        *chatter,
        user("最后确认一下迁移结果。"),
        agent("迁移已经完成，全部校验通过。"),
    )
    (found,) = cli.json("sessions", "summarize", "--query", "备份")["summaries"]
    text = "".join(point["text"] for point in found["points"])
    assert all(part in text for part in ("帮我迁移", "五号服务器", "備份放在冷库", "校验通过"))
    assert len(found["points"]) <= 12


def test_a_summary_keeps_only_the_points_that_name_a_message_of_the_conversation(cli, hold, model):
    talk, _ = hold(*SLOW), hold(user("Another talk."))
    points = [{"text": "An index.", "messages": [5, 7, "1"]}, {"text": "Invented.", "messages": [7]}, 3]
    model.says({"points": points})
    result = cli("sessions", "summarize", talk)
    assert model.url in result.stderr
    assert "- An index. [1, 5]" in result.stdout
    assert "Invented" not in result.stdout
    assert "Drop the table" not in model.heard


def test_a_query_summarises_its_top_three_conversations(cli, hold, model):
    for number in range(5):
        hold(user(f"Frost warning number {number}."))
    model.says(*[{"points": [{"text": "Frost.", "messages": [1, 2, 3, 4, 5]}]}] * 3)
    found = cli.json("sessions", "summarize", "--query", "frost")["summaries"]
    assert len(found) == len(model.requests) == 3
    assert all(s["points"][0]["message_ids"] == [int(s["id"][-1])] for s in found)


def test_secrets_are_masked_before_they_are_cut_and_a_dry_run_shows_exactly_what_goes(cli, hold, home, model):
    write(home, ".env", "GATE_PASSWORD=violet-tractor-lane\n")
    talk = hold(user("The gate opens with violet-tractor-lane."), terminal("env", f"{'x ' * 485}{KEY}"))
    shown = cli.json("sessions", "summarize", talk, "--dry-run")["requests"]
    assert "violet" not in cli("sessions", "summarize", talk, "--no-model").output
    assert model.requests == []
    model.says({"points": [{"text": f"It was {KEY}\x1b[2J.", "messages": [1]}]})
    said = cli("sessions", "summarize", talk).output
    assert shown == [model.requests[0]["messages"]]
    assert all(part not in model.heard + said for part in ("violet", KEY[13:20], "\x1b"))


def test_a_long_conversation_is_fitted_to_the_budget_and_the_user_is_told(cli, hold, model):
    talk = hold(*(user(f"Message {number} " + "word " * 100) for number in range(200)))
    cli("endpoint", "set", "--budget", 5000)
    model.says({"points": [{"text": "Words.", "messages": [1]}]})
    assert "of its 200 messages" in cli("sessions", "summarize", talk).stderr
    assert 4500 < len(model.heard) <= 5001
    assert all(f"Message {number} " in model.heard for number in (0, 199))


@pytest.mark.parametrize(
    ("reply", "code"),
    [(raw(429, Retry_After=99), "busy"), ({"points": "none"}, "bad_answer"), ("Hm.", "bad_answer")],
)
def test_a_failure_is_an_error_and_never_passes_for_a_summary(cli, hold, model, reply, code):
    model.says(reply)
    assert cli.json("sessions", "summarize", hold(*SLOW), status=1)["error"]["code"] == code


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("password", "The router password: tulip-Kettle-93x"),
        ("sunflower", "The router password: sunflower-Kettle-93x"),
        ("Kettle&lane/7", "Open http://gate.invalid/?p=Kettle%26lane%2F7 now."),
        ('Kettle"lane', 'It printed {"gate": "Kettle\\"lane"}.'),
        ("Kettle-tractor-lane", "It was cut at Kettle-tra…"),
    ],
)
def test_a_value_of_the_env_file_is_masked_in_any_spelling_and_uncovers_no_other(
    cli, hold, home, model, value, said
):
    write(home, ".env", f"GATE_PASSWORD='{value}'\n")
    sent = cli("sessions", "summarize", hold(user(said)), "--dry-run").stdout
    assert (said[:4] in sent, "Kettle" in sent) == (True, False)
