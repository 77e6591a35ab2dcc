"""What the other coefficients mean, against path algebra in linear models and against the scripts' own forms."""

import random
from collections import Counter
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from support.oracles import LinearWorld, random_problem
from support.trial import Trial

import auditor
from auditor.graph.coefficients import Coefficients
from auditor.readers.dag import read_dag


def effect_along(world, paths):
    return sum(
        np.prod([world.direct[world.at[head], world.at[tail]] for tail, head in pairwise(path)]) for path in paths
    )


def regressions(count, **options):
    for seed in range(count):
        problem, chance = random_problem(seed, size=8, **options), random.Random(seed)
        yield problem, LinearWorld(problem, seed), [node for node in problem.measured if chance.random() < 0.6]


@pytest.mark.parametrize("options", [{}, {"hidden": False}, {"selection": True}, {"exposures": 2}], ids=str)
def test_a_coefficient_is_an_effect_exactly_when_path_algebra_says_so(options):
    seen = Counter()
    for problem, world, features in regressions(120, **options):
        terms = [*features, *problem.exposures]
        slopes, _ = world.regress(problem.outcome, [*terms, *problem.selection])
        found = auditor.audit(features, dag=problem.dot, fit=False).models[0].coefficients
        assert sorted(found) == features
        for node, slope in zip(features, slopes, strict=False):
            causal = list(nx.all_simple_paths(problem.graph, node, problem.outcome))
            free = [path for path in causal if not set(path[1:]) & set(terms)]
            is_effect = bool(free) and abs(slope - effect_along(world, free)) < 1e-9
            assert found[node].meaning == ("none" if not is_effect else "total" if free == causal else "direct")
            if is_effect:
                assert set(found[node].held) == {each for path in causal for each in path[1:]} & set(terms)
            seen[found[node].meaning] += 1
    assert min(seen[meaning] for meaning in ("total", "direct", "none")) >= 5


def test_each_witness_is_a_path_that_shows_the_flaw():
    seen = Counter()
    for problem, _, features in regressions(400, hidden=False):
        terms, graph = frozenset([*features, *problem.exposures]), problem.graph
        regression = Coefficients(read_dag(problem.dot).dag.arrows, problem.outcome, terms)
        for node in features:
            _, flaw, witness = regression.of(node)
            seen[flaw] += 1
            if witness is None:
                continue
            path = witness.nodes
            assert path[0] == node and nx.is_simple_path(graph.to_undirected(as_view=True), path)
            assert witness.forward == tuple(graph.has_edge(*step) for step in pairwise(path))
            assert problem.is_directed(path) == (flaw != "open-path")
            assert path[-1] in (terms if flaw == "held-descendant" else {problem.outcome})
            assert flaw != "open-path" or problem.is_open(path, terms - {node})
    assert len(seen) == 5 and min(seen.values()) >= 10


def test_the_controls_of_two_stage_least_squares():
    """Their coefficients are those of the outcome, less the exposure's effect, on the controls alone."""
    seen = Counter()
    for problem, world, features in regressions(300):
        (exposure,), outcome = problem.exposures, problem.outcome
        controls = [node for node in features if node not in problem.below(exposure)]
        if not controls or exposure in problem.below(outcome):
            continue
        effect = effect_along(world, nx.all_simple_paths(problem.graph, exposure, outcome))
        slopes = world.regress(outcome, controls)[0] - effect * world.regress(exposure, controls)[0]
        graph = read_dag(problem.dot).dag.arrows
        regression = Coefficients(graph, outcome, frozenset(controls), instrumented=frozenset({exposure}))
        for node, slope in zip(controls, slopes, strict=True):
            paths = nx.all_simple_paths(problem.graph, node, outcome)
            free = [path for path in paths if not set(path[1:]) & {exposure, *controls}]
            is_effect = bool(free) and abs(slope - effect_along(world, free)) < 1e-9
            assert (regression.of(node).flaw is None) == is_effect
            seen[is_effect] += 1
    assert min(seen.values()) >= 30


FORMS = {
    'smf.ols("y ~ x + a + b + z", df).fit()': {"a": "direct", "b": "total", "z": "none"},
    'smf.ols("y ~ x + a + b", df[df.y > 2]).fit()': {"a": "none", "b": "none"},
    'smf.ols("y ~ x + a + I(b > 0)", df).fit()': {"a": "direct", "b": "total"},
    'smf.ols("y ~ x + a + I(m > 0) + b", df).fit()': {"a": "direct", "b": "total", "m": "total"},
    'smf.ols("y ~ x + a + I(b / w)", df).fit()': {"a": "direct", "b": "none", "w": "none"},
    'smf.ols("y ~ x + a + x:b", df).fit()': {"a": "direct", "b": "none"},
    'smf.ols("y ~ x + a + C(g)", df).fit()': {"a": "direct", "g": "total"},
    'import pyfixest as pf\npf.feols("y ~ x + a | g", df)': {"a": "direct"},
    'smf.phreg("y ~ x + a", df, strata=df.g).fit()': {"a": "direct"},
    'smf.mixedlm("y ~ x + a", df, groups=df.g).fit()': {"a": "direct"},
    'smf.poisson("y ~ x + a", df, exposure=df.w).fit()': {"a": "direct"},
    'import pyfixest as pf\npf.feols("y ~ a + b | x ~ z", df)': {"a": "direct", "b": "total"},
    'import pyfixest as pf\npf.feols("y ~ b | x ~ a", df)': {"b": "none"},
    'from sklearn.linear_model import Lasso\nLasso().fit(df[["x", "a"]], df.y)': {"a": "none"},
    'from sklearn.ensemble import RandomForestRegressor\nRandomForestRegressor().fit(df[["x", "a"]], df.y)': {},
    'import helpers\nsmf.ols("y ~ x + a", helpers.clean(df)).fit()': {},
}


@pytest.mark.parametrize("code", FORMS)
def test_the_form_of_a_term_bears_on_its_meaning(tmp_path, code):
    found = Trial(tmp_path).model(code, fit=False).coefficients
    assert {node: each.meaning for node, each in found.items()} == FORMS[code]


def test_a_threshold_of_the_exposure_does_not_hold_it_fixed():
    dag = "digraph { x [role=exposure] y [role=outcome] a -> {x y} x -> y }"
    data = auditor.simulate(dag, 200)
    whole, cut = (auditor.audit(f"y ~ {term} + a", dag=dag, data=data) for term in ("x", "I(x > 0)"))
    assert [each.models[0].coefficients["a"].meaning for each in (whole, cut)] == ["direct", "none"]


def test_the_report_and_the_json_give_the_reason_and_the_witness():
    dag = (
        'digraph { x [role=exposure] y [role=outcome] a -> {x y} x -> y; b -> y; b -> y [dir=both]; a [label="<Age>"] }'
    )
    result = auditor.audit("y ~ x * a + b", dag=dag, fit=False)
    age, other = result.to_dict()["models"][0]["coefficients"].values()
    assert (age["held"], age["interacts_with"], other["path"], other["links"]) == (["x"], ["x"], ["b", "y"], ["<->"])
    section = result.to_html().partition("How to read the other coefficients")[2].partition("</section>")[0]
    assert "&lt;Age&gt;" in section and "b ↔ y" in section and "1 of the 2 should not be reported" in section
