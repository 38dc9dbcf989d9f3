"""What the arguments of Hermes's writing tools ask for (checked against 0.13 to 0.19)."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

TOOLS = ("memory", "skill_manage", "write_file", "patch")
STORES = {"memory": "memories/MEMORY.md", "user": "memories/USER.md"}
DELIMITER = "\n§\n"
_SECTION = re.compile(r"^\*\*\* *(Update|Add|Delete|Move) File: *(.+?) *$|^\*\*\* *End Patch", re.MULTILINE)

Arguments = Mapping[str, Any]


class Operation(NamedTuple):
    """One step of a memory call."""

    action: str
    old_text: str
    content: str


class FileEdit(NamedTuple):
    action: str
    """`write`, `patch`, `delete`, or `unknown` if the result cannot be foreseen."""
    path: str
    new: str = ""
    old: str = ""
    everywhere: bool = False

    def applied(self, text: str | None) -> str | None:
        """Return the text after this edit. Raises `ValueError` if only Hermes's loose matching could tell."""
        if self.action in ("write", "delete"):
            return self.new if self.action == "write" else None
        if self.action != "patch" or text is None or not self.old or self.old not in text:
            raise ValueError("The result cannot be foreseen.")
        return text.replace(self.old, self.new, -1 if self.everywhere else 1)


def is_web_tool(name: str) -> bool:
    return name.startswith(("web_", "browser_")) or name == "x_search"


def store_of(arguments: Arguments) -> str | None:
    """Return the path of the store that a memory call targets, or None for an unknown target."""
    return STORES.get(_text(arguments, "target") or "memory")


def operations(arguments: Arguments) -> list[Operation]:
    """Return the steps of a memory call, whether it is a batch or a single one."""
    batch = arguments.get("operations")
    steps = [s for s in batch if isinstance(s, Mapping)] if batch and isinstance(batch, list) else [arguments]
    found = (Operation(*(_text(step, key).strip() for key in Operation._fields)) for step in steps)
    return [step for step in found if step.action in ("add", "replace", "remove")]


def parse_entries(text: str) -> list[str]:
    pieces = (piece.strip() for piece in re.sub("\r\n?", "\n", text).split(DELIMITER))
    return list(dict.fromkeys(filter(None, pieces)))


def replacements(entries: Sequence[str], steps: Sequence[Operation]) -> dict[str, str]:
    """Map each text that a memory call put in an entry's place to the entry that it began as."""
    found: dict[str, str] = {}
    for step in steps:
        named = [entry for entry in entries if step.old_text in entry]
        if step.action == "replace" and len(named) == 1:
            found[step.content] = found.pop(named[0], named[0])
        entries = replay(entries, [step]) or []
    return found


def replay(entries: Sequence[str], steps: Sequence[Operation]) -> list[str] | None:
    """Return the entries after a memory call, or None if Hermes would not find the entry that it names."""
    result = list(entries)
    for action, old_text, content in steps:
        if action == "add":
            result.append(content)
            continue
        matches = {entry for entry in result if old_text and old_text in entry}
        if len(matches) != 1 or (action == "replace" and not content):
            return None
        result = [(content if action == "replace" else "") if e in matches else e for e in result]
    return parse_entries(DELIMITER.join(result))


def skill_edit(arguments: Arguments) -> FileEdit:
    """Return the edit of a `skill_manage` call.

    Its path is within the skill's folder, and empty for all of it.
    """
    action, file = _text(arguments, "action"), _text(arguments, "file_path") or "SKILL.md"
    if action in ("create", "edit"):
        return FileEdit("write", "SKILL.md", _text(arguments, "content"))
    if action == "write_file":
        return FileEdit("write", file, _text(arguments, "file_content"))
    if action == "patch":
        return _replacement(file, arguments)
    if action in ("delete", "remove_file"):
        return FileEdit("delete", "" if action == "delete" else file)
    return FileEdit("unknown", file)


def file_edits(tool: str, arguments: Arguments) -> list[FileEdit]:
    """Return the edits of a `write_file` or `patch` call, with the paths as the model gave them."""
    if tool == "write_file":
        return [FileEdit("write", _text(arguments, "path"), _text(arguments, "content"))]
    if arguments.get("mode") == "patch":
        return list(_parse_multi_file_patch(_text(arguments, "patch")))
    return [_replacement(_text(arguments, "path"), arguments)]


def in_home(home: Path, given: str) -> str | None:
    """Make an absolute path relative to the home. Return None if it leads elsewhere."""
    try:
        path = Path(os.path.normpath(Path(given).expanduser()))
        if path.is_absolute():
            for candidate, root in ((path, home), (path.resolve(), home.resolve())):
                if candidate.is_relative_to(root):
                    return candidate.relative_to(root).as_posix()
    except (OSError, RuntimeError, ValueError):
        pass
    return None


def outcome(result: object) -> Arguments | None:
    """Return the tool's answer, or None if the call failed, was held for approval or had nothing to do."""
    try:
        answer = json.JSONDecoder().raw_decode(result)[0] if isinstance(result, str) else result
    except (ValueError, RecursionError):
        return None
    if not isinstance(answer, dict) or answer.get("error") or answer.get("staged"):
        return None
    wrote = answer.get("success", "bytes_written" in answer)
    return answer if wrote and not _text(answer, "message").startswith("Entry already exists") else None


def _text(arguments: Arguments, key: str) -> str:
    value = arguments.get(key)
    return value if isinstance(value, str) else ""


def _replacement(path: str, arguments: Arguments) -> FileEdit:
    new, old = _text(arguments, "new_string"), _text(arguments, "old_string")
    return FileEdit("patch", path, new, old, bool(arguments.get("replace_all")))


def _parse_multi_file_patch(patch: str) -> Iterator[FileEdit]:
    pieces = _SECTION.split(patch)[1:]
    for verb, path, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if verb == "Add":
            yield FileEdit("write", path, _hunk_side(body, "-"))
        elif verb == "Delete":
            yield FileEdit("delete", path)
        elif verb == "Move":
            yield from (FileEdit("unknown", end.strip()) for end in path.split("->"))
        elif verb == "Update":
            for hunk in filter(str.strip, re.split(r"^@@.*", body, flags=re.MULTILINE)):
                yield FileEdit("patch", path, _hunk_side(hunk, "-"), _hunk_side(hunk, "+"))


def _hunk_side(hunk: str, without: str) -> str:
    lines = (line for line in hunk.split("\n") if line and line[0] not in (without, "\\"))
    return "\n".join(line[1:] if line[0] in "+- " else line for line in lines)
