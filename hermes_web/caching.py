"""Caching what was worked out from a home, until that home changes."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial, wraps
from typing import Any, ParamSpec, TypeVar, cast

_P = ParamSpec("_P")
_T = TypeVar("_T")
_MAX_HOMES = 8


def cache_latest(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Keep one result for each first argument, such as a workspace, until the other arguments differ.

    They stand for a state that does not come back. A plain `lru_cache` would fill with outdated results,
    each as large as the history.
    """
    untyped = cast("Callable[..., Any]", function)

    @lru_cache(maxsize=_MAX_HOMES)
    def cache_of(owner: Hashable) -> Callable[..., Any]:
        return lru_cache(maxsize=1)(partial(untyped, owner))

    @wraps(function)
    def cached(owner: Hashable, *state: Hashable) -> Any:
        return cache_of(owner)(*state)

    return cast("Callable[_P, _T]", cached)
