"""Repairs for what Hermes misses or misreads. Each keeps every word that the author wrote."""

import json
import posixpath
import re

from hermes_web.errors import Conflict, Refusal
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import msg
from hermes_web.text import encoding, yaml_text
from hermes_web.workspace import Workspace
from skills import files, header, layout
from skills.skill import Skill

_TEXT_PROBLEMS = {
    "encoding",
    "bom",
    "nul",
    "line_numbers",
    "yaml",
    "no_header",
    "unclosed_header",
    "not_mapping",
    "no_name",
    "no_description",
}
REPAIRABLE = _TEXT_PROBLEMS | {"flat", "file_name", "name_not_text"}
_PAIR = re.compile(r"([\w-]+)(?::[ \t\xa0\u3000]+|：\s*)(.*\S)\s*")


def plan(workspace: Workspace, skill: Skill) -> Plan:
    """Plan to repair a skill. The plan is empty if nothing can be repaired without the author."""
    codes = {problem.code for problem in skill.problems}
    if not skill.is_versioned or not codes & REPAIRABLE or "unreadable" in codes:
        return Plan(action="repair")
    old, data = skill.tracked(skill.main), files.read(workspace, skill, skill.main)
    folder = layout.in_home(skill.path)
    if skill.is_flat:
        is_stray = skill.main.lower() == layout.MAIN.lower()
        folder = layout.in_home(layout.valid_name(skill.name.lower())) if is_stray else folder[: -len(".md")]
    mended = repair_bytes(data, posixpath.basename(folder))
    if "bom" in codes:
        mended = mended.removeprefix(encoding.BOM.encode())
    new = f"{folder}/{layout.MAIN}"
    if new == old:
        return Plan([Edit(old, data, mended)] if mended != data else [], "repair")
    if skill.is_flat and workspace.ledger.read(new) is not None:
        raise Conflict(msg("%(path)s already exists. Rename or remove one of the two.", path=new))
    return Plan([Edit(old, data, None), Edit(new, None, mended)], "repair")


def offer(workspace: Workspace, skill: Skill) -> Plan | None:
    """Return the repair to offer, or None if there is none or it would be refused."""
    try:
        repair = plan(workspace, skill)
    except Refusal:
        return None
    return repair if repair.edits else None


def repair_bytes(data: bytes, folder_name: str) -> bytes:
    """Return the SKILL.md in UTF-8 and with a header that Hermes reads, as far as that can be done."""
    if header.decode(data) is not None:
        data = data.replace(b"\0", b"")
    else:
        codec = encoding.detect_encoding(data)
        if not codec or "\0" in (converted := data.decode(codec)):
            return data
        data = converted.removeprefix(encoding.BOM).encode()
    text = encoding.for_editor(data)
    if header.first_numbered_line(text, header.parse(text)):
        text = header.without_line_numbers(text)
    text = _with_header(text, folder_name)
    return encoding.from_editor(text, data) if header.parse(text).form == "ok" else data


def _with_header(text: str, folder_name: str) -> str:
    if text.lstrip().startswith(header.FENCE):
        text = _close_header(text.lstrip())
    parsed = header.parse(text)
    if parsed.form == "missing":
        return header.compose(folder_name, _default_description(text) or folder_name, text)
    if parsed.form != "unclosed":
        lines = parsed.source.split("\n")
        source = "\n".join(map(_quote_value, lines)) if parsed.form != "ok" else parsed.source
        text = header.FENCE + source + text[len(header.FENCE) + len(parsed.source) :]
    parsed = header.parse(text)
    if parsed.form != "ok":
        return text
    if not isinstance(parsed.fields.get("name"), str) or not parsed.text("name"):
        text = header.with_field(text, "name", folder_name)
    if not parsed.text("description") and _default_description(parsed.body):
        text = header.with_field(text, "description", _default_description(parsed.body))
    return text


def _close_header(text: str) -> str:
    if header.parse(text).form != "unclosed":
        return text
    if header.parse(f"{text}\n").form != "unclosed":
        return f"{text}\n"
    top, gap, rest = text.partition("\n\n")
    return f"{top}\n{header.FENCE}{gap}{rest}" if gap else text


def _quote_value(line: str) -> str:
    """Return the line, with its value in quotes if it cannot be read without them."""
    line = re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), line)
    pair = _PAIR.fullmatch(line)
    if not pair:
        return line
    for candidate in (line, f"{pair[1]}: {pair[2]}"):
        try:
            fields = yaml_text.load(candidate)
        except yaml_text.YamlError:
            continue
        if isinstance(fields, dict) and pair[1] in fields:
            return candidate
    return f"{pair[1]}: {json.dumps(pair[2], ensure_ascii=False)}"


def _default_description(body: str) -> str:
    return header.first_sentence(body)[: layout.MAX_DESCRIPTION]
