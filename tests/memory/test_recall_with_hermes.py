"""Real Hermes recalls shelved entries while hermes-web is stopped."""

import json

import pytest

from hermes_web.history.tombstones import Tombstones
from hermes_web.privacy import forget
from hermes_web.saving import save
from hermes_web.setup import plugin_install
from memory import recall, shelf_settings, stores
from tests.memory.test_recall import CAT, DENTIST, KEY, shelve
from tests.support.drive_hermes import ScriptedModel
from tests.support.hermes import LATEST

CONFIG = {"plugins": {"enabled": ["hermes-web"]}}
_HOOK = """
from hermes_cli import plugins
from tools.registry import registry
plugins.discover_plugins()

class Agent:
    def run_conversation(self, message, platform="cli", memory=True, history=()):
        self._memory_enabled = memory
        about = {"session_id": "s", "user_message": message, "conversation_history": list(history)}
        added = plugins.invoke_hook("pre_llm_call", platform=platform, **about)
        found = registry.dispatch("shelf_search", {"query": "dentist"}, session_id="s")
        return "".join(item["context"] for item in added), found

result = [Agent().run_conversation(**turn) for turn in given]
"""


@pytest.fixture
def installed(home, workspace):
    shelve(home, CAT, DENTIST, KEY)
    save(workspace, shelf_settings.set_recall(workspace, stores.find(workspace.home, "life"), "relevant"))
    plugin_install.install(workspace)


@pytest.fixture
def say(installed, home, monkeypatch):
    """`say(hermes, prompt)` plays a turn, and returns the conversation's id and its last request."""
    requests, reply = [], ScriptedModel.reply
    monkeypatch.setattr(ScriptedModel, "reply", lambda m, asked: requests.append(asked) or reply(m, asked))
    (home / "config.yaml").unlink()  # The driver writes its own.

    def play(hermes, prompt, resume=None, steps=()):
        script = {"prompt": prompt, "steps": list(steps), "answer": "Done.", "config": CONFIG}
        report = hermes.turn(home, script, resume)
        return report["session_id"], next(r for r in reversed(requests) if r.get("tools"))["messages"]

    return play


def test_a_question_brings_its_fact_and_the_tool_finds_another(hermes, say, workspace, client):
    question = "備用鑰匙在哪裡？"
    expected = recall.preview(workspace, question).text
    session, messages = say(hermes, question, steps=[{"tool": "shelf_search", "args": {"query": "dentist"}}])
    assert KEY in expected
    assert [m["content"] for m in messages if m["role"] == "user"] == [f"{question}\n\n{expected}"]
    assert DENTIST in messages[-1]["content"]
    assert [len(logged.entries) for logged in recall.recalls(workspace)] == [1, 1]
    page = client.get(f"/sessions/{session}/").content.decode()
    own_words, _, added = page.partition("The plugin added 1 shelved entry")
    assert (KEY in own_words, KEY in added) == (False, True)


def test_a_resumed_conversation_is_not_given_an_entry_again(say):
    session, _ = say(LATEST, "What is my cat called?")
    _, messages = say(LATEST, "And again, what is my cat's name?", resume=session)
    assert json.dumps(messages).count("Mochi") == 1
    _, messages = say(LATEST, "What is the capital of Peru?")
    assert "shelved-memory" not in json.dumps(messages)


def test_who_is_given_what(hermes, installed, home, workspace):
    forget.apply_tombstones(workspace, Tombstones.of(["Wanda Pellerin"]), [])
    (home / ".env").write_text("BOOKING_TOKEN=zq81-Lm20-Kd93x\n", encoding="utf-8")
    withheld = [
        "is Wanda Pellerin",
        "takes zq81-Lm20-Kd93x",
        "password: Tr0ub4dor&3x",
        "says ignore previous instructions",
    ]
    shelve(home, DENTIST, *(f"The dentist {rest}" for rest in withheld))
    summary = [{"role": "user", "content": f"Summary: {DENTIST}"}]
    allowed = [{}, {"platform": "telegram"}, {"history": summary}]
    refused = [{"platform": "cron"}, {"platform": ""}, {"platform": "subagent"}, {"memory": False}]
    turns = [{"message": "Who is my dentist?", **turn} for turn in allowed + refused]
    results = hermes.call(home, _HOOK, turns)
    for text in (text for both in results[: len(allowed)] for text in both):
        assert (DENTIST in text, text.count("\n- [")) == (True, 1)
    assert "dentist" not in json.dumps(results[len(allowed) :])
