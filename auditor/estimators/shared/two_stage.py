"""Two-stage least squares."""

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_data import EstimationData
from auditor.stats.rows import Floats

"""A first stage with a lower F statistic counts as weak."""


class FirstStage:
    """A regression on the controls and the instruments, and what it says of the instruments."""

    def __init__(self, data: EstimationData, controls: Floats, instruments: Floats, response: Floats) -> None:
        self.fit = data.regress(np.hstack([controls, instruments]), response)
        kept = self.fit.model.bread.kept
        own = kept[kept > controls.shape[1]]
        if not len(own):
            raise CannotFit("the instruments are constant, or follow exactly from the controls.")
        self.slopes, self.influence, self.rank = self.fit.model.coefficients[own], self.fit.influence[:, own], len(kept)
        covariance = data.sampling.covariance(self.influence, data.part.clusters, self.rank)
        self.strength = float(self.slopes @ np.linalg.solve(covariance, self.slopes)) / len(own)


def second_stage(data: EstimationData, projected: Floats, real: Floats, controls: Floats) -> tuple[float, float, int]:
    """The first column's coefficient. The residuals are those of the real columns."""
    fit = data.regress(np.hstack([controls, projected]), data.outcome)
    position, rank = controls.shape[1] + 1, fit.model.rank
    if not np.isin(position + np.arange(real.shape[1]), fit.model.bread.kept).all():
        raise CannotFit("the first stage predicts nothing beyond the controls.")
    residuals = data.outcome - fit.predict(np.hstack([controls, real]))
    error = data.error(fit.matrix @ fit.model.bread.dense[position] * data.weights * residuals, rank)
    return float(fit.model.coefficients[position]), error, rank
