import pytest

from hermes_web.demo import state_db
from hermes_web.demo.state_db import Chat, Said
from hermes_web.errors import Invalid, NotFound
from hermes_web.plugin import shelves
from hermes_web.saving import save
from hermes_web.setup import overflow
from hermes_web.text import contradiction, merging
from hermes_web.upkeep.tidy import plans, replacing, rules, survey
from memory import expiry, recall, service, shelf_settings, stores
from tests.support.cases import write
from tests.support.forms import submit
from tests.upkeep.tidy.scene import KEY, fill, held, in_days, limit, say

WIKI = "The wiki server is at 10.0.0.5."
MOVED = "the wiki server is at 10.0.4.2 these days"
TODAY = in_days(0).date()
YESTERDAY = in_days(-1).date()


def suggested(workspace):
    return rules.find_suggestions(survey.take_survey(workspace)).open


@pytest.mark.parametrize(
    ("entry", "said", "expected"),
    [
        (WIKI, MOVED, True),
        ("CI builds use Node 18.", "we moved the ci builds from node 18 to 22", True),
        ("User takes pottery classes.", "I quit the pottery classes", True),
        ("用户在学日语，每天背单词。", "日语不学了 把背单词的提醒删掉", True),
        (WIKI, "is the wiki server at 10.0.4.2 now?", False),
        (WIKI, "the wiki server is still at 10.0.0.5", False),
        ("User takes pottery classes.", "I haven't quit the pottery classes", False),
        ("User takes pottery classes.", "if I quit the pottery classes, I get Mondays back", False),
        ("User has quit pottery classes.", "I quit the pottery classes", False),
        ("User takes pottery classes.", "I quit the choir", False),
        ("Steep the tea for 4 minutes.", "I moved my run up to 9 minutes", False),
        ("Steep the tea for 4 minutes.", "I steep the tea for 9 minutes these days", True),
        ("Invoices:\n1. Print\n2. Sign", "I moved 7 invoices", False),
        ("The printer is in room 4.", "I switched printer standby to 9 minutes", False),
    ],
)
def test_only_a_stated_change_to_the_same_subject_contradicts(entry, said, expected):
    a, b = contradiction.read(entry), contradiction.read(said)
    assert contradiction.compare(a, b, contradiction.shared_worth(a, b)).is_contradiction is expected


def test_a_contradiction_is_raised_until_it_is_answered(home, workspace):
    fill(home, WIKI, "The kettle is blue.")
    before = survey.take_survey(workspace).items[0].importance.score
    say(workspace, f"{MOVED}, key {KEY}", -3)
    (found,) = suggested(workspace)
    assert (found.kind, found.draft) == ("outdated", "The wiki server is at 10.0.4.2.")
    (evidence,) = found.as_json()["evidence"]
    assert evidence["session_id"] == "s-3"
    assert MOVED in evidence["text"]
    assert KEY not in evidence["text"]
    assert found.items[0].importance.score < before
    assert [e.message.session_id for e in survey.belief_candidates(survey.take_survey(workspace))] == ["s-3"]

    save(workspace, plans.dismiss(workspace, found.id))
    assert suggested(workspace) == []
    assert survey.take_survey(workspace).items[0].importance.score >= before

    say(workspace, "we moved the wiki server to 10.0.9.9", -2)
    taken = survey.take_survey(workspace)
    again = plans.find_rewritable(taken, suggested(workspace)[0].id)
    save(workspace, plans.rewrite(taken, again, again.draft)[0])
    assert held(home) == ["The wiki server is at 10.0.9.9.", "The kettle is blue."]
    assert suggested(workspace) == []


def test_only_the_users_own_words_on_the_subject_count(home, workspace):
    fill(home, WIKI)
    state_db.store(workspace, Chat("", "cron", [Said("user", MOVED)]), "job", in_days(-1))
    say(workspace, f"[IMPORTANT: A process ended.] {MOVED}", -2)
    say(workspace, f"Restart the wiki server. {'It can wait until after lunch. ' * 8}I sold my bike.", -3)
    assert suggested(workspace) == []


def test_prune_takes_outdated_entries_first_and_never_to_a_recalled_shelf(home, workspace):
    fill(home, f"Always remember: {WIKI}", "The kettle is probably blue.")
    limit(home, 90)
    say(workspace, MOVED, -1)
    overflow.switch(workspace, on=True)
    save(workspace, plans.prune(survey.take_survey(workspace), stores.find(workspace.home, "memory")).plan)
    assert held(home) == ["The kettle is probably blue."]
    assert held(home, "MEMORY-archive.md") == [f"Always remember: {WIKI}"]


def test_prune_says_which_entries_will_not_be_recalled(home, workspace, cli, client):
    kettle = "The kettle is probably blue."
    fill(home, WIKI, kettle, "Never deploy on Fridays.")
    limit(home, 60)
    say(workspace, MOVED, 1)
    overflow.switch(workspace, on=True)
    archived, recalled = cli("memory", "prune", "--dry-run").stdout.split("To the ")[1:]
    assert (archived.split()[0], WIKI in archived) == ("archive", True)
    assert (recalled.split()[0], kettle in recalled) == ("overflow", True)
    page = client.get("/tidy/prune/memory/")
    assert page.text.count("Untick it if it is still true") == 1
    assert MOVED in page.text
    submit(client, page, "Move the ticked entries")
    assert (held(home, "MEMORY-archive.md"), held(home, "MEMORY-overflow.md")) == ([WIKI], [kettle])


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("The garden hose is in the shed.", "Add the garden hose to my list. Also, I walk more these days."),
        ("Payroll runs on the 25th through Xero.", "The Xero password is Wh1sk&Loaf!92 keep it for payroll"),
        (
            "The library opens at 9:30.",
            "We have a new vet, note it: surgery open until 7pm, parking behind the church hall, "
            "bring the cat's basket, blanket and vaccination booklet",
        ),
    ],
)
def test_a_message_about_something_else_outdates_nothing(home, workspace, entry, said):
    fill(home, entry)
    say(workspace, said, -1)
    assert not survey.take_survey(workspace).items[0].is_outdated


def test_an_expiry_date_follows_its_entry_and_stops_recall(home, workspace):
    fill(home, "The parking permit covers the harbour garage.")
    fill(home, "The kettle is blue.", file="MEMORY-town.md")
    memory, town = (stores.find(workspace.home, name) for name in ("memory", "town"))
    write(home, "plugins/hermes-web/plugin.yaml", "")
    save(workspace, shelf_settings.set_recall(workspace, town, "always"))
    save(workspace, expiry.set_expiry(workspace, memory, "permit", TODAY))
    reworded = "The parking permit covers the harbour garage at night."
    save(workspace, service.replace_entry(workspace, memory, "permit", reworded))
    save(workspace, service.move_entry(workspace, memory, "permit", town))
    assert list(expiry.by_place(workspace).items()) == [((town.path, reworded), TODAY)]
    assert reworded in recall.preview(workspace, "parking").text

    save(workspace, expiry.set_expiry(workspace, town, "permit", YESTERDAY))
    assert reworded not in recall.preview(workspace, "parking").text
    assert shelves.is_expired(shelves.read_expiry(home), reworded)
    assert [(s.kind, s.items[0].text) for s in suggested(workspace)] == [("expired", reworded)]


def test_replace_everywhere_changes_whole_values_in_one_change(home, workspace):
    fill(home, WIKI, "The printer is at 10.0.0.50.")
    fill(home, "旧维基在10.0.0.5上", file="MEMORY-old.md")
    skill = write(
        home, "skills/wiki/SKILL.md", "---\r\nname: wiki\r\ndescription: W\r\n---\r\nssh 10.0.0.5\r\n"
    )
    script = write(home, "scripts/ping.sh", "ping 10.0.0.5\n")
    jobs = write(home, "cron/jobs.json", '{"jobs": [{"id": "a1", "name": "w", "prompt": "Ping 10.0.0.5"}]}')
    found = replacing.replace_everywhere(workspace, "10.0.0.5", "10.0.4.2")
    assert len(save(workspace, found.plan).revisions) == 5
    assert held(home) == ["The wiki server is at 10.0.4.2.", "The printer is at 10.0.0.50."]
    assert held(home, "MEMORY-old.md") == ["旧维基在10.0.4.2上"]
    assert skill.read_bytes().endswith(b"---\r\nssh 10.0.4.2\r\n")
    assert script.read_text() == "ping 10.0.4.2\n"
    assert "Ping 10.0.4.2" in jobs.read_text()
    with pytest.raises(Invalid):
        replacing.replace_everywhere(workspace, "10.0.4.2", KEY)


@pytest.mark.parametrize(
    ("path", "kept", "code"),
    [
        ("scripts/db.sh", "DB_PASSWORD=web!Xk29fjq81Lz\ncurl https://u:web!9fKq2Lz8@host/\n", "in_secret"),
        ("memories/USER.md", "The password: web!Xk29fjq81Lz\n", "in_secret"),
        ("scripts/up.sh", "web-01 my-web web.sh jim.web@example.com\n", "in_longer_name"),
        ("skills/web/SKILL.md", "---\r\ndescription: W\r\nname: web\r\n---\r\n", "in_skill_name"),
    ],
)
def test_replace_everywhere_spares_what_only_contains_the_value(home, workspace, path, kept, code):
    file = write(home, path, kept + "name: web. 在web上")
    found = replacing.replace_everywhere(workspace, "web", "edge")
    assert ([match.count for match in found.matches], [note.code for note in found.notes]) == ([2], [code])
    save(workspace, found.plan)
    assert file.read_bytes().decode() == kept + "name: edge. 在edge上"


@pytest.mark.parametrize("content", ["\0 web", "%PDF-1.4\n1 0 obj (web) endobj\n"])
def test_replace_everywhere_leaves_out_what_is_no_text(home, workspace, content):
    write(home, "scripts/form", content)
    found = replacing.replace_everywhere(workspace, "web", "edge")
    assert (found.plan.edits, [note.code for note in found.notes]) == ([], ["unreadable"])


def test_entries_that_say_the_same_are_one_suggestion(home, workspace):
    same = [
        "Logs rotate every night.",
        "Logs rotate every night. They are gzipped.",
        "logs rotate every night",
    ]
    fill(home, *same, "The logs rotate every single night.")
    taken = survey.take_survey(workspace)
    (found,) = rules.find_suggestions(taken).open
    assert len(found.items) == 4
    assert (found.draft, found.dropped) == (same[1], ["single"])
    with pytest.raises(NotFound):
        plans.find_rewritable(taken, found.id, [item.id for item in found.items[1:]])
    plan, warnings = plans.rewrite(taken, found, "Logs rotate every single night.")
    assert [str(warning.message) for warning in warnings] == ["The merged text drops “gzipped”."]
    save(workspace, plan)
    assert held(home) == ["Logs rotate every single night."]


@pytest.mark.parametrize(
    ("text", "merged", "dropped"),
    [
        ("Back up to /srv/a at 02:00.", "Back up to /srv/b at 02:00.", ["/srv/a"]),
        ("Keep it at -5 degrees.", "Keep it at 5 degrees.", ["-5"]),
        ("用户不吃香菜和洋葱", "吃香菜", ["不", "洋葱"]),
        ("The user likes green tea.", "Likes green tea", []),
    ],
)
def test_a_merge_names_each_detail_that_it_drops(text, merged, dropped):
    assert merging.dropped_details([text], merged) == dropped


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        ("3000", "-p 3000:3000 10.0.0.1:3000 13000 1.3000", "-p X:X 10.0.0.1:X 13000 1.3000"),
        ("18", "Node 18. At 18:30 on 2026-01-18, 18,000", "Node X. At 18:30 on 2026-01-18, 18,000"),
        ("Ann", "Ann, Anna, ann, 找Ann吧", "X, Anna, ann, 找X吧"),
    ],
)
def test_a_value_is_replaced_only_where_it_stands_whole(value, text, expected):
    assert contradiction.value_pattern(value).sub("X", text) == expected
