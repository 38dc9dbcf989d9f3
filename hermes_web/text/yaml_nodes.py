"""Where each value of a YAML text is written, and how a new value is written."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml

_TEXT_TAG = "tag:yaml.org,2002:str"


@dataclass
class Node:
    """`start` and `end` enclose the value alone, with no comment or blank line after it."""

    kind: Literal["scalar", "alias", "list", "mapping"]
    start: int
    end: int
    flow: bool = False
    style: str = ""
    text: str | None = None
    """The value of a scalar that YAML reads as text."""
    children: list["Node"] = field(default_factory=list)

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        if self.kind != "mapping":
            return []
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    @property
    def is_block(self) -> bool:
        return self.kind in ("list", "mapping") and not self.flow

    @property
    def ends_in_block_text(self) -> bool:
        return self.children[-1].ends_in_block_text if self.is_block else self.style in ("|", ">")


def outline(text: str) -> Node | None:
    """None for a text with no document. Only the Python parser counts positions in characters."""
    text = text.replace("\t", " ")  # That parser refuses tabs between values, which the C parser allows.
    events = yaml.parse(text, yaml.SafeLoader)
    first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    return _node(text, first, events) if first else None


def written(value: object, *, quote: str = "") -> str:
    """The value on one line, in a form that is also valid between brackets."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(written, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{written(key)}: {written(item)}" for key, item in value.items()) + "}"
    style = None
    if isinstance(value, str):
        style = (quote or None) if value.isprintable() else '"'
    listed = yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, allow_unicode=True, width=math.inf
    )
    return listed.strip()[1:-1]


def _node(text: str, event: Any, events: Iterator[Any]) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.AliasEvent):
        return Node("alias", start, end)
    if isinstance(event, yaml.ScalarEvent):
        tag = event.tag or yaml.resolver.Resolver().resolve(yaml.ScalarNode, event.value, event.implicit)  # type: ignore[no-untyped-call]
        end = start + len(text[start:end].rstrip(" \r\n"))
        return Node(
            "scalar", start, end, style=event.style or "", text=event.value if tag == _TEXT_TAG else None
        )
    node = Node(
        "mapping" if isinstance(event, yaml.MappingStartEvent) else "list", start, end, event.flow_style
    )
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        node.children.append(_node(text, inner, events))
    closing: Any = inner
    node.end = closing.end_mark.index if node.flow else node.children[-1].end
    return node
