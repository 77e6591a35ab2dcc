"""Quick tests on a preview of the table. Most only decide whether a model is worth refitting."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import fsum, isfinite, sqrt
from operator import mul

from auditor.model.sources import Cell

Cells = Sequence[Cell]

# How many standard deviations the jumps between neighbouring numbers must exceed chance by.
_ROUGH = 2.5
_MAX_COMBINED = 40

NEARLY_CENTRED = 4
"""How many standard errors from zero a mean may be, as it is in some of the rows of a table that was centred."""


def repeats_whole_numbers(cells: Cells) -> bool:
    """Whether a column holds three or more whole numbers, each twice or more on average."""
    return has_whole_numbers(cells) and 3 <= len(set(cells) - {None}) <= (len(cells) - cells.count(None)) / 2


def repeats_words(cells: Cells) -> bool:
    """Whether a column holds words, each twice or more on average."""
    return any(isinstance(cell, str) for cell in cells) and len(set(cells)) <= len(cells) / 2


def has_whole_numbers(cells: Cells) -> bool:
    """Whether a column holds nothing else."""
    return all(cell is None or (isinstance(cell, float) and cell.is_integer()) for cell in set(cells))


def variance(cells: Cells) -> float:
    """Of the finite numbers among the cells, or 0 if there are none."""
    numbers = [cell for cell in cells if isinstance(cell, float) and isfinite(cell)]
    mean = fsum(numbers) / max(len(numbers), 1)
    return fsum((number - mean) ** 2 for number in numbers) / max(len(numbers), 1)


def jumps_between_numbers(numbers: Cells, response: Cells) -> bool:
    """Whether the response's mean at a number lies off the line between its neighbours' means.

    It does for an identifier. For a quantity such as age it changes smoothly, whatever the curve.
    """
    return _jumps_between_numbers(tuple(numbers), tuple(response))


@lru_cache(maxsize=128)
def _jumps_between_numbers(numbers: Cells, response: Cells) -> bool:
    groups: dict[Cell, list[float]] = defaultdict(list)
    for number, value in zip(numbers, _as_numbers(response), strict=True):
        if number is not None and value is not None and isfinite(value):
            groups[number].append(value)
    levels = sorted((float(number or 0), fsum(group) / len(group), len(group)) for number, group in groups.items())
    dof = sum(size - 1 for _, _, size in levels)
    if len(levels) < 3 or not dof:
        return False
    within = fsum((value - mean) ** 2 for number, mean, _ in levels for value in groups[number]) / dof
    jumps = list(_squared_jumps(levels))
    # Neighbouring jumps share two means, which about doubles the variance of their average.
    return fsum(jumps) / len(jumps) > within * (1 + _ROUGH * sqrt(4 / len(jumps) + 2 / dof))


def _squared_jumps(levels: list[tuple[float, float, int]]) -> Iterator[float]:
    """Each in units such that, under a smooth curve, its expectation is the variance within a level."""
    for (low, before, n_before), (at, mean, n), (high, after, n_after) in zip(
        levels, levels[1:], levels[2:], strict=False
    ):
        share = (at - low) / (high - low)
        jump = mean - (1 - share) * before - share * after
        yield jump**2 / (1 / n + (1 - share) ** 2 / n_before + share**2 / n_after)


def may_be_collinear(exposure: Cells, others: Sequence[Cells]) -> bool:
    """Whether the exposure never varies within one column's values, or is a weighted sum of the numeric columns."""
    if len(set(exposure) - {None}) < 2:
        return False
    numeric = [cells for cells in others if not any(isinstance(cell, str) for cell in cells[:50])]
    if any(_is_constant_within(exposure, cells) for cells in others):
        return True
    ones = [1.0] * len(exposure)
    return 0 < len(numeric) <= _MAX_COMBINED and _is_combination(exposure, [ones, *numeric], 2 * len(numeric) + 60)


def needs_constant(columns: Sequence[Cells]) -> bool:
    """Whether numeric columns neither add up to a constant nor are all centred."""
    if not columns or any(isinstance(cell, str) for cells in columns for cell in cells):
        return False
    present = ([cell for cell in _as_numbers(cells) if cell is not None] for cells in columns)
    if all(fsum(cells) ** 2 <= NEARLY_CENTRED**2 * fsum(map(mul, cells, cells)) for cells in present):
        return False
    return not spans_constant(columns)


def spans_constant(columns: Sequence[Cells]) -> bool:
    """Whether some weighted sum of the columns is 1 in every row."""
    return bool(columns) and _is_combination([1.0] * len(columns[0]), columns, 2 * len(columns) + 500)


def _is_constant_within(exposure: Cells, groups: Cells) -> bool:
    seen: dict[Cell, Cell] = {}
    for value, group in zip(exposure, groups, strict=True):
        if value is not None and group is not None and seen.setdefault(group, value) != value:
            return False
    return 0 < len(seen) <= len(groups) / 2


def _is_combination(target: Cells, others: Sequence[Cells], fewest_rows: int) -> bool:
    """By Gram-Schmidt, on evenly spaced rows."""
    stride = max(len(target) // fewest_rows, 1)
    columns = [_as_numbers(cells[::stride]) for cells in (*others, target)]
    rows = [row for row in zip(*columns, strict=True) if None not in row]
    basis: list[list[float]] = []
    is_dependent = False
    for column in zip(*rows, strict=True):
        rest = list(column)
        for unit in basis:
            along = sum(map(mul, rest, unit))
            rest = [value - along * part for value, part in zip(rest, unit, strict=True)]
        length = sqrt(sum(map(mul, rest, rest)))
        is_dependent = length <= 1e-6 * sqrt(sum(map(mul, column, column)))
        if not is_dependent:
            basis.append([value / length for value in rest])
    return is_dependent


def _as_numbers(cells: Cells) -> list[float | None]:
    """Words become 1 for the first of them, and otherwise 0."""
    first = next((cell for cell in cells if cell is not None), None)
    return [float(cell == first) if isinstance(cell, str) else cell for cell in cells]
