"""What each coefficient of a model means, other than the exposure's."""

from collections import defaultdict

from auditor.graph.coefficients import Coefficients, Interpretation
from auditor.graph.dag import Nodes
from auditor.judge.column_mapping import ColumnResolver, has_all_dummies
from auditor.judge.retention import retained
from auditor.judge.verdict import Judgement
from auditor.model.spec import ModelSpec, Role
from auditor.names import listed
from auditor.results import Coefficient
from auditor.rules.context import Shortfall
from auditor.rules.rule import as_drawn

_WITHOUT_COEFFICIENT = (Role.ABSORBED, Role.OFFSETS, Role.RANDOM_INTERCEPTS)
_BY_SHORTFALL: dict[Shortfall | None, str] = {
    None: "it enters only as part of a column that is made from several variables",
    "interaction": "it enters only in a product with another term",
    "droppable": "a penalty or a selection step is free to shrink it or drop it",
    "ridge": "the penalty shrinks it",
    "incomplete": "the model has only some of its columns",
    "numbered": "it is one slope over numbers that only label its levels",
}


def coefficients(judgement: Judgement, resolver: ColumnResolver) -> dict[str, Coefficient]:
    """For each feature that has a coefficient in a regression of the outcome."""
    binding, criterion = judgement.binding, judgement.case.criterion
    fit, proposal, outcome = binding.fit, binding.proposal, criterion.outcome
    if binding.stands_in_for or not _reports_coefficients(fit, resolver, outcome):
        return {}
    partners = _partners(fit, resolver)
    features = sorted(partners.keys() & proposal.features - criterion.exposures - {outcome})
    if not features:
        return {}
    instrumented = criterion.exposures if proposal.instruments else frozenset()
    in_part = proposal.adjusted & criterion.unmeasured | _coarsened_exposures(fit, resolver) - instrumented
    terms = (proposal.adjusted | proposal.pinned | criterion.exposures) - in_part - instrumented - {outcome}
    given = criterion.held(proposal.conditioned) - terms - in_part

    def regression_on(terms: Nodes) -> Coefficients:
        return Coefficients(criterion.graph, outcome, terms, given, in_part, instrumented)

    whole, held = regression_on(terms), terms | given | in_part

    def meaning_of(node: str) -> Coefficient:
        if instrumented and judgement.result.verdict != "valid":
            return _not_an_effect("the instruments are not valid, which biases every coefficient")
        if node in criterion.unmeasured:
            return _not_an_effect("the DAG says that it is not measured")
        shortfall = proposal.partial.get(node)
        if node not in proposal.adjusted and shortfall != "coarse":
            return _not_an_effect(_BY_SHORTFALL.get(shortfall, "it does not enter the model as a term of its own"))
        # Bands of a variable block nothing for the other terms. Their own coefficients compare its bands.
        found = (whole if node in terms else regression_on(terms | {node})).of(node)
        return _worded(found, held - {node}, tuple(sorted(partners[node] - {node})))

    return {node: meaning_of(node) for node in features}


def _reports_coefficients(fit: ModelSpec, resolver: ColumnResolver, outcome: str) -> bool:
    is_of_outcome = fit.response is not None and resolver.of_factor(fit.response).node == outcome
    return is_of_outcome and fit.traits.linear and not fit.summary and not fit.columns(Role.TREATMENTS)


def _partners(fit: ModelSpec, resolver: ColumnResolver) -> dict[str, set[str]]:
    """Each node of the terms that have a coefficient, with the nodes that it shares one with."""
    without = {column for role in _WITHOUT_COEFFICIENT for column in fit.columns(role)}
    found: dict[str, set[str]] = defaultdict(set)
    for term in fit.terms:
        if not without.issuperset(term):
            nodes = frozenset[str]().union(*(resolver.of_factor(column).nodes for column in term))
            for node in nodes:
                found[node] |= nodes
    return found


def _coarsened_exposures(fit: ModelSpec, resolver: ColumnResolver) -> Nodes:
    """A threshold of a dose is a fair exposure, but it does not hold the dose fixed for the other terms."""

    def is_coarsened(node: str) -> bool:
        columns = [column for column in fit.factors if resolver.of_factor(column).node == node]
        mappings = list(map(resolver.of_factor, columns))
        if not mappings or has_all_dummies(mappings) or not all(each.loss == "coarse" for each in mappings):
            return False
        return retained(columns, resolver, linear=False) is False

    return frozenset(filter(is_coarsened, resolver.exposures))


def _not_an_effect(reason: str) -> Coefficient:
    return Coefficient("none", reason=reason)


def _worded(found: Interpretation, held: Nodes, partners: tuple[str, ...]) -> Coefficient:
    if found.flaw is None:
        return Coefficient("direct" if found.held else "total", tuple(sorted(found.held)), interacts_with=partners)
    if found.witness is None:
        return _not_an_effect("the DAG has no causal path from it to the outcome")
    path, links = as_drawn(found.witness)
    held_on_path = tuple(node for node in path if node in held)
    colliders = listed(sorted(held.intersection(found.witness.colliders)))
    reason = {
        "blocked": "all of its effect passes through other terms, which are held fixed",
        "held-descendant": f"the model conditions on {path[-1]}, which lies on or follows from the path of its effect",
        "open-path": f"conditioning on {colliders} opens a non-causal path to the outcome"
        if colliders
        else "a non-causal path to the outcome is open",
    }[found.flaw]
    return Coefficient("none", held_on_path, path, links, reason)
