"""What would be misread as a DAG is refused, with its line and the way out."""

import networkx as nx
import pytest

from auditor import AuditError
from auditor.readers.dag import read_dag

REFUSED = {
    "a CSV edge list": ("from,to\na,x\na,y\nx,y\n", 1, "as in: digraph"),
    "with quotes and semicolons": ('\n"a";"x"\n"x";"y"\n', 2, "edge list"),
    "with tabs and hyphens": ("blood-sugar\tx\nx\ty\n", 1, "edge list"),
    "with an arrow in a comment": ("# cause -> effect\na x\nx y\n", 2, "edge list"),
    "a table of data": ("x,y\n1,2.5\n0,3.1\n", 1, "table"),
    "a circle at the tail": ("digraph {\nx -> y [dir=both, arrowtail=odot, arrowhead=normal] }", 2, "circle"),
    "a circle at the head": ("digraph {\n\nx -> y [arrowhead=odot] }", 3, "circle"),
    "a circle by default": ('digraph {\nedge [dir=both arrowtail="odot"]\nx -> y }', 2, "circle"),
    "a circle in text": ("a -> x\nx o-> y", 2, "circle"),
    "maybe": ("digraph {\nx -> y [maybe=true] }", 2, "Decide the edge"),
    "maybe, with no direction": ("digraph {\nx -> y [dir=none, maybe=direction] }", 2, "maybe=direction"),
    "maybe in dagitty": ("dag {\nx <-> y [maybe] }", 2, "maybe=true"),
    "maybe on a node": ("digraph {\nx [maybe=true]; x -> y }", 2, "maybe=true"),
    "maybe in GML": (
        "graph [ directed 1 node [ id 0 ] node [ id 1 ]\nedge [ source 0 target 1 maybe 1 ] ]",
        2,
        "maybe",
    ),
}


@pytest.mark.parametrize(("text", "line", "said"), REFUSED.values(), ids=REFUSED)
def test_refused(text, line, said):
    with pytest.raises(AuditError, match=said) as caught:
        read_dag(text)
    assert caught.value.line == line


@pytest.mark.parametrize(
    ("text", "edges"),
    [("digraph { x y }", set()), ("a, b\nx -> y", {("x", "y")}), ("digraph { x -> y [maybe=false] }", {("x", "y")})],
)
def test_near_misses_are_read(text, edges):
    assert read_dag(text).dag.edges == edges


def test_a_networkx_edge_means_what_it_would_in_dot():
    def graph(tail):
        return nx.DiGraph([("x", "y", {"dir": "both", "arrowtail": tail, "arrowhead": "normal"})])

    assert read_dag(graph("none")).dag.edges == {("x", "y")}
    assert read_dag(graph("normal")).dag.bidirected == {("x", "y")}
    with pytest.raises(AuditError, match="circle"):
        read_dag(graph("odot"))
