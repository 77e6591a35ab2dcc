"""Robust standard errors and intervals: HC1, or CR1 when rows come in clusters.

A row's share of an estimate's error is its influence function divided by the number of rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from auditor.stats.design import Block, DesignMatrix
from auditor.stats.gram import sums_by
from auditor.stats.rows import Floats, Indices

Influence = Callable[[Block], Floats]


@dataclass(frozen=True)
class Sampling:
    """How many independent units an estimate rests on."""

    rows: int
    clusters: int | None = None

    @classmethod
    def of(cls, design: DesignMatrix) -> "Sampling":
        """That of a design's rows."""
        return cls(design.cases, design.clusters)

    def dof(self, rank: int) -> int:
        """The degrees of freedom of a model's t-statistics."""
        return self.rows - rank if self.clusters is None else self.clusters - 1

    def correction(self, rank: int) -> float:
        """The small-sample factor of a covariance."""
        groups = self.clusters or self.rows
        return groups / (groups - 1) * (self.rows - 1) / (self.rows - rank)

    def interval(self, estimate: float, standard_error: float, rank: int) -> tuple[float, float]:
        """The 95% confidence interval."""
        margin = float(stdtrit(self.dof(rank), 0.975)) * standard_error
        return float(estimate - margin), float(estimate + margin)

    def summed(self, influence: Floats, clusters: Indices | None) -> Floats:
        """What some rows add to `spread`'s argument. `influence` has a column for each estimate."""
        return influence.T @ influence if clusters is None else sums_by(clusters, self.clusters or 0, influence)

    def spread(self, total: Floats) -> Floats:
        """The estimates' covariance, before the correction for their rank."""
        return total if self.clusters is None else total.T @ total

    def covariance(self, influence: Floats, clusters: Indices | None, rank: int) -> Floats:
        """The covariance of estimates, from each row's influence on them."""
        return self.correction(rank) * self.spread(self.summed(influence.reshape(len(influence), -1), clusters))

    def standard_error(self, influence: Floats, clusters: Indices | None, rank: int) -> float:
        """The standard error of one estimate, from each row's influence on it."""
        return float(np.sqrt(self.covariance(influence, clusters, rank)[0, 0]))


def spreads(design: DesignMatrix, influence: Sequence[Influence]) -> list[Floats]:
    """The spread of several sets of estimates, in one pass over the rows."""
    sampling = Sampling.of(design)

    def of(block: Block) -> tuple[Floats, ...]:
        shares = (each(block).reshape(block.part.size, -1) for each in influence)
        if block.part.has_counts and block.part.clusters is None:
            # A row's share is that of all its cases, whose errors are independent.
            shares = (each / np.sqrt(block.weights)[:, None] for each in shares)
        return tuple(sampling.summed(each, block.part.clusters) for each in shares)

    return list(map(sampling.spread, design.total(of))) if influence else []


def standard_errors(design: DesignMatrix, estimates: Sequence[tuple[Influence, int]]) -> list[float]:
    """Each estimate is given as its shares and its model's rank."""
    found = zip(spreads(design, [influence for influence, _ in estimates]), estimates, strict=True)
    return [float(np.sqrt(Sampling.of(design).correction(rank) * spread[0, 0])) for spread, (_, rank) in found]
