"""What stands behind the recommended estimate: its sensitivity, its overlap, and the DAG's fit to the data."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress

import numpy as np
from threadpoolctl import threadpool_limits

from auditor.errors import CannotFit, Separation
from auditor.fitting.comparison import Fitted
from auditor.fitting.estimates import estimate_of
from auditor.fitting.sample import Sample
from auditor.fitting.values import Values
from auditor.graph.implications import Independence
from auditor.judge.available_columns import AvailableColumns
from auditor.model.spec import Column
from auditor.results.common import Estimand
from auditor.results.numbers import DagTest, DagTests, EValue, Overlap, Robustness
from auditor.stats import design
from auditor.stats.design import variables_of
from auditor.stats.effect import EVERYONE, EffectEstimate, Group
from auditor.stats.independence import holm, independence
from auditor.stats.overlap import logit_at_limit, overlap, require_counterparts
from auditor.stats.regression import Regression, is_binary
from auditor.stats.rows import EXPOSURE, OUTCOME, TYPICAL_ROWS, Floats, Indices, Part
from auditor.stats.sensitivity import e_value, robustness
from auditor.stats.standardised import standardise

SMALLEST_CORRELATION = 0.05
MOST_LEVELS_IN_OVERLAP = 20


def robustness_of(fitted: Fitted, effect: EffectEstimate) -> Robustness | None:
    """The robustness value of a linear fit with one contrast."""
    model, sample = fitted.model, fitted.sample
    if model.family != "gaussian" or len(fitted.contrasts) > 1 or model.r2 > 1 - 1e-12:
        return None
    on_exposure = sample.exposure_model(model.terms, "gaussian")
    if on_exposure.r2 > 1 - 1e-12:
        # Fixed effects absorb it, and only its products are left.
        return None
    return robustness(effect, on_exposure, variables_of(on_exposure.terms))


def e_value_of(fitted: Fitted, group: Group = EVERYONE) -> EValue | None:
    """For a 0/1 outcome and an exposure with levels."""
    sample = fitted.sample
    if not sample.exposures[0].is_discrete or not (sample.plan.follow_up or is_binary(sample.target.array)):
        return None
    (found,) = standardise([fitted.model], fitted.contrasts[0], group)
    try:
        estimate = estimate_of(found, "risk-ratio")
    except CannotFit:
        return None
    assert estimate.ratio and estimate.ratio_ci
    low, high = estimate.ratio_ci
    return EValue(
        estimate.ratio, e_value(estimate.ratio), 1.0 if low <= 1 <= high else e_value(low if low > 1 else high)
    )


def overlap_of(fitted: Fitted, estimand: Estimand) -> tuple[Overlap | None, bool]:
    """For a two-level exposure: the overlap, and whether the features predict the exposure perfectly."""
    if len(fitted.contrasts) > 1 or not fitted.sample.exposures[0].is_discrete:
        return None, False
    # Among the many levels of an identifier, some have only one arm by chance, and a panel's keys by design.
    keys = fitted.sample.plan.resolver.dag.keys
    terms = [
        term
        for term in fitted.model.terms
        if keys.isdisjoint(term.variables)
        and not any(each.has_levels and each.width > MOST_LEVELS_IN_OVERLAP for each in term.factors)
    ]
    try:
        return overlap(propensity_of(fitted.sample, terms, estimand), estimand), False
    except CannotFit:
        return None, True


def propensity_of(sample: Sample, terms: Sequence[design.DesignTerm], estimand: Estimand) -> Regression:
    """The exposure's logit. For the effect on one arm, rows of the other may be predicted perfectly."""
    try:
        return sample.exposure_model(terms)
    except Separation:
        if estimand == "ate":
            raise
    model = logit_at_limit(sample.design, (term for term in terms if not term.has_exposure), EXPOSURE)
    require_counterparts(model, estimand)
    return model


def columns_to_test(claims: Sequence[Independence], available: AvailableColumns) -> tuple[Column, ...]:
    """The table's columns for the nodes that the claims mention."""
    nodes = sorted({node for claim in claims for node in (claim.earlier, claim.later, *claim.given)})
    return tuple(factor for node in nodes for factor in available.factors(node))


def dag_tests(claims: Sequence[Independence], sample: Sample, available: AvailableColumns) -> DagTests:
    """On a share of a large table: more rows would only find correlations too small to matter."""
    drawn, clusters = sample.drawn()

    counts = sample.drawn_part.weights if sample.design.has_counts else None

    def values_of(*nodes: str) -> list[Values]:
        return [drawn[factor].settled() for node in nodes for factor in available.factors(node)]

    results = {}
    # On many small fits, threads spend longer waiting for each other than they save.
    with threadpool_limits(1) if sample.summary.rows > TYPICAL_ROWS / 5 else nullcontext():
        for claim in claims:
            with suppress(CannotFit, np.linalg.LinAlgError, KeyError):
                given = values_of(*sorted(claim.given))
                results[claim] = _test(values_of(claim.earlier), values_of(claim.later), given, clusters, counts)
    adjusted = holm([p_value for p_value, _ in results.values()])
    tests = [
        DagTest(
            claim.earlier,
            claim.later,
            tuple(sorted(claim.given)),
            size,
            p_value,
            corrected,
            corrected < 0.05 and abs(size) >= SMALLEST_CORRELATION,
        )
        for (claim, (p_value, size)), corrected in zip(results.items(), adjusted, strict=True)
    ]
    return DagTests(
        tuple(sorted(tests, key=lambda test: (test.p_adjusted, -abs(test.correlation)))),
        len(claims) - len(tests),
        max((len(values.array) for values in drawn.values()), default=0),
    )


def _test(
    tested: list[Values], response: list[Values], given: list[Values], clusters: Indices | None, counts: Floats | None
) -> tuple[float, float]:
    def is_simple(parts: list[Values]) -> bool:
        return len(parts) == 1 and len(parts[0].levels) <= 2

    if not is_simple(response) and (is_simple(tested) or len(response) > 1):
        tested, response = response, tested
    complete = ~np.any([values.missing for values in (*tested, *response, *given)], axis=0)
    if (
        len(response) > 1
        or complete.sum() < 20
        or any(len(values.levels) > complete.sum() / 10 for values in (*tested, *given))
    ):
        raise CannotFit("too few rows for so many columns")

    rows = slice(None) if complete.all() else complete
    outcome, *columns = (values.take(rows).settled() for values in (*response, *tested, *given))
    factors = [design.DesignFactor(key, values.width, bool(values.levels)) for key, values in enumerate(columns)]
    part = Part(
        len(outcome.array),
        {key: values.array for key, values in enumerate(columns)},
        {OUTCOME: np.asarray(outcome.array, dtype=np.float64)},
        clusters=None if clusters is None else np.unique(clusters[rows], return_inverse=True)[1],
        weights=None if counts is None else counts[rows],
        has_counts=counts is not None,
    )
    return independence(part, len(outcome.levels), factors[: len(tested)], factors[len(tested) :])
