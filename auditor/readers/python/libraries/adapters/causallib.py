"""causallib. Its estimators wrap scikit-learn's, and are given the covariates, the treatment and the outcome."""

from dataclasses import replace
from typing import Any

from auditor.model.lineage import ColumnState, Derived, Dummy, Kind, Unknown, Unreadable
from auditor.model.spec import ModelSpec, Traits
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import record_fit
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Instance, Output, Value
from auditor.readers.python.libraries import meanings, propensity
from auditor.readers.python.libraries.adapter import Adapter, not_a_fit
from auditor.readers.python.libraries.estimators import Estimator, models_of, nuisance_learner
from auditor.readers.python.libraries.predictions import Form, predictions
from auditor.readers.python.libraries.procedures import CONSTRUCTOR, Procedure, ProcedureClass
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, Signature, meaning, unread

_SCORE, _WEIGHTS = "score", "weights"
_DATA = {"y": meanings.response, "a": meanings.treatments, "X": meanings.terms}
_RESULTS = "estimate_effect estimate_individual_outcome estimate_individual_effect evaluate_fit evaluate_balancing"
_MATCHES = "match matches_to_weights get_covariates_of_matches"
_CLIPPING = "clip_min clip_max use_stabilized"


def _treatment_model(weighting: Procedure, given: Arguments) -> ModelSpec:
    """What the learner makes of these covariates and this treatment."""
    learner = weighting.step(CONSTRUCTOR).raw("learner")
    data = Arguments(given.call, {"X": given.raw("X"), "y": given.raw("a")})
    if isinstance(learner, Estimator | Unknown):
        return models_of(learner, data)[0]
    raise Unreadable("has a learner that is not read")


def _fit_scores(weighting: Procedure, call: Call) -> Procedure:
    model = call.evaluator.attempt(call, _treatment_model, weighting, weighting.step("fit"))
    model = ModelSpec(call.site, weighting.name, unknown=model) if isinstance(model, Unknown) else model
    weighting.keep(_SCORE, record_fit(model, call), call)
    return weighting


def _fitted(weighting: Procedure) -> ModelSpec:
    if weighting.doubt or not isinstance(model := weighting.kept(_SCORE), ModelSpec):
        raise Unreadable(weighting.doubt or "uses weights whose fit was not seen")
    return model


def _scores(weighting: Procedure, call: Call) -> Value:
    form = Form.PROBABILITIES if call.name.endswith("matrix") else Form.MEAN
    if form is Form.MEAN and call.name == "compute_propensity" and call.get(2, "treatment_values") not in (None, 1):
        raise call.not_understood()
    rows, learned = as_state(call.raw(0, "X"), call), as_state(weighting.step("fit").raw("X"), call)
    return predictions(_fitted(weighting), rows, call, form, keeps_labels=True, fitted_on=learned)


def _weights(weighting: Procedure, call: Call) -> Value:
    if call.get(2, "treatment_values") is not None:
        raise call.not_understood()
    target = "overlap" if weighting.name == "OverlapWeights" else "population"
    weights = as_state(propensity.balancing_weights(call.raw(1, "a"), _scores(weighting, call), call, target), call)
    weighting.keep(_WEIGHTS, weights, call)
    return Frame(weights)


def _by_weights(spec: ModelSpec, arguments: Arguments) -> ModelSpec:
    """The score's terms are taken on the rows of the estimate, and its model answers for those that it learned from."""
    weighting = arguments.data.procedure
    assert isinstance(weighting, Procedure)
    fitted, model = _fitted(weighting), _treatment_model(weighting, arguments)
    if fitted.response and model.response:
        filters = (*fitted.filters, *model.response.filters)
        model = replace(model, response=replace(model.response, filters=filters, unknown=fitted.first_unknown))
    return propensity.with_propensity(spec, replace(model, identity=fitted.identity, site=fitted.site))


@meaning(Reach.TERMS)
def _own_weights(spec: ModelSpec, weights: Value, arguments: Arguments) -> ModelSpec:
    weighting = arguments.data.procedure
    assert isinstance(weighting, Procedure)
    if as_state(weights, arguments.call).only != getattr(weighting.kept(_WEIGHTS), "only", None):
        raise Unreadable("is given other weights than its own")
    return spec


def _weighting(positional: str) -> ProcedureClass:
    estimate = Signature(
        "X a y w treatment_values",
        harmless="treatment_values",
        consulted="X",
        y=meanings.response,
        a=meanings.treatments,
        w=_own_weights,
    )
    return ProcedureClass(
        Signature(positional, consulted="learner", harmless=f"{_CLIPPING} verbose truncate_eps"),
        {"estimate_population_outcome": estimate},
        {"fit": Signature("X a y", consulted="X a", harmless="y")},
        has_data=False,
        finish=_by_weights,
        methods={
            "fit": _fit_scores,
            "compute_weights": _weights,
            **dict.fromkeys(("compute_propensity", "compute_propensity_matrix"), _scores),
        },
        harmless=f"{_RESULTS} {_CLIPPING} compute_weight_matrix",
    )


@meaning(Reach.ROWS)
def _inner(spec: ModelSpec, model: Value, arguments: Arguments) -> ModelSpec:
    """One of the estimators that this one is made of."""
    if not isinstance(model, Procedure):
        return nuisance_learner.effect(spec, model, arguments)
    if model.doubt:
        raise Unreadable(model.doubt)
    if model.name == "MarginalOutcomeEstimator":
        raise Unreadable("has a part that adjusts for nothing")
    return nuisance_learner.effect(spec, model.step(CONSTRUCTOR).raw("learner"), arguments)


def _two_models(spec: ModelSpec, arguments: Arguments) -> ModelSpec:
    """Each of the two models may be given only some of the covariates."""
    made = arguments.data.steps[CONSTRUCTOR]
    of_outcome, of_treatment = made.get("outcome_covariates"), made.get("weight_covariates")
    is_robust = made.raw("treatment_model") is None
    of_treatment = of_treatment if is_robust else made.get("treatment_covariates")
    if of_outcome is None and of_treatment is None:
        return spec
    first, second = (
        arguments.columns(arguments.raw("X") if names is None else ops.item(arguments.raw("X"), names, made.call))
        for names in (of_outcome, of_treatment)
    )
    spec = meanings.with_terms(propensity.treatments_alone(spec), first)
    spec = replace(spec, propensity=propensity.model_of_treatment(spec, second, Traits()))
    # Residuals on residuals are right only if the treatment's model is.
    return spec if is_robust else propensity.adjusting_only(spec, second)


def _direct(positional: str, fit: str, harmless: str = "", **parts: Meaning) -> ProcedureClass:
    """An estimator whose `fit` is given the outcome."""
    names = positional.split()
    covariates = " ".join(name for name in names if name.endswith("covariates"))
    meant = {name: _inner for name in names if name.endswith("_model")} | parts
    return ProcedureClass(
        Signature(positional, meant, consulted=covariates, harmless=f"{positional} {harmless}"),
        {"fit": Signature(f"X a y {fit}", _DATA, harmless=fit, sample_weight=meanings.weights)},
        has_data=False,
        finish=_two_models,
        harmless=f"{_RESULTS} {harmless} estimate_population_outcome {_MATCHES}",
    )


@meaning(Reach.ROWS)
def _on_scores(spec: ModelSpec, transformer: Value, arguments: Arguments) -> ModelSpec:
    if not isinstance(transformer, Procedure):
        raise Unreadable("matches on what a transformer makes, which is not read")
    return propensity.sole_learner.effect(spec, transformer.step(CONSTRUCTOR).raw("learner"), arguments)


_NHEFS = Signature("raw restrict augment onehot", consulted="raw restrict augment onehot")
_NHEFS_LEVELS = {"active": (0, 1, 2), "education": (1, 2, 3, 4, 5), "exercise": (0, 1, 2)}
_NHEFS_SQUARED = ("age", "wt71", "smokeintensity", "smokeyrs")


def _load_nhefs(call: Call) -> Value:
    """Its parts go by the names that they have in the study's table."""
    given, table = _NHEFS.checked(call), as_state(not_a_fit(call), call)
    if given.setting("raw"):
        return Frame(table), Output()
    features = table.select(sorted({*_NHEFS_LEVELS, *_NHEFS_SQUARED, "race", "sex"}), call.site)
    columns = dict(features.columns)
    for name, levels in _NHEFS_LEVELS.items() if given.setting("onehot", True) else ():
        whole, labels = columns.pop(name).lineage, (f"{name}_{level}" for level in levels[1:])
        columns |= {label: ColumnState(Dummy(whole, label, len(levels))) for label in labels}
    for name in _NHEFS_SQUARED if given.setting("augment", True) else ():
        columns[f"{name}^2"] = ColumnState(Derived(Kind.ONE_TO_ONE, (columns[name].lineage,)))
    treatment, outcome = (Frame(table.column(name, call.site)) for name in ("qsmk", "wt82_71"))
    return Instance(
        {"X": Frame(replace(features, columns=columns)), "a": treatment, "y": outcome, "descriptors": Output()}
    )


_ROBUST = "outcome_model weight_model outcome_covariates weight_covariates"
_MATCHING = "caliper with_replacement n_neighbors matching_mode metric knn_backend estimate_observed_outcome"
_REFITS = "refit_weight_model"
_LEARNER: dict[str, Any] = {"learner": propensity.sole_learner}

ADAPTER = Adapter(
    fits={
        "IPW": _weighting(f"learner {_CLIPPING} verbose"),
        "OverlapWeights": _weighting("learner use_stabilized"),
        "Standardization": _direct("learner encode_treatment predict_proba", "sample_weight", **_LEARNER),
        "StratifiedStandardization": _direct("learner treatment_values predict_proba", "sample_weight", **_LEARNER),
        "Matching": _direct(
            f"propensity_transform {_MATCHING}", "sample_weight", _MATCHING, propensity_transform=_on_scores
        ),
        "PropensityMatching": _direct("learner", "sample_weight", _MATCHING, **_LEARNER),
        # The second name of each is from before release 0.8.
        **dict.fromkeys(("AIPW", "DoublyRobustVanilla"), _direct(f"{_ROBUST} overlap_weighting", _REFITS)),
        **dict.fromkeys(
            ("PropensityFeatureStandardization", "DoublyRobustIpFeature"), _direct(f"{_ROBUST} feature_type", _REFITS)
        ),
        **dict.fromkeys(("WeightedStandardization", "DoublyRobustJoffe"), _direct(_ROBUST, _REFITS)),
        "TMLE": _direct(f"{_ROBUST} reduced importance_sampling glm_fit_kwargs", _REFITS),
        "XLearner": _direct(
            "outcome_model effect_model treatment_model predict_proba effect_types", "sample_weight predict_proba"
        ),
        "RLearner": _direct(
            """effect_model outcome_model treatment_model outcome_covariates treatment_covariates effect_covariates
                n_splits refit caliper non_parametric""",
            "caliper",
        ),
        "MarginalOutcomeEstimator": ProcedureClass(
            Signature("learner use_stabilized", harmless="learner use_stabilized"),
            {
                "estimate_population_outcome": Signature(
                    "X a y w treatment_values",
                    harmless="X treatment_values",
                    y=meanings.response,
                    a=meanings.treatments,
                    w=unread(Reach.TERMS, "is given weights that are not tied to it"),
                )
            },
            {"fit": Signature("X a y", harmless="X a y")},
            has_data=False,
            harmless=_RESULTS,
        ),
    },
    helpers={
        "load_nhefs": _load_nhefs,
        "PropensityTransformer": ProcedureClass(
            Signature("learner include_covariates", consulted="learner", harmless="include_covariates"), {}
        ),
    },
    harmless="datasets evaluation metrics utils simulation",
)
