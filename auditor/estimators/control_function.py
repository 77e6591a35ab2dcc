"""A flexible function of the chance of selection, as a control (Das, Newey and Vella 2003)."""

import numpy as np
from scipy.special import ndtri

from auditor.estimators.estimation_data import EstimationData, Tuning
from auditor.estimators.heckman import mills_ratio
from auditor.estimators.learners import CLIP, CrossFit, folds_for
from auditor.estimators.selection_model import Selection
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats, Indices

_DEGREES = ("none", "linear", "quadratic", "cubic", "quartic")
_CUBIC = 3


def control_function(data: EstimationData, selection: Selection, tuning: Tuning) -> MethodResult:
    folds = folds_for(selection.selected, selection.clusters, tuning)
    powers, learner = _powers(selection, folds, tuning, None)
    effects = {name: data.effect("gaussian", powers[:, :degree]) for degree, name in enumerate(_DEGREES)}

    def again(resample: EstimationData, drawn: Selection, rows: Indices) -> float:
        # Copies of a row share its fold, or the learner would have seen the row that it predicts.
        return resample.effect("gaussian", _powers(drawn, folds[rows], tuning, learner)[0][:, :_CUBIC]).estimate

    error, details = selection.bootstrap(data, again, tuning)
    by_function = {name: effect.estimate for name, effect in effects.items()}
    chosen = effects[_DEGREES[_CUBIC]]
    return data.result(
        chosen.estimate,
        error,
        chosen.model.rank,
        by_control_function=by_function,
        learners={"selection": learner},
        **details,
    )


def _powers(selection: Selection, folds: Indices, tuning: Tuning, only: str | None) -> tuple[Floats, str]:
    chance, learner = CrossFit(selection.causes, selection.causes, folds, tuning).predict(selection.selected, only=only)
    if selection.share:
        chance = chance / np.maximum(1 - chance, 1e-12) / selection.odds
    ratio = mills_ratio(ndtri(np.clip(chance[selection.places], CLIP, 1 - CLIP)))
    return np.vander(ratio, len(_DEGREES), increasing=True)[:, 1:], learner
