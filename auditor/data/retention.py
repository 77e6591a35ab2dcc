"""The one check on a derived column's values: does it still hold what its source held?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# What is left unexplained is about the share of the confounding that stays. Whole years of age explain 0.999 of
# their rank, a cap on the top tenth 0.999, decades 0.96, and a normal variable rounded to whole deviations 0.91.
MIN_EXPLAINED = 0.99
_BINS = 50
_LEADING_NUMBER = r"^\W{0,3}?(-?\d[\d.,]*)"

Floats = NDArray[np.floating[Any]]


def retains(source: pd.Series[Any], fitted: pd.DataFrame, *, linear: bool, exactly: bool = False) -> bool:
    """Whether the fitted columns can stand for their source, on the rows where none has a gap.

    Every level of a category must be distinguishable and, in a `linear` model, by a linear combination. Of a number,
    they must determine the rank and, in a linear model, follow its order.
    `exactly` also requires that no two values of the source look alike.
    """
    complete = source.notna().to_numpy() & fitted.notna().all(axis=1).to_numpy()
    source = pd.Series(np.asarray(source[complete])).infer_objects()
    fitted = fitted[complete].reset_index(drop=True).infer_objects()
    if source.empty:
        return False
    is_text = _as_numbers(source) is None
    levels = _codes(source.astype(str).str.strip().str.casefold() if is_text else source)
    is_one_to_one = _determines(_cells([_codes(column) for _, column in fitted.items()]), levels)
    if exactly and not is_one_to_one:
        return False
    if is_text and is_one_to_one and (not linear or _spans(fitted, levels)):
        return True
    return any(_keeps_rank(numbers, fitted, linear=linear) for numbers in _readings(source))


def _as_numbers(column: pd.Series[Any]) -> Floats | None:
    if column.dtype.kind in "mM":
        return np.asarray(column.astype("int64"), dtype=float)
    return column.to_numpy(dtype=float) if column.dtype.kind in "biuf" else None


def _readings(source: pd.Series[Any]) -> Iterator[Floats]:
    """The source as numbers. Text such as "$1,200", "45 years" or a date can be read in several ways."""
    if (numbers := _as_numbers(source)) is not None:
        yield numbers
        yield _without_missing_codes(numbers)
        return
    codes, distinct = pd.factorize(source.astype(str).str.strip())
    words = pd.Series(distinct)
    leading = words.str.extract(_LEADING_NUMBER, expand=False)
    for digits in (leading.str.replace(",", ""), leading.str.replace(".", "").str.replace(",", ".")):
        yield pd.to_numeric(digits, errors="coerce").to_numpy(dtype=float)[codes]
    if words.str.contains(r"\d").mean() > 0.5:
        for day_first in (False, True):
            dates = pd.to_datetime(words, errors="coerce", format="mixed", dayfirst=day_first, utc=True)
            yield dates.rank().to_numpy(dtype=float)[codes]


def _without_missing_codes(numbers: Floats) -> Floats:
    """A lowest or highest value far from all the others, such as -9 or 999, stands for a gap."""
    distinct = np.unique(numbers[np.isfinite(numbers)])
    if len(distinct) < 4:
        return numbers
    steps = np.diff(distinct)
    codes = [distinct[end] for end in (0, -1) if steps[end] > 1.5 * steps[1:-1].max()]
    return np.where(np.isin(numbers, codes), np.nan, numbers)


def _keeps_rank(source: Floats, fitted: pd.DataFrame, *, linear: bool) -> bool:
    """Whether the columns explain the source's rank: by their values and ranks, or else by bins of them."""
    is_read = ~np.isnan(source)
    if is_read.mean() <= 0.5:
        return False
    rank, fitted = pd.Series(source[is_read]).rank().to_numpy(), fitted[is_read]
    numbers = [each for each in (_as_numbers(column) for _, column in fitted.items()) if each is not None]
    slopes = [*map(np.nan_to_num, numbers), *(pd.Series(each).rank().to_numpy() for each in numbers)]
    levels = [_codes(column) for _, column in fitted.items() if _as_numbers(column) is None]
    if _explains(rank, _cells([np.zeros(len(rank), dtype=np.intp), *levels]), slopes):
        return True
    return not linear and _explains(rank, _cells([*levels, *map(_bins, numbers)]), [])


def _explains(rank: Floats, cells: NDArray[np.intp], slopes: list[Floats]) -> bool:
    """Whether a mean for each cell, and these slopes, leave little enough of the rank."""
    sizes = np.bincount(cells)
    residuals, *within = (each - (np.bincount(cells, each) / sizes)[cells] for each in (rank, *slopes))
    if within:
        design = np.nan_to_num(np.column_stack([each / (np.abs(each).max() or 1) for each in within]))
        residuals = residuals - design @ np.linalg.lstsq(design, residuals)[0]
    dof = max(len(rank) - len(sizes) - len(slopes), 0)
    return bool(residuals @ residuals <= (1 - MIN_EXPLAINED) * rank.var() * dof + 1e-6)


def _bins(numbers: Floats) -> NDArray[np.intp]:
    """Each value as its own bin if there are few, and otherwise its quantile."""
    column, count = pd.Series(numbers), min(_BINS, len(numbers) // 2)
    return _codes(column if column.nunique() <= count else column.rank(pct=True) * count // 1)


def _codes(column: pd.Series[Any]) -> NDArray[np.intp]:
    return pd.factorize(column)[0]


def _cells(columns: list[NDArray[np.intp]]) -> NDArray[np.intp]:
    """One number for each combination of the columns' codes that occurs."""
    cells = np.zeros(len(columns[0]), dtype=np.intp)
    for codes in columns:
        cells = pd.factorize(cells * (codes.max() + 1) + codes)[0]
    return cells


def _determines(cells: NDArray[np.intp], levels: NDArray[np.intp]) -> bool:
    return bool(_cells([cells, levels]).max() == cells.max())


def _spans(fitted: pd.DataFrame, levels: NDArray[np.intp]) -> bool:
    """Whether each level's indicator is a linear combination of a constant and the columns, as a model codes them."""
    categories = [name for name, column in fitted.items() if _as_numbers(column) is None]
    if any(_determines(_codes(fitted[name]), levels) for name in categories):
        return True
    distinct = ~fitted.duplicated().to_numpy()
    coded = pd.get_dummies(fitted[distinct], columns=categories)
    if coded.shape[1] < levels.max():
        return False
    design = np.column_stack([np.ones(len(coded)), *(_as_numbers(column) for _, column in coded.items())])  # type: ignore[list-item]
    design = np.nan_to_num(design / np.abs(design).max(axis=0))
    indicators = np.eye(levels.max() + 1)[levels[distinct]]
    return bool(np.linalg.matrix_rank(np.hstack([design, indicators])) == np.linalg.matrix_rank(design))
