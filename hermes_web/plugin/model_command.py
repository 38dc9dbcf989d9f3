"""`hermes hermes-web-ask`, which puts one question to the model that Hermes is logged in to.

The question comes as JSON on standard input, and the answer goes out as one marked line. There is no agent,
no tool and no stored conversation.
"""

import importlib
import json
import re
import sys
from typing import Any

COMMAND = "hermes-web-ask"
MARK = "hermes-web-answer:"
"""Starts the answer's line, since Hermes and other plugins may print too."""


def register(ctx: Any) -> None:
    def run(_: object) -> None:
        sys.stdout.write(f"\n{MARK}{json.dumps(_ask(ctx))}\n")

    ctx.register_cli_command(COMMAND, "Used by hermes-web to ask your model", lambda _: None, run)


def _ask(ctx: Any) -> dict[str, object]:
    try:
        request = json.loads(sys.stdin.buffer.read())
        _forbid_other_providers()
        reply = ctx.llm.complete(
            request["messages"],
            max_tokens=request["max_tokens"],
            timeout=request["timeout"],
            purpose="hermes-web",
        )
    except Exception as error:
        return {"error": str(error) or type(error).__name__, "status": getattr(error, "status_code", None)}
    return {"text": reply.text, "tokens": reply.usage.total_tokens}


def _forbid_other_providers() -> None:
    """Keep the text with the provider that the user was shown. This process does nothing else.

    When a side task's model fails, Hermes (0.13 to 0.19) tries every provider for which it finds a key, so
    text meant for a local model would go to a cloud. Raises if this release does that in another way.
    """
    routing = vars(importlib.import_module("agent.auxiliary_client"))
    if "_get_provider_chain" not in routing:
        raise LookupError("this release of Hermes cannot be kept to one provider")
    routing["_get_provider_chain"] = list
    for name in list(routing):
        if re.fullmatch(r"_try_\w*fallback\w*", name):
            routing[name] = lambda *_, **__: (None, None, "")
