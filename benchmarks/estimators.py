"""BAC against a loop of statsmodels fits, and DML against DoubleML, in one process on the same data."""

import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from doubleml import DoubleMLData, DoubleMLPLR
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingRegressor
from timing import table

from auditor import methods

ROWS, CANDIDATES = 5000, [f"c{index}" for index in range(12)]


def side_by_side(ours: Callable[[], float], theirs: Callable[[], float], runs: int) -> list[object]:
    seconds: list[list[float]] = [[], []]
    estimates = [ours(), theirs()]
    for _ in range(runs):
        for taken, job in zip(seconds, (ours, theirs), strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    own, peer = map(statistics.median, seconds)
    return [f"{own:.3f}", f"{peer:.3f}", f"{peer / own:.2f}", f"{abs(estimates[0] - estimates[1]):.0e}"]


def loop_over_subsets(df: pd.DataFrame) -> float:
    """Only the outcome's 4,096 models, on plain arrays. BAC needs as many of the exposure."""
    matrix, outcome = sm.add_constant(df[["x", *CANDIDATES]]).to_numpy(), df.y.to_numpy()
    subsets = (each for size in range(13) for each in itertools.combinations(range(2, 14), size))
    fits = (sm.OLS(outcome, matrix[:, [0, 1, *subset]]).fit() for subset in subsets)
    scores, slopes = np.array([(-fit.bic / 2, fit.params[1]) for fit in fits]).T
    return float(softmax(scores) @ slopes)


def doubleml(df: pd.DataFrame, learner: Any, folds: np.ndarray) -> float:
    model = DoubleMLPLR(DoubleMLData(df, "y", "x", CANDIDATES), learner, learner, draw_sample_splitting=False)
    model.set_sample_splitting([(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(5)])
    return float(model.fit().coef[0])


if __name__ == "__main__":
    draw = np.random.default_rng(0)
    df = pd.DataFrame(draw.standard_normal((ROWS, 12)), columns=CANDIDATES)
    df["x"] = df.c0 + df.c1 + draw.standard_normal(ROWS)
    df["y"] = 0.1 * df.x + df.c0 + 0.05 * df.c1 + df.c2 + draw.standard_normal(ROWS)
    trees = HistGradientBoostingRegressor(max_depth=3, max_iter=50, early_stopping=False, random_state=0)
    labels = np.arange(ROWS) % 5
    bac = side_by_side(
        lambda: methods.bac(df, "y", "x", CANDIDATES).details["by_omega"]["1"], lambda: loop_over_subsets(df), runs=2
    )
    dml = side_by_side(
        lambda: methods.dml(df, "y", "x", CANDIDATES, learner=trees, folds=labels).estimate,
        lambda: doubleml(df, trees, labels),
        runs=21,
    )
    table("Job | Auditor, s | Peer, s | Times as fast | Gap between the estimates", [["bac", *bac], ["dml", *dml]])
