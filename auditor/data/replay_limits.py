"""Keeping a script from filling the memory: what it makes may outgrow what it loads only so far."""

import math
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps import facts_of

_CELLS_REGARDLESS = 100_000_000
_TIMES_THE_TABLES = 100


class Allowance:
    def __init__(self) -> None:
        self._cells = _CELLS_REGARDLESS

    def before(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """For the steps that can multiply their input."""
        if operation in (".merge", ".join") and isinstance(args[0], pd.DataFrame | pd.Series):
            self._require(_merged_cells(operation, args, kwargs))
        elif operation == "pandas.get_dummies":
            frame = pd.DataFrame(args[0] if args else kwargs["data"])
            coded = frame[kwargs["columns"]] if kwargs.get("columns") else frame
            coded = coded if frame.shape[1] == 1 or kwargs.get("columns") else coded.select_dtypes(exclude="number")
            # A dummy takes one byte, where a number takes eight.
            self._require(len(frame) * int(coded.nunique().sum()) // 8)
        elif operation == "pandas.concat":
            self._require(sum(_size(part) for part in (args[0] if args else kwargs["objs"])))
        elif operation in _GROWTH:
            self._require(_GROWTH[operation](*args, **kwargs))
        elif operation == "product":
            self._require(len(args[0]) * math.prod(_size(part) // max(len(part), 1) for part in args))
        elif len(shapes := [part.shape for part in args if isinstance(part, np.ndarray)]) > 1 and "." in operation:
            longest = max(map(len, shapes))
            self._require(
                math.prod(np.max([(1,) * (longest - len(shape)) + shape for shape in shapes], axis=0).tolist())
            )

    def after(self, operation: str, result: Any) -> None:
        if operation.startswith("pandas.read_") or operation in ("table", "sqlite_table", "value"):
            self._cells += _TIMES_THE_TABLES * _size(result)
        elif not ((facts := facts_of(operation)) and facts.is_view):
            self._require(_size(result))
            self._cells -= _size(result)

    def _require(self, cells: int) -> None:
        if cells > self._cells:
            raise MemoryError("the script makes far more values than it loads")


def _size(value: Any) -> int:
    return int(value.size) if isinstance(value, np.ndarray | pd.Series | pd.DataFrame) else 0


def _repeated(values: Any, times: Any = 1, *_: Any, **options: Any) -> int:
    counts = np.ravel(options.get("repeats", options.get("reps", times))).astype(float)
    return int(np.size(values) * counts.max(initial=1))


def _tiled(values: Any, reps: Any) -> int:
    return int(np.size(values) * np.prod(reps, dtype=float))


def _crossed(index: Any, columns: Any, *_: Any, **__: Any) -> int:
    keys = [key for side in (index, columns) for key in (side if isinstance(side, list) else [side])]
    return math.prod(pd.Series(key).nunique() for key in keys)


def _padded(text: Any, width: int, *_: Any, **__: Any) -> int:
    return len(text.len()) * width


def _by_frequency(*args: Any, **options: Any) -> int:
    """No span of dates has too many hours. It may have too many minutes."""
    for each in (*args, options.get("freq"), options.get("rule")):
        is_fine = isinstance(each, str) and re.search(r"^[\d.\s+-]*(min|s|[mun]s)|\dmin|\d[mun]?s", each)
        if is_fine or isinstance(each, timedelta | np.timedelta64 | pd.DateOffset):
            raise MemoryError("the periods are too short")
    return max((each for each in (*args, options.get("periods")) if isinstance(each, int)), default=0)


_GROWTH: dict[str, Callable[..., int]] = {
    **dict.fromkeys((".repeat", "numpy.repeat"), _repeated),
    **dict.fromkeys((".pad", ".ljust", ".rjust", ".center", ".zfill"), _padded),
    **dict.fromkeys(
        (".resample", ".asfreq", "pandas.Grouper", "pandas.date_range", "pandas.period_range"), _by_frequency
    ),
    "numpy.tile": _tiled,
    "numpy.outer": lambda first, second: np.size(first) * np.size(second),
    "numpy.bincount": lambda values: int(np.max(values)),
    "pandas.crosstab": _crossed,
    "pandas.MultiIndex.from_product": lambda iterables, **_: math.prod(map(len, iterables)),
}


def _merged_cells(operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    left, right = (
        pd.DataFrame(args[0]),
        pd.DataFrame(args[1] if len(args) > 1 else kwargs.get("right", kwargs.get("other"))),
    )
    if kwargs.get("how") == "cross":
        return len(left) * len(right) * (left.shape[1] + right.shape[1])
    position = 3 if operation == ".merge" else 2
    on = args[position] if len(args) > position else kwargs.get("on")
    if operation == ".join":
        keys = on, None
    else:
        shared = on or list(left.columns.intersection(right.columns))
        keys = tuple(
            None if kwargs.get(f"{side}_index") else kwargs.get(f"{side}_on", shared) for side in ("left", "right")
        )  # type: ignore[assignment]
    counts = [
        (
            frame.groupby(level=list(range(frame.index.nlevels)), dropna=False)
            if key is None
            else frame.groupby(key, dropna=False)
        ).size()
        for frame, key in zip((left, right), keys, strict=True)
    ]
    # No more than if every row met the other side's commonest key.
    rows = min(len(left) * int(counts[1].max()), len(right) * int(counts[0].max())) if len(left) and len(right) else 0
    return rows * (left.shape[1] + right.shape[1])
