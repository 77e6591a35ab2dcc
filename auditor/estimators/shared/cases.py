"""Row weights, as the methods take them: counts become repeated rows, and any others are sampling weights."""

from dataclasses import replace

import numpy as np

from auditor.estimators.shared.identification import AnswersAnotherQuestion
from auditor.stats.rows import Floats, Indices, Part

MAX_CASES = 2_000_000


def are_counts(part: Part) -> bool:
    """Whether each row stands for a whole number of alike cases."""
    return part.has_counts and part.weights is not None and bool((part.weights % 1 == 0).all())


def repeated(counts: Floats) -> Indices:
    """The row of each case. Folds, matches and resamples are of cases, so no formula on the rows would do."""
    if counts.sum() > max(MAX_CASES, len(counts)):
        raise AnswersAnotherQuestion(
            f"The frequency weights stand for {counts.sum():,.0f} cases, and the method can hold {MAX_CASES:,}."
        )
    return np.repeat(np.arange(len(counts)), counts.astype(np.intp))


def as_cases(part: Part) -> tuple[Part, Indices]:
    """One row for each case, with weights that have a mean of one or with none; and the row that each came from."""
    rows = np.arange(part.size)
    if part.weights is None:
        return part, rows
    if are_counts(part):
        rows = repeated(part.weights)
        return replace(part.take(rows), weights=None, has_counts=False), rows
    weights = part.weights / part.weights.mean() if np.ptp(part.weights) else None
    return replace(part, weights=weights, has_counts=False), rows
