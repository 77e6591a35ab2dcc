"""DOT, read as Graphviz draws it, and dagitty's dialect of it."""

import re
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from auditor.names import did_you_mean
from auditor.readers.dag.draft import Attribute, Attributes, Draft
from auditor.readers.dag.syntax import parse

DEEPEST_NESTING = 100

_SPACE = r"(?:\s|//.*|#.*|/\*(?s:.*?)\*/)*+"
_HEADER = re.compile(
    rf"{_SPACE}(?P<header>(?P<strict>strict\b{_SPACE})?(?P<kind>\w++){_SPACE}"
    rf'(?:[\w.]++|-[\d.]++|"(?:[^"\\]|\\.)*")?{_SPACE})\{{',
    re.IGNORECASE,
)
_PARTIAL_GRAPHS = {"pdag", "mag", "pag", "cpdag"}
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
_ADVICE = 'An arrow is written a -> b, and a name with spaces or punctuation needs "double quotes".'


def read_dot(text: str, draft: Draft) -> None:
    header = _HEADER.match(text)
    if header is None or header["kind"].lower() == "subgraph":
        _Reader(draft, "dag", strict=False).read(parse("dot.lark", text, draft, _ADVICE).children)
        return

    kind, line = header["kind"].lower(), text.count("\n", 0, header.start("kind")) + 1
    if kind in _PARTIAL_GRAPHS:
        raise draft.error(
            f"a {kind} stands for many DAGs, and an audit needs one. "
            "Decide each edge's direction and write it as: dag { ... }",
            line,
        )
    if kind not in ("digraph", "graph", "dag"):
        hint = did_you_mean(kind, ["digraph", "dag"]) or " Start with: digraph {"
        raise draft.error(f"syntax error: '{header['kind']}' is not a kind of graph.{hint}", line)
    start, end = header.span("header")
    blanked = text[:start] + re.sub(r".", " ", header["header"]) + text[end:]
    body, *rest = parse("dot.lark", blanked, draft, _ADVICE).children
    if rest or len(body.children) > 1:
        extra = next((rest or body.children[1:])[0].scan_values(lambda _: True), None)
        line = extra.line if extra else line
        raise draft.error("text follows the graph's closing brace. Keep one graph in a file.", line)
    _Reader(draft, kind, strict=bool(header["strict"])).read(_subgraph_parts(body.children[0])[1])


@dataclass
class _Scope:
    """A graph or subgraph. It keeps its defaults and its nodes when it is opened again by name."""

    parent: "_Scope | None" = None
    own_defaults: dict[str, Attributes] = field(default_factory=lambda: {"node": {}, "edge": {}, "graph": {}})
    members: dict[str, None] = field(default_factory=dict)
    subgraphs: "dict[str, _Scope]" = field(default_factory=dict)

    def defaults(self, kind: str) -> Attributes:
        return (self.parent.defaults(kind) if self.parent else {}) | self.own_defaults[kind]


class _Edge(NamedTuple):
    tail: str
    head: str
    arrow: Any
    attributes: Attributes


class _Reader:
    def __init__(self, draft: Draft, kind: str, strict: bool) -> None:
        self.draft = draft
        self.kind = kind
        self.strict = strict
        self.nodes: dict[str, tuple[Attributes, int]] = {}
        self.edges: dict[object, _Edge] = {}

    def read(self, statements: list[Any]) -> None:
        self._statements(statements, _Scope(), depth=0)
        edges = [edge for edge in self.edges.values() if not _is_invisible(edge.attributes)]
        joined = {end for edge in edges for end in (edge.tail, edge.head)}
        for name, (attributes, line) in self.nodes.items():
            if name in joined or not _is_invisible(attributes):
                if label := attributes.get("label"):
                    attributes["label"] = Attribute(_plain_label(label.value, name), label.line)
                self.draft.node(name, line, attributes)
        for edge in edges:
            self._add_as_drawn(edge)

    def _statements(self, statements: list[Any], scope: _Scope, depth: int) -> None:
        if depth > DEEPEST_NESTING:
            raise self.draft.error(f"braces may be nested {DEEPEST_NESTING} deep at most.")
        for statement in statements:
            if statement.data == "statement":
                self._statement(statement.children, scope, depth)

    def _statement(self, parts: list[Any], scope: _Scope, depth: int) -> None:
        attributes: Attributes = {}
        if parts[-1].data == "attributes":
            *parts, attribute_list = parts
            attributes = self._attributes(attribute_list)
            if len(parts) == 1 and (keyword := _keyword(parts[0])):
                scope.own_defaults[keyword] |= attributes
                return
        operands = [self._operand(part, scope, depth) for part in parts[::2]]
        if len(parts) == 1:
            if attributes and parts[0].data == "subgraph":
                self._refuse_attributes_on_group(attributes)
            elif attributes:
                for name in operands[0]:
                    self.nodes[name][0].update(attributes)
            return
        for tails, arrow, heads in zip(operands, parts[1::2], operands[1:], strict=False):
            self.draft.require_room_for(len(self.edges) + len(tails) * len(heads), arrow.line)
            for tail, head in product(tails, heads):
                self._edge(_Edge(tail, head, arrow, attributes), scope)

    def _refuse_attributes_on_group(self, attributes: Attributes) -> None:
        # Graphviz ignores them, so `{a b} [role=latent]` would leave both nodes measured.
        for key in attributes.keys() & {"role", "latent", "unobserved", "observed", "selection", "selected"}:
            message = f"[{key}] after a group applies to nothing. List the nodes with commas: a, b [{key}...]"
            raise self.draft.error(message, attributes[key].line)

    def _operand(self, operand: Any, scope: _Scope, depth: int) -> dict[str, None]:
        if operand.data == "nodes":
            members = dict.fromkeys(self._node(node.children[0], scope) for node in operand.children)
        else:
            name, statements = _subgraph_parts(operand)
            inner = _Scope(scope) if name is None else scope.subgraphs.setdefault(name, _Scope(scope))
            self._statements(statements, inner, depth + 1)
            members = inner.members
        scope.members |= members
        return members

    def _node(self, identifier: Any, scope: _Scope) -> str:
        name, line = _text(identifier), _line(identifier)
        if name not in self.nodes:
            if isinstance(identifier, str) and self.kind != "dag":
                self._check_bare_name(name, line)
            self.nodes[name] = (scope.defaults("node"), line)
        return name

    def _check_bare_name(self, name: str, line: int) -> None:
        is_keyword = name.lower() in ("node", "edge", "graph", "digraph", "strict")
        if is_keyword or (name[0] in "-.0123456789" and not re.fullmatch(r"-?(?:\.\d+|\d+\.?\d*)", name)):
            message = f'syntax error: Graphviz does not read {name} as a name. Quote it: "{name}"'
            raise self.draft.error(message, line)

    def _attributes(self, attribute_list: Any) -> Attributes:
        attributes = {}
        for attribute in attribute_list.children:
            key, *value = attribute.children
            name = _text(key).lower()
            if not value:
                name = _DAGITTY_SHORT_ROLES.get(name, name)
            if value and getattr(value[0], "data", None) == "html":
                text = _without_tags(_text(value[0]))
            else:
                text = _text(value[0]) if value else "true"
            attributes[name] = Attribute(text, _line(key))
        return attributes

    def _edge(self, edge: _Edge, scope: _Scope) -> None:
        """Graphviz takes a repeated edge for the same one in a strict graph, or when the keys agree."""
        key = edge.attributes.get("key")
        identity: object = len(self.edges)
        if self.strict or key:
            identity = (edge.tail, edge.head, str(edge.arrow), None if self.strict or not key else key.value)
        if identity in self.edges:
            self.edges[identity].attributes.update(edge.attributes)
        else:
            self.edges[identity] = edge._replace(attributes=scope.defaults("edge") | edge.attributes)

    def _add_as_drawn(self, edge: _Edge) -> None:
        tail, head, arrow, attributes = edge

        def setting(key: str) -> str:
            return attributes[key].value.lower() if key in attributes else ""

        usual = {"->": "forward", "<-": "back", "<->": "both"}.get(arrow, "none")
        direction = setting("dir") if arrow in ("->", "--") and setting("dir") else usual
        if direction not in ("forward", "back", "both", "none"):
            message = f"dir={direction} is not a direction. Use forward, back or both."
            raise self.draft.error(message, attributes["dir"].line)
        at_head = direction in ("forward", "both") and setting("arrowhead") != "none"
        at_tail = direction in ("back", "both") and setting("arrowtail") != "none"
        if not at_head and not at_tail:
            both = "a <-> b" if self.kind == "dag" else "a -> b [dir=both]"
            one_way = "digraph { a -> b }" if self.kind == "graph" else "a -> b"
            raise self.draft.undirected(tail, head, arrow.line, one_way, both)
        if not at_head:
            tail, head = head, tail
        self.draft.edge(tail, head, arrow.line, attributes, both=at_head and at_tail)


def _subgraph_parts(subgraph: Any) -> tuple[str | None, list[Any]]:
    children = subgraph.children
    if children and getattr(children[0], "data", None) not in ("statement", "setting"):
        return _text(children[0]), children[1:]
    return None, children


def _keyword(operand: Any) -> str | None:
    """`node`, `edge` or `graph`, when the operand is that bare word."""
    if operand.data == "nodes" and len(operand.children) == 1:
        word = operand.children[0].children[0]
        if isinstance(word, str) and word.lower() in ("node", "edge", "graph"):
            return word.lower()
    return None


def _text(identifier: Any) -> str:
    if isinstance(identifier, str):
        return str(identifier)
    pieces = [piece[1:-1] for piece in identifier.children]
    if identifier.data == "html":
        return str(pieces[0])
    escapes = {'\\"': '"', "\\\n": ""}
    return "".join(re.sub(r"(?s)\\.", lambda match: escapes.get(match[0], match[0]), piece) for piece in pieces)


def _line(identifier: Any) -> int:
    token: Any = identifier if isinstance(identifier, str) else identifier.children[0]
    return int(token.line)


def _is_invisible(attributes: Attributes) -> bool:
    return "style" in attributes and bool(re.search(r"\binvis(ible)?\b", attributes["style"].value))


def _without_tags(markup: str) -> str:
    import html

    return html.unescape(re.sub(r"<[^>]*>", " ", markup))


def _plain_label(label: str, name: str) -> str:
    return " ".join(re.sub(r"\\[nlr]", " ", label.replace("\\N", name)).split())
