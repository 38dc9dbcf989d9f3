"""`hermes-web endpoint`"""

import click

from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.cli.options import WholeNumber, read_key
from hermes_web.cli.shared import asking
from hermes_web.llm import endpoint
from hermes_web.llm.endpoint import NoEndpoint, Settings
from hermes_web.upkeep.assist import tasks
from hermes_web.upkeep.assist.tasks import make_asker

_SOURCES = {"home": "From Hermes's config.yaml", "own": "Set in hermes-web"}


@click.group("endpoint")
def command() -> None:
    """Choose the language model for summaries, drafts and reviews.

    It is the one in Hermes's config.yaml, unless you set an OpenAI-compatible endpoint here.
    """


@command.command()
@reads
def status(console: Console) -> None:
    """Say where text would go. Nothing is sent.

    \b
    Example: hermes-web endpoint status
    """
    _show(console, endpoint.read_settings(console.workspace))


@command.command("set")
@click.argument("url", required=False)
@click.option("--model", metavar="NAME", help="The model's name on that server.")
@click.option(
    "--key-stdin",
    is_flag=True,
    help="Ask for the key, or read it from standard input. An empty one removes it.",
)
@click.option("--timeout", type=WholeNumber(0), metavar="SECONDS", help="How long one request may take.")
@click.option("--budget", type=WholeNumber(0), metavar="CHARS", help="How much one request may hold.")
@click.option(
    "--threshold",
    type=WholeNumber(0),
    metavar="0-100",
    help="Propose nothing that the model is less sure of.",
)
@writes
def set_endpoint(
    console: Console, url: str | None, model: str | None, key_stdin: bool, **limits: int | None
) -> None:
    """Set an endpoint of your own, or change the limits. What you leave out stays.

    An empty URL goes back to Hermes's endpoint. The key is dropped when URL names another server.

    \b
    Example: hermes-web endpoint set http://127.0.0.1:8080/v1 --model qwen3
    """
    given = {name: value for name, value in limits.items() if value is not None}
    old = endpoint.read_settings(console.workspace)
    settings = endpoint.changed_settings(old, url, model, read_key() if key_stdin else None, **given)
    if not console.dry_run:
        endpoint.save_settings(console.workspace, settings)
    _show(console, settings, change=None)


@command.command()
@writes
def reset(console: Console) -> None:
    """Delete your endpoint, its key and your limits, and go back to Hermes's endpoint.

    \b
    Example: hermes-web endpoint reset
    """
    if not console.dry_run:
        endpoint.reset_settings(console.workspace)
    _show(console, Settings(), change=None)


@command.command()
@writes
def test(console: Console) -> None:
    """Send one fixed question, which holds nothing of yours.

    \b
    Example: hermes-web endpoint test
    """
    task = tasks.prepare_connection_test(make_asker(console.workspace))
    console.answer({"endpoint": task.endpoint.as_json()}, [str(asking.run(console, task))])


def _show(console: Console, settings: Settings, **extra: object) -> None:
    try:
        found = endpoint.find_endpoint(console.workspace, settings)
        data: dict[str, object] = {"endpoint": found.as_json(), "problem": None}
        lines = [f"{_SOURCES[found.source]}, {'with' if found.key else 'without'} a key. {found.destination}"]
    except NoEndpoint as missing:
        data, lines = {"endpoint": None, "problem": str(missing)}, [f"No model. {missing}"]
    limits = settings.limits()
    lines.append(
        "Timeout {timeout} s · budget {budget:,} characters · threshold {threshold}".format(**limits)
    )
    console.answer(data | limits | extra, [*lines, DRY_RUN] if console.dry_run else lines)
