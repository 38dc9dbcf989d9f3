"""One home's stored vectors, held in memory to be compared with a query all at once."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hermes_web.llm import vectors
from hermes_web.llm.embedding.model import DIMENSIONS

_Near = tuple[str, str, int, float]


class _Kind:
    def __init__(self, rows: Sequence[tuple[str, int, bytes]]) -> None:
        self._places = [(key, part) for key, part, _ in rows]
        packed = np.frombuffer(b"".join(row[2] for row in rows), "<f2")
        self._vectors = packed.reshape(-1, DIMENSIONS).astype(np.float32)

    def nearest(
        self, query: NDArray[np.float32], limit: int, among: Collection[str] | None
    ) -> list[tuple[str, int, float]]:
        # `@` would start a thread on every core, which only slows it on a busy machine.
        cosines = np.einsum("ij,j->i", self._vectors, query)
        best: dict[str, tuple[str, int, float]] = {}
        for row in np.argsort(-cosines):
            key, part = self._places[row]
            if key not in best and (among is None or key in among):
                best[key] = key, part, float(cosines[row])
                if len(best) == limit:
                    break
        return list(best.values())


class Matrix:
    """A kind is read again only when its vectors have changed."""

    def __init__(self) -> None:
        self._kinds: dict[str, tuple[str, _Kind]] = {}

    def nearest(
        self,
        folder: Path,
        query: NDArray[np.float32],
        kinds: Sequence[str],
        limit: int,
        among: list[str] | None,
    ) -> list[_Near]:
        """Of each kind, the `limit` nearest texts, each by its nearest passage."""
        allowed = None if among is None else set(among)
        with vectors.reading(folder) as store:
            held = {kind: self._current(store, kind) for kind in kinds}
        return [(kind, *near) for kind in kinds for near in held[kind].nearest(query, limit, allowed)]

    def _current(self, store: vectors.Store, kind: str) -> _Kind:
        revision = store.revision(kind)
        if kind not in self._kinds or self._kinds[kind][0] != revision:
            self._kinds.pop(kind, None)
            self._kinds[kind] = revision, _Kind(store.passages(kind))
        return self._kinds[kind][1]
