"""A flexible function of the chance of selection, as a control (Das, Newey and Vella 2003)."""

import numpy as np
from scipy.special import ndtri

from auditor.estimators.shared.cross_fitting import CLIP, CrossFit, folds_for
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import EstimationData, Tuning
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import Identification, Inputs
from auditor.estimators.shared.population import with_selection
from auditor.estimators.shared.remarks import failed_resamples
from auditor.estimators.shared.selection_graph import by_exclusion
from auditor.estimators.shared.selection_model import Selection, mills_ratio
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats, Indices

_DEGREES = ("none", "linear", "quadratic", "cubic", "quartic")
_CUBIC = 3


def _identify(graph: GraphContext) -> Identification:
    return by_exclusion(graph, needs_exclusion=True, assumption="It also assumes additive errors.")


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data, selection = with_selection(context, inputs)
    tuning = context.tuning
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
        warnings=(),
        by_control_function=by_function,
        learners={"selection": learner},
        **details,
    )


def _powers(selection: Selection, folds: Indices, tuning: Tuning, only: str | None) -> tuple[Floats, str]:
    crossfit = CrossFit(selection.causes, selection.causes, folds, tuning, selection.weights)
    chance, learner = crossfit.predict(selection.selected, only=only)
    if selection.share:
        chance = chance / np.maximum(1 - chance, 1e-12) / selection.odds
    ratio = mills_ratio(ndtri(np.clip(chance[selection.places], CLIP, 1 - CLIP)))
    return np.vander(ratio, len(_DEGREES), increasing=True)[:, 1:], learner


ESTIMATOR = Estimator(
    name="control-function",
    title="Control function",
    identify=_identify,
    estimate=_estimate,
    remarks=failed_resamples,
)
