"""Our own small JSON files. Each is one object, stamped with the version of its format."""

import json
from collections.abc import Mapping
from typing import Any

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError)
"""What `decode` raises, and what comes of using fields that someone has edited by hand."""


def encode(version: int, fields: Mapping[str, object]) -> bytes:
    """For the data folder, where nobody reads it."""
    return json.dumps({"format": version, **fields}).encode()


def encode_readable(version: int, fields: Mapping[str, object]) -> bytes:
    """For the home, where it shows in differences and is merged by line."""
    return f"{json.dumps({'format': version, **fields}, ensure_ascii=False, indent=2)}\n".encode()


def decode(version: int, data: bytes | None) -> dict[str, Any]:
    """The fields, without the stamp. Raises `ValueError` if the data is damaged or of another version."""
    try:
        fields = json.loads(data or b"")
    except RecursionError as error:
        raise ValueError("The data is nested too deeply.") from error
    if not isinstance(fields, dict) or fields.pop("format", None) != version:
        raise ValueError(f"The data is not of format {version}.")
    return fields
