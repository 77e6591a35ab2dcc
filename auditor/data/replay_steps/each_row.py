"""Following a `RowExpression` for each row, on the single values that the script's own function would be given."""

import builtins
import operator
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps.registry import own_step
from auditor.model.operations import replayed
from auditor.model.row_expression import ON_ONE_VALUE, RowExpression

_MOST_WORK = 50_000_000
_LONGEST_TEXT = 5000
_LONGEST_SEARCHED = 100
_MOST_BITS = 256


class _Refused(BaseException):
    """A limit of replay's own, which no `except` clause of the script's may take for an error in the data."""


@own_step()
def each_row(
    expression: RowExpression, how: str, data: Any, statistics: list[Any], overruled: tuple[RowExpression, bool] | None
) -> Any:
    """`how` is the script's way through the rows, which decides the types of the values and of the result."""
    size, known = len(expression.behind()), dict([overruled] if overruled else [])
    results: dict[tuple[Any, ...], Any] = {}

    def function(*cells: Any) -> Any:
        key = (*map(type, cells), *(tuple(cell) if isinstance(cell, list) else cell for cell in cells))
        if key not in results:
            if len(results) * size > _MOST_WORK:
                raise _Refused("the function is too long for so many rows")
            results[key] = _Row(cells, statistics, known).value(expression)
        return results[key]

    try:
        return _applied(function, how, data)
    except _Refused as limit:
        raise MemoryError(str(limit)) from None


def _applied(function: Callable[..., Any], how: str, data: Any) -> Any:
    if how in ("map", "map_present"):
        return data.map(function, na_action="ignore" if how == "map_present" else None)
    if how == "vectorize":
        return np.vectorize(function)(*data)
    if how in ("loop", "zip"):
        return pd.Series(list(map(function, *data))).to_numpy()
    table, names = data
    # A row has one type, so among numbers alone the whole ones become floats.
    is_numeric = all(isinstance(each, np.dtype) and each.kind in "iuf" for each in table.dtypes)
    common = np.result_type(*table.dtypes) if is_numeric and how != "itertuples" else object
    result = pd.Series(list(map(function, *(table[name].to_numpy(common) for name in names))), index=table.index)
    return result if how == "apply" else result.to_numpy()


class _Row:
    def __init__(self, cells: tuple[Any, ...], statistics: list[Any], known: dict[RowExpression, bool]) -> None:
        self._inputs = {"cell": cells, "statistic": statistics}
        self._values: dict[RowExpression, Any] = dict(known)

    def value(self, part: Any) -> Any:
        if isinstance(part, RowExpression):
            if part not in self._values:
                self._values[part] = self._computed(part)
            return self._values[part]
        if isinstance(part, list | tuple):
            return (list if isinstance(part, list) else tuple)(map(self.value, part))
        return part

    def _computed(self, expression: RowExpression) -> Any:
        operation, args = expression.operation, expression.args
        match operation:
            case "cell" | "statistic":
                return self._inputs[operation][args[0]]
            case "if":
                return self.value(args[1] if self.value(args[0]) else args[2])
            case "and":
                return self.value(args[0]) and self.value(args[1])
            case "or":
                return self.value(args[0]) or self.value(args[1])
            case "type":
                return _type_named(args[0])
            case "raise":
                raise ValueError("the function raises an error for some row")
            case "raises":
                return self._raises(*args)
        values = [self.value(part) for part in args]
        if operation in ("operator.mul", "operator.mod") and any(
            isinstance(each, str | list | tuple) for each in values
        ):
            raise _Refused("text is not repeated or formatted")
        if operation.startswith("re.") and any(
            isinstance(each, str) and len(each) > _LONGEST_SEARCHED for each in values
        ):
            raise _Refused("the text is too long to search")
        if operation == "operator.pow" and isinstance(values[1], int) and abs(values[1]) > _MOST_BITS:
            raise _Refused("the number is too large")
        return _bounded(_performer(operation)(*values, **expression.options))

    def _raises(self, part: Any, errors: tuple[str, ...]) -> bool:
        try:
            self.value(part)
        except tuple(map(_type_named, errors)):
            return True
        return False


def _type_named(name: str) -> Any:
    if not isinstance(kind := getattr(builtins, name), type):
        raise _Refused(f"{name} is no type")
    return kind


@cache
def _performer(operation: str) -> Callable[..., Any]:
    row = replayed(operation.replace("math.", "numpy."))
    if operation not in ON_ONE_VALUE and not (row and row.row_wise and operation[0].isalpha()):
        raise _Refused(f"{operation} is not replayed")
    if operation.startswith("@"):
        return operator.attrgetter(operation[1:])
    if operation.startswith("."):
        return lambda owner, *args: getattr(owner, operation[1:])(*args)
    function: Callable[..., Any] = pkgutil.resolve_name(operation)
    return function


def _bounded(value: Any) -> Any:
    if isinstance(value, str | list | tuple) and len(value) > _LONGEST_TEXT:
        raise _Refused("the text is too long")
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise _Refused("the number is too large")
    if isinstance(value, np.ndarray) and value.ndim:
        raise _Refused("a row has several values")
    return value[()] if isinstance(value, np.ndarray) else value
