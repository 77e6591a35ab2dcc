"""What a pass rests on: the single changes to the DAG that would overturn it."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

from auditor.graph.dag import Dag, Nodes, Question, is_hidden_cause

# Trying one change rebuilds the graph, so a large graph gets fewer tries.
_SEARCH_BUDGET = 400_000


class Change(NamedTuple):
    """One edge added to a DAG, or one arrow turned round."""

    kind: Literal["hidden-cause", "reversed", "added"]
    tail: str
    head: str
    """For an arrow, `tail → head` is how it would point after the change."""

    def applied_to(self, dag: Dag) -> Dag:
        """The changed DAG, which may have a cycle."""
        if self.kind == "hidden-cause":
            return replace(dag, bidirected=dag.bidirected | {(min(self[1:]), max(self[1:]))})
        return replace(dag, edges=dag.edges - {(self.head, self.tail)} | {(self.tail, self.head)})


def overturning_changes(
    question: Question, features: Nodes, passes: Callable[[Dag], bool], most: int
) -> tuple[list[Change], bool]:
    """Up to `most` changes under which `passes` is false, nearest the question first, and whether that is all."""
    dag = question.dag
    candidates = (change for pair in pairs_by_relevance(question, features) for change in changes_between(dag, *pair))
    found: list[Change] = []
    for change in islice(candidates, search_budget(dag)):
        changed = change.applied_to(dag)
        if not changed.arrows.find_cycle() and not passes(changed):
            if len(found) == most:
                return found, False
            found.append(change)
    return found, next(candidates, None) is None


def search_budget(dag: Dag) -> int:
    """How many changes a search may try on this DAG."""
    return dag.arrows.walks_within(_SEARCH_BUDGET)


def changes_between(dag: Dag, first: str, second: str) -> Iterator[Change]:
    """Each single change that joins two nodes in a way that the DAG does not."""
    if (min(first, second), max(first, second)) not in dag.bidirected:
        yield Change("hidden-cause", first, second)
    for tail, head in ((second, first), (first, second)):
        if (tail, head) not in dag.edges:
            yield Change("reversed" if (head, tail) in dag.edges else "added", tail, head)


def pairs_by_relevance(question: Question, features: Nodes) -> Iterator[tuple[str, str]]:
    """Every pair of nodes, those with an exposure or the outcome first."""
    ends = [*question.exposures, question.outcome]
    ranked = _by_relevance(question, features)
    yield from ((end, node) for index, node in enumerate(ranked) for end in ends[:index])
    others = ranked[len(ends) :]
    yield from ((earlier, node) for index, node in enumerate(others) for earlier in others[:index])


def _by_relevance(question: Question, features: Nodes) -> list[str]:
    """The exposures and the outcome, then the other nodes by distance from them, features first at each."""
    graph = question.dag.arrows
    ends = [*question.exposures, question.outcome]
    distance = dict.fromkeys(ends, 0)
    queue = deque(ends)
    while queue:
        node = queue.popleft()
        for neighbour in graph.parents[node] + graph.children[node]:
            if neighbour not in distance:
                distance[neighbour] = distance[node] + 1
                queue.append(neighbour)
    others = [node for node in graph.parents if node not in ends and not is_hidden_cause(node)]
    far = len(graph.parents)
    return ends + sorted(others, key=lambda node: (distance.get(node, far), node not in features, node))
