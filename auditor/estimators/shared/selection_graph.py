"""Identification for the methods that correct for a selection node."""

from dataclasses import dataclass, replace

from auditor.estimators.shared.adjustment import validity
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import DoesNotApply, Identification
from auditor.graph.dag import Nodes
from auditor.graph.walk import connected
from auditor.names import listed


@dataclass(frozen=True)
class SelectionNode:
    """The DAG's one selection node."""

    node: str
    causes: Nodes
    """Its measured parents, without the outcome."""
    unselected: GraphContext
    """The question as it would be if every row were selected."""

    @classmethod
    def of(cls, graph: GraphContext) -> "SelectionNode":
        """Raises `DoesNotApply` unless there is exactly one, with a measured cause."""
        criterion, nodes = graph.criterion, graph.question.dag.selection
        if len(nodes) != 1:
            raise DoesNotApply("The DAG has several selection nodes." if nodes else "The DAG has no selection node.")
        (node,) = nodes
        causes = frozenset(criterion.graph.parents[node]) - criterion.unmeasured - {criterion.outcome}
        if not causes:
            raise DoesNotApply(f"No measured cause of {node} is in the DAG and the table.")
        whole = replace(
            criterion,
            given=criterion.given - nodes,
            must_not_matter=frozenset(),
            unmeasured=criterion.unmeasured | nodes,
        )
        return cls(node, causes, replace(graph, criterion=whole))

    def inputs(self, covariates: Nodes, causes: Nodes) -> dict[str, Nodes]:
        """The roles of the outcome's equation and of the equation of selection."""
        return {"covariates": covariates, "selection": frozenset({self.node}), "selection_causes": causes}


def by_exclusion(graph: GraphContext, *, needs_exclusion: bool, assumption: str) -> Identification:
    """Justified if the model's features are valid but for selection, and a cause of selection spares the outcome."""
    selected = SelectionNode.of(graph)
    criterion, node, features = selected.unselected.criterion, selected.node, graph.features
    equation = features | {graph.exposure}
    # Through the outcome or a hidden node, the equation's own variables can bear on selection too.
    bear_on_it = (equation - selected.causes) & connected(criterion.graph, {node}, selected.causes)
    causes = selected.causes | equation if bear_on_it else selected.causes
    inputs = selected.inputs(features, causes)
    tied = (causes - equation) & connected(criterion.graph, {criterion.outcome}, equation | criterion.given)
    excluded = causes - equation - tied
    if not excluded:
        lack = f"No cause of {node} is excluded from the outcome's equation"
        if needs_exclusion:
            raise DoesNotApply(f"{lack}.")
        return Identification(
            inputs, justified=False, why=f"{lack}, so only the curvature of the correction identifies the effect."
        )
    is_valid, verdict = validity(selected.unselected, features)
    if not is_valid:
        return Identification(
            inputs, justified=False, why=f"Even without selection, the model's set of features {verdict}."
        )
    if tied:
        return Identification(
            inputs,
            justified=False,
            why=f"The outcome's equation lacks {listed(sorted(tied))}, associated with both {node} and the outcome.",
        )
    return Identification(
        inputs, justified=True, why=f"The exclusion restriction holds for {listed(sorted(excluded))}. {assumption}"
    )
