"""Robust standard errors and intervals: HC1, or CR1 when rows come in clusters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from auditor.estimate.design import Floats, Indices, square
from auditor.estimate.regression import Regression


@dataclass(frozen=True, eq=False)
class Sampling:
    rows: int
    clusters: Indices | None = None
    """Each row's cluster, numbered from zero."""

    @property
    def groups(self) -> int:
        return self.rows if self.clusters is None else int(self.clusters.max()) + 1

    def freedom(self, rank: int) -> int:
        return self.rows - rank if self.clusters is None else self.groups - 1

    def correction(self, rank: int) -> float:
        return self.groups / (self.groups - 1) * (self.rows - 1) / (self.rows - rank)

    def standard_error(self, shares: Floats, rank: int) -> float:
        """`shares` is the influence function divided by the number of rows."""
        sums = shares if self.clusters is None else np.bincount(self.clusters, shares)
        return float(np.sqrt(self.correction(rank) * (sums @ sums)))

    def interval(self, estimate: float, standard_error: float, rank: int) -> tuple[float, float]:
        margin = float(stdtrit(self.freedom(rank), 0.975)) * standard_error
        return estimate - margin, estimate + margin

    def covariance(self, model: Regression) -> Floats:
        design = model.design
        if self.clusters is None:
            meat = sum(square(block, model.scores[rows] ** 2) for rows, block in design.blocks())
        else:
            sums = np.zeros((self.groups, design.width))
            for rows, block in design.blocks():
                np.add.at(sums, self.clusters[rows], block * model.scores[rows, None])
            meat = square(sums, None)
        return self.correction(model.rank) * (model.bread @ meat @ model.bread)
