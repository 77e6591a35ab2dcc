"""The average effect of the exposure in a fitted model, by g-computation (Robins 1986)."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from auditor.errors import CannotFit, Collinear
from auditor.records import record
from auditor.stats.design import Block
from auditor.stats.regression import Regression
from auditor.stats.rows import Floats, Part


@record
class Contrast:
    """Two settings of the exposure. A slope divides their difference by each row's distance between them."""

    exposure: str
    label: str
    treated: str
    baseline: str
    levels: tuple[int, int] | None = None
    """For an exposure with levels, the numbers of the baseline and of the treated one."""
    names: tuple[str, str] | None = None
    """What the script calls those two."""


@record
class Group:
    """The rows that an effect is averaged over: those at some levels of some columns, or else all."""

    levels: tuple[tuple[Hashable, int], ...] = ()

    def among(self, key: Hashable, level: int) -> "Group":
        """Those of its rows that also have this level."""
        return Group((*self.levels, (key, level)))

    def members(self, part: Part) -> NDArray[np.bool_]:
        """Whether each row belongs to it."""
        members = np.ones(part.size, dtype=bool)
        for key, level in self.levels:
            members &= part.values[key] == level
        return members

    def weights(self, block: Block) -> Floats:
        """Each row's weight, which is zero outside it."""
        return block.weights * self.members(block.part) if self.levels else block.weights


EVERYONE = Group()


@record
class _Average:
    """A signed sum of a model's predictions under some settings. The setting None is the exposure as observed."""

    model: Regression
    exposure: str
    signs: Mapping[str | None, int]
    group: Group

    @cached_property
    def _moving(self) -> np.ndarray:
        return self.model.design.columns_of(self.model.design.exposure_terms)

    def _settings(self, block: Block) -> Iterator[tuple[Floats | float, Floats, Floats]]:
        """For each setting: its multiplier, the change in the exposure's columns, and the predictions."""
        model = self.model
        cancels = model.family == "gaussian" and not sum(self.signs.values())
        linear = 0 if cancels else model.linear(block)
        for setting, sign in self.signs.items():
            change = block.change(setting)
            mean = model.prediction(linear + change @ model.coefficients[self._moving])
            yield sign / block.part.distances.get(self.exposure, 1.0), change, mean

    def by_row(self, block: Block) -> Floats:
        return np.asarray(sum(scale * mean for scale, _, mean in self._settings(block)))

    def sums(self, block: Block) -> tuple[float, float, Floats]:
        total, moves, spread = 0.0, np.zeros(len(self._moving)), np.zeros(block.part.size)
        weights = self.group.weights(block)
        for scale, change, mean in self._settings(block):
            pull = scale * weights * self.model.prediction_slope(mean)
            total += float(weights @ (scale * mean))
            moves += pull @ change
            spread += pull
        # In a linear contrast the other columns cancel.
        cancels = self.model.family == "gaussian" and not spread.any()
        gradient = np.zeros(block.design.width) if cancels else self.model.gradient(block, spread)
        gradient[self._moving] += moves
        return float(weights.sum()), total, gradient


@record
class EffectEstimate:
    """An average of predictions, with what its standard error needs."""

    average: _Average
    estimate: float
    gradient: Floats
    """The estimate's derivative by each column's coefficient."""
    weight: float
    """That of all the rows in the average."""

    @property
    def model(self) -> Regression:
        """The regression that makes the predictions."""
        return self.average.model

    @cached_property
    def direction(self) -> Floats:
        """The combination of columns through which a row's residual moves the estimate."""
        return self.model.direction(self.gradient)

    def influence(self, block: Block) -> Floats:
        """Each row's part of the estimate's error: through the coefficients, and through its own effect."""
        own = self.average.group.weights(block) * (self.average.by_row(block) - self.estimate) / self.weight
        return np.asarray(self.model.shares(block, self.direction, self.gradient) + own)


def average_effects(models: Sequence[Regression], contrast: Contrast, group: Group = EVERYONE) -> list[EffectEstimate]:
    """For models of one design, in one pass over its rows."""
    return _checked(_effects([_difference(model, contrast, group) for model in models]), contrast)


def effects_and_baselines(
    models: Sequence[Regression], contrast: Contrast, group: Group = EVERYONE
) -> list[tuple[EffectEstimate, EffectEstimate]]:
    """Each effect, with the mean outcome that it starts from: at the baseline or, for a slope, as observed."""
    setting = contrast.baseline if contrast.levels else None
    differences = [_difference(model, contrast, group) for model in models]
    found = _effects([*differences, *(_Average(model, "", {setting: 1}, group) for model in models)])
    return list(zip(_checked(found[: len(models)], contrast), found[len(models) :], strict=True))


def _difference(model: Regression, contrast: Contrast, group: Group) -> _Average:
    return _Average(model, contrast.exposure, {contrast.treated: 1, contrast.baseline: -1}, group)


def _effects(averages: list[_Average]) -> list[EffectEstimate]:
    totals = averages[0].model.design.total(lambda block: tuple(average.sums(block) for average in averages))
    return [
        EffectEstimate(average, float(total / weight), gradient / weight, weight)
        for average, (weight, total, gradient) in zip(averages, totals, strict=True)
    ]


def _checked(effects: list[EffectEstimate], contrast: Contrast) -> list[EffectEstimate]:
    for effect in effects:
        if not np.isfinite(effect.estimate):
            raise CannotFit(f"a term has no value once {contrast.exposure} is changed, so its effect has no average.")
        _require_estimable(effect, contrast)
    return effects


def _require_estimable(effect: EffectEstimate, contrast: Contrast) -> None:
    """The effect must not depend on which of some collinear columns was dropped."""
    model, design, gradient = effect.model, effect.model.design, effect.gradient[: effect.model.design.width]
    dropped = np.setdiff1d(design.columns_of(model.terms), model.bread.kept)
    implied = design.sums.gram @ (design.inverse(model.terms) @ gradient)
    scale = np.abs(gradient[design.columns_of(design.exposure_terms)]).max()
    if (np.abs(implied - gradient)[dropped] > 1e-5 * max(scale, 1e-12)).any():
        raise Collinear(
            f"{contrast.exposure} is collinear with the other terms, or never varies within one of their levels, "
            "so the data cannot separate its effect from theirs."
        )
