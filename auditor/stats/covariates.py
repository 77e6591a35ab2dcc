"""How strongly each variable bears on a regression: its robust t, or the z of a joint test of its columns."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, gammaln, ndtri_exp

from auditor.stats.regression import Regression
from auditor.stats.rows import Floats
from auditor.stats.uncertainty import Sampling, spreads


class WaldTest(NamedTuple):
    """The test that all of a variable's coefficients are zero."""

    t: float
    columns: int
    wald: float
    classical: bool = False
    """The classical test stood in: the robust matrix was singular, as singleton levels make it, or too large."""


def wald_tests(requests: Sequence[tuple[Regression, Iterable[str]]]) -> list[dict[str, WaldTest]]:
    """Some variables of each of one design's models, in one pass over its rows."""
    if not requests:
        return []
    design = requests[0][0].design
    meats = spreads(design, [model.scores_by_column for model, _ in requests])
    return [dict(_tests(model, variables, meat)) for (model, variables), meat in zip(requests, meats, strict=True)]


def _tests(model: Regression, variables: Iterable[str], meat: Floats) -> Iterator[tuple[str, WaldTest]]:
    design, bread = model.design, model.bread.dense
    robust = Sampling.of(design).correction(model.rank) * (bread @ meat @ bread)
    dof = design.cases - model.rank
    dispersion = model.residual_squares / dof if model.family == "gaussian" else 1
    for variable in variables if model.residual_squares > 0 else ():
        terms = [term for term in model.terms if variable in term.variables]
        if model.diverging.intersection(terms):
            continue
        if design.absorbed in terms and len(model.kept_of([design.absorbed])):
            explained, count = model.explained_by(variable)
            yield variable, _joint(explained / dispersion, count, dof, classical=True)
        elif len(columns := model.kept_of(terms)):
            part = np.ix_(columns, columns)
            yield variable, _test(model.coefficients[columns], robust[part], dispersion * bread[part], dof)


def _test(coefficients: Floats, robust: Floats, classical: Floats, dof: int) -> WaldTest:
    whitening = np.linalg.inv(np.linalg.cholesky(classical))
    scaled, relative = whitening @ coefficients, whitening @ robust @ whitening.T
    is_singular = bool(np.linalg.eigvalsh(relative)[0] < 1e-8)
    wald = float(scaled @ (scaled if is_singular else np.linalg.solve(relative, scaled)))
    if len(coefficients) == 1:
        return WaldTest(float(np.sign(coefficients[0]) * np.sqrt(wald)), 1, wald, is_singular)
    return _joint(wald, len(coefficients), dof, is_singular)


def _joint(wald: float, count: int, dof: int, classical: bool) -> WaldTest:
    tail = fdtrc(count, dof, wald / max(count, 1)) if classical else chdtrc(count, wald)
    log_tail = _log_far_tail(count / 2, wald / 2) if tail < 1e-300 else np.log(tail)
    return WaldTest(abs(float(ndtri_exp(log_tail - np.log(2)))), count, wald, classical)


def _log_far_tail(shape: float, x: float) -> float:
    """The gamma distribution's log survival function, where the function itself underflows."""
    return float(shape * np.log(x) - x - gammaln(shape) - np.log(x - shape + 1))
