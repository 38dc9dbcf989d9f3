"""Schedules in words."""

import pytest

from hermes_web.cron.schedule import describe


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("0 17 * * *", "Daily at 17:00"),
        ("@daily", "Daily at 00:00"),
        ("30 8,20 * * 1-5", "Monday to Friday at 08:30, 20:30"),
        ("0 9 * * SUN,wed", "Every Wednesday, Sunday at 09:00"),
        ("0 9 * * 7", "Every Sunday at 09:00"),
        ("0 9 * * 0-4", "Every Monday, Tuesday, Wednesday, Thursday, Sunday at 09:00"),
        ("5 0 1,15 * *", "Day 1, 15 of each month at 00:05"),
        ("0 6 24 dec *", "Day 24 of month 12 at 06:00"),
        ("*/15 9-17 * * mon-fri", "Every 15 minutes from 09:00 to 17:45 · Monday to Friday"),
        ("0 */2 * * *", "Every 2 hours from 00:00 to 22:00 · Daily"),
    ],
)
def test_a_cron_expression_becomes_a_sentence(expression, words):
    assert str(describe({"schedule": {"kind": "cron", "expr": expression}})) == words


@pytest.mark.parametrize(
    "expression",
    ["*/7 * * * *", "0 9 1 * 1", "0 9 L * *", "0 9 * * 1#2", "0 25 * * *", "0 9 * * * 30", "*/0"],
)
def test_what_no_sentence_would_say_truly_stays_as_it_is(expression):
    assert describe({"schedule": {"kind": "cron", "expr": expression}}) == expression


def test_intervals_and_single_runs():
    every = [str(describe({"schedule": {"kind": "interval", "minutes": n}})) for n in (1, 90, 120, 1440)]
    assert every == ["Every minute", "Every 90 minutes", "Every 2 hours", "Every day"]
    assert str(describe({"schedule": {"run_at": "2027-03-01T09:30:00"}})) == "Once, at 2027-03-01 09:30"
