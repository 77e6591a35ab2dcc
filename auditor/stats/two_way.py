"""Least squares with an effect for each unit and for each period, neither of which is expanded into dummies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg

from auditor.errors import CannotFit
from auditor.stats.gram import sums_by
from auditor.stats.rows import Floats, Indices

_MOST_SOLVED_DIRECTLY = 1000
_NO_VARIATION = 1e-9


class Effects(NamedTuple):
    """For each of some columns, a number for each unit and one for each period."""

    of_units: Floats
    of_periods: Floats

    def at(self, units: Indices, periods: Indices) -> Floats:
        """Their sum in some rows."""
        return self.of_units[units] + self.of_periods[periods]


class TwoWay:
    """The normal equations of both sets of effects, solved exactly whether or not the panel is balanced.

    The larger set is eliminated, which leaves a system of the smaller one's size. Rows of weight zero take no part.
    """

    def __init__(self, units: Indices, periods: Indices, weights: Floats) -> None:
        self.units, self.periods, self.weights = units, periods, weights
        cells = sparse.csr_array((weights, (units, periods)))
        cells.eliminate_zeros()
        self._sizes = cells.shape
        self._is_turned = cells.shape[0] < cells.shape[1]
        self._cells = cells = cells.T.tocsr() if self._is_turned else cells
        totals = cells.sum(axis=1)
        self._shares = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)[:, None]
        self._system = sparse.diags_array(cells.sum(axis=0)) - cells.T @ cells.multiply(self._shares).tocsr()
        self._inverse = None
        if cells.shape[1] <= _MOST_SOLVED_DIRECTLY:
            self._inverse = np.linalg.pinv(self._system.toarray(), rcond=1e-11, hermitian=True)

    def are_linked(self, units: Indices, periods: Indices) -> NDArray[np.bool_]:
        """Whether the fitted rows tie each unit to each period, so that the sum of their effects is identified."""
        cells = self._cells.T if self._is_turned else self._cells
        _, parts = connected_components(sparse.block_array([[None, cells], [cells.T, None]]), directed=False)
        return np.asarray(parts[units] == parts[self._sizes[0] + periods])

    def solved_for(self, weighted: Floats) -> Effects:
        """The effects whose normal equations have these columns' sums, by unit and by period, on their right."""
        sums = [
            sums_by(codes, size, weighted) for codes, size in zip((self.units, self.periods), self._sizes, strict=True)
        ]
        large, small = sums[::-1] if self._is_turned else sums
        small = self._solved(small - self._cells.T @ (large * self._shares))
        large = (large - self._cells @ small) * self._shares
        return Effects(small, large) if self._is_turned else Effects(large, small)

    def _solved(self, right: Floats) -> Floats:
        if self._inverse is not None:
            return np.asarray(self._inverse @ right)
        solutions = [cg(self._system, column, rtol=1e-10) for column in right.T]
        if any(failure for _, failure in solutions):
            raise CannotFit("the unit and period effects do not settle.")
        return np.reshape([solution for solution, _ in solutions], right.T.shape).T

    def within(self, columns: Floats) -> Floats:
        """What both sets of effects leave of each column. It is given for the rows of weight zero too."""
        columns = columns - columns.mean(axis=0)
        left = columns - self.solved_for(columns * self.weights[:, None]).at(self.units, self.periods)
        return np.asarray(left)


class WithinFit:
    """A regression on some columns and both sets of effects. A column that those leave nothing of is dropped."""

    def __init__(self, effects: TwoWay, columns: Floats) -> None:
        self.effects, weights = effects, effects.weights
        self.scale = np.maximum(np.sqrt(weights.sum() * columns.var(axis=0)), 1e-300)
        self.columns = effects.within(columns) / self.scale
        gram = self.columns.T @ (self.columns * weights[:, None])
        values, vectors = np.linalg.eigh(gram)
        is_kept = values > _NO_VARIATION
        self.rank = int(is_kept.sum())
        self.inverse = (vectors[:, is_kept] / values[is_kept]) @ vectors[:, is_kept].T
        self.lost = vectors[:, ~is_kept]
        """The combinations of columns that do not vary in the fitted rows."""

    def fitted(self, response: Floats) -> tuple[Floats, Floats]:
        """The coefficients of the scaled columns, and each row's response less its prediction."""
        left = self.effects.within(response[:, None])[:, 0]
        coefficients = self.inverse @ (self.columns.T @ (left * self.effects.weights))
        return coefficients, left - self.columns @ coefficients
