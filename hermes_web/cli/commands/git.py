"""`hermes-web git`"""

import sys
from itertools import pairwise

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console
from hermes_web.cli.location import Location
from hermes_web.errors import Invalid, Refusal
from hermes_web.message import msg

_READING = (
    *("archive", "blame", "cat-file", "count-objects", "diff", "diff-tree", "for-each-ref", "fsck", "grep"),
    *("log", "ls-tree", "merge-base", "rev-list", "rev-parse", "shortlog", "show", "show-ref", "verify-pack"),
)


@click.command("git", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, required=True, type=click.UNPROCESSED)
@click.pass_obj
def command(location: Location, arguments: tuple[str, ...]) -> None:
    """Run git on the history, for reading. Secrets are not masked.

    \b
    Example: hermes-web git log --patch -- memories/USER.md
    """
    words = (
        word for before, word in pairwise(("", *arguments)) if before != "-c" and not word.startswith("-")
    )
    try:
        if next(words, None) not in _READING:
            raise Invalid(
                msg("The history is only for reading here. Use one of: %(names)s.", names=", ".join(_READING))
            )
        sys.exit(Console(location, json=False).workspace_as_found.ledger.repo.run_attached(*arguments))
    except Refusal as refusal:
        output.refuse(refusal, as_json=False)
