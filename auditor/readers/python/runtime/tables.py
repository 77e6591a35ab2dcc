"""The tables that a run saved, as pandas has them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Observation = dict[str, Any]
"""What one evaluation of an expression gave: a `plain` value, or a `shape` with perhaps `columns` and a `table`."""


def table_in(seen: Observation) -> Any:
    """The frame, series or array of an observation that has a table."""
    table = seen["table"]
    if not isinstance(table, dict):
        return table
    columns = [_column(Path(file)) for file in table["files"]]
    if table["kind"] == "ndarray":
        return np.column_stack(columns).reshape(seen["shape"])
    real = (
        pd.concat(columns, axis=1).set_axis(seen["columns"], axis=1)
        if table["kind"] == "DataFrame"
        else columns[0].rename(table["name"])
    )
    levels = [_column(Path(file)).rename(name) for name, file in table["index"]]
    if not levels:
        return real
    return real.set_axis(pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0]))


def _column(file: Path) -> "pd.Series[Any]":
    array, coding = np.load(file), json.loads(file.with_suffix(".json").read_text(encoding="utf-8"))
    if coding is None:
        return pd.Series(array)
    if coding["is_categorical"]:
        return pd.Series(pd.Categorical.from_codes(array, coding["levels"], ordered=coding["is_ordered"]))
    return pd.Series(np.array([*coding["levels"], None], dtype=object)[array]).infer_objects()


def are_equal(real: Any, other: Any, tolerance: float = 1e-12) -> bool:
    """Whether two tables have the same values in the same places, whatever their labels and types."""
    if isinstance(other, dict) or np.shape(real) != np.shape(other):
        return False
    first, second = (pd.DataFrame(part).reset_index(drop=True) for part in (real, other))
    for (_, one), (_, two) in zip(first.items(), second.items(), strict=True):
        if one.dtype.kind in "biuf" and two.dtype.kind in "biuf":
            if not np.allclose(one.astype(float), two.astype(float), rtol=tolerance, atol=0, equal_nan=True):
                return False
        elif not one.dropna().astype(str).equals(two.dropna().astype(str)):
            return False
    return True
