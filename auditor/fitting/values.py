"""A replayed column as numbers or as levels."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.data.cells import stray_word
from auditor.errors import CannotFit
from auditor.records import record

_NO, _YES = {"no", "n", "false", "f", "0", "0.0"}, {"yes", "y", "true", "t", "1", "1.0"}
_NUMERIC_OBJECTS = ("boolean", "integer", "floating", "mixed-integer-float", "decimal")


@record
class Values:
    """One column of a fit, as numbers or as the levels of a category."""

    array: NDArray[Any]
    """Floats in one or more columns or, with `levels`, each row's level, and -1 where it is missing."""
    levels: tuple[str, ...] = ()

    @property
    def missing(self) -> NDArray[np.bool_]:
        """Whether each row has a gap."""
        if self.levels:
            return np.asarray(self.array < 0)
        return np.asarray(np.isnan(self.array) if self.array.ndim == 1 else np.isnan(self.array).any(axis=1))

    @property
    def width(self) -> int:
        """How many levels or columns there are."""
        return len(self.levels) or (1 if self.array.ndim == 1 else self.array.shape[1])

    @property
    def is_discrete(self) -> bool:
        """Whether it has levels, or two values at most."""
        array = self.array
        return bool(self.levels) or bool(((array == array.min()) | (array == array.max())).all())

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_] | slice) -> "Values":
        """Only these rows."""
        return Values(self.array[rows], self.levels)

    def recoded(self, levels: tuple[str, ...]) -> "Values":
        """With these levels, in this order. Any other becomes a gap."""
        if levels == self.levels:
            return self
        codes = np.append(pd.Index(levels).get_indexer(pd.Index(self.levels)), -1)
        return Values(codes[self.array] if self.levels else np.full(len(self.array), -1), levels)

    @property
    def present_levels(self) -> tuple[str, ...]:
        """The levels that some row has."""
        return tuple(self.levels[code] for code in np.unique(self.array[self.array >= 0])) if self.levels else ()

    def settled(self, levels: tuple[str, ...] | None = None) -> "Values":
        """With only the levels that occur, here or in the whole table; yes and no become 1 and 0."""
        if not self.levels:
            return self
        levels = self.present_levels if levels is None else levels
        codes = self.recoded(levels).array
        words = [label.strip().lower() for label in levels[: len(_YES | _NO) * 4]]
        if len(words) == len(levels) and set(words) <= _YES | _NO and _YES & set(words) and _NO & set(words):
            return Values(np.array([*(float(word in _YES) for word in words), np.nan])[codes])
        return Values(codes, levels)


ColumnValues = Mapping[Hashable, Values]


def stacked(first: ColumnValues, *others: ColumnValues) -> ColumnValues:
    """The rows of several chunks, in the columns that all have."""
    chunks = [first, *others]
    shared = [key for key in first if all(key in chunk for chunk in others)]
    return {key: _stacked([chunk[key] for chunk in chunks]) for key in shared} if others else first


def _stacked(parts: Sequence[Values]) -> Values:
    orders = {part.levels for part in parts if part.levels}
    if not orders:
        return Values(np.concatenate([part.array for part in parts]))
    if not all(part.levels or part.missing.all() for part in parts):
        raise CannotFit("a column holds text in some of the table's parts, and numbers or dates in others.")
    levels = orders.pop() if len(orders) == 1 else _in_order(set().union(*orders))
    return Values(np.concatenate([part.recoded(levels).array for part in parts]), levels)


def _in_order(labels: set[str]) -> tuple[str, ...]:
    try:
        return tuple(sorted(labels, key=float))
    except ValueError:
        return tuple(sorted(labels))


def as_values(real: Any, name: str, categorical: bool = False) -> Values:
    """A real series or array as `Values`. Raises `CannotFit` for one that no fit could take."""
    if np.ndim(real) == 2 and np.shape(real)[1] > 1:
        try:
            return _numbers(np.asarray(real, dtype=np.float64), name)
        except (TypeError, ValueError):
            raise CannotFit(f"{name} has several columns, and not all of them hold numbers.") from None
    if np.ndim(real) not in (1, 2):
        raise CannotFit(f"{name} is not a column.")
    series: Any = real if isinstance(real, pd.Series) else pd.Series(np.asarray(real).ravel())
    series = series.infer_objects() if series.dtype == object else series
    if series.dtype == object and not series.map(pd.api.types.is_hashable).all():
        raise CannotFit(f"{name} holds lists or arrays, and not single values.")
    if categorical:
        return _levels(series)
    if series.dtype.kind in "mM":
        start = pd.Timestamp("2000-01-01", tz=series.dt.tz) if series.dtype.kind == "M" else pd.Timedelta(0)
        series = (series - start) / pd.Timedelta(days=1)
    if series.dtype.kind in "biuf" or (series.dtype == object and pd.api.types.infer_dtype(series) in _NUMERIC_OBJECTS):
        return _numbers(series.to_numpy(dtype=np.float64, na_value=np.nan), name)
    values = _levels(series)
    has_digits = any(character.isdigit() for label in values.levels for character in label)
    if has_digits and not isinstance(series.dtype, pd.CategoricalDtype):
        _require_no_stray_word(series, name)
    return values


def _numbers(array: NDArray[np.float64], name: str) -> Values:
    if infinite := np.count_nonzero(np.isinf(array)):
        raise CannotFit(f"{name} is infinite in {infinite:,} rows. Is it the logarithm of zero, or a division by zero?")
    return Values(array)


def _levels(series: pd.Series) -> Values:
    categories = pd.Categorical(series)
    labels = [
        str(level).removesuffix(".0") if isinstance(level, float) else str(level) for level in categories.categories
    ]
    if not labels:
        return Values(np.full(len(series), np.nan))
    # The number 1 and the text "1" are one level.
    merged, distinct = pd.factorize(pd.Index(labels))
    return Values(np.append(merged, -1)[categories.codes], tuple(distinct))


def _require_no_stray_word(series: pd.Series, name: str) -> None:
    if (row := stray_word(series.reset_index(drop=True))) is not None:
        raise CannotFit(
            f"{name} holds numbers and, in row {row + 1:,} of the fitted frame, text. "
            "Correct it or empty the cell; for categories, use C().",
            excerpt=f"The cell: {series.iloc[row]!r}",
        )
