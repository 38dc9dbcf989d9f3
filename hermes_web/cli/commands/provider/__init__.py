"""`hermes-web provider`"""

import click

from hermes_web.cli.commands.provider import changing, looking, setting_up

command = click.Group(
    "provider",
    [*setting_up.COMMANDS, *looking.COMMANDS, *changing.COMMANDS],
    help="See, search and clean the external memory provider.",
)
