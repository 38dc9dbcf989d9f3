"""Rewriting the publisher's BERT weights for ONNX Runtime: `python -m ...convert WEIGHTS FOLDER`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from hermes_web.llm.embedding.model import DIMENSIONS, GRAPH, WORDS

_LAYERS = 12
_HEADS = 12
_HEAD_SIZE = DIMENSIONS // _HEADS
_OPSET = 20
_ROWS_AT_ONCE = 10_000


class _Bert:
    """Builds the graph for one text at a time, which needs neither padding nor a mask.

    Methods take and return the names of tensors. Unless noted, a tensor has a row for each token.
    """

    def __init__(self, weights: Any) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> onnx.ModelProto:
        states = self._add_positions("words")
        for number in range(_LAYERS):
            states = self._layer(states, f"encoder.layer.{number}")
        given, result = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["tokens", DIMENSIONS])
            for name in ("words", states)
        )
        graph = helper.make_graph(self._nodes, "encoder", [given], [result], self._constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=9)

    def _add_positions(self, words: str) -> str:
        """Add to each word its position, and the mark of a first sentence."""
        positions = self._weights.get_tensor("embeddings.position_embeddings.weight")
        first_sentence = self._weights.get_tensor("embeddings.token_type_embeddings.weight")[0]
        length = self._node("Shape", words, end=1)
        places = self._node("Slice", self._constant(positions + first_sentence), self._integers(0), length)
        return self._add_and_normalise(words, places, "embeddings")

    def _layer(self, states: str, name: str) -> str:
        attended = self._dense(
            self._attention(states, f"{name}.attention.self"), f"{name}.attention.output.dense"
        )
        states = self._add_and_normalise(attended, states, f"{name}.attention.output")
        wide = self._node("Gelu", self._dense(states, f"{name}.intermediate.dense"))
        return self._add_and_normalise(self._dense(wide, f"{name}.output.dense"), states, f"{name}.output")

    def _attention(self, states: str, name: str) -> str:
        def by_head(part: str, axes: list[int]) -> str:
            shape = self._integers(-1, _HEADS, _HEAD_SIZE)
            split = self._node("Reshape", self._dense(states, f"{name}.{part}"), shape)
            return self._node("Transpose", split, perm=axes)

        scores = self._node("MatMul", by_head("query", [1, 0, 2]), by_head("key", [1, 2, 0]))
        scaled = self._node("Mul", scores, self._constant(np.array(_HEAD_SIZE**-0.5, np.float32)))
        mixed = self._node("MatMul", self._node("Softmax", scaled), by_head("value", [1, 0, 2]))
        by_token = self._node("Transpose", mixed, perm=[1, 0, 2])
        return self._node("Reshape", by_token, self._integers(-1, DIMENSIONS))

    def _dense(self, states: str, name: str) -> str:
        return self._node("Gemm", states, *self._weight_and_bias(name), transB=1)

    def _add_and_normalise(self, first: str, second: str, name: str) -> str:
        scale_and_shift = self._weight_and_bias(f"{name}.LayerNorm")
        total = self._node("Add", first, second)
        return self._node("LayerNormalization", total, *scale_and_shift, epsilon=1e-12)

    def _weight_and_bias(self, name: str) -> list[str]:
        return [self._constant(self._weights.get_tensor(f"{name}.{part}")) for part in ("weight", "bias")]

    def _integers(self, *values: int) -> str:
        return self._constant(np.array(values, np.int64))

    def _constant(self, values: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values, name))
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name


def _write_words(weights: Any, file: Path) -> None:
    """Save the vocabulary, four fifths of the model, outside the graph, so that only rows in use are read."""
    table = weights.get_slice("embeddings.word_embeddings.weight")
    words = np.empty(table.get_shape(), np.float16)
    for start in range(0, len(words), _ROWS_AT_ONCE):
        end = min(start + _ROWS_AT_ONCE, len(words))
        words[start:end] = table[start:end]
    np.save(file, words)


def convert(source: Path, folder: Path) -> None:
    with safe_open(source, framework="numpy") as weights:
        _write_words(weights, folder / WORDS)
        onnx.save(_Bert(weights).build(), folder / GRAPH)


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
