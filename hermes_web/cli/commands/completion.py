"""The `completion` command. It belongs to no subject, and opens no home."""

import click
from click.shell_completion import BashComplete, FishComplete, ShellComplete, ZshComplete

_SHELLS: dict[str, type[ShellComplete]] = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion_command(context: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands and flags. Load it from your shell's profile.

    \b
    Example: eval "$(hermes-web completion bash)"
    """
    click.echo(_SHELLS[shell](context.find_root().command, {}, "hermes-web", "_HERMES_WEB_COMPLETE").source())
