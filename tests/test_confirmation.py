"""The token that ties an action to its preview."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from hermes_web import confirmation
from hermes_web.confirmation import StalePreview, fingerprint, redeem, token_for
from hermes_web.history.plan import Edit, Plan
from tests.support.database import add, sql
from tests.support.fronts import COMMAND


@pytest.mark.parametrize("other", [(365, "cron"), (30, ""), ("30", "cron"), (30,), ((30, "cron"),)])
def test_a_token_fits_only_the_values_shown(workspace, other):
    token = token_for(workspace, 30, "cron")
    with pytest.raises(StalePreview, match="out of date"):
        redeem(workspace, token, *other)
    redeem(workspace, token, 30, "cron")


@pytest.mark.parametrize("token", ["", "yes", "../../x", "1-" + "0" * 16 + "-" + "0" * 32])
def test_other_text_is_no_token(workspace, token):
    with pytest.raises(StalePreview):
        redeem(workspace, token)


def test_a_token_does_not_fit_another_profile(workspace, tmp_path):
    with pytest.raises(StalePreview):
        redeem(replace(workspace, folder=tmp_path / "other"), token_for(workspace, 1), 1)


def test_only_one_of_many_threads_redeems_a_token(workspace):
    token = token_for(workspace, "x")
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(redeem, workspace, token, "x") for _ in range(8)]
    assert sorted(type(a.exception()).__name__ for a in attempts) == ["NoneType", *["StalePreview"] * 7]


def test_an_old_token_stays_refused_after_its_use_is_forgotten(workspace, monkeypatch):
    old = token_for(workspace)
    redeem(workspace, old)
    later = time.time() + confirmation.LIFETIME + 5
    monkeypatch.setattr(time, "time", lambda: later)
    redeem(workspace, token_for(workspace))
    assert len(list((workspace.folder / "confirmed").iterdir())) == 1
    with pytest.raises(StalePreview):
        redeem(workspace, old)


def test_the_fingerprint_is_the_same_after_a_restart():
    code = "from hermes_web.confirmation import fingerprint; print(fingerprint(set('abcdefg'), b'x'))"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == fingerprint(set("gfedcba"), b"x")


def test_plans_differ_by_their_bytes_and_unknown_objects_are_refused():
    assert fingerprint(Plan([Edit("a", b"1", None)])) != fingerprint(Plan([Edit("a", b"2", None)]))
    with pytest.raises(TypeError):
        fingerprint(object())


def test_a_command_asks_again_if_the_data_changed_while_it_waited(empty):
    def next_question():
        said = ""
        while not said.endswith("[y/N]"):
            letter = process.stderr.read(1)
            assert letter, said
            said += letter
        return said

    add(empty, "first", "shown")
    keyboard, terminal = os.openpty()
    command = [COMMAND, "sessions", "prune", "--older-than", "30"]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "By source: Terminal (1)" in next_question()
            add(empty, "second", "not shown")
            os.write(keyboard, b"y\n")
            assert "Delete 2 conversations" in next_question()
            assert len(sql(empty, "SELECT id FROM sessions")) == 2
            os.write(keyboard, b"y\n")
            process.communicate(timeout=120)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert sql(empty, "SELECT id FROM sessions") == []
