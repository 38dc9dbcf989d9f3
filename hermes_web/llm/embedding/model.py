"""Which model we use, where it is kept, and what is missing before it can run."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from hermes_web.errors import Unavailable
from hermes_web.message import msg

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
PUBLISHER = "https://huggingface.co"
DIMENSIONS = 384
FORMAT = 1
"""Raise it when the converted files change."""

GRAPH = "encoder.onnx"
WORDS = "words.npy"
_PACKAGES = ("numpy", "onnx", "onnxruntime", "safetensors", "sentencepiece")


@dataclass(frozen=True)
class PublishedFile:
    name: str
    size: int
    sha256: str


WEIGHTS = PublishedFile(
    "model.safetensors", 470_641_600, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"
)
PIECES = PublishedFile(
    "sentencepiece.bpe.model", 5_069_051, "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865"
)
DOWNLOAD_SIZE = WEIGHTS.size + PIECES.size
KEPT_SIZE = 283_000_000


class NoExtra(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            msg(
                "Search by meaning needs the “semantic” extra. Install hermes-web again with it "
                "(in its source folder: uv tool install --force '.[semantic]'), "
                "then run “hermes-web model download”."
            )
        )


class NoModel(Unavailable):
    def __init__(self) -> None:
        super().__init__(msg("Search by meaning needs its model. Run “hermes-web model download”."))


def folder_in(data_root: Path) -> Path:
    """Return where the model is kept. One copy serves every home."""
    return data_root / "models" / f"minilm-{FORMAT}"


def has_extra() -> bool:
    """Return whether the packages of the `semantic` extra are installed."""
    return all(find_spec(package) for package in _PACKAGES)


def is_installed(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (GRAPH, WORDS, PIECES.name))


def why_unavailable(folder: Path) -> NoExtra | NoModel | None:
    """Return what is missing before the model can run, or None."""
    if not has_extra():
        return NoExtra()
    return None if is_installed(folder) else NoModel()
