"""The DAG's layout. Graphviz sees only numbered boxes, never a user's text, and the page draws the result."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice

from auditor.results import DagResult, Finding, ModelResult

MAX_NODES = 22
_MAX_EDGES = 90
_POINTS_PER_INCH, _LINE, _LETTER, _MARGIN = 72, 16, 7.3, 6
ROLE_WORDS = {
    "selection": "selects the rows",
    "outcome-descendant": "follows the outcome",
    "mediator-descendant": "follows a mediator",
    "precision": "cause of outcome",
}

Link = tuple[str, str, bool]
"""Tail, head, and whether it has an arrowhead at both ends."""


@dataclass(frozen=True)
class Box:
    """A node as it is drawn."""

    name: str
    lines: list[str]
    caption: str
    classes: str
    width: float
    height: float


@dataclass(frozen=True)
class Curve:
    """An edge as it is drawn: an SVG path and its arrowheads."""

    path: str
    heads: list[str]
    classes: str


@dataclass(frozen=True)
class Layout:
    """The boxes, each with its position, and the curves between them."""

    width: float
    height: float
    boxes: list[tuple[Box, float, float]]
    curves: list[Curve]


@dataclass(frozen=True)
class Drawing:
    """A DAG laid out for a wide screen and for a narrow one, and how many nodes it leaves out."""

    wide: Layout
    narrow: Layout
    left_out: int


def draw(dag: DagResult, model: ModelResult, findings: list[Finding]) -> Drawing | None:
    """None when Graphviz cannot be loaded."""
    shown = _nodes_that_matter(dag, model, findings)
    lit = [set(_links_of(finding)) for finding in findings]
    links = [(tail, head, False) for tail, head in dag.edges] + [(a, b, True) for a, b in dag.bidirected]
    ends = {*model.exposure, model.outcome}
    among = sorted(
        (link for link in links if link[0] in shown and link[1] in shown), key=lambda link: ends.isdisjoint(link[:2])
    )
    on_paths = sorted(link for link in set().union(*lit) if link[0] in shown and link[1] in shown)
    classes = {
        link: " ".join(["both"] * link[2] + [f"f{index}" for index, path in enumerate(lit) if link in path])
        for link in (*among[:_MAX_EDGES], *on_paths)
    }
    try:
        wide, narrow = (
            _lay_out([_box(name, dag, model, findings, wrap) for name in shown], classes, direction)
            for direction, wrap in (("LR", 18), ("TB", 12))
        )
    except ImportError:
        return None
    return Drawing(wide, narrow, len(set(dag.nodes) - set(shown)))


def _nodes_that_matter(dag: DagResult, model: ModelResult, findings: list[Finding]) -> dict[str, None]:
    ends = [node for node in (*model.exposure, model.outcome) if node in dag.nodes]
    on_paths = (node for finding in findings for node in finding.path)
    if len(dag.nodes) <= MAX_NODES:
        return dict.fromkeys(chain(ends, islice(on_paths, 200), dag.nodes))
    mediators = (node for node, roles in model.roles.items() if "mediator" in roles)
    features = (node for node in model.features if node in model.roles)
    causes = (tail for tail, head in dag.edges if head in ends)
    ranked = dict.fromkeys(chain(ends, on_paths, features, model.recommended, mediators, causes))
    return dict.fromkeys(islice(ranked, MAX_NODES))


def _links_of(finding: Finding) -> Iterable[Link]:
    for first, second, arrow in zip(finding.path, finding.path[1:], finding.links, strict=False):
        if arrow == "<->":
            yield min(first, second), max(first, second), True
        else:
            yield (first, second, False) if arrow == "->" else (second, first, False)


def _box(name: str, dag: DagResult, model: ModelResult, findings: list[Finding], wrap: int) -> Box:
    roles = (model.roles or dag.roles).get(name)
    role = "made by the model" if roles is None else roles[0] if roles else ""
    is_latent = name in dag.latent
    caption = "not measured" if is_latent else ROLE_WORDS.get(role, role)
    label = dag.labels.get(name, name)
    # Long names often have no spaces, so they may break after an underscore.
    spaced = label.replace("_", "_\x01").replace(" ", "\x02 ").replace("\x01", " ")
    lines = textwrap.wrap(
        spaced, max(wrap + 2, min(22, max(map(len, spaced.split()), default=0))), max_lines=4, placeholder="…"
    )
    lines = [line.replace(" ", "").replace("\x02", " ").strip() for line in lines]
    is_held = name in model.features or name in model.propensity_features or name in dag.selection or roles is None
    classes = [role if roles else "", "latent" * is_latent, "held" * is_held]
    classes += [f"f{index}" for index, finding in enumerate(findings) if name in (finding.path or finding.variables)]
    letters = max(sum(2 if ord(letter) > 0x2E7F else 1 for letter in line) for line in (*lines, ""))
    width = max(letters * _LETTER, len(caption) * 6, 30) + 18
    return Box(name, lines, caption, " ".join(filter(None, classes)), width, (len(lines) + bool(caption)) * _LINE + 12)


def _lay_out(boxes: list[Box], links: dict[Link, str], direction: str) -> Layout:
    import graphviz
    import pygraphviz

    spacing = {"nodesep": "0.22", "ranksep": "0.55" if direction == "LR" else "0.4"}
    graph = graphviz.Digraph(graph_attr={"rankdir": direction, **spacing}, edge_attr={"dir": "none"})
    number = {box.name: str(index) for index, box in enumerate(boxes)}
    for box in boxes:
        width, height = (f"{side / _POINTS_PER_INCH:.3f}" for side in (box.width, box.height))
        graph.node(number[box.name], label="", shape="box", fixedsize="true", width=width, height=height)
    for index, (tail, head, both) in enumerate(links):
        graph.edge(number[tail], number[head], key=str(index), id=str(index), constraint=str(not both).lower())
    placed = pygraphviz.AGraph(string=graph.source)
    placed.layout("dot")

    left, bottom, right, top = map(float, placed.graph_attr["bb"].split(","))

    def point(text: str) -> tuple[float, float]:
        x, y = map(float, text.split(",")[-2:])
        return round(x - left + _MARGIN, 1), round(top - y + _MARGIN, 1)

    listed_links = list(links.items())
    curves = []
    for edge in placed.edges():
        (_, _, both), classes = listed_links[int(edge.attr["id"])]
        points = [point(part) for part in edge.attr["pos"].replace("\\\n", "").split(";")[0].split()]
        path = "M{},{}C".format(*points[0]) + " ".join(f"{x},{y}" for x, y in points[1:])
        curves.append(Curve(path, [_arrowhead(points), *([_arrowhead(points[::-1])] * both)], classes))
    centres = [(box, *point(placed.get_node(number[box.name]).attr["pos"])) for box in boxes]
    return Layout(round(right - left) + 2 * _MARGIN, round(top - bottom) + 2 * _MARGIN, centres, curves)


def _arrowhead(points: list[tuple[float, float]]) -> str:
    x, y = points[-1]
    before = next((point for point in reversed(points) if math.dist(point, (x, y)) > 4), points[0])
    angle = math.atan2(y - before[1], x - before[0])
    corners = [(x, y), *((x - 9 * math.cos(angle + turn), y - 9 * math.sin(angle + turn)) for turn in (0.4, -0.4))]
    return " ".join(f"{across:.1f},{down:.1f}" for across, down in corners)
