"""Weighting by the inverse probability of selection (Hernán, Hernández-Díaz and Robins 2004)."""

from dataclasses import replace

import numpy as np

from auditor.estimators.estimation_data import EstimationData
from auditor.estimators.learners import CLIP
from auditor.estimators.selection_model import Selection, SelectionFit
from auditor.results.numbers import MethodResult

_MAX_UNSEEN = 0.01


def ipsw(data: EstimationData, selection: Selection) -> MethodResult:
    logit = SelectionFit(selection, "logit")
    weights = 1 / logit.chance[selection.places]
    effect = data.effect(data.family, weights=weights)
    influence = np.zeros(len(logit.chance))
    influence[selection.places] = effect.model.design.by_row(effect.influence)
    influence -= logit.influence @ ((influence * (1 - logit.chance)) @ logit.matrix)
    error = selection.sampling.standard_error(influence, selection.clusters, effect.model.rank)
    effective = float(weights.sum() ** 2 / (weights @ weights))
    result = data.result(
        effect.estimate, error, effect.model.rank, smallest_probability=float(logit.chance.min()), effective_n=effective
    )
    if (unseen := np.mean(logit.chance[selection.in_population] < CLIP)) > _MAX_UNSEEN:
        return replace(
            result,
            justified=False,
            why=f"Positivity fails: {unseen:.0%} of the population has less than a 1% chance of selection.",
        )
    return result
