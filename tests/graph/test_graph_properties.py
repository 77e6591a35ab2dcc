"""The engine against the definitions, on seeded random graphs."""

import random
from itertools import combinations, pairwise, permutations, product

import networkx as nx
import numpy as np
import pytest
from support.oracles import LinearWorld, Problem, random_problem, subsets

import auditor
from auditor.graph.criterion import Criterion
from auditor.graph.dag import Question
from auditor.graph.fragility import overturning_changes
from auditor.graph.repair import repair
from auditor.graph.routes import front_door_set
from auditor.graph.walk import open_path
from auditor.readers.dag import read_dag

KINDS = {
    "plain": {"hidden": False},
    "hidden": {},
    "direct": {"effect": "direct"},
    "two exposures": {"exposures": 2},
    "two exposures, direct": {"exposures": 2, "effect": "direct"},
    "selection": {"selection": True},
    "selection, direct": {"selection": True, "effect": "direct"},
}
every_kind = pytest.mark.parametrize("options", KINDS.values(), ids=KINDS)


def problems(count, **options):
    return (random_problem(seed, **options) for seed in range(count))


def audit(problem, features=None, population="sample"):
    return auditor.audit(features, dag=problem.dot, effect=problem.effect, population=population, fit=False)


def question(problem):
    return Question(read_dag(problem.dot).dag, tuple(problem.exposures), problem.outcome, problem.effect, "sample")


def test_the_walk_agrees_with_networkx_and_gives_open_paths():
    for problem in problems(150, size=9, hidden=False):
        graph = question(problem).dag.arrows
        for given in random.Random(0).sample(subsets(problem.measured), 12):
            path = open_path(graph, problem.exposures, {problem.outcome}, given)
            assert (path is None) == nx.is_d_separator(problem.graph, {*problem.exposures}, {problem.outcome}, given)
            assert path is None or (list(path.nodes) in problem.proper_paths and problem.is_open(path.nodes, given))


@every_kind
def test_validity_is_the_definition_and_means_no_bias(options):
    outcomes = set()
    for seed, problem in enumerate(problems(150, **options)):
        criterion, world = Criterion.of(question(problem)), LinearWorld(problem, seed)
        for features in subsets(problem.measured):
            is_valid = criterion.holds(features)
            assert is_valid == problem.is_valid(features), problem.dot
            is_unbiased = world.bias(features) < 1e-9
            # With one exposure the converse holds in linear models too.
            assert (
                is_unbiased == is_valid
                if len(problem.exposures) == 1 and problem.effect == "total"
                else is_unbiased >= is_valid
            )
            outcomes.add(is_valid)
    assert outcomes == {True, False}


@every_kind
def test_minimal_and_recommended_sets(options):
    for problem in problems(120, size=8, **options):
        dag, valid = audit(problem).dag, problem.valid_sets
        minimal = {members for members in valid if not any(other < members for other in valid)}
        assert dag.identifiable == bool(valid)
        assert sorted(map(sorted, dag.minimal_sets)) == sorted(map(sorted, minimal))
        assert frozenset(dag.recommended) in valid if valid else dag.obstacles
        assert not set(dag.recommended) & (problem.forbidden | problem.latent)


@every_kind
def test_a_failure_has_a_witness_and_the_smallest_repair(options):
    for seed, problem in enumerate(problems(120, size=8, **options)):
        adjacent = {frozenset(edge) for edge in problem.graph.edges}
        adjacent |= {frozenset(node.split("+")) for node in problem.graph}
        candidates = subsets(problem.measured)
        for features in random.Random(seed).sample(candidates, min(4, len(candidates))):
            (model,) = audit(problem, sorted(features)).models
            errors = [finding for finding in model.findings if finding.severity == "error"]
            assert bool(errors) != problem.is_valid(features), problem.dot
            for finding in errors:
                assert len(set(finding.path)) == len(finding.path) > 1
                assert all(frozenset(step) in adjacent for step in pairwise(finding.path))
            if problem.valid_sets:
                edits = {*model.repair.add, *model.repair.remove}
                assert problem.is_valid(features ^ edits)
                assert len(edits) == min(len(features ^ members) for members in problem.valid_sets)
            else:
                assert (model.verdict, model.repair) == ("unidentified", None)


def test_repairs_that_trade_removals_against_additions_are_smallest(monkeypatch):
    from auditor.graph import repair_program

    solved = []
    solve = repair_program.solve
    monkeypatch.setattr(repair_program, "solve", lambda *args: solved.append(1) or solve(*args))
    for seed in range(60):
        chance = random.Random(seed)
        graph = nx.DiGraph([("x", "y"), ("a0", "x"), ("a1", "x"), ("a2", "x"), ("b0", "y"), ("b1", "y"), ("b2", "y")])
        colliders = [f"c{index}" for index in range(5)]
        for index, collider in enumerate(colliders):
            parents = [
                f"a{chance.randrange(3)}",
                f"b{chance.randrange(3)}",
                *chance.sample(colliders[:index], index // 3),
            ]
            graph.add_edges_from((parent, collider) for parent in parents)
        problem = Problem(graph, ["x"], "y", {chance.choice(["a0", "b0"]), "a1"}, set())
        criterion = Criterion.of(question(problem))
        edits = repair(criterion, frozenset(colliders))
        assert edits.smallest and problem.is_valid({*colliders} ^ edits.add ^ edits.remove)
        assert len(edits.add | edits.remove) == min(
            len(each ^ {*colliders}) for each in subsets(problem.measured) if criterion.holds(each)
        )
    assert len(solved) > 10


@pytest.mark.parametrize("options", [KINDS[kind] for kind in ("plain", "hidden", "direct")])
def test_the_optimal_set_has_the_least_variance(options):
    found = 0
    for problem in problems(400, **options):
        optimal = audit(problem).dag.optimal_set
        if optimal is not None:
            found += 1
            assert frozenset(optimal) in problem.valid_sets
            for world in (LinearWorld(problem, seed) for seed in range(4)):
                assert world.variance(optimal) <= min(map(world.variance, problem.valid_sets)) * (1 + 1e-9), problem.dot
    assert found > 100


def test_the_cheapest_set_costs_least():
    for seed, problem in enumerate(problems(150, size=8)):
        chance = random.Random(seed)
        costs = {node: chance.choice([0, 0.1, 0.2, 0.3, 2, 7]) for node in problem.measured}
        dot = problem.dot[:-1] + "".join(f"{node} [cost={cost}]\n" for node, cost in costs.items()) + "}"
        dag = auditor.audit(dag=dot).dag
        if problem.valid_sets and costs:
            assert frozenset(dag.cheapest_set) in problem.valid_sets
            assert dag.cheapest_cost == pytest.approx(min(sum(map(costs.get, each)) for each in problem.valid_sets))
        else:
            assert dag.cheapest_set is None


def test_the_fewest_latent_nodes_to_measure():
    checked = 0
    for problem in problems(300, size=7):
        if (
            not problem.valid_sets
            and (dag := audit(problem).dag).to_measure
            and len(dag.obstacles) == len(dag.to_measure)
        ):
            sizes = [
                len(known)
                for known in subsets(sorted(problem.latent))
                if Problem(problem.graph, problem.exposures, problem.outcome, problem.latent - known, set()).valid_sets
            ]
            assert len(dag.to_measure) == min(sizes)
            checked += 1
    assert checked > 30


def test_instruments_recover_the_effect():
    checked = 0
    for seed, problem in enumerate(problems(500)):
        dag, world = audit(problem).dag, LinearWorld(problem, seed)
        (exposure,) = problem.exposures
        truth = np.linalg.inv(np.eye(len(world.at)) - world.direct)[world.at[problem.outcome], world.at[exposure]]
        for instrument, controls in (dict.fromkeys(dag.instruments, ()) | dag.conditional_instruments).items():
            reduced, first = (
                world.regress(node, [instrument, *controls])[0][0] for node in (problem.outcome, exposure)
            )
            assert reduced / first == pytest.approx(truth, abs=1e-6), problem.dot
            checked += bool(controls)
    assert checked > 30


def test_a_front_door_is_found_exactly_when_there_is_one():
    def is_front_door(problem, members):
        graph, (x,), y = problem.graph, problem.exposures, problem.outcome
        return (
            not nx.has_path(nx.restricted_view(graph, members, []), x, y)
            and nx.is_d_separator(nx.restricted_view(graph, [], list(graph.out_edges(x))), {x}, members, set())
            and nx.is_d_separator(nx.restricted_view(graph, [], list(graph.out_edges(members))), members, {y}, {x})
        )

    doors = 0
    for problem in problems(1500):
        problem.graph.remove_edges_from([(problem.exposures[0], problem.outcome)])
        if nx.has_path(problem.graph, problem.exposures[0], problem.outcome):
            found = front_door_set(Criterion.of(question(problem)))
            assert bool(found) == any(is_front_door(problem, each) for each in subsets(problem.measured)[1:])
            assert not found or is_front_door(problem, found)
            doors += bool(found)
    assert doors > 30


def test_a_pass_for_the_target_population_is_exact_when_effects_vary():
    """Binary variables with arbitrary tables, summed exactly."""
    verdicts = set()
    for seed, problem in enumerate(problems(250, size=5, selection=True, hidden=False)):
        chance, nodes = np.random.default_rng(seed), list(problem.graph)
        (x,), y, (s,) = problem.exposures, problem.outcome, problem.selection
        states = dict(zip(nodes, np.array(list(product((0, 1), repeat=len(nodes)))).T, strict=True))
        factors = {}
        for node in nodes:
            parents = list(problem.graph.predecessors(node))
            chances = chance.uniform(0.1, 0.9, [2] * len(parents))[tuple(states[parent] for parent in parents)]
            factors[node] = np.where(states[node], chances, 1 - chances)
        truth = np.prod([factors[node] for node in nodes if node != x], axis=0) @ (states[y] * (2 * states[x] - 1))
        selected = np.prod(list(factors.values()), axis=0) * states[s]
        for features in subsets(problem.measured):
            estimate = 0
            for values in product((0, 1), repeat=len(features)):
                stratum = selected * np.all([states[f] == v for f, v in zip(features, values, strict=True)], axis=0)
                means = [np.average(states[y], weights=stratum * (states[x] == arm)) for arm in (0, 1)]
                estimate += (means[1] - means[0]) * stratum.sum() / selected.sum()
            passed = audit(problem, sorted(features), "target").passed
            verdicts.add(passed)
            assert abs(estimate - truth) < 1e-9 or not passed, problem.dot
    assert verdicts == {True, False}


def test_every_overturning_change_is_listed():
    for problem in problems(40, size=5, hidden=False):
        if not problem.valid_sets:
            continue
        features, expected = problem.valid_sets[-1], set()
        for tail, head in permutations(problem.graph, 2):
            graph = problem.graph.copy()
            graph.remove_edges_from([(head, tail)])
            graph.add_edge(tail, head)
            changed = Problem(graph, problem.exposures, problem.outcome, set(), set())
            if nx.is_directed_acyclic_graph(graph) and not changed.is_valid(features):
                expected.add((tail, head))
        for pair in combinations(problem.graph, 2):
            graph = nx.DiGraph([*problem.graph.edges, *(("hidden", end) for end in pair)])
            graph.add_nodes_from(problem.graph)
            if not Problem(graph, problem.exposures, problem.outcome, {"hidden"}, set()).is_valid(features):
                expected.add(frozenset(pair))

        def passes(dag, problem=problem, features=features):
            return Criterion.of(Question(dag, tuple(problem.exposures), problem.outcome)).holds(features)

        changes, complete = overturning_changes(question(problem), features, passes, most=100)
        assert complete
        assert {frozenset(each[1:]) if each.kind == "hidden-cause" else each[1:] for each in changes} == expected
