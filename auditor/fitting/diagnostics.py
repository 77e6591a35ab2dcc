"""What stands behind the recommended estimate: its sensitivity, its overlap, and the DAG's fit to the data."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from auditor.errors import CannotFit
from auditor.estimate import design
from auditor.estimate.effect import mean_under
from auditor.estimate.independence import holm, independence
from auditor.estimate.overlap import overlap
from auditor.estimate.regression import regress
from auditor.estimate.sensitivity import e_value, robustness
from auditor.estimate.uncertainty import Sampling
from auditor.fitting.comparison import Fits, Fitted
from auditor.fitting.values import Values, as_values
from auditor.graph.implications import Independence
from auditor.judge.at_hand import AtHand
from auditor.results import DagTest, DagTests, EValue, Overlap, Robustness

# More rows than this would only find correlations too small to matter.
_ROWS_TO_TEST = 50_000
SMALLEST_CORRELATION = 0.05


def robustness_of(fitted: Fitted) -> Robustness | None:
    model, sample = fitted.model, fitted.sample
    if model.family != "gaussian" or len(fitted.contrasts) > 1 or model.r2 > 1 - 1e-12:
        return None
    free = [term for term in model.terms if not term.has_exposure]
    on_exposure = regress(sample.design, free, sample.exposures[0].observed.astype(np.float64), "gaussian")
    variables = frozenset[str]().union(*(term.variables for term in free))
    return robustness(fitted.effect(fitted.contrasts[0]), on_exposure, variables)


def e_value_of(fitted: Fitted) -> EValue | None:
    """For a 0/1 outcome and an exposure with levels."""
    sample, contrast = fitted.sample, fitted.contrasts[0]
    if not sample.exposures[0].is_discrete or not np.isin(sample.response, (0, 1)).all():
        return None
    treated, baseline = (mean_under(fitted.model, setting) for setting in (contrast.treated, contrast.baseline))
    if min(treated.estimate, baseline.estimate) <= 0:
        return None
    ratio, rank = treated.estimate / baseline.estimate, fitted.model.rank
    error = sample.sampling.standard_error(
        treated.shares / treated.estimate - baseline.shares / baseline.estimate, rank
    )
    low, high = sample.sampling.interval(math.log(ratio), error, rank)
    return EValue(ratio, e_value(ratio), 1.0 if low <= 0 <= high else e_value(math.exp(min(low, high, key=abs))))


def overlap_of(fitted: Fitted) -> tuple[Overlap | None, bool]:
    """For a two-level exposure: the overlap, and whether the features predict the exposure perfectly."""
    if len(fitted.contrasts) > 1 or not fitted.sample.exposures[0].is_discrete:
        return None, False
    try:
        return overlap(fitted.sample.exposure_model(fitted.model.terms)), False
    except CannotFit:
        return None, True


def dag_tests(claims: Sequence[Independence], fits: Fits, at_hand: AtHand, seed: int) -> DagTests:
    sample = fits.sample
    rows = np.flatnonzero(sample.columns.complete)
    chosen = np.arange(len(rows))
    if len(rows) > _ROWS_TO_TEST:
        chosen = np.sort(np.random.default_rng(seed).choice(len(rows), _ROWS_TO_TEST, replace=False))
    clusters = None if sample.sampling.clusters is None else sample.sampling.clusters[chosen]
    known: dict[str, list[Values]] = {}

    def values_of(node: str) -> list[Values]:
        if node not in known:
            whole = (
                as_values(fits.replay.value(factor.values.recipe), factor.name) for factor in at_hand.factors(node)
            )
            known[node] = [Values(values.array[rows[chosen]], values.levels) for values in whole]
        return known[node]

    results = {}
    for claim in claims:
        with suppress(CannotFit, np.linalg.LinAlgError, IndexError):
            given = [values for node in sorted(claim.given) for values in values_of(node)]
            results[claim] = _test(values_of(claim.earlier), values_of(claim.later), given, clusters)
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
        len(chosen),
    )


def _test(
    tested: list[Values], response: list[Values], given: list[Values], clusters: design.Indices | None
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

    def factors(parts: list[Values]) -> list[design.Factor]:
        return [design.Factor(kept.array, len(kept.levels)) for kept in (values.at(complete) for values in parts)]

    groups = None if clusters is None else np.unique(clusters[complete], return_inverse=True)[1]
    return independence(factors(response)[0], factors(tested), factors(given), Sampling(int(complete.sum()), groups))
