"""The bootstrap, over rows or whole clusters."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from threadpoolctl import threadpool_limits

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_data import Tuning
from auditor.stats.rows import Floats, Indices

USUAL_RESAMPLES = 200


def bootstrap(
    estimate: Callable[[Indices], float], rows: int, clusters: Indices | None, tuning: Tuning
) -> tuple[float, dict[str, int]]:
    """The standard error, and how many resamples were made and failed."""
    found, counts = resampled(estimate, rows, clusters, tuning)
    return float(np.std(found, ddof=1)), counts


def resampled(
    estimate: Callable[[Indices], float | Floats], rows: int, clusters: Indices | None, tuning: Tuning
) -> tuple[Floats, dict[str, int]]:
    """A row of estimates for each resample, and how many were made and failed."""
    random, count = np.random.default_rng(tuning.seed), tuning.bootstrap or USUAL_RESAMPLES
    units = np.arange(rows) if clusters is None else clusters
    size, found = int(units.max()) + 1, []
    with threadpool_limits(1, "blas"):
        for done in range(count):
            copies = np.bincount(random.integers(size, size=size), minlength=size)
            with suppress(CannotFit, np.linalg.LinAlgError):
                found.append(estimate(np.repeat(np.arange(rows), copies[units])))
            tuning.progress((done + 1) / count)
    if len(found) < max(count / 2, 2):
        raise CannotFit(f"the fit fails in {count - len(found)} of {count} resamples.")
    return np.array(found), {"resamples": count, "failed_resamples": count - len(found)}
