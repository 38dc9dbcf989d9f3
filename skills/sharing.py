"""Exporting a skill as a zip, and importing one after a review."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hermes_web.errors import Conflict, Invalid
from hermes_web.hermes import version
from hermes_web.history import allowlist
from hermes_web.history.disk import Content
from hermes_web.history.formats import as_text
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import Message, msg
from hermes_web.text import encoding
from hermes_web.workspace import Workspace
from skills import content, files, layout, library, repair, service, summary, switches
from skills.packages import Package, as_zip
from skills.skill import Skill
from skills.validate import Problem


@dataclass(frozen=True)
class Export:
    file_name: str
    data: bytes
    files: Sequence[str]
    left_out: Mapping[str, Message]


@dataclass(frozen=True)
class Review:
    """What importing one package would do."""

    name: str
    description: str
    path: str
    files: Mapping[str, Content]
    left_out: Sequence[str]
    problems: Sequence[Problem]
    replaces: Skill | None

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.level == "error"]

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "path": self.path,
            "files": [
                {"path": p, "size": len(c.data), "executable": c.executable} for p, c in self.files.items()
            ],
            "left_out": list(self.left_out),
            "problems": [problem.as_json() for problem in self.problems],
            "replaces": self.replaces.path if self.replaces else None,
        }


def secrets_in(workspace: Workspace, skill: Skill) -> list[Problem]:
    workspace.redactor.require_credentials()
    held = files.read_all(workspace, skill)
    return [
        problem
        for path in held
        for problem in content.find_secrets(path, _legible(held[path].data), workspace.redactor.find)
    ]


def export(workspace: Workspace, skill: Skill, *, with_secrets: bool = False) -> Export:
    """One folder, named as the skill is, with SKILL.md at its top: the agentskills.io layout."""
    if not with_secrets and (found := secrets_in(workspace, skill)):
        raise Invalid(
            msg(
                "%(name)s seems to hold a secret (%(places)s). Take it out, or choose to export it anyway.",
                name=skill.name,
                places=", ".join(f"{problem.file}:{problem.line}" for problem in found[:5]),
            ),
            problems=[problem.as_json() for problem in found],
        )
    name = skill.name if re.fullmatch(r"\w[\w .-]{0,63}", skill.name) else layout.slug(skill.folder_name)
    held = files.read_all(workspace, skill)
    data = as_zip({f"{name}/{layout.MAIN if path == skill.main else path}": held[path] for path in held})
    return Export(f"{name}.zip", data, list(held), files.left_out(skill))


def review(
    workspace: Workspace, packages: Sequence[Package], name: str = "", category: str = ""
) -> list[Review]:
    """`name` imports a single skill under another name."""
    if name and len(packages) > 1:
        raise Invalid(msg("Several skills cannot share one name. Choose one of them, or leave the name out."))
    found, release = library.load(workspace), version.detect(workspace.home)
    reviews = []
    for package in packages:
        given = package.files[layout.MAIN]
        data = repair.mend(given.data, name or package.folder_name)
        problems = []
        if data != given.data:
            message = msg("Hermes would misread the header or the encoding, so it is repaired on the way in.")
            problems.append(Problem("info", "repaired", message))
        own = summary.describe(data, package.folder_name, release).name
        folder = layout.valid_name(name) if name else layout.slug(own, package.folder_name)
        if name and name != own:
            data = service.with_name(data, folder)
        about = summary.describe(data, folder, release)
        held = {**package.files, layout.MAIN: Content(data, False)}
        # An empty file is a failed download or export, not a skill.
        problems += [replace(p, level="error") if p.code == "no_body" else p for p in about.problems]
        for path, file in held.items():
            problems += [
                *content.too_large(path, len(file.data)),
                *content.check(path, _legible(file.data), held),
            ]
        rival = next(iter(found.named(about.name) or found.named(folder)), None)
        path = rival.path if rival else layout.place(category, folder, found.categories)
        ordered = dict(sorted(held.items(), key=lambda item: (item[0] != layout.MAIN, item[0])))
        left_out = tuple(map(allowlist.printable, package.left_out))
        reviews.append(Review(about.name, about.description, path, ordered, left_out, problems, rival))
    return reviews


def import_plan(workspace: Workspace, reviews: Sequence[Review], *, overwrite: bool = False) -> Plan:
    found, edits = library.load(workspace), []
    if len({posixpath.basename(item.path) for item in reviews}) < len(reviews):
        raise Conflict(msg("Two of these skills have the same name. Import them one at a time."))
    for item in reviews:
        if item.errors:
            raise Invalid(
                msg("%(name)s was not imported. %(problem)s", name=item.name, problem=item.errors[0].message)
            )
        if not item.replaces:
            service.require_free(workspace, found, item.path, item.name)
            edits += [
                Edit(layout.in_home(f"{item.path}/{p}"), None, c.data, c.executable)
                for p, c in item.files.items()
            ]
        elif overwrite:
            edits += _replacing(workspace, item.replaces, item.files)
        else:
            raise Conflict(
                msg(
                    "There is a skill at %(path)s already. "
                    "Import under another name, or choose to replace it.",
                    path=item.path,
                ),
                path=item.path,
            )
    return Plan([*edits, *switches.stating(workspace, {item.name: "active" for item in reviews})], "import")


def _replacing(workspace: Workspace, skill: Skill, wanted: Mapping[str, Content]) -> list[Edit]:
    if skill.link and skill.is_versioned:
        raise service.behind_link(skill)
    held, edits = files.read_all(workspace, skill), []
    for path in sorted({*held, *wanted}):
        old, new = held.get(path), wanted.get(path)
        place = files.target(skill, path)
        edits.append(
            Edit(place, old.data if old else None, new.data if new else None, new.executable if new else None)
        )
    return edits


def _legible(data: bytes) -> str:
    """Text in another encoding can hold a secret too. An image has nothing to read."""
    text = as_text(data)
    if text is None and data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return encoding.readings(data)[0].text
    return text or ("" if b"\0" in data else data.decode(errors="replace"))
