"""`hermes-web memory`. Each module here lists its subcommands in `COMMANDS`."""

from importlib import import_module
from pkgutil import iter_modules

import click

command = click.Group(
    "memory",
    [
        found
        for module in iter_modules(__path__)
        for found in import_module(f"{__name__}.{module.name}").COMMANDS
    ],
    help="Read and edit MEMORY.md and USER.md.\n\nMATCH is an entry's id, or text that only it contains.",
)
