"""One turn of the agent is one item, which is decided as it was shown."""

import random
import re
from datetime import datetime

import pytest

from hermes_web.demo import state_db
from hermes_web.demo.state_db import Chat, Tool, user
from hermes_web.errors import Conflict
from hermes_web.history import revert, unreviewed
from hermes_web.history.facts import Origin
from hermes_web.inbox import queue
from hermes_web.saving import save
from hermes_web.setup import overflow, plugin_install
from hermes_web.timeline import attribution, changes, lost
from hermes_web.upkeep.report.weekly import recent_sections
from memory import stores
from tests.inbox.scene import KEY, PORT, TABS, TEA, skill_text
from tests.support.drive_hermes import prepare_home
from tests.support.forms import submit
from tests.support.hermes import LATEST
from tests.support.homes import entries_on_disk, write_entries

CAT, DOG, BIKE = "Owns a cat called Miso.", "Walks the dog at seven.", "Cycles to work."
NEW_PORT = "The staging port is 5434."
CALLS = 20


class Agent:
    """Writes as the plugin records it: a change for each call. The user speaks once in each of two turns."""

    def __init__(self, scene):
        self.scene, self.calls = scene, [iter(range(1, CALLS)), iter(range(CALLS + 1, 2 * CALLS))]
        calls = [Tool("memory", {}, {})] * (CALLS - 1)
        lines = [user("Remember my pets."), *calls, user("And how I commute."), *calls]
        state_db.store(scene.workspace, Chat("Pets", "cli", lines), "chat", datetime.now().astimezone())

    def write(self, files, turn=0):
        change = self.scene.write(files)
        by = Origin("agent", "certain", "chat", "memory", f"call_{next(self.calls[turn])}")
        self.scene.ledger.record_facts([by.about(change.id)])
        return change.id

    def remember(self, *entries, turn=0):
        return self.write({stores.MEMORY: "\n§\n".join(entries)}, turn)


@pytest.fixture
def agent(scene):
    return Agent(scene)


def titles(workspace):
    return [str(item.title) for item in queue.items(workspace)]


def test_a_turn_is_one_item_titled_with_its_fact(scene, agent, cli):
    first = [agent.remember(TABS, TEA, PORT, CAT), agent.write({"skills/pets/SKILL.md": skill_text("pets")})]
    first.append(agent.remember(TABS, TEA, PORT, CAT, DOG))
    agent.remember(TABS, TEA, PORT, CAT, DOG, BIKE, turn=1)
    assert titles(scene.workspace) == [BIKE, f"{CAT} (and 2 more)"]
    shown = cli.json("inbox", "show", first[-1][:8])
    assert (shown["changes"], shown["request"]) == (first, "Remember my pets.")
    assert shown["summary"] == "Agent added 2 entries to MEMORY.md, and created the skill pets"
    assert CAT in cli("inbox", "list").stdout


def test_a_turn_is_undone_as_one_change_and_returns_with_its_undo(scene, agent):
    ids = [agent.remember(TABS, TEA, NEW_PORT, CAT), agent.remember(TABS, NEW_PORT, f"{CAT} It is black.")]
    ids.append(agent.write({"skills/pets/SKILL.md": skill_text("pets")}))
    count = scene.workspace.log.count()
    undo = scene.decide(ids[-1], "undo")
    assert (scene.entries(), scene.workspace.log.count()) == ([TABS, TEA, PORT], count + 1)
    assert not (scene.root / "skills/pets").exists()
    assert all(revert.is_undone(scene.ledger, change_id) for change_id in ids)
    assert (scene.decide(ids[-1], "undo"), queue.waiting(scene.workspace)) == (None, {})
    scene.undo(undo)
    assert [len(item.pieces) for item in queue.items(scene.workspace)] == [3]


@pytest.mark.parametrize("label", ["Keep", "Undo", "Keep 1 change"])
def test_a_write_after_the_page_was_drawn_is_not_decided(scene, agent, client, label):
    agent.remember(TABS, TEA, PORT, CAT)
    agent.remember(TABS, TEA, PORT, CAT, DOG)
    page = client.get("/inbox/")
    agent.remember(TABS, TEA, PORT, CAT, DOG, BIKE)
    submit(client, page, {"Keep": "Keepa", "Undo": "Undou"}.get(label, label))
    assert titles(scene.workspace) == [BIKE]
    assert scene.entries()[3:] == ([BIKE] if label == "Undo" else [CAT, DOG, BIKE])


def test_undoing_a_new_skill_spares_a_file_that_was_not_shown(scene, agent):
    shown = agent.write({"skills/pets/SKILL.md": skill_text("pets")})
    agent.write({"skills/pets/references/vets.md": "Ask for Dr Wu."})
    with pytest.raises(Conflict):
        scene.decide(shown, "undo")
    assert (scene.root / "skills/pets/references/vets.md").exists()


def test_one_entry_is_undone_through_all_its_writes(scene, agent, client):
    agent.remember(TABS, TEA, PORT, CAT)
    agent.remember(TABS, TEA, PORT, f"{CAT} It is black.", DOG)
    submit(client, client.get("/inbox/"), "Undo only this")
    assert (scene.entries(), titles(scene.workspace)) == ([TABS, TEA, PORT, DOG], [DOG])
    scene.decide(next(iter(queue.waiting(scene.workspace))), "keep")
    assert unreviewed.ids(scene.ledger) == ()


def test_the_rest_of_a_turn_stays_open_once_its_first_write_is_undone(scene, agent, client):
    agent.remember(TABS, TEA, PORT, CAT)
    last = agent.remember(TABS, TEA, PORT, CAT, DOG)
    agent.remember(TABS, TEA, PORT, CAT, DOG, BIKE, turn=1)
    answer = submit(client, client.get(f"/inbox/?item={last}"), "Undo only this", follow=True)
    assert scene.entries() == [TABS, TEA, PORT, DOG, BIKE]
    assert f'data-item="{last}"' in answer.text


def test_an_edit_covers_the_whole_turn(scene, agent):
    agent.remember(TABS, TEA, PORT, CAT)
    last = agent.remember(TABS, TEA, PORT, CAT, DOG)
    drafts = scene.item(last).editor.drafts()
    scene.decide(last, "keep", {draft.key: draft.text.upper() for draft in drafts})
    assert (scene.entries()[3:], queue.waiting(scene.workspace)) == ([CAT.upper(), DOG.upper()], {})


def test_what_was_kept_before_stays_kept(scene, agent):
    unreviewed.mark(scene.ledger, [agent.remember(TABS, TEA, PORT, CAT)])
    scene.decide(agent.remember(TABS, TEA, PORT, CAT, DOG), "undo")
    assert scene.entries() == [TABS, TEA, PORT, CAT]


def test_another_authors_edit_in_between_is_never_undone_with_the_turn(scene, agent):
    agent.remember(TABS, TEA, NEW_PORT)
    scene.outside(TABS, TEA, "The staging port is 6000.")
    scene.decide(agent.remember(TABS, TEA, "The staging port is 7000."), "undo")
    assert scene.entries()[2] == "The staging port is 6000."


def test_an_undo_that_conflicts_asks_which_version_to_keep(scene, agent, client):
    agent.remember(TABS, TEA, NEW_PORT)
    scene.outside(TABS, TEA, "The staging port is 6000.")
    last = agent.remember(TABS, TEA, "The staging port is 6000.", CAT)
    submit(client, client.get(f"/inbox/?item={last}"), "Undou")
    page = client.get(f"/inbox/items/{last}/undo/")
    choice = re.search(r'name="(choice-[^"]+)"', page.text)[1]
    assert CAT in scene.entries()
    submit(client, page, "Undo", **{choice: "theirs"})
    assert scene.entries() == [TABS, TEA, "The staging port is 6000."]
    assert last not in queue.waiting(scene.workspace)


@pytest.mark.parametrize("seed", range(4))
def test_undoing_any_turn_leaves_just_what_others_wrote(scene, agent, seed):
    chance, own, foreign = random.Random(seed), [TABS, TEA, PORT], []
    for step in range(6):
        if chance.random() < 0.4:
            foreign.append(f"外人写下的第{step}条。")
            scene.outside(*own, *foreign)
        at, text = chance.randrange(len(own)), chance.randbytes(8).hex()
        own[at : at + 1] = chance.choice([[own[at], text], [f"{own[at]} {step}"], [] if own[1:] else [text]])
        last = agent.remember(*own, *foreign)
    scene.decide(last, "undo")
    assert sorted(scene.entries()) == sorted([TABS, TEA, PORT, *foreign])
    assert len(queue.waiting(scene.workspace)) == len(foreign)


def test_a_title_never_shows_the_start_of_a_secret(scene):
    scene.outside(TABS, TEA, PORT, f"{'word ' * 21}{KEY}")
    assert KEY[:10] not in titles(scene.workspace)[0]


def test_an_entry_is_counted_in_its_own_file_only(scene):
    change = scene.write({stores.MEMORY: "\n§\n".join([TABS, TEA, NEW_PORT]), "SOUL.md": "Be brief."})
    assert str(changes.summarise(change)).endswith("replaced 1 entry in MEMORY.md, and changed SOUL.md")


@pytest.mark.parametrize(("verb", "shelved"), [("keep", [TEA]), ("reject", None), ("undo", None)])
def test_an_unclear_drop_is_one_item(scene, agent, verb, shelved):
    last = agent.write({stores.MEMORY: "\n§\n".join([TABS, PORT, CAT]), overflow.UNDECIDED.path: TEA})
    assert [item.kind for item in queue.items(scene.workspace)] == ["undecided"]
    assert titles(scene.workspace) == [f"{TEA} (and 1 more)"]
    week = {
        one.outcome: [e.event.place.text for e in one.entries] for one in recent_sections(scene.workspace)
    }
    assert TEA not in week["learned"] + week["changed"]
    scene.decide(last, verb)
    assert queue.waiting(scene.workspace) == {}
    assert (
        scene.entries(overflow.SHELF.path) if (scene.root / overflow.SHELF.path).exists() else None
    ) == shelved
    assert scene.entries() == ([TABS, TEA, PORT] if verb == "undo" else [TABS, PORT, CAT])


@pytest.mark.parametrize("path", [stores.MEMORY, stores.USER])
def test_what_was_left_out_is_brought_back_to_where_the_agent_had_it(scene, agent, path):
    scene.decide(agent.write({path: f"{CAT}\n§\n{DOG}"}), "keep")
    scene.decide(agent.write({path: CAT, overflow.UNDECIDED.path: DOG}, turn=1), "reject")
    (gone,) = [one for one in lost.recorded(scene.workspace) if one.text == DOG]
    save(scene.workspace, lost.bring_back(scene.workspace, gone))
    assert scene.entries(path) == [CAT, DOG]
    assert queue.waiting(scene.workspace) == {}


def add(content, target="memory"):
    return {"tool": "memory", "args": {"action": "add", "target": target, "content": content}}


@pytest.mark.parametrize("has_plugin", [True, False])
def test_real_hermes_gives_an_item_for_each_turn(home, workspace, cli, has_plugin):
    """Nothing records while Hermes runs, so without the plugin both turns are in one change."""
    write_entries(home, PORT)
    prepare_home(home, {}, LATEST.version)
    workspace.ledger.catch_up()
    if has_plugin:
        plugin_install.install(workspace)
    config = {"plugins": {"enabled": ["hermes-web"]}} if has_plugin else {}
    skill = {
        "tool": "skill_manage",
        "args": {"action": "create", "name": "pets", "content": skill_text("pets")},
    }
    turn = {"answer": "Done.", "config": config}
    done = LATEST.turn(home, {**turn, "prompt": "My pets.", "steps": [add(CAT), [add(DOG, "user"), skill]]})
    LATEST.turn(home, {**turn, "prompt": "My commute.", "steps": [add(BIKE)]}, done["session_id"])
    workspace.ledger.catch_up()
    attribution.catch_up(workspace)

    listed = [item for item in cli.json("inbox", "list")["items"] if item["actor"] == "agent"]
    ids = {cli.json("inbox", "show", item["id"])["request"]: item["id"] for item in listed}
    assert (len(listed), set(ids)) == (2, {"My pets.", "My commute."})
    cli("inbox", "undo", ids["My pets."])
    assert entries_on_disk(home) == [PORT, BIKE]
    assert not (home / "skills/pets/SKILL.md").exists()
    assert not (home / stores.USER).exists() or not entries_on_disk(home, stores.USER)
    cli("inbox", "keep", ids["My commute."])
    cli("inbox", "reopen")
    assert [i["title"] for i in cli.json("inbox", "list")["items"] if i["actor"] == "agent"] == [BIKE]
    with pytest.raises(Conflict):
        queue.decide(workspace, ids["My pets."], "keep")


def test_an_entry_that_was_forgotten_leaves_nothing_to_decide(workspace, home, cli):
    secret, file = f"The key is {KEY}", home / "memories/MEMORY.md"
    file.parent.mkdir(exist_ok=True)
    for entries in ([TEA], [TEA, CAT], [TEA, CAT, secret]):
        file.write_text("\n§\n".join(entries), encoding="utf-8")
        workspace.ledger.catch_up()
    cli.json("forget", "--yes", stdin=secret)
    listed = cli("inbox", "list").stdout
    assert CAT in listed
    assert "(forgotten)" not in listed
