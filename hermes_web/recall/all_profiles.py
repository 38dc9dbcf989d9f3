"""One search over several profiles. Each hit names its profile, and is masked by that profile's redactor."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, zip_longest

from hermes_web.errors import Refusal, Unwritable
from hermes_web.message import msg
from hermes_web.recall.search import Found, Hit, Kind
from hermes_web.redaction import Mask
from hermes_web.text.query import Query, mark
from hermes_web.workspace import Workspace


def search(
    profiles: Iterable[str],
    open_profile: Callable[[str], Workspace],
    find: Callable[[Workspace], Found],
    query: Query,
    limit: int,
) -> Found:
    """Run `find` in each profile. One that cannot be searched is named among the problems.

    The profiles take turns in the result, since the scores of separate indexes cannot be compared.
    """
    hits: list[list[Hit]] = []
    totals: Counter[Kind] = Counter()
    problems: list[Refusal] = []
    for profile in profiles:
        try:
            workspace = open_profile(profile)
            with workspace.redactor.active():
                found = find(workspace)
                hits.append([_labelled(hit, profile, workspace.redactor.mask, query) for hit in found.hits])
        except (Refusal, OSError) as error:
            problems.append(
                _named(error if isinstance(error, Refusal) else Unwritable.because(error), profile)
            )
        else:
            totals.update(found.totals)
            problems += (_named(problem, profile) for problem in _shortfalls(found))
    in_turn = filter(None, chain.from_iterable(zip_longest(*hits)))
    return Found(list(in_turn)[:limit], totals, problems)


def _labelled(hit: Hit, profile: str, mask: Mask, query: Query) -> Hit:
    """Mask the hit once more: the front's own exit knows the secrets of one profile only."""
    text = mask(hit.snippet.text)
    snippet = hit.snippet if text == hit.snippet.text else mark(text, query)
    return replace(hit, profile=profile, id=mask(hit.id), title=mask(hit.title), snippet=snippet)


def _shortfalls(found: Found) -> Iterator[Refusal]:
    yield from found.problems
    if found.coverage and found.coverage.total and not found.coverage.complete:
        yield Refusal(msg("Its search index is still being built, so older conversations are missing."))


def _named(problem: Refusal, profile: str) -> Refusal:
    named = Refusal.__new__(type(problem))  # Of the same class, for its code.
    Refusal.__init__(named, msg("Profile “%(name)s”: %(problem)s", name=profile, problem=problem.message))
    return named
