"""Homes and profiles: creating a first home, and copying an entry or a skill to another profile."""

from dataclasses import replace

from hermes_web.errors import Conflict, Invalid
from hermes_web.fs import make_folder
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.workspace import Finding, Workspace
from memory import queries, service
from memory.stores import Store
from skills import files, layout, sharing
from skills.sharing import Package
from skills.skill import Skill


def create_home(workspace: Workspace) -> None:
    """Make a home for someone who has not run Hermes yet. Hermes adds the rest when it first runs."""
    if workspace.log.last_recorded() and not workspace.home.path.is_dir():
        raise Conflict(
            msg("This home has a history, so perhaps its disk is not mounted. Bring it back instead.")
        )
    make_folder(workspace.home.memories)
    workspace.ledger.catch_up()


def find_entry(source: Workspace, store: Store, wanted: str) -> str:
    """Return the text of the entry that `wanted` names."""
    return queries.match(store, service.read_for_edit(source, store)[1], wanted)


def copy_entry(source: Workspace, text: str, target: Workspace, store: Store) -> Plan:
    """Return the plan, for the target's ledger, that adds the entry."""
    _require_another(source, target)
    return replace(service.add_entry(target, store, text), action="copy")


def copy_skill(
    source: Workspace, skill: Skill, target: Workspace, *, name: str = "", overwrite: bool = False
) -> tuple[Plan, list[Finding]]:
    """Return the plan for the target's ledger, checked as an import is, and the files that stay behind."""
    _require_another(source, target)
    held = files.read_all(source, skill)
    package = Package(skill.folder_name, {layout.MAIN if p == skill.main else p: held[p] for p in held})
    reviews = sharing.review(target, [package], name, skill.category)
    plan = replace(sharing.import_plan(target, reviews, overwrite=overwrite), action="copy")
    return plan, [Finding("warning", "not_copied", reason) for reason in files.left_out(skill).values()]


def _require_another(source: Workspace, target: Workspace) -> None:
    if source.home == target.home:
        raise Invalid(
            msg("It is in the profile “%(name)s” already. Choose another.", name=target.home.profile)
        )
