"""The `graph` and `bulletin` commands."""

from collections.abc import Iterator

import click

from hermes_web.cli import columns, output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import sentences, tr, translate
from hermes_web.cli.options import WholeNumber, limit_option
from hermes_web.message import msg
from hermes_web.setup import plugin_install
from hermes_web.upkeep.graph import build, bulletin, queries, service
from hermes_web.upkeep.graph.bulletin import Bulletin
from hermes_web.upkeep.graph.model import BASES, ENTRY_TYPES, LINK_TYPES, NODE_TYPES, Graph, Node
from hermes_web.upkeep.graph.queries import View
from hermes_web.workspace import Finding

_WIDTH = 70
_BULLETIN_STATES = {
    "off": msg("Not published; --publish gives it to new conversations."),
    "current": msg("Published."),
    "differs": msg("The published bulletin differs; --publish updates it."),
}


@click.group("graph", cls=LazyGroup)
def graph_group() -> None:
    """See and correct how entries, skills and conversations hang together.

    A NODE is a few words from an entry, the name of a skill, project or person, or a key from `graph show`.
    """


@click.command("show")
@click.argument("node", required=False)
@click.option("--type", "types", multiple=True, type=click.Choice(list(NODE_TYPES)), help="Only this type.")
@click.option(
    "--depth",
    default=1,
    show_default=True,
    type=WholeNumber(1, queries.MAX_DEPTH),
    help="Links away from NODE.",
)
@limit_option(queries.VIEW_LIMIT, "nodes")
@reads
def show(console: Console, node: str | None, types: tuple[str, ...], depth: int, limit: int) -> None:
    """List the nodes with their links, or those around one.

    \b
    Example: hermes-web graph show "PostgreSQL 16"
    """
    graph = build.load(console.workspace)
    centre = None if node is None else queries.find(graph, node)
    shown = queries.select_view(console.workspace, graph, centre, types, depth, limit)
    console.answer(shown.as_json(), _graph_lines(graph, shown, depth))


@click.command("link")
@click.argument("source", metavar="NODE")
@click.argument("target", metavar="OTHER")
@click.option(
    "--type",
    "link_type",
    default="relates_to",
    show_default=True,
    type=click.Choice(list(LINK_TYPES)),
    help="What NODE is to OTHER.",
)
@writes
def link(console: Console, source: str, target: str, link_type: str) -> None:
    """Link two nodes. project:NAME and person:NAME make a new one.

    \b
    Example: hermes-web graph link deploy-api "nightly backup" --type depends_on
    """
    workspace, graph = console.workspace, build.load(console.workspace)
    one, other = (queries.find_or_make(workspace, graph, wanted) for wanted in (source, target))
    console.apply(service.link(workspace, one, link_type, other))


@click.command("unlink")
@click.argument("source", metavar="NODE")
@click.argument("target", metavar="OTHER")
@click.option("--type", "link_type", type=click.Choice(list(LINK_TYPES)), help="Only the link of this type.")
@writes
def unlink(console: Console, source: str, target: str, link_type: str | None) -> None:
    """Remove the links between two nodes. One that was derived stays away.

    \b
    Example: hermes-web graph unlink "label printer" "The van"
    """
    graph = build.load(console.workspace)
    one, other = (queries.find(graph, wanted) for wanted in (source, target))
    console.apply(service.unlink(console.workspace, one, other, link_type))


@click.command("type")
@click.argument("node")
@click.argument("node_type", metavar="TYPE", type=click.Choice(ENTRY_TYPES))
@writes
def set_type(console: Console, node: str, node_type: str) -> None:
    """Say what an entry is: a fact, preference, decision, rule, project or person.

    \b
    Example: hermes-web graph type "PostgreSQL 16" decision
    """
    found = queries.find(build.load(console.workspace), node)
    console.apply(service.set_type(console.workspace, found, node_type))


@click.command("bulletin")
@click.option(
    "--budget",
    type=WholeNumber(0),
    metavar="CHARS",
    help=f"Default: as last published, or else {bulletin.BUDGET}.",
)
@click.option("--shelves-only/--all", default=None, help="Leave out what Hermes loads anyway, or do not.")
@click.option("--publish", is_flag=True, help="Have the plugin give it to each new conversation.")
@click.option(
    "--keep-current/--fixed", default=None, help="With --publish: renew it as memory changes, or do not."
)
@click.option("--withdraw", is_flag=True, help="Stop giving it.")
@writes
def bulletin_command(
    console: Console,
    budget: int | None,
    shelves_only: bool | None,
    publish: bool,
    keep_current: bool | None,
    withdraw: bool,
) -> None:
    """Preview a digest of the most important entries, shelves included.

    \b
    Example: hermes-web bulletin --budget 800 --publish
    """
    if publish and withdraw:
        raise click.UsageError(tr("Choose --publish or --withdraw."))
    if keep_current is not None and not publish:
        raise click.UsageError(tr("Add --publish."))
    workspace = console.workspace
    if withdraw:
        console.apply(bulletin.withdraw(workspace))
        return
    composed = bulletin.compose(workspace, budget, shelves_only)
    if publish:
        plugin = plugin_install.status(workspace)
        warnings = [] if plugin.works else [Finding("warning", "no_plugin", bulletin.NEEDS_PLUGIN)]
        console.apply(
            bulletin.publish(workspace, composed, keep_current=keep_current), warnings, **composed.as_json()
        )
    else:
        _preview_bulletin(console, composed)


def _graph_lines(graph: Graph, shown: View, depth: int) -> Iterator[str]:
    keys = {node.key for node in shown.nodes}
    for node in shown.nodes[:1] if shown.centre and depth == 1 else shown.nodes:
        yield output.styled(_node_line(node), bold=True)
        yield from columns.table(
            ("", found.relation, f"{_node_line(found.node)}  [{translate(BASES[found.link.basis])}]")
            for found in graph.neighbours(node.key)
            if found.node.key in keys
        )
    if not shown.nodes:
        yield tr("Nothing to show.")
    elif shown.total > len(shown.nodes):
        yield sentences(output.count_line(len(shown.nodes), shown.total), tr("Raise --limit for more."))


def _node_line(node: Node) -> str:
    facts = [translate(node.type_label), *([tr("Gone")] if node.gone else []), node.key]
    return f"{node.brief(_WIDTH)}  ({', '.join(facts)})"


def _preview_bulletin(console: Console, composed: Bulletin) -> None:
    given = bulletin.published(console.workspace)
    state = "off" if given is None else "current" if given.says(composed) else "differs"
    console.answer({**composed.as_json(), "published": state}, [composed.text] if composed.text else [])
    notes = [
        sentences(
            tr(
                "%(used)s of %(limit)s characters.",
                used=f"{len(composed.text):,}",
                limit=f"{composed.budget:,}",
            ),
            _BULLETIN_STATES[state],
        )
    ]
    notes += [
        tr("Left out (%(count)s): %(reason)s.", count=count, reason=bulletin.REASONS[why])
        for why, count in composed.left_out.items()
    ]
    output.print_lines([] if console.json else notes, err=True)
