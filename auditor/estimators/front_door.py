"""The front-door formula (Pearl 1995), in linear form."""

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.estimation_data import EstimationData, MatrixFit
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats


def frontdoor(data: EstimationData, mediators: Floats) -> MethodResult:
    exposure = data.exposure[:, None]
    second = MatrixFit(np.hstack([exposure, mediators]), data.outcome)
    if second.model.rank < mediators.shape[1] + 2:
        raise CannotFit("a mediator follows exactly from the exposure and the other mediators.")
    firsts = [MatrixFit(exposure, mediator) for mediator in mediators.T]
    into, out_of = np.array([fit.slopes[0] for fit in firsts]), second.slopes[1:]
    influence = np.column_stack([fit.influence[:, 1] for fit in firsts]) @ out_of + second.influence[:, 2:] @ into
    return data.result(float(into @ out_of), data.error(influence, second.model.rank), second.model.rank)
