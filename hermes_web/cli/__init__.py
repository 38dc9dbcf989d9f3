"""The `hermes-web` command."""

from hermes_web.cli.root import main

__all__ = ["main"]
