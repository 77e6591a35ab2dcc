"""Testing that two variables are independent given others."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, stdtr

from auditor.errors import CannotFit
from auditor.stats.covariates import wald_tests
from auditor.stats.design import INTERCEPT, DesignFactor, DesignMatrix, DesignTerm
from auditor.stats.regression import is_binary, regress
from auditor.stats.rows import OUTCOME, Floats, InMemory, Part
from auditor.stats.uncertainty import Sampling

_MAX_LEVELS = 12
_TESTED = "tested"


def independence(
    part: Part, levels: int, tested: Sequence[DesignFactor], given: Sequence[DesignFactor]
) -> tuple[float, float]:
    """The p-value and the partial correlation with the outcome, which has `levels` if it is a category.

    Raises CannotFit where the data cannot say.
    """
    base = [INTERCEPT, *(DesignTerm("", (factor,)) for factor in given)]
    terms = [*base, *(DesignTerm("", (factor,), frozenset({_TESTED})) for factor in tested)]
    design, values = DesignMatrix(terms, InMemory(part)), part.responses[OUTCOME]
    if levels > 2:
        return _multinomial(design, base, values, levels)
    if values.min() == values.max():
        raise CannotFit("one of them is constant")
    full, reduced = (regress(design, each, "gaussian") for each in (terms, base))
    if full.rank == reduced.rank or full.r2 > 1 - 1e-9:
        raise CannotFit("one of them follows exactly from the others")
    size = float(np.sqrt(max(1 - full.residual_squares / reduced.residual_squares, 0)))
    test = wald_tests([(regress(design, terms, "binomial") if is_binary(values) else full, [_TESTED])])[0][_TESTED]
    dof = Sampling.of(design).dof(full.rank)
    return float(2 * stdtr(dof, -abs(test.t))), size * (float(np.sign(test.t)) if test.columns == 1 else 1)


def _multinomial(design: DesignMatrix, base: list[DesignTerm], values: Floats, levels: int) -> tuple[float, float]:
    if levels > _MAX_LEVELS or design.width > 5 * _MAX_LEVELS or design.clusters is not None or design.has_counts:
        raise CannotFit("too many levels")
    from statsmodels.discrete.discrete_model import MNLogit

    matrix = design.by_row(lambda block: block.matrix)
    columns = [design.inverse(terms).kept for terms in (design.terms, base)]
    with warnings.catch_warnings(action="ignore"):
        full, reduced = (MNLogit(values, matrix[:, kept]).fit(disp=False) for kept in columns)
    ratio, dof = 2 * (full.llf - reduced.llf), (len(columns[0]) - len(columns[1])) * (levels - 1)
    if not dof or not np.isfinite(ratio):
        raise CannotFit("one of them follows exactly from the others")
    return float(chdtrc(dof, ratio)), float(np.sqrt(max(ratio, 0) / (ratio + design.rows)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjustment for several tests."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(float(value), 1.0) for value in adjusted]
