import hashlib
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hermes_web.demo import state_db
from hermes_web.demo.state_db import user
from hermes_web.plugin.bulletin import BULLETIN
from tests.support.browser import serious_violations
from tests.support.homes import KEY, entries_on_disk, record
from tests.upkeep.graph.scene import BACKUP, RELEASE, link, links, node, skill


@pytest.fixture
def needed(workspace, home):
    """The skill needs one entry, and the other entry needs the skill."""
    skill(home, "ops/deploy")
    record(workspace, BACKUP, RELEASE)
    link(workspace, "deploy", "depends_on", "backup")
    link(workspace, "Releases", "depends_on", "deploy")
    return node(workspace, "backup")


def warned(answer):
    return [warning["message"] for warning in answer["warnings"] if warning["code"] == "depended_on"]


def test_commands_link_show_type_and_unlink(cli, workspace, client):
    record(workspace, BACKUP, RELEASE)
    assert cli.json("graph", "link", "project:青鸟", "backup", "--type", "contains")["change"]
    cli("graph", "type", "backup", "decision")
    shown = cli.json("graph", "show", "青鳥")
    assert [(found["type"], found["text"]) for found in shown["nodes"]] == [
        ("project", "青鸟"),
        ("decision", BACKUP),
    ]
    assert shown == client.get("/api/graph", {"node": "青鸟"}).json()
    assert re.search(r"Part of +青鸟", cli("graph", "show", "backup").stdout)
    cli("graph", "unlink", "backup", "青鸟")
    assert cli.json("graph", "show")["links"] == []


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["graph", "show", "absent"], "not_found"),
        (["graph", "show", ""], "not_found"),
        (["graph", "show", "s"], "ambiguous"),
        (["graph", "link", "backup", "backup"], "invalid"),
        (["graph", "link", "backup", "person: "], "invalid"),
        (["graph", "unlink", "backup", "Releases"], "not_found"),
        (["graph", "type", "deploy", "rule"], "invalid"),
        (["bulletin", "--budget", "4001"], "invalid"),
    ],
)
def test_a_mistaken_command_is_refused(cli, needed, arguments, code):
    assert cli.json(*arguments, status=1)["error"]["code"] == code


def test_commands_warn_of_dependents_only_when_the_thing_goes(cli, needed):
    assert "“deploy” depends on" in warned(cli.json("memory", "remove", "backup", "--dry-run"))[0]
    for verb in ("remove", "archive"):
        assert RELEASE in warned(cli.json("skills", verb, "deploy", "--dry-run"))[0]
    assert not warned(cli.json("memory", "replace", "backup", "Snapshots are hourly.", "--dry-run"))
    assert not warned(cli.json("memory", "move", "backup", "--to", "archive", "--dry-run"))
    assert not warned(cli.json("memory", "remove", "Releases", "--dry-run"))
    assert "depends on" in cli("memory", "remove", "backup").stderr


def test_the_bulletin_command_writes_only_when_told_to(cli, needed, home):
    assert BACKUP in cli("bulletin").stdout
    assert not (home / BULLETIN).exists()
    assert [w["code"] for w in cli.json("bulletin", "--publish")["warnings"]] == ["no_plugin"]
    assert cli.json("bulletin")["published"] == "current"
    cli("memory", "add", "Likes oolong.")
    assert cli.json("bulletin")["published"] == "differs"
    cli("bulletin", "--withdraw")
    assert not (home / BULLETIN).exists()


def test_the_bulletin_page_publishes_what_it_previewed(client, needed, home):
    address = "/graph/bulletin/?budget=300"
    seen = re.search(r'name="seen" value="(\w+)"', client.get(address).text)[1]
    assert client.post(address, {"seen": "stale"}).status_code == 409
    client.post(address, {"seen": seen})
    assert "budget 300" in (home / BULLETIN).read_text(encoding="utf-8")
    client.post(address, {"withdraw": ""})
    assert not (home / BULLETIN).exists()


def test_pages_mask_secrets_and_keep_markup_as_text(client, workspace):
    record(workspace, f"<img src=x> {KEY}", BACKUP)
    link(workspace, "backup", "depends_on", "img")
    key = node(workspace, "img").key
    around = f"neighbours?node={node(workspace, 'backup').key}"
    for address in ("", "?view=table", f"?node={key}", f"delete/?node={key}", around):
        text = client.get(f"/graph/{address}").text
        assert "&lt;img" in text
        assert "<img src=x" not in text
        assert KEY[12:24] not in text
    assert KEY not in client.get("/api/graph").text


def test_the_page_tells_of_what_the_agent_left_stranded(client, needed, workspace):
    record(workspace, RELEASE)
    assert "which is gone" in client.get("/graph/").text


def test_an_empty_home_and_a_lost_centre_still_get_a_page(client, workspace):
    assert "no entries or skills yet" in client.get("/graph/").text
    record(workspace, BACKUP)
    assert "Nothing in the graph matches" in client.get("/graph/?node=absent").text
    assert client.get("/graph/?type=colour").status_code == 400


def test_without_javascript_links_are_made_and_a_needed_skill_is_removed(needed, serve, browse, workspace):
    page = browse(serve(), "/graph/?node=backup&view=table", java_script_enabled=False)
    page.get_by_label("Type of link").select_option(label="Replaced by")
    page.get_by_label("What to link to").select_option(label=RELEASE)
    page.get_by_role("button", name="Add").first.click()
    page.get_by_label("Name", exact=True).fill("Atlas")
    page.get_by_role("button", name="Add").last.click()
    page.get_by_role("button", name="Unlink deploy").click()
    expect(page.get_by_role("button", name="Unlink deploy")).to_have_count(0)
    assert links(workspace) == {
        (RELEASE, "replaces", BACKUP),
        ("Atlas", "contains", BACKUP),
        (RELEASE, "depends_on", "deploy"),
    }
    page.goto(page.url.partition("/graph/")[0] + "/skills/view/ops/deploy/")
    page.locator(".skill-actions summary").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator(".notice.warning").first).to_contain_text(RELEASE)
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page).to_have_url(re.compile("/skills/$"))
    assert node(workspace, "deploy").gone


def test_a_user_follows_links_to_the_picture_and_is_asked_before_deleting(needed, serve, browse, home):
    page = browse(serve(), "/memory/")
    card = page.locator(f"#entry-{needed.id}")
    card.get_by_label("Links").click()
    card.get_by_role("link", name="Needed by deploy").click()
    expect(page.locator("#links")).to_contain_text("Depends on The database backup")
    page.get_by_role("link", name="Show in the graph").click()
    expect(page.locator("#picture a")).to_have_count(3)
    expect(page.locator("#picture .centre")).not_to_have_attribute("transform", "translate(0 0)")
    assert serious_violations(page) == []
    page.locator("#picture a", has_text="database backup").locator("path").click()
    expect(page.locator("#graph-centre .verbatim")).to_have_text(BACKUP)
    page.get_by_role("link", name="Open").click()
    card.get_by_label("More actions").click()
    card.get_by_role("button", name="Delete").click()
    expect(page.locator(".notice.warning")).to_contain_text("deploy")
    assert BACKUP in entries_on_disk(home)
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert entries_on_disk(home) == [RELEASE]


def test_the_vendored_files_match_their_checksums():
    folder = Path(__file__).parents[3] / "static/vendor/d3-force"
    listed = set(re.findall(r"sha256 (\w+)  (\S+)", (folder / "VERSION").read_text(encoding="utf-8")))
    assert listed == {(hashlib.sha256(f.read_bytes()).hexdigest(), f.name) for f in folder.glob("*.js")}


def test_a_conversation_whose_id_has_a_slash_can_be_opened_from_the_graph(client, workspace):
    record(workspace, BACKUP)
    state_db.store(workspace, state_db.Chat("A talk", "cli", [user("Hello.")]), "room/7", datetime.now(UTC))
    link(workspace, "backup", "came_from", "session:room/7")
    assert 'href="/sessions/room/7/"' in client.get("/graph/", {"node": "session:room/7"}).text
