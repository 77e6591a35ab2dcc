"""The lasso with a penalty for each column."""

import warnings

import numpy as np

from auditor.stats.gram import COLLINEAR
from auditor.stats.rows import Floats


def lasso(gram: Floats, target: Floats, penalties: Floats) -> Floats:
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
