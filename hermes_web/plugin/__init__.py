"""The Hermes plugin. This folder is copied into the home, so it imports only the standard library and itself.

Installed by `hermes-web plugin install`; `hermes-web plugin uninstall` removes it.
"""

import sys
from typing import Any


def register(ctx: Any) -> None:
    """Register the hooks. Hermes calls this once, and logs and ignores whatever a hook raises."""
    from .witness import Witness

    witness = Witness()
    for name in ("pre_llm_call", "pre_tool_call", "post_tool_call", "on_session_end"):
        ctx.register_hook(name, getattr(witness, name))
    # 0.13 and 0.15 never say that a memory call has ended, so the next request stands in for that.
    # 0.19 does say so, and would copy every request for the sake of a listener.
    if not hasattr(sys.modules.get("hermes_cli.plugins"), "has_hook"):
        ctx.register_hook("pre_api_request", witness.pre_api_request)
