"""The average effect of the exposure in a fitted model, by g-computation (Robins 1986)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.errors import CannotFit
from auditor.estimate.design import Floats
from auditor.estimate.regression import Regression, inverse_over, mean_of, slope_of


@dataclass(frozen=True, eq=False)
class Contrast:
    """Two settings of the exposure. A slope divides their difference by each row's distance between them."""

    exposure: str
    label: str
    treated: str
    baseline: str
    distance: Floats | None = None


@dataclass(frozen=True, eq=False)
class Effect:
    model: Regression
    by_row: Floats
    gradient: Floats
    """The estimate's derivative by each column's coefficient."""

    @cached_property
    def estimate(self) -> float:
        return float(np.average(self.by_row, weights=self.model.design.weights))

    @cached_property
    def shares(self) -> Floats:
        """Each row's part of the estimate's error: through the coefficients, and through its own effect."""
        model, weights = self.model, self.model.design.weights
        through_coefficients = model.design.times(model.bread @ self.gradient) * model.scores
        return through_coefficients + weights * (self.by_row - self.estimate) / weights.sum()  # type: ignore[no-any-return]


def average_effect(model: Regression, contrast: Contrast) -> Effect:
    effect = _average(model, {contrast.treated: 1, contrast.baseline: -1}, contrast.distance)
    if not np.isfinite(effect.by_row).all():
        raise CannotFit(f"a term has no value once {contrast.exposure} is changed, so its effect has no average.")
    _require_estimable(model, effect.gradient, contrast)
    return effect


def mean_under(model: Regression, setting: str) -> Effect:
    """The mean outcome if every row had this setting of the exposure."""
    return _average(model, {setting: 1}, None)


def _average(model: Regression, signs: dict[str, int], distance: Floats | None) -> Effect:
    design = model.design
    moving = design.columns_of(design.exposure_terms)
    by_row, gradient, spread = np.zeros(design.rows), np.zeros(design.width), np.zeros(design.rows)
    share = design.weights / design.weights.sum()
    for setting, sign in signs.items():
        for rows in design.row_blocks():
            change = design.change(rows, setting)
            mean = mean_of(model.family, model.linear[rows] + change @ model.coefficients[moving])
            scale = sign if distance is None else sign / distance[rows]
            pull = scale * share[rows] * slope_of(model.family, mean)
            by_row[rows] += scale * mean
            gradient[moving] += pull @ change
            spread[rows] += pull
    # In a linear contrast the other columns cancel.
    if spread.any():
        gradient += design.against(spread)
    return Effect(model, by_row, gradient)


def _require_estimable(model: Regression, gradient: Floats, contrast: Contrast) -> None:
    """The effect must not depend on which of some collinear columns was dropped."""
    design = model.design
    dropped = np.setdiff1d(design.columns_of(model.terms), model.kept)
    if not len(dropped):
        return
    inverse = model.bread if model.family == "gaussian" else inverse_over(design.gram, model.kept)
    implied = gradient @ inverse @ design.gram[:, dropped]
    scale = np.abs(gradient[design.columns_of(design.exposure_terms)]).max()
    if (np.abs(implied - gradient[dropped]) > 1e-5 * max(scale, 1e-12)).any():
        raise CannotFit(
            f"{contrast.exposure} is collinear with the other terms, or never varies within one of their levels, "
            "so the data cannot separate its effect from theirs."
        )
