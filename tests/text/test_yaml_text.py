import copy
import datetime

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_web.errors import Invalid
from hermes_web.text import yaml_text
from hermes_web.text.yaml_text import YamlError, delete_key, load, set_key

LIMIT = ["memory", "limit"]
DISABLED = ["skills", "disabled"]


@pytest.fixture(params=[yaml_text._LOADER, yaml.SafeLoader], ids=["fastest", "python"])
def _either_parser(request, monkeypatch):
    monkeypatch.setattr(yaml_text, "_LOADER", request.param)


def alias_bomb(template):
    lines = [f"k{n}: &k{n} " + template.format(", ".join([f"*k{n - 1}"] * 9)) for n in range(1, 30)]
    return "\n".join(["k0: &k0 {a: 1}", *lines])


@pytest.mark.usefixtures("_either_parser")
def test_it_reads_yaml_1_1_and_the_last_duplicate_wins():
    text = "\ufeffa: 1\r\na: off\r\nb: &b {x: 010}\r\nc: {<<: *b, y: 2026-01-02}\r\n"
    assert load(text) == {"a": False, "b": {"x": 8}, "c": {"x": 8, "y": datetime.date(2026, 1, 2)}}
    assert load("# nothing\n") is None


@pytest.mark.usefixtures("_either_parser")
@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("a: 1\nb: c: d\n", 2, "holds a colon"),
        ("a: [1, 2\n", 1, "bracket"),
        ("a:\n    b: 1\n  c: 2\n", 3, "indentation"),
        ("a: @me\n", 1, "symbol"),
        ("a: 1\r\nb: 'open\r\n", 2, "quote is not closed"),
        ("a: 1\n\tb: 2\n", 2, "with a tab"),
        ("a: 1\nb:\xa02\n", 2, "no-break"),
        ("a: 1\nb：2\n", 2, "full-width colon"),
        ("a: 1\nb: *missing\n", 2, "needs quotes"),
        ("a: 1\n---\nb: 2\n", 2, "second document"),
        ("a: 1\nb:\n  c: 2026-02-30\n", 3, "day"),
        ("a: !!bool maybe", 1, "type"),
        ("a: !!timestamp soon", 1, "type"),
        ("a: !!python/name:os.getcwd", 1, "needs quotes"),
        ("a: 1\nb: \x00", 2, "0000"),
        ("a: 1\nb: \udc80", 2, "DC80"),
        ("a: &a [*a]", 1, "alias"),
        pytest.param("a: " + "[" * 100_000, 1, "nest", id="deep brackets"),
        pytest.param("- " * 100_000, 1, "nested", id="deep dashes"),
        pytest.param(
            "- &k0 []\n" + "".join(f"- &k{n + 1} [*k{n}]\n" for n in range(300)),
            100,
            "nested",
            id="deep aliases",
        ),
        pytest.param(alias_bomb("[{}]"), 6, "values", id="alias bomb"),
        pytest.param(alias_bomb("{{<<: [{}]}}"), 6, "values", id="merge bomb"),
        pytest.param("a: " + "1:" * 5000 + "1", 1, "number", id="base 60"),
        pytest.param("#" * 1_000_001, 1, "longer", id="huge"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_line(text, line, problem):
    with pytest.raises(YamlError, match=problem) as raised:
        load(text)
    assert raised.value.line == line
    assert str(raised.value.problem) in str(raised.value.message)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "memory:\n  limit: 9\n"),
        ("\ufeff", "\ufeffmemory:\n  limit: 9\n"),
        ("# 设置", "# 设置\nmemory:\n  limit: 9"),
        ("---\n", "---\nmemory:\n  limit: 9\n"),
        ("a:\r\n    b: 1\r\n\r\n# end\r\n", "a:\r\n    b: 1\r\nmemory:\r\n    limit: 9\r\n\r\n# end\r\n"),
        ("a: 1\rb: 2\r", "a: 1\rb: 2\rmemory:\r  limit: 9\r"),
        (
            "memory:\n   a: '😀'  # why\n\n# next\nb: 1",
            "memory:\n   a: '😀'  # why\n   limit: 9\n\n# next\nb: 1",
        ),
        ("memory:\n  a:\n  - x\n  - y\nb: 1\n", "memory:\n  a:\n  - x\n  - y\n  limit: 9\nb: 1\n"),
        ("memory:\n  a: |\n    text", "memory:\n  limit: 9\n  a: |\n    text"),
        ("memory: {}  # none\n", "memory: {limit: 9}  # none\n"),
        ("memory: { a: 1 }\n", "memory: { a: 1, limit: 9 }\n"),
        ("memory: {a: 1,}\n", "memory: {a: 1, limit: 9,}\n"),
        ('{\n  "a": 1 # one\n}\n', '{\n  "a": 1, memory: {limit: 9} # one\n}\n'),
        ("memory:\n  limit: 1\nmemory:\n  a: 2\n", "memory:\n  limit: 1\nmemory:\n  a: 2\n  limit: 9\n"),
        ("a: &a 1\nb: *a\n", "a: &a 1\nb: *a\nmemory:\n  limit: 9\n"),
        ("a:\t1\t# tabs\n", "a:\t1\t# tabs\nmemory:\n  limit: 9\n"),
    ],
)
def test_a_new_key_is_added_in_the_style_around_it_and_can_be_taken_out_again(before, after):
    assert set_key(before, LIMIT, 9) == after
    assert delete_key(after, LIMIT) == before


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("memory:\n  limit:   1   # chars\n", 9, "memory:\n  limit:   9   # chars\n"),
        ("memory:\n  limit: # unset\n", 9, "memory:\n  limit: 9 # unset\n"),
        ("memory:  # later\nb: 1\n", 9, "memory:  # later\n  limit: 9\nb: 1\n"),
        ("memory: null # later\n", 9, "memory: # later\n  limit: 9\n"),
        ("{memory: ~}", 9, "{memory: {limit: 9}}"),
        ("memory:\n  limit: 1\n  limit: 2\n", 9, "memory:\n  limit: 1\n  limit: 9\n"),
        ("memory:\n  'limit': 'a'\n", "it's", "memory:\n  'limit': 'it''s'\n"),
        ("memory:\n  limit: 1\n", True, "memory:\n  limit: true\n"),
        ("memory:\n  limit: yes\n", True, "memory:\n  limit: yes\n"),
        ("memory:\n  limit: 1\n", "no", "memory:\n  limit: 'no'\n"),
        ("memory:\n  limit: 1\n", "中\nb: 2", 'memory:\n  limit: "中\\nb: 2"\n'),
        ("memory:\n  limit: > # c\n    a\n    b\n\n  z: 1\n", 9, "memory:\n  limit: 9 # c\n\n  z: 1\n"),
        ("memory:\n  limit: # c\n    a: 1\n  z: 1\n", 9, "memory:\n  limit: 9 # c\n  z: 1\n"),
        ("a: &a 1\nmemory:\n  limit: *a\n", 9, "a: &a 1\nmemory:\n  limit: 9\n"),
        ("a: &a {limit: 1}\nmemory:\n  <<: *a\n", 9, "a: &a {limit: 1}\nmemory:\n  <<: *a\n  limit: 9\n"),
    ],
)
def test_only_the_value_is_rewritten(before, value, after):
    assert set_key(before, LIMIT, value) == after


@pytest.mark.parametrize(
    ("before", "items", "after"),
    [
        (" []", ["a"], " [a]"),
        (" ['a', \"b\"] # c", ["a", "b", "c"], " ['a', \"b\", c] # c"),
        (" [a, b, c]", ["b"], " [b]"),
        (" [a, b]", ["x", "b", "y, z"], " [x, b, 'y, z']"),
        (" [a, b]", [], " []"),
        (" [\n    a,\n    b, # keep\n    c\n  ]", ["b"], " [\n    b # keep\n  ]"),
        ("\n  - 'a' # keep\n  - b # gone", ["a", "c"], "\n  - 'a' # keep\n  - c"),
        ("\n    # why\n    -   b", ["a", "b"], "\n    -   a\n    # why\n    -   b"),
        (" # off\n  - a\n  - b", [], " [] # off"),
    ],
)
def test_a_list_keeps_the_items_that_stay_as_they_were_written(before, items, after):
    around = "skills:\n  disabled:{}\n  other: 1\n"
    assert set_key(around.format(before), DISABLED, items) == around.format(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: 1\nmemory:\n  limit: 1\n", "a: 1\n"),
        ("memory: # mine\n  limit: 1\n", "memory: {} # mine\n"),
        ("memory:\n  # why\n  limit: 1\n", "memory: {}\n  # why\n"),
        ("memory:\n  a: 1\nmemory:\n  limit: 1\n", "memory:\n  a: 1\nmemory: {}\n"),
        ("memory:\n  limit: 1\n  a: 1\n  limit: 2\n", "memory:\n  a: 1\n"),
        ("memory: {limit: 1, a: 1}", "memory: {a: 1}"),
        ("a: |\n  text\nmemory:\n  limit: 1", "a: |\n  text\n"),
        ("memory:\n", "memory:\n"),
        ("memory: 3\n", "memory: 3\n"),
    ],
)
def test_deleting_never_leaves_a_null_section_or_uncovers_a_duplicate(before, after):
    assert delete_key(before, LIMIT) == after


@pytest.mark.parametrize(
    "text",
    [
        "memory: &m\n  limit: 1\nother: *m\n",
        "base: &m\n  limit: 1\nmemory: *m\n",
        "memory:\n  limit: &n 1\nother: *n\n",
        "base: &b\n  memory: {limit: 1, a: 2}\n<<: *b\n",
    ],
)
def test_a_change_that_would_reach_other_keys_is_refused(text):
    with pytest.raises(Invalid, match=r"memory\.limit.*text editor"):
        set_key(text, LIMIT, 9)
    with pytest.raises(Invalid, match=r"memory\.limit.*text editor"):
        delete_key(text, LIMIT)


@pytest.mark.parametrize("text", ["memory: true\n", "memory: [a]\n", "- a\n", "just words", "a: b: c"])
def test_nothing_is_overwritten_to_make_room_for_a_section(text):
    with pytest.raises(Invalid, match="Correct"):
        set_key(text, LIMIT, 9)


KEYS = st.sampled_from(["a", "b", "c", "on", "12", "名 字"])
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.text("ab #:,-[]{}'\"\n\t中😀\x85", max_size=6),
    st.just("null"),
)
LISTS = st.lists(st.sampled_from(["x", "y", "z", "1", 1, "p, q"]), max_size=5)
SECTIONS = st.recursive(
    st.dictionaries(KEYS, SCALARS | LISTS, max_size=3),
    lambda inner: st.dictionaries(KEYS, inner | SCALARS | LISTS, max_size=3),
    max_leaves=4,
)


@st.composite
def documents(draw):
    text = yaml.safe_dump(
        draw(SECTIONS),
        default_flow_style=draw(st.sampled_from([False, False, None, True])),
        indent=draw(st.sampled_from([2, 4])),
        width=draw(st.sampled_from([20, 80])),
        explicit_start=draw(st.booleans()),
    )
    for number in draw(st.lists(st.integers(0, 20), max_size=4)):
        lines = text.splitlines()
        lines[number % len(lines)] += draw(st.sampled_from(["  # note, ]", "\n# note: 1", "\n"]))
        if reads_as("\n".join(lines), text):
            text = "\n".join(lines) + "\n"
    text = text.rstrip("\n") if draw(st.booleans()) else text
    return draw(st.sampled_from(["", "\ufeff"])) + text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def reads_as(text, other):
    try:
        return yaml.safe_load(text) == yaml.safe_load(other)
    except yaml.YAMLError:
        return False


def sections(data, path=()):
    yield path, data
    for key, value in data.items():
        if isinstance(value, dict):
            yield from sections(value, (*path, key))


@settings(max_examples=300)
@given(documents(), st.data(), KEYS, SCALARS | LISTS | SECTIONS)
def test_any_key_can_be_set_to_any_value(text, choices, key, value):
    expected = copy.deepcopy(yaml.safe_load(text))
    path, section = choices.draw(st.sampled_from(list(sections(expected))))
    section[key] = value
    assert yaml.safe_load(set_key(text, [*path, key], value)) == expected


@settings(max_examples=200)
@given(documents(), st.data(), st.sampled_from([["new"], ["new", "inner", "key"]]), SCALARS | LISTS)
def test_setting_then_deleting_a_new_key_gives_back_the_same_bytes(text, choices, keys, value):
    # An empty section between braces cannot be told from one that was added, so it would go too.
    paths = [path for path, section in sections(yaml.safe_load(text)) if section or not path]
    keys = [*choices.draw(st.sampled_from(paths)), *keys]
    changed = set_key(text, keys, value)
    remaining = iter(changed)
    assert all(character in remaining for character in text)
    assert delete_key(changed, keys) == text


@settings(max_examples=200)
@given(documents(), st.data())
def test_any_key_can_be_deleted(text, choices):
    def values(data):
        return {(*path, k): v for path, s in sections(data) for k, v in s.items() if not isinstance(v, dict)}

    expected = values(yaml.safe_load(text))
    keys = choices.draw(st.sampled_from([*expected, ("absent",)]))
    expected.pop(keys, None)
    assert values(yaml.safe_load(delete_key(text, keys)) or {}) == expected


@settings(max_examples=200)
@given(LISTS, LISTS, st.booleans(), st.sampled_from([5, 80]))
def test_any_list_can_become_any_other(before, after, flow, width):
    text = yaml.safe_dump({"skills": {"disabled": before, "z": 1}}, default_flow_style=flow, width=width)
    assert yaml.safe_load(set_key(text, DISABLED, after)) == {"skills": {"disabled": after, "z": 1}}
