"""Keeping a script from filling the memory: what it makes may outgrow what it loads only so far."""

import math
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
        if operation in (".merge", ".join"):
            self._require(_merged_cells(operation, args, kwargs))
        elif operation == "pandas.get_dummies":
            frame = pd.DataFrame(args[0] if args else kwargs["data"])
            coded = frame[kwargs["columns"]] if kwargs.get("columns") else frame
            coded = coded if frame.shape[1] == 1 or kwargs.get("columns") else coded.select_dtypes(exclude="number")
            # A dummy takes one byte, where a number takes eight.
            self._require(len(frame) * int(coded.nunique().sum()) // 8)
        elif operation == "pandas.concat":
            self._require(sum(_size(part) for part in (args[0] if args else kwargs["objs"])))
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
