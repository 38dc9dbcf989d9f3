"""The tools for skills, by level: the list, one SKILL.md, one other file."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from hermes_web.mcp.policy import showing, skill_access, writing
from hermes_web.mcp.tool import PAGE_CHARS, Caller, Json, Offset, Tool, page
from hermes_web.text.encoding import for_editor
from skills import files, layout, queries

_MOST_FILES = 100

Wanted = Annotated[str, Field(description="The skill's name or path.")]
File = Annotated[str, Field(description="A path inside the skill, such as references/api.md.")]


def skills_list(
    caller: Caller,
    category: Annotated[str, Field(description="Only this category. Empty for all.")] = "",
    offset: Offset = 0,
) -> Json:
    """List the skills (stored procedures) by name and description. Open one with skill_read."""
    found = queries.select(skill_access.offered(caller.workspace), category=category)
    listed: Iterator[Json] = (
        {
            "path": skill.path,
            "name": showing.clipped(skill.name, layout.MAX_NAME),
            "description": showing.clipped(skill.description, layout.MAX_DESCRIPTION),
            "pinned": skill.usage.pinned,
        }
        for skill in found
    )
    return {"total": len(found), **page("skills", listed, offset)}


def skill_read(caller: Caller, skill: Wanted, file: File = layout.MAIN, offset: Offset = 0) -> Json:
    """Read a skill's SKILL.md with the list of its other files, or one of those files."""
    found = skill_access.offered_skill(caller.workspace, skill)
    # Masked as a whole, since half of a key is no longer recognised as one.
    whole = for_editor(skill_access.text_file(caller.workspace, found, file))
    text, end = caller.workspace.redactor.mask(whole), offset + PAGE_CHARS
    answer: Json = {"path": found.path, "file": file, "text": text[offset:end]}
    if file == found.main and not offset:
        others = [other.path for other in files.listing(found)[1:] if other.is_kept]
        answer |= {"files": others[:_MOST_FILES], "total_files": len(others)}
    return answer | {"next_offset": end if end < len(text) else None}


def skill_create(
    caller: Caller,
    name: Annotated[str, Field(description="Lower-case letters, digits and hyphens.")],
    text: Annotated[
        str,
        Field(description="All of SKILL.md: YAML front matter with name and description, then the steps."),
    ],
    category: Annotated[str, Field(description="The folder to put it in. Empty for none.")] = "",
) -> Json:
    """Create a skill. Look at skills_list first: patching a similar one is better than a second copy."""
    return caller.submit(writing.create_skill(caller.workspace, name, text, category))


def skill_patch(
    caller: Caller,
    skill: Wanted,
    old_text: Annotated[str, Field(description="A passage that occurs exactly once, copied exactly.")],
    new_text: Annotated[str, Field(description="What takes its place. Empty deletes it.")],
    file: File = layout.MAIN,
) -> Json:
    """Replace one passage in a file of a skill. Choose a passage without a masked secret in it."""
    return caller.submit(writing.patch_skill(caller.workspace, skill, file, old_text, new_text))


TOOLS = (
    Tool(skills_list),
    Tool(skill_read),
    Tool(skill_create, writes=True),
    Tool(skill_patch, writes=True, destroys=True),
)
