"""Brings the translation catalogues up to date with the source. Needs no gettext."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

import polib
from django.utils.translation.template import templatize

from hermes_web.cli import help as command_help
from hermes_web.cli.root import root

ROOT = Path(__file__).resolve().parents[1]
CATALOGUES = sorted((ROOT / "hermes_web" / "locale").glob("*/LC_MESSAGES/django.po"))

_PACKAGES = ("hermes_web", "memory", "sessions", "skills")
_SINGULAR, _PLURAL = ("msg", "tr", "gettext", "gettext_lazy", "_"), ("msg_n", "tr_n", "ngettext")
_LITERAL = r"""u?'(?:[^'\\]|\\.)*'|u?"(?:[^"\\]|\\.)*\""""
_TEMPLATE_CALL = re.compile(rf"\b(?:n?gettext|_)\(({_LITERAL})(?:, ({_LITERAL}))?")


def extract() -> dict[str, tuple[str, str]]:
    """Each English text, with its plural (or "") and the first file that uses it."""
    found: dict[str, tuple[str, str]] = {}
    sources = [file for package in _PACKAGES for file in sorted((ROOT / package).rglob("*.py"))]
    for file in [*sources, *sorted((ROOT / "templates").rglob("*.html"))]:
        read = _from_python if file.suffix == ".py" else _from_template
        for text, plural in read(file.read_text(encoding="utf-8")):
            found.setdefault(text, (plural, file.relative_to(ROOT).as_posix()))
    for text in command_help.texts(root):
        found.setdefault(text, ("", "hermes_web/cli/help.py"))
    return found


def update(path: Path) -> int:
    """Returns how many texts lack a translation."""
    old = polib.pofile(str(path))
    known = {entry.msgid: entry for entry in old}
    new = polib.POFile(wrapwidth=0)
    new.metadata = old.metadata
    for text, (plural, file) in extract().items():
        entry = known.get(text) or polib.POEntry(msgid=text, msgstr_plural={0: ""} if plural else {})
        entry.msgid_plural, entry.occurrences = plural, [(file, "")]
        new.append(entry)
    new.save(str(path))
    return len(new.untranslated_entries())


def _from_python(source: str) -> Iterator[tuple[str, str]]:
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        texts = [str(argument.value) for argument in call.args[:2] if isinstance(argument, ast.Constant)]
        name = call.func.id if isinstance(call.func, ast.Name) else ""
        if texts and name in (*_SINGULAR, *_PLURAL):
            yield texts[0], texts[1] if name in _PLURAL else ""


def _from_template(source: str) -> Iterator[tuple[str, str]]:
    for text, plural in _TEMPLATE_CALL.findall(templatize(source)):
        yield ast.literal_eval(text), ast.literal_eval(plural) if plural else ""


if __name__ == "__main__":
    for catalogue in CATALOGUES:
        print(f"{catalogue.relative_to(ROOT)}: {update(catalogue)} to translate")
