"""How a fitted column relates to the variable as it was measured, as their values show."""

from collections.abc import Sequence

import numpy as np

from auditor.fitting.values import Values
from auditor.names import listed
from auditor.results.numbers import Recoding
from auditor.stats.regression import is_binary
from auditor.stats.rows import Floats

# Single precision and rounding to a few decimals leave less than this share of the spread.
_EXACT = 1e-3
_MAX_NAMED_LEVELS = 4


def recoding_of(
    name: str, measured: Values, fitted: Floats, constants: Sequence[float], *, has_more_levels: bool = False
) -> Recoding:
    """`constants` are the numbers in the code that made the column, among which any cut or shift is looked for.

    With `has_more_levels`, the rows are those of two levels among several, so neither is all of one side of a cut.
    """
    other = Recoding("other", name)
    if measured.array.ndim > 1 or fitted.ndim > 1:
        return other
    present = ~measured.missing
    measured, fitted = measured.take(present).settled(), fitted[present]
    values = measured.array
    if not len(values) or values.min() == values.max() or fitted.min() == fitted.max():
        return other
    has_two_values = not measured.levels and is_binary(values)
    if is_binary(fitted) and not has_two_values:
        conditions = _conditions(measured, fitted == 1, None if has_more_levels else constants)
        return Recoding("indicator", name, conditions=conditions) if conditions else other
    if measured.levels:
        return other
    if factor := _slope(values, fitted):
        is_standardised = abs(fitted.std() - 1) < 0.02 + 1 / len(fitted) and abs(abs(factor) - 1) > _EXACT
        if is_standardised and not has_two_values and _divides_by_spread(factor, constants):
            return Recoding("standardised", name, factor)
        return Recoding("linear", name, factor, is_binary=has_two_values)
    for shift in dict.fromkeys((0, 1, *constants)):
        if values.min() + shift > 0 and (factor := _slope(np.log(values + shift), fitted)):
            return Recoding("log", name, factor, shift=shift)
    is_falling = np.all(np.diff(fitted[np.lexsort((-fitted, values))]) <= 0)
    return Recoding("other", name, -1) if is_falling else other


def _slope(values: Floats, fitted: Floats) -> float | None:
    """That of the line through all the points, if there is one."""
    values, fitted = values - values.mean(), fitted - fitted.mean()
    slope = float(values @ fitted / (values @ values))
    return float(f"{slope:.7g}") if np.abs(fitted - slope * values).max() < _EXACT * fitted.std() else None


def _divides_by_spread(factor: float, constants: Sequence[float]) -> bool:
    """A change of unit that is written in the code gives a spread of one only by chance."""
    return not any(np.isclose(abs(each), (abs(factor), 1 / abs(factor))).any() for each in constants)


def _conditions(measured: Values, is_one: np.ndarray, constants: Sequence[float] | None) -> tuple[str, str] | None:
    """What the variable is where the indicator is 0, and where it is 1."""
    zeros, ones = np.unique(measured.array[~is_one]), np.unique(measured.array[is_one])
    if len(np.intersect1d(zeros, ones)):
        return None
    if constants is not None and not measured.levels and len(zeros) + len(ones) > 2:
        if zeros[-1] < ones[0]:
            return _either_side(zeros[-1], ones[0], constants)
        if ones[-1] < zeros[0]:
            return _either_side(ones[-1], zeros[0], constants)[::-1]
    if (min if constants is not None else max)(len(zeros), len(ones)) > _MAX_NAMED_LEVELS:
        return None

    def named(values: np.ndarray) -> str:
        names = (f"“{measured.levels[each]}”" if measured.levels else f"{each:g}" for each in values)
        return listed(names, last="or") if len(values) <= _MAX_NAMED_LEVELS else "anything else"

    return named(zeros), named(ones)


def _either_side(below: float, above: float, constants: Sequence[float]) -> tuple[str, str]:
    """The cut is named only if the code has it: a value of the data must not be shown."""
    cut = next((each for each in constants if below <= each <= above), None)
    if cut is None:
        return "low", "high"
    return (f"below {cut:g}", f"{cut:g} or more") if cut == above else (f"{cut:g} or less", f"above {cut:g}")
