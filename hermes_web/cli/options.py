"""Options that several commands share."""

import click

store_option = click.option(
    "--store", default="memory", show_default=True, metavar="STORE", help="memory, user or a shelf."
)
reveal_option = click.option("--reveal", is_flag=True, help="Show secrets instead of masking them.")
