"""`hermes-web skills match`"""

from collections.abc import Iterator

import click

from hermes_web.cli import by_meaning, output
from hermes_web.cli.console import Console, reads
from hermes_web.features.meaning import skill_match
from hermes_web.text import secrets


@click.command(epilog="Example: hermes-web skills match 'put the new version live'")
@click.argument("request", nargs=-1, required=True)
@click.option("--limit", metavar="N", type=click.IntRange(1), default=5, show_default=True, help="How many.")
@reads
def match(console: Console, request: tuple[str, ...], limit: int) -> None:
    """Rank skills for a request, by their descriptions and trigger words."""
    by_meaning.finish_vectors(console.workspace, messages=False)
    ranking = skill_match.rank(console.workspace, " ".join(request), limit)
    lines = _lines(ranking) if ranking.candidates else ["No skill matches this request."]
    console.answer(ranking.as_json(), lines)
    if ranking.problem:
        output.warn(f"Only words were compared. {ranking.problem}")


def _lines(ranking: skill_match.Ranking) -> Iterator[str]:
    for found in ranking.candidates:
        note = "" if found.skill.is_offered else f"  ({found.skill.state}: not offered to the agent)"
        yield output.styled(f"{secrets.mask(found.skill.path)}{note}", bold=True)
        yield f"  {found.skill.description}"
        yield by_meaning.why(found.reasons)


COMMANDS = [match]
