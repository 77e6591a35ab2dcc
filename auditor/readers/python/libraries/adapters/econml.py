"""EconML. Both `X` and `W` are adjusted for, and only `T` has its effect estimated."""

from auditor.model.spec import ModelSpec, Traits
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.columns import fingerprint
from auditor.readers.python.libraries.estimators import EstimatorClass, nuisance_learner
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, meaning
from auditor.results.common import Estimand

_NUISANCE = """model_y model_t model_propensity model_regression models overall_model propensity_model model_T model_Y
    model_T_final model_Y_final propensity_model_final model_y_xw model_t_xw model_z_xw model_t_xwz model_tz_xw"""
# What shapes the effect as a function of X, and the settings of solvers and forests.
_HARMLESS = """n_splits n_crossfit_splits model_final final_models cate_models featurizer treatment_featurizer
    fit_cate_intercept multitask_model_final flexible_model_effect prel_cate_approach prel_cv prel_opt_reweighted
    opt_reweighted projection fit_cov_directly z_propensity cov_clip min_propensity trimming_threshold discrete_outcome
    discrete_treatment discrete_instrument categories cv mc_iters mc_agg random_state allow_missing
    linear_first_stages enable_federation use_ray ray_remote_func_options alpha n_alphas alpha_cov n_alphas_cov
    max_iter tol n_jobs dim bw drate n_estimators criterion max_depth min_samples_split min_samples_leaf
    min_weight_fraction_leaf min_var_fraction_leaf min_var_leaf_on_val max_features min_impurity_decrease
    max_samples min_balancedness_tol honest inference fit_intercept subforest_size verbose warm_start n_trees
    min_leaf_size subsample_ratio bootstrap lambda_reg global_residualization global_res_cv backend batch_size"""


_FOR_DOWHY = "outcome_names treatment_names feature_names confounder_names instrument_names"


@meaning(Reach.TERMS)
def _controls(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """A column may be both a modifier and a control."""
    held = {fingerprint(column) for column in spec.factors}
    return meanings.with_terms(spec, (each for each in arguments.columns(value) if fingerprint(each) not in held))


@meaning(Reach.TERMS)
def _modifiers(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """The effect may differ by these, and the script's figure is then an average."""
    return meanings.with_traits(meanings.terms.effect(spec, value, arguments), estimand="ate")


def _estimator(fit: str = "Y T X W", positional: str = "", estimand: Estimand | None = None) -> EstimatorClass:
    learners = dict.fromkeys(_NUISANCE.split(), nuisance_learner)
    return EstimatorClass(
        Signature(positional, learners, harmless=_HARMLESS),
        Signature(
            fit,
            harmless=f"sample_var cache_values inference {_FOR_DOWHY}",
            Y=meanings.response,
            y=meanings.response,
            T=meanings.treatments,
            X=_modifiers,
            W=_controls,
            Z=meanings.instruments,
            sample_weight=meanings.weights,
            freq_weight=meanings.weights,
            groups=meanings.clusters,
        ),
        Traits(estimand=estimand),
        harmless_methods="tune",
        aliases="dowhy",
    )


_USUAL = """DML LinearDML SparseLinearDML NonParamDML CausalForestDML DRLearner LinearDRLearner SparseLinearDRLearner
    ForestDRLearner TLearner SLearner XLearner DomainAdaptationLearner DMLOrthoForest DROrthoForest"""
# Their names before release 0.9.
_EARLIER = " ".join(f"{kind}DMLCateEstimator" for kind in ("", "Linear", "SparseLinear", "NonParam", "Forest"))
_INSTRUMENTED = """OrthoIV DMLIV NonParamDMLIV DRIV LinearDRIV SparseLinearDRIV ForestDRIV IntentToTreatDRIV
    LinearIntentToTreatDRIV"""
_KERNEL = """model_y model_t discrete_outcome discrete_treatment treatment_featurizer categories fit_cate_intercept
    dim bw cv mc_iters mc_agg random_state allow_missing use_ray ray_remote_func_options"""

ADAPTER = Adapter(
    fits={
        **dict.fromkeys(f"{_USUAL} {_EARLIER}".split(), _estimator()),
        **dict.fromkeys((name for name in _USUAL.split() if "DR" in name), _estimator(estimand="ate")),
        **dict.fromkeys(_INSTRUMENTED.split(), _estimator("Y T Z X W")),
        "KernelDML": _estimator("Y T X W", _KERNEL),
        **dict.fromkeys(("CausalForest", "CausalIVForest"), _estimator("X T y", "n_estimators")),
    },
    harmless="cate_interpreter inference utilities data validate score",
)
