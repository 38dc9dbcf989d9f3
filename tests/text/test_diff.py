from hypothesis import given
from hypothesis import strategies as st

from hermes_web.text import diff

TEXTS = st.lists(
    st.sampled_from(["port", "22", " ", "\n", "\r\n", "数", "据", "库", "🌱", "é", ".", "§"])
).map("".join)


def shown(spans):
    return [(span.kind, span.text) for span in spans]


@given(TEXTS, TEXTS)
def test_a_word_diff_holds_both_texts_whole(old, new):
    spans = diff.by_word(old, new)
    assert "".join(span.text for span in spans if span.kind != "added") == old
    assert "".join(span.text for span in spans if span.kind != "removed") == new


@given(TEXTS, TEXTS)
def test_a_line_diff_with_enough_context_holds_both_texts_whole(old, new):
    lines = [line for hunk in diff.by_line(old, new, context=10_000) for line in hunk]
    assert bool(lines) == (old != new)
    for text, other_side in ((old, "added"), (new, "removed")) if lines else ():
        assert "".join(s.text for line in lines if line.kind != other_side for s in line.spans) == text


def test_latin_text_differs_by_word_and_chinese_by_character():
    assert shown(diff.by_word("port 2222", "port 2200")) == [
        ("same", "port "),
        ("removed", "2222"),
        ("added", "2200"),
    ]
    assert shown(diff.by_word("凌晨三点备份", "凌晨四点备份")) == [
        ("same", "凌晨"),
        ("removed", "三"),
        ("added", "四"),
        ("same", "点备份"),
    ]


def test_changes_far_apart_are_separate_hunks():
    old = [f"line {n}\n" for n in range(40)]
    new = ["first\n", *old[1:-1], "last\n"]
    hunks = diff.by_line("".join(old), "".join(new))
    assert [[line.old_number for line in hunk if line.kind != "added"] for hunk in hunks] == [
        [1, 2, 3, 4],
        [37, 38, 39, 40],
    ]


def test_a_huge_difference_has_every_line_but_marks_words_only_at_first():
    old, new = ("".join(f"row {row} is {word}\n" for row in range(10_000)) for word in ("old", "new"))
    (hunk,) = diff.by_line(old, new)
    assert "".join(span.text for line in hunk for span in line.spans) == old + new
    assert ("removed", "old\n") in shown(hunk[0].spans)
    assert shown(hunk[-1].spans) == [("same", "row 9999 is new\n")]


def test_huge_texts_are_compared_by_line_instead_of_by_word():
    same = "word " * 20_000 + "\n"
    assert shown(diff.by_word(same + "a b", same + "a c")) == [
        ("same", same),
        ("removed", "a b"),
        ("added", "a c"),
    ]
