"""The `skills` commands that switch, pin, archive, restore and remove."""

import click

from hermes_web.cli.console import Console, writes
from hermes_web.errors import Invalid, NotFound
from hermes_web.message import msg
from skills import library, service, timeline
from skills.skill import Skill

_HELP = {
    "enable": "Let Hermes offer these skills again.",
    "disable": "Switch skills off in config.yaml. Their files stay.",
    "pin": "Keep the curator away from these skills.",
    "unpin": "Take the pin off these skills.",
    "archive": "Move skills to .archive, where Hermes does not load them.",
    "remove": "Delete skills. They stay in history, and `skills restore` brings them back.",
}
_names = click.argument("names", metavar="SKILL...", nargs=-1, required=True)


def _command(verb: str) -> click.Command:
    @click.command(verb, help=f"{_HELP[verb]}\n\n\b\nExample: hermes-web skills {verb} release-notes")
    @_names
    @writes
    def command(console: Console, names: tuple[str, ...]) -> None:
        found = library.load(console.workspace)
        skills = [found.find(name) for name in names]
        console.apply(service.VERBS[verb](console.workspace, skills))

    return command


@click.command()
@_names
@click.option("--category", help="For archived skills. Default: the category that each came from.")
@writes
def restore(console: Console, names: tuple[str, ...], category: str | None) -> None:
    """Bring back archived skills, or deleted ones.

    \b
    Example: hermes-web skills restore release-notes
    """
    workspace, found = console.workspace, library.load(console.workspace)
    present: list[Skill] = []
    deleted: list[timeline.DeletedSkill] = []
    for name in dict.fromkeys(names):
        try:
            present.append(found.find(name, archived=True))
        except NotFound:
            deleted.append(timeline.find_deleted(workspace, name))
    if deleted and (present or category is not None):
        raise Invalid(msg("Bring back deleted skills in a command of their own, without --category."))
    if deleted:
        chosen, notes = timeline.choose_among_namesakes(workspace, deleted)
        console.apply(timeline.bring_back(workspace, chosen), notes)
    else:
        console.apply(service.restore(workspace, present, category))


COMMANDS = (*map(_command, _HELP), restore)
