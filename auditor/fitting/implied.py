"""The bias that the DAG's coefficients imply, before there is any data."""

from auditor.graph.dag import Nodes
from auditor.judge.verdict import Judgement
from auditor.results import ImpliedBias
from auditor.results.evidence import BiasSpread

_MAX_NODES = 1000
_MAX_NODES_FOR_DRAWS = 100


def _sets_and_nodes(judgement: Judgement) -> tuple[list[Nodes], Nodes] | None:
    """None where the linear formulas do not hold: under selection, in a panel, or with columns that are not nodes."""
    question, proposal = judgement.question, judgement.case.proposal
    is_plain = not (question.dag.selection or proposal.filters or proposal.derived or proposal.instruments)
    if not is_plain or question.dag.keys or len(question.exposures) > 1 or question.outcome in proposal.adjusted:
        return None
    sets = [proposal.adjusted, judgement.case.recommended]
    ancestors = question.dag.arrows.ancestors({*question.exposures, question.outcome, *sets[0], *sets[1]})
    return sets, ancestors.intersection(question.dag.variables)


def implied_bias(judgement: Judgement) -> ImpliedBias | None:
    """Exact, when every edge that matters has a coefficient."""
    dag = judgement.question.dag
    if not dag.coefficients or (found := _sets_and_nodes(judgement)) is None:
        return None
    sets, nodes = found
    unstated = (dag.edges - dag.coefficients.keys()) | (dag.bidirected - dag.covariances.keys())
    if len(nodes) > _MAX_NODES or any(nodes.issuperset(pair) for pair in unstated):
        return None

    import numpy as np

    from auditor.fitting.linear_sem import LinearSem

    truth, proposed, recommended = LinearSem.of(dag, nodes, np.random.default_rng(0)).effects(judgement.question, sets)
    return ImpliedBias(truth, proposed, recommended, proposed - truth, recommended - truth)


def bias_illustration(judgement: Judgement, seed: int) -> BiasSpread | None:
    """The range of each set's bias over randomly drawn coefficients, for a small DAG."""
    found = _sets_and_nodes(judgement)
    if found is None or len(found[1]) > _MAX_NODES_FOR_DRAWS:
        return None

    from auditor.fitting.linear_sem import bias_spread

    proposed, recommended = bias_spread(judgement.question, found[1], found[0], seed).round(9).tolist()
    return BiasSpread(tuple(proposed), tuple(recommended))
