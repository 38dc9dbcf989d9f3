"""The overview, and the offer at first start. `managers` keeps every service away from the real system."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from hermes_web.setup import autostart, first_start, overflow, plugin_install
from tests.inbox.scene import KEY
from tests.support.forms import submit
from tests.support.fronts import client_for
from tests.support.homes import entries_on_disk, record, write_entries

pytestmark = pytest.mark.usefixtures("managers")
ALL = ["plugin", "overflow", "recorder"]
ACCEPT = "Switch on what I ticked"
FULL = [f"Bed {n} was sown with {'lettuce, ' * 23}and beans." for n in range(9)]


def switched_on(workspace):
    states = (
        plugin_install.status(workspace).works,
        overflow.is_on(workspace),
        autostart.status(workspace).installed,
    )
    return [name for name, is_on in zip(ALL, states, strict=True) if is_on]


def offered(workspace):
    return [part.name for part in first_start.offered(workspace)]


def files_in(*folders):
    return {file for folder in folders for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("chosen", [ALL, ["plugin"], ["recorder"]])
def test_only_what_is_ticked_is_done_and_only_to_the_files_named(client, workspace, home, tmp_path, chosen):
    page, before = client.get("/"), files_in(home)
    named = [path for part in first_start.offered(workspace) if part.name in chosen for path in part.paths]
    assert all(path in page.text for path in named)
    answer = submit(client, page, ACCEPT, follow=True, part=chosen)
    assert switched_on(workspace) == chosen
    made = {str(file) for file in files_in(home, tmp_path / "user") - before if file.suffix != ".lock"}
    assert {path for path in made if not path.startswith(tuple(named))} == set()
    assert ACCEPT not in answer.text
    assert "overflow.json" not in answer.text


@pytest.mark.parametrize("chosen", [[], ["overflow"], ["nonsense"]])
def test_a_choice_that_cannot_work_changes_nothing_and_keeps_the_offer(client, workspace, chosen):
    answer = submit(client, client.get("/"), ACCEPT, follow=True, part=chosen)
    assert (switched_on(workspace), offered(workspace)) == ([], ALL)
    assert "toast error" in answer.text
    assert re.findall(r'id="part-(\w+)"[^>]*checked', answer.text) == [name for name in chosen if name in ALL]


def test_not_now_outlasts_a_restart_and_an_old_tab(client, workspace):
    page = client.get("/")
    submit(client, page, "Not now", part=ALL)
    submit(client, page, ACCEPT, part=ALL)
    with client_for(workspace) as restarted:
        assert ACCEPT not in restarted.get("/").text
        assert "Install the plugin" in restarted.get("/settings/recording/").text
    assert switched_on(workspace) == []


def test_a_double_click_does_it_once(workspace, managers):
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda _: first_start.accept(workspace, ALL), range(2)))
    assert sorted(len(outcome.done) for outcome in outcomes) == [0, 3]
    assert managers.read_text().count("start") + managers.read_text().count("bootstrap") == 1


def test_a_recorder_that_fails_is_named_and_the_rest_holds(client, workspace, managers):
    managers.with_name("failing").touch()
    answer = submit(client, client.get("/"), ACCEPT, follow=True, part=ALL)
    assert "Background recorder could not be switched on" in answer.text
    assert switched_on(workspace)[:2] == ["plugin", "overflow"]


def test_a_plugin_that_fails_takes_only_overflow_with_it(workspace, home):
    (home / "config.yaml").write_text("plugins:\n  enabled: not a list\n")
    outcome = first_start.accept(workspace, ALL)
    assert [part.name for part, _ in outcome.failed] == ["plugin", "overflow"]
    assert switched_on(workspace) == ["recorder"]


def test_what_is_on_is_not_offered(workspace):
    plugin_install.install(workspace)
    assert offered(workspace) == ["overflow", "recorder"]
    autostart.install(autostart.manager(workspace))
    overflow.switch(workspace, on=True)
    assert offered(workspace) == []


def test_a_lost_entry_is_brought_back_from_the_overview(client, workspace, home):
    record(workspace, "Allergic to peanuts.", "Drinks tea.")
    record(workspace, "Drinks tea.")
    page = client.get("/")
    assert "Removed: Allergic to peanuts." in page.text
    assert submit(client, page, "Bring back").url == "/"
    assert entries_on_disk(home) == ["Allergic to peanuts.", "Drinks tea."]


def test_a_new_secret_is_raised_once_and_still_after_it_is_kept(client, workspace, home):
    write_entries(home, f"The weather key is {KEY}.")
    workspace.ledger.catch_up()
    page = client.get("/?all=1").text
    assert ("Look and decide" in page, "Forget…" in page) == (True, False)
    submit(client, client.get("/inbox/"), "Keep")
    page = client.get("/?all=1").text
    assert ("Look and decide" in page, "Forget…" in page) == (False, True)


def test_the_slow_parts_are_a_link_away_without_javascript(client, workspace):
    record(workspace, *FULL)
    quick, whole = client.get("/").text, client.get("/?all=1").text
    assert 'href="?all=1"' in quick
    assert ["Free space" in quick, "Free space" in whole, "Learned 9" in whole] == [False, True, True]
    assert "Switch overflow on" not in whole  # The offer above asks that already.


def test_the_slow_parts_follow_and_an_update_keeps_the_ticks(home, serve, browse):
    write_entries(home, *FULL)
    page = browse(serve())
    expect(page.locator("#attention")).to_contain_text("Free space")
    page.get_by_label("Hermes plugin").check()
    write_entries(home, "Owns a cat.", *FULL)
    expect(page.locator("#week")).to_contain_text("Owns a cat.")
    expect(page.get_by_label("Hermes plugin")).to_be_checked()
