"""Testing that two variables are independent given others."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, stdtr

from auditor.errors import CannotFit
from auditor.estimate.covariates import loudness
from auditor.estimate.design import INTERCEPT, Design, Factor, Term
from auditor.estimate.regression import independent, regress
from auditor.estimate.uncertainty import Sampling

_MOST_LEVELS = 12
_TESTED = "tested"


def independence(
    response: Factor, tested: Sequence[Factor], given: Sequence[Factor], sampling: Sampling
) -> tuple[float, float]:
    """The p-value and the partial correlation. Raises CannotFit where the data cannot say."""
    base = [INTERCEPT, *(Term("", (factor,)) for factor in given)]
    terms = [*base, *(Term("", (factor,), frozenset({_TESTED})) for factor in tested)]
    design = Design(terms, sampling.rows, None, centred=True)
    if response.levels > 2:
        return _multinomial(design, base, response, sampling)
    values = np.asarray(response.values, dtype=np.float64)
    if values.min() == values.max():
        raise CannotFit("one of them is constant")
    full, reduced = (regress(design, part, values, "gaussian") for part in (terms, base))
    if full.rank == reduced.rank or full.r2 > 1 - 1e-9:
        raise CannotFit("one of them follows exactly from the others")
    size = float(np.sqrt(max(1 - full.residual_squares / reduced.residual_squares, 0)))
    is_binary = ((values == 0) | (values == 1)).all()
    test = loudness(regress(design, terms, values, "binomial") if is_binary else full, [_TESTED], sampling)[_TESTED]
    freedom = sampling.freedom(full.rank)
    return float(2 * stdtr(freedom, -abs(test.t))), size * (float(np.sign(test.t)) if test.columns == 1 else 1)


def _multinomial(design: Design, base: list[Term], response: Factor, sampling: Sampling) -> tuple[float, float]:
    if response.levels > _MOST_LEVELS or design.width > 5 * _MOST_LEVELS or sampling.clusters is not None:
        raise CannotFit("too many levels")
    from statsmodels.discrete.discrete_model import MNLogit

    matrix = np.vstack([block for _, block in design.blocks()])
    columns = [independent(design.gram, design.columns_of(terms)) for terms in (design.terms, base)]
    with warnings.catch_warnings(action="ignore"):
        full, reduced = (MNLogit(response.values, matrix[:, kept]).fit(disp=False) for kept in columns)
    ratio, freedom = 2 * (full.llf - reduced.llf), (len(columns[0]) - len(columns[1])) * (response.levels - 1)
    if not freedom or not np.isfinite(ratio):
        raise CannotFit("one of them follows exactly from the others")
    return float(chdtrc(freedom, ratio)), float(np.sqrt(max(ratio, 0) / (ratio + design.rows)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjustment for several tests."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(float(value), 1.0) for value in adjusted]
