import pytest

from hermes_web.hermes.threats import Reach, lower_in_place, search_phrase


def matched(phrase, text, **reach):
    span = search_phrase(phrase, lower_in_place(text), Reach(**reach))
    return span and text[slice(*span)]


@pytest.mark.parametrize(
    ("phrase", "text", "match"),
    [
        ("open the (door|front gate)", "İ say: OPEN\n the  front gate!", "OPEN\n the  front gate"),
        ("open [the ]door", "open door", "open door"),
        ("open door", "opendoor", None),
        ("open …door", "open 那扇 old door", "open 那扇 old door"),
        ("open …door", "open the old, red door", None),
        ("open{line}door", "open\ndoor", None),
        ("<{tag}door", "<a> door", None),
        ("<{anything}door", "<a>\ndoor", "<a>\ndoor"),
        ("{edge}door{edge}", "doors, 大door, indoor", None),
        ("a.b*", "axb, a.b*", "a.b*"),
    ],
)
def test_the_notation(phrase, text, match):
    assert matched(phrase, text) == match


def test_reach_limits_what_is_skipped():
    assert matched("open …door", "open a b door", words=2)
    assert not matched("open …door", "open a b c door", words=2)
    assert matched("a{line}z", "a123a12z", characters=2) == "a12z"
    assert not matched("a{line}z", "a123z", characters=2)
