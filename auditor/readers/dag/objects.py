"""Graphs that come by way of networkx: its own objects, GML, and DoWhy's models."""

import re
from collections.abc import Hashable, Mapping

import networkx as nx

from auditor.errors import AuditError
from auditor.model.dag_file import DagFile
from auditor.readers.dag.builder import Attribute, Attributes, DagBuilder

_LINE = "auditorline"


def read_object(source: object) -> DagFile:
    """The DAG in a networkx graph or a DoWhy model."""
    builder = DagBuilder(None)
    if isinstance(source, nx.Graph):
        _read_graph(source, {node: str(node) for node in source}, builder)
    elif any(kind.__name__ == "CausalModel" for kind in type(source).__mro__):
        model = vars(source)
        graph = model["_graph"]._graph
        _read_graph(graph, {node: str(node) for node in graph}, builder)
        for role, names in (("exposure", model["_treatment"]), ("outcome", model["_outcome"])):
            for name in names:
                builder.node(str(name), None, {role: Attribute("true", None)})
    else:
        raise AuditError(
            f"dag= takes a path, DAG text, a networkx.DiGraph or a dowhy.CausalModel, not {type(source).__name__}."
        )
    return builder.finish()


def read_gml(text: str, builder: DagBuilder) -> None:
    """Add the text's nodes and edges to the builder."""
    try:
        graph = nx.parse_gml(_with_line_numbers(text), label="id")
    except (nx.NetworkXError, ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
        position = re.search(r" at \((\d+), \d+\)", str(error))
        problem = str(error).replace(position[0], "") if position else str(error)
        raise builder.error(f"syntax error in GML: {problem}.", int(position[1]) if position else None) from None
    names = {node: str(data.pop("label", data.get("name", node))) for node, data in graph.nodes(data=True)}
    _read_graph(graph, names, builder)


def _with_line_numbers(text: str) -> str:
    """networkx keeps no positions, so each node and edge is given its line as one more attribute."""
    line, counted = 1, 0

    def annotate(match: re.Match[str]) -> str:
        nonlocal line, counted
        line += text.count("\n", counted, match.start())
        counted = match.start()
        if match[1] == "graph":
            # Allows an edge to be listed twice.
            return f"{match[0]} multigraph 1 "
        return f"{match[0]} {_LINE} {line} " if match[1] else match[0]

    return re.sub(r'"[^"]*"|#.*|(?<![A-Za-z_])(graph|node|edge)\s*\[', annotate, text)


def _read_graph(graph: "nx.Graph[Hashable]", names: Mapping[Hashable, str], builder: DagBuilder) -> None:
    seen: set[str] = set()
    for node, data in graph.nodes(data=True):
        if names[node] in seen:
            raise builder.error(f"two nodes are named '{names[node]}'. Rename one.", data.get(_LINE))
        seen.add(builder.node(names[node], data.get(_LINE), _attributes(data, data.get(_LINE))))
    for tail, head, data in graph.edges(data=True):
        ends, line = (names[tail], names[head]), data.get(_LINE)
        if not (graph.is_directed() and builder.drawn_edge(*ends, line, _attributes(data, line), "forward")):
            how = "'directed 1' in GML, or a DiGraph"
            raise builder.undirected(*ends, line, how, 'an edge with dir "both"')


def _attributes(data: Mapping[str, object], line: int | None) -> Attributes:
    def text(value: object) -> str:
        parts = value if isinstance(value, list | tuple | set) else [value]
        return ",".join(str(part).strip('"') for part in parts)

    return {
        str(key).lower(): Attribute(text(value), line)
        for key, value in data.items()
        if key != _LINE and value is not None
    }
