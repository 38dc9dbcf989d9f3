import pytest

from hermes_web.stored import json_files


@pytest.mark.parametrize("encode", [json_files.encode, json_files.encode_readable])
def test_fields_come_back_without_the_stamp(encode):
    assert json_files.decode(2, encode(2, {"text": "乌龙茶"})) == {"text": "乌龙茶"}


@pytest.mark.parametrize(
    "data", [None, b"", b"\xff", b"[]", b"{}", b'{"format": 3}', b"[" * 5000], ids=range(7)
)
def test_damage_and_other_versions_are_one_kind_of_error(data):
    with pytest.raises(ValueError, match=r"."):
        json_files.decode(2, data)
