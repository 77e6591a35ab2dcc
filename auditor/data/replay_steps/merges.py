"""Steps that follow each row through a merge."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps.columns import assign
from auditor.data.replay_steps.registry import own_step

_ROW = "\0row"


@own_step(is_view=True)
def with_row_numbers(data: Any, side: str) -> Any:
    """One side of a merge, with a column that shows where each row went."""
    return assign(pd.DataFrame(data), _ROW + side, np.arange(len(data)))


@own_step(is_view=True)
def without_row_numbers(data: pd.DataFrame) -> Any:
    return data.drop(columns=[_ROW + "left", _ROW + "right"])


@own_step()
def kept_row_numbers(data: pd.DataFrame, side: str) -> Any:
    return data[_ROW + side].fillna(-1).astype(int).to_numpy()


@own_step()
def each_row_once(data: pd.DataFrame, side: str) -> Any:
    """A merge's result, with only the first match of each row of one side."""
    return data.drop_duplicates(_ROW + side)
