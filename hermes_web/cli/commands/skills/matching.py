"""`hermes-web skills match`"""

from collections.abc import Iterator

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads
from hermes_web.cli.options import limit_option
from hermes_web.cli.shared import by_meaning
from hermes_web.recall import skill_match
from hermes_web.text import secrets


@click.command()
@click.argument("request", nargs=-1, required=True)
@limit_option(5, "skills")
@reads
def match(console: Console, request: tuple[str, ...], limit: int) -> None:
    """Rank skills for a request, by their descriptions and trigger words.

    \b
    Example: hermes-web skills match 'put the new version live'
    """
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


COMMANDS = (match,)
