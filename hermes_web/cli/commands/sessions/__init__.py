"""`hermes-web sessions`"""

from hermes_web.cli.groups import CommandsInModules

command = CommandsInModules(
    __name__,
    ["reading", "deleting", "assisting"],
    help="Search, read, export and delete conversations.\n\nID is a conversation's id, or the start of it.",
)
