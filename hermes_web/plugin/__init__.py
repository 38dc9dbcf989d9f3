"""The Hermes plugin. This folder is copied into the home, so it imports only the standard library and itself.

Installed by `hermes-web plugin install`; `hermes-web plugin uninstall` removes it.
"""

import importlib
from typing import Any


def register(ctx: Any) -> None:
    """Attach to Hermes by the best means that it offers. Hermes calls this once."""
    from . import features
    from .status import catching
    from .witness import Mode, Witness

    # Under `plugins.isolation: host` we run in another process, from which middleware cannot run a call.
    is_isolated = type(ctx).__name__.startswith("Remote")
    mode: Mode = (
        "isolated" if is_isolated else "middleware" if hasattr(ctx, "register_middleware") else "hooks"
    )
    witness = Witness(mode)
    ctx.register_hook("pre_llm_call", witness.pre_llm_call)
    if mode == "middleware":
        ctx.register_middleware("tool_execution", witness.tool_execution)
    else:
        for name in ("pre_tool_call", "post_tool_call", "transform_tool_result"):
            ctx.register_hook(name, getattr(witness, name))
    if mode == "hooks":
        ctx.register_hook("pre_api_request", witness.pre_api_request)
        with catching("recording"):
            module: Any = importlib.import_module("tools.memory_tool")
            module.memory_tool = witness.wrap_memory_tool(module.memory_tool)
    for add in features.REGISTRATIONS:
        with catching(add.__module__.rpartition(".")[2]):
            add(ctx)
