"""Weighting by the inverse probability of selection (Hernán, Hernández-Díaz and Robins 2004)."""

from dataclasses import replace

import numpy as np

from auditor.estimate.methods.learners import CLIP
from auditor.estimate.methods.selection_model import Selection, SelectionFit
from auditor.estimate.methods.study import Study
from auditor.results.numbers import MethodResult

_MOST_UNSEEN = 0.01


def ipsw(study: Study, selection: Selection) -> MethodResult:
    logit = SelectionFit(selection, "logit")
    weights = 1 / logit.chance[selection.places]
    effect = study.effect(study.family, weights=weights)
    shares = np.zeros(len(logit.chance))
    shares[selection.places] = effect.model.design.by_row(effect.shares)
    shares -= logit.shares @ ((shares * (1 - logit.chance)) @ logit.matrix)
    error = selection.sampling.standard_error(shares, selection.clusters, effect.model.rank)
    effective = float(weights.sum() ** 2 / (weights @ weights))
    result = study.result(
        effect.estimate, error, effect.model.rank, smallest_probability=float(logit.chance.min()), effective_n=effective
    )
    if (unseen := np.mean(logit.chance[selection.in_population] < CLIP)) > _MOST_UNSEEN:
        return replace(
            result,
            justified=False,
            why=f"Positivity fails: {unseen:.0%} of the population has less than a 1% chance of selection.",
        )
    return result
