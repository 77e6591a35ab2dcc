"""The front-door formula (Pearl 1995), in linear form."""

import numpy as np

from auditor.errors import CannotFit
from auditor.estimate.methods.study import MatrixFit, Study
from auditor.estimate.rows import Floats
from auditor.results.numbers import MethodResult


def frontdoor(study: Study, mediators: Floats) -> MethodResult:
    exposure = study.exposure[:, None]
    second = MatrixFit(np.hstack([exposure, mediators]), study.outcome)
    if second.model.rank < mediators.shape[1] + 2:
        raise CannotFit("a mediator follows exactly from the exposure and the other mediators.")
    firsts = [MatrixFit(exposure, mediator) for mediator in mediators.T]
    into, out_of = np.array([fit.slopes[0] for fit in firsts]), second.slopes[1:]
    shares = np.column_stack([fit.shares[:, 1] for fit in firsts]) @ out_of + second.shares[:, 2:] @ into
    return study.result(float(into @ out_of), study.error(shares, second.model.rank), second.model.rank)
