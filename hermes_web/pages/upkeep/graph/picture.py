"""A first drawing of the graph, on a spiral. In the browser, graph.js moves linked nodes together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hermes_web.upkeep.graph.model import Link, Node
from hermes_web.upkeep.graph.view import View

_WIDTH, _HEIGHT = 900, 620
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_CAPTION = 24


@dataclass(frozen=True)
class Dot:
    node: Node
    number: int
    x: int
    y: int
    radius: int
    caption: str

    @property
    def outline(self) -> str:
        """An SVG path. The shape tells what the colour does: a square for a skill, a diamond for a name."""
        r = self.radius
        if self.node.kind == "skill":
            return f"M{1 - r} {1 - r}H{r - 1}V{r - 1}H{1 - r}Z"
        if self.node.kind == "name":
            return f"M0 {-r - 2}L{r + 2} 0L0 {r + 2}L{-r - 2} 0Z"
        return f"M{-r} 0a{r} {r} 0 1 0 {2 * r} 0a{r} {r} 0 1 0 {-2 * r} 0Z"


@dataclass(frozen=True)
class Picture:
    dots: Sequence[Dot]
    lines: Sequence[tuple[Dot, Link, Dot]]
    box: str = f"{-_WIDTH // 2} {-_HEIGHT // 2} {_WIDTH} {_HEIGHT}"


def draw(shown: View) -> Picture:
    dots = {}
    for number, node in enumerate(shown.nodes):
        reach, angle = 0.42 * math.sqrt(number / len(shown.nodes)), number * _GOLDEN_ANGLE
        x, y = round(_WIDTH * reach * math.cos(angle)), round(_HEIGHT * reach * math.sin(angle))
        radius = round(4 + shown.importance[node.key] / 8)
        dots[node.key] = Dot(node, number, x, y, radius, node.brief(_CAPTION))
    return Picture(
        list(dots.values()), [(dots[link.source], link, dots[link.target]) for link in shown.links]
    )
