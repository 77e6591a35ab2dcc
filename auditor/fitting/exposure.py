"""Setting the exposure: which contrasts there are, and what each column would be under each setting."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import CannotFit
from auditor.fitting.columns import MAX_EXPOSURE_LEVELS, ColumnSummary, Slope
from auditor.fitting.values import ColumnValues
from auditor.records import record
from auditor.stats.effect import Contrast
from auditor.stats.rows import Floats

Arrays = Mapping[Hashable, NDArray[Any]]
Basis = Callable[[NDArray[Any]], Floats]


@record
class Exposure:
    """One exposure's contrasts, and the settings that they compare."""

    node: str
    contrasts: list[Contrast]
    settings: tuple[str, ...]
    examples: Mapping[int, NDArray[Any]]
    """For an exposure with levels, what each of its columns holds at each level."""

    @property
    def is_discrete(self) -> bool:
        """Whether it has levels, and not a slope."""
        return bool(self.examples)

    def arrays(self, values: Arrays) -> Arrays:
        """Each row's level under the node's name, and it and its columns under (key, setting)."""
        if not self.is_discrete:
            return {}
        size = len(values[0])
        found: dict[Hashable, NDArray[Any]] = {self.node: np.zeros(size, dtype=np.intp)}
        for level, setting in enumerate(self.settings):
            found[self.node, setting] = np.broadcast_to(level, size)
            matches = np.ones(size, dtype=bool)
            for key, rows in self.examples.items():
                found[key, setting] = np.broadcast_to(rows[level], values[key].shape)
                matches &= (values[key] == rows[level]).reshape(size, -1).all(axis=1)
            found[self.node][matches] = level
        return found


def exposure_of(node: str, keys: Sequence[int], example_rows: ColumnValues, summary: ColumnSummary) -> Exposure:
    """The exposure whose own columns have these keys: by level if they all have levels, or else by slope."""
    discrete = [example_rows[key].is_discrete for key in keys]
    if all(discrete):
        return _by_level(node, keys, example_rows, [summary.reader.columns[key].name for key in keys])
    if any(discrete):
        raise CannotFit(
            f"{node} enters both as a number and as a step, so its effect is neither a slope nor a contrast."
        )
    slope = next((slope for slope in summary.reader.slopes if slope.node == node), None)
    if slope is None or node in summary.problems:
        raise summary.problems.get(node) or CannotFit(f"the column of {node} cannot be told from the terms made of it.")
    return _by_slope(slope)


def _by_slope(slope: Slope) -> Exposure:
    label = "per unit" if slope.column.name == slope.node else f"per unit of {slope.column.name}"
    return Exposure(slope.node, [Contrast(slope.node, label, *slope.settings)], slope.settings, {})


def _by_level(node: str, keys: Sequence[int], example_rows: ColumnValues, names: list[str]) -> Exposure:
    parts = [example_rows[key] for key in keys]
    patterns = np.column_stack([part.array for part in parts])
    # Reversed, so that dummies give their levels in the order of their columns.
    _, examples = np.unique(patterns[:, ::-1], axis=0, return_index=True)
    if len(examples) == 1:
        raise CannotFit(f"{node} has the same value in every fitted row, so its effect cannot be estimated.")
    if len(examples) > MAX_EXPOSURE_LEVELS:
        raise CannotFit(f"{node} has more than {MAX_EXPOSURE_LEVELS} levels. Is it a number stored as text?")

    def label(level: int) -> str:
        row = examples[level]
        if parts[0].levels:
            return parts[0].levels[int(parts[0].array[row])]
        if patterns.shape[1] == 1:
            return f"{patterns[row, 0]:g}"
        lit = [name for name, part in zip(names, parts, strict=True) if part.array.ndim == 1 and part.array[row]]
        return " and ".join(lit) or ("the baseline" if not patterns[row].any() else f"level {level + 1}")

    settings = tuple(f"{node}={level}" for level in range(len(examples)))
    contrasts = [
        Contrast(
            node,
            f"{label(level)} against {label(0)}",
            settings[level],
            settings[0],
            (0, level),
            (label(0), label(level)),
        )
        for level in range(1, len(examples))
    ]
    return Exposure(node, contrasts, settings, {key: example_rows[key].array[examples] for key in keys})


def rebuilt(key: int, name: str, exposure: Exposure, values: Arrays, partners: Sequence[Floats]) -> Arrays:
    """A column made beforehand, such as `x * age`, recovered exactly as a function of the exposure and the rest."""
    target, observed = values[key], values[exposure.node]
    others = np.column_stack([np.ones(len(target)), *partners])
    for basis in _bases(exposure, observed) if target.dtype.kind == "f" else ():

        def expanded(levels: NDArray[Any], basis: Basis = basis) -> Floats:
            return np.reshape(basis(levels)[:, :, None] * others[:, None, :], (len(others), -1))

        design = expanded(observed)
        scale = np.maximum(np.abs(design).max(axis=0), 1e-300)
        weights = np.linalg.lstsq(design / scale, target, rcond=None)[0]
        if np.abs(design / scale @ weights - target).max() <= 1e-7 * np.abs(target).max():
            return {(key, each): expanded(values[exposure.node, each]) / scale @ weights for each in exposure.settings}
    node = exposure.node
    raise CannotFit(f"how {name} depends on {node} cannot be recovered. Write it in a formula, as in {node}:other.")


def _bases(exposure: Exposure, observed: NDArray[Any]) -> Iterator[Basis]:
    if exposure.is_discrete:
        yield lambda values: np.eye(len(exposure.settings))[values]
        return
    centre = observed.mean()
    for degree in (1, 2, 3):
        yield partial(lambda values, size: np.vander(values - centre, size), size=degree + 1)
    if (observed > 0).all():
        yield lambda values: np.column_stack([np.ones(len(values)), values, np.log(values), np.sqrt(values)])
