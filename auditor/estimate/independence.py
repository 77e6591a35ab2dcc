"""Testing that two variables are independent given others."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, stdtr

from auditor.errors import CannotFit
from auditor.estimate.covariates import loudness
from auditor.estimate.design import INTERCEPT, Design, Factor, Term
from auditor.estimate.regression import is_binary, regress
from auditor.estimate.rows import OUTCOME, Floats, InMemory, Part
from auditor.estimate.uncertainty import Sampling

_MOST_LEVELS = 12
_TESTED = "tested"


def independence(part: Part, levels: int, tested: Sequence[Factor], given: Sequence[Factor]) -> tuple[float, float]:
    """The p-value and the partial correlation with the outcome, which has `levels` if it is a category.

    Raises CannotFit where the data cannot say.
    """
    base = [INTERCEPT, *(Term("", (factor,)) for factor in given)]
    terms = [*base, *(Term("", (factor,), frozenset({_TESTED})) for factor in tested)]
    design, values = Design(terms, InMemory(part)), part.responses[OUTCOME]
    if levels > 2:
        return _multinomial(design, base, values, levels)
    if values.min() == values.max():
        raise CannotFit("one of them is constant")
    full, reduced = (regress(design, each, "gaussian") for each in (terms, base))
    if full.rank == reduced.rank or full.r2 > 1 - 1e-9:
        raise CannotFit("one of them follows exactly from the others")
    size = float(np.sqrt(max(1 - full.residual_squares / reduced.residual_squares, 0)))
    test = loudness([(regress(design, terms, "binomial") if is_binary(values) else full, [_TESTED])])[0][_TESTED]
    freedom = Sampling.of(design).freedom(full.rank)
    return float(2 * stdtr(freedom, -abs(test.t))), size * (float(np.sign(test.t)) if test.columns == 1 else 1)


def _multinomial(design: Design, base: list[Term], values: Floats, levels: int) -> tuple[float, float]:
    if levels > _MOST_LEVELS or design.width > 5 * _MOST_LEVELS or design.clusters is not None:
        raise CannotFit("too many levels")
    from statsmodels.discrete.discrete_model import MNLogit

    matrix = design.by_row(lambda block: block.matrix)
    columns = [design.inverse(terms).kept for terms in (design.terms, base)]
    with warnings.catch_warnings(action="ignore"):
        full, reduced = (MNLogit(values, matrix[:, kept]).fit(disp=False) for kept in columns)
    ratio, freedom = 2 * (full.llf - reduced.llf), (len(columns[0]) - len(columns[1])) * (levels - 1)
    if not freedom or not np.isfinite(ratio):
        raise CannotFit("one of them follows exactly from the others")
    return float(chdtrc(freedom, ratio)), float(np.sqrt(max(ratio, 0) / (ratio + design.rows)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjustment for several tests."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(float(value), 1.0) for value in adjusted]
