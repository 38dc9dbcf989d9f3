"""The modules of hermes-web that the plugin runs too. The installer copies them, so each rule exists once."""

import json
import re
from pathlib import Path

import hermes_web
from hermes_web.plugin.recall import LIBRARY
from hermes_web.text import fold

MODULES = (
    "message.py",
    "text/__init__.py",
    "text/fingerprint.py",
    "text/fold.py",
    "text/scrub.py",
    "text/secret_checks.py",
    "text/secret_rules.py",
    "text/secrets.py",
    "text/withholding.py",
)
"""They may import only the standard library and each other."""
_OWN_IMPORT = re.compile(rb"^from hermes_web\.", re.MULTILINE)


def files() -> dict[str, bytes]:
    """Return each file by its path in the plugin's folder, with imports that work there."""
    source = Path(hermes_web.__file__).parent
    copies = {name: _OWN_IMPORT.sub(b"from ..", (source / name).read_bytes()) for name in MODULES}
    return {f"{LIBRARY}/{name}": data for name, data in {"__init__.py": b"", **copies}.items()}


def han_table() -> dict[str, bytes]:
    """Return the table that stands in for OpenCC, by its path. It is too slow to make for a status."""
    return {f"{LIBRARY}/text/{fold.HAN_TABLE}": json.dumps(fold.han_table(), ensure_ascii=False).encode()}
