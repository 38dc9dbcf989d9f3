import pytest

from hermes_web.hermes import entries as hermes
from hermes_web.message import msg
from hermes_web.upkeep.tidy import plans, rules, survey
from hermes_web.upkeep.tidy.suggestions import Option, Step, Suggestion
from memory import pins, stores
from tests.support.cases import write
from tests.upkeep.tidy.scene import KEY, PORTS, STEPS, fill, held, kinds

FROZEN = "Staging is frozen this week."


def suggestions(cli, *flags):
    return cli.json("memory", "suggest", *flags)["suggestions"]


def test_each_kind_is_found_in_english_and_chinese_and_plain_facts_are_left_alone(home, workspace):
    expected = {
        FROZEN: "stale",
        "這週暫時用備用路由器。": "stale",
        "The coupon is valid until 3 March 2021.": "stale",
        "报名截止日期：2021年5月1日": "stale",
        "The fan is probably loose.": "vague",
        "漏水好像是阀门的问题。": "vague",
        "User asked some questions.": "vague",
        STEPS: "procedure",
        "发布博客的流程：首先导出全部图片并压缩，然后运行构建脚本检查链接，最后上传到对象存储。": "procedure",
        "User likes hiking.": "misplaced",
        f"The weather key is {KEY}": "sensitive",
        "房东的手机号是13812345678": "sensitive",
    }
    plain = [
        "Ana was born on 2001-04-02.",
        "The lease runs until 2099-01-01.",
        "回答尽可能简短。",
        "临时文件放在/tmp。",
    ]
    fill(home, *expected, *plain)
    fill(home, "The staging server runs Debian.", file="USER.md")
    assert kinds(workspace) == {**expected, "The staging server runs Debian.": "misplaced"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("To ship the site: build the pages → upload them → restart nginx → check the log", ["procedure"]),
        (
            "每月对账的流程如下，缺一不可：1. 银行流水 2. 逐笔比对发票 3. 差额写进表格 4. 通知会计",
            ["procedure"],
        ),
        ("Bins: paper → blue lid. Glass → green lid. Food → brown lid. The rest → grey.", []),
        ("Aliases: gs -> git status, gp -> git push, gl -> git log, gd -> git diff", []),
        ("Favourite teas, in order: oolong → sencha → assam → rooibos", []),
        ("Three machines: 1. a NAS in the hall 2. a laptop 3. a small board in the shed", []),
        ("Her first name is Ana, her first language Polish, and the next town is Lodz.", []),
        ("## 服务器\n- SSH: ana@nas.orchard.net", []),
        ("Copy the photos to ana@nas.orchard.net:/srv/photos", []),
        ("Write to ana@orchard.net about SSH access.", ["sensitive"]),
    ],
)
def test_a_list_of_facts_is_no_procedure_and_a_login_is_no_email(home, workspace, text, expected):
    fill(home, text)
    assert list(kinds(workspace).values()) == expected


def test_ticked_options_are_one_change_that_saves_what_it_said_and_can_be_undone(home, cli):
    texts = [
        *PORTS,
        FROZEN,
        "User likes hiking.",
        f"The key is {KEY}",
        "The wifi password is Xk29!vvq81",
        "Kept.",
    ]
    fill(home, *texts)
    found = suggestions(cli)
    change = cli.json("memory", "tidy", *(s["options"][0]["id"] for s in found))["change"]
    assert held(home) == [PORTS[1], "The key is sk-••••••••", "The wifi password is ••••••••", "Kept."]
    assert hermes.size(texts) - hermes.size(held(home)) == sum(s["saves"] for s in found)
    assert held(home, "MEMORY-archive.md") == [PORTS[0], FROZEN]
    assert held(home, "USER.md") == ["User likes hiking."]
    assert suggestions(cli) == []
    cli("history", "revert", change)
    assert held(home) == texts


def test_a_secret_is_never_printed(home, cli):
    fill(home, f"The key is {KEY}", f"The key is {KEY}.")
    for command in (["suggest"], ["suggest", "--json"], ["importance"], ["compact"]):
        assert KEY not in cli("memory", *command).output


def test_a_choice_made_before_the_agent_reworded_the_entry_is_refused(home, cli):
    fill(home, FROZEN)
    option = suggestions(cli)[0]["options"][0]["id"]
    fill(home, "Staging is frozen this week and holds the only copy.")
    assert cli.json("memory", "tidy", option, status=1)["error"]["code"] == "not_found"


def test_what_the_agent_adds_between_choosing_and_applying_is_kept(home, workspace):
    fill(home, FROZEN)
    taken = survey.take_survey(workspace)
    found = rules.find_suggestions(taken).open
    plan = plans.tidy(taken, found, [found[0].options[0].id])
    fill(home, FROZEN, "New.")
    workspace.ledger.run(plan)
    assert held(home) == ["New."]


def test_two_different_fates_for_one_entry_are_refused(home, cli):
    fill(home, "User lives in Porto.", "User lives in Oslo.")
    options = [option["id"] for found in suggestions(cli) for option in found["options"]]
    assert cli.json("memory", "tidy", *options, status=1)["error"]["code"] == "invalid"


def test_a_dismissal_outlasts_rewording_until_it_is_taken_back(home, cli):
    fill(home, *PORTS)
    (found,) = suggestions(cli)
    cli("memory", "dismiss", found["id"])
    cli("memory", "replace", "2200", "Staging is reached over SSH on port 2201.")
    assert suggestions(cli) == []
    assert [s["id"] for s in suggestions(cli, "--dismissed")] == [found["id"]]
    cli("memory", "dismiss", found["id"], "--undo")
    assert [s["kind"] for s in suggestions(cli)] == ["conflict"]
    assert cli.json("memory", "dismiss", "../x", status=1)["error"]["code"] == "not_found"


def test_pinned_entries_are_never_proposed(home, workspace, cli):
    fill(home, "the gate is green", "The gate is green.", FROZEN, STEPS, *PORTS)
    for words in ("The gate", "frozen", "Release", "2222"):
        workspace.ledger.run(pins.pin_entry(workspace, stores.find(workspace.home, "memory"), words))
    found = suggestions(cli)
    proposed = {key for s in found for part in (s, *s["options"]) for key in part["entries"]}
    assert len(proposed) == 2
    assert not proposed & set(pins.by_entry_id(workspace))


def test_another_proposer_can_offer_a_merge(home, workspace):
    def merge(taken):
        a, b = taken.items
        option = Option(msg("Merge"), [Step(a, text="Has a cat and a dog."), Step(b)])
        return [Suggestion("similar", msg("Shorter"), [a, b], [option])]

    fill(home, "Has a cat at home.", "Also has a dog.")
    taken = survey.take_survey(workspace)
    (found,) = rules.find_suggestions(taken, [merge]).open
    workspace.ledger.run(plans.tidy(taken, [found], [found.options[0].id]))
    assert workspace.log.entries(stores.MEMORY) == {taken.items[0].lineage: "Has a cat and a dog."}


def test_compact_keeps_one_copy_across_files_and_scripts(home, cli):
    fill(home, "用戶住在杭州。", "Twice.", "Twice.", *PORTS)
    fill(home, "用户住在杭州", file="USER.md")
    assert cli.json("memory", "compact")["change"]
    assert (home / stores.MEMORY).read_text(encoding="utf-8") == hermes.join(["Twice.", *PORTS])
    assert held(home, "USER.md") == ["用户住在杭州"]
    assert cli.json("memory", "compact")["change"] is None


def test_compact_keeps_a_copy_whose_twin_does_not_reach_the_agent(home, cli):
    fill(home, "Plays the cello.")
    fill(home, "Plays the cello.", file="USER.md")
    write(home, "config.yaml", "memory:\n  user_profile_enabled: false\n")
    assert cli.json("memory", "compact")["change"] is None


@pytest.mark.parametrize("command", [["compact"], ["prune", "--yes"]])
def test_a_file_in_another_encoding_is_refused_untouched(home, cli, command):
    data = hermes.join(["重复的条目", "重复的条目。"] * 200).encode("gbk")
    file = write(home, stores.MEMORY, data)
    assert cli.json("memory", *command, status=1)["error"]["code"] == "unreadable"
    assert file.read_bytes() == data


def test_a_file_saved_by_notepad_gives_the_same_result(home, cli):
    write(home, stores.MEMORY, "\ufeff" + hermes.join([FROZEN, *PORTS]).replace("\n", "\r\n"))
    cli("memory", "tidy", *(found["options"][0]["id"] for found in suggestions(cli)))
    assert (held(home), held(home, "MEMORY-archive.md")) == ([PORTS[1]], [PORTS[0], FROZEN])
