"""Setting the exposure: which contrasts there are, and what each column would be under each setting."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import CannotFit
from auditor.estimate.design import Floats
from auditor.estimate.effect import Contrast
from auditor.fitting.values import Values
from auditor.readers.model.fit import Factor
from auditor.readers.model.frames.state import State

if TYPE_CHECKING:
    from auditor.fitting.sample import Columns

MOST_LEVELS = 50
Basis = Callable[[NDArray[Any]], Floats]


@dataclass(frozen=True, eq=False)
class Exposure:
    observed: NDArray[Any]
    """Each row's level, or its value."""
    is_discrete: bool
    contrasts: list[Contrast]
    settings: dict[str, NDArray[Any]]
    if_set: dict[Factor, dict[str, NDArray[Any]]]


def exposure_of(node: str, columns: "Columns") -> Exposure:
    plan = columns.plan
    involved = [factor for factor in columns.factors if plan.involves(factor, node)]
    pure = [factor for factor in involved if plan.interpreter.of_factor(factor).node == node]
    if not pure:
        raise CannotFit(f"{node} appears only inside other columns. Give it a term of its own.")
    discrete = [_is_discrete(columns.values[factor]) for factor in pure]
    if all(discrete):
        exposure = _by_level(node, pure, columns)
    elif any(discrete):
        raise CannotFit(
            f"{node} enters both as a number and as a step, so its effect is neither a slope nor a contrast."
        )
    else:
        exposure = _by_slope(node, pure, columns)
    for factor in involved:
        if factor not in exposure.if_set:
            exposure.if_set[factor] = _rebuilt(factor, node, exposure, columns)
    return exposure


def _is_discrete(values: Values) -> bool:
    array = values.array
    return bool(values.levels) or bool(((array == array.min()) | (array == array.max())).all())


def _by_level(node: str, pure: list[Factor], columns: "Columns") -> Exposure:
    parts = [columns.values[factor] for factor in pure]
    patterns = np.column_stack([part.array for part in parts])
    if patterns.shape[1] == 1:
        _, examples, codes = np.unique(patterns[:, 0], return_index=True, return_inverse=True)
    else:
        # Reversed, so that dummies give their levels in the order of their columns.
        _, examples, codes = np.unique(patterns[:, ::-1], axis=0, return_index=True, return_inverse=True)
    if len(examples) == 1:
        raise CannotFit(f"{node} has the same value in every fitted row, so its effect cannot be estimated.")
    if len(examples) > MOST_LEVELS:
        raise CannotFit(
            f"{node} has {len(examples):,} levels, and the limit is {MOST_LEVELS}. Is it a number stored as text?"
        )

    def label(row: int) -> str:
        if parts[0].levels:
            return parts[0].levels[int(parts[0].array[row])]
        if len(pure) == 1 and parts[0].array.ndim == 1:
            return f"{parts[0].array[row]:g}"
        names = [
            factor.name for factor, part in zip(pure, parts, strict=True) if part.array.ndim == 1 and part.array[row]
        ]
        return " and ".join(names) or ("the baseline" if not patterns[row].any() else f"level {codes[row] + 1}")

    names = [f"{node}={level}" for level in range(len(examples))]
    contrasts = [
        Contrast(node, f"{label(row)} against {label(examples[0])}", name, names[0])
        for name, row in zip(names[1:], examples[1:], strict=True)
    ]
    if_set = {
        factor: {
            name: np.broadcast_to(part.array[row], part.array.shape) for name, row in zip(names, examples, strict=True)
        }
        for factor, part in zip(pure, parts, strict=True)
    }
    settings = {name: np.broadcast_to(level, codes.shape) for level, name in enumerate(names)}
    return Exposure(codes, True, contrasts, settings, if_set)


def _by_slope(node: str, pure: list[Factor], columns: "Columns") -> Exposure:
    """The average slope, by a central difference at each row's own value."""
    interpreter = columns.plan.interpreter
    inputs = [column for factor in pure for column in factor.inputs if interpreter.of(column.only.lineage).node == node]
    if not inputs:
        raise CannotFit(f"the column of {node} cannot be told from the terms made of it.")
    column = next((each for each in inputs if interpreter.columns.source(str(each.name)).name == node), inputs[0])
    observed = columns.of_input(column).array
    if observed.ndim > 1 or observed.dtype.kind != "f":
        raise CannotFit(
            f"{node} was turned into several columns before the fit. Use a formula, such as bs({node}, df=4)."
        )
    half_step = np.full(len(observed), 1e-4 * observed.std())
    if (observed > 0).all():
        half_step = np.minimum(half_step, 1e-4 * observed)
    settings = {f"{node}+": observed + half_step, f"{node}-": observed - half_step}
    if_set = {
        factor: {name: columns.with_input_set(factor, column, values) for name, values in settings.items()}
        for factor in pure
        if _reads_only(factor, column)
    }
    label = "per unit" if column.name == node else f"per unit of {column.name}"
    contrast = Contrast(node, label, f"{node}+", f"{node}-", settings[f"{node}+"] - settings[f"{node}-"])
    return Exposure(observed, False, [contrast], settings, if_set)


def _reads_only(factor: Factor, column: State) -> bool:
    return all(each is column for each in factor.inputs)


def _rebuilt(factor: Factor, node: str, exposure: Exposure, columns: "Columns") -> dict[str, NDArray[Any]]:
    """A column made beforehand, such as `x * age`, recovered exactly as a function of the exposure and the rest."""
    target = columns.values[factor]
    partners = np.column_stack([np.ones(len(target.array)), *columns.partners_of(factor, node)])
    for basis in () if target.levels else _bases(exposure):

        def expanded(values: NDArray[Any], basis: Basis = basis) -> Floats:
            return np.reshape(basis(values)[:, :, None] * partners[:, None, :], (len(partners), -1))

        design = expanded(exposure.observed)
        scale = np.maximum(np.abs(design).max(axis=0), 1e-300)
        weights = np.linalg.lstsq(design / scale, target.array, rcond=None)[0]
        if np.abs(design / scale @ weights - target.array).max() <= 1e-7 * np.abs(target.array).max():
            return {name: expanded(values) / scale @ weights for name, values in exposure.settings.items()}
    raise CannotFit(
        f"how {factor.name} depends on {node} cannot be recovered. Write it in a formula, as in {node}:other."
    )


def _bases(exposure: Exposure) -> Iterator[Basis]:
    if exposure.is_discrete:
        yield lambda values: np.eye(len(exposure.settings))[values]
        return
    centre = exposure.observed.mean()
    for degree in (1, 2, 3):
        yield partial(lambda values, size: np.vander(values - centre, size), size=degree + 1)
    if (exposure.observed > 0).all():
        yield lambda values: np.column_stack([np.ones(len(values)), values, np.log(values), np.sqrt(values)])
