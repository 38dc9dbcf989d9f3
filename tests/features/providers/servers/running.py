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

from scripts.prepare_providers import FOLDER, postgres_bin
from tests.features.providers.models import DIMENSIONS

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


@contextmanager
def process(command, folder, is_up, environment=(), **popen):
    environment = {"PATH": os.defpath, "HOME": str(folder), "LANG": "C.UTF-8", **QUIET, **dict(environment)}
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
