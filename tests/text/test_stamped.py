import pytest

from hermes_web.text import stamped


@pytest.mark.parametrize("encode", [stamped.encode, stamped.encode_readable])
def test_fields_come_back_without_the_stamp(encode):
    assert stamped.decode(2, encode(2, {"text": "乌龙茶"})) == {"text": "乌龙茶"}


@pytest.mark.parametrize(
    "data", [None, b"", b"\xff", b"[]", b"{}", b'{"format": 3}', b"[" * 5000], ids=range(7)
)
def test_damage_and_other_versions_are_one_kind_of_error(data):
    with pytest.raises(ValueError, match=r"."):
        stamped.decode(2, data)
