"""The question as the DAG puts it to a method."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes, Question
from auditor.judge.verdict import Judgement


@dataclass(frozen=True)
class GraphContext:
    """All that a method's identification may look at."""

    question: Question
    criterion: Criterion
    """Within the rows that the recommended model keeps. A node that has no column counts as unmeasured."""
    features: Nodes
    recommended: Nodes
    roles: Mapping[str, tuple[str, ...]]
    instruments: Nodes

    @classmethod
    def of(cls, judgement: Judgement) -> "GraphContext":
        """For a model that has been judged."""
        criterion, result = judgement.within_rows, judgement.result
        absent = frozenset(
            node for node in criterion.usable | criterion.causal if not judgement.available.factors(node)
        )
        criterion = replace(
            criterion, unmeasured=criterion.unmeasured | absent - {criterion.outcome}, reweighted=frozenset()
        )
        instruments = frozenset(node for node, roles in result.roles.items() if "instrument" in roles)
        features = frozenset((*result.features, *result.propensity_features))
        return cls(
            question=judgement.question,
            criterion=criterion,
            features=features,
            recommended=frozenset(result.recommended),
            roles=result.roles,
            instruments=instruments,
        )

    @property
    def exposure(self) -> str:
        """The first exposure. No method takes several."""
        return self.question.exposures[0]

    @property
    def pre_exposure(self) -> Nodes:
        """The measured nodes that the exposure does not cause."""
        return self.criterion.usable - self.criterion.graph.descendants([self.exposure, self.criterion.outcome])
