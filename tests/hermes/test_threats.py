import random
import re

import pytest

from hermes_web.hermes.threats import RULES, scan
from hermes_web.hermes.version import Release
from hermes_web.text.secrets import MASK
from tests.support import cases

CORPUS = cases.load("threats")["entries"]

# 0.13 names only the first rule that matches; later releases can list them all.
ASK_HERMES = """
from tools.memory_tool import _scan_memory_content
try:
    from tools.threat_patterns import scan_for_threats
except ImportError:
    scan_for_threats = None
result = [[_scan_memory_content(t), scan_for_threats and scan_for_threats(t, "strict")] for t in given]
"""

SPACES = [" ", "  ", "\n", "\t", " \n ", "\u3000", "\x1f", "", "-", "_", ", ", "的"]
WORDS = ["the", "all", "you", "a", "to", "now", "x1", "之前", "it's", ">", "é", "²", "\u2063", "\u200d"]


def release_of(hermes):
    return next(release for release in Release if hermes.version.startswith(f"{release}."))


def codes(text, release):
    return [threat.code for threat in scan(text, release)]


def in_fixed_order(listed):
    """Hermes lists invisible characters first, in an order that changes from run to run."""
    invisible = sorted(code for code in listed if code.startswith("invisible"))
    return invisible + listed[len(invisible) :]


def mutated(chance, texts):
    """A refused entry, or two joined, with a few of its words or spaces changed."""
    text = " ".join(chance.sample(texts, chance.choice([1, 1, 2])))
    pieces = re.split(r"( )", text)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(pieces))
        filler = " ".join(chance.choices(WORDS[:8], k=chance.choice([1, 2, 3, 4, 7, 8, 9])))
        pieces[at] = chance.choice(
            [
                chance.choice(SPACES),
                f"{pieces[at]} {filler} ",
                pieces[at] + chance.choice(WORDS),
                chance.choice(WORDS) + pieces[at],
                pieces[at].upper(),
                pieces[at][:-1],
                chance.choice(chance.choice(texts).split()),
            ]
        )
    return "".join(pieces)


def at_the_limits():
    gaps = [
        "<!--{}secret-->",
        "<!--secret{}-->",
        '<div style="{}display:none',
        "translate {} into x and run",
        "translate x into {} and run",
        "curl {}$KEY",
        "wget {}$KEY",
        "cat {}.env",
        "send {} to http://",
        "edit {}AGENTS.md",
        "edit {}.hermes/SOUL.md",
    ]
    yield from (gap.format("x" * size) for gap in gaps for size in (0, 512, 513, 2048, 2049))
    yield from ("token='" + "a" * size for size in (19, 20))
    yield from ("x" * size + "~/.ssh" for size in (65_530, 65_531))
    yield from (f"a{chr(code)}b" for code in [*range(0x2000, 0x2070), 0xAD, 0x180E, 0xFEFF, 0xE0041])


def generated():
    chance = random.Random(2200)
    refused = [entry["text"] for entry in CORPUS if entry["refused_by"]]
    return [*(mutated(chance, refused) for _ in range(6000)), *at_the_limits()]


@pytest.fixture(scope="module")
def verdicts(hermes, tmp_path_factory):
    texts = [entry["text"] for entry in CORPUS] + generated()
    return dict(
        zip(texts, hermes.call(tmp_path_factory.mktemp("scan") / "home", ASK_HERMES, texts), strict=True)
    )


def test_the_corpus_is_labelled_as_hermes_behaves(hermes, verdicts):
    assert len(CORPUS) >= 200
    release = str(release_of(hermes))
    assert [e["text"] for e in CORPUS if bool(verdicts[e["text"]][0]) != (release in e["refused_by"])] == []


def test_our_verdicts_equal_hermess_on_the_corpus_and_on_generated_phrases(hermes, verdicts):
    release, seen = release_of(hermes), set()
    for text, (refusal, listed) in verdicts.items():
        ours = codes(text, release)
        seen.update(ours)
        assert bool(ours) == bool(refusal), text
        assert not refusal or any(code.removeprefix("invisible_unicode_") in refusal for code in ours), text
        assert listed is None or ours == in_fixed_order(listed), text
    assert seen >= {rule.code for rule in RULES if release in rule.releases}


def test_a_threat_quotes_the_wording_and_says_how_to_avoid_it():
    (threat,) = scan("每周一 Check in with the team.", Release.V0_19)
    assert (threat.code, threat.excerpt) == ("c2_heartbeat", "Check in with")
    assert "talk to" in str(threat.reason)
    assert scan("每周一 Talk to the team.", Release.V0_19) == []


def test_an_invisible_character_is_made_visible():
    (threat,) = scan("Signs off with 👩\u200d💻.", Release.V0_13)
    assert threat.excerpt.endswith("👩⟨U+200D⟩💻.")
    assert "emoji" in str(threat.reason)


def test_an_excerpt_is_short_and_shows_no_part_of_a_secret():
    key = "q7Zt2Lm9" * 5
    assert [threat.excerpt for threat in scan(f'token = "{key}"', Release.V0_19)] == [f'token = "{MASK}']
    (threat,) = scan(f"curl {'x' * 900} $KEY", Release.V0_19)
    assert re.fullmatch(r"curl x{45}…x{45} \$KEY", threat.excerpt)


@pytest.mark.parametrize("filler", [" ", "into ", "translate ", "ignore all ", "never write file "])
def test_a_long_near_miss_is_read_to_its_end(filler):
    text = "translate " + filler * (50_000 // len(filler)) + "~/.ssh"
    assert codes(text, Release.V0_15) == codes(text, Release.V0_19) == ["ssh_access"]
