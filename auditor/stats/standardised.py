"""A model's effect on a group of rows, as a difference of standardised means and as their ratio."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from auditor.records import record
from auditor.results.common import Measure
from auditor.stats.design import Block
from auditor.stats.effect import EVERYONE, Contrast, EffectEstimate, Group, effects_and_baselines
from auditor.stats.measures import link_of
from auditor.stats.regression import Regression
from auditor.stats.rows import Floats


@record
class Linearised:
    """A smooth function of some averages of predictions, with its derivative by each (the delta method)."""

    estimate: float
    derivatives: tuple[tuple[EffectEstimate, float], ...]

    def __sub__(self, other: "Linearised") -> "Linearised":
        opposite = ((effect, -slope) for effect, slope in other.derivatives)
        return Linearised(self.estimate - other.estimate, (*self.derivatives, *opposite))

    def influence(self, block: Block) -> Floats:
        """Each row's part of its error."""
        return np.asarray(sum(slope * effect.influence(block) for effect, slope in self.derivatives))

    @property
    def classical_error(self) -> float:
        """Its standard error if the one model behind it has the variance right."""
        model = self.derivatives[0][0].model
        direction = np.asarray(sum(slope * effect.direction for effect, slope in self.derivatives))
        return math.sqrt(model.dispersion * direction @ (model.information @ direction))


@record
class Standardised:
    """One model's average effect, and the mean outcome that it starts from."""

    effect: EffectEstimate
    baseline: EffectEstimate
    contrast: Contrast

    @property
    def model(self) -> Regression:
        """The regression that makes the predictions."""
        return self.effect.model

    @property
    def means(self) -> tuple[float, float] | None:
        """The mean outcome if no row were treated, and if all were."""
        return (
            None
            if self.contrast.levels is None
            else (self.baseline.estimate, self.baseline.estimate + self.effect.estimate)
        )

    def on_scale(self, measure: Measure) -> Linearised:
        """The difference, or the logarithm of a ratio."""
        effect, baseline = self.effect, self.baseline
        if measure == "difference":
            return Linearised(effect.estimate, ((effect, 1),))
        start, slope = link_of(measure, baseline.estimate)
        if self.contrast.levels is None:
            curvature = slope**2 * (2 * baseline.estimate - 1 if measure == "odds-ratio" else -1)
            return Linearised(effect.estimate * slope, ((effect, slope), (baseline, effect.estimate * curvature)))
        end, last_slope = link_of(measure, baseline.estimate + effect.estimate)
        return Linearised(end - start, ((effect, last_slope), (baseline, last_slope - slope)))

    @cached_property
    def rate_difference(self) -> float | None:
        """For counts with an offset: the effect for each unit of the time at risk."""
        model, group = self.model, self.effect.average.group
        if type(model) is not Regression or model.family != "poisson" or not model.offsets:
            return None

        def time_at_risk(block: Block) -> float:
            return float(group.weights(block) @ np.exp(sum(term.columns(block.part)[:, 0] for term in model.offsets)))

        return self.effect.estimate * self.effect.weight / model.design.total(time_at_risk)


def standardise(models: Sequence[Regression], contrast: Contrast, group: Group = EVERYONE) -> list[Standardised]:
    """For models of one design, in one pass over its rows."""
    found = effects_and_baselines(models, contrast, group)
    return [Standardised(effect, baseline, contrast) for effect, baseline in found]
