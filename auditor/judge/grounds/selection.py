"""Methods that correct for a selection node."""

from dataclasses import dataclass, replace

from auditor.graph.dag import Nodes
from auditor.graph.walk import connected
from auditor.judge.grounds.adjustment import judged
from auditor.judge.grounds.setting import DoesNotApply, GraphContext, Identification
from auditor.names import listed


@dataclass(frozen=True)
class _Selected:
    node: str
    causes: Nodes
    """Its measured parents, without the outcome."""
    unselected: GraphContext

    @classmethod
    def of(cls, setting: GraphContext) -> "_Selected":
        criterion, nodes = setting.criterion, setting.question.dag.selection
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
        return cls(node, causes, replace(setting, criterion=whole))

    def inputs(self, covariates: Nodes, causes: Nodes) -> dict[str, Nodes]:
        return {"covariates": covariates, "selection": frozenset({self.node}), "selection_causes": causes}


def ipsw(setting: GraphContext) -> Identification:
    selected = _Selected.of(setting)
    criterion, causes, node = selected.unselected.criterion, selected.causes, selected.node
    inputs = selected.inputs(setting.recommended, causes)
    is_valid, verdict = judged(selected.unselected, setting.recommended)
    modelled = setting.recommended | {setting.exposure, criterion.outcome}
    if tied := sorted(connected(criterion.graph, {node}, causes | criterion.given) & modelled - causes):
        return Identification(
            inputs, False, f"{node} stays tied to {listed(tied)} given its measured causes, so weights can do harm."
        )
    if not is_valid:
        return Identification(inputs, False, f"Even without selection, the recommended set {verdict}.")
    return Identification(
        inputs, True, f"Given {listed(sorted(causes))}, {node} has nothing to do with the model's variables."
    )


def heckman(setting: GraphContext) -> Identification:
    return _by_exclusion(setting, needs_exclusion=False, assumption="It also assumes jointly normal errors.")


def control_function(setting: GraphContext) -> Identification:
    return _by_exclusion(setting, needs_exclusion=True, assumption="It also assumes additive errors.")


def _by_exclusion(setting: GraphContext, needs_exclusion: bool, assumption: str) -> Identification:
    selected = _Selected.of(setting)
    criterion, node, features = selected.unselected.criterion, selected.node, setting.features
    equation = features | {setting.exposure}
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
        return Identification(inputs, False, f"{lack}, so only the curvature of the correction identifies the effect.")
    is_valid, verdict = judged(selected.unselected, features)
    if not is_valid:
        return Identification(inputs, False, f"Even without selection, the model's set of features {verdict}.")
    if tied:
        return Identification(
            inputs, False, f"The outcome's equation lacks {listed(sorted(tied))}, tied to both {node} and the outcome."
        )
    return Identification(inputs, True, f"The exclusion restriction holds for {listed(sorted(excluded))}. {assumption}")
