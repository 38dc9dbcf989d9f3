import pytest

from hermes_web.stored.json_files import StateFile


def test_a_state_file_is_stamped_and_written_only_when_it_changes(tmp_path):
    file = StateFile(tmp_path / "state.json", 3)
    file.write({"name": "灯塔"})
    inode = file.path.stat().st_ino
    file.write({"name": "灯塔"})
    assert (file.read(), file.path.stat().st_ino) == ({"name": "灯塔"}, inode)
    assert file.path.read_bytes().startswith(b'{"format": 3, ')


@pytest.mark.parametrize(
    "data", [None, b"", b"[]", b'{"format": 4, "n": 1}', b'{"format": 3}', b"[" * 99_999], ids=range(6)
)
def test_a_missing_damaged_or_newer_file_reads_as_the_default(tmp_path, data):
    file = StateFile(tmp_path / "state.json", 3)
    if data is not None:
        file.path.write_bytes(data)
    assert file.read_or(lambda fields: fields["n"], "default") == "default"
