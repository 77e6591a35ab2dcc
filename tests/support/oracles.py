"""The definitions, by brute force over paths and subsets. Nothing here uses the engine."""

import random
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import networkx as nx
import numpy as np


@dataclass
class Problem:
    graph: nx.DiGraph
    """With each bidirected edge as a node named `first+second`."""
    exposures: list
    outcome: str
    latent: set
    selection: set
    effect: str = "total"

    @property
    def dot(self):
        named = [node for node in self.graph if "+" not in node]
        roles = dict.fromkeys(self.latent, "latent") | dict.fromkeys(self.selection, "selection")
        roles |= dict.fromkeys(self.exposures, "exposure") | {self.outcome: "outcome"}
        lines = [f"{node} [role={roles[node]}]" if node in roles else node for node in named]
        lines += [f"{tail} -> {head}" for tail, head in self.graph.edges if "+" not in tail]
        lines += [f"{node.replace('+', ' -> ')} [dir=both]" for node in self.graph if "+" in node]
        return "digraph {\n" + "\n".join(lines) + "\n}"

    @property
    def measured(self):
        return sorted(set(self.graph) - self.latent - self.selection - {*self.exposures, self.outcome})

    def below(self, node):
        return nx.descendants(self.graph, node) | {node}

    @cached_property
    def proper_paths(self):
        skeleton = self.graph.to_undirected()
        paths = (path for x in self.exposures for path in nx.all_simple_paths(skeleton, x, self.outcome))
        return [path for path in paths if not set(path[1:]) & set(self.exposures)]

    def is_directed(self, path):
        return all(self.graph.has_edge(*step) for step in pairwise(path))

    def is_open(self, path, given):
        for before, node, after in zip(path, path[1:], path[2:], strict=False):
            is_collider = self.graph.has_edge(before, node) and self.graph.has_edge(after, node)
            if not self.below(node) & given if is_collider else node in given:
                return False
        return True

    @cached_property
    def forbidden(self):
        causal = [path for path in self.proper_paths if self.is_directed(path)]
        carriers = {node for path in causal for node in (path[1:] if self.effect == "total" else path[-1:])}
        return set().union(*map(self.below, carriers))

    def is_valid(self, features):
        """For the selected rows."""
        given = set(features) | self.selection
        if given & (self.forbidden | self.latent):
            return False
        wanted = [
            path for path in self.proper_paths if self.is_directed(path) and (self.effect == "total" or len(path) == 2)
        ]
        return not any(self.is_open(path, given) for path in self.proper_paths if path not in wanted)

    @cached_property
    def valid_sets(self):
        return [members for members in subsets(self.measured) if self.is_valid(members)]


def subsets(nodes):
    return [frozenset(members) for size in range(len(nodes) + 1) for members in combinations(nodes, size)]


def random_problem(seed, size=7, exposures=1, effect="total", hidden=True, selection=False):
    chance = random.Random(seed)
    order = [f"v{index}" for index in range(size)]
    chance.shuffle(order)
    graph = nx.DiGraph()
    graph.add_nodes_from(order)
    density = chance.uniform(0.2, 0.5)
    graph.add_edges_from(pair for pair in combinations(order, 2) if chance.random() < density)
    ends = chance.sample(order, exposures + 1)
    if chance.random() < 0.9:
        ends.sort(key=order.index)
        graph.add_edge(ends[0], ends[-1]) if chance.random() < 0.7 else None
    others = [node for node in order if node not in ends]
    chance.shuffle(others)
    selected = {others.pop()} if selection else set()
    latent = {node for node in others if hidden and chance.random() < 0.2}
    for first, second in combinations(order, 2):
        if hidden and chance.random() < 0.07:
            graph.add_edges_from([(f"{first}+{second}", first), (f"{first}+{second}", second)])
            latent.add(f"{first}+{second}")
    return Problem(graph, ends[:-1], ends[-1], latent, selected, effect)


class LinearWorld:
    """Exact population regressions in a linear model with random coefficients."""

    def __init__(self, problem, seed):
        chance = np.random.default_rng(seed)
        self.problem, self.at = problem, {node: index for index, node in enumerate(problem.graph)}
        self.direct = np.zeros((len(self.at), len(self.at)))
        for tail, head in problem.graph.edges:
            self.direct[self.at[head], self.at[tail]] = chance.uniform(0.5, 1.5) * chance.choice([-1, 1])
        total = np.linalg.inv(np.eye(len(self.at)) - self.direct)
        self.covariance = total @ np.diag(chance.uniform(0.5, 2, len(self.at))) @ total.T

    def regress(self, response, predictors):
        used, target = [self.at[node] for node in predictors], self.at[response]
        slopes = np.linalg.solve(self.covariance[np.ix_(used, used)], self.covariance[used, target])
        return slopes, self.covariance[target, target] - slopes @ self.covariance[used, target]

    def bias(self, features):
        problem = self.problem
        exposures = [self.at[node] for node in problem.exposures]
        intervened = self.direct.copy()
        intervened[exposures] = 0
        effects = np.linalg.inv(np.eye(len(self.at)) - intervened) if problem.effect == "total" else self.direct
        slopes, _ = self.regress(problem.outcome, [*problem.exposures, *sorted({*features} | problem.selection)])
        return np.abs(slopes[: len(exposures)] - effects[self.at[problem.outcome], exposures]).max()

    def variance(self, features):
        (exposure,), features = self.problem.exposures, sorted(features)
        return self.regress(self.problem.outcome, [exposure, *features])[1] / self.regress(exposure, features)[1]
