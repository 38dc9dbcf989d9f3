import re

import pytest

from hermes_web import exports
from hermes_web.doctor import snapshot
from hermes_web.errors import Invalid
from hermes_web.history.revert import revert
from memory import queries, service, stores
from tests.support.cases import write
from tests.support.homes import KEY, MEMORY, USER, record, write_entries

PRIVATE = {
    f"The key is {KEY}": KEY,
    "身份证号 11010519491231002X": "11010519491231002X",
    "Card 4111 1111 1111 1111": "4111 1111",
    "手机 13812345678": "13812345678",
    "Mail mira@orchard.example": "mira@orchard.example",
    "住在杭州市西湖区文三路138号": "文三路138号",
}


def sections(text):
    return re.split(r"\n={72}\n\d\. .*\n={72}\n", text)[1:]


def test_the_four_sections_tell_the_truth(home, workspace):
    write(home, MEMORY, "\ufeffLikes tea.")
    workspace.ledger.run(service.repair_file(workspace, stores.find(workspace.home, "memory")))
    workspace.ledger.run(revert(workspace.ledger, record(workspace, "Likes tea.", "Wrong.")))
    workspace.ledger.run(snapshot.add_note("记事本加了 BOM，已修复。"))

    listing, check, entries, solved = sections(snapshot.build(workspace))

    assert re.search(r"^-rw\S+ +1 .* 10 .* MEMORY\.md$", listing, re.MULTILINE)
    assert "Hermes has no `doctor --check memory`" in check
    assert "✓ Memory files loaded successfully" in check
    assert "MEMORY.md (10/2,200 characters)\n[1] Likes tea." in entries
    for told in ("You repaired MEMORY.md", "byte-order mark", "You undid a change", "记事本加了 BOM"):
        assert told in solved


def test_secrets_and_personal_details_are_redacted_unless_chosen(home, workspace):
    write_entries(home, *PRIVATE, path=USER)
    workspace.ledger.run(snapshot.add_note(f"Removed {KEY}"))
    phone, mail = (queries.entry_id(USER, text) for text in list(PRIVATE)[3:5])

    def shown(**options):
        return [detail for detail in PRIVATE.values() if detail in snapshot.build(workspace, **options)]

    assert shown() == []
    assert shown(redact=False) == list(PRIVATE.values())
    assert shown(treatments={phone: "show"}) == ["13812345678"]
    assert "Mail" not in snapshot.build(workspace, treatments={mail: "omit"})


@pytest.mark.parametrize("path", [MEMORY, "config.yaml", ".env", "state.db"])
def test_an_export_cannot_be_saved_over_a_file_of_hermes(home, workspace, path):
    file = write(home, path, "precious")
    with pytest.raises(Invalid):
        exports.save(workspace, file, b"export")
    assert file.read_text() == "precious"


@pytest.mark.parametrize(("link", "path"), [("state.db", "state.db"), ("memories", MEMORY)])
def test_nor_over_one_that_a_link_keeps_on_another_disk(home, workspace, tmp_path, link, path):
    write(home, path, "precious")
    (home / link).rename(tmp_path / "elsewhere")
    (home / link).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(Invalid):
        exports.save(workspace, home / path, b"export")
    assert (home / path).read_text() == "precious"


@pytest.mark.parametrize(
    "text",
    [
        '{"format": 1, "time": "2026-03-01T09:00+00:00", "text": "Mended \\ud800"}',
        '{"format": 1, "time": "0001-01-01T00:00+14:00", "text": "Mended"}',
        "[" * 10_000 + "Mended",
    ],
    ids=["half a character", "year one", "deep"],
)
def test_a_note_that_was_spoilt_by_hand_still_appears(home, workspace, text):
    write(home, f"{snapshot.NOTES.folder}/one.json", text)
    (home / snapshot.NOTES.folder / "folder.json").mkdir()
    assert b"Mended" in snapshot.build(workspace).encode()


@pytest.mark.parametrize(
    ("language", "title", "note"),
    [
        ("en", "Hermes memory snapshot", "Note: "),
        ("zh-CN", "Hermes 记忆快照", "笔记："),
        ("zh-TW", "Hermes 記憶快照", "筆記："),
    ],
)
def test_the_page_and_the_command_write_it_in_the_readers_language(
    home, workspace, client, cli, monkeypatch, language, title, note
):
    write(home, MEMORY, f"\ufeffThe key is {KEY}")
    workspace.ledger.run(service.repair_file(workspace, stores.find(workspace.home, "memory")))
    workspace.ledger.run(snapshot.add_note("Saved it again."))
    monkeypatch.setenv("LANGUAGE", language)
    headers = {"Accept-Language": language}

    printed = cli("snapshot", "-o", "-").stdout
    token = re.search(r'name="confirmation"\s+value="(.*?)"', client.get("/snapshot/", headers=headers).text)[
        1
    ]
    downloaded = client.post("/snapshot/download", {"confirmation": token}, headers=headers).text

    assert printed.startswith(title)
    assert downloaded.startswith(title)
    assert snapshot.without_times(printed) == snapshot.without_times(downloaded)
    assert "[1] The key is " in printed
    assert f"{note}Saved it again." in printed
    assert KEY not in printed
    for english in (
        "Memory entries",
        "loaded successfully",
        "characters)",
        "You repaired",
        "byte-order mark",
    ):
        assert (english in printed) == (language == "en")
    assert cli.json("snapshot", "-o", "-").keys() == {"path", "text"}
