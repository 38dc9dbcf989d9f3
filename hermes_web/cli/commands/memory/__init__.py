"""`hermes-web memory`"""

from hermes_web.cli.groups import CommandsInModules

command = CommandsInModules(
    __name__,
    ["entries", "pins", "origins", "tidy", "shelves", "refused", "advising"],
    help="Read and edit MEMORY.md and USER.md.\n\nMATCH is an entry's id, or text that only it contains.",
)
