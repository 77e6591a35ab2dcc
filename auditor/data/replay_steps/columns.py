"""Steps that pick, make and convert columns."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.data.cells import as_dates
from auditor.data.replay_steps.registry import own_step
from auditor.data.replay_steps.rows import like, row_numbers


@own_step(row_wise=True, is_view=True)
def column(data: Any, name: Any, position: int | None) -> Any:
    if isinstance(data, np.ndarray):
        return data if data.ndim == 1 else data[:, position]
    if isinstance(data, pd.DataFrame) and str(name).endswith("*") and name not in data:
        # A whole set of dummies, whose levels reading did not know.
        return data.loc[:, data.columns.astype(str).str.startswith(name[:-1])]
    return data if isinstance(data, pd.Series) else data[name]


@own_step(row_wise=True, is_view=True)
def columns(data: Any, keys: list[Any]) -> Any:
    if isinstance(data, dict):
        return {key: data[key] for key in keys}
    return data[:, keys] if isinstance(data, np.ndarray) else data[keys]


@own_step()
def frame(parts: dict[Any, Any]) -> pd.DataFrame:
    return pd.DataFrame(parts)


@own_step(is_view=True)
def relabel(data: Any, names: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(data).set_axis(names, axis=1)


@own_step(row_wise=True, is_view=True)
def assign(data: pd.DataFrame, name: Any, value: Any) -> pd.DataFrame:
    result = data.copy(deep=False)
    result[name] = value
    return result


@own_step(row_wise=True)
def assign_rows(values: Any, mask: Any, new: Any) -> Any:
    if isinstance(values, np.ndarray):
        values = values.astype(float)
        values[mask] = new
        return values
    # As objects, any value fits, whichever version of pandas the script was written for.
    result = values.astype(object)
    result.loc[mask] = new
    return result.infer_objects()


@own_step(row_wise=True, is_view=True)
def add_constant(data: Any, first: bool) -> Any:
    if isinstance(data, dict):
        ones = {"const": np.ones(len(row_numbers(data)))}
        return ones | data if first else data | ones
    result = pd.DataFrame(data).copy(deep=False)
    result.insert(0 if first else result.shape[1], "const", 1.0)
    return result.to_numpy() if isinstance(data, np.ndarray) else result


@own_step()
def with_source(source: Any, fitted: list[Any]) -> tuple["pd.Series[Any]", pd.DataFrame]:
    """A column, and what was made from it, lined up by position."""
    blocks = [pd.DataFrame(block).reset_index(drop=True) for block in fitted]
    if any(len(block) != len(source) for block in blocks):
        raise ValueError("the columns have different rows")
    return pd.Series(source), pd.concat(blocks, axis=1, ignore_index=True)


@own_step()
def index(data: Any, level: Any = None) -> Any:
    return like(data, data.index if level is None else data.index.get_level_values(level))


@own_step(is_view=True)
def as_index(values: Any) -> "pd.Index[Any]":
    return values if isinstance(values, pd.Index) else pd.Index(values)


@own_step()
def with_cells(data: Any, indexer: str, key: Any, new: Any) -> Any:
    result = data.astype(object)
    {"loc": result.loc, "iloc": result.iloc}[indexer][key] = new
    return result.infer_objects()


@own_step()
def lookup(values: Any, mapping: Any) -> Any:
    if not isinstance(mapping, dict | pd.Series):
        raise TypeError("the lookup is not a table")
    return values.map(mapping)


@own_step(row_wise=True)
def with_dates(values: Any) -> Any:
    """Dates that were left as text would otherwise be fitted as so many categories."""
    return as_dates(values) if isinstance(values.dtype, pd.StringDtype) else values


@own_step()
def as_text(values: Any) -> Any:
    """`astype(str)` before pandas 3, where a gap becomes a word."""
    return values.astype(str).fillna("nan")


@own_step(row_wise=True)
def nan_text_as_gaps(values: Any) -> Any:
    return values.mask(values == "nan") if isinstance(values.dtype, pd.StringDtype) else values


@own_step()
def if_possible(name: str, values: Any, **options: Any) -> Any:
    """A conversion with `errors="ignore"`, which pandas had before release 3."""
    try:
        return {"to_numeric": pd.to_numeric, "to_datetime": pd.to_datetime}[name](values, **options)  # type: ignore[operator]
    except (ValueError, TypeError):
        return values


@own_step()
def sql_quotient(dividend: Any, divisor: Any) -> Any:
    """Of two whole numbers it is whole too, in SQLite and in most other databases."""
    is_whole = all(np.asarray(each).dtype.kind == "i" for each in (dividend, divisor))
    return np.trunc(dividend / divisor) if is_whole else dividend / divisor
