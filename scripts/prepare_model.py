"""Fetches and converts the real embedding model, once, for the tests and the benchmarks."""

from pathlib import Path

from hermes_web.llm.embedding import install, model
from hermes_web.recall import embeddings

DATA_ROOT = Path(__file__).resolve().parents[1] / ".embedding-model"
PUBLISHED = DATA_ROOT / "published"
"""The publisher's files stay, so that installing can be tested too."""


def prepare() -> None:
    PUBLISHED.mkdir(parents=True, exist_ok=True)
    install.fetch(model.PUBLISHER, PUBLISHED, lambda *_: None)
    install.install(DATA_ROOT, str(PUBLISHED), lambda *_: None)


def lend_to(data_root: Path) -> None:
    """Give a scratch data folder the model."""
    embeddings.link_model(DATA_ROOT, to=data_root)
    if not model.is_installed(model.folder_in(data_root)):
        raise FileNotFoundError("The embedding model is not there. Run: make setup")


if __name__ == "__main__":
    print(f"Preparing {model.NAME} in {DATA_ROOT}", flush=True)
    prepare()
