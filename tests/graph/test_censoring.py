"""Censoring, against its definition in networkx's d-separation."""

import random
from dataclasses import replace

import networkx as nx
import pytest
from support.oracles import subsets

import auditor
from auditor.graph.criterion import Criterion
from auditor.graph.dag import Dag, Question, Variable


@pytest.mark.parametrize("seed", range(60))
def test_a_set_is_valid_if_it_is_without_censoring_and_separates_that_from_the_outcome(seed):
    draw, names = random.Random(seed), list("abxcdy")
    edges = {(tail, head) for at, tail in enumerate(names) for head in [*names[at + 1 :], "s"] if draw.random() < 0.3}
    plain = Dag(dict.fromkeys([*names, "s"], Variable()), frozenset(edges))
    marked = replace(plain, selection=frozenset("s"), censoring=frozenset("s"))
    without, criterion = (Criterion.of(Question(each, ("x",), "y")) for each in (plain, marked))
    graph = nx.DiGraph(edges)
    graph.add_nodes_from(plain.variables)
    for features in subsets(set("abcd")):
        is_independent = nx.is_d_separator(graph, {"s"}, {"y"}, {"x", *features})
        assert criterion.holds(features) == (without.holds(features) and is_independent)


@pytest.mark.parametrize(
    ("reasons", "verdict", "path", "fix"),
    [
        ("x -> s", "valid", None, None),
        ("frail -> s", "invalid", ("s", "frail", "y"), "add frail"),
        ("{x frail} -> s", "invalid", ("x", "s", "frail", "y"), "add frail"),
        ("m -> s", "unidentified", ("x", "m", "s"), "inverse probability"),
    ],
)
def test_the_finding_shows_only_arrows_of_the_dag(reasons, verdict, path, fix):
    dag = f"""digraph {{ x [role=exposure]  y [role=outcome, time=t, event=d]  s [role=selection, censoring=true]
        x -> m -> y  frail -> y  {reasons} }}"""
    (model,) = auditor.audit([], dag=dag).models
    errors = [(each.code, each.path, fix in each.fix) for each in model.findings if each.fails]
    assert (model.verdict, errors) == (verdict, [("selection", path, True)] if path else [])


def test_censoring_causes_nothing():
    with pytest.raises(auditor.AuditError, match="causes nothing"):
        auditor.audit(
            [], dag="digraph { x [role=exposure] y [role=outcome] s [role=selection, censoring=true] x -> s -> y }"
        )
