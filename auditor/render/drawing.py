"""The DAG as boxes and curves, which the page turns into SVG."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from auditor.render import layout
from auditor.render.excerpt import MAX_NODES, Excerpt, Link, Witness, excerpt_of
from auditor.render.layout import PAGE_WIDTH, PHONE_WIDTH, Graph, Layout, Point
from auditor.render.lettering import width_of, wrapped
from auditor.results import DagResult, Finding, ModelResult

MAX_PATHS = 60
ROLE_WORDS = {
    "selection": "selects the rows",
    "outcome-descendant": "follows the outcome",
    "mediator-descendant": "follows a mediator",
    "precision": "cause of outcome",
}
_NAME_SIZE, _CAPTION_SIZE, _LINE, _PADDING, _MAX_LINES = 13, 12, 16, 6, 5
# A larger DAG has its like variables in frames. If that leaves more boxes than this, no layout suits a phone.
_SMALL = 16


@dataclass(frozen=True)
class Box:
    """A node as it is drawn, or a frame around several."""

    name: str
    lines: Sequence[str]
    caption: str
    classes: str
    width: int
    height: int
    members: Sequence[tuple["Box", float, float]] = ()
    """In a frame: each box, with the offset of its top's middle from the frame's."""


@dataclass(frozen=True)
class Curve:
    """An edge as it is drawn: the SVG paths of its line and of its arrowheads."""

    path: str
    heads: str
    classes: str


@dataclass(frozen=True)
class Picture:
    """The boxes, each with the middle of its top, and the curves between them."""

    width: int
    height: int
    boxes: list[tuple[Box, float, float]]
    curves: list[Curve]


@dataclass(frozen=True)
class Drawing:
    """A DAG's pictures, and what they show."""

    pictures: list[tuple[str, Picture]]
    """Each with the media that it serves, of wide, narrow and paper."""
    paths: list[Finding]
    """The findings that can be lit. Whatever belongs to the nth has the class fn."""
    omissions: str
    has_frames: bool


def draw(dag: DagResult, model: ModelResult) -> Drawing | None:
    """None when Graphviz cannot be loaded."""
    excerpt = excerpt_of(dag, model)
    paths = excerpt.witnesses[:MAX_PATHS]
    sketch = _Sketch(dag, model, excerpt, paths)
    try:
        by_medium = sketch.pictures()
    except ImportError:
        return None
    distinct = {id(picture): picture for picture in by_medium.values()}.values()
    pictures = [(" ".join(name for name in by_medium if by_medium[name] is each), each) for each in distinct]
    has_frames = any(box.members for box, _, _ in by_medium["wide"].boxes)
    return Drawing(pictures, [each.finding for each in paths], excerpt.omissions, has_frames)


@dataclass(frozen=True)
class _Sketch:
    dag: DagResult
    model: ModelResult
    excerpt: Excerpt
    paths: Sequence[Witness]

    def pictures(self) -> dict[str, Picture]:
        nodes = self.excerpt.nodes
        groups = [[node] for node in nodes] if len(nodes) <= _SMALL else list(self._twins())
        placed = self._as_placed(PAGE_WIDTH, 130)
        if placed and placed.width <= PAGE_WIDTH:
            paper = placed
        else:
            boxes = self._boxes(groups, 125, PAGE_WIDTH)
            paper = self._picture(boxes, layout.for_a_page(self._graph(boxes)))
        wide = narrow = placed or paper
        if placed and len(nodes) <= _SMALL:
            narrow = self._as_placed(PHONE_WIDTH, 90) or wide
        elif not placed and len(groups) <= _SMALL and len(nodes) <= MAX_NODES and wide.width > PHONE_WIDTH:
            boxes = self._boxes(groups, 90, PHONE_WIDTH)
            narrow = self._picture(boxes, layout.for_a_phone(self._graph(boxes)))
        return {"wide": wide, "narrow": narrow if narrow.width < wide.width else wide, "paper": paper}

    def _boxes(self, groups: Iterable[Sequence[str]], room: int, width: int) -> list[Box]:
        """`room` is that for a line of a name, and `width` the picture's."""
        return [self._frame(nodes, width - 100) if len(nodes) > 1 else self._box(nodes[0], room) for nodes in groups]

    def _as_placed(self, width: int, room: int) -> Picture | None:
        positions = _positions(self.excerpt.nodes, self.dag.positions)
        if positions is None:
            return None
        boxes = [self._box(node, room) for node in self.excerpt.nodes]
        placed = layout.as_placed(self._graph(boxes), positions, width)
        return self._picture(boxes, placed) if placed else None

    def _twins(self) -> Iterable[list[str]]:
        """Three or more variables that are drawn alike and have the same arrows go together."""
        neighbours: dict[str, set[tuple[str, str]]] = {node: set() for node in self.excerpt.nodes}
        for tail, head, both in self.excerpt.links:
            neighbours[tail].add(("<->" if both else "->", head))
            neighbours[head].add(("<->" if both else "<-", tail))
        alike: dict[Hashable, list[str]] = {}
        for node, own in neighbours.items():
            alike.setdefault((frozenset(own), self._caption(node)), []).append(node)
        for nodes in alike.values():
            yield from [sorted(nodes, key=_as_counted)] if len(nodes) > 2 else ([node] for node in nodes)

    def _role(self, node: str) -> str | None:
        """None for a node that the model adds, such as a filter."""
        roles = (self.model.roles or self.dag.roles).get(node)
        return None if roles is None else roles[0] if roles else ""

    def _caption(self, node: str) -> str:
        role = self._role(node)
        if node in self.dag.latent:
            return "not measured"
        return "made by the model" if role is None else ROLE_WORDS.get(role, role)

    def _lights(self, nodes: Sequence[str]) -> list[str]:
        return [f"f{index}" for index, each in enumerate(self.paths) if not set(nodes).isdisjoint(each.nodes)]

    def _box(self, node: str, room: float, *, is_framed: bool = False) -> Box:
        label, role, model = self.dag.labels.get(node, node), self._role(node), self.model
        longest_word = max(width_of(word, _NAME_SIZE) for word in label.replace("_", "_ ").split(" "))
        # A long name gets a wider box before it is broken within a word, or cut.
        room = min(max(room, longest_word, width_of(label, _NAME_SIZE) / 3), 170)
        lines = wrapped(label, _NAME_SIZE, room)
        if len(lines) > _MAX_LINES:
            lines[_MAX_LINES - 2 : -1] = ["…"]
        caption = "" if is_framed else self._caption(node)
        is_held = role is None or node in (*model.features, *model.propensity_features, *self.dag.selection)
        classes = ["node", role, "latent" * (node in self.dag.latent), "held" * is_held, *self._lights([node])]
        width = max(*(width_of(line, _NAME_SIZE) for line in lines), 0.9 * width_of(caption, _CAPTION_SIZE), 30)
        height = (len(lines) + bool(caption)) * _LINE + 2 * _PADDING
        return Box(node, lines, caption, " ".join(filter(None, classes)), 2 * round(width / 2) + 16, height)

    def _frame(self, nodes: Sequence[str], room: int) -> Box:
        boxes = [self._box(node, 170, is_framed=True) for node in nodes]
        across, down = max(box.width for box in boxes) + _PADDING, max(box.height for box in boxes) + _PADDING
        columns = max(1, min(round(math.sqrt(1.5 * len(boxes) * down / across)), room // across))
        members = [
            (
                replace(box, width=across - _PADDING),
                (number % columns - (columns - 1) / 2) * across,
                _LINE + 2 * _PADDING + number // columns * down,
            )
            for number, box in enumerate(boxes)
        ]
        caption = self._caption(nodes[0])
        width = max(columns * across + _PADDING, round(width_of(caption, _CAPTION_SIZE)))
        classes = " ".join(["frame", *self._lights(nodes)])
        return Box("", (), caption, classes, width, round(members[-1][2]) + down, members)

    def _arrows(self, boxes: Sequence[Box]) -> dict[tuple[int, int, bool], set[Link]]:
        """The links that each arrow stands for, which are several where it joins a frame."""
        numbers = {
            name: number
            for number, box in enumerate(boxes)
            for name in [member.name for member, _, _ in box.members] or [box.name]
        }
        arrows: dict[tuple[int, int, bool], set[Link]] = {}
        for tail, head, both in self.excerpt.links:
            first, second = sorted((numbers[tail], numbers[head])) if both else (numbers[tail], numbers[head])
            arrows.setdefault((first, second, both), set()).add((tail, head, both))
        return arrows

    def _graph(self, boxes: Sequence[Box]) -> Graph:
        return Graph(tuple((box.width, box.height) for box in boxes), tuple(self._arrows(boxes)))

    def _picture(self, boxes: Sequence[Box], placed: Layout) -> Picture:
        lit = [each.links for each in self.paths]
        curves = []
        for ((_, _, both), links), points in zip(self._arrows(boxes).items(), placed.curves, strict=True):
            classes = ["edge", *["both"] * both, *(f"f{index}" for index, path in enumerate(lit) if path & links)]
            path = "M{},{}C".format(*points[0]) + " ".join(f"{x},{y}" for x, y in points[1:])
            heads = _arrowhead(points) + (_arrowhead(points[::-1]) if both else "")
            curves.append(Curve(path, heads, " ".join(classes)))
        tops = [(box, x, y - box.height / 2) for box, (x, y) in zip(boxes, placed.centres, strict=True)]
        return Picture(placed.width, placed.height, tops, curves)


def _as_counted(name: str) -> str:
    """Sorts x2 before x10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _positions(nodes: Sequence[str], given: Mapping[str, Point]) -> tuple[Point, ...] | None:
    """Where the DAG's file puts the nodes, if it places most. The others, such as filters, get a row underneath."""
    others = [node for node in nodes if node not in given]
    if 2 * len(others) >= len(nodes):
        return None
    xs, ys = zip(*(given[node] for node in nodes if node in given), strict=True)
    step, below = (max(xs) - min(xs) or 1) / (len(others) + 1), max(ys) + 0.3 * (max(ys) - min(ys) or 1)
    added = ((node, (min(xs) + step * number, below)) for number, node in enumerate(others, 1))
    every = dict(chain(given.items(), added))
    return tuple(every[node] for node in nodes)


def _arrowhead(points: list[Point]) -> str:
    x, y = points[-1]
    before = next((point for point in reversed(points) if math.dist(point, (x, y)) > 8), points[0])
    angle = math.atan2(y - before[1], x - before[0])
    corners = ((x - 9 * math.cos(angle + turn), y - 9 * math.sin(angle + turn)) for turn in (0.4, -0.4))
    return f"M{x},{y} " + " ".join(f"{across:.1f},{down:.1f}" for across, down in corners) + "z"
