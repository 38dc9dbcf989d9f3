"""The `search`, `skills match` and `model` commands."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import click

from hermes_web.app import wiring
from hermes_web.cli import output, searching
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import sentences, tr, translate
from hermes_web.cli.options import limit_option
from hermes_web.cli.output import status_line
from hermes_web.errors import Refusal
from hermes_web.llm.embedding import install, model
from hermes_web.message import msg, program
from hermes_web.recall import all_profiles, embeddings, fusion, search, skill_match
from hermes_web.recall.fusion import Reason
from hermes_web.text import secrets
from hermes_web.text.query import Query, parse
from hermes_web.text.question import read_question
from hermes_web.upkeep.graph.queries import find_links
from hermes_web.workspace import Workspace
from skills.skill import STATES

_LABELS = {
    "memory": msg("Memory"),
    "history": msg("Deleted entry"),
    "skill": msg("Skill"),
    "job": msg("Job or script"),
    "session": msg("Conversation"),
    "provider": msg("Provider"),
}


@click.command("search", context_settings=searching.QUERY_SETTINGS)
@searching.query_argument
@limit_option(20, "hits")
@click.option(
    "--best", is_flag=True, help="Take a question: best matches first, which need not hold every word."
)
@click.option(
    "--semantic", is_flag=True, help="As --best, by meaning and links too. See: hermes-web model --help"
)
@click.option("--kind", type=click.Choice(search.KINDS), help="Only hits of this kind.")
@click.option("--no-wait", is_flag=True, help="With --semantic: do not wait for its index.")
@click.option("--remote", is_flag=True, help="Also send the query to a provider on another machine.")
@click.option("--all-profiles", "everywhere", is_flag=True, help="Search every profile, and label each hit.")
@reads
def search_command(
    console: Console,
    text: str,
    limit: int,
    best: bool,
    semantic: bool,
    kind: search.Kind | None,
    no_wait: bool,
    remote: bool,
    everywhere: bool,
) -> None:
    """Search memory, deleted entries, skills and conversations.

    \b
    Example: hermes-web search 'backup OR 备份'
    Example: hermes-web search --best 'what did we decide about backups last March?'
    """
    query, workspace = parse(text), console.workspace
    kinds, links = [kind] if kind else search.KINDS, find_links if semantic else None

    def prepare(searched: Workspace) -> None:
        with suppress(Refusal):  # The search meets the same cause, and reports it beside what it did find.
            searching.finish_index(searched)
        if semantic and not no_wait:
            _finish_vectors(searched)

    def find(searched: Workspace) -> search.Found:
        prepare(searched)
        if best or semantic:
            return fusion.search(searched, query, limit, links, kinds=kinds, remote=remote).found
        return search.everything(searched, query, limit, kinds=kinds, remote=remote)

    if everywhere:
        found = all_profiles.search(
            workspace.home.profiles(), partial(_open_profile, console), find, query, limit
        )
    elif best or semantic:
        prepare(workspace)
        fused = fusion.search(workspace, query, limit, links, kinds=kinds, remote=remote)
        _print_best(console, fused, semantic)
        return
    else:
        found = find(workspace)
    console.answer(search.as_json(found), _hit_lines(found, query, console.location.program))
    for problem in found.problems:
        output.warn(problem)


@click.command("match")
@click.argument("request", nargs=-1, required=True)
@limit_option(5, "skills")
@reads
def match_skills(console: Console, request: tuple[str, ...], limit: int) -> None:
    """Rank skills for a request. It goes by their descriptions and trigger words.

    \b
    Example: hermes-web skills match 'put the new version live'
    """
    _finish_vectors(console.workspace, messages=False)
    ranking = skill_match.rank(console.workspace, " ".join(request), limit)
    lines = _ranking_lines(ranking) if ranking.candidates else [tr("No skill matches this request.")]
    console.answer(ranking.as_json(), lines)
    if ranking.problem:
        output.warn(sentences(tr("Only words were compared."), ranking.problem))


@click.group("model", cls=LazyGroup)
def model_group() -> None:
    """Install the model for search by meaning. It runs on this machine."""


@click.command("download")
@click.option(
    "--from",
    "source",
    metavar="PLACE",
    default=model.PUBLISHER,
    show_default=True,
    help="A mirror's address, or a folder that holds the publisher's files.",
)
@writes
def download_model(console: Console, source: str) -> None:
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
        line = tr(
            "Dry run: %(name)s would be taken from %(source)s and kept in %(folder)s.",
            name=model.NAME,
            source=source,
            folder=folder,
        )
    elif is_new:
        line = tr(
            "The model is installed in %(folder)s. Try: %(program)s search --semantic 'what I like to drink'",
            folder=folder,
            program=program(),
        )
    else:
        line = tr("The model is already installed in %(folder)s.", folder=folder)
    console.answer({"model": model.NAME, "path": str(folder), "changed": is_new}, [line])


@click.command("status")
@reads
def model_status(console: Console) -> None:
    """Say whether search by meaning works, and how much of this home it covers.

    \b
    Example: hermes-web model status --json
    """
    found, folder = embeddings.status(console.workspace), model.folder_in(console.options.data_root)
    covered = (
        tr("%(done)s of %(total)s texts are indexed.", done=f"{found.done:,}", total=f"{found.total:,}")
        if found.total
        else tr("No text is indexed yet.")
    )
    lines = (
        [translate(found.lack)]
        if found.lack
        else [tr("%(name)s is installed in %(folder)s.", name=model.NAME, folder=folder), covered]
    )
    console.answer({"model": model.NAME, "path": str(folder), **found.as_json()}, lines)


@click.command("remove")
@writes
def remove_model(console: Console) -> None:
    """Delete the model, and its index in every home.

    \b
    Example: hermes-web model remove
    """
    data_root = console.options.data_root
    folder = model.folder_in(data_root)
    if console.dry_run:
        removed, line = (
            False,
            tr("Dry run: %(folder)s and its index in every home would be deleted.", folder=folder),
        )
    else:
        removed = embeddings.remove_model(data_root)
        line = tr("The model and its index are removed.") if removed else tr("No model is installed.")
    console.answer({"model": model.NAME, "path": str(folder), "changed": removed}, [line])


def _open_profile(console: Console, profile: str) -> Workspace:
    """Return a profile's workspace, with what changed in it recorded. It is closed when the command ends."""
    if profile == console.workspace.home.profile:
        return console.workspace
    workspace = wiring.open_workspace(console.workspace.home.sibling(profile), console.options.data_root)
    click.get_current_context().call_on_close(workspace.ledger.close)
    with suppress(Refusal):  # What is on disk can be searched all the same.
        workspace.ledger.catch_up()
    return workspace


def _finish_vectors(workspace: Workspace, *, messages: bool = True) -> None:
    """Compute the vectors that are missing, with a status line."""
    with status_line() as show, suppress(Refusal):  # The search meets the same cause, and reports it.

        def report(status: embeddings.Status) -> None:
            done, total = f"{status.done:,}", f"{status.total:,}"
            show(
                msg(
                    "Reading for meaning: %(done)s of %(total)s. Ctrl+C keeps what is done.",
                    done=done,
                    total=total,
                )
            )

        embeddings.update_all(workspace, report, messages=messages)


def _print_best(console: Console, fused: fusion.Fused, by_meaning: bool) -> None:
    console.answer(fusion.as_json(fused), _match_lines(fused) if fused.matches else [tr("Nothing matches.")])
    for problem in fused.found.problems:
        output.warn(problem)
    if by_meaning and fused.status.is_building:
        output.warn(
            tr(
                "Meaning counts for only %(percent)s%% of the texts so far, the newest.",
                percent=fused.status.percent,
            )
        )


def _reasons_line(reasons: Iterable[Reason]) -> output.Styled:
    """Return the line that says why a hit matched."""
    return output.styled(f"  {' · '.join(translate(reason.message) for reason in reasons)}", dim=True)


def _match_lines(fused: fusion.Fused) -> Iterator[str]:
    yield tr("Best matches first:")
    for match in fused.matches:
        hit = match.hit
        name = hit.id[:8] if hit.kind == "history" else hit.id
        yield output.styled(f"{translate(_LABELS[hit.kind])} {name}  {hit.title}", bold=True)
        yield searching.highlighted("  ", hit.snippet)
        yield _reasons_line(match.reasons)


def _hit_lines(found: search.Found, query: Query, program: str) -> Iterator[str]:
    heading = ""
    for hit in found.hits:
        name = hit.id[:8] if hit.kind == "history" else hit.id
        label, flag = (f"[{hit.profile}] ", f" --profile {hit.profile}") if hit.profile else ("", "")
        earlier, heading = heading, f"{label}{translate(_LABELS[hit.kind])} {name}  {hit.title}"
        if heading != earlier:
            yield output.styled(heading, bold=True)
        yield searching.highlighted("  ", hit.snippet)
        if hit.lost:
            yield "  " + tr(
                "Bring it back with: %(command)s", command=f"{program}{flag} memory bring-back {hit.lost.id}"
            )
    total = sum(found.totals.values())
    if total or not found.problems:
        yield (
            output.count_line(len(found.hits), total)
            if total
            else sentences(tr("Nothing matches."), searching.prefix_hint(query))
        )
    if not total and len(read_question(query).terms) > 1:
        yield tr("To ask a question, where a hit need not hold every word, add --best.")


def _ranking_lines(ranking: skill_match.Ranking) -> Iterator[str]:
    for found in ranking.candidates:
        note = (
            ""
            if found.skill.is_offered
            else "  " + tr("(%(state)s: not offered to the agent)", state=STATES[found.skill.state])
        )
        yield output.styled(f"{secrets.mask(found.skill.path)}{note}", bold=True)
        yield f"  {found.skill.description}"
        yield _reasons_line(found.reasons)
