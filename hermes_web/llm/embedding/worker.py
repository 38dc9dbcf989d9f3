"""The process that holds the model: a line of JSON in, a line of JSON out, until its input is closed."""

import json
import os
import signal
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from hermes_web.errors import Refusal
from hermes_web.llm import vectors
from hermes_web.llm.embedding.model import DIMENSIONS, GRAPH, PIECES, WORDS

_MAX_TOKENS = 128
"""What the model was trained on."""
_MAX_CHARACTERS = 4000
_START, _END, _UNKNOWN = 0, 2, 3
_Near = tuple[str, str, int, float]


class Encoder:
    """Runs the converted model on a text."""

    def __init__(self, folder: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Half of the machine is left to Hermes.
        options.intra_op_num_threads = min(4, max(1, (os.cpu_count() or 1) // 2))
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._graph = onnxruntime.InferenceSession(folder / GRAPH, options, ["CPUExecutionProvider"])
        self._words = np.load(folder / WORDS, mmap_mode="r")
        self._pieces = SentencePieceProcessor(model_proto=(folder / PIECES.name).read_bytes())

    def encode(self, text: str) -> NDArray[np.float32]:
        """Return the mean of the tokens' states, scaled to length one."""
        (states,) = self._graph.run(None, {"words": self._words[self._tokens(text)].astype(np.float32)})
        mean: NDArray[np.float32] = states.mean(axis=0)
        return mean / np.linalg.norm(mean)

    def _tokens(self, text: str) -> list[int]:
        """Return the token ids. They are one higher than SentencePiece's, to make room for padding."""
        pieces = self._pieces.encode(text[:_MAX_CHARACTERS].encode(errors="replace"))[: _MAX_TOKENS - 2]
        return [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]


class _KindMatrix:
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
    """Stored vectors, held in memory to be compared with a query at once, and reread when they change."""

    def __init__(self) -> None:
        self._kinds: dict[str, tuple[str, _KindMatrix]] = {}

    def nearest(
        self,
        folder: Path,
        query: NDArray[np.float32],
        kinds: Sequence[str],
        limit: int,
        among: list[str] | None,
    ) -> list[_Near]:
        """Return the `limit` nearest texts of each kind, each by its nearest passage."""
        allowed = None if among is None else set(among)
        with vectors.reading(folder) as index:
            held = {kind: self._current(index, kind) for kind in kinds}
        return [(kind, *near) for kind in kinds for near in held[kind].nearest(query, limit, allowed)]

    def _current(self, index: vectors.VectorIndex, kind: str) -> _KindMatrix:
        revision = index.revision(kind)
        if kind not in self._kinds or self._kinds[kind][0] != revision:
            self._kinds.pop(kind, None)
            self._kinds[kind] = revision, _KindMatrix(index.passages(kind))
        return self._kinds[kind][1]


def serve(folder: Path) -> None:
    """Answer requests from standard input with the model in `folder`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent, whose end closes our input.
    encoder, matrix = Encoder(folder), Matrix()
    for line in sys.stdin:
        try:
            answer = {"result": _answer(encoder, matrix, json.loads(line))}
        except Refusal as refusal:
            answer = {"refusal": str(refusal)}
        print(json.dumps(answer), flush=True)


def _answer(encoder: Encoder, matrix: Matrix, request: dict[str, Any]) -> object:
    if "texts" in request:
        return [encoder.encode(text).astype("<f2").tobytes().hex() for text in request["texts"]]
    query = encoder.encode(request["query"])
    return matrix.nearest(
        Path(request["folder"]), query, request["kinds"], request["limit"], request["among"]
    )


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
