"""Running the converted model on a text."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from hermes_web.llm.embedding.model import GRAPH, PIECES, WORDS

_MAX_TOKENS = 128
"""What the model was trained on."""
_MAX_CHARACTERS = 4000
_START, _END, _UNKNOWN = 0, 2, 3


class Encoder:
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
        """The mean of the tokens' states, scaled to length one."""
        (states,) = self._graph.run(None, {"words": self._words[self._tokens(text)].astype(np.float32)})
        mean: NDArray[np.float32] = states.mean(axis=0)
        return mean / np.linalg.norm(mean)

    def _tokens(self, text: str) -> list[int]:
        """The model numbers the pieces one higher than SentencePiece does, to make room for padding."""
        pieces = self._pieces.encode(text[:_MAX_CHARACTERS].encode(errors="replace"))[: _MAX_TOKENS - 2]
        return [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]
