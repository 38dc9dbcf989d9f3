"""The process that holds the model: a line of JSON in, a line of JSON out, until its input is closed."""

import json
import signal
import sys
from pathlib import Path
from typing import Any

from hermes_web.errors import Refusal
from hermes_web.llm.embedding.encoder import Encoder
from hermes_web.llm.embedding.matrix import Matrix


def serve(folder: Path) -> None:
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
