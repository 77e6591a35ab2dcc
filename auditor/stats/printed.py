"""A coefficient's standard error and interval, as the script's library makes them."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from auditor.stats.covariance import Covariance
from auditor.stats.design import INTERCEPT, Block, DesignTerm
from auditor.stats.regression import Regression, slope_of
from auditor.stats.rows import Floats, Indices, crossed, without_singletons


class PrintedErrors:
    """`clusters` has each row's group in each set of clusters. The library drops the rows alone in `pruned_by`.

    It also counts the `weightless` rows, which the model lacks.
    """

    def __init__(
        self,
        model: Regression,
        fixed_effects: Sequence[DesignTerm] = (),
        pruned_by: Sequence[DesignTerm] = (),
        clusters: Sequence[Indices] = (),
        weightless: int = 0,
    ) -> None:
        self._weightless = weightless
        self._model, self._design = model, model.design
        self._fixed_effects, self._pruned_by, self._clusters = fixed_effects, pruned_by, clusters

    @cached_property
    def rows(self) -> int:
        """How many the library keeps."""
        return self._weightless + (int(self._kept.sum()) if self._fixed_effects else self._design.rows)

    @property
    def cases(self) -> int:
        """How many cases those rows stand for."""
        return self._design.cases if self._design.has_counts else self.rows

    def of(self, column: int, covariance: Covariance) -> tuple[float, float] | None:
        """A coefficient's standard error, and the quantile of its 95% interval. None if they cannot be told."""
        direction = self._model.direction(np.eye(1, self._design.width, column)[0])
        cases, counted = self.cases, self._counted(covariance)
        if cases <= self._parameters or (self._weightless and covariance.kind in ("clustered", "HAC")):
            return None
        variance = self._variance(direction, covariance) * (cases - covariance.less_one) / (cases - counted)
        if not 0 < variance < math.inf:
            return None
        if covariance.quantile == "normal":
            return math.sqrt(variance), float(ndtri(0.975))
        is_by_clusters = covariance.quantile == "t by clusters"
        dof = min(map(self._distinct, self._clusters)) - 1 if is_by_clusters else cases - self._parameters
        return math.sqrt(variance), float(stdtrit(dof, 0.975))

    def _variance(self, direction: Floats, covariance: Covariance) -> float:
        model, design, kind = self._model, self._design, covariance.kind

        def influence(block: Block) -> Floats:
            return model.shares(block, direction, np.zeros(design.width))

        if kind in ("classical", "Pearson"):
            return self._dispersion(covariance) * float(direction @ (model.information @ direction))
        if kind == "clustered":
            return self._clustered(design.by_row(influence), covariance)
        if kind == "HAC":
            shares, lags = design.by_row(influence), range(1, min(covariance.lags, design.rows - 1) + 1)
            products = ((1 - lag / (covariance.lags + 1)) * shares[lag:] @ shares[:-lag] for lag in lags)
            return float(shares @ shares + 2 * sum(products))
        power = {"HC2": 1, "HC3": 2}.get(kind, 0)

        def squares(block: Block) -> float:
            counts = block.weights if design.has_counts else 1
            room = 1 - self._leverage(block) / counts if power else np.ones(1)
            return float((influence(block) ** 2 / counts / room**power).sum()) if room.min() > 1e-8 else math.inf

        return design.total(squares)

    def _dispersion(self, covariance: Covariance) -> float:
        """The residuals' variance, before the correction for the coefficients."""
        model = self._model
        if model.family == "gaussian":
            return model.residual_squares / self.cases

        def pearson(block: Block) -> float:
            return float((model.scores(block) ** 2 / block.weights / slope_of(model.family, model.mean(block))).sum())

        return self._design.total(pearson) / self.cases if covariance.kind == "Pearson" else 1

    def _leverage(self, block: Block) -> Floats:
        bread, levels = self._model.bread, block.levels
        within = block.matrix if levels is None else block.matrix - bread.means[levels]
        distance = ((within @ bread.dense) * within).sum(axis=1) + (0 if levels is None else bread.per_level[levels])
        return np.asarray(block.weights * slope_of(self._model.family, self._model.mean(block)) * distance)

    def _clustered(self, shares: Floats, covariance: Covariance) -> float:
        """With several sets of clusters, by inclusion and exclusion (Cameron, Gelbach and Miller 2011)."""
        total, fewest = 0.0, min(map(self._distinct, self._clusters))
        for size in range(1, len(self._clusters) + 1):
            for labels in map(crossed, combinations(self._clusters, size)):
                groups = fewest if covariance.groups == "fewest" else self._distinct(labels)
                correction = 1 if covariance.groups == "none" else groups / (groups - 1)
                total += (-1) ** (size + 1) * correction * float((np.bincount(labels, shares) ** 2).sum())
        return total

    @cached_property
    def _parameters(self) -> int:
        """A library counts every level of its fixed effects, less one for each set after the first."""
        if not self._fixed_effects:
            return self._model.rank
        slopes = self._model.rank - len(self._design.inverse([INTERCEPT, *self._fixed_effects]).kept)
        return slopes + 1 + sum(self._distinct(labels) - 1 for labels in self._levels.values())

    def _counted(self, covariance: Covariance) -> int:
        if covariance.counted in ("none", "all") or covariance.kind != "clustered":
            return 0 if covariance.counted == "none" else self._parameters
        is_sole = covariance.counted == "unless one is nested"

        def is_nested(labels: Indices) -> bool:
            within = (self._distinct(crossed([labels, each])) == self._distinct(labels) for each in self._clusters)
            return (all if is_sole else any)(within)

        nested = [] if is_sole and len(self._levels) > 1 else list(filter(is_nested, self._levels.values()))
        uncounted = sum(self._distinct(labels) - 1 for labels in nested)
        return self._parameters - uncounted - bool(nested and not covariance.has_constant)

    @cached_property
    def _levels(self) -> dict[DesignTerm, Indices]:
        """Each row's level of each fixed effect."""

        def labels(term: DesignTerm) -> Indices:
            keys = [factor.key for factor in term.factors]
            rows = self._design.by_row(lambda block: np.column_stack([block.part.values[key] for key in keys]))
            return crossed(list(rows.astype(np.intp).T))

        return {term: labels(term) for term in self._fixed_effects}

    @cached_property
    def _kept(self) -> NDArray[np.bool_]:
        """The library also drops the groups in which a count is always zero."""
        model, kept = self._model, np.ones(self._design.rows, dtype=bool)
        if model.diverging:
            variances = slope_of(model.family, self._design.by_row(model.mean))
            kept = variances > 1e-6 * variances.mean()
        return without_singletons([self._levels[term] for term in self._pruned_by], kept) if self._pruned_by else kept

    def _distinct(self, labels: Indices) -> int:
        return int(np.count_nonzero(np.bincount(labels[self._kept] if self._fixed_effects else labels)))
