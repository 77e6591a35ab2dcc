"""networkx, as far as scripts use it to give a graph to DoWhy."""

from pathlib import PurePath

from auditor.graph.dag import Edge
from auditor.model.lineage import Unknown
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries.adapter import Adapter, not_a_fit
from auditor.readers.python.libraries.graphs import Graph, graph_in

_VIEWS = ("nodes", "edges")
_ONLY_READ = ("has_", "number_of_", "is_", "predecessors", "successors", "neighbors", "in_", "out_", "degree")


def _edge(ends: Value, call: Call) -> Edge:
    names = call.given(*ops.elements(ends, call))
    return names.text(0), names.text(1)


def _edges(source: Value, call: Call) -> list[str | Edge]:
    """From another graph, a list of pairs, or each node's children."""
    if isinstance(call.known(source), Graph):
        assert isinstance(source, Graph)
        nodes, edges = source.listed()
        return [*nodes, *edges]
    if isinstance(source, dict):
        pairs = [(tail, head) for tail, heads in source.items() for head in ops.elements(heads, call)]
        return [*_nodes(source, call), *_edges(pairs, call)]
    return [_edge(each, call) for each in ops.elements(source, call)]


def _nodes(source: Value, call: Call) -> list[str]:
    """Each is a name, or a name and its attributes."""
    entries = ops.elements(call.known(source), call)
    return [call.given(*each if isinstance(each, tuple) else [each]).text(0) for each in entries]


def _new_graph(call: Call) -> Graph:
    source = call.raw(0, "incoming_graph_data")
    return Graph(() if source is None else tuple(_edges(source, call)))


def _from_gml(call: Call) -> Graph:
    if len(call.args) != 1 or call.kwargs:
        raise call.not_understood()
    dag = graph_in(PurePath(str(call.plain(call.raw(0)))) if call.last_name == "read_gml" else call.raw(0), call).dag
    return Graph((*dag.variables, *sorted(dag.edges)))


def _as_gml(call: Call) -> list[str]:
    if not isinstance(graph := call.get(0, "G"), Graph):
        raise call.not_understood()
    nodes, edges = graph.listed()
    places = {name: place for place, name in enumerate(nodes)}
    return [
        "graph [ directed 1",
        *(f' node [ id {place} label "{name}" ]' for name, place in places.items()),
        *(f" edge [ source {places[tail]} target {places[head]} ]" for tail, head in edges),
        "]",
    ]


def _changed(graph: Graph, name: str, call: Call) -> tuple[str | Edge, ...]:
    members = _edges(graph, call)
    match name:
        case "add_node":
            return (*members, call.text(0, "node_for_adding"))
        case "add_nodes_from":
            return (*members, *_nodes(call.raw(0, "nodes_for_adding"), call))
        case "add_edge":
            return (*members, _edge(call.args, call))
        case "add_edges_from":
            return (*members, *_edges(call.raw(0, "ebunch_to_add"), call))
        case "remove_edge":
            return tuple(each for each in members if each != _edge(call.args, call))
    raise call.not_understood()


@ops.call_method.register
def _graph_method(graph: Graph, name: str, call: Call) -> Value:
    if name in _VIEWS and not (call.args or call.kwargs):
        return _graph_attribute(graph, name, call)
    if name == "copy":
        return Graph(graph.members)
    if name in _VIEWS or name.startswith(_ONLY_READ):
        return call.unknown()
    call.evaluator.undo_log.write(vars(graph), "members", call.evaluator.attempt(call, _changed, graph, name, call))
    return None


@ops.attribute.register
def _graph_attribute(graph: Graph, name: str, at: Call) -> Value:
    return graph.listed()[_VIEWS.index(name)] if name in _VIEWS else ops.bound_method(graph, name)


@ops.elements.register
def _graph_elements(graph: Graph, at: Call) -> list[Value]:
    return list(graph.listed()[0])


@ops.invalidate.register
def _invalidate_graph(graph: Graph, unknown: Unknown, at: Call) -> None:
    at.evaluator.undo_log.write(vars(graph), "members", unknown)


def _in_place(call: Call) -> Value:
    ops.invalidate(call.raw(0, "G_to_add_to"), call.unknown(), call)
    return None


ADAPTER = Adapter(
    helpers={
        "DiGraph": _new_graph,
        **dict.fromkeys(("parse_gml", "read_gml"), _from_gml),
        "generate_gml": _as_gml,
        **dict.fromkeys(("add_path", "add_star", "add_cycle"), _in_place),
    },
    otherwise=not_a_fit,
)
