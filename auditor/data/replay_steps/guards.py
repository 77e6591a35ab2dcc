"""Holding numpy to sizes and types at which its results mean something."""

from collections.abc import Callable
from typing import Any

import numpy as np

LARGEST_MADE_ARRAY = 50_000_000


def within_size(make: Callable[..., Any]) -> Callable[..., Any]:
    """A maker of arrays that refuses to make a huge one."""

    def checked(*args: Any, **kwargs: Any) -> Any:
        sizes = [
            np.prod(part, dtype=float) for part in (*args, *kwargs.values()) if isinstance(part, int | tuple | list)
        ]
        if make is np.arange:
            start, stop, stride = (*([0] if len(args) == 1 else []), *args, 1)[:3]
            sizes = [(stop - start) / stride]
        if max(sizes, default=0) > LARGEST_MADE_ARRAY:
            raise MemoryError(f"more than {LARGEST_MADE_ARRAY:,} values")
        return make(*args, **kwargs)

    return checked


def _is_whole(value: Any) -> bool:
    dtype = getattr(value, "dtype", None)
    return isinstance(value, int) or (isinstance(dtype, np.dtype) and dtype.kind in "iub")


def widened(name: str, operate: Callable[..., Any]) -> Callable[..., Any]:
    """Arithmetic on small integers wraps around: as int8, 37 squared is 89."""

    def wide(value: Any) -> Any:
        kind = getattr(getattr(value, "dtype", None), "kind", None)
        if name in ("mul", "pow") and (kind in ("O", "T", "U") or isinstance(value, str | list)):
            raise TypeError("text cannot be multiplied")
        if isinstance(value, int) and name in ("mul", "pow") and abs(value) > 2**53:
            raise OverflowError("the number is too large")
        if kind in ("i", "u") and name in ("mul", "pow"):
            return value.astype("float64")
        return (
            value.astype("int64")
            if kind in ("i", "u") and value.dtype.itemsize < 8 and isinstance(value.dtype, np.dtype)
            else value
        )

    def apply(*operands: Any) -> Any:
        if name == "pow" and all(isinstance(part, int) for part in operands):
            operands = tuple(map(float, operands))
        result = operate(*map(wide, operands))
        is_whole = (
            name == "mul"
            and all(_is_whole(each) for each in operands)
            and np.size(result) > 0
            and hasattr(result, "astype")
        )
        # A key such as `year * 100 + month` has to stay a whole number.
        return result.astype("int64") if is_whole and np.abs(np.asarray(result)).max() < 2**53 else result

    return apply if name in ("add", "sub", "mul", "pow") else operate
