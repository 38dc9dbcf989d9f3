// Lays out the graph that the server drew. The result is the same each time, and nothing keeps moving.
const TICKS = 300;
const MARGIN = 36;
const MOST_STRETCH = 2;
const FEW = 25;

function read(svg) {
  // The most important are drawn last, on top.
  const nodes = [...svg.querySelectorAll("a")]
    .reverse()
    .map((element) => ({ element, radius: Number(element.dataset.radius) }));
  const links = [...svg.querySelectorAll("line")].map((element) => ({
    element,
    source: nodes[element.dataset.source],
    target: nodes[element.dataset.target],
  }));
  return { nodes, links };
}

function settle({ nodes, links }, width, height) {
  const isMinor = (link) => link.element.matches(".came_from, .replaces");
  const centre = nodes.find((node) => node.element.matches(".centre"));
  if (centre) Object.assign(centre, { fx: 0, fy: 0 });
  d3.forceSimulation(nodes)
    .force(
      "link",
      d3.forceLink(links).distance((link) => (isMinor(link) ? 30 : 75)),
    )
    .force(
      "charge",
      d3.forceManyBody().strength((node) => -40 - 22 * node.radius),
    )
    .force(
      "collide",
      d3.forceCollide((node) => 1.8 * node.radius + 8),
    )
    .force("x", d3.forceX().strength((0.1 * height) / width))
    .force("y", d3.forceY().strength((0.1 * width) / height))
    .stop()
    .tick(TICKS);
}

/** Positions are scaled rather than the picture, so that text keeps its size on a phone. */
function fit(nodes, axis, room) {
  const values = nodes.map((node) => node[axis]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const scale = Math.min((room - 2 * MARGIN) / (most - least || 1), MOST_STRETCH);
  for (const node of nodes) node[axis] = (node[axis] - (least + most) / 2) * scale;
}

function place({ nodes, links }) {
  for (const { element, x, y } of nodes) element.setAttribute("transform", `translate(${x} ${y})`);
  for (const { element, source, target } of links) {
    const [dx, dy] = [target.x - source.x, target.y - source.y];
    const short = (target.radius + 2) / (Math.hypot(dx, dy) || 1);
    const ends = { x1: source.x, y1: source.y, x2: target.x - dx * short, y2: target.y - dy * short };
    for (const [name, value] of Object.entries(ends)) element.setAttribute(name, value);
  }
}

/** Nodes come most important first. A caption goes below its node, or else above, or else waits for a hover. */
function caption(nodes, width) {
  const overlap = (a, b) => Math.abs(a.x - b.x) < a.across + b.across && Math.abs(a.y - b.y) < a.up + b.up;
  const taken = nodes
    .filter((node) => node.radius > 6)
    .map(({ x, y, radius }) => ({ x, y, across: radius, up: radius }));
  const widths = nodes.map((node) => node.element.querySelector("text").getComputedTextLength());
  nodes.forEach(({ element, x, y, radius }, number) => {
    const across = widths[number] / 2 + 3;
    const inside = Math.max(across - width / 2, Math.min(x, width / 2 - across));
    const boxes = [radius + 10, -radius - 10].map((offset) => ({ x: inside, y: y + offset, across, up: 7 }));
    element.querySelector("text").setAttribute("x", inside - x);
    const free =
      boxes.find((box) => !taken.some((other) => overlap(box, other))) ??
      (element.matches(".centre, .is-project") && boxes[0]);
    const isMinor = nodes.length > FEW && element.matches(":is(.is-conversation, .gone):not(.centre)");
    element.classList.toggle("crowded", isMinor || !free);
    if (isMinor || !free) return;
    taken.push(free);
    element.querySelector("text").setAttribute("y", free.y - y + 4);
  });
}

function highlight({ nodes, links }, element) {
  const touching = links.filter(({ source, target }) => source.element === element || target.element === element);
  const near = new Set([
    element,
    ...touching.flatMap((link) => [link.element, link.source.element, link.target.element]),
  ]);
  for (const part of [...nodes, ...links]) part.element.classList.toggle("near", near.has(part.element));
}

function draw() {
  const svg = document.getElementById("picture");
  if (!svg) return;
  const { width, height } = svg.getBoundingClientRect();
  const graph = read(svg);
  svg.setAttribute("viewBox", `${-width / 2} ${-height / 2} ${width} ${height}`);
  settle(graph, width, height);
  fit(graph.nodes, "x", width);
  fit(graph.nodes, "y", height);
  place(graph);
  caption(graph.nodes, width);
  svg.onpointerover = ({ target }) => highlight(graph, target.closest("a"));
  svg.onpointerleave = () => highlight(graph, null);
}

draw();
document.addEventListener("refreshed", draw);
window.addEventListener("resize", draw);
