"""A panel's criterion and its searches, against networkx and brute force on random DAGs."""

from itertools import combinations
from random import Random

import networkx as nx
import pytest

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Dag, Question, Variable
from auditor.graph.diagnosis import diagnose
from auditor.graph.relax import best_available
from auditor.graph.separators import minimal_sets

NODES = ["unit", "time", "a", "b", "c", "x", "d", "y", "e"]


def random_panel(chance):
    edges = {pair for pair in combinations(NODES, 2) if chance.random() < 0.25} | {("x", "y")}
    within = {node: chance.choice(["unit", "time"]) for node in "abcxde" if chance.random() < 0.3 - 0.2 * (node == "x")}
    latent = frozenset(node for node in "abc" if chance.random() < 0.5)
    lags = {"c": chance.choice("xy")} if chance.random() < 0.4 else {}
    variables = dict.fromkeys(NODES, Variable())
    return Dag(
        variables, frozenset(edges), latent=latent, unit="unit", time="time", constant_within=within, lag_of=lags
    )


def is_valid(dag, features):
    graph = nx.DiGraph(dag.edges)
    graph.add_nodes_from(NODES)
    held = features | {node for node, key in dag.constant_within.items() if key in features}
    causal = nx.descendants(graph, "x") & (nx.ancestors(graph, "y") | {"y"})
    if held & causal.union({"x"}, *(nx.descendants(graph, node) for node in causal)):
        return False
    if "unit" in features and dag.lag_of.get("c") == "y" and any(nx.has_path(graph, "c", n) for n in {"y", *features}):
        return False
    if "unit" in features and dag.lag_of.get("c") == "x" and ("c", "y") in dag.edges and "c" not in features:
        return False
    graph.remove_edges_from([("x", node) for node in causal])
    return nx.is_d_separator(graph, {"x"}, {"y"}, set(held))


@pytest.mark.parametrize("seed", range(4))
def test_against_brute_force(seed):
    chance = Random(seed)
    for _ in range(40):
        dag = random_panel(chance)
        criterion = Criterion.of(Question(dag, ("x",), "y"))
        measured = [node for node in NODES if node not in {"x", "y", *dag.latent}]
        sets = [frozenset(each) for size in range(len(measured) + 1) for each in combinations(measured, size)]
        valid = [each for each in sets if is_valid(dag, each)]
        assert [each for each in sets if criterion.holds(each)] == valid
        assert criterion.identifiable == bool(valid)
        assert set(minimal_sets(criterion, 200)[0]) == {each for each in valid if not any(it < each for it in valid)}
        assert best_available(criterion) in (valid or sets)
        for features in chance.sample(sets, 4):
            edits = diagnose(criterion, features).edits
            if valid:
                assert (features | edits.add) - edits.remove in valid
                assert len(edits.add | edits.remove) == min(len(features ^ each) for each in valid)
