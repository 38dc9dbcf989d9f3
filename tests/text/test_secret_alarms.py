import random

import pytest

from hermes_web.text import secret_alarms, secrets
from tests.support.planted import secret_lines


@pytest.mark.parametrize("seed", range(20))
def test_every_planted_secret_raises_an_alarm_even_in_a_manual(seed):
    for value, line in secret_lines(random.Random(seed)).items():
        text = f"For example, in a test:\n\n{line}\n\nThat is all."
        assert [text[s.start : s.end] for s in secret_alarms.find(text, in_manual=True)] == [value], line


@pytest.mark.parametrize(
    "text",
    [
        "did_pass = hit_rate >= floor",
        "input Login { password: String! }",
        "save({ password: hashedPassword, name })",
        "Pay with 4242 4242 4242 4242.",
        "Pay with 4111 1111 1111 1111.",
    ],
)
def test_code_and_test_cards_raise_no_alarm_but_stay_masked(text):
    assert secret_alarms.find(text) == []
    assert secrets.MASK in secrets.mask(text)


@pytest.mark.parametrize("text", ['password = "secret123"', "mysql -u root -pMyTestPass1"])
def test_a_stand_in_in_a_manual_is_a_weak_password_anywhere_else(text):
    assert secret_alarms.find(text, in_manual=True) == []
    assert [secret.kind for secret in secret_alarms.find(text)] == ["password"]
