"""Skill files for the history engine: merged by header key and by line, and checked before a save."""

import hashlib
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from hermes_web.errors import Invalid
from hermes_web.hermes import version
from hermes_web.hermes.home import Home
from hermes_web.history.allowlist import SKILL_LOCKS
from hermes_web.history.formats import Format, as_text
from hermes_web.history.plan import Plan, Revision
from hermes_web.message import msg
from hermes_web.text import diff
from hermes_web.text.encoding import for_editor, from_editor
from hermes_web.text.merge import Referee, merge_keyed, merge_lines
from skills import header, layout, usage
from skills.header import Problem

_AUTHORING_ACTIONS = ("edit", "create")


class SkillFormat(Format):
    """Tells the ledger how to merge and validate the files below skills/."""

    def __init__(self, home: Home, folder: Path) -> None:
        self._home, self._folder = home, folder

    def after_write(self, paths: Sequence[str]) -> None:
        from skills import records  # Slow to load, and no reading command needs it.

        records.update_origins(self._home, self._folder, paths)

    def matches(self, path: str) -> bool:
        return path.startswith(f"{layout.ROOT}/") and path != usage.PATH

    def lock_path(self, path: str) -> str | None:
        """Return the lock of the file's skill, if this Hermes has such locks. Checked on a fork of 0.22."""
        root, file = self._home.path, PurePosixPath(path)
        if not (root / SKILL_LOCKS).is_dir() and version.detect(self._home) < version.Release.V0_22:
            return None
        folders = [up for up in file.parents[:-2] if up.name not in layout.SUPPORT_FOLDERS] or [file.parent]
        holding = (up for up in folders if up / layout.MAIN == file or (root / up / layout.MAIN).is_file())
        name = next(holding, folders[0]).name
        return f"{SKILL_LOCKS}/{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()}.lock"

    def merge(
        self, base: bytes | None, ours: bytes, theirs: bytes, referee: Referee, rewordings: Mapping[str, str]
    ) -> bytes:
        sides = (base or b"", ours, theirs)
        if any(as_text(side) is None for side in sides):
            return super().merge(base, ours, theirs, referee, rewordings)
        # Hermes's patch turns CRLF into LF, which must not count as a change to every line.
        original, a, b = map(for_editor, sides)
        merge = _merge_main if posixpath.basename(referee.path) == layout.MAIN else merge_lines
        return from_editor(merge(original, a, b, referee), theirs)

    def validate(self, revision: Revision, plan: Plan) -> None:
        """Hold new writing to Hermes's rules. What is restored, synced or moved stays as it was."""
        *folders, name = revision.path.split("/")
        is_main = name == layout.MAIN and not set(folders[2:-1] + folders[3:]) & set(layout.SUPPORT_FOLDERS)
        if not is_main or revision.after is None or plan.action not in _AUTHORING_ACTIONS:
            return
        text = as_text(revision.after)
        if text is None:
            raise Invalid(msg("SKILL.md must be UTF-8 text. Save it as UTF-8 and try again."))
        problems = as_draft(header.validate(text, folders[-1]), text, revision.before)
        if errors := [problem for problem in problems if problem.blocks]:
            raise Invalid(
                msg(
                    "Not saved. Line %(line)s: %(problem)s",
                    line=errors[0].line or 1,
                    problem=errors[0].message,
                ),
                problems=[problem.as_json() for problem in errors],
            )


def as_draft(problems: list[Problem], text: str, before: bytes | None) -> list[Problem]:
    """Raise each problem that blocks a save to an error. A file that is too long may be saved shorter."""
    shrinks = header.char_count(text) <= header.char_count(as_text(before or b"") or "")
    problems = [replace(p, blocks=False) if p.code == "too_long" and shrinks else p for p in problems]
    return [replace(problem, level="error") if problem.blocks else problem for problem in problems]


def _merge_main(base: str, ours: str, theirs: str, referee: Referee) -> str:
    """Merge a SKILL.md's header by key, so that changes to neighbouring lines do not conflict."""
    parts = [_split_header(text) for text in (base, ours, theirs)]
    if not all(keys for keys, _ in parts):
        return merge_lines(base, ours, theirs, referee)
    (keys, rest), (our_keys, our_rest), (their_keys, their_rest) = parts
    merged = merge_keyed(keys, our_keys, their_keys, referee)
    return "".join(merged) + merge_lines(rest, our_rest, their_rest, referee)


def _split_header(text: str) -> tuple[dict[str, str], str]:
    """Return the header's lines by key, and the text from the closing fence on.

    There are no keys if the header cannot be read or one is doubled.
    """
    parsed = header.parse(text)
    if parsed.form != "ok":
        return {}, text
    end = len(header.FENCE) + len(parsed.source) + 1
    blocks, key = {"": ""}, ""
    for line in diff.lines(text[:end]):
        if starts := header.key_of(line):
            if starts in blocks:
                return {}, text
            key = starts
        blocks[key] = blocks.get(key, "") + line
    return blocks, text[end:]
