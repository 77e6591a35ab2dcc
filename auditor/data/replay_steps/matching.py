"""What stands in for a library's matching of the arms."""

from typing import Any

import numpy as np

from auditor.data.replay_steps.registry import own_step
from auditor.data.replay_steps.rows import nearest_rows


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
