"""A DoWhy script with its own graph, held against what DoWhy really does with it."""

import json
import random
from itertools import combinations

import networkx as nx
import pytest
from support.trial import errors_of

from auditor.graph.dag import Digraph
from auditor.readers.python.libraries.dowhy_choice import Choice

auto = pytest.importorskip("dowhy.causal_identifier.auto_identifier")


def dowhys_best_sets(graph, observed, method):
    """Each set that DoWhy finds and would take, were it the first of its rank to be met."""
    found = auto.identify_backdoor(graph, ["x"], ["y"], observed, auto.BackdoorAdjustment(method))
    sets = dict(enumerate(frozenset(each.get_adjustment_variables()) for each in found))

    def wins_as_first(each):
        return auto.get_default_adjustment_set_id(graph, ["x"], ["y"], dict(enumerate([each, *sets.values()]))) == 0

    return set(filter(wins_as_first, sets.values()))


@pytest.mark.parametrize("method", ["default", "minimal-adjustment", "maximal-adjustment", "exhaustive-search"])
def test_the_choice_is_dowhys_on_random_graphs(method):
    from dowhy.causal_graph import CausalGraph

    chance, counts = random.Random(method), set()
    for _ in range(120):
        order = list("abcdef")
        order.insert(chance.randint(2, 5), "x")
        order.insert(chance.randint(order.index("x") + 1, 7), "y")
        edges = {pair for pair in combinations(order, 2) if chance.random() < 0.35} | {("x", "y")}
        observed = [name for name in order if name in "xy" or chance.random() < 0.85]
        graph = nx.DiGraph(edges)
        graph.add_nodes_from(order)
        choice = Choice(Digraph.of(order, edges), frozenset("x"), "y", frozenset(observed))
        sets = choice.adjustment_sets(method)
        assert set(sets) == dowhys_best_sets(graph, observed, method), edges
        assert choice.instruments == set(auto.get_instruments(graph, ["x"], ["y"]))
        modifiers = CausalGraph("x", "y", graph, observed_node_names=observed).get_effect_modifiers(["x"], ["y"])
        assert choice.modifiers == set(modifiers).intersection(observed)
        counts.add(min(len(sets), 2))
    assert counts >= {0, 1}


@pytest.mark.parametrize(("confounders", "has_instrument"), [(8, False), (30, True)])
def test_a_search_that_dowhy_gives_up_leaves_it_the_largest_set(confounders, has_instrument):
    names = [f"c{number}" for number in range(confounders)]
    edges = [("z", "x"), ("x", "y"), *((name, end) for name in names for end in "xy")]
    nodes = frozenset([*names, *"xyz"])
    (chosen,) = Choice(Digraph.of(nodes, edges), frozenset("x"), "y", nodes).adjustment_sets("default")
    assert chosen == {*names, *"z"[:has_instrument]}


def script(graph, method="backdoor.linear_regression", identify="", options=""):
    return f"""import dowhy, networkx as nx
{graph}
model = dowhy.CausalModel(df, "x", "y", graph=graph{options})
estimand = model.identify_effect({identify})
effect = model.estimate_effect(estimand, method_name="{method}").value
"""


def dot(arrows):
    return f'graph = "digraph {{ x -> y; {arrows} }}"'


BUILT = 'graph = nx.DiGraph([("x", "y"), ("b", "y")])\nfor end in "xy":\n    graph.add_edge("a", end)\n'
SCRIPTS = {
    "no instrument, no mediator": (script(dot("a -> x; a -> y; z -> x; x -> m -> y")), "a", []),
    "a mediator drawn as a confounder": (script(dot("a -> x; a -> y; m -> x; m -> y")), "a m", ["mediator"]),
    "a node with no column": (script(dot("u -> x; u -> a -> y")), "a", []),
    "common causes beside a graph": (script(dot(""), options=', common_causes=["a"]'), "", ["open-backdoor"]),
    "every other column": (script(dot("") + '\ndf = df[["x", "y", "a"]]', options=", missing_nodes_as_confounders=True"), "a", []),
    "the largest set": (script(dot("a -> x; a -> y; z -> x"), identify='method_name="maximal-adjustment"'), "a z", []),
    "a modifier in a regression": (script(BUILT), "a b", []),
    "a modifier that weights ignore": (script(BUILT, "backdoor.propensity_score_weighting"), "a", []),
    "GML from networkx": (script(BUILT + 'graph = "".join(nx.generate_gml(graph))'), "a b", []),
    "an instrument": (script(dot("z -> x; u -> x; u -> y"), "iv.instrumental_variable"), "z", []),
}  # fmt: skip


@pytest.mark.parametrize(("code", "used", "errors"), SCRIPTS.values(), ids=SCRIPTS)
def test_the_features_are_the_columns_that_move_the_estimate(trial, code, used, errors):
    model = trial.model(code, fit=False)
    assert {*model.features, *model.instruments} == set(used.split()) == trial.columns_that_matter(code)
    assert errors_of(model) == errors


def test_a_graph_in_a_file(trial):
    trial.path.with_name("own.dot").write_text("digraph { x -> y; a -> {x y} }")
    assert trial.model(script('graph = "own.dot"'), fit=False).features == ("a",)


def test_each_set_that_dowhy_may_take_is_a_model(trial):
    models = trial.audit(script(dot("a -> x; a -> b -> y"), "backdoor.distance_matching"), fit=False).models
    assert [(model.features, model.passed) for model in models] == [(("a",), True), (("b",), False)]


NOT_READ = {
    "a set that the script puts in": script(dot("a -> x; a -> y")).replace("effect = ", 'estimand.set_backdoor_variables(["m"])\neffect = '),
    "a set that is put in without a graph": script("graph = None", options=', common_causes=["a"]').replace("effect = ", 'estimand.backdoor_variables = {}\neffect = '),
    "an arrow drawn backwards": script(dot("x -> a [dir=back]; a -> y")),
    "a graph changed out of sight": script(BUILT + "import house\nhouse.extend(graph)"),
    "an edge under a condition": script(BUILT + 'import os\nif os.getenv("M"): graph.add_edge("m", "x")'),
    "a search that is not followed": script(BUILT, identify="optimize_backdoor=True"),
}  # fmt: skip


@pytest.mark.parametrize("code", NOT_READ.values(), ids=NOT_READ)
def test_a_choice_that_cannot_be_told_is_unknown(trial, code):
    assert trial.model(code, fit=False).verdict == "unknown"


def audited_alone(trial, command, code):
    trial.audit(code, fit=False)
    return command(trial.path, "--no-report", "--format", "json")


def test_with_no_dag_the_scripts_graph_is_used_and_named(trial, command):
    code = script(dot("a -> x; a -> y; x -> m -> y; u -> y"))
    ran = audited_alone(trial, command, code)
    result = json.loads(ran.out)
    assert (ran.status, result["dag"]["exposure"], result["dag"]["latent"]) == (0, ["x"], ["u"])
    (model,) = result["models"]
    assert model["fit"]["proposed"]["estimate"] == pytest.approx(trial.execute(code)["effect"])
    assert "the graph that the script gives to DoWhy" in model["assumptions"][0]


def test_a_confounder_with_no_column_leaves_the_effect_unidentified(trial, command):
    ran = audited_alone(trial, command, script(dot("u -> x; u -> y")))
    assert (ran.status, json.loads(ran.out)["models"][0]["verdict"]) == (1, "unidentified")


@pytest.mark.parametrize(
    ("code", "advice"),
    [(script(dot("")) + script(dot("a -> y")), "second graph"), ('smf.ols("y ~ x", df).fit()', "name the DAG")],
)
def test_a_script_without_one_graph_needs_a_dag(trial, command, code, advice):
    ran = audited_alone(trial, command, code)
    assert ran.status == 2 and advice in ran.err
