import pytest

from hermes_web.hermes import config
from hermes_web.text.inputs import whole_number


@pytest.mark.parametrize(
    "text", ["3000", " 3,000 ", "3 000", "3\u202f000", "３０００", "３，０００", "3_000"]
)
def test_a_number_is_read_as_people_type_it(text):
    assert whole_number(text) == 3000


@pytest.mark.parametrize("text", ["", "1,5", "3.000", "30,00", "-3", "3k", ",300", "1,000 000", "9" * 5000])
def test_what_could_mean_something_else_is_not_guessed(text):
    assert whole_number(text) == -1


def test_commands_and_pages_take_such_numbers(workspace, cli, client):
    cli("settings", "set", "memory.memory_char_limit", "3,000")
    assert config.read(workspace.home).get("memory.memory_char_limit") == 3000
    assert cli.json("bulletin", "--budget", "１，５００")["budget"] == 1500
    assert client.get("/api/search?q=plum&limit=２０").status_code == 200
