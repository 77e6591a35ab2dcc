"""Steps that answer a verdict's questions about the data."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.data.outline import Outline, outline_of
from auditor.data.replay_steps.registry import own_step
from auditor.data.replay_steps.rows import like, row_numbers

_CHANCE_DUPLICATES = 0.01
_FEWEST_IDENTIFIED = 20


@own_step()
def outline(value: Any, given: Any) -> Outline:
    return outline_of(value, given)


@own_step(row_wise=True)
def makes_gaps(before: Any, after: Any) -> bool:
    """An infinity counts, since no fit can keep its row."""
    is_gone = np.asarray(pd.isna(after))
    if getattr(after, "dtype", np.dtype(object)).kind == "f":
        is_gone = is_gone | np.isinf(np.asarray(after, dtype=float))
    return bool(np.any(np.asarray(pd.notna(before)) & is_gone))


@own_step(row_wise=True)
def blanks_numbers(before: Any, after: Any) -> bool:
    """Whether a conversion makes a gap of text that has a digit in it."""
    blanked = pd.Series(before)[np.asarray(pd.isna(after))].dropna()
    return bool(blanked.astype(str).str.contains(r"\d").any())


@own_step(row_wise=True)
def fails_somewhere(mask: Any, holds: bool, *required: Any) -> bool:
    """Whether a mask loses any row that has a value in each of the required columns."""
    if not pd.api.types.is_bool_dtype(mask):
        raise TypeError("this picks rows, and is no mask")
    is_lost = ~(pd.Series(mask) == holds).to_numpy(dtype=bool, na_value=False)
    for values in required if is_lost.any() else ():
        is_lost &= np.asarray(pd.notna(values))
    return bool(is_lost.any())


def _times_taken(positions: Any, rows: int = 0) -> Any:
    positions = np.asarray(positions, dtype=np.intp)
    return np.bincount(positions[positions >= 0], minlength=rows)


@own_step()
def loses_rows(positions: Any, table: Any) -> bool:
    return not _times_taken(positions, len(table)).all()


@own_step()
def repeats_rows(positions: Any) -> bool:
    """Whether some rows are taken more often than others."""
    times = _times_taken(positions)
    return len(np.unique(times[times > 0])) > 1


@own_step()
def changes_rows(positions: Any, table: Any) -> bool:
    return loses_rows(positions, table) or repeats_rows(positions)


@own_step()
def collapses_rows(compared: Any, names: list[Any]) -> bool:
    """Whether dropping duplicates loses rows that merely happen to agree in one of the named columns.

    Copies of one record go whatever their values, and the rows that are left would then seldom agree by chance.
    """
    distinct = pd.DataFrame(compared).drop_duplicates()
    if len(distinct) == len(compared) or distinct.shape[1] == 1:
        return len(distinct) < len(compared)
    rows = len(distinct)

    def pairs(keys: list[Any]) -> float:
        sizes = distinct.groupby(keys, dropna=False, observed=True).size().to_numpy(dtype=float)
        return float(sizes @ (sizes - 1) / 2)

    def by_chance(name: Any) -> float:
        """The pairs that agree in the other columns, times the chance that two rows agree in this one."""
        return pairs([other for other in distinct if other != name]) * pairs([name]) / (rows * (rows - 1) / 2)

    return rows < 2 or any(by_chance(name) > _CHANCE_DUPLICATES * rows for name in names)


@own_step()
def is_identifier(values: Any) -> bool:
    """Whether a column has many distinct words, dates or whole numbers."""
    distinct = pd.Series(values).dropna().drop_duplicates()
    return len(distinct) >= _FEWEST_IDENTIFIED and (distinct.dtype.kind != "f" or bool((distinct % 1 == 0).all()))


@own_step(row_wise=True)
def has_levels(values: Any) -> bool:
    """As a formula sees it, for which True and False are levels too."""
    return pd.Series(values).dtype.kind not in "iuf"


@own_step()
def is_misplaced(own_places: Any, other_places: Any, values: Any = None, onto: Any = None) -> bool:
    """Whether rows are paired with others than themselves: by position, or by the labels of `values` and `onto`."""
    own, others = np.asarray(own_places), np.asarray(other_places)
    if values is not None:
        own = like(values, own).reindex(row_numbers(onto).index).to_numpy()
    return len(own) == len(others) and bool(np.any((own != others) & pd.notna(own)))


@own_step()
def has_objects_as_levels(values: Any) -> bool:
    """Two levels are fitted alike as numbers, so they do not count."""
    return bool(values.dtype == object and values.nunique() > 2)


@own_step()
def has_gaps(values: Any) -> bool:
    return bool(np.any(pd.isna(values)))


@own_step()
def is_numeric(values: Any) -> bool:
    return bool(pd.api.types.is_numeric_dtype(values))
