import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_web.errors import Conflict, Invalid, OverLimit
from hermes_web.inbox import queue
from tests.inbox.scene import KEY, PORT, TABS, TEA, skill_text

SKILL = "skills/a/SKILL.md"


@pytest.fixture
def growing(scene):
    """A patch that would apply again and again."""
    scene.write({SKILL: skill_text("a")})
    return scene.propose("skills", action="patch", name="a", old_string="thing.", new_string="thing. More.")


def test_approvals_made_at_once_are_applied_once(scene, growing):
    with ThreadPoolExecutor(4) as pool:
        changes = list(pool.map(lambda _: scene.decide(growing, "approve"), range(4)))
    (change_id,) = filter(None, changes)
    assert (scene.root / SKILL).read_text().count("More.") == 1
    assert scene.workspace.log.get(change_id).paths == [f"hermes-web/decisions/{growing}.json", SKILL]
    with pytest.raises(Conflict):
        scene.decide(growing, "reject")


def test_a_record_left_behind_by_a_crash_is_only_cleared(scene, growing):
    file = scene.root / f"pending/skills/{growing}.json"
    record = file.read_bytes()
    scene.decide(growing, "approve")
    file.write_bytes(record)
    assert scene.decide(growing, "approve") is None
    assert ((scene.root / SKILL).read_text().count("More."), file.exists()) == (1, False)


def test_a_new_proposal_with_an_old_id_is_decided_afresh(scene, growing):
    file = scene.root / f"pending/skills/{growing}.json"
    record = json.loads(file.read_bytes())
    scene.decide(growing, "reject")
    file.write_text(json.dumps(record | {"created_at": record["created_at"] + 60}))
    assert scene.decide(growing, "approve")


def test_undoing_a_rejection_brings_the_proposal_back(scene):
    proposal = scene.propose(action="add", content="New.")
    rejection = scene.decide(proposal, "reject")
    assert (queue.waiting(scene.workspace), list((scene.root / "pending/memory").iterdir())) == ({}, [])
    scene.undo(rejection)
    approval = scene.decide(proposal, "approve")
    assert scene.entries()[-1] == "New."
    scene.undo(approval)
    assert (scene.entries(), queue.waiting(scene.workspace)) == ([TABS, TEA, PORT], {})


def test_a_rejected_secret_never_enters_history(scene):
    proposal = scene.propose(action="batch", operations=[{"action": "add", "content": f"Key:\n{KEY}"}])
    assert scene.risks(proposal) == ["secret"]
    scene.decide(proposal, "reject")
    assert KEY not in scene.ledger._repo.run("log", "-p", "--all")


def test_a_proposal_is_shown_against_the_file_as_it_is_today(scene):
    proposal = scene.propose(action="replace", old_text="port", content="The staging port is 1.")
    scene.outside(TABS, "The port moved to 2.")
    scene.pin("port")
    (event,) = scene.item(proposal).review.differences.entries
    assert (event.before.text, scene.risks(proposal)[0]) == ("The port moved to 2.", "pinned")


def test_a_proposal_past_the_limit_can_be_shortened_and_approved(scene):
    proposal = scene.propose(action="add", content="x" * 2200)
    with pytest.raises(OverLimit):
        scene.decide(proposal, "approve")
    (draft,) = scene.item(proposal).editor.drafts()
    scene.decide(proposal, "approve", {draft.key: "Short.\r\nAnd sweet."})
    assert scene.entries()[-1] == "Short.\nAnd sweet."


def test_a_proposal_that_lost_its_entry_can_be_pointed_at_another(scene):
    proposal = scene.propose(action="replace", old_text="coffee", content="Drinks oolong.")
    assert (scene.item(proposal).review.obstacle[0], scene.risks(proposal)) == ("not_found", [])
    old, new = scene.item(proposal).editor.drafts()
    scene.decide(proposal, "approve", {old.key: "tea", new.key: new.text})
    assert scene.entries() == [TABS, "Drinks oolong.", PORT]


def test_an_edited_patch_is_merged_with_what_changed_meanwhile_and_checked(scene, growing):
    (draft,) = scene.item(growing).editor.drafts()
    scene.write({SKILL: skill_text("a").replace("How to", "Ways to")})
    with pytest.raises(Invalid):
        scene.decide(growing, "approve", {draft.key: "No header."})
    scene.decide(growing, "approve", {draft.key: draft.text.replace("More", "Less")})
    assert (scene.root / SKILL).read_text() == skill_text("a", "1. Do the thing. Less.\n").replace(
        "How", "Ways"
    )


def test_approving_all_lets_a_patch_build_on_the_skill_before_it(scene):
    ids = [
        scene.propose("skills", action="create", name="a", content=skill_text("a")),
        scene.propose("skills", action="patch", name="a", old_string="thing", new_string="job"),
    ]
    assert scene.item(ids[1]).review.obstacle[0] == "not_found"
    assert queue.decide_all(scene.workspace, ids, "approve").decided == ids


def test_where_hermes_would_scan_a_skill_the_approval_is_left_to_it(scene, growing):
    scene.write({"config.yaml": "skills:\n  guard_agent_created: true\n"})
    with pytest.raises(Invalid, match="/skills approve"):
        scene.decide(growing, "approve")


@pytest.mark.parametrize(
    "record",
    [
        b"",
        b"\xff\xfe",
        b"[]",
        pytest.param(b"[" * 100_000, id="deep"),
        b'{"created_at": 1e300, "payload": {}}',
        b'{"created_at": 1e9, "payload": {}}',
        b'{"created_at": 1e9, "payload": {"action": "add", "content": 5}}',
        b'{"created_at": 1e9, "payload": {"action": "add", "content": "\\ud800"}}',
        b'{"created_at": 1e9, "payload": {"action": "batch", "operations": [null]}}',
    ],
)
def test_a_file_that_hermes_cannot_list_either_can_be_cleared(scene, record):
    for subsystem in ("memory", "skills"):
        (scene.root / "pending" / subsystem).mkdir(parents=True)
        (scene.root / f"pending/{subsystem}/{subsystem}.json").write_bytes(record)
        assert scene.item(subsystem).review.obstacle[0] == "invalid"
        with pytest.raises(Invalid):
            scene.decide(subsystem, "approve")
        scene.decide(subsystem, "reject")
    assert queue.waiting(scene.workspace) == {}
