import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from hermes_web.app import wiring
from hermes_web.app.site import Site, all_workers
from hermes_web.hermes.home import Home
from tests.backup.homes import Place
from tests.support.fronts import eventually
from tests.support.hermes import LATEST


@pytest.fixture
def here(cli, home, tmp_path):
    place = Place(cli, home, tmp_path / "data").furnish()
    place.write("profiles/work/memories/MEMORY.md", "At work.")
    return place


def test_a_profile_that_hermes_makes_later_is_recorded_without_being_visited(home, tmp_path):
    work, started, stopped = Home(home / "profiles/work"), {}, []

    class Noting:
        def __init__(self, workspace):
            self.start = lambda: started.update({workspace.home: workspace})
            self.stop = lambda: stopped.append(workspace.home)

    with Site(wiring.Options(Home(home), tmp_path / "data"), workers=lambda w: [*all_workers(w), Noting(w)]):
        subprocess.run(
            [LATEST.bin / "hermes", "profile", "create", "work", "--no-alias", "--no-skills"],
            env={"HERMES_HOME": str(home), "HOME": str(tmp_path), "PATH": "/usr/bin:/bin"},
            check=True,
            capture_output=True,
        )
        log = eventually(lambda: started.get(work)).log
        (work.memories / "MEMORY.md").write_text("Learnt at work.")
        eventually(lambda: log.entries("memories/MEMORY.md"))
        assert not started[Home(home)].log.entries("memories/MEMORY.md")
        work.path.rename(tmp_path / "removed")
        eventually(lambda: stopped == [work])
        assert not work.path.exists()
    assert stopped == [work, Home(home)]


def test_an_entry_is_copied_within_the_other_profiles_limit(here, cli):
    said = cli("profiles", "copy-entry", "kettle", "--to", "work").stdout
    assert "hermes-web --profile work history revert" in said
    texts = [entry["text"] for entry in here("--profile", "work", "memory", "list")["memory"]["entries"]]
    assert texts == ["At work.", "The kettle is in the kitchen."]
    here.write("profiles/work/config.yaml", "memory:\n  memory_char_limit: 42\n")
    for to, code in (("work", "over_limit"), ("default", "invalid"), ("nobody", "not_found")):
        assert here("profiles", "copy-entry", "周五", "--to", to, status=1)["error"]["code"] == code
    assert [profile["name"] for profile in here("profiles", "list")["profiles"]] == ["default", "work"]


def test_a_skill_is_copied_with_its_files_but_not_its_credentials(here, cli):
    work = Place(cli, here.home / "profiles/work", here.data)
    change = here("profiles", "copy-skill", "tea", "--to", "work")["change"]
    skills = {path: file for path, file in here.files().items() if path.startswith("skills/")}
    assert skills.items() <= work.files().items()
    assert not (work.home / "skills/home/tea/.env").exists()
    assert here("profiles", "copy-skill", "tea", "--to", "work", status=1)["error"]["code"] == "conflict"
    work("history", "revert", change)
    assert not (work.home / "skills/home").exists()


def test_the_page_copies_a_skill_and_says_why_it_cannot(here, client):
    url = "/profiles/copy/skill/home/tea"
    assert client.post(url, {"to": "work"}).status_code == 302
    assert "already" in client.post(url, {"to": "work"}).text
    assert client.post(url, {"to": "work", "name": "green-tea"}).status_code == 302
    assert (here.home / "profiles/work/skills/home/green-tea/SKILL.md").exists()
    shutil.rmtree(here.home / "profiles")
    assert "no other profile" in client.post(url, {"to": "work"}).text


def test_the_header_switches_profile_and_undo_follows_a_copy(here, serve, browse):
    server = serve()
    page = browse(server, "/memory/")
    card = page.locator(".entry", has_text="kettle")
    card.get_by_label("More actions").click()
    card.get_by_role("link", name="Copy to another profile").click()
    page.get_by_role("button", name="Copy", exact=True).click()
    expect(page).to_have_url(f"{server.url}/p/work/memory/")
    expect(page.locator(".entry")).to_have_count(2)
    page.locator(".toast").get_by_role("button", name="Undo").click()
    expect(page.locator(".entry")).to_have_count(1)
    page.locator(".top summary", has_text="work").click()
    page.get_by_role("link", name="default").click()
    expect(page).to_have_url(f"{server.url}/p/default/memory/")
    expect(card).to_be_visible()
