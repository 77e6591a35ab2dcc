"""How loudly each variable speaks in a regression: its robust t, or the z of a joint test of its columns."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, gammaln, ndtri_exp

from auditor.estimate.design import Floats
from auditor.estimate.regression import Regression
from auditor.estimate.uncertainty import Sampling


class Loudness(NamedTuple):
    t: float
    columns: int
    wald: float
    classical: bool = False
    """The robust matrix was singular, as singleton levels make it, and the classical test stood in."""


def loudness(model: Regression, variables: Iterable[str], sampling: Sampling) -> dict[str, Loudness]:
    robust = sampling.covariance(model)
    freedom = model.design.rows - model.rank
    classical = model.bread * (model.residual_squares / freedom if model.family == "gaussian" else 1)
    found = {}
    for variable in variables:
        columns = model.kept_of(term for term in model.terms if variable in term.variables)
        if len(columns) and model.residual_squares > 0:
            part = np.ix_(columns, columns)
            found[variable] = _test(model.coefficients[columns], robust[part], classical[part], freedom)
    return found


def _test(coefficients: Floats, robust: Floats, classical: Floats, freedom: int) -> Loudness:
    count = len(coefficients)
    whitening = np.linalg.inv(np.linalg.cholesky(classical))
    scaled, relative = whitening @ coefficients, whitening @ robust @ whitening.T
    is_singular = bool(np.linalg.eigvalsh(relative)[0] < 1e-8)
    wald = float(scaled @ (scaled if is_singular else np.linalg.solve(relative, scaled)))
    if count == 1:
        return Loudness(float(np.sign(coefficients[0]) * np.sqrt(wald)), 1, wald, is_singular)
    tail = fdtrc(count, freedom, wald / count) if is_singular else chdtrc(count, wald)
    log_tail = np.log(tail) if tail > 1e-300 else _log_far_tail(count / 2, wald / 2)
    return Loudness(abs(float(ndtri_exp(log_tail - np.log(2)))), count, wald, is_singular)


def _log_far_tail(shape: float, x: float) -> float:
    """The gamma distribution's log survival function, where the function itself underflows."""
    return float(shape * np.log(x) - x - gammaln(shape) - np.log(x - shape + 1))
