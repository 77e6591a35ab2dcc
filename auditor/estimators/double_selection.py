"""Post-double-selection (Belloni, Chernozhukov and Hansen 2014), and the single lasso that it improves on."""

import numpy as np
from scipy.special import ndtri

from auditor.estimators.estimation_data import EstimationData, MatrixFit
from auditor.estimators.lasso import lasso
from auditor.results.numbers import MethodResult
from auditor.stats.gram import sums_by
from auditor.stats.rows import Floats, Indices

_ROUNDS = 15


def pds(data: EstimationData) -> MethodResult:
    columns = data.controls
    for_outcome, for_exposure = (
        columns.behind(_chosen(columns.standardised, response, data.part.clusters))
        for response in (data.outcome, data.exposure)
    )
    selected = tuple(sorted({*for_outcome, *for_exposure}))
    return data.adjusted_for(columns.of(selected), selected=selected, selected_for_exposure=for_exposure)


def outcome_lasso(data: EstimationData) -> MethodResult:
    """The exposure is not penalised, which is the same as taking it out of everything first."""
    exposure, both = (
        data.exposure - data.exposure.mean(),
        np.column_stack([data.controls.standardised, data.outcome]),
    )
    rest = both - np.outer(exposure, exposure @ both / (exposure @ exposure))
    selected = data.controls.behind(_chosen(rest[:, :-1], rest[:, -1], data.part.clusters))
    return data.adjusted_for(data.controls.of(selected), selected=selected)


def _chosen(matrix: Floats, response: Floats, clusters: Indices | None) -> np.ndarray:
    """The columns that the lasso keeps under the plug-in penalty."""
    rows, width = matrix.shape
    if not width:
        return np.zeros(0, dtype=bool)
    gram, target = matrix.T @ matrix, (response - response.mean()) @ matrix
    level = 1.1 * ndtri(1 - 0.1 / np.log(rows) / (2 * width))
    chosen = np.isin(np.arange(width), np.argsort(-np.abs(target) / np.sqrt(np.diag(gram)))[:5])
    for _ in range(_ROUNDS):
        scores = matrix * MatrixFit(matrix[:, chosen], response).residuals[:, None]
        scores = scores if clusters is None else sums_by(clusters, int(clusters.max()) + 1, scores)
        previous, chosen = chosen, lasso(gram, target, level * np.linalg.norm(scores, axis=0) + 1e-9) != 0
        if (previous == chosen).all():
            break
    return chosen
