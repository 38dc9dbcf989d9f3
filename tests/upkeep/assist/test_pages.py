import html
import re

from playwright.sync_api import expect

from hermes_web.demo.state_db import agent, terminal, user
from tests.support.browser import serious_violations
from tests.support.forms import submit
from tests.support.homes import USER, entries_on_disk, record
from tests.support.shelf import text_of
from tests.upkeep.assist.scripted import raw

TALK = [user("I keep bees. Feed them."), terminal("feed --hive 2", "Fed"), agent("Hive 2 is fed.")]
PAGES = [
    "/sessions/talk-1/summary",
    "/sessions/summary?q=bees",
    "/sessions/talk-1/review",
    "/sessions/talk-1/draft",
    "/skills/review/one/",
    "/skills/merge/?a=one&b=two",
    "/tidy/advise/",
    "/settings/model/",
]


def send(client, path):
    return submit(client, client.get(path), "")


def field_in(page):
    """The name and the text of its textarea."""
    name, text = re.search(r'(?s)<textarea[^>]* name="([^"]+)"[^>]*>\n?(.*?)</textarea>', page.text).groups()
    return name, html.unescape(text)


def test_opening_a_page_sends_nothing_and_names_where_text_would_go(
    cli, client, workspace, hold, shelf, model
):
    hold(*TALK)
    shelf.put("one")
    shelf.put("two")
    record(workspace, "A fact.")
    assert [path for path in PAGES if model.url not in client.get(path).text] == []
    cli("endpoint", "reset")
    assert [path for path in PAGES if "name no model" not in client.get(path).text] == []
    assert model.requests == []


def test_the_pages_are_reached_from_where_their_subject_is(client, hold, shelf):
    hold(*TALK)
    shelf.put("one")
    ways = {
        "/sessions/talk-1/": PAGES[0],
        "/search/?q=bees": PAGES[1],
        "/sessions/?q=bees": PAGES[1],
        "/skills/view/one/": PAGES[4],
        "/skills/": "/skills/overlaps/",
        "/tidy/": PAGES[6],
        "/settings/": PAGES[7],
    }
    assert [start for start, end in ways.items() if f'href="{end}"' not in client.get(start).text] == []


def test_nothing_is_sent_if_the_endpoint_is_no_longer_the_one_shown(cli, client, hold, model):
    hold(*TALK)
    shown = client.get(PAGES[0])
    cli("endpoint", "set", "--model", "another")
    assert "out of date" in submit(client, shown, "").text
    assert model.requests == []


def test_only_the_text_that_was_shown_is_sent_and_only_once(client, workspace, model):
    record(workspace, "A fact.")
    shown = client.get(PAGES[6])
    record(workspace, "A fact.", "Something private.")
    again = submit(client, shown, "")
    assert ("Something private." in again.text, model.requests) == (True, [])
    model.says(raw(400))
    submit(client, again, "")
    sent = len(model.requests)
    assert "already sent" in submit(client, again, "").text
    assert len(model.requests) == sent > 0


def test_a_typed_draft_survives_asking_the_model(client, hold, model):
    hold(*TALK)
    model.says(raw(429, Retry_After=60))
    page = submit(client, client.get(PAGES[3]), "Draft with your model", text="My own words.")
    assert (field_in(page)[1], "HTTP 429" in page.text) == ("My own words.", True)


def test_a_summary_is_text_with_links_and_a_failure_leaves_the_extract(client, hold, model):
    hold(*TALK)
    hostile = "<img src=x> ![a](http://127.0.0.1:9/leak)"
    model.says({"points": [{"text": hostile, "messages": [4]}]}, raw(429, Retry_After=60))
    page = send(client, PAGES[0]).text
    assert 'href="/sessions/talk-1/?at=4#m4"' in page
    assert "&lt;img src=x&gt; ![a]" in page
    failed = send(client, PAGES[0]).text
    assert all(words in failed for words in ("Extract", "HTTP 429"))


def test_a_draft_is_created_as_edited_and_a_refused_one_is_kept(client, home, hold):
    hold(*TALK)
    _, text = field_in(client.get(PAGES[3]))
    assert "my words" in client.post(PAGES[3], {"text": "No header, my words", "create": 1}).text
    edited = text.replace("name: talk", "name: feed-bees").replace("\n", "\r\n")
    assert client.post(PAGES[3], {"text": edited, "create": 1}).url == "/skills/view/feed-bees/"
    assert (home / "skills/feed-bees/SKILL.md").read_bytes() == edited.replace("\r\n", "\n").encode()


def test_a_patch_edited_in_the_inbox_is_merged_with_what_the_agent_wrote_meanwhile(client, shelf, model):
    shelf.put("one", text_of("one", "First.\n\nSecond.\n\nThird.\n"))
    model.says({"findings": [{"old": "First.", "new": "Check.", "problem": "A gap.", "confidence": 90}]})
    editor = f"/inbox/items/{re.search('proposal-[0-9a-f]+', send(client, PAGES[4]).text)[0]}/edit/"
    name, text = field_in(client.get(editor))
    shelf.put("one", text_of("one", "First.\n\nSecond.\n\nLast.\n"))
    client.post(editor, {name: text.replace("Check", "Look")})
    assert (shelf["one"].folder / "SKILL.md").read_text() == text_of("one", "Look.\n\nSecond.\n\nLast.\n")


def test_in_the_browser_a_fact_goes_from_the_transcript_through_the_inbox_into_memory(
    home, hold, model, serve, browse
):
    hold(*TALK)
    fact = {
        "message": 1,
        "quote": "I keep bees",
        "text": "User keeps bees.",
        "store": "user",
        "confidence": 90,
    }
    model.says({"facts": [fact], "procedures": []})
    page = browse(serve(), "/sessions/talk-1/")
    page.get_by_role("link", name="Worth keeping").click()
    page.get_by_role("button", name="Review with your model").click()
    expect(page.locator(".event.added")).to_contain_text("User keeps bees.")
    assert serious_violations(page) == []
    page.get_by_role("link", name="Decide in the inbox").click()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".toast")).to_contain_text("USER.md")
    assert entries_on_disk(home, USER) == ["User keeps bees."]
