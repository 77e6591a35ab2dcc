import random

import networkx as nx
import pandas as pd
import pygraphviz
import pytest
from support.dags import MERMAID, SAME_DAG, random_dot

import auditor
from auditor.readers.dag import read_dag

EDGES = {("âge moyen", "dose"), ("âge moyen", "relief"), ("dose", "relief")}


@pytest.mark.parametrize("text", SAME_DAG.values(), ids=SAME_DAG)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_every_format_and_encoding_reads_the_same(tmp_path, text, encoding, newline):
    (tmp_path / "dag.txt").write_bytes(text.replace("\n", newline).encode(encoding))
    assert read_dag(tmp_path / "dag.txt").dag.edges == EDGES


def test_mermaid():
    file = read_dag(MERMAID)
    assert file.dag.edges == {("a", "b"), ("b", "c"), ("u", "c"), ("v", "c"), ("a", "x-ray"), ("x-ray", "ending")}
    assert (file.dag.bidirected, file.dag.latent) == ({("c", "w")}, {"u", "v"})
    assert (file.exposures, file.outcomes, len(file.dag.variables)) == (("b",), ("c",), 8)
    assert [file.dag.variables[node].label for node in "abw"] == ['Age (years) "now"', "Dose", "Weight"]


def test_dot_is_read_as_graphviz_reads_it():
    for seed in range(600):
        text = random_dot(seed)
        dag, drawn = read_dag(text).dag, pygraphviz.AGraph(string=text)
        visible = [edge for edge in drawn.edges() if edge.attr["style"] != "invis"]
        assert dag.edges == {tuple(edge) for edge in visible if edge.attr["dir"] != "both"}, text
        assert dag.bidirected == {tuple(edge) for edge in visible if edge.attr["dir"] == "both"}, text
        assert set(dag.variables) == set(drawn.nodes()), text
        assert dag.latent == {node for node in drawn.nodes() if node.attr["latent"] == "true"}, text


REFUSED = {
    "cycle": ("digraph {\na -> b\nb -> c\nc -> a }", 4, "a -> b -> c -> a"),
    "cycle in GML": (
        'graph [ directed 1\nnode [id "a"] node [id "b"]\nedge [source "a" target "b"]\nedge [source "b" target "a"] ]',
        4,
        "cycle",
    ),
    "syntax": ("digraph {\na -> b\nb -> [x]\n}", 3, "syntax error"),
    "unclosed": ("digraph {\na -> b", 2, "ends too early"),
    "typographic arrow": ("digraph {\na → b }", 2, "→"),
    "name starting with a digit": ("digraph {\n2nd_dose -> b }", 2, "Quote it"),
    "two graphs": ("digraph { a -> b }\ndigraph { c -> d }", 2, "one graph"),
    "misspelled role": ("digraph {\na -> b\na [role=exposre] }", 3, "'exposure'"),
    "misspelled mark": ("dag {\nu [latnet] u -> b }", 2, "'latent'"),
    "misspelled class": ("graph LR\nu:::latnet --> b", 2, "'latent'"),
    "class of an unknown node": ("graph LR\nmood --> b\nclass mod latent", 3, "'mood'"),
    "role on a group": ("digraph {\n{a b} [role=latent] }", 2, "applies to nothing"),
    "no arrowhead": ("digraph {\na -> b [arrowhead=none] }", 2, "no direction"),
    "undirected in dagitty": ("dag {\na -- b }", 2, "no direction"),
    "undirected in Mermaid": ("graph LR\na --- b", 2, "no direction"),
    "undirected GML": ("graph [ node [id 1] node [id 2]\nedge [source 1 target 2] ]", 2, "directed 1"),
    "broken GML": ("graph [ directed 1\nnode [id 1 ]]]", 2, "syntax error"),
    "arrow to a subgraph": ("graph LR\nsubgraph s\na\nend\ns --> b", 5, "subgraph"),
    "cost": ("digraph {\na [cost=much] }", 2, "not a number"),
    **{kind: (f"\n{kind} {{ a -> b }}", 2, f"a {kind} stands for") for kind in ("pdag", "mag", "pag")},
    "too many arrows": (
        "digraph {{ {{{0}}} -> {{{0}}} }}".format(" ".join(f"n{i}" for i in range(1000))),
        1,
        "at most",
    ),
}


@pytest.mark.parametrize(("text", "line", "words"), REFUSED.values(), ids=REFUSED)
def test_refusals_give_the_line_and_the_cause(text, line, words):
    with pytest.raises(auditor.AuditError) as refusal:
        read_dag(text)
    assert refusal.value.line == line and words in str(refusal.value)


def test_damaged_text_gives_a_dag_or_a_refusal():
    outcomes = set()
    for seed in range(1500):
        chance = random.Random(seed)
        letters = list(chance.choice([*SAME_DAG.values(), MERMAID]))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(letters))
            letters[at : at + chance.randint(0, 3)] = chance.choice(["", *'{}[]"<>-;=\n&|:', "end", "->"])
        try:
            outcomes.add(bool(read_dag("".join(letters) + "\n").dag.variables))
        except auditor.AuditError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(auditor.AuditError, match="Did you mean 'dose'"):
        auditor.audit(dag=SAME_DAG["DOT"], exposure="doze")


def test_adjusted_nodes_are_the_proposal_when_there_is_no_other():
    (model,) = auditor.audit(dag="dag { x [e] y [o] m [adjusted] x -> m -> y }").models
    assert (model.features, model.verdict) == (("m",), "invalid")


def test_networkx_in_and_out():
    result = auditor.audit(
        dag="digraph { x [role=exposure] y [role=outcome] c [cost=0] c -> x -> y [coef=2] c -> y [dir=both] }"
    )
    graph = result.to_networkx()
    assert nx.is_directed_acyclic_graph(graph) and graph.edges["x", "y"]["coef"] == 2
    again = auditor.audit(dag=graph).dag
    assert (again.minimal_sets, len(again.latent), again.cheapest_cost) == ((("c",),), 1, 0)


def test_dowhy_in_and_out():
    pytest.importorskip("dowhy")
    data = pd.DataFrame({name: [0.0, 1.0, 2.0] for name in "xywu"})
    model = auditor.audit(dag="dag { x [e] y [o] u [latent] x <- u -> w -> y x -> y }").to_dowhy(data)
    assert model.identify_effect().get_backdoor_variables() == ["w"]
    dag = auditor.audit(dag=model).dag
    assert (dag.exposure, dag.outcome, dag.latent, dag.minimal_sets) == (("x",), "y", ("u",), (("w",),))
