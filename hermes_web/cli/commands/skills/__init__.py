"""`hermes-web skills`"""

from hermes_web.cli.groups import CommandsInModules

command = CommandsInModules(
    __name__,
    ["reading", "editing", "managing", "past", "curating", "transfer", "matching", "assisting"],
    help="Read, edit, version, curate and share skills.\n\n"
    "SKILL is a skill's path below skills/, or its name if no other skill has it.",
)
