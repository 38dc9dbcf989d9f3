"""Groups of commands that import only what is run, so that each command starts quickly."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click


class ModulePerCommand(click.Group):
    """Each module of the package is named after its `command`."""

    def __init__(self, *arguments: Any, package: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in iter_modules(import_module(self._package).__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{self._package}.{cmd_name}").command
        return command


class CommandsInModules(click.Group):
    """Each module lists some in `COMMANDS`. They are imported in turn, so name the most used first."""

    def __init__(self, package: str, modules: Sequence[str], help: str) -> None:
        super().__init__(package.rpartition(".")[2], help=help)
        self._modules = [f"{package}.{module}" for module in modules]

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(str(command.name) for command in self._commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return next((command for command in self._commands() if command.name == cmd_name), None)

    def _commands(self) -> Iterator[click.Command]:
        for module in self._modules:
            yield from import_module(module).COMMANDS
