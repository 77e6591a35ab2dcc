"""What each node is to the question. Roles explain a verdict; they never decide one."""

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes, is_hidden_cause
from auditor.graph.instruments import instruments
from auditor.graph.relax import proxies_of


def roles(criterion: Criterion) -> dict[str, tuple[str, ...]]:
    """Each node's roles, the one that matters most first."""
    graph, exposures, outcome = criterion.graph, criterion.exposures, criterion.outcome
    ends = exposures | {outcome}
    mediators = criterion.causal - {outcome}
    causes_exposure = graph.ancestors(exposures, avoiding={outcome}) - ends
    causes_outcome = graph.ancestors([outcome], avoiding=exposures) - ends
    downstream = graph.descendants(causes_exposure & causes_outcome, avoiding=ends)
    confounders = downstream & (causes_exposure | (causes_outcome - mediators))
    if criterion.mediators:
        around = graph.ancestors([outcome], avoiding=exposures | criterion.mediators)
        confounders |= (graph.ancestors(criterion.mediators, avoiding=exposures) & around) - mediators
    after_outcome = graph.descendants([outcome]) - ends
    members = {
        "exposure": exposures,
        "outcome": frozenset({outcome}),
        "selection": criterion.given,
        "mediator": mediators,
        "confounder": confounders,
        "collider": _colliders(criterion, causes_exposure, causes_outcome) - mediators,
        "outcome-descendant": after_outcome,
        "mediator-descendant": graph.descendants(mediators) - mediators - after_outcome - ends,
        "proxy": proxies_of(criterion, confounders & criterion.unmeasured),
        "instrument": instruments(criterion),
        "precision": causes_outcome - confounders - mediators,
    }
    found: dict[str, tuple[str, ...]] = dict.fromkeys(graph.parents, ())
    for role, nodes in members.items():
        for node in nodes:
            found[node] += (role,)
    return {node: found[node] for node in sorted(found) if not is_hidden_cause(node)}


def _colliders(criterion: Criterion, causes_exposure: Nodes, causes_outcome: Nodes) -> Nodes:
    """Common effects of something on the exposure's side and something else on the outcome's."""
    graph, exposures, outcome = criterion.graph, criterion.exposures, criterion.outcome
    exposure_side = graph.descendants(causes_exposure | exposures, avoiding={outcome})
    outcome_side = graph.descendants(causes_outcome | {outcome}, avoiding=exposures)
    # An ancestor's parents are all on a side through it, so only their own arrows count: the butterfly.
    at_exposure = {parent for node in exposures for parent in graph.parents[node]}
    at_outcome = set(graph.parents[outcome])
    only_exposure, only_outcome = at_exposure - at_outcome, at_outcome - at_exposure

    def joins_sides(node: str) -> bool:
        parents = set(graph.parents[node])
        if node in causes_exposure or node in causes_outcome:
            left, right = parents & only_exposure, parents & only_outcome
        else:
            left, right = parents & exposure_side, parents & outcome_side
        return bool(left and right) and len(left | right) > 1

    return frozenset(filter(joins_sides, graph.parents)) - exposures - {outcome}
