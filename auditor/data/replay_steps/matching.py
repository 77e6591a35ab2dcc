"""What stands in for the matching of the arms."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps.registry import own_step
from auditor.data.replay_steps.rows import nearest_rows

_MOST_DISTANCES = 10_000_000


@own_step()
def treated_and_nearest_rows(treatment: Any, keys: list[Any], with_replacement: bool) -> Any:
    """The positions of treated rows, and then of the untreated row that is nearest to each."""
    points = np.column_stack(keys).astype(float)
    is_treated = np.asarray(treatment) == np.max(treatment)
    treated, others = np.flatnonzero(is_treated), np.flatnonzero(~is_treated)
    _, nearest = nearest_rows(points[others], points[treated], 1)
    if with_replacement:
        return np.concatenate([treated, others[nearest.ravel()]])
    partners, first = np.unique(nearest.ravel(), return_index=True)
    return np.concatenate([treated[first], others[partners]])


@own_step()
def in_turns(stacked: Any, parts: int) -> Any:
    """The positions that take one row from each of several stacked parts, then the next from each, and so on."""
    return np.arange(len(stacked)).reshape(parts, -1).T.ravel()


@own_step()
def distances(asked: Any, known: Any, metric: Any) -> Any:
    """A row for each that is asked about, and a column for each that is known."""
    from scipy.spatial.distance import cdist

    if len(asked) * len(known) > _MOST_DISTANCES:
        raise MemoryError("there are too many pairs of rows")
    return cdist(*(np.asarray(each, dtype=float).reshape(len(each), -1) for each in (asked, known)), metric)


@own_step()
def is_repeated(matches: Any) -> Any:
    """Whether an earlier row had the same match."""
    return pd.Series(np.asarray(matches)).duplicated().to_numpy()


@own_step()
def unless_taken(distances: Any, matches: Any) -> Any:
    """A row whose nearest candidate is gone is taken to have none near it."""
    return np.where(is_repeated(matches), np.inf, distances)
