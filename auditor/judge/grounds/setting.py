"""The question as the further methods face it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes, Question
from auditor.judge.verdict import Judgement
from auditor.results.numbers import MethodResult


class DoesNotApply(Exception):
    """The DAG, or the kind of exposure, gives a method nothing to work with."""


@dataclass(frozen=True)
class Identification:
    inputs: Mapping[str, Nodes]
    """The nodes in each of the method's roles."""
    justified: bool
    why: str
    review: Callable[[MethodResult], MethodResult] = lambda result: result
    """Adds what the DAG says of the choices that the method made."""


@dataclass(frozen=True)
class GraphContext:
    question: Question
    criterion: Criterion
    """Within the rows that the recommended model keeps. A node that has no column counts as unmeasured."""
    features: Nodes
    recommended: Nodes
    roles: Mapping[str, tuple[str, ...]]
    instruments: Nodes

    @classmethod
    def of(cls, judgement: Judgement) -> "GraphContext":
        criterion, result = judgement.within_rows, judgement.result
        absent = frozenset(
            node for node in criterion.usable | criterion.causal if not judgement.available.factors(node)
        )
        criterion = replace(
            criterion, unmeasured=criterion.unmeasured | absent - {criterion.outcome}, reweighted=frozenset()
        )
        instruments = frozenset(node for node, roles in result.roles.items() if "instrument" in roles)
        features = frozenset((*result.features, *result.propensity_features))
        return cls(judgement.question, criterion, features, frozenset(result.recommended), result.roles, instruments)

    @property
    def exposure(self) -> str:
        return self.question.exposures[0]

    @property
    def earlier(self) -> Nodes:
        """The measured nodes that the exposure does not cause."""
        graph = self.criterion.graph
        return self.criterion.usable - graph.descendants([self.exposure, self.criterion.outcome])
