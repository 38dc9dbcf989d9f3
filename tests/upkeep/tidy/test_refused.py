from hermes_web.doctor.checks import GROUPS_BY_NAME
from tests.support.hermes import LATEST
from tests.upkeep.tidy.scene import held

OLD = "The boiler is in house 1."
FILLER = "The van is shared with the bakery next door."
ADDED = "锅炉每年十月检修，要提前三周预约，前一天晚上排空一号棚的管道，并把幼苗搬到二号棚。"
LONGER = "The boiler is in house 1, behind the potting bench, under the stairs."


def play(hermes, home, *calls):
    steps = [{"tool": "memory", "args": {"target": "memory", **call}} for call in calls]
    config = {"memory": {"memory_char_limit": 100}}
    hermes.turn(home, {"prompt": "Remember these.", "steps": steps, "answer": "Done.", "config": config})


def add(text):
    return {"action": "add", "content": text}


def waiting(cli):
    return {write["text"]: write for write in cli.json("memory", "refused")["refused"]}


def test_what_real_hermes_refused_for_lack_of_room_is_listed_and_can_be_added(hermes, home, workspace, cli):
    replace = {"action": "replace", "old_text": "boiler", "content": LONGER}
    unmatched = {"action": "replace", "old_text": "no such entry", "content": "Refused for another reason."}
    play(hermes, home, add(OLD), add(FILLER), add(ADDED), replace, unmatched, add(ADDED))
    found = waiting(cli)
    assert {text: write["replaces"] for text, write in found.items()} == {ADDED: None, LONGER: OLD}
    assert "refused_writes" in [finding.code for finding in GROUPS_BY_NAME["memory"].run(workspace)]
    refusal = cli.json("memory", "add-refused", found[ADDED]["id"], status=1)["error"]
    assert (refusal["code"], refusal["excess"]) == ("over_limit", found[ADDED]["lacks"])
    cli("memory", "move", "van", "--to", "archive")
    cli("memory", "add-refused", found[ADDED]["id"])
    assert held(home) == [OLD, ADDED]
    cli("memory", "remove", "锅炉")
    assert list(waiting(cli)) == [LONGER], "What was saved once is not offered again."
    cli("memory", "add-refused", found[LONGER]["id"])
    assert (held(home), waiting(cli)) == ([LONGER], {})


def test_batches_and_the_adds_after_hermes_gives_up_are_listed_and_can_be_put_aside(home, cli, client):
    late = [f"Late fact {number}: {FILLER}" for number in range(4)]
    play(LATEST, home, add(OLD), add(FILLER), {"operations": [add(ADDED), add(LONGER)]}, *map(add, late))
    found = waiting(cli)
    assert set(found) == {ADDED, LONGER, *late}
    assert found[LONGER]["like"] == OLD
    assert ADDED in client.get("/tidy/").text
    client.post("/tidy/dismiss", {"id": found[LONGER]["id"]})
    client.post(f"/tidy/refused/{found[ADDED]['id']}/add", {"to": "archive"})
    assert (set(waiting(cli)), held(home, "MEMORY-archive.md")) == (set(late), [ADDED])
