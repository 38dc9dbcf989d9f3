import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.text import pairs
from hermes_web.text.pairs import Relation
from hermes_web.upkeep.tidy import plans, survey
from tests.support import cases
from tests.upkeep.tidy.scene import fill, held

NEAR_MISSES = [
    ("The cache holds 1.5 GB.", "The cache holds 15 GB."),
    ("Keep the freezer at -5 degrees.", "Keep the freezer at 5 degrees."),
    ("The service is written in C++.", "The service is written in C."),
    ("The branch is called Main.", "The branch is called main."),
    ("Prefers tabs over spaces.", "Prefers spaces over tabs."),
    ("The plot is 2² metres.", "The plot is 22 metres."),
    ("The separator is `a  b`.", "The separator is `a b`."),
    ("The backup works.", "The backup works?"),
    ("Her surname is Má.", "Her surname is Mà."),
    ("店名是阿發。", "店名是阿髮。"),
    ("아버지가 방에", "아버지 가방에"),
]


def relation(a, b):
    return pairs.compare(pairs.read(a), pairs.read(b))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("Deploys go through CI.", "deploys  go through CI", Relation.IDENTICAL),
        ("数据库备份在 NAS 上，每天一次。", "數據庫備份在NAS上,每天一次", Relation.IDENTICAL),
        ("The user likes green tea.", "Likes green tea", Relation.REPEATS),
        ("Logs rotate every night.", "Logs rotate every night. They are gzipped.", Relation.REPEATS),
        ("Stand-up is on Tuesdays.", "Stand-up is on Thursdays.", Relation.VALUES),
        ("周报在周三提交。", "週報在週五提交。", Relation.VALUES),
        ("Squash commits on merge.", "Don't squash commits on merge.", Relation.NEGATED),
        ("用户吃辣椒。", "用户不吃辣椒。", Relation.NEGATED),
        ("The blog is hosted on Netlify.", "The blog is now hosted on a VPS.", Relation.CHANGED),
        ("User lives in Porto.", "User lives in Oslo.", Relation.ANSWERS),
        ("Prefers dark themes.", "Prefers light themes.", Relation.ANSWERS),
        ("Prefers tabs over spaces.", "Prefers spaces over tabs.", Relation.SIMILAR),
        ("Mail listens on port 25.", "Grafana listens on port 3000.", None),
        ("Her sister lives in Porto.", "Her brother lives in Oslo.", None),
    ],
)
def test_a_pair_gets_the_same_verdict_either_way_round(a, b, expected):
    assert relation(a, b) is relation(b, a) is expected


@given(st.text(min_size=1), st.text(min_size=1), st.integers(0, 9999), st.integers(1, 9999))
def test_texts_that_differ_in_a_number_are_never_identical(start, end, number, step):
    assert relation(f"{start}{number}{end}", f"{start}{number + step}{end}") is not Relation.IDENTICAL


@pytest.mark.parametrize(
    "texts",
    [
        ["## 沟通偏好\n不要客套", "## 决策偏好\n先给出方案"],
        ["沟通偏好：不要客套", "决策偏好：先给出方案"],
        ["**Tone:** no small talk", "**Planning:** give two options"],
        [
            "Answer briefly. Use metric units. Never use emoji.",
            "Give two options. Name the risks. Then wait.",
        ],
    ],
)
def test_a_no_under_another_heading_or_on_another_point_is_no_conflict(texts):
    assert list(pairs.find(texts, [(1, 0), (0.6, 0.8)])) == []


def test_a_conflict_is_still_found_under_headings_and_among_other_points():
    one = "## Git\n- Squash commits on merge\n- Sign every tag\n- Rebase daily"
    assert relation(one, one.replace("Squash", "Never squash")) is Relation.NEGATED
    texts = ["Diet: likes chili", "Diet: no spicy food"]
    assert list(pairs.find(texts, [(1, 0), (0.6, 0.8)])) == [(0, 1, Relation.NEGATED)]


def test_vectors_bring_in_pairs_that_share_no_word():
    texts = ["Likes window seats.", "喜欢靠窗的座位。", "The kettle is blue."]
    assert list(pairs.find(texts)) == []
    assert list(pairs.find(texts, [(1, 0), (0.96, 0.28), (0, 1)])) == [(0, 1, Relation.SIMILAR)]


@pytest.mark.parametrize("second_file", ["MEMORY.md", "USER.md"])
def test_compact_never_removes_a_contradiction_or_a_near_miss(home, workspace, second_file):
    labelled = [(p["a"], p["b"]) for p in cases.load("pairs")["pairs"] if p["label"] != "duplicate"]
    firsts, seconds = zip(*labelled, *NEAR_MISSES, strict=True)
    copies = ["The gate is green.", "the gate is green"]
    fill(home, *seconds, file="USER.md")
    fill(home, *copies, *firsts)
    if second_file == "MEMORY.md":
        fill(home, file="USER.md")
        fill(home, *copies, *firsts, *seconds)
    workspace.ledger.run(plans.compact(survey.take_survey(workspace)))
    assert {*held(home), *held(home, "USER.md")} == {copies[0], *firsts, *seconds}
