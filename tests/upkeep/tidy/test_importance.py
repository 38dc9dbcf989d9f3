from hermes_web.upkeep.tidy import survey
from memory import pins, service, stores
from tests.support.cases import write
from tests.upkeep.tidy.scene import fill, in_days, kinds, say

PRINTER = "The label printer takes thermal rolls."
IRRIGATION = "温室的滴灌系统分四个区。"


def scores(workspace, days):
    return {item.text: item.importance.score for item in survey.take_survey(workspace, in_days(days)).items}


def learn(workspace, text, session=None):
    workspace.ledger.catch_up()
    plan = service.add_entry(workspace, stores.find(workspace.home, "memory"), text)
    workspace.ledger.run(plan, "agent", session)


def test_freshness_halves_every_thirty_days(home, workspace):
    fill(home, "First.")
    learn(workspace, PRINTER)
    assert [scores(workspace, days)[PRINTER] for days in (0, 30, 60, 900)] == [60, 40, 30, 20]


def test_an_entry_recovers_when_the_user_brings_it_up_in_either_script(home, workspace):
    fill(home, PRINTER, IRRIGATION, "The van is shared with the bakery.")
    before = scores(workspace, 60)
    say(workspace, "Why is the label printer jamming?", 59)
    say(workspace, "滴灌系統又漏水了", 58)
    after = scores(workspace, 60)
    assert [after[text] > before[text] + 30 for text in before] == [True, True, False]


def test_the_conversation_that_wrote_an_entry_is_no_mention(home, workspace):
    fill(home, "First.")
    say(workspace, f"Remember: {PRINTER}", 0, "origin")
    learn(workspace, PRINTER, "origin")
    assert survey.take_survey(workspace).items[1].importance.last_mentioned is None


def test_the_explanation_adds_up_and_a_pin_is_worth_everything(home, workspace, cli):
    fill(home, "Never deploy on Fridays.", PRINTER, "Maybe the fan is loose.")
    workspace.ledger.run(pins.pin_entry(workspace, stores.find(workspace.home, "memory"), "printer"))
    listed = cli.json("memory", "importance")["entries"]
    assert [entry["score"] for entry in listed] == [30, 70, 100]
    assert all(sum(term["points"] for term in e["terms"]) == e["score"] for e in listed)


def test_silence_never_counts_against_a_rule_an_allergy_or_the_user_file(home, workspace):
    fill(home, PRINTER, "Never deploy on Fridays.", "孩子对花生过敏。", IRRIGATION)
    fill(home, "Plays the cello.", file="USER.md")
    say(workspace, "滴灌系统怎么样", 295)
    assert kinds(workspace, 300) == {}, "One conversation is too few to judge by."
    for day in range(280, 292):
        say(workspace, "What is the weather like?", day)
    assert kinds(workspace, 300) == {PRINTER: "unused"}


def test_a_damaged_database_is_named_and_the_rest_still_works(home, cli):
    fill(home, "Staging is frozen this week.")
    write(home, "state.db", "not a database" * 20)
    result = cli("memory", "suggest")
    assert "damaged" in result.stderr
    assert "Out of date" in result.stdout
