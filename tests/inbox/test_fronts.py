"""The inbox from the command line and in the browser."""

from playwright.sync_api import expect

from tests.inbox.scene import KEY, PORT, TABS, TEA
from tests.support.browser import serious_violations
from tests.support.forms import submit
from tests.support.fronts import eventually


def test_the_commands_list_show_and_decide(cli, scene):
    cli("memory", "pin", "tea")
    scene.outside(TABS, PORT)
    change = scene.outside(TABS, PORT, f"The key is {KEY}.")
    wanted, unwanted = (scene.propose(action="add", content=text) for text in ("Yes.", "No."))
    items = cli.json("inbox", "list")["items"]
    assert [item["kind"] for item in items] == ["pin_broken", "change", "pending", "pending"]
    assert KEY not in cli("inbox", "show", change.id).output + cli("inbox", "list").output
    assert "+ Yes." in cli("inbox", "approve", wanted, "--dry-run").output
    cli("inbox", "keep", "--all", "--dry-run")
    assert cli.json("inbox", "list")["items"] == items
    assert cli.json("inbox", "approve", change.id, status=1)["error"]["code"] == "invalid"
    cli("inbox", "keep", status=2)
    for verb, item_id in [
        ("undo", items[0]["id"]),
        ("keep", "--all"),
        ("approve", wanted),
        ("reject", unwanted),
    ]:
        cli("inbox", verb, item_id)
    assert cli.json("inbox", "approve", wanted)["change"] is None
    assert scene.entries() == [TABS, TEA, PORT, f"The key is {KEY}.", "Yes."]
    assert cli.json("inbox", "list") == {"total": 0, "items": []}
    assert cli.json("inbox", "reopen")["reopened"] == [change.id]


def test_a_draft_survives_when_hermes_settles_the_proposal_first(scene, client):
    proposal = scene.propose(action="add", content="New.")
    (scene.root / f"pending/memory/{proposal}.json").unlink()
    response = client.post(f"/inbox/items/{proposal}/edit/", {"text-new-0": "My careful words."})
    assert (response.status_code, "My careful words." in response.text) == (404, True)


def test_an_undo_that_conflicts_leads_to_the_choice(scene, client):
    change = scene.outside(TABS, TEA, "The staging port is 1.")
    scene.outside(TABS, TEA, "The staging port is 2.")
    onward = submit(client, client.get(f"/inbox/?item={change.id}"), "Undou").url
    assert onward == f"/inbox/items/{change.id}/undo/"
    assert "Go back to the earlier version" in client.get(onward).text
    assert scene.entries() == [TABS, TEA, "The staging port is 2."]


def test_approving_all_asks_first_and_says_what_stays(scene, client):
    ids = " ".join(scene.propose(action="add", content=text) for text in (f"<b>{KEY}", "x" * 3000))
    question = client.post("/inbox/all/approve", {"ids": ids})
    assert "Over the limit" in question.text
    shown = client.get("/inbox/").text
    assert (len(scene.entries()), KEY in shown, "&lt;b&gt;" in shown) == (3, False, True)
    assert "1 item stays" in submit(client, question, "Approve", follow=True).text
    assert len(scene.entries()) == 4


def test_the_whole_inbox_is_cleared_by_keyboard(scene, serve, browse):
    scene.outside(TABS, TEA, PORT, "Plain.")
    scene.outside(TABS, PORT, "Plain.")
    scene.propose(action="add", content="Proposed.")
    page = browse(serve(), "/inbox/")

    def press(key):
        page.evaluate("Promise.all(document.getAnimations().map(({ finished }) => finished))")
        with page.expect_event("load"):
            page.keyboard.press(key)

    expect(page).to_have_title("(3) Inbox · hermes-web")
    assert serious_violations(page) == []
    for key in "jku":
        press(key)
    expect(page.locator("#item-summary")).to_have_text("Proposed.")
    press("e")
    page.locator("textarea").fill("Reworded, just a bit.")
    press("Control+Enter")
    press("a")
    expect(page).to_have_title("Inbox · hermes-web")
    press("z")
    expect(page).to_have_title("(1) Inbox · hermes-web")
    press("Shift+A")
    expect(page.get_by_text("Nothing waits for review")).to_be_visible()
    assert scene.entries() == [TABS, TEA, PORT, "Plain.", "Reworded, just a bit."]


def test_the_count_is_live_and_a_riskier_item_does_not_replace_the_open_one(scene, serve, browse):
    server = serve()
    inbox, settings = browse(server, "/inbox/"), browse(server, "/settings/")
    assert serious_violations(settings) == []
    settings.get_by_label("Limit of USER.md").fill("1500")
    proposal = scene.propose(action="add", content="Proposed.")
    expect(inbox.locator(f"#item-{proposal}")).to_be_visible()
    scene.outside(TABS)
    expect(settings).to_have_title("(2) Settings · hermes-web")
    expect(settings.locator("#inbox-count")).to_have_text("2")
    expect(settings.get_by_label("Limit of USER.md")).to_have_value("1500")
    expect(inbox.locator("#queue li")).to_have_count(2)
    expect(inbox.locator(f"#item-{proposal}")).to_be_visible()


def test_an_entry_pinned_on_its_card_is_put_back_by_the_server(scene, serve, browse):
    page = browse(serve(), "/memory/")
    card = page.locator(".entry", has_text=TEA)
    card.get_by_label("More actions").click()
    card.get_by_role("button", name="put it back").click()
    expect(card.get_by_text("Pinned, and put back if it changes")).to_be_visible()
    scene.outside(TABS, PORT)
    eventually(lambda: scene.entries() == [TABS, TEA, PORT])
