"""An exposure that stays on once begun: the imputation estimate, and the checks of a difference in differences.

Borusyak, Jaravel and Spiess (2024); Gardner (2022); de Chaisemartin and D'Haultfœuille (2020).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, stdtrit

from auditor.errors import CannotFit
from auditor.records import record
from auditor.stats.gram import sums_by
from auditor.stats.rows import Floats, Indices
from auditor.stats.two_way import TwoWay, WithinFit

LEADS = 3
FEWEST_ADOPTERS = 10
Mask = NDArray[np.bool_]


class Estimated(NamedTuple):
    estimate: float
    se: float
    ci: tuple[float, float]


class EarlierTrends(NamedTuple):
    p: float
    leads: dict[int, Estimated]
    """By event time, against the periods before those."""


@record
class PanelRows:
    """A panel's rows. Units and periods are numbered from 0, the periods in order."""

    units: Indices
    periods: Indices
    exposure: Floats

    @cached_property
    def is_binary(self) -> bool:
        return bool(np.isin(self.exposure, (0, 1)).all())

    @cached_property
    def is_exposed(self) -> Mask:
        return np.asarray(self.exposure == 1)

    @cached_property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def period_count(self) -> int:
        return int(self.periods.max()) + 1

    @cached_property
    def changing_units(self) -> int:
        """How many units have more than one value of the exposure."""
        one_value = np.zeros(self.unit_count)
        one_value[self.units] = self.exposure
        return len(np.unique(self.units[self.exposure != one_value[self.units]]))

    @cached_property
    def starts(self) -> Indices:
        """Each unit's first exposed period, or the number of periods if it has none."""
        starts = np.full(self.unit_count, self.period_count)
        np.minimum.at(starts, self.units[self.is_exposed], self.periods[self.is_exposed])
        return starts

    @cached_property
    def stays_on(self) -> bool:
        """Whether it is 0 or 1, and each unit is exposed in just the rows from its first exposed period on."""
        return self.is_binary and bool((self.is_exposed == (self.event_times >= 0)).all())

    @cached_property
    def event_times(self) -> Indices:
        """Periods since the unit's exposure began. It means nothing for a unit that is never exposed."""
        return np.asarray(self.periods - self.starts[self.units])

    @cached_property
    def dates(self) -> int:
        """The fewest dates of adoption that account for the rows. A unit with gaps may have adopted in one of those."""
        last_unexposed = np.full(self.unit_count, -1)
        np.maximum.at(last_unexposed, self.units[~self.is_exposed], self.periods[~self.is_exposed])
        # For each period in which some units are first seen exposed: the latest in which one of them was not.
        after = np.full(self.period_count + 1, -2)
        np.maximum.at(after, self.starts, last_unexposed)
        count, date = 0, -1
        for start, bound in enumerate(after[:-1]):
            if bound >= date:
                count, date = count + 1, start
        return count


@record
class Adoption:
    """A panel whose exposure stays on, with its outcome and its controls."""

    rows: PanelRows
    outcome: Floats
    controls: Floats
    weights: Floats
    clusters: Indices
    """The units, or groups of them."""

    @cached_property
    def _on_unexposed(self) -> TwoWay:
        return TwoWay(self.rows.units, self.rows.periods, self.weights * ~self.rows.is_exposed)

    @cached_property
    def _fit(self) -> WithinFit:
        return WithinFit(self._on_unexposed, self.controls)

    @cached_property
    def _gaps(self) -> Floats:
        """An exposed row's effect, and an unexposed row's residual."""
        return self._fit.fitted(self.outcome)[1]

    @cached_property
    def is_imputed(self) -> Mask:
        """The exposed rows whose outcome without the exposure can be predicted."""
        rows, fit = self.rows, self._fit
        is_imputed = rows.is_exposed & self._on_unexposed.are_linked(rows.units, rows.periods)
        # A control's level that only exposed rows have is not predicted either.
        is_imputed &= (np.abs(fit.columns @ fit.lost) < 1e-4 / np.sqrt(self.weights.sum())).all(axis=1)
        if not is_imputed.any():
            raise CannotFit("no exposed row has unexposed rows of both its unit and its period to be compared with.")
        return is_imputed

    @property
    def cluster_count(self) -> int:
        return int(self.clusters.max()) + 1

    @cached_property
    def imputation(self) -> Estimated:
        """The mean effect on the exposed rows."""
        return self._mean_effect(self.is_imputed)

    def by_event_time(self, most: int) -> dict[int, Estimated]:
        """The mean effect in each of the first periods since adoption."""
        times = self.rows.event_times
        wanted = np.unique(times[self.is_imputed])[:most]
        return {int(time): self._mean_effect(self.is_imputed & (times == time)) for time in wanted}

    def _mean_effect(self, is_chosen: Mask) -> Estimated:
        effects, fit = self._on_unexposed, self._fit
        shares = self.weights * is_chosen / self.weights[is_chosen].sum()
        estimate = float(shares @ self._gaps)
        # How much each unexposed row's outcome adds to the mean prediction, through the effects and the controls.
        reach = effects.solved_for(shares[:, None]).at(effects.units, effects.periods)[:, 0]
        reach += fit.columns @ (fit.inverse @ (shares @ fit.columns))
        influence = shares * (self._gaps - estimate) - effects.weights * reach * self._gaps
        return self._estimated(estimate, float((np.bincount(self.clusters, influence) ** 2).sum()))

    def _estimated(self, estimate: float, variance: float) -> Estimated:
        error = float(np.sqrt(variance))
        margin = error * float(stdtrit(self.cluster_count - 1, 0.975))
        return Estimated(estimate, error, (estimate - margin, estimate + margin))

    @cached_property
    def negative_share(self) -> float:
        """The share of the exposed rows whose effects a two-way coefficient weights negatively."""
        rows = self.rows
        left = WithinFit(TwoWay(rows.units, rows.periods, self.weights), self.controls).fitted(rows.exposure)[1]
        return float((left[rows.is_exposed] < -1e-8).mean())

    @cached_property
    def earlier_trends(self) -> EarlierTrends:
        """A test that the last periods before adoption are as the others predict. Raises where it cannot be made."""
        rows = self.rows
        is_before = ~rows.is_exposed & (rows.starts < rows.period_count)[rows.units]
        if (adopters := len(np.unique(rows.units[is_before]))) < FEWEST_ADOPTERS:
            raise CannotFit(f"the test needs {FEWEST_ADOPTERS} units that adopt, and the table has {adopters}")
        times = np.unique(rows.event_times[is_before])[1:][-LEADS:]
        if not len(times):
            raise CannotFit("the test needs two periods before adoption")
        leads = is_before[:, None] & (rows.event_times[:, None] == times)
        fit = WithinFit(self._on_unexposed, np.column_stack([leads, self.controls]))
        own = slice(len(times))
        if np.abs(fit.lost[own]).max(initial=0) > 1e-6:
            raise CannotFit("the periods before adoption have no other units to be compared with")
        coefficients, residuals = fit.fitted(self.outcome)
        weights = self._on_unexposed.weights
        influence = fit.columns @ fit.inverse[:, own] * (weights * residuals)[:, None]
        scores = sums_by(self.clusters, self.cluster_count, influence)
        groups, size = len(np.unique(self.clusters[weights > 0])), np.count_nonzero(weights)
        parameters = fit.rank + len(np.unique(rows.periods[weights > 0]))
        if groups <= len(times) + 1 or size <= parameters:
            raise CannotFit("there are too few clusters")
        covariance = scores.T @ scores * groups / (groups - 1) * (size - 1) / (size - parameters)
        if residuals[weights > 0].std() <= 1e-9 * self.outcome.std():
            raise CannotFit("the effects and the controls predict the outcome exactly")
        statistic = coefficients[own] @ np.linalg.pinv(covariance) @ coefficients[own] / len(times)
        estimates = zip(
            times, coefficients[own] / fit.scale[own], np.diag(covariance) / fit.scale[own] ** 2, strict=True
        )
        return EarlierTrends(
            float(fdtrc(len(times), groups - 1, statistic)),
            {int(time): self._estimated(float(estimate), variance) for time, estimate, variance in estimates},
        )
