"""Steps for Python's own lists, sets and dicts of values, which are replayed as arrays and series."""

import operator
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps.registry import own_step


@own_step(row_wise=True)
def as_list(values: Any) -> Any:
    return np.asarray(values)


@own_step()
def as_set(values: Any) -> Any:
    return np.asarray(pd.Series(values).unique())


@own_step()
def collected(name: str, first: Any, second: Any) -> Any:
    kind = list if name == "add" else set
    return pd.Series(list(getattr(operator, name)(*(kind(pd.Series(list(each))) for each in (first, second)))))


@own_step()
def by_keys(keys: Any, values: Any) -> Any:
    return pd.Series(values).set_axis(pd.Index(keys))


@own_step()
def last_of_each(keys: Any) -> Any:
    return np.flatnonzero(~pd.Index(keys).duplicated(keep="last"))
