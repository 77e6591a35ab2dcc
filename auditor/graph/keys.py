"""What the effects of a panel's keys hold fixed, and when a unit's effects are biased by the past.

To fix a key is to fix whatever it determines (Geiger, Verma and Pearl 1990). Unit effects need strict exogeneity
(Nickell 1981; Imai and Kim 2019).
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import combinations

from auditor.graph.dag import Dag, Digraph, Nodes, Question
from auditor.records import record


@record
class Keys:
    """The keys whose effects do more than an ordinary feature does."""

    determines: Mapping[str, Nodes]
    """Each key, with itself and all that is constant within it."""
    units: Nodes
    """The keys whose effects give each unit its own intercept."""
    outcome_lags: Nodes
    exposure_lags: Nodes
    """The earlier values of an exposure that act on the outcome directly."""

    @classmethod
    def of(cls, question: Question) -> "Keys | None":
        """None for a DAG whose marks make no difference to the criterion."""
        dag = question.dag
        if not (dag.constant_within or (dag.unit and dag.lag_of)):
            return None
        determines = {key: determined_by(dag, key) for key in sorted(dag.keys)}
        units = frozenset(key for key in determines if dag.unit in determines[key])
        earlier = Digraph.of(dag.variables, ((node, lag) for lag, node in dag.lag_of.items()))
        exposure_lags = earlier.descendants(question.exposures).difference(question.exposures)
        return cls(
            determines,
            # With no unit marked, any key but the time may be it.
            units if dag.unit else dag.keys - {dag.time},
            earlier.descendants([question.outcome]) - {question.outcome},
            exposure_lags.intersection(dag.arrows.parents[question.outcome]),
        )

    @property
    def has_lags(self) -> bool:
        """Whether unit effects could meet feedback."""
        return bool(self.outcome_lags or self.exposure_lags)

    def held_by(self, nodes: Collection[str]) -> Nodes:
        """The nodes, and all that the keys among them determine."""
        return frozenset(nodes).union(*(held for key, held in self.determines.items() if key in nodes))

    def holding(self, nodes: Collection[str]) -> Nodes:
        """The keys that determine any of the nodes."""
        return frozenset(key for key, held in self.determines.items() if not held.isdisjoint(nodes))

    def choices(self) -> Iterator[Nodes]:
        """Every set of keys whose effects a fit could have, the smallest first."""
        for size in range(len(self.determines) + 1):
            yield from map(frozenset, combinations(self.determines, size))

    def without(self, keys: Nodes) -> "Keys":
        """The same, where these keys enter as any other feature does."""
        determines = {key: held for key, held in self.determines.items() if key not in keys}
        return replace(self, determines=determines, units=self.units - keys)

    def with_constant(self, nodes: Nodes, keys: Nodes) -> "Keys":
        """The same, where the nodes have turned out to be constant within these keys too."""
        more = {key: self.determines.get(key, frozenset({key})) | nodes for key in sorted(keys)}
        return replace(self, determines={**self.determines, **more})

    def without_lags(self) -> "Keys":
        """The same, where feedback is taken to do no harm."""
        return replace(self, outcome_lags=frozenset(), exposure_lags=frozenset())


def determined_by(dag: Dag, key: str) -> Nodes:
    """The key, and all that is constant within it or within any of those."""
    pairs = ((within, node) for node, within in dag.constant_within.items())
    return Digraph.of(dag.variables, pairs).descendants([key])
