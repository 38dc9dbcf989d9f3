"""What a tool is, and the answers that several tools share."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, NamedTuple

from pydantic import Field

from hermes_web.mcp.policy import writing
from hermes_web.workspace import Workspace

Json = dict[str, object]
PAGE_CHARS = 20_000
Offset = Annotated[int, Field(ge=0, le=10**9, description="To read on, the last answer's next_offset.")]


@dataclass(frozen=True)
class Caller:
    workspace: Workspace
    name: str

    def submit(self, request: writing.Request) -> Json:
        receipt = writing.submit(self.workspace, self.name, request)
        status = "saved" if receipt.change else "awaiting_approval" if receipt.pending else "unchanged"
        return {"status": status, **receipt._asdict()}


class Tool(NamedTuple):
    """The function takes a `Caller` first. Its name, docstring and other parameters are for the model."""

    function: Callable[..., Json]
    writes: bool = False
    destroys: bool = False


def encode(answer: object) -> str:
    """Escaped Chinese would cost a model six times the characters."""
    text = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace").decode()


def page(key: str, items: Iterable[Json], offset: int) -> Json:
    """As many of the items as fit, and at least one."""
    taken: list[Json] = []
    size = 0
    for item in islice(items, offset, None):
        size += len(encode(item))
        if taken and size > PAGE_CHARS:
            return {key: taken, "next_offset": offset + len(taken)}
        taken.append(item)
    return {key: taken, "next_offset": None}
