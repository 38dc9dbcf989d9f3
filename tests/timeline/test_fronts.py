"""Origins from the command line, in the pages and in a browser."""

import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from memory import stores
from tests.timeline.scene import OK, Scene, add, remove

SECRET = "ghp_" + "Zx81Qw7Lm2Kd93Hs04Jf65Ng76Vb87Tc98Yr"
SAID = f"I like <b>tea</b>. My token is {SECRET}"


@pytest.fixture
def told(home, tmp_path):
    scene = Scene(home, tmp_path / "data")
    scene.turn(10, add("Owns a cat."), add("The pump needs rest."), remove("pump"), session="old")
    scene.record(50, "Owns a cat.")
    scene.turn(100, add("Likes tea."), said=SAID)
    scene.record(100, "Owns a cat.", "Likes tea.")
    yield scene
    scene.workspace.ledger.close()


def test_every_command_gives_the_attributed_answer(told, cli):
    (change,) = cli.json("history", "list", "--actor", "agent")["changes"]
    assert (change["actor"], change["session_id"]) == ("agent", "s1")
    answer = cli.json("memory", "why", "tea")
    keys = ("actor", "confidence", "session_id", "message_id")
    assert [answer[key] for key in keys] == ["agent", "high", "s1", 9]
    assert [found["id"] for found in answer["changes"]] == [change["id"]]
    shown = cli("memory", "why", "tea").output
    assert ("I like <b>tea</b>" in shown, SECRET in shown + str(answer)) == (True, False)
    assert SECRET in cli("memory", "why", "tea", "--reveal").output


def test_why_answers_without_a_readable_database(told, cli, home):
    cli("memory", "add", "Mine.")
    (home / "state.db").write_bytes(b"not a database" * 100)
    assert [cli.json("memory", "why", "Mine")[key] for key in ("actor", "confidence")] == ["you", "certain"]
    assert cli.json("memory", "why", "tea")["session_deleted"] is False
    assert cli.json("memory", "past", status=1)["error"]["code"] == "unreadable"


def test_a_lost_entry_comes_back_by_its_id(told, cli, home):
    (lost,) = cli.json("memory", "past")["lost"]
    assert lost["id"] in cli("memory", "past").output
    cli("memory", "bring-back", lost["id"])
    assert (home / stores.MEMORY).read_text(encoding="utf-8").endswith("The pump needs rest.")


def test_a_link_to_a_deleted_conversation_says_so(told, client):
    told.actors()
    told.sql("DELETE FROM messages; DELETE FROM sessions")
    link = re.findall(r'href="(/origins/[^"]+)"', client.get("/memory/").text)[-1]
    assert "Its conversation was deleted" in client.get(link, follow=True).text
    assert client.get("/origins/ffff/").status_code == 404


def test_a_call_from_before_the_first_record_links_to_its_entry(told, client):
    told.actors()
    (link,) = re.findall(r'href="([^"]+)">History of this entry', client.get("/sessions/old/").text)
    assert "Remember this." in client.get(link).text


def test_a_skill_shows_the_words_that_led_to_it_and_links_to_the_message(told, client, home):
    text = "---\nname: deploy\ndescription: Ship it.\n---\nRun the tests.\n"
    create = {"action": "create", "name": "deploy", "content": text}
    told.turn(200, ("skill_manage", create, OK), said="Make that a skill.")
    (home / "skills/deploy").mkdir(parents=True)
    (home / "skills/deploy/SKILL.md").write_text(text, encoding="utf-8")
    told.record(200, "Owns a cat.", "Likes tea.")
    told.actors()
    section = client.get(reverse("skills:detail", args=["deploy"])).text.partition('id="origin"')[2]
    assert re.search(r'Make that a skill\..*at=12#m12"[^>]*>\s*Open the message', section, re.DOTALL)


def test_an_entry_leads_to_its_message_and_back_and_the_buttons_work(told, home, serve, browse):
    server = serve()
    page = browse(server, "/memory/")
    page.locator(".entry", has_text="Likes tea.").get_by_role("link", name="Why?").click()
    expect(page.locator("#m9.focus")).to_be_visible()
    page.get_by_role("link", name="See or undo this change").click()
    expect(page.locator(".origin blockquote")).to_contain_text("I like <b>tea</b>")
    assert SECRET not in page.content()
    page.get_by_role("link", name="Before recording").click()
    page.get_by_role("button", name="Bring back").click()
    expect(page.locator("#lost")).to_have_count(0)
    assert "pump" in (home / stores.MEMORY).read_text(encoding="utf-8")
    page.goto(f"{server.url}/settings/recording/")
    page.get_by_role("button", name="Install the plugin", exact=True).click()
    expect(page.locator("#plugin")).to_contain_text("installed and enabled")
    page.get_by_role("button", name="Uninstall the plugin").click()
    expect(page.locator("#plugin")).to_contain_text("not installed")
