"""The posterior over pairs of a linear model of the outcome and one of the exposure, each weighted by its BIC."""

import math
from collections import Counter
from functools import cached_property

import numpy as np
from scipy.special import softmax

from auditor.estimators.shared.estimation_data import EstimationData, Tuning
from auditor.estimators.shared.subsets import SubsetFits, Subsets
from auditor.records import record
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats

MAX_EXACT = 15
_STEPS = 50_000


@record
class Posterior:
    """Over the outcome's models."""

    members: np.ndarray
    """Whether each variable is in each model."""
    weights: Floats
    fits: SubsetFits
    in_exposure_model: Floats
    chain_gap: float | None = None

    @property
    def estimate(self) -> float:
        """The posterior mean of the effect."""
        return float(self.weights @ self.fits.estimate)


class ModelAveraging:
    """Posteriors over the subsets of the candidates: exact up to `MAX_EXACT` of them, and sampled beyond."""

    def __init__(self, data: EstimationData, tuning: Tuning) -> None:
        self.data, self._tuning, self._subsets = data, tuning, Subsets(data)
        self._count = len(self._subsets.variables)
        self._posteriors: dict[float, Posterior] = {}

    def by_name(self, values: Floats) -> dict[str, float]:
        """One value for each candidate, under its name."""
        return dict(sorted(zip(self._subsets.variables, map(float, values), strict=True)))

    def result(self, posterior: Posterior, **details: object) -> MethodResult:
        """The posterior mean, with an error that counts the spread between the models."""
        data, fits, estimate = self.data, posterior.fits, posterior.estimate
        variance = posterior.weights @ (self._design_effect * fits.variance + (fits.estimate - estimate) ** 2)
        warnings = data.linear_notes
        if posterior.chain_gap and posterior.chain_gap > math.sqrt(variance) / 2:
            warnings.append("The two chains disagree by more than half a standard error.")
        inclusion = self.by_name(posterior.weights @ posterior.members)
        rank = 2 + round(sum(inclusion.values()))
        return data.result(
            estimate, math.sqrt(variance), rank, warnings, inclusion=inclusion, chain_gap=posterior.chain_gap, **details
        )

    @cached_property
    def _design_effect(self) -> float:
        """How much clusters and weights inflate the classical variance, in the model with every candidate."""
        data = self.data
        if data.part.clusters is None and data.part.weights is None:
            return 1
        full = data.regress(np.column_stack([data.exposure, data.controls.matrix]), data.outcome)
        model = full.model
        classical = model.bread.dense[1, 1] * model.residual_squares / (data.part.size - model.rank)
        return float(data.error(full.influence[:, 1], model.rank) ** 2 / classical)

    def posterior(self, omega: float) -> Posterior:
        """With prior odds of `omega` that a variable of the exposure's model is in the outcome's too."""
        if omega not in self._posteriors:
            self._posteriors[omega] = self._exact(omega) if self._count <= MAX_EXACT else self._sampled(omega)
        return self._posteriors[omega]

    @cached_property
    def _every(self) -> tuple[SubsetFits, np.ndarray]:
        return self._subsets.every(), np.arange(2**self._count)[:, None] >> np.arange(self._count) & 1

    def _exact(self, omega: float) -> Posterior:
        fits, members = self._every
        weights = softmax(fits.outcome_score + _summed_over_partners(fits.exposure_score, omega))
        # Seen from the exposure's model, it is leaving a variable out of the other one that costs.
        of_exposure = softmax(fits.exposure_score + _summed_over_partners(fits.outcome_score[::-1], omega)[::-1])
        return Posterior(members, weights, fits, of_exposure @ members)

    def _sampled(self, omega: float) -> Posterior:
        chains = [self._chain(omega, np.random.default_rng([self._tuning.seed, chain])) for chain in range(2)]
        first, second = (self._from_visits(*chain) for chain in chains)
        both = self._from_visits(chains[0][0] + chains[1][0], chains[0][1] + chains[1][1])
        return Posterior(
            both.members, both.weights, both.fits, both.in_exposure_model, abs(first.estimate - second.estimate)
        )

    def _chain(self, omega: float, random: np.random.Generator) -> tuple[Counter[int], Counter[int]]:
        """MC3 (Madigan and York 1995): how often each outcome model and each exposure model is visited."""
        fit, cost = self._subsets.one, math.log(omega)
        outcome = exposure = 2**self._count - 1
        score = fit(outcome)[0] + fit(exposure)[1]
        moves = (
            random.integers(self._count, size=_STEPS),
            random.integers(3, size=_STEPS),
            np.log(random.random(_STEPS)),
        )
        states = []
        for bit, kind, luck in zip(*(each.tolist() for each in moves), strict=True):
            new_outcome, new_exposure = outcome ^ (kind != 1) << bit, exposure ^ (kind != 0) << bit
            left_out = (new_exposure & ~new_outcome).bit_count()
            if not (left_out and math.isinf(cost)):
                new_score = fit(new_outcome)[0] + fit(new_exposure)[1] - (left_out and left_out * cost)
                if luck < new_score - score:
                    outcome, exposure, score = new_outcome, new_exposure, new_score
            states.append((outcome, exposure))
        outcomes, exposures = zip(*states[_STEPS // 10 :], strict=True)
        return Counter(outcomes), Counter(exposures)

    def _from_visits(self, outcomes: Counter[int], exposures: Counter[int]) -> Posterior:
        def members(visits: Counter[int]) -> np.ndarray:
            return np.array([[subset >> bit & 1 for bit in range(self._count)] for subset in visits])

        def shares(visits: Counter[int]) -> Floats:
            return np.asarray(np.array(list(visits.values())) / visits.total())

        fits = SubsetFits(*np.array([self._subsets.one(subset) for subset in outcomes]).T)
        return Posterior(members(outcomes), shares(outcomes), fits, shares(exposures) @ members(exposures))


def _summed_over_partners(scores: Floats, omega: float) -> Floats:
    """For each subset a, the log of the sum over b of exp(score of b) / omega ** |b less a|."""
    for bit in range(len(scores).bit_length() - 1):
        without, within = scores.reshape(-1, 2, 2**bit).transpose(1, 0, 2)
        pairs = np.logaddexp(without, within - math.log(omega)), np.logaddexp(without, within)
        scores = np.stack(pairs, axis=1).ravel()
    return scores
