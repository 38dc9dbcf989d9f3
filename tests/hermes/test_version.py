import os
import sqlite3
from contextlib import closing

import pytest

from hermes_web.hermes.home import Home
from hermes_web.hermes.version import Release, detect
from tests.hermes.test_threats import release_of
from tests.support.hermes import ALL, LATEST

OPEN_DATABASE = "from hermes_state import SessionDB\ndatabase = SessionDB()\n"
CREATE_DATABASE = OPEN_DATABASE + "database.close()\nresult = None"
SAVE_CONFIG = "from hermes_cli.config import load_config, save_config\nresult = save_config(load_config())"


def test_releases_are_ordered_and_read_as_numbers():
    assert [f"{release}" for release in sorted(Release)] == ["0.13", "0.15", "0.19", "0.20", "0.22"]


def test_the_database_shows_the_release_and_asking_leaves_no_files(hermes, home):
    hermes.call(home, CREATE_DATABASE)
    assert detect(Home(home)) == release_of(hermes)
    assert [file.name for file in home.glob("state.db*")] == ["state.db"]


def test_before_the_first_conversation_the_settings_show_it(hermes, home):
    hermes.call(home, SAVE_CONFIG)
    assert "_config_version" in (home / "config.yaml").read_text(encoding="utf-8")
    assert detect(Home(home)) == release_of(hermes)


def test_an_upgrade_is_noticed_while_the_new_release_runs(home):
    ALL[0].call(home, f"{SAVE_CONFIG}\n{CREATE_DATABASE}")
    assert detect(Home(home)) == Release.V0_13
    with LATEST.start(home, OPEN_DATABASE + "print('open', flush=True)\nsys.stdin.read()") as running:
        assert running.stdout.readline() == "open\n"
        assert detect(Home(home)) == Release.V0_19


@pytest.mark.parametrize("content", [b"", b"not a database" * 100, b"_config_version: soon", b"\xff\xfe"])
@pytest.mark.parametrize("name", ["state.db", "config.yaml"])
def test_a_home_that_shows_nothing_is_taken_for_the_latest(home, name, content):
    (home / name).write_bytes(content)
    assert detect(Home(home)) == Release.V0_19


def test_settings_saved_by_notepad_still_show_it(home):
    (home / "config.yaml").write_bytes("\ufeff_config_version: 24\r\n".encode())
    assert detect(Home(home)) == Release.V0_15


def test_a_missing_home_is_not_created_and_a_pipe_is_not_waited_for(home):
    assert detect(Home(home / "absent")) == Release.V0_19
    os.mkfifo(home / "state.db")
    os.mkfifo(home / "config.yaml")
    assert detect(Home(home)) == Release.V0_19
    assert not (home / "absent").exists()


def test_a_locked_database_is_asked_again_later(home):
    ALL[0].call(home, CREATE_DATABASE)
    with closing(sqlite3.connect(home / "state.db")) as writer:
        writer.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE; DELETE FROM state_meta;")
        writer.execute("INSERT INTO state_meta VALUES ('a', 'b')")
        assert detect(Home(home)) == Release.V0_19
    assert detect(Home(home)) == Release.V0_13
