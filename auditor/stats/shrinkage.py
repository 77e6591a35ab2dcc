"""Quadratic penalties. A ridge is one, and a random intercept is one on its groups' dummies."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from auditor.records import record
from auditor.stats.design import INTERCEPT, DesignMatrix, DesignTerm
from auditor.stats.gram import Gram
from auditor.stats.regression import Regression

_WEAKEST, _STRONGEST = 1e-4, 1e9
_ROUNDS = 2


@record
class Penalty:
    """A strength times the weighted squares of some terms' coefficients, added to twice the loss."""

    weights: Mapping[DesignTerm, float]
    lowest: float
    highest: float
    """The strength lies between these. Where they differ, the estimator lets the data choose."""

    def matrix(self, design: DesignMatrix, strength: float) -> Gram:
        """The quadratic form over the design's columns."""
        diagonal, constant = np.zeros(design.width), np.zeros(design.dense_width)
        for term, weight in self.weights.items():
            if term is INTERCEPT:
                # The design's columns are centred, and the script's are not.
                constant = -design.shift
                constant[design.spans[INTERCEPT]] = 1
                constant *= np.sqrt(strength * weight)
            else:
                diagonal[design.spans[term]] = strength * weight
        dense, levels = np.split(diagonal, [design.dense_width])
        return Gram(np.diag(dense) + np.outer(constant, constant), np.zeros((len(levels), len(dense))), levels)


def total(design: DesignMatrix, penalties: Sequence[Penalty], strengths: Sequence[float]) -> Gram | None:
    """The sum of some penalties, or None for none."""
    matrices = [each.matrix(design, strength) for each, strength in zip(penalties, strengths, strict=True)]
    return sum(matrices[1:], matrices[0]) if matrices else None


def tuned(design: DesignMatrix, penalties: Sequence[Penalty], fit: Callable[[Gram | None], Regression]) -> list[float]:
    """Each penalty's strength, at the highest marginal likelihood within its range.

    For a random intercept that is REML. Cross-validation chooses about the same for a ridge.
    """
    ranges = [np.clip((each.lowest, each.highest), _WEAKEST, _STRONGEST) for each in penalties]
    strengths = [float(np.clip(1, *bounds)) for bounds in ranges]
    free = [position for position, (lowest, highest) in enumerate(ranges) if lowest < highest]

    def loss(log_strength: float, position: int) -> float:
        strengths[position] = float(np.exp(log_strength))
        penalty = total(design, penalties, strengths)
        assert penalty is not None
        columns = len(design.columns_of(penalties[position].weights))
        others = sum(len(design.columns_of(each.weights)) for each in penalties) - columns
        return _marginal_deviance(fit(penalty), penalty, columns + others) - columns * log_strength

    for position in free * min(len(free), _ROUNDS):
        from scipy.optimize import minimize_scalar

        best = minimize_scalar(loss, bounds=np.log(ranges[position]), args=(position,), options={"xatol": 0.02})
        strengths[position] = float(np.exp(best.x))
    return strengths


def _marginal_deviance(model: Regression, penalty: Gram, penalised: int) -> float:
    """Up to a constant and the prior's own determinant, by Laplace's approximation."""
    bread, squares = model.bread, model.coefficients @ (penalty @ model.coefficients)
    dense = bread.kept[bread.kept < len(bread.dense)]
    determinant = np.linalg.slogdet(bread.dense[np.ix_(dense, dense)])[1]
    determinant += np.log(bread.per_level[bread.per_level > 0]).sum()
    if model.family != "gaussian":
        return float(model.deviance + squares - determinant)
    dof = model.design.rows - (model.rank - penalised)
    return float(dof * np.log(model.residual_squares + squares) - determinant)
