import pytest

from hermes_web.history import facts
from hermes_web.history.facts import Fact, Origin
from hermes_web.history.log import Filter

UNREVIEWED = Filter(actors=["agent"], without_fact="mark")


@pytest.fixture
def change(workspace, home):
    workspace.ledger.catch_up()
    (home / "memories/MEMORY.md").write_text("one\n§\ntwo", encoding="utf-8")
    workspace.ledger.catch_up()
    return workspace.log.latest()


def test_an_origin_learnt_later_is_what_every_query_answers(workspace, change):
    log, (one, two) = workspace.log, (event.lineage for event in change.events)
    agent = Origin("agent", "high", "s1", "memory", "call_1")
    whole = Origin("mixed", "high", "s1")
    workspace.ledger.record_facts([agent.about(change.id, one), whole.about(change.id)])
    for _ in ("indexed as it came", "indexed anew"):
        assert (log.latest().actor, log.latest().session_id) == ("mixed", "s1")
        assert log.ids(Filter(actors=["mixed"])) == log.ids(Filter(session_id="s1")) == [change.id]
        assert log.origin(change.id, one) == agent
        assert [log.last_written(key).actor for key in (one, two)] == ["agent", "outside"]
        workspace.ledger._index.discard()


def test_changes_are_filtered_by_a_fact_until_it_is_withdrawn(workspace, change):
    repo, log = workspace.ledger._repo, workspace.log
    facts.record_facts(repo, [Origin("agent", "high").about(change.id)])
    assert log.count(UNREVIEWED) == 1
    assert facts.record_facts(repo, [Fact("mark", change.id, {"as": "kept"})])
    assert not facts.record_facts(repo, [Fact("mark", change.id, {"as": "kept"})])
    assert (log.count(UNREVIEWED), log.count(Filter(with_fact="mark"))) == (0, 1)
    assert log.facts("mark", [change.id, "00ff"]) == {change.id: {"": {"as": "kept"}}}
    facts.record_facts(repo, [Fact("mark", change.id, {}, at=1)])  # From a clock that was set back.
    assert log.count(UNREVIEWED) == 1


def test_merging_keeps_the_later_fact_whichever_side_has_it(workspace, change):
    repo = workspace.ledger._repo
    facts.record_facts(
        repo, [Fact("mark", change.id, {"as": "old"}, at=1), Fact("mark", "ab12", {"n": 2}, at=9)]
    )
    theirs = repo.head(facts.FACTS_REF)
    repo.run("update-ref", "-d", facts.FACTS_REF)
    facts.record_facts(
        repo, [Fact("mark", change.id, {"as": "new"}, at=2), Fact("mark", "ab12", {"n": 1}, at=3)]
    )
    assert facts.merge_facts(repo, theirs)
    assert not facts.merge_facts(repo, theirs)
    assert workspace.log.facts("mark", [change.id])[change.id] == {"": {"as": "new"}}
    assert workspace.log.facts("mark", ["ab12"])["ab12"] == {"": {"n": 2}}


def test_the_index_follows_facts_that_were_erased(workspace, change):
    repo = workspace.ledger._repo
    facts.record_facts(repo, [Origin("agent", "high").about(change.id)])
    assert workspace.log.latest().actor == "agent"
    repo.run("update-ref", "-d", facts.FACTS_REF)
    repo.run("prune", "--expire=now")
    repo.close()
    assert workspace.log.latest().actor == "outside"
