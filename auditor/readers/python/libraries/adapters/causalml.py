"""CausalML. Its learners adjust for `X`. Some of them rest on the scores `p`, which they fit unless given them."""

from dataclasses import replace

from auditor.model.lineage import Unreadable
from auditor.model.spec import ModelSpec, Traits
from auditor.readers.python.frames.frame import as_state
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import meanings, propensity
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.estimators import EstimatorClass, nuisance_learner
from auditor.readers.python.libraries.matching import matched_rows
from auditor.readers.python.libraries.procedures import Procedure, ProcedureClass
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, Signature, meaning

_DATA = {"y": meanings.response, "treatment": meanings.treatments, "X": meanings.terms}
_SETTINGS = """ate_alpha control_name random_state n_fold cv cv_n_jobs p_clip_bounds early_stopping test_size
    early_stopping_rounds effect_learner_objective effect_learner_n_estimators xgb_kwargs outcome_xgb_kwargs
    effect_xgb_kwargs"""
# The keywords that some classes pass on to XGBoost or to a network, and those of the trees.
_OF_LEARNERS = """n_estimators max_depth learning_rate subsample colsample_bytree min_child_weight n_jobs verbosity
    hidden_layer_sizes learning_rate_init max_iter activation solver alpha criterion splitter min_samples_split
    min_samples_leaf min_weight_fraction_leaf max_features max_leaf_nodes min_impurity_decrease ccp_alpha
    groups_penalty min_group_samples groups_cnt groups_cnt_mode bootstrap oob_score verbose warm_start max_samples
    min_samples_treatment n_reg early_stopping_eval_diff_scale evaluationFunction normalization honesty
    estimation_sample_size prune_fraction min_gain prune_rule joblib_prefer cv_folds node_pvalues
    honesty_prune_leaves"""
_OF_ESTIMATES = """return_ci bootstrap_ci n_bootstraps bootstrap_size return_components verbose pretrain seed n_jobs
    store_bootstraps random_state check_input prepare_data X_val treatment_val y_val"""


def _given_scores(spec: ModelSpec, scores: Value, arguments: Arguments) -> ModelSpec | None:
    if isinstance(scores, dict) and len(scores) == 1:
        (scores,) = scores.values()
    model = None if isinstance(scores, dict) else propensity.model_behind(scores, arguments)
    return propensity.with_propensity(spec, model) if model else None


@meaning(Reach.ROWS)
def _second_chance(spec: ModelSpec, scores: Value, arguments: Arguments) -> ModelSpec:
    """A doubly robust estimate is right if its model of the outcome is, wherever the scores come from."""
    return _given_scores(spec, scores, arguments) or spec


@meaning(Reach.ROWS)
def _taken_out(spec: ModelSpec, scores: Value, arguments: Arguments) -> ModelSpec:
    """A fit on residuals is right only if the scores are."""
    scored = _given_scores(spec, scores, arguments)
    if scored is None or scored.propensity is None:
        raise Unreadable("rests on scores that come from no model in the file")
    return propensity.adjusting_only(scored, scored.propensity.factors)


def _learner(positional: str, scores: Meaning | None = None, fit: str = "p", sole: bool = False) -> ProcedureClass:
    """Without a meaning for the scores, they are ignored or only blend two estimates of the same effect."""
    check = propensity.sole_learner if sole else nuisance_learner
    learners = {
        name: check if "outcome" in name or "effect" not in name else nuisance_learner
        for name in positional.split()
        if name.endswith("learner")
    }
    meant = {**_DATA, "sample_weight": meanings.weights, **({"p": scores} if scores else {})}
    estimate = Signature(f"X treatment y {fit}", meant, harmless=f"p {_OF_ESTIMATES}", segment=meanings.strata)
    return ProcedureClass(
        Signature(positional, learners, harmless=f"{_SETTINGS} {_OF_LEARNERS}"),
        dict.fromkeys(("fit", "fit_predict", "estimate_ate"), estimate),
        has_data=False,
        harmless="predict predict_proba_by_group get_importance get_shap_values get_params save calculate_error apply",
    )


def _family(letter: str, learner: ProcedureClass) -> dict[str, ProcedureClass]:
    return {f"Base{letter}{kind}": learner for kind in ("Learner", "Regressor", "Classifier")}


_BY_ARM = "control_outcome_learner treatment_outcome_learner"
_BY_ARMS_EFFECT = f"{_BY_ARM} control_effect_learner treatment_effect_learner"
_WEIGHTED = "p sample_weight"
_LEARNERS = {
    **_family("S", _learner("learner ate_alpha control_name", sole=True)),
    **_family("T", _learner("learner control_learner treatment_learner ate_alpha control_name", sole=True)),
    **_family("X", _learner(f"learner {_BY_ARMS_EFFECT} ate_alpha control_name", sole=True)),
    "BaseXClassifier": _learner(f"outcome_learner effect_learner {_BY_ARMS_EFFECT}", sole=True),
    **_family("R", _learner("learner outcome_learner effect_learner propensity_learner", _taken_out, _WEIGHTED)),
    "BaseRClassifier": _learner("outcome_learner effect_learner propensity_learner", _taken_out, _WEIGHTED),
    **_family("DR", _learner(f"learner {_BY_ARM} treatment_effect_learner", _second_chance)),
    "LRSRegressor": replace(_learner("ate_alpha control_name"), traits=Traits("gaussian", linear=True), estimand=None),
    **dict.fromkeys(("XGBTRegressor", "XGBTClassifier", "MLPTRegressor"), _learner("ate_alpha control_name")),
    "XGBRRegressor": _learner("early_stopping test_size", _taken_out, _WEIGHTED),
    "XGBRClassifier": _learner("propensity_learner", _taken_out, _WEIGHTED),
    "XGBDRRegressor": _learner("ate_alpha control_name", _second_chance),
    "TMLELearner": _learner("learner ate_alpha control_name cv", _second_chance, "p segment return_ci"),
    "CausalTreeRegressor": _learner("", fit=""),
    "CausalRandomForestRegressor": _learner("n_estimators", fit=""),
    "UpliftTreeClassifier": _learner("control_name max_features max_depth", fit=""),
    "UpliftRandomForestClassifier": _learner("control_name n_estimators max_features", fit=""),
    "IVRegressor": ProcedureClass(
        Signature(),
        {"fit": Signature("X treatment y w", _DATA, w=meanings.instruments)},
        traits=Traits("gaussian", linear=True),
        has_data=False,
        harmless="predict",
    ),
}


def _propensity_model(traits: Traits, positional: str = "clip_bounds calibrate") -> EstimatorClass:
    harmless = f"{positional} {_SETTINGS} {_OF_LEARNERS} Cs l1_ratios penalty tol"
    fit = Signature("X y", harmless="stop_val_size early_stopping_rounds", y=meanings.response, X=meanings.terms)
    return EstimatorClass(Signature(positional, harmless=harmless), fit, traits)


# Its logistic regression is an elastic net too.
_ELASTIC_NET = _propensity_model(Traits("binomial", linear=True, penalised=True))
_SCORES = Signature("X treatment p_model", consulted="X treatment p_model", harmless="calibrate_p clip_bounds")


def _compute_scores(call: Call) -> Value:
    given = _SCORES.checked(call)
    model = given.raw("p_model") or _ELASTIC_NET(replace(call.given(), name="ElasticNetPropensityModel"))
    return ops.call_method(model, "fit_predict", call.given(given.raw("X"), given.raw("treatment"))), model


_MATCH = Signature("data treatment_col score_cols groupby_col", consulted="data treatment_col score_cols groupby_col")


def _match(matcher: Procedure, call: Call) -> Value:
    given = _MATCH.checked(call)
    table = as_state(given.raw("data"), call)
    names = [*call.given(given.get("score_cols")).names(0), *call.given(given.get("groupby_col")).names(0)]
    treatment, *keys = (table.column(name, call.site) for name in (given.get("treatment_col"), *names))
    return matched_rows(table, treatment, keys, call)


_MATCHER = "caliper replace ratio shuffle treatment_to_control random_state n_jobs"

ADAPTER = Adapter(
    fits={
        **_LEARNERS,
        **dict.fromkeys(("ElasticNetPropensityModel", "LogisticRegressionPropensityModel"), _ELASTIC_NET),
        "GradientBoostedPropensityModel": _propensity_model(Traits(), "early_stop clip_bounds calibrate"),
        "compute_propensity_score": _compute_scores,
    },
    helpers={
        "NearestNeighborMatch": ProcedureClass(
            Signature(_MATCHER, harmless=_MATCHER),
            {},
            has_data=False,
            methods=dict.fromkeys(("match", "match_by_group"), _match),
        )
    },
    harmless="dataset metrics create_table_one smd uplift_tree_plot uplift_tree_string plot",
)
