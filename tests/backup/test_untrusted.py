"""A backup that was cut short, altered or made to do harm is refused, and nothing changes."""

import hashlib
import io
import json
import stat
import zipfile
import zlib
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_web.backup import archive, restoring
from hermes_web.errors import Refusal
from hermes_web.history.objects import FILE, FOLDER, Node, encode_tree
from hermes_web.history.repo import MAIN, Repo
from tests.backup.homes import Place
from tests.support.fronts import Cli


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    place = Place(Cli(), folder / "home", folder / "data").furnish()
    place("backup", "create", folder / "backup.zip")
    with zipfile.ZipFile(folder / "backup.zip") as opened:
        members = {name: opened.read(name) for name in opened.namelist()}
    with place.workspace() as workspace:
        yield workspace, (folder / "backup.zip").read_bytes(), members


def zipped(members, *, vouched=True, link=None):
    """`vouched` makes the manifest fit, as someone who altered it on purpose would."""
    if vouched:
        listed = {
            name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
            for name, data in members.items()
            if name != "manifest.json"
        }
        members = {
            **members,
            "manifest.json": json.dumps({**json.loads(members["manifest.json"]), "members": listed}),
        }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as opened:
        for name, data in members.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (stat.S_IFLNK if name == link else stat.S_IFREG) << 16
            opened.writestr(info, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def verdict(workspace, data):
    """The refusal, or `None` if it is accepted. Then it must hold just what the home does."""
    file = workspace.home.path.parent / "given.zip"
    file.write_bytes(data)
    try:
        with archive.open_backup(workspace, file) as backup:
            assert not restoring.preview(workspace, backup).plan.edits
            assert backup.ledger.log.head() == workspace.log.head()
    except Refusal as refusal:
        return refusal
    finally:
        assert not list(workspace.folder.glob("backup-*"))
    return None


def mutated(data, edits):
    data = bytearray(data)
    for at, length, new in edits:
        at %= len(data) or 1
        data[at : at + length] = new
    return bytes(data)


_PLACE = st.integers(0, 2**32).map(lambda number: zlib.crc32(str(number).encode()))
_EDITS = st.lists(
    st.one_of(
        st.tuples(_PLACE, st.just(1), st.binary(min_size=1, max_size=1)),
        st.tuples(_PLACE, st.integers(0, 40), st.binary(max_size=8)),
    ),
    min_size=1,
    max_size=3,
)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["size", "sha256", "x"]), inner)
    ),
    max_leaves=5,
)


def test_the_sound_one_is_accepted(sound):
    assert verdict(sound[0], sound[1]) is None
    assert verdict(sound[0], zipped(sound[2])) is None


@settings(max_examples=40)
@given(_PLACE)
def test_one_that_is_cut_short_is_refused(sound, at):
    assert verdict(sound[0], sound[1][: at % len(sound[1])]).code == "invalid"


@settings(max_examples=200)
@given(_EDITS)
def test_changed_bytes_are_refused_or_make_no_difference(sound, edits):
    refusal = verdict(sound[0], mutated(sound[1], edits))
    assert refusal is None or refusal.code == "invalid"


@settings(max_examples=80)
@given(_EDITS)
def test_a_changed_history_is_refused_even_with_a_fitting_manifest(sound, edits):
    workspace, _, members = sound
    refusal = verdict(
        workspace, zipped({**members, "history.bundle": mutated(members["history.bundle"], edits)})
    )
    assert refusal is None or refusal.code == "invalid"


@settings(max_examples=60)
@given(st.sampled_from(["kind", "format", "created", "home", "members", "left_out"]), _JSON)
def test_a_manifest_of_any_shape_gets_an_answer(sound, key, value):
    workspace, _, members = sound
    manifest = json.dumps({**json.loads(members["manifest.json"]), key: value})
    refusal = verdict(workspace, zipped({**members, "manifest.json": manifest}, vouched=False))
    assert refusal or key in ("format", "home", "left_out")


@pytest.mark.parametrize("vouched", [False, True])
@pytest.mark.parametrize("name", ["files/SOUL.md", "files/.env", "../outside", "/absolute", "state.db"])
def test_an_altered_or_added_member_is_refused(sound, name, vouched):
    assert (
        verdict(sound[0], zipped({**sound[2], name: b"Be verbose.\r\n!"}, vouched=vouched)).code == "invalid"
    )


def test_a_link_a_huge_file_and_a_newer_format_are_refused(sound):
    workspace, _, members = sound
    assert verdict(workspace, zipped(members, link="files/SOUL.md")).code == "invalid"
    assert verdict(workspace, zipped({**members, "files/SOUL.md": bytes(17 << 20)})).code == "over_limit"
    newer = json.dumps({"kind": "hermes-web backup", "format": 3})
    assert "Upgrade" in str(verdict(workspace, zipped({"manifest.json": newer}, vouched=False)))


def _tree(repo, **nodes):
    return repo.store(encode_tree(nodes), "tree")


def _many(repo):
    node = Node(FILE, repo.store(b""))
    for _ in range(9):
        node = Node(FOLDER, _tree(repo, **dict.fromkeys("abcdefghij", node)))
    return _tree(repo, skills=node)


@pytest.mark.parametrize(
    ("build", "message", "cause"),
    [
        (lambda repo: _tree(repo, **{"SOUL.md": Node("120000", repo.store(b".env"))}), "", "a link"),
        (lambda repo: _tree(repo, **{"..": Node(FILE, repo.store(b""))}), "", "unsafe name"),
        (lambda repo: _tree(repo, **{".env": Node(FILE, repo.store(b""))}), "", "does not keep"),
        (
            lambda repo: _tree(repo, **{"SOUL.md": Node(FILE, repo.store(bytes(33 << 20)))}),
            "",
            "history.bundle",
        ),
        (_many, "", "too many files"),
        (_tree, "x\n\nChange-Id: ..%2F..\n", "malformed commit"),
    ],
)
def test_a_history_that_we_could_not_have_made_is_refused(sound, tmp_path, build, message, cause):
    with closing(Repo(tmp_path / "made.git")) as repo:
        repo.create()
        repo.advance(repo.store_commit(build(repo), None, message, 1), None)
        repo.run("bundle", "create", str(tmp_path / "bundle"), MAIN)
    members = {
        "manifest.json": sound[2]["manifest.json"],
        "history.bundle": (tmp_path / "bundle").read_bytes(),
    }
    assert cause in str(verdict(sound[0], zipped(members)))


def test_a_small_delta_that_asks_for_a_terabyte_never_reaches_git(sound):
    delta = b"\x01" + b"\x80" * 5 + b"\x20"
    pack = b"PACK\0\0\0\2\0\0\0\1" + bytes([0x70 | len(delta)]) + bytes(20) + zlib.compress(delta)
    bundle = f"# v2 git bundle\n{'0' * 40} {MAIN}\n\n".encode() + pack
    assert "too large" in str(verdict(sound[0], zipped({**sound[2], "history.bundle": bundle})))
