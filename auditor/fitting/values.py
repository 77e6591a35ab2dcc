"""A replayed column as numbers or as levels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.errors import CannotFit
from auditor.readers.table.cells import stray_word

_NO, _YES = {"no", "n", "false", "f", "0", "0.0"}, {"yes", "y", "true", "t", "1", "1.0"}


@dataclass(frozen=True, eq=False)
class Values:
    array: NDArray[Any]
    """Floats in one or more columns or, with `levels`, each row's level, and -1 where it is missing."""
    levels: tuple[str, ...] = ()

    @property
    def missing(self) -> NDArray[np.bool_]:
        if self.levels:
            return np.asarray(self.array < 0)
        return np.asarray(np.isnan(self.array).reshape(len(self.array), -1).any(axis=1))

    def at(self, rows: NDArray[np.bool_] | None) -> "Values":
        """These rows alone, or all of them, and only the levels that they have."""
        array = self.array if rows is None else self.array[rows]
        if not self.levels:
            return Values(array)
        present, codes = np.unique(array, return_inverse=True)
        return Values(codes, tuple(self.levels[code] for code in present))


def as_values(real: Any, name: str, categorical: bool = False) -> Values:
    if np.ndim(real) == 2 and np.shape(real)[1] > 1:
        return _numbers(np.asarray(real, dtype=np.float64), name)
    if np.ndim(real) not in (1, 2):
        raise CannotFit(f"{name} is not a column.")
    series: Any = real if isinstance(real, pd.Series) else pd.Series(np.asarray(real).ravel())
    series = series.infer_objects() if series.dtype == object else series
    if series.dtype.kind in "mM" and not categorical:
        earliest = series.min() if series.dtype.kind == "M" else pd.Timedelta(0)
        series = (series - earliest) / pd.Timedelta(days=1)
    if series.dtype.kind in "biuf" and not categorical:
        return _numbers(series.to_numpy(dtype=np.float64, na_value=np.nan), name)
    return _levels(series, name, declared=categorical or isinstance(series.dtype, pd.CategoricalDtype))


def _numbers(array: NDArray[np.float64], name: str) -> Values:
    if infinite := int(np.isinf(array).sum()):
        raise CannotFit(f"{name} is infinite in {infinite:,} rows. Is it the logarithm of zero, or a division by zero?")
    return Values(array)


def _levels(series: "pd.Series[Any]", name: str, declared: bool) -> Values:
    categories = pd.Categorical(series)
    labels = [
        str(level).removesuffix(".0") if isinstance(level, float) else str(level) for level in categories.categories
    ]
    words = [label.strip().lower() for label in labels]
    if set(words) <= _YES | _NO and _YES.intersection(words) and _NO.intersection(words):
        return Values(np.array([*(float(word in _YES) for word in words), np.nan])[categories.codes])
    if not labels:
        return Values(np.full(len(series), np.nan))
    if not declared:
        if (row := stray_word(series.reset_index(drop=True))) is not None:
            raise CannotFit(
                f"{name} holds numbers and the text '{series.iloc[row]}' (row {row + 1:,} of the fitted frame). "
                "Correct it or empty the cell; for categories, use C()."
            )
        numbers = pd.to_numeric(pd.Series(labels), errors="coerce")
        if (
            series.dtype == object
            and not any(isinstance(level, str) for level in categories.categories)
            and numbers.notna().all()
        ):
            return _numbers(np.append(numbers.to_numpy(dtype=np.float64), np.nan)[categories.codes], name)
    return Values(categories.codes.astype(np.intp), tuple(labels))
