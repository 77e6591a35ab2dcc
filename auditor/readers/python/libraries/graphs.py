"""A graph that a script holds: as text, in a file, or as an object that it builds from names."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from auditor.errors import AuditError
from auditor.graph.dag import Edge
from auditor.model.dag_file import DagFile
from auditor.model.lineage import Unknown, Unreadable
from auditor.readers.dag import read_dag_text
from auditor.readers.dag.builder import DagBuilder
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.settings import OpenFile
from auditor.readers.python.interpreter.values import Value

_FILE = re.compile(r".*\.(dot|gml|txt)")
# The auditor reads DOT as Graphviz draws it, and networkx as it is written.
_DRAWN_OTHERWISE = re.compile(r"\bdir\s*=\s*\"?(back|both)|invis|arrowhead\s*=\s*\"?none|<-")


@dataclass(eq=False, repr=False)
class Graph:
    """A directed graph of networkx's."""

    members: tuple[str | Edge, ...] | Unknown = ()
    """Its nodes and its edges, in the order in which they were added."""

    def listed(self) -> tuple[list[str], list[Edge]]:
        """Its nodes, and its edges."""
        if isinstance(self.members, Unknown):
            raise Unreadable(self.members)
        nodes = (name for each in self.members for name in ([each] if isinstance(each, str) else each))
        return list(dict.fromkeys(nodes)), [each for each in dict.fromkeys(self.members) if isinstance(each, tuple)]


def graph_in(value: Value, call: Call) -> DagFile:
    """The DAG that an argument gives."""
    value = call.known(value)
    if isinstance(value, PurePath) or (isinstance(value, str) and _FILE.fullmatch(value)):
        value = OpenFile(PurePath(value)).text(call)
    if not isinstance(value, str | Graph):
        raise Unreadable("is given a graph that only running the file would show")
    if isinstance(value, str) and _DRAWN_OTHERWISE.search(value):
        raise Unreadable("has a graph whose arrows are not drawn as they are written")
    try:
        return read_dag_text(value, None) if isinstance(value, str) else _built(*value.listed())
    except AuditError as error:
        raise Unreadable(f"has a graph that is not read: {error.message.rstrip('.')}") from None


def _built(nodes: list[str], edges: list[Edge]) -> DagFile:
    builder = DagBuilder(None)
    for node in nodes:
        builder.node(node, None)
    for tail, head in edges:
        builder.edge(tail, head, None, {})
    return builder.finish()
