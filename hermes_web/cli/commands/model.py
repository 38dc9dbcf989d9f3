"""`hermes-web model`"""

import click

from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.location import program
from hermes_web.cli.progress import status_line
from hermes_web.llm.embedding import install, model
from hermes_web.recall import embeddings

command = click.Group("model", help="Install the model for search by meaning. It runs on this machine.")


@command.command()
@click.option(
    "--from",
    "source",
    metavar="PLACE",
    default=model.PUBLISHER,
    show_default=True,
    help="A mirror's address, or a folder that holds the publisher's files.",
)
@writes
def download(console: Console, source: str) -> None:
    """Fetch the model (476 MB), check it and convert it. An interrupted download carries on.

    \b
    Example: hermes-web model download --from ~/Downloads/minilm
    """
    data_root = console.options.data_root
    folder, is_new = model.folder_in(data_root), False
    if not console.dry_run:
        with status_line() as show:
            is_new = install.install(data_root, source, show)
    if not model.is_installed(folder):
        line = f"Dry run: {model.NAME} would be taken from {source} and kept in {folder}."
    elif is_new:
        line = (
            f"The model is installed in {folder}. Try: {program()} search --semantic 'what I like to drink'"
        )
    else:
        line = f"The model is already installed in {folder}."
    console.answer({"model": model.NAME, "path": str(folder), "changed": is_new}, [line])


@command.command()
@reads
def status(console: Console) -> None:
    """Say whether search by meaning works, and how much of this home it covers.

    \b
    Example: hermes-web model status --json
    """
    found, folder = embeddings.status(console.workspace), model.folder_in(console.options.data_root)
    covered = f"{found.done:,} of {found.total:,} texts have vectors." if found.total else "No vectors yet."
    lines = [str(found.lack)] if found.lack else [f"{model.NAME} is installed in {folder}.", covered]
    console.answer({"model": model.NAME, "path": str(folder), **found.as_json()}, lines)


@command.command()
@writes
def remove(console: Console) -> None:
    """Delete the model, and the vectors of every home.

    \b
    Example: hermes-web model remove
    """
    data_root = console.options.data_root
    folder = model.folder_in(data_root)
    if console.dry_run:
        removed, line = False, f"Dry run: {folder} and the vectors of every home would be deleted."
    else:
        removed = embeddings.remove_model(data_root)
        line = "The model and its vectors are removed." if removed else "No model is installed."
    console.answer({"model": model.NAME, "path": str(folder), "changed": removed}, [line])
