"""Nearest-neighbour matching on the propensity's logit, with replacement (Abadie and Imbens 2006)."""

from functools import partial

import numpy as np
from scipy.special import logit

from auditor.errors import CannotFit
from auditor.estimators.shared.adjustment import by_recommended_set
from auditor.estimators.shared.estimation_data import EstimationData, MatrixFit
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.identification import AnswersAnotherQuestion
from auditor.estimators.shared.propensity import with_overlap
from auditor.estimators.shared.remarks import comparison_of_arms
from auditor.records import record
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats


@record
class _Arm:
    """One arm's rows, with those of equal score as one group."""

    scores: Floats
    group: np.ndarray
    sizes: Floats
    sums: Floats

    @classmethod
    def of(cls, scores: Floats, outcome: Floats) -> "_Arm":
        distinct, group, sizes = np.unique(scores, return_inverse=True, return_counts=True)
        return cls(distinct, group, sizes.astype(np.float64), np.bincount(group, outcome).astype(np.float64))

    def nearest(self, scores: Floats, below: np.ndarray, above: np.ndarray) -> tuple[np.ndarray, Floats]:
        """Two groups for each score, and the weight that each of a group's rows gets. Ties share it."""
        sides = np.stack([below, above])
        groups = np.clip(sides, 0, len(self.scores) - 1)
        gaps = np.where(sides == groups, np.abs(self.scores[groups] - scores), np.inf)
        is_nearest = gaps <= gaps.min(axis=0) + 1e-12
        return groups, is_nearest / (is_nearest * self.sizes[groups]).sum(axis=0)

    def noise(self, outcome: Floats) -> Floats:
        """Half the squared gap to the nearest other rows of this arm."""
        groups, weights = self.nearest(self.scores[self.group], self.group - 1, self.group + 1)
        twins = self.sizes[self.group] - 1
        among_twins = (self.sums[self.group] - outcome) / np.maximum(twins, 1)
        neighbours = np.where(twins > 0, among_twins, (weights * self.sums[groups]).sum(axis=0))
        count = np.where(twins > 0, twins, ((weights > 0) * self.sizes[groups]).sum(axis=0))
        return np.asarray(count / (count + 1) * (outcome - neighbours) ** 2)


def _compare_arms(data: EstimationData, score: Floats) -> MethodResult:
    if data.part.weights is not None:
        raise AnswersAnotherQuestion(
            "A nearest neighbour is chosen whatever its sampling weight, so the matches would not represent the "
            "weighted population. ipw and subclassification take such weights."
        )
    exposed, outcome, target = data.exposure == 1, data.outcome, data.target
    if min(exposed.sum(), (~exposed).sum()) < 2:
        raise CannotFit("matching needs two rows in each arm.")
    # Rounded, so that equal covariates give equal scores.
    scores = np.round(logit(np.clip(score, 1e-15, 1 - 1e-15)), 10)
    matched, uses, squared_uses, noise = np.zeros((4, len(outcome)))
    for own in (exposed, ~exposed):
        arm = _Arm.of(scores[own], outcome[own])
        above = np.searchsorted(arm.scores, scores[~own])
        groups, weights = arm.nearest(scores[~own], above - 1, above)
        matched[~own] = (weights * arm.sums[groups]).sum(axis=0)
        uses[own], squared_uses[own] = (
            np.bincount(groups.ravel(), (each * target[~own]).ravel(), len(arm.scores))[arm.group]
            for each in (weights, weights**2)
        )
        noise[own] = arm.noise(outcome[own])
    effects = np.where(exposed, outcome - matched, matched - outcome)
    estimate = float(np.average(effects, weights=target))
    if data.part.clusters is not None:
        return data.result(estimate, data.error(_influence(data, scores, uses), 2), 2)
    # Without ties, the uses are whole numbers and the noise counts K² + K times, or K² - K outside the target.
    variance = target @ (effects - estimate) ** 2 + (uses**2 + 2 * target * uses - squared_uses) @ noise
    return data.result(estimate, float(np.sqrt(variance) / target.sum()), 2)


def _influence(data: EstimationData, scores: Floats, uses: Floats) -> Floats:
    """The estimator as a sum over rows, which clusters need, with a cubic in the score for each arm's mean."""
    powers, exposed = np.vander(scores - scores.mean(), 4)[:, :-1], data.exposure == 1
    treated, untreated = (MatrixFit(powers[own], data.outcome[own]).predict(powers) for own in (exposed, ~exposed))
    residuals, target = np.where(exposed, data.outcome - treated, untreated - data.outcome), data.target
    terms = target * (treated - untreated) + (target + uses) * residuals
    return np.asarray((terms - target * terms.sum() / target.sum()) / target.sum())


ESTIMATOR = Estimator(
    name="matching",
    title="Propensity matching",
    identify=by_recommended_set,
    estimate=partial(with_overlap, _compare_arms),
    remarks=comparison_of_arms,
    aims_at_one_arm=True,
)
