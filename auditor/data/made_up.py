"""A made-up table with a known effect, on which a script's own arithmetic shows whether it removes confounding."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.data.replay import ApproximateReplay, NotReplayable
from auditor.data.replay_steps import STEPS, OwnStep
from auditor.data.replay_steps.rows import nearest_rows
from auditor.errors import CannotFit
from auditor.model.recipe import Step, steps_in

EFFECT = 0.1
_LEVELS = 13
# Each level of the confounder has whole numbers of exposed rows, so that right weights balance it exactly.
_BLOCK, _BLOCKS = 20, 10
_LOWEST_EXPOSED = 3
_BEYOND_ANY_CALIPER = 1000.0

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class World:
    """How the table's outcome comes about. It stays between 0 and 1, so that odds and logarithms exist."""

    is_randomised: bool
    """If not, the chance of exposure rises with the confounder from 0.15 to 0.75."""
    effect: float = EFFECT
    baseline: float = 0.4
    confounding: float = 0.0
    """The bias of a crude difference in means, as a multiple of `EFFECT`."""
    responding: range = range(_LEVELS)
    """The levels of the confounder at which there is any effect."""


@cache
def _rows() -> tuple[NDArray[np.intp], ...]:
    """Each row's level, block and place in the block, in an order that has nothing to do with them."""
    grid = np.indices((_LEVELS, _BLOCKS, _BLOCK)).reshape(3, -1)
    return tuple(np.random.default_rng(0).permutation(grid, axis=1))


def confounder() -> Floats:
    """The confounder's level in each row."""
    return _rows()[0].astype(float)


def bystander() -> Floats:
    """A column of zeros and ones that has nothing to do with any other."""
    return (_rows()[1] % 2).astype(float)


def chance(levels: Any) -> Any:
    """A chance that rises with the confounder, for a model of anything but the exposure or the outcome."""
    return (_LOWEST_EXPOSED + levels) / _BLOCK


def exposure(world: World) -> NDArray[np.intp]:
    """Whether each row is exposed, as 0 or 1."""
    level, _, place = _rows()
    return (place < (_BLOCK // 2 if world.is_randomised else _LOWEST_EXPOSED + level)).astype(np.intp)


def outcome(world: World) -> Floats:
    """The outcome of each row, without noise."""
    level, is_exposed = confounder() - confounder().mean(), exposure(World(is_randomised=False)) == 1
    imbalance = level[is_exposed].mean() - level[~is_exposed].mean()
    effects = world.effect * exposure(world) * np.isin(confounder(), world.responding)
    values: Floats = world.baseline + effects + world.confounding * EFFECT * level / imbalance
    return values


class MadeUpReplay(ApproximateReplay):
    """Notes where it had to keep rows that the script may have dropped."""

    has_guessed_rows = False

    def _perform(self, source: Step, current: Step) -> Any:
        failures = [each for each in map(self._lookup, steps_in(source.args)) if isinstance(each, CannotFit)]
        if source.operation == "relabelled_like" and failures:
            return self._resolved(source.args[0])
        if source.operation == "take" and failures and isinstance(failures[0], NotReplayable):
            self.has_guessed_rows = True
        if source.operation == "nearest_rows":
            source = replace(source, operation="nearest_untied_rows")
        return super()._perform(source, current)


def _as_numbers(values: Any, *, as_indicator: bool = False) -> Floats:
    """Two levels become 0 and 1, in sorted order."""
    array = np.asarray(values).reshape(len(values))
    if as_indicator or array.dtype.kind not in "biuf":
        array = array == max(pd.unique(array))
    return array.astype(float)


def _cell_means(response: Any, known: list[Any], asked: list[Any], *, of_classes: bool, first_is_event: bool) -> Any:
    """What a model that made full use of these columns would predict: the mean of the rows that agree in them."""
    values = _as_numbers(response, as_indicator=of_classes)
    if first_is_event and np.asarray(response).dtype.kind not in "iuf":
        values = 1 - values
    cells = np.zeros(len(values) + len(asked[0]), dtype=np.intp)
    for pair in zip(known, asked, strict=True):
        key = np.concatenate([np.asarray(each).reshape(len(each)) for each in pair])
        codes, distinct = pd.factorize(key.round(4) if key.dtype.kind == "f" else key, use_na_sentinel=False)
        cells = pd.factorize(cells * len(distinct) + codes)[0]
    training, wanted, count = cells[: len(values)], cells[len(values) :], cells.max() + 1
    predicted = (np.bincount(training, values, count) / np.bincount(training, minlength=count))[wanted]
    # Real scores have no ties, and matching must find a partner on the row's own level.
    predicted += 1e-7 * np.asarray(asked[0]) + 1e-9 * np.random.default_rng(0).random(len(wanted))
    return pd.Series(predicted, index=getattr(asked[0], "index", None))


def _nearest_untied_rows(known: Any, asked: Any, count: int) -> Any:
    """The made-up columns have few values, and all the rows that share one must not get the same match."""
    random = np.random.default_rng(0)
    known, asked = (np.asarray(each, dtype=float) for each in (known, asked))
    if pd.DataFrame(known).duplicated().any():
        known, asked = (each + 1e-10 * random.random(each.shape) for each in (known, asked))
    distances, positions = nearest_rows(known, asked, count)
    # A caliper drops rows at one end, as it does in a real table. Their partners have to go with them.
    first_key = asked.reshape(len(asked), -1)[:, 0]
    distances[first_key > np.quantile(first_key, 0.6)] += _BEYOND_ANY_CALIPER
    return distances, positions


def _relabelled_like(values: Any, model: Any) -> Any:
    return pd.Series(np.asarray(values), index=model.index)


def _slope(response: Any, exposed: Any, slopes: list[Any], levels: list[Any], weights: Any) -> float:
    """The exposure's coefficient in a weighted regression with a constant."""
    dummies = [pd.get_dummies(np.asarray(each).reshape(len(each))) for each in levels]
    others = [pd.get_dummies(pd.DataFrame(each)) for each in slopes]
    y = _as_numbers(response)
    design = np.column_stack([_as_numbers(exposed), np.ones(len(y)), *others, *dummies]).astype(float)
    root = np.ones(len(y)) if weights is None else np.sqrt(_as_numbers(weights))
    design, y = design * root[:, None], y * root
    is_complete = np.isfinite(design).all(axis=1) & np.isfinite(y)
    if not is_complete.any():
        raise ValueError("no row is complete")
    return float(np.linalg.lstsq(design[is_complete], y[is_complete], rcond=1e-6)[0][0])


STEPS.update(
    chance=OwnStep(chance),
    cell_means=OwnStep(_cell_means),
    relabelled_like=OwnStep(_relabelled_like),
    nearest_untied_rows=OwnStep(_nearest_untied_rows),
    slope=OwnStep(_slope),
)
