import re
import shutil

import pytest

from hermes_web.errors import Refusal
from hermes_web.pages.history import PAGE_SIZE
from memory import pins, stores
from tests.support.cases import write
from tests.support.forms import submit
from tests.support.fronts import client_for
from tests.support.homes import KEY, MEMORY, USER, caught_up, entries_on_disk, record


def listed(response):
    return re.findall(r'id="change-(\w+)"', response.text)


def test_the_timeline_is_filtered_and_paged(client, workspace):
    changes = [record(workspace, f"version {number}").id for number in range(PAGE_SIZE + 1)]
    other = record(workspace, "a", path=USER).id
    assert listed(client.get("/history/", {"path": USER, "actor": "outside", "since": "today"})) == [other]
    assert listed(client.get("/history/", {"path": MEMORY})) == changes[:0:-1]
    assert listed(client.get("/history/", {"path": MEMORY, "before": changes[1]})) == changes[:1]
    assert "No change matches" in client.get("/history/", {"until": "2001-01-01"}).text


def test_a_rewording_is_marked_by_han_character_and_has_a_history_of_its_own(client, workspace):
    first = record(workspace, "凌晨三点备份")
    change = record(workspace, "凌晨四点备份")
    marked = (
        '<span class="wording removed"><span class="sign" role="img" aria-label="Before">−</span>'
        "<span><span>凌晨</span><del>三</del><span>点备份</span></span></span>"
        '<span class="wording added"><span class="sign" role="img" aria-label="After">+</span>'
        "<span><span>凌晨</span><ins>四</ins><span>点备份</span></span></span>"
    )
    assert marked in client.get(f"/history/{change.id}/").text
    assert marked in client.get(f"/history/entries/{change.events[0].lineage}/").text
    assert marked in client.get("/history/compare/", {"from": first.id, "to": change.id}).text
    assert "凌晨三点备份" in client.get("/history/at/", {"point": first.id}).text


def test_undo_and_restore_are_previewed_before_they_change_anything(client, home, workspace):
    first, change = record(workspace, "kept"), record(workspace, "kept", "unwanted")
    record(workspace, "kept", "unwanted", "later")
    for page, fields, expected in [
        (f"/history/{change.id}/undo/", {}, ["kept", "later"]),
        (f"/history/{first.id}/restore/", {"path": MEMORY}, ["kept"]),
    ]:
        preview = client.get(page, fields)
        assert "What will change" in preview.text
        assert entries_on_disk(home) != expected
        submit(client, preview, "")
        assert entries_on_disk(home) == expected


def test_an_undo_that_would_now_do_something_else_is_shown_again(client, home, workspace):
    record(workspace, "kept")
    preview = client.get(f"/history/{record(workspace, 'kept', 'one', 'two').id}/undo/")
    record(workspace, "kept", "one")
    again = submit(client, preview, "Undo", follow=True)
    assert ("out of date" in again.text, entries_on_disk(home)) == (True, ["kept", "one"])
    submit(client, again, "Undo")
    assert entries_on_disk(home) == ["kept"]


def test_an_undo_that_conflicts_leads_to_the_choice(client, home, workspace):
    record(workspace, "port 1")
    page = f"/history/{record(workspace, 'port 2').id}/undo/"
    record(workspace, "port 3")
    choice = re.search(r"choice-\w+", client.post(page, follow=True).text)[0]
    assert entries_on_disk(home) == ["port 3"]
    client.post(page, {choice: "ours"})
    assert entries_on_disk(home) == ["port 1"]


def test_an_undo_past_the_limit_says_so_and_offers_a_way_on(client, home, workspace):
    record(workspace, "a", "x" * 1500)
    page = f"/history/{record(workspace, 'a').id}/undo/"
    record(workspace, "a", "y" * 1500)
    assert "Go over the limit" in client.post(page, follow=True).text
    client.post(page, {"past_limit": "1"})
    assert len(entries_on_disk(home)) == 3


@pytest.mark.parametrize("path", ["/history/ffff/", "/history/--all/", "/history/entries/x/", "/p/nobody/"])
def test_what_does_not_exist_is_not_found(client, path):
    assert client.get(path).status_code == 404


def test_when_recording_fails_every_page_says_so(home, workspace):
    record(workspace, "still readable")
    (workspace.ledger.path / "refs/heads/main").write_text("garbage")
    with client_for(workspace) as client:
        with pytest.raises(Refusal):
            client.site.default.ledger.catch_up()
        for path in ("/", "/memory/", "/history/", "/doctor/", "/skills/", "/sessions/"):
            assert "Changes are not being recorded." in client.get(path).text
        assert "still readable" in client.get("/memory/").text


def test_without_a_home_the_first_page_offers_to_create_one(home, workspace):
    shutil.rmtree(home)
    with client_for(workspace) as client:
        assert "Open the demo" in client.get("/").text
        assert not home.exists()
        assert "No entries yet" in client.post("/create-home", follow=True).text
        assert home.stat().st_mode & 0o777 == 0o700


def test_our_own_records_are_said_in_words_unless_they_cannot_be_read(client, workspace, home):
    record(workspace, f"Never deploy with {KEY}.")
    pinned = workspace.ledger.run(
        pins.pin_entry(workspace, stores.find(workspace.home, "memory"), "Never")
    ).change_id
    for address, kind in ((f"/history/{pinned}/", "added"), (f"/history/{pinned}/undo/", "removed")):
        page = client.get(address).text
        assert re.search(rf'(?s)event {kind}">.*Pinned</span> Never deploy with', page)
        assert "lineage" not in page
        assert KEY not in page

    next((home / pins.FOLDER).iterdir()).write_text("damaged by hand")
    assert "by hand" in client.get(f"/history/{caught_up(workspace).id}/").text


def test_pinning_a_skill_is_said_in_words(client, workspace, home):
    write(home, "skills/.usage.json", '{"frost-alert": {"pinned": true, "use_count": 3}}')
    assert "Pinned</span> frost-alert" in client.get(f"/history/{caught_up(workspace).id}/").text
