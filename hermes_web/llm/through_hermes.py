"""Asking the model that Hermes is logged in to, through the plugin's command. We never see its key."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from hermes_web.errors import Unavailable
from hermes_web.hermes import config, install
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from hermes_web.plugin import model_command, status

_START_SECONDS = 30
"""For Hermes to start, on top of the time allowed for the answer."""


def is_available(home: Home, settings: config.Config) -> bool:
    """Return whether Hermes can be started here and would load the command. Nothing is run."""
    enabled, disabled = (
        isinstance(names, list) and "hermes-web" in names
        for names in map(settings.get, ("plugins.enabled", "plugins.disabled"))
    )
    return (
        enabled
        and not disabled
        and settings.get("plugins.isolation") != "host"
        and (home.path / status.FOLDER / "model_command.py").is_file()
        and install.find_command(home) is not None
    )


def complete(
    home: Home, messages: Sequence[Mapping[str, str]], max_tokens: int, timeout: int
) -> dict[str, Any]:
    """Return `{text, tokens}`, or `{error, status}`. Raises `TimeoutError` and `Unavailable`."""
    request = json.dumps({"messages": messages, "max_tokens": max_tokens, "timeout": timeout})
    try:
        done = install.run(home, [model_command.COMMAND], request.encode(), timeout + _START_SECONDS)
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    except OSError as error:
        return {"error": str(error)}
    _, mark, line = done.stdout.rpartition(f"\n{model_command.MARK}".encode())
    with suppress(ValueError):
        if mark and isinstance(reply := json.loads(line.partition(b"\n")[0]), dict):
            return reply
    raise Unavailable(
        msg(
            "Hermes did not run the plugin's command. Run “hermes-web plugin install”, or give a model of "
            "your own in the model settings."
        )
    )
