import json
import re
import time

import pytest

from hermes_web.text.secrets import MASK
from hermes_web.timeline import attribution
from sessions import index_update, indexer
from tests.support import cases
from tests.support.database import PASSWORD, add, index_bytes, sql
from tests.support.forms import submit


def text_of(client, path, **query):
    response = client.get(path, query, follow=True)
    assert response.status_code == 200
    return response.text


def message_ids(html):
    return [int(number) for number in re.findall(r'<article id="m(?:\d+-)?(\d+)"', html)]


def test_a_real_turn_is_listed_found_read_and_tied_to_its_change(hermes, home, workspace, client):
    cases.write(home, "memories/MEMORY.md", "Backups run nightly.")
    workspace.ledger.catch_up()
    hermes.turn(home, "2-chinese")
    workspace.ledger.catch_up()
    attribution.catch_up(workspace)
    ((session,),) = sql(home, "SELECT id FROM sessions")

    assert f'href="/sessions/{session}/"' in text_of(client, "/sessions/")
    assert "<mark>杭州</mark>" in text_of(client, "/sessions/", q="杭州 tool:memory")
    transcript = text_of(client, f"/sessions/{session}/", q="備份")
    assert "<mark>备份</mark>" in transcript
    assert transcript.count("<strong>Memory write</strong>") == 2
    assert "Input tokens" in transcript
    change = re.search(r'href="([^"]+)">See or undo this change', transcript)[1]
    assert "果园项目的数据库备份" in text_of(client, change)
    memory = text_of(client, f"/sessions/{session}/memory")
    assert (memory.count("frozen kept"), memory.count("frozen new")) == (1, 2)


def test_a_home_without_conversations_is_no_error(client):
    html = text_of(client, "/sessions/")
    assert "Hermes creates it when you first talk to it" in html
    assert 'role="alert">' not in html


def test_a_damaged_database_shows_its_cause_and_spares_the_other_pages(home, client):
    (home / "state.db").write_bytes(b"not a database" * 100)
    for html in (text_of(client, "/sessions/"), text_of(client, "/sessions/", q="x")):
        assert "is damaged" in html
        assert "No message holds" not in html
    assert client.get("/api/sessions/search?q=x").json()["error"]["code"] == "unreadable"
    assert [client.get(path).status_code for path in ("/", "/memory/", "/history/", "/doctor/")] == [200] * 4


def test_the_list_is_paged_and_its_dates_include_both_days(empty, client):
    noon = time.mktime((2026, 3, 1, 12, 0, 0, 0, 0, -1))
    for day in range(31):
        add(empty, f"s{day + 1}", "hello", time=noon + day * 86_400)

    def listed(**query):
        return re.findall(r'href="/sessions/(s\d+)/"', text_of(client, "/sessions/", **query))

    assert (len(listed()), listed(page=2)) == (30, ["s1"])
    assert listed(since="2026-03-02", until="2026-03-03") == ["s3", "s2"]
    assert "is not a time" in text_of(client, "/sessions/", since="soon")


@pytest.mark.parametrize("query", ["until=9999-12-31", "since=0001-01-01", "page=999999999&q=a", "q=%00%22("])
def test_odd_addresses_still_give_a_page(empty, client, query):
    add(empty, "s", "a")
    assert client.get(f"/sessions/?{query}").status_code == 200


def test_a_half_typed_word_is_widened_and_the_page_says_so(empty, client):
    add(empty, "s", "The deployment failed")
    html = text_of(client, "/sessions/", q="deplo")
    assert "<code>deplo*</code>" in html
    assert "<mark>deplo</mark>yment" in html
    assert client.get("/api/sessions/search?q=deplo").json()["total"] == 0


def test_a_search_within_a_conversation_lists_all_its_matches(empty, client):
    add(empty, "a b", *["frost"] * 5)
    add(empty, "other", "frost")
    assert "All 5 matches in this conversation" in text_of(client, "/sessions/", q="frost")
    assert text_of(client, "/sessions/", q="frost", **{"in": "a b"}).count("<mark>frost</mark>") == 5


def test_during_the_first_build_search_says_what_it_covers(empty, workspace, client, monkeypatch):
    for number in range(10):
        add(empty, f"s{number}", "frost", time=1_750_000_000 + number)
    monkeypatch.setattr(index_update, "_STEP_CHARACTERS", 12)
    html = text_of(client, "/sessions/", q="frost")
    assert "Building the search index: 30% done." in html
    assert 'href="/sessions/s9/' in html
    indexer.update_all(workspace)
    assert "Building the search index" not in text_of(client, "/sessions/", q="frost")


def test_a_long_transcript_opens_at_a_message_and_a_hit_expands_to_five_each_side(empty, client):
    numbers = add(empty, "s", *map(str, range(250)))
    assert message_ids(text_of(client, "/sessions/s/", at=numbers[140])) == numbers[100:200]
    assert message_ids(text_of(client, f"/sessions/s/messages/{numbers[99]}/around")) == numbers[94:105]
    assert "That message is no longer here" in text_of(client, "/sessions/s/", at=9999)
    assert client.get("/sessions/unknown/").status_code == 404


def test_a_huge_message_is_cut_but_its_match_shows_and_all_of_it_is_a_click_away(empty, client):
    (number,) = add(empty, "s", "filler " * 300_000 + "needle")
    html = text_of(client, "/sessions/s/", q="needle")
    assert len(html) < 50_000
    assert "<mark>needle</mark>" in html
    assert text_of(client, f"/sessions/s/messages/{number}").count("filler") >= 300_000


def test_messages_are_rendered_but_their_html_stays_text_and_secrets_are_masked(empty, client):
    html = '<script>alert(1)</script> <img src="x" onerror="alert(1)"> [link](javascript:alert(1))'
    (number,) = add(empty, "s", f"alert {html} password={PASSWORD}\n\n**bold**\n\n```python\nimport os\n```")
    sql(empty, "UPDATE sessions SET title = ?", html)
    paths = ["/sessions/", "/search/", "/sessions/s/", f"/sessions/s/messages/{number}", "/sessions/delete"]
    for path in paths:
        page = text_of(client, path, q="alert OR password")
        assert "&lt;script&gt;" in page
        assert not re.search(f'<script>|<img src="x"|href="javascript|{PASSWORD}', page), path
    page = text_of(client, "/sessions/s/")
    assert all(part in page for part in (MASK, "<strong>bold</strong>", '<span class="kn">import</span>'))


@pytest.mark.parametrize("name", ["delete", "a/b/memory", "agent:main:微信 1?#%"])
def test_any_id_has_a_page(empty, client, name):
    add(empty, name, "hello there")
    link = re.search(r'<a href="([^"]+)"\s+dir="auto">\s*hello', text_of(client, "/sessions/"))[1]
    assert message_ids(text_of(client, link)) == [1]


def test_exports_are_downloads(empty, client):
    add(empty, "s", f"password={PASSWORD}")
    whole = client.get("/sessions/s/export?format=json")
    assert whole["Content-Disposition"] == 'attachment; filename="s.json"'
    assert PASSWORD in json.loads(whole.getvalue())["messages"][0]["content"]
    assert PASSWORD.encode() not in client.get("/sessions/s/export?redact").getvalue()
    exported = submit(client, client.get("/sessions/delete?days=1"), "Export first")
    assert json.loads(exported.getvalue())["id"] == "s"


def test_a_delete_takes_only_what_its_preview_showed(empty, workspace, client):
    add(empty, "first", "xylophone")
    add(empty, "recent", "stays", time=time.time())
    indexer.update_all(workspace)
    agreed = client.get("/sessions/delete?days=30")
    add(empty, "second", "not in the preview")
    again = submit(client, agreed, "Delete 1 conversation")
    assert again.status_code == 409
    assert len(sql(empty, "SELECT id FROM sessions")) == 3

    done = submit(client, again, "Delete 2 conversations", follow=True)
    assert "Deleted 2 conversations." in done.text
    assert sql(empty, "SELECT id FROM sessions") == [("recent",)]
    assert b"xylophone" not in index_bytes(workspace)


def test_the_api_answers_as_the_command_does(empty, client, cli):
    add(empty, "s", "公众号的推荐算法", "算法与公众号", "只有算法")
    answer = client.get("/api/sessions/search", {"q": "公众号 算法", "limit": 1}).json()
    assert answer == cli.json("sessions", "search", "公众号 算法", "--limit", 1)
    assert (answer["total"], len(answer["sessions"][0]["hits"])) == (2, 1)
    for wrong in ("limit=0", "offset=-1", "sort=size"):
        assert client.get(f"/api/sessions/search?q=a&{wrong}").json()["error"]["code"] == "invalid"


def test_a_search_that_finds_nothing_leads_to_the_closest_matches(empty, client):
    assert 'href="/search/?q=which%20cache%3F"' in text_of(client, "/sessions/", q="which cache?")
