"""The skills that a client may use: those that Hermes offers its own agent."""

from hermes_web.errors import NotFound, Unreadable
from hermes_web.history.formats import as_text
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from skills import files, library
from skills.library import Library
from skills.skill import STATES, Skill


def offered(workspace: Workspace) -> list[Skill]:
    return [skill for skill in library.load(workspace).skills if skill.is_offered]


def offered_skill(workspace: Workspace, wanted: str) -> Skill:
    found = library.load(workspace)
    try:
        return Library([skill for skill in found.skills if skill.is_offered], ()).find(wanted)
    except NotFound:
        state = STATES[found.find(wanted).state]
        raise NotFound(
            msg("The skill %(name)s is not in use (%(state)s). Choose another.", name=wanted, state=state)
        ) from None


def text_file(workspace: Workspace, skill: Skill, file: str) -> bytes:
    data = files.read(workspace, skill, file)
    if as_text(data) is None:
        raise Unreadable(msg("%(file)s is not UTF-8 text, so it cannot be shown.", file=file))
    return data
