"""Starting the real servers on loopback, with telemetry off."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from scripts.prepare_providers import FOLDER, honcho_source, postgres_bin
from tests.providers.models import DIMENSIONS

QUIET = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OTEL_SDK_DISABLED": "true",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def isolated(folder, environment=()):
    return {"PATH": os.defpath, "HOME": str(folder), "LANG": "C.UTF-8", **QUIET, **dict(environment)}


@contextmanager
def process(command, folder, is_up, environment=(), **popen):
    environment = isolated(folder, environment)
    log = folder / "server.log"
    with log.open("wb") as output:
        started = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output, **popen
        )
    try:
        deadline = time.monotonic() + 900
        while not is_up():
            assert started.poll() is None, log.read_text()[-3000:]
            assert time.monotonic() < deadline, log.read_text()[-3000:]
            time.sleep(0.5)
        yield
    finally:
        started.terminate()
        try:
            started.wait(60)
        except subprocess.TimeoutExpired:
            started.kill()


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def postgres():
    """Yields the address of a database that has pgvector."""
    programs, port = postgres_bin(), free_port()
    # PostgreSQL refuses to run as root.
    user = {"user": "nobody"} if sys.platform != "win32" and os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if user:
            shutil.chown(folder, "nobody")
        create = [programs / "initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, cwd=folder, check=True, capture_output=True, **user)
        serve = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        with process(serve, folder, lambda: subprocess.run(ready, check=False).returncode == 0, **user):
            yield f"postgresql://test@127.0.0.1:{port}/postgres"


@contextmanager
def hindsight(folder, database, models, llm="none"):
    """Without a model it stores each text as one fact, word for word."""
    port = free_port()
    settings = {
        "DATABASE_URL": database,
        "LLM_PROVIDER": llm,
        "LLM_BASE_URL": f"{models.url}/v1",
        "LLM_API_KEY": "none",
        "RERANKER_PROVIDER": "rrf",
        "EMBEDDINGS_PROVIDER": "openai",
        "EMBEDDINGS_OPENAI_BASE_URL": f"{models.url}/v1",
        "EMBEDDINGS_OPENAI_MODEL": "words",
        "EMBEDDINGS_OPENAI_API_KEY": "none",
    }
    command = [FOLDER / "hindsight/bin/hindsight-api", "--host", "127.0.0.1", "--port", str(port)]
    url, environment = f"http://127.0.0.1:{port}", {f"HINDSIGHT_API_{k}": v for k, v in settings.items()}
    with process(command, folder, lambda: answers(f"{url}/health"), environment):
        yield url


@contextmanager
def honcho(folder, database, models):
    """Its API alone, without the worker that draws conclusions in the background."""
    port, source, python = free_port(), honcho_source(), FOLDER / "honcho/bin/python"
    environment = {
        "PYTHONPATH": str(source),
        "PYTHON_DOTENV_DISABLED": "1",
        "HONCHO_CONFIG_TOML_DISABLED": "1",
        "DB_CONNECTION_URI": database.replace("postgresql:", "postgresql+psycopg:"),
        "AUTH_USE_AUTH": "false",
        "CACHE_ENABLED": "false",
        "LLM_OPENAI_API_KEY": "none",
        "LLM_OPENAI_BASE_URL": f"{models.url}/v1",
        "EMBEDDING_VECTOR_DIMENSIONS": str(DIMENSIONS),
        "EMBEDDING_MODEL_CONFIG__TRANSPORT": "openai",
        "EMBEDDING_MODEL_CONFIG__MODEL": "words",
        "EMBEDDING_MODEL_CONFIG__OVERRIDES__BASE_URL": f"{models.url}/v1",
        # It would download its vocabularies. LiteLLM, which OpenViking installs, ships them.
        "TIKTOKEN_CACHE_DIR": str(next(FOLDER.glob("openviking/lib/*/site-packages/litellm/*/tokenizers"))),
    }
    for script, *flags in (["provision_db.py"], ["configure_embeddings.py", "--yes"]):
        prepare = [python, source / "scripts" / script, *flags]
        subprocess.run(prepare, cwd=source, env=isolated(folder, environment), check=True)
    url = f"http://127.0.0.1:{port}"
    command = [python, "-m", "uvicorn", "src.main:app", "--host", "127.0.0.1", "--port", str(port)]
    with process(command, folder, lambda: answers(f"{url}/health"), environment):
        yield url


@contextmanager
def openviking(folder, models):
    port = free_port()
    model = {"provider": "openai", "model": "words", "api_key": "none", "api_base": f"{models.url}/v1"}
    settings = {
        "storage": {"workspace": str(folder / "data")},
        "server": {"host": "127.0.0.1", "port": port},
        "embedding": {"dense": {**model, "dimension": DIMENSIONS, "input": "text"}},
        "vlm": model,
    }
    (folder / "ov.conf").write_text(json.dumps(settings))
    url = f"http://127.0.0.1:{port}"
    command = [FOLDER / "openviking/bin/openviking-server", "--config", folder / "ov.conf"]
    with process(command, folder, lambda: answers(f"{url}/health")):
        yield url
