"""`hermes-web provider`"""

from hermes_web.cli.groups import CommandsInModules

command = CommandsInModules(
    __name__,
    ["setting_up", "looking", "changing"],
    help="See, search and clean the external memory provider.",
)
