"""What a verdict rests on: the changes to the DAG that would overturn it, and which of them data can test."""

from dataclasses import replace
from itertools import islice

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Dag
from auditor.graph.fragility import Change, changes_between, overturning_changes, pairs_by_relevance, search_budget
from auditor.graph.implications import Independence, implied_independence
from auditor.judge.verdict import Judgement
from auditor.results.evidence import Assumptions
from auditor.rules import advice

MAX_ASSUMPTIONS = 12
MAX_TESTS = 30
_MAX_PAIRS = 150


def _still_stands(judgement: Judgement, dag: Dag) -> bool:
    """Whether the model, or failing that the recommended set, is valid in a changed DAG."""
    question = replace(judgement.question, dag=dag)
    if judgement.result.verdict == "valid":
        return judgement.design.passes(question)
    return Criterion.of(question).holds(judgement.case.recommended | judgement.case.proposal.pinned)


def assumptions(judgement: Judgement) -> Assumptions | None:
    question, case = judgement.question, judgement.case
    if not _still_stands(judgement, question.dag):
        return None
    features = case.proposal.features if judgement.result.verdict == "valid" else case.recommended
    changes, complete = overturning_changes(
        question, features, lambda dag: _still_stands(judgement, dag), MAX_ASSUMPTIONS
    )
    labels = {node: variable.label for node, variable in question.dag.variables.items() if variable.label}
    return Assumptions(tuple(advice.assumption(change, labels) for change in changes), complete)


def testable_claims(judgement: Judgement) -> list[Independence]:
    """The missing arrows that matter. Where no set is valid, those are all that touch exposure or outcome."""
    question, case = judgement.question, judgement.case
    dag, ends = question.dag, {*question.exposures, question.outcome}
    criterion = case.criterion.with_given(case.criterion.given.union(case.proposal.filters, case.proposal.pinned))
    absent = frozenset(node for node in criterion.graph.parents if not judgement.available.factors(node))
    # A key is tied to all that it determines, though no arrow says so. So those are held fixed, or else left out.
    keys = dag.keys & case.recommended
    of_keys = frozenset[str]().union(*criterion.keys.determines.values()) if criterion.keys else frozenset()
    criterion = criterion.with_given(criterion.held(keys))
    absent |= of_keys - criterion.given
    untestable = absent | criterion.unmeasured | criterion.given
    has_valid_set = _still_stands(judgement, dag)

    def overturns(change: Change) -> bool:
        changed = change.applied_to(dag)
        return not changed.arrows.find_cycle() and not _still_stands(judgement, changed)

    pairs = (pair for pair in pairs_by_relevance(question, case.recommended) if untestable.isdisjoint(pair))
    claims = []
    for first, second in islice(pairs, min(_MAX_PAIRS, search_budget(dag))):
        if (first, second) in dag.edges or (second, first) in dag.edges:
            continue
        matters = any(map(overturns, changes_between(dag, first, second))) if has_valid_set else first in ends
        if matters and (claim := implied_independence(criterion, first, second, absent)):
            claims.append(claim._replace(given=claim.given | keys))
            if len(claims) == MAX_TESTS:
                break
    return claims
