import re
import sqlite3
import threading
from contextlib import closing

from playwright.sync_api import expect

from hermes_web.privacy import secret_scan
from hermes_web.text.scrub import PLACEHOLDER
from tests.support.browser import serious_violations
from tests.support.database import add, sql
from tests.support.fronts import eventually
from tests.support.traces import KEY, OTHER_KEY, every_object, files_holding, write_memory


def confirmed(page):
    return {"confirmation": re.search(r'name="confirmation" value="(.*?)"', page.text)[1]}


def test_a_changed_text_or_a_new_copy_gives_a_new_preview_and_a_token_works_once(
    empty, workspace, serve, browse
):
    write_memory(workspace, f"The key is {KEY}.")
    page = browse(serve(), "/secrets/forget/")
    text, confirm = page.get_by_label("The exact text"), page.get_by_role("button", name="Forget for good")
    text.fill(OTHER_KEY)
    page.get_by_role("button", name="Find every copy").click()
    expect(page.get_by_text("in none of the places")).to_be_visible()
    with page.expect_navigation():
        page.get_by_role("button", name="Find every copy").click()
    expect(page.get_by_role("heading", name="Forget this text?")).to_be_visible()

    text.fill(KEY)
    confirm.click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done")
    (empty / "SOUL.md").write_text(f"Guard {KEY}")
    confirm.click()
    expect(page.get_by_text(f"Guard {PLACEHOLDER}")).to_be_visible()
    assert len(files_holding(empty, KEY)) == 2

    confirm.click()
    expect(page.get_by_role("heading", name="Forgotten", exact=True)).to_be_visible()
    (empty / "SOUL.md").write_text(f"Guard {KEY}")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("already sent once")
    assert files_holding(empty, KEY) == ["SOUL.md"]


def test_the_report_of_a_text_that_is_nowhere_says_so(client):
    preview = client.post("/secrets/forget/", {"text": KEY})
    assert (
        "Nothing was forgotten" in client.post("/secrets/forget/", {"text": KEY, **confirmed(preview)}).text
    )


def test_a_finding_is_forgotten_in_the_browser_while_the_server_records(empty, workspace, serve, browse):
    write_memory(workspace, f"The key is {KEY}.")
    (empty / "memories/MEMORY.md.bak.1").write_text(KEY)
    add(empty, "chat", f"Use {KEY}")
    server = serve()
    eventually(lambda: '"total": 1' in server.get(f"/api/sessions/search?q={KEY[-32:]}"))
    page = browse(server, "/secrets/")

    page.locator("#scan").get_by_role("link", name="Forget…").click()
    page.get_by_label("spare copies").uncheck()
    assert KEY not in page.content()
    assert serious_violations(page) == []
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done")
    expect(page.get_by_label("spare copies")).not_to_be_checked()
    assert "memories/MEMORY.md" in files_holding(empty, KEY)
    page.get_by_role("button", name="Forget for good").click()

    expect(page.get_by_role("heading", name="Partly forgotten")).to_be_visible()
    expect(page.get_by_text("left as you chose")).to_be_visible()
    assert serious_violations(page) == []
    assert files_holding(empty, KEY[-32:]) == ["memories/MEMORY.md.bak.1"]
    assert files_holding(workspace.folder, KEY[-32:]) == []
    page.get_by_role("link", name="Back to Health").click()
    expect(page.get_by_text("Nothing was found.")).to_be_visible()


def test_a_command_forgets_beside_a_running_server(empty, workspace, serve, cli):
    write_memory(workspace, f"The key is {KEY}.")
    add(empty, "chat", f"Use {KEY}")
    server = serve()
    for path in ("/memory/", "/history/", f"/api/sessions/search?q={KEY[-32:]}"):
        server.get(path)

    assert cli.json("forget", "--yes", stdin=KEY)["finished"]
    (empty / "memories/USER.md").write_text("Likes tea.")

    eventually(lambda: "USER.md" in server.get("/api/history"))
    eventually(lambda: '"total": 1' in server.get("/api/sessions/search?q=forgotten"))
    assert PLACEHOLDER in server.get(f"/history/{workspace.log.changes()[-1].id}/?reveal=1")
    assert files_holding(empty.parent, KEY[-32:]) == []
    assert KEY.encode() not in every_object(workspace.ledger.path)


def test_a_typed_text_is_previewed_waits_for_the_database_and_is_finished(empty, workspace, client):
    text = "门禁密码\n青瓷九七"
    write_memory(workspace, f"大门：{text}")
    add(empty, "chat", text)
    typed = {"text": text.replace("\n", "\r\n")}
    preview = client.post("/secrets/forget/", typed)
    assert "1 message" in preview.text
    assert files_holding(empty, text) != []

    with closing(sqlite3.connect(empty / "state.db")) as holder:
        holder.execute("SELECT 1 FROM messages").fetchall()
        assert "Stop Hermes" in client.post("/secrets/forget/", typed | confirmed(preview)).text
    assert "Forgetting a text is not finished." in client.get("/secrets/").text
    preview = client.get("/secrets/finish/")
    assert "1 message" in preview.text
    assert "hold no copy now" in client.post("/secrets/finish/", confirmed(preview)).text

    assert sql(empty, "SELECT content FROM messages") == [(PLACEHOLDER,)]
    assert client.get("/secrets/finish/").status_code == 404


def test_a_refused_text_stays_in_the_form(client):
    response = client.post("/secrets/forget/", {"text": "ab1"})
    assert response.status_code == 400
    assert "too short" in response.text
    assert ">ab1</textarea>" in response.text


def test_findings_are_masked_until_revealed_and_can_be_dismissed(workspace, client):
    write_memory(workspace, f"<b>Key</b> {KEY}")
    page = client.get("/secrets/")
    assert KEY not in page.text
    assert "<b>Key" not in page.text
    assert KEY in client.get("/secrets/?reveal=1").text

    finding_id = secret_scan.latest_scan(client.site.default).result.findings[0].id
    client.post(f"/secrets/{finding_id}/dismiss")
    assert finding_id not in client.get("/secrets/").text
    assert finding_id in client.get("/secrets/?show=dismissed").text


def test_a_long_scan_shows_progress_and_then_its_result(workspace, client, monkeypatch):
    write_memory(workspace, f"Key {KEY}")
    scan, may_go_on = secret_scan.scan, threading.Event()
    monkeypatch.setattr(secret_scan, "scan", lambda *given: may_go_on.wait() and scan(*given))
    assert "The scan goes on." in client.get("/secrets/").text
    may_go_on.set()
    eventually(lambda: "API key or token" in client.get("/secrets/").text)


def test_pages_show_a_change_that_a_forget_left_empty(workspace, client, cli):
    write_memory(workspace, f"The forecast key is {KEY}")
    write_memory(workspace, f"The forecast key is {OTHER_KEY}")
    emptied = workspace.log.latest()
    assert KEY not in client.get(f"/secrets/forget/?entry={emptied.events[0].lineage}").text
    for key in (KEY, OTHER_KEY):
        cli("forget", "--yes", stdin=key)

    assert "only text that was later forgotten" in client.get("/history/").text
    for path in (
        "/",
        "/inbox/",
        "/memory/",
        "/doctor/",
        *(f"/history/{c.id}/" for c in workspace.log.changes()),
    ):
        assert client.get(path, follow=True).status_code == 200
    assert cli.json("history", "revert", emptied.id)["change"] is None
