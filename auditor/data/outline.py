"""What kind of value a step gives, and how it compares with the step's input."""

from collections.abc import Hashable
from datetime import date, timedelta
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import typing as kinds

from auditor.data import unmade
from auditor.records import record

_UNFINISHED = (
    *(kinds.DataFrameGroupBy, kinds.SeriesGroupBy, kinds.Resampler),
    *(kinds.Rolling, kinds.Expanding, kinds.ExponentialMovingWindow),
)
_MOST_COLUMNS = 5000


@record
class Outline:
    """All that reading needs to know of a value, short of its cells."""

    kind: Literal["table", "series", "array", "index", "scalar", "tuple", "unfinished"]
    columns: tuple[Hashable, ...] = (None,)
    index: tuple[Hashable, ...] = (None,)
    """The names of its levels."""
    has_same_rows: bool = False
    """Whether it has the input's labels in the input's order or, if either has no labels, as many rows."""
    unchanged: frozenset[Hashable] = frozenset()
    """The columns that the input has too, with the same values."""
    parts: "tuple[Outline, ...]" = ()


def outline_of(value: Any, given: Any) -> Outline:
    """Raises for a value that reading has no stand-in for."""
    if isinstance(value, tuple):
        return Outline("tuple", parts=tuple(outline_of(part, given) for part in value))
    if isinstance(value, _UNFINISHED):
        return Outline("unfinished")
    if isinstance(value, int | float | np.number | np.bool_ | date | timedelta | pd.Period):
        return Outline("scalar")
    if isinstance(value, pd.Series | pd.DataFrame):
        return _of_labelled(value, given)
    if isinstance(value, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray) and value.ndim == 1:
        return Outline("index" if isinstance(value, pd.Index) else "array", has_same_rows=len(value) == len(given))
    raise TypeError("this is no table, column or number")


def _of_labelled(value: "pd.Series[Any] | pd.DataFrame", given: Any) -> Outline:
    index = tuple(value.index.names)
    if isinstance(given, pd.Series | pd.DataFrame):
        has_same_rows = value.index.equals(given.index) and index == tuple(given.index.names)
    else:
        has_same_rows = len(value) == len(given)
    if isinstance(value, pd.Series):
        return Outline("series", (value.name,), index, has_same_rows)
    if not value.columns.is_unique or value.shape[1] > _MOST_COLUMNS:
        raise ValueError("its columns cannot be told apart")
    shared = value.columns.intersection(given.columns) if has_same_rows and isinstance(given, pd.DataFrame) else ()
    unchanged = frozenset(name for name in shared if _are_equal(value[name], given[name]))
    return Outline("table", tuple(value.columns.tolist()), index, has_same_rows, unchanged)


def _are_equal(one: "pd.Series[Any]", other: "pd.Series[Any]") -> bool:
    if unmade.is_unmade(one) or unmade.is_unmade(other):
        return False
    return one.equals(other)
