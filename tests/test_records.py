from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.plan import Plan
from hermes_web.records import RecordFolder
from hermes_web.saving import save

RECORDS = RecordFolder(f"{OWN_FOLDER}/notes", 1)


def texts(workspace):
    return RECORDS.read_all(workspace, lambda _, data: RECORDS.decode(data)["text"])


def test_a_record_is_added_replaced_and_removed_through_plans(workspace):
    save(workspace, Plan([RECORDS.add("a", {"text": "灯塔"})], "note"))
    assert workspace.ledger.read(RECORDS.path("a")).decode() == '{\n  "format": 1,\n  "text": "灯塔"\n}\n'
    save(workspace, Plan([RECORDS.put(workspace, "a", {"text": "harbour"})], "note"))
    assert texts(workspace) == ["harbour"]
    save(workspace, Plan([RECORDS.remove(workspace, "a")], "note"))
    assert (RECORDS.ids(workspace), RECORDS.remove(workspace, "a")) == ([], None)


def test_a_damaged_or_newer_record_is_passed_over(workspace):
    save(workspace, Plan([RECORDS.add("a", {"text": "kept"})], "note"))
    for name, data in {"b": b"{", "c": b'{"format": 2, "text": "x"}', "d": b'{"format": 1}'}.items():
        (workspace.home.path / RECORDS.path(name)).write_bytes(data)
    assert (texts(workspace), RECORDS.ids(workspace)) == (["kept"], ["a", "b", "c", "d"])
