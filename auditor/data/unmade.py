"""A column that could not be replayed. It goes wherever its frame's rows go, and fails whatever looks at its values."""

from collections.abc import Sequence
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype
from pandas.api.typing import DataFrameGroupBy

from auditor.errors import CannotFit

# These choose columns by their type, and would pass over this one in silence.
_BY_TYPE = {".select_dtypes", "@dtypes", ".describe", "pandas.get_dummies", ".convert_dtypes"}


class _UnmadeType(ExtensionDtype):
    name = "unmade"
    type = CannotFit

    @classmethod
    def construct_array_type(cls) -> Any:
        return _Unmade


class _Unmade(ExtensionArray):
    def __init__(self, problem: CannotFit, rows: int) -> None:
        self.problem, self._rows = problem, rows

    @property
    def dtype(self) -> ExtensionDtype:
        return _UnmadeType()

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, rows: Any) -> Any:
        chosen = np.empty(self._rows, dtype=bool)[rows]
        return _Unmade(self.problem, len(chosen)) if chosen.ndim == 1 else self._refuse()

    def take(self, indices: Any, **_: Any) -> Self:  # type: ignore[override]
        return type(self)(self.problem, len(indices))

    def copy(self) -> Self:
        return self[:]  # type: ignore[no-any-return]

    @classmethod
    def _concat_same_type(cls, parts: Sequence[Self]) -> Self:
        return cls(parts[0].problem, sum(map(len, parts)))

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise self.problem

    isna = astype = __array__ = __eq__ = __iter__ = __setitem__ = _reduce = _groupby_op = _refuse


def assigned(table: Any, name: Any, problem: CannotFit) -> pd.DataFrame | CannotFit:
    """The table with a column that has this problem. An empty table would take its rows from that column."""
    if not isinstance(table, pd.DataFrame) or table.empty:
        return problem
    result = table.copy(deep=False)
    result[name] = _Unmade(problem, len(table))
    return result


def is_unmade(value: object) -> bool:
    """Whether the value is such a column."""
    return isinstance(value, pd.Series) and isinstance(value.array, _Unmade)


def require_column(value: Any) -> None:
    """Raise if it is."""
    if is_unmade(value):
        raise value.array.problem


def require_all(value: object) -> None:
    """Raise if the value is a table with such a column."""
    if isinstance(value, pd.DataFrame):
        for position, dtype in enumerate(value.dtypes):
            if isinstance(dtype, _UnmadeType):
                require_column(value.iloc[:, position])


def require_types(operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Raise if a step needs the type of such a column."""
    if kwargs.get("numeric_only") or (operation in _BY_TYPE and not kwargs.get("columns")):
        for table in (*args, *kwargs.values()):
            require_all(table.obj if isinstance(table, DataFrameGroupBy) else table)
