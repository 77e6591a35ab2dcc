"""The outcome's and the exposure's regression on subsets of the candidates, all from one Gram matrix."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_data import EstimationData, spread_of, standardised
from auditor.stats.gram import COLLINEAR
from auditor.stats.rows import Floats


class SubsetFits(NamedTuple):
    """One entry for each subset."""

    outcome_score: Floats
    exposure_score: Floats
    """Minus half the BIC."""
    estimate: Floats
    variance: Floats


class Subsets:
    """A subset is an integer, in which bit j says whether variable j is in."""

    def __init__(self, data: EstimationData) -> None:
        columns, self.rows = data.controls, data.part.size
        owners = np.array(columns.owners)
        # The widest first, so that they are swept while the subsets are few.
        self.variables = sorted(columns.variables, key=lambda name: -columns.owners.count(name))
        self._positions = [np.flatnonzero(owners == name) for name in self.variables]
        ends = np.column_stack([data.exposure, data.outcome])
        of_exposure, of_outcome = spread_of(ends, data.part.weights)
        self._unit = float(of_outcome / of_exposure)
        matrix = np.hstack([columns.standardised, standardised(ends, data.part.weights)])
        matrix *= np.sqrt(data.weights)[:, None]
        self._gram = matrix.T @ matrix / self.rows
        self._known: dict[int, Sequence[float]] = {}
        if self.rows <= len(self._gram):
            raise CannotFit(f"{self.rows} rows are too few for {len(owners)} candidate columns.")

    def _fits(self, exposure: Floats, both: Floats, outcome: Floats, columns: Floats) -> SubsetFits:
        """From what a subset leaves of the exposure's and the outcome's squares and product."""
        if np.min(exposure) < 10 * COLLINEAR:
            raise CannotFit("the exposure follows exactly from the candidates.")
        rows, remaining = self.rows, np.maximum(outcome - both**2 / exposure, COLLINEAR)
        return SubsetFits(
            -(rows * np.log(remaining) + (columns + 2) * math.log(rows)) / 2,
            -(rows * np.log(exposure) + (columns + 1) * math.log(rows)) / 2,
            self._unit * both / exposure,
            self._unit**2 * remaining / exposure / (rows - columns - 2),
        )

    def every(self) -> SubsetFits:
        """The fits of all subsets, in their order as integers."""
        # Each variable doubles the stack of matrices: once left out, and once swept out of the rest.
        order = np.concatenate([*self._positions, [-2, -1]]).astype(np.intp)
        stack, ranks = self._gram[np.ix_(order, order)][None], np.zeros(1)
        for positions in self._positions:
            swept, more = stack, ranks
            for _ in positions:
                pivot = swept[:, 0, 0]
                scaled = swept[:, 1:, 0] / np.where(pivot > COLLINEAR, pivot, np.inf)[:, None]
                swept, more = swept[:, 1:, 1:] - scaled[:, :, None] * swept[:, None, 0, 1:], more + (pivot > COLLINEAR)
            stack = np.concatenate([stack[:, len(positions) :, len(positions) :], swept])
            ranks = np.concatenate([ranks, more])
        return self._fits(stack[:, 0, 0], stack[:, 0, 1], stack[:, 1, 1], ranks)

    def one(self, subset: int) -> Sequence[float]:
        """One subset's fits, as the fields of `SubsetFits`."""
        if subset not in self._known:
            chosen = (positions for bit, positions in enumerate(self._positions) if subset >> bit & 1)
            order = np.concatenate([*chosen, [-2, -1]]).astype(np.intp)
            part = self._gram.take(order, 0).take(order, 1)
            # The ridge lets collinear candidates through, at the price of their columns.
            part.flat[:: len(order) + 1] += COLLINEAR
            (exposure, _), (both, outcome) = dpotrf(part, lower=True, clean=False)[0][-2:, -2:]
            fits = self._fits(exposure**2, exposure * both, both**2 + outcome**2, np.asarray(len(order) - 2.0))
            self._known[subset] = tuple(map(float, fits))
        return self._known[subset]
