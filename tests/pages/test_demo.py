"""The demo shows recall and a lesson from its first page, and installs nothing outside its folder."""

import re
from html import unescape

import pytest

from tests.support.fronts import Server, eventually

FACT = "the grafted plants gave a fifth more fruit, for twice the price"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("demo")
    with Server("--home", scratch / "home", "--data-dir", scratch / "data", "demo") as server:
        yield server


def follow(demo, page, label):
    return demo.get(unescape(re.search(rf'href="([^"]+)"[^>]*>\s*{label}', page)[1]))


def test_a_message_gets_its_fact_from_a_shelf(demo):
    page = follow(demo, demo.get("/"), "See what a message recalls")
    assert FACT in page
    assert "only once the plugin is installed" not in page


def test_a_conversation_shows_the_fact_that_it_was_given(demo):
    session = re.search(r"/sessions/\w+_7ec411/", demo.get("/sessions/"))[0]
    assert FACT in demo.get(session)


def test_a_lesson_is_one_click_away(demo):
    first = demo.get("/")
    eventually(lambda: "below 6 you warn the crew" in follow(demo, first, "See a lesson"))


@pytest.mark.parametrize("address", ["/", "/settings/recording/"])
def test_nothing_is_offered_for_the_system(demo, address):
    page = demo.get(address)
    assert 'name="install"' not in page
    assert 'id="first-start"' not in page
