"""The lasso with a penalty for each column."""

import warnings

import numpy as np
from scipy.special import ndtri

from auditor.estimators.shared.estimation_data import EstimationData, centred
from auditor.stats.gram import COLLINEAR, sums_by
from auditor.stats.rows import Floats

_ROUNDS = 15


def solve_lasso(gram: Floats, target: Floats, penalties: Floats) -> Floats:
    """Minimises b'Gb / 2 - t'b + sum(penalty * |b|), on as many made-up rows as the Gram matrix has rank."""
    from sklearn.linear_model import Lasso

    if not len(target):
        return target
    values, vectors = np.linalg.eigh(gram)
    kept = values > COLLINEAR * values[-1]
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    solver = Lasso(alpha=1 / len(roots), fit_intercept=False, tol=1e-10, max_iter=5000)
    # With next to no penalty the duality gap never closes, though the coefficients have long settled.
    with warnings.catch_warnings(action="ignore"):
        solver.fit((vectors * roots).T / penalties, target @ vectors / roots)
    return np.asarray(solver.coef_ / penalties)


def plug_in_selection(data: EstimationData, matrix: Floats, response: Floats) -> np.ndarray:
    """The columns that the lasso keeps under the plug-in penalty (Belloni, Chernozhukov and Hansen 2014)."""
    (rows, width), clusters = matrix.shape, data.part.clusters
    if not width:
        return np.zeros(0, dtype=bool)
    weighted = matrix * data.weights[:, None]
    gram, target = weighted.T @ matrix, centred(response, data.part.weights) @ weighted
    level = 1.1 * ndtri(1 - 0.1 / np.log(rows) / (2 * width))
    chosen = np.isin(np.arange(width), np.argsort(-np.abs(target) / np.sqrt(np.diag(gram)))[:5])
    for _ in range(_ROUNDS):
        scores = weighted * data.regress(matrix[:, chosen], response).residuals[:, None]
        scores = scores if clusters is None else sums_by(clusters, int(clusters.max()) + 1, scores)
        previous, chosen = chosen, solve_lasso(gram, target, level * np.linalg.norm(scores, axis=0) + 1e-9) != 0
        if (previous == chosen).all():
            break
    return chosen
