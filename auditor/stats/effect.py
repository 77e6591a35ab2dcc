"""The average effect of the exposure in a fitted model, by g-computation (Robins 1986)."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from auditor.errors import CannotFit, Collinear
from auditor.records import record
from auditor.results.numbers import ContrastKind
from auditor.stats.design import Block
from auditor.stats.regression import Regression, mean_of, slope_of
from auditor.stats.rows import Floats


@record
class Contrast:
    """Two settings of the exposure. A slope divides their difference by each row's distance between them."""

    exposure: str
    label: str
    treated: str
    baseline: str
    kind: ContrastKind = "other"


@record
class _Average:
    """A signed sum of a model's predictions under some settings."""

    model: Regression
    exposure: str
    signs: Mapping[str, int]

    @cached_property
    def _moving(self) -> np.ndarray:
        return self.model.design.columns_of(self.model.design.exposure_terms)

    def _settings(self, block: Block) -> Iterator[tuple[Floats | float, Floats, Floats]]:
        """For each setting: its multiplier, the change in the exposure's columns, and the predictions."""
        model = self.model
        cancels = model.family == "gaussian" and not sum(self.signs.values())
        linear = 0 if cancels else block.times(model.coefficients)
        for setting, sign in self.signs.items():
            change = block.change(setting)
            mean = mean_of(model.family, linear + change @ model.coefficients[self._moving])
            yield sign / block.part.distances.get(self.exposure, 1.0), change, mean

    def by_row(self, block: Block) -> Floats:
        return np.asarray(sum(scale * mean for scale, _, mean in self._settings(block)))

    def sums(self, block: Block) -> tuple[float, Floats]:
        total, gradient, spread = 0.0, np.zeros(block.design.width), np.zeros(block.part.size)
        for scale, change, mean in self._settings(block):
            pull = scale * block.weights * slope_of(self.model.family, mean)
            total += float(block.weights @ (scale * mean))
            gradient[self._moving] += pull @ change
            spread += pull
        # In a linear contrast the other columns cancel.
        return total, gradient + block.against(spread) if spread.any() else gradient


@record
class EffectEstimate:
    """An average of predictions, with what its standard error needs."""

    average: _Average
    estimate: float
    gradient: Floats
    """The estimate's derivative by each column's coefficient."""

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
        own = block.weights * (self.average.by_row(block) - self.estimate) / self.model.design.sums.weight
        return np.asarray(block.times(self.direction) * self.model.scores(block) + own)


def average_effects(models: Sequence[Regression], contrast: Contrast) -> list[EffectEstimate]:
    """For models of one design, in one pass over its rows."""
    signs = {contrast.treated: 1, contrast.baseline: -1}
    effects = _effects([_Average(model, contrast.exposure, signs) for model in models])
    for effect in effects:
        if not np.isfinite(effect.estimate):
            raise CannotFit(f"a term has no value once {contrast.exposure} is changed, so its effect has no average.")
        _require_estimable(effect, contrast)
    return effects


def means_under(model: Regression, contrast: Contrast) -> list[EffectEstimate]:
    """The mean outcome if every row were treated, and if none were."""
    return _effects([_Average(model, "", {setting: 1}) for setting in (contrast.treated, contrast.baseline)])


def _effects(averages: list[_Average]) -> list[EffectEstimate]:
    design = averages[0].model.design
    totals = design.total(lambda block: tuple(average.sums(block) for average in averages))
    weight = design.sums.weight
    return [
        EffectEstimate(average, float(total / weight), gradient / weight)
        for average, (total, gradient) in zip(averages, totals, strict=True)
    ]


def _require_estimable(effect: EffectEstimate, contrast: Contrast) -> None:
    """The effect must not depend on which of some collinear columns was dropped."""
    model, design, gradient = effect.model, effect.model.design, effect.gradient
    dropped = np.setdiff1d(design.columns_of(model.terms), model.bread.kept)
    implied = design.sums.gram @ (design.inverse(model.terms) @ gradient)
    scale = np.abs(gradient[design.columns_of(design.exposure_terms)]).max()
    if (np.abs(implied - gradient)[dropped] > 1e-5 * max(scale, 1e-12)).any():
        raise Collinear(
            f"{contrast.exposure} is collinear with the other terms, or never varies within one of their levels, "
            "so the data cannot separate its effect from theirs."
        )
