"""Where boxes and arrows go. Graphviz sees only numbered boxes, never a user's text."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, groupby, pairwise
from typing import NamedTuple

import graphviz

Point = tuple[float, float]
"""Across and down, in pixels."""

# At this size a label is as large as the page's small print on a desktop, and 8 pt on A4.
PAGE_WIDTH, _PAGE_HEIGHT = 880, 1250
PHONE_WIDTH = 360
# Readers expect causes on the left, which is worth slightly smaller labels.
_LEEWAY = 1.07
_POINTS_PER_INCH, _MARGIN = 72, 6
_GAP_ACROSS, _GAP_DOWN = 24, 26
# With more arrows than this, finding each one a way between the boxes takes Graphviz many seconds.
_MOST_ROUTED = 140


class Graph(NamedTuple):
    """Each box's width and height, and each arrow's tail, its head, and whether it points both ways."""

    sizes: tuple[Point, ...]
    arrows: tuple[tuple[int, int, bool], ...]


class Layout(NamedTuple):
    """The middle of each box, and the points of each arrow's Bézier curve."""

    width: int
    height: int
    centres: list[Point]
    curves: list[list[Point]]


@lru_cache(maxsize=8)
def for_a_page(graph: Graph) -> Layout:
    """No wider than a page, so that it need not be shrunk: from left to right if that fits, and else downwards."""
    across = _ranked(graph, "LR")
    if across.width <= PAGE_WIDTH * _LEEWAY and across.height <= _PAGE_HEIGHT:
        return across
    down = _ranked(graph, "TB")
    if down.width <= PAGE_WIDTH:
        return down
    rows = list(_folded(graph, down))
    folded = _ranked(graph, "TB", rows)
    return folded if folded.width <= PAGE_WIDTH else _routed(graph, _spread(graph, rows, folded))


@lru_cache(maxsize=8)
def for_a_phone(graph: Graph) -> Layout:
    """The narrower of the two directions."""
    down = _ranked(graph, "TB")
    return down if down.width <= PHONE_WIDTH else min(down, _ranked(graph, "LR"), key=lambda each: each.width)


@lru_cache(maxsize=8)
def as_placed(graph: Graph, positions: tuple[Point, ...], width: int) -> Layout | None:
    """The user's own arrangement, stretched until no boxes touch. None if some lie on top of each other."""
    xs, ys = zip(*positions, strict=True)
    x_range, y_range = max(xs) - min(xs), max(ys) - min(ys)
    shares = [((x - min(xs)) / (x_range or 1), (y - min(ys)) / (y_range or 1)) for x, y in positions]
    widest = max(size[0] for size in graph.sizes)
    span = min(width - widest - 4 * _MARGIN, 230 * math.sqrt(len(positions)))
    in_proportion = min(span * y_range / x_range, 0.6 * max(span, 600)) if x_range else 0
    for across in (span * 1.15**step for step in range(14)):
        down = max(in_proportion, _height_needed(graph, shares, across))
        if down <= _PAGE_HEIGHT - 100:
            return _routed(graph, [(x * across, y * down) for x, y in shares])
    return None


def _height_needed(graph: Graph, shares: Sequence[Point], across: float) -> float:
    needed = 0.0
    for (one, one_size), (other, other_size) in combinations(zip(shares, graph.sizes, strict=True), 2):
        if abs(one[0] - other[0]) * across < (one_size[0] + other_size[0]) / 2 + _GAP_ACROSS:
            apart = abs(one[1] - other[1])
            needed = max(needed, ((one_size[1] + other_size[1]) / 2 + _GAP_DOWN) / apart if apart else math.inf)
    return needed


def _folded(graph: Graph, layout: Layout) -> Iterator[list[int]]:
    """The layout's rows, with each that is too long for a page dealt out over several."""
    in_order = sorted(range(len(graph.sizes)), key=lambda box: layout.centres[box][::-1])
    for _, boxes in groupby(in_order, key=lambda box: layout.centres[box][1]):
        rank = list(boxes)
        for count in range(1, len(rank) + 1):
            rows = [rank[start::count] for start in range(count)]
            if all(sum(graph.sizes[box][0] + _GAP_ACROSS for box in row) <= 0.9 * PAGE_WIDTH for row in rows):
                break
        yield from rows


def _spread(graph: Graph, rows: Sequence[list[int]], layout: Layout) -> list[Point]:
    """Each row in the layout's order, with its boxes evenly spaced over a page."""
    centres, top = {}, 0.0
    for row in rows:
        gap = (PAGE_WIDTH - 40 - sum(graph.sizes[box][0] for box in row)) / len(row)
        left, height = gap / 2, max(graph.sizes[box][1] for box in row)
        for box in sorted(row, key=lambda box: layout.centres[box]):
            centres[box] = (left + graph.sizes[box][0] / 2, top + height / 2)
            left += graph.sizes[box][0] + gap
        top += height + 1.6 * _GAP_DOWN
    return [centres[box] for box in range(len(centres))]


def _ranked(graph: Graph, direction: str, rows: Sequence[list[int]] = ()) -> Layout:
    # Arrows that pass through a row are as far apart as its boxes, so folded rows are packed closely.
    spacing = {"nodesep": "0.08" if rows else "0.22", "ranksep": "0.5" if direction == "LR" else "0.4"}
    source = _source(graph, rankdir=direction, nslimit="4", **spacing)
    for number, row in enumerate(rows):
        with source.subgraph(graph_attr={"rank": "same"}) as rank:
            rank.node(f"row{number}", width="0", height="0")
            for box in row:
                rank.node(str(box))
    source.edges((f"row{upper}", f"row{lower}") for upper, lower in pairwise(range(len(rows))))
    return _laid_out(graph, source, "dot")


def _routed(graph: Graph, centres: Sequence[Point]) -> Layout:
    """With the boxes where they are, and the arrows led around them."""
    source = _source(graph, splines="true" if len(graph.arrows) <= _MOST_ROUTED else "line", esep="+6", sep="+8")
    for box, (x, y) in enumerate(centres):
        source.node(str(box), pos=f"{x:.1f},{-y:.1f}")
    return _laid_out(graph, source, "nop")


def _source(graph: Graph, **settings: str) -> graphviz.Digraph:
    box_style = {"label": "", "shape": "box", "fixedsize": "true"}
    source = graphviz.Digraph(graph_attr=settings, node_attr=box_style, edge_attr={"dir": "none"})
    for box, size in enumerate(graph.sizes):
        width, height = (f"{side / _POINTS_PER_INCH:.3f}" for side in size)
        source.node(str(box), width=width, height=height)
    for number, (tail, head, both) in enumerate(graph.arrows):
        source.edge(str(tail), str(head), key=str(number), id=str(number), constraint=str(not both).lower())
    return source


def _laid_out(graph: Graph, source: graphviz.Digraph, program: str) -> Layout:
    import pygraphviz

    placed = pygraphviz.AGraph(string=source.source)
    placed.layout(program)
    left, bottom, right, top = map(float, placed.graph_attr["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return round(x - left + _MARGIN), round(top - y + _MARGIN)

    splines = {edge.attr["id"]: edge.attr["pos"].replace("\\\n", "").split(";")[0] for edge in placed.edges()}
    return Layout(
        round(right - left) + 2 * _MARGIN,
        round(top - bottom) + 2 * _MARGIN,
        [point(placed.get_node(str(box)).attr["pos"]) for box in range(len(graph.sizes))],
        [list(map(point, splines[str(number)].split())) for number in range(len(graph.arrows))],
    )
