"""DOT, read as Graphviz draws it, and dagitty's dialect of it.

By recursive descent, with one method for each rule of the grammar:

    statements: (statement | ";")*
    statement:  ID "=" ID  |  ("node" | "edge" | "graph") attributes  |  operand (ARROW operand)* attributes?
    operand:    node ("," node)*  |  ("subgraph" ID?)? "{" statements "}"
    node:       ID (":" ID)*
    attributes: ("[" (ID ("=" ID)? | "," | ";")* "]")+
"""

import re
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from auditor.names import did_you_mean
from auditor.readers.dag.builder import Attribute, Attributes, DagBuilder
from auditor.readers.dag.dot_tokens import ARROWS, END, Tokens

DEEPEST_NESTING = 100

_SPACE = r"(?:\s|//.*|#.*|/\*(?s:.*?)\*/)*+"
_HEADER = re.compile(
    rf"{_SPACE}(?P<header>(?P<strict>strict\b{_SPACE})?(?P<kind>\w++){_SPACE}"
    rf'(?:[\w.]++|-[\d.]++|"(?:[^"\\]|\\.)*")?{_SPACE})\{{',
    re.IGNORECASE,
)
# The grammar would take the circle for a node named o.
_CIRCLE = re.compile(r'[\w"][ \t]+(?:o->[ \t]|<-o[ \t]+[\w"])')
_PARTIAL_GRAPHS = {"pdag", "mag", "pag", "cpdag"}
_DIRECTIONS = {"->": "forward", "<-": "back", "<->": "both"}
_DAGITTY_SHORT_ROLES = {
    "e": "exposure",
    "source": "exposure",
    "o": "outcome",
    "target": "outcome",
    "u": "latent",
    "l": "latent",
    "a": "adjusted",
    "s": "selection",
}


def read_dot(text: str, builder: DagBuilder) -> None:
    """Add the text's nodes and edges to the builder."""
    header = _HEADER.match(text)
    if header is None or header["kind"].lower() == "subgraph":
        _require_an_arrow(text, builder)
        builder.y_points_down = True
        _Parser(Tokens(text, builder), builder, "dag", strict=False).read(in_braces=False)
        return

    kind, line = header["kind"].lower(), text.count("\n", 0, header.start("kind")) + 1
    if kind in _PARTIAL_GRAPHS:
        raise builder.error(
            f"a {kind} stands for many DAGs, and an audit needs one. "
            "Decide each edge's direction and write it as: dag { ... }",
            line,
        )
    if kind not in ("digraph", "graph", "dag"):
        hint = did_you_mean(kind, ["digraph", "dag"]) or " Start with: digraph {"
        raise builder.error(f"syntax error: '{header['kind']}' is not a kind of graph.{hint}", line)
    builder.y_points_down = kind == "dag"
    start, end = header.span("header")
    blanked = text[:start] + re.sub(r".", " ", header["header"]) + text[end:]
    _Parser(Tokens(blanked, builder), builder, kind, strict=bool(header["strict"])).read(in_braces=True)


@dataclass(eq=False, repr=False)
class _Scope:
    """A graph or subgraph. It keeps its defaults and its nodes when it is opened again by name."""

    parent: "_Scope | None" = None
    own_defaults: dict[str, Attributes] = field(default_factory=lambda: {"node": {}, "edge": {}, "graph": {}})
    members: dict[str, None] = field(default_factory=dict)
    subgraphs: "dict[str, _Scope]" = field(default_factory=dict)

    def defaults(self, kind: str) -> Attributes:
        return (self.parent.defaults(kind) if self.parent else {}) | self.own_defaults[kind]


class _Name(NamedTuple):
    text: str
    is_bare: bool
    line: int


class _Edge(NamedTuple):
    tail: str
    head: str
    arrow: str
    line: int
    attributes: Attributes


class _Parser:
    def __init__(self, tokens: Tokens, builder: DagBuilder, kind: str, strict: bool) -> None:
        self.tokens, self.builder, self.kind, self.strict = tokens, builder, kind, strict
        self.nodes: dict[str, tuple[Attributes, int]] = {}
        self.edges: dict[object, _Edge] = {}

    def read(self, in_braces: bool) -> None:
        tokens = self.tokens
        if in_braces:
            tokens.expect("{")
        self._statements(_Scope(), 0, "}" if in_braces else END)
        while tokens.accept(";"):
            pass
        if tokens.next != END:
            raise self.builder.error("text follows the graph's closing brace. Keep one graph in a file.", tokens.line)
        if "o" in self.nodes and (circle := _CIRCLE.search(tokens.text)):
            message = "a circle, as in o->, leaves an edge's direction open. Say which causes which: a -> b, or a <-> b"
            raise self.builder.error(message, tokens.text.count("\n", 0, circle.start()) + 1)
        edges = [edge for edge in self.edges.values() if not _is_invisible(edge.attributes)]
        joined = {end for edge in edges for end in (edge.tail, edge.head)}
        for name, (attributes, line) in self.nodes.items():
            if name in joined or not _is_invisible(attributes):
                if label := attributes.get("label"):
                    attributes["label"] = Attribute(_plain_label(label.value, name), label.line)
                self.builder.node(name, line, attributes)
        for edge in edges:
            self._add_as_drawn(edge)

    def _statements(self, scope: _Scope, depth: int, closing: str) -> None:
        if depth > DEEPEST_NESTING:
            raise self.builder.error(f"braces may be nested {DEEPEST_NESTING} deep at most.", self.tokens.line)
        while not self.tokens.accept(closing):
            if not self.tokens.accept(";"):
                self._statement(scope, depth)

    def _statement(self, scope: _Scope, depth: int) -> None:
        tokens, first = self.tokens, None
        if not self._is_at_group():
            first = self._name()
            if tokens.accept("="):
                tokens.identifier()
                return
            if tokens.next == "[" and first.is_bare and first.text.lower() in scope.own_defaults:
                scope.own_defaults[first.text.lower()] |= self._attributes()
                return
        operands, arrows = [self._operand(scope, depth, first)], []
        while tokens.next in ARROWS:
            arrows.append((tokens.line, tokens.take()))
            operands.append(self._operand(scope, depth, None))
        attributes = self._attributes()
        if not arrows and first is None:
            self._refuse_attributes_on_group(attributes)
        elif not arrows:
            for name in operands[0]:
                self.nodes[name][0].update(attributes)
        for tails, (line, arrow), heads in zip(operands, arrows, operands[1:], strict=False):
            self.builder.require_room_for(len(self.edges) + len(tails) * len(heads), line)
            for tail, head in product(tails, heads):
                self._edge(_Edge(tail, head, arrow, line, attributes), scope)

    def _refuse_attributes_on_group(self, attributes: Attributes) -> None:
        # Graphviz ignores them, so `{a b} [role=latent]` would leave both nodes measured.
        for key in attributes.keys() & {"role", "latent", "unobserved", "observed", "selection", "selected"}:
            message = f"[{key}] after a group applies to nothing. List the nodes with commas: a, b [{key}...]"
            raise self.builder.error(message, attributes[key].line)

    def _is_at_group(self) -> bool:
        return self.tokens.next.lower() in ("{", "subgraph")

    def _name(self) -> _Name:
        line = self.tokens.line
        text, spelling = self.tokens.identifier()
        return _Name(text, spelling == "bare", line)

    def _operand(self, scope: _Scope, depth: int, first: _Name | None) -> dict[str, None]:
        tokens = self.tokens
        if first is None and self._is_at_group():
            inner = _Scope(scope)
            if tokens.take() != "{" and not tokens.accept("{"):
                inner = scope.subgraphs.setdefault(self._name().text, inner)
                tokens.expect("{")
            self._statements(inner, depth + 1, "}")
            members = inner.members
        else:
            members = {self._node(first or self._name(), scope): None}
            while tokens.accept(","):
                members[self._node(self._name(), scope)] = None
        scope.members |= members
        return members

    def _node(self, name: _Name, scope: _Scope) -> str:
        while self.tokens.accept(":"):
            self.tokens.identifier()
        if name.text not in self.nodes:
            if name.is_bare and self.kind != "dag":
                self._check_bare_name(name.text, name.line)
            self.builder.require_room_for_nodes(len(self.nodes) + 1, name.line)
            self.nodes[name.text] = (scope.defaults("node"), name.line)
        return name.text

    def _check_bare_name(self, name: str, line: int) -> None:
        is_keyword = name.lower() in ("node", "edge", "graph", "digraph", "strict")
        if is_keyword or (name[0] in "-.0123456789" and not re.fullmatch(r"-?(?:\.\d+|\d+\.?\d*)", name)):
            message = f'syntax error: Graphviz does not read {name} as a name. Quote it: "{name}"'
            raise self.builder.error(message, line)

    def _attributes(self) -> Attributes:
        tokens, attributes = self.tokens, {}
        while tokens.accept("["):
            while not tokens.accept("]"):
                if tokens.accept(",") or tokens.accept(";"):
                    continue
                key = self._name()
                name = key.text.lower()
                if tokens.accept("="):
                    text, spelling = tokens.identifier()
                    attributes[name] = Attribute(_without_tags(text) if spelling == "html" else text, key.line)
                else:
                    attributes[_DAGITTY_SHORT_ROLES.get(name, name)] = Attribute("true", key.line)
        return attributes

    def _edge(self, edge: _Edge, scope: _Scope) -> None:
        """Graphviz takes a repeated edge for the same one in a strict graph, or when the keys agree."""
        key = edge.attributes.get("key")
        identity: object = len(self.edges)
        if self.strict or key:
            identity = (edge.tail, edge.head, edge.arrow, None if self.strict or not key else key.value)
        if identity in self.edges:
            self.edges[identity].attributes.update(edge.attributes)
        else:
            self.edges[identity] = _Edge(*edge[:-1], scope.defaults("edge") | edge.attributes)

    def _add_as_drawn(self, edge: _Edge) -> None:
        tail, head, arrow, line, attributes = edge
        if arrow == "->" and not attributes:
            self.builder.edge(tail, head, line, attributes)
            return
        if arrow not in ("->", "--"):
            attributes = {key: value for key, value in attributes.items() if key != "dir"}
        if not self.builder.drawn_edge(tail, head, line, attributes, _DIRECTIONS.get(arrow, "none")):
            both = "a <-> b" if self.kind == "dag" else "a -> b [dir=both]"
            one_way = "digraph { a -> b }" if self.kind == "graph" else "a -> b"
            raise self.builder.undirected(tail, head, line, one_way, both)


def _require_an_arrow(text: str, builder: DagBuilder) -> None:
    """An edge list or a table would otherwise be a graph of loose nodes, in which every model passes."""
    tokens = Tokens(text, builder)
    line = tokens.line
    while tokens.next not in ARROWS:
        if tokens.take() == END:
            raise builder.error(
                "this has names, and neither a header nor an arrow. An edge list or a table is not read as a DAG. "
                "Write each pair as an arrow, as in: digraph { age -> spend }",
                line,
            )


def _is_invisible(attributes: Attributes) -> bool:
    return "style" in attributes and bool(re.search(r"\binvis(ible)?\b", attributes["style"].value))


def _without_tags(markup: str) -> str:
    import html

    return html.unescape(re.sub(r"<[^>]*>", " ", markup))


def _plain_label(label: str, name: str) -> str:
    return " ".join(re.sub(r"\\[nlr]", " ", label.replace("\\N", name)).split())
