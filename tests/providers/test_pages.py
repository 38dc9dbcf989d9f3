import json

from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from tests.providers import stand_ins
from tests.providers.homes import OURS, THEIRS, activate
from tests.providers.stand_ins import KEY
from tests.support.browser import serious_violations
from tests.support.forms import submit

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def test_without_a_provider_the_page_compares_the_eight(client):
    assert client.get("/providers/").content.count(b'href="/providers/setup/') == 8


def test_memories_are_paged_escaped_and_masked(client, mem0):
    for number in range(30):
        mem0.put("hermes-user", f"Fact {number}")
    mem0.put("hermes-user", f"<script>alert(1)</script> {TOKEN}")
    assert b"page=2" in client.get("/providers/").content
    for path in ("/providers/?page=2", "/providers/?q=alert", "/providers/hits?q=alert"):
        page = client.get(path).content.decode()
        assert "&lt;script&gt;" in page
        assert TOKEN not in page


def test_a_failing_provider_is_not_shown_as_empty_and_a_draft_is_kept(client, mem0):
    form = client.get("/providers/add")
    mem0.fault = lambda call: (500, {})
    page = client.get("/providers/").content.decode()
    assert "error 500" in page
    assert "Nothing is stored" not in page
    assert THEIRS in submit(client, form, "Save", text=THEIRS).content.decode()


def test_set_up_never_shows_the_key(client, home):
    with stand_ins.RetainDB() as server:
        form = {"new_address": server.url, "new_key": KEY + "x"}
        refused = client.post("/providers/setup/retaindb/", form).content.decode()
        assert ("did not accept" in refused, server.url in refused, KEY in refused) == (True, True, False)
        assert client.post("/providers/setup/retaindb/", form | {"new_key": KEY}).status_code == 302
        submit(client, client.get("/providers/add"), "Save", text=THEIRS)
        for path in ("ask/?question=tea", "ask/?profile=1", ""):
            assert THEIRS in client.get(f"/providers/{path}").content.decode()
        assert KEY.encode() not in client.get("/providers/setup/retaindb/").content


def test_a_download_is_imported_into_another_provider(client, home, mem0):
    mem0.put("hermes-user", THEIRS)
    data = submit(client, client.get("/providers/transfer/"), "Download").content
    assert json.loads(data)["items"][0]["text"] == THEIRS
    activate(home, "holographic")
    submit(client, client.get("/providers/transfer/"), "Import", file=SimpleUploadedFile("m.json", data))
    assert "Average trust" in client.get("/providers/").content.decode()
    assert "<mark>乌龙茶</mark>" in client.get("/search/?q=乌龙茶").content.decode()


def test_a_download_that_is_not_everything_says_so(client, mem0):
    for number in range(1001):
        mem0.put("hermes-user", str(number))
    download = submit(client, client.get("/providers/transfer/"), "Download")
    assert "mem0-memories-incomplete.json" in download["Content-Disposition"]


def test_a_form_made_for_one_provider_does_nothing_to_another(client, home, mem0):
    form = client.get("/providers/add")
    activate(home, "holographic")
    assert submit(client, form, "Save", text=THEIRS).status_code == 409
    assert THEIRS not in client.get("/providers/").text


def test_moving_finding_deleting_and_undoing_in_the_browser(cli, serve, browse, mem0):
    cli("memory", "add", OURS)
    page = browse(server := serve(), "/memory/")
    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Move to Mem0").click()
    expect(page.locator(".toast")).to_contain_text("moved an entry from MEMORY.md to Mem0")
    page.goto(f"{server.url}/search/?q=nothing")
    page.locator("[data-main-search]").fill("staging")
    page.locator("#found-provider a").click()
    assert serious_violations(page) == []
    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.locator(".toast.warning")).to_contain_text("keeps the text")
    assert mem0.texts == []
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".provider-item")).to_contain_text(OURS)
