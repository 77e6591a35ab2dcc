"""Where polars means something else than pandas. A gap here is polars' null; its NaN, which is no gap, is refused."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps.registry import own_step
from auditor.data.replay_steps.rows import like

_NAN = "polars tells NaN from null, and pandas does not"


@own_step(is_view=True)
def polars_table(table: pd.DataFrame, parquet: Path | None) -> pd.DataFrame:
    if parquet:
        from pyarrow.parquet import read_table

        floats = list(table.select_dtypes("float"))
        has_nan = (
            sum(each.null_count for each in read_table(parquet, columns=floats)) < table[floats].isna().sum().sum()
        )
    else:
        has_nan = table.select_dtypes("str").isin(["NaN", "nan"]).any(axis=None)
    if has_nan:
        raise ValueError(_NAN)
    return table


@own_step(row_wise=True)
def with_nulls(result: Any, operands: list[Any], may_add_gaps: bool) -> Any:
    """Whatever is computed from a null is null, even a comparison."""
    is_null = np.any([np.asarray(each.isna()) for each in operands], axis=0)
    if not may_add_gaps and (np.asarray(result.isna()) & ~is_null).any():
        raise ValueError(_NAN)
    return (result.astype("boolean") if result.dtype == bool else result).mask(is_null) if is_null.any() else result


@own_step(row_wise=True, is_view=True)
def without_nulls(values: Any, names: list[Any] | None = None) -> Any:
    if np.any(pd.isna(values[names] if names else values)):
        raise ValueError("polars and pandas treat these gaps differently")
    return values


@own_step(row_wise=True)
def when(model: Any, test: Any, if_true: Any, if_false: Any) -> Any:
    """A null is not true."""
    choices = (np.asarray(like(model, each), dtype=object) for each in (if_true, if_false))
    chosen = np.where(like(model, test).to_numpy(dtype=bool, na_value=False), *choices)
    return like(model, chosen).fillna(np.nan).infer_objects()


@own_step()
def cast(values: Any, kind: str) -> Any:
    if kind == "whole":
        numbers = np.trunc(values.astype(float))
        return numbers if numbers.hasnans else numbers.astype("int64")
    if values.dtype.kind in "fb":
        raise ValueError("polars and pandas spell these values differently")
    text = values.astype("str")
    return text if kind == "text" else text.astype(pd.CategoricalDtype(text.dropna().unique()))


@own_step(row_wise=True)
def fill_null(table: pd.DataFrame, value: Any) -> pd.DataFrame:
    """Only the columns of the value's own kind are filled."""
    return table.fillna(dict.fromkeys(table.select_dtypes("str" if isinstance(value, str) else "number"), value))


@own_step(is_view=True)
def led_by_lowest(table: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """The dummy that polars drops is that of the first row, and pandas' is that of the lowest value."""
    if any(table[name].iloc[0] != table[name].min() for name in names):
        raise ValueError("polars and pandas drop different dummies")
    return table
