"""`hermes-web skills`. Each module here lists its subcommands in `COMMANDS`."""

from importlib import import_module
from pkgutil import iter_modules

import click

command = click.Group(
    "skills",
    [
        found
        for module in iter_modules(__path__)
        for found in import_module(f"{__name__}.{module.name}").COMMANDS
    ],
    help="Read, edit, version, curate and share skills.\n\n"
    "SKILL is a skill's path below skills/, or its name if no other skill has it.",
)
