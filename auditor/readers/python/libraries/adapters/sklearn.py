"""scikit-learn. Its parameters mean the same in every class, so one list holds those that are harmless."""

from dataclasses import replace
from typing import Any

from auditor.model.lineage import Kind
from auditor.model.recipe import Step, blocked
from auditor.model.spec import ModelSpec, Ridge, Traits
from auditor.readers.python.frames.frame import Frame, as_state, for_replay
from auditor.readers.python.frames.rows import keep_rows, selection
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import receives_data
from auditor.readers.python.interpreter.operations import Call, Handler
from auditor.readers.python.interpreter.values import Library, Value
from auditor.readers.python.libraries import composites, meanings, transformers
from auditor.readers.python.libraries.adapter import Adapter, deferred, unlisted_call
from auditor.readers.python.libraries.estimators import (
    Estimator,
    EstimatorClass,
    cloned,
    features,
    fit,
    form_of,
    models_of,
)
from auditor.readers.python.libraries.meanings import is_zero, with_traits
from auditor.readers.python.libraries.models import fitted_quantity
from auditor.readers.python.libraries.predictions import predictions
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, Signature, meaning, unread
from auditor.readers.python.libraries.splitters import resample, splitters
from auditor.readers.python.libraries.transformers import Transform, each_column

# Settings of solvers, trees, kernels and searches, and the strength of penalties that drop nothing.
_HARMLESS = """
    C Cs activation algorithm alpha alpha_1 alpha_2 alpha_init alpha_per_target alphas average batch_size beta_1 beta_2
    bootstrap break_ties cache_size ccp_alpha class_prior coef0 compute_score constant copy copy_X copy_X_train
    covariance_estimator criterion cv decision_function_shape degree dual early_stopping eps epsilon eta0 fit_path
    fit_prior force_alpha gamma gcv_mode hidden_layer_sizes interaction_cst intercept_scaling jitter kernel
    kernel_params l2_regularization lambda_1 lambda_2 lambda_init leaf_size learning_rate learning_rate_init link loss
    max_bins max_depth max_features max_fun max_iter max_iter_predict max_leaf_nodes max_n_alphas max_samples
    max_subpopulation metric metric_params min_categories min_impurity_decrease min_samples_leaf min_samples_split
    min_weight_fraction_leaf momentum monotonic_cst multi_class n_alphas n_components n_estimators n_iter
    n_iter_no_change n_jobs n_neighbors n_nonzero_coefs n_restarts_optimizer n_subsamples n_targets nesterovs_momentum
    noise_variance norm normalize normalize_y nu oob_score optimizer outlier_label p power power_t precompute priors
    probability quantile radius random_state refit reg_param scale scoring selection shrinkage shrinking shuffle solver
    solver_options splitter store_covariance store_cv_results store_cv_values strategy subsample threshold_lambda tol
    use_legacy_attributes validation_fraction var_smoothing verbose warm_start weights
    increasing out_of_bounds y_max y_min
"""
_OF_COMPOSITES = """memory verbose n_jobs cv random_state scoring refit pre_dispatch error_score return_train_score
    n_iter factor resource max_resources min_resources aggressive_elimination n_candidates n_estimators
    learning_rate loss max_samples bootstrap oob_score warm_start algorithm weights voting flatten_transform
    final_estimator passthrough stack_method method ensemble check_inverse inverse_func code_size threshold
    thresholds pos_label response_method store_cv_results min_samples residual_threshold max_trials max_skips
    stop_n_inliers stop_score stop_probability"""


@meaning(Reach.ROWS)
def _positive(spec: ModelSpec, is_wanted: Value, arguments: Arguments) -> ModelSpec:
    """A slope that would be negative is set to zero, which drops its term as a lasso would."""
    return with_traits(spec, penalised=True, refittable=False) if arguments.plain(is_wanted) else spec


@meaning(Reach.ROWS)
def _no_l1_at_zero(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    return with_traits(spec, penalised=False) if is_zero(value) else spec


@meaning(Reach.ROWS)
def _penalty(spec: ModelSpec, name: Value, arguments: Arguments) -> ModelSpec:
    name, ratio = arguments.plain(name), arguments.raw("l1_ratio", arguments.raw("l1_ratios"))
    is_l1 = name == "l1" or (name == "elasticnet" and not is_zero(ratio))
    return with_traits(spec, penalised=True) if is_l1 else spec


@meaning(Reach.ROWS)
def _share_of_features(spec: ModelSpec, share: Value, arguments: Arguments) -> ModelSpec:
    """Each member of the ensemble goes without some features, and so the average is confounded."""
    is_all = arguments.plain(share) is False or (isinstance(share, float) and share == 1)
    return spec if is_all else with_traits(spec, penalised=True)


@meaning(Reach.TERMS)
def _unused(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    return spec


def _fit(positional: str = "sample_weight", matrix: Meaning = features) -> Signature:
    return Signature(
        f"X y {positional}",
        harmless="check_input copy_X Xy monitor coef_init intercept_init classes X_val y_val sample_weight_val",
        y=meanings.response,
        X=matrix,
        sample_weight=meanings.weights,
    )


_FIT, _FIT_FROM_A_START = _fit(), _fit("coef_init intercept_init sample_weight")
_LINEAR, _SPARSE, _FLEXIBLE = Traits(linear=True), Traits(linear=True, penalised=True), Traits()
_SHARED = {
    "fit_intercept": meanings.intercept,
    "positive": _positive,
    "class_weight": meanings.class_weights,
    "categorical_features": meanings.categorical_terms,
    "init": unread(Reach.ROWS, "starts from another estimator"),
}


def _learners(
    traits: Traits,
    *,
    regressors: str = "",
    classifiers: str = "",
    positional: str = "",
    fit: Signature = _FIT,
    consulted: str = "",
    **own: Meaning,
) -> dict[str, EstimatorClass]:
    signature = Signature(positional, own | _SHARED, harmless=_HARMLESS, consulted=consulted)
    return {
        name: EstimatorClass(signature, fit, traits, classifies=name in classifiers.split())
        for name in f"{regressors} {classifiers}".split()
    }


_LASSO: dict[str, Any] = {"alpha": _no_l1_at_zero, "l1_ratio": _no_l1_at_zero}
_BY_PENALTY: dict[str, Any] = {"penalty": _penalty, "consulted": "l1_ratio"}
_LOGISTIC: dict[str, Any] = {"penalty": _penalty, "l1_ratio": meanings.l1_strength}
_PROJECTS = _learners(_SPARSE, regressors="PLSRegression PLSCanonical CCA", positional="n_components", fit=_fit(""))
_LEARNERS = {
    **_learners(Traits("gaussian", linear=True, refittable=True), regressors="LinearRegression"),
    **_learners(Traits("poisson", linear=True), regressors="PoissonRegressor"),
    **_learners(_LINEAR, regressors="Ridge", classifiers="RidgeClassifier", positional="alpha"),
    **_learners(_LINEAR, regressors="RidgeCV", classifiers="RidgeClassifierCV", positional="alphas"),
    **_learners(_LINEAR, regressors="BayesianRidge HuberRegressor GammaRegressor TweedieRegressor LinearSVR"),
    **_learners(_LINEAR, regressors="TheilSenRegressor", fit=_fit("")),
    **_learners(_LINEAR, classifiers="LinearDiscriminantAnalysis", positional="solver shrinkage priors", fit=_fit("")),
    **_learners(_LINEAR, classifiers="LogisticRegression", positional="penalty", **_LOGISTIC),
    **_learners(_LINEAR, classifiers="LogisticRegressionCV", penalty=_penalty, l1_ratios=meanings.l1_strength),
    **_learners(_LINEAR, classifiers="LinearSVC", positional="penalty loss", penalty=_penalty),
    **_learners(
        _LINEAR,
        regressors="SGDRegressor",
        classifiers="SGDClassifier",
        positional="loss",
        fit=_FIT_FROM_A_START,
        **_BY_PENALTY,
    ),
    **_learners(_LINEAR, classifiers="Perceptron", fit=_FIT_FROM_A_START, **_BY_PENALTY),
    **_learners(
        _LINEAR,
        regressors="PassiveAggressiveRegressor",
        classifiers="PassiveAggressiveClassifier",
        fit=_fit("coef_init intercept_init"),
    ),
    **_learners(_SPARSE, regressors="Lasso ElasticNet", positional="alpha", **_LASSO),
    **_learners(_SPARSE, regressors="LassoCV ElasticNetCV QuantileRegressor", **_LASSO),
    **_learners(_SPARSE, regressors="LassoLars", positional="alpha", fit=_fit(""), **_LASSO),
    **_learners(_SPARSE, regressors="LassoLarsIC", positional="criterion", fit=_fit("")),
    **_learners(
        _SPARSE,
        regressors="Lars LarsCV LassoLarsCV OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV ARDRegression",
        fit=_fit(""),
    ),
    **{name: replace(kind, transform=transformers.selects) for name, kind in _PROJECTS.items()},
    **_learners(
        _FLEXIBLE,
        regressors="DecisionTreeRegressor ExtraTreeRegressor GradientBoostingRegressor SVR NuSVR",
        classifiers="""DecisionTreeClassifier ExtraTreeClassifier GradientBoostingClassifier SVC NuSVC GaussianNB
            MultinomialNB ComplementNB CategoricalNB""",
    ),
    **_learners(
        _FLEXIBLE,
        regressors="RandomForestRegressor ExtraTreesRegressor",
        classifiers="RandomForestClassifier ExtraTreesClassifier",
        positional="n_estimators",
    ),
    **_learners(
        _FLEXIBLE,
        regressors="HistGradientBoostingRegressor",
        classifiers="HistGradientBoostingClassifier",
        positional="loss",
    ),
    **_learners(_FLEXIBLE, regressors="IsotonicRegression"),
    **_learners(_FLEXIBLE, regressors="KernelRidge", positional="alpha"),
    **_learners(_FLEXIBLE, regressors="MLPRegressor", positional="loss hidden_layer_sizes activation"),
    **_learners(_FLEXIBLE, classifiers="MLPClassifier", positional="hidden_layer_sizes activation"),
    **_learners(_FLEXIBLE, classifiers="QuadraticDiscriminantAnalysis", fit=_fit("")),
    **_learners(
        _FLEXIBLE,
        regressors="KNeighborsRegressor",
        classifiers="KNeighborsClassifier",
        positional="n_neighbors",
        fit=_fit(""),
    ),
    **_learners(
        _FLEXIBLE,
        regressors="RadiusNeighborsRegressor",
        classifiers="RadiusNeighborsClassifier",
        positional="radius",
        fit=_fit(""),
    ),
    **_learners(
        _FLEXIBLE,
        regressors="GaussianProcessRegressor",
        classifiers="GaussianProcessClassifier",
        positional="kernel",
        fit=_fit(""),
    ),
    **_learners(_FLEXIBLE, regressors="DummyRegressor", classifiers="DummyClassifier", fit=_fit(matrix=_unused)),
}

_L1_SHARES = {"Lasso": 1, "LassoLars": 1, "ElasticNet": 0.5}
# The parameter that holds each L2 penalty's strength, its default, and whether it counts for each row.
_RIDGES = {
    **dict.fromkeys(("Ridge", "RidgeClassifier"), ("alpha", 1, False)),
    **dict.fromkeys(("RidgeCV", "RidgeClassifierCV"), ("alphas", (0.1, 10), False)),
    **dict.fromkeys(("PoissonRegressor", "GammaRegressor", "TweedieRegressor", *_L1_SHARES), ("alpha", 1, True)),
    **dict.fromkeys(("SGDRegressor", "SGDClassifier"), ("alpha", 1e-4, True)),
    **dict.fromkeys(("BayesianRidge", "LogisticRegressionCV"), ("", None, False)),
    "LogisticRegression": ("C", 1, False),
}


def _ridge(estimator: Estimator) -> Ridge | None:
    name, default, per_row = _RIDGES[estimator.name]
    strength = estimator.parameter(name, default)
    if name == "C" and isinstance(strength, int | float):
        strength = 1 / strength
    is_off = is_zero(strength) or estimator.parameters.get("penalty", "l2") in (None, "none")
    share = estimator.parameter("l1_ratio", _L1_SHARES[estimator.name]) if estimator.name in _L1_SHARES else 0
    return None if is_off else meanings.with_l1_share(replace(meanings.ridge_of(strength), per_row=per_row), share)


_LEARNERS |= {name: replace(_LEARNERS[name], ridge=_ridge) for name in _RIDGES}


def _composites(
    names: str, positional: str, read: composites.Read, consulted: str = "", **own: Meaning
) -> dict[str, EstimatorClass]:
    first = positional.split()[0]
    signature = Signature(positional, own, harmless=_OF_COMPOSITES, consulted=f"{first} {consulted}")
    members = first if first in ("steps", "estimators") else None
    return dict.fromkeys(names.split(), EstimatorClass(signature, _FIT, read=read, members=members))


def _ensembles(names: str, positional: str, default: str | None = None, **own: Meaning) -> dict[str, EstimatorClass]:
    return _composites(names, positional, composites.ensemble_of(default), "base_estimator", **own)


_BAGGING = {"max_features": _share_of_features, "bootstrap_features": _share_of_features}
_CHOOSES_ROWS = unread(Reach.ROWS, "lets a function choose its rows")
_PIPELINE = replace(
    _composites("Pipeline", "steps", composites.read_pipeline, "transform_input")["Pipeline"],
    transform=composites.transform_pipeline,
)
_COMPOSITES = {
    "Pipeline": _PIPELINE,
    **_composites("GridSearchCV HalvingGridSearchCV", "estimator param_grid", composites.read_search, "param_grid"),
    **_composites(
        "RandomizedSearchCV HalvingRandomSearchCV",
        "estimator param_distributions",
        composites.read_search,
        "param_distributions",
    ),
    **_composites("TransformedTargetRegressor", "regressor", composites.read_transformed_target, "transformer func"),
    **_ensembles("BaggingRegressor", "estimator n_estimators", "DecisionTreeRegressor", **_BAGGING),
    **_ensembles("BaggingClassifier", "estimator n_estimators", "DecisionTreeClassifier", **_BAGGING),
    **_ensembles("AdaBoostRegressor", "estimator", "DecisionTreeRegressor"),
    **_ensembles("AdaBoostClassifier", "estimator", "DecisionTreeClassifier"),
    **_ensembles("CalibratedClassifierCV", "estimator", "LinearSVC"),
    **_ensembles(
        "RANSACRegressor", "estimator", "LinearRegression", is_data_valid=_CHOOSES_ROWS, is_model_valid=_CHOOSES_ROWS
    ),
    **_ensembles(
        """OneVsRestClassifier OneVsOneClassifier OutputCodeClassifier FixedThresholdClassifier
            TunedThresholdClassifierCV""",
        "estimator",
    ),
    **_ensembles("VotingRegressor VotingClassifier", "estimators"),
    **_ensembles("StackingRegressor StackingClassifier", "estimators final_estimator"),
}


def _transformer(transform: Transform, positional: str = "", consulted: str = "", harmless: str = "") -> EstimatorClass:
    signature = Signature(
        positional, consulted=f"{positional} {consulted}", harmless=f"copy sparse sparse_output {harmless}"
    )
    return EstimatorClass(signature, _FIT, read=lambda estimator, arguments: [], transform=transform)


def _selector(transform: Transform = transformers.selects) -> EstimatorClass:
    """It counts as free to drop or to mix any column, so no parameter can make it worse."""
    return replace(_transformer(transform), signature=Signature(otherwise=Reach.NOTHING))


_SELECTORS = """SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect SelectFromModel RFE
    RFECV SequentialFeatureSelector VarianceThreshold PCA IncrementalPCA KernelPCA SparsePCA
    MiniBatchSparsePCA TruncatedSVD FastICA NMF FactorAnalysis GaussianRandomProjection
    SparseRandomProjection"""
_RESCALES = each_column(Kind.ONE_TO_ONE)
_LEVELS = "categories dtype handle_unknown min_frequency max_categories"
_BY_COLUMNS = "n_jobs verbose verbose_feature_names_out sparse_threshold force_int_remainder_cols"
_TRANSFORMERS = {
    "StandardScaler": _transformer(_RESCALES, "", "with_mean with_std"),
    "MinMaxScaler": _transformer(_RESCALES, "feature_range", "clip"),
    "MaxAbsScaler": _transformer(_RESCALES, "", "clip"),
    "RobustScaler": _transformer(_RESCALES, "", "with_centering with_scaling quantile_range unit_variance"),
    "PowerTransformer": _transformer(_RESCALES, "method", "standardize"),
    "QuantileTransformer": _transformer(
        _RESCALES, "", "n_quantiles output_distribution ignore_implicit_zeros subsample random_state"
    ),
    "SplineTransformer": _transformer(
        each_column(Kind.ONE_TO_ONE, widens=True),
        "n_knots degree",
        "knots extrapolation include_bias order handle_missing",
    ),
    "OneHotEncoder": _transformer(
        each_column(Kind.ONE_TO_ONE, widens=True, fills=True), "", f"{_LEVELS} drop", "feature_name_combiner"
    ),
    "LabelBinarizer": _transformer(_RESCALES, "", "neg_label pos_label"),
    "OrdinalEncoder": _transformer(each_column(Kind.CHECK), "", f"{_LEVELS} unknown_value encoded_missing_value"),
    "LabelEncoder": _transformer(each_column(Kind.CHECK)),
    "Binarizer": _transformer(each_column(Kind.COARSE), "", "threshold"),
    "KBinsDiscretizer": _transformer(
        each_column(Kind.COARSE, widens=True), "n_bins", "encode strategy quantile_method dtype subsample random_state"
    ),
    "SimpleImputer": _transformer(
        each_column(Kind.FILLED, fills=True), "", "missing_values strategy fill_value add_indicator keep_empty_features"
    ),
    "PolynomialFeatures": _transformer(transformers.polynomial, "degree", "interaction_only include_bias", "order"),
    "FunctionTransformer": _transformer(
        transformers.applies_function,
        "func inverse_func",
        "kw_args",
        "validate accept_sparse check_inverse feature_names_out inv_kw_args",
    ),
    "ColumnTransformer": replace(
        _transformer(transformers.by_columns, "transformers", "remainder transformer_weights", _BY_COLUMNS),
        members="transformers",
    ),
    "FeatureUnion": replace(
        _transformer(transformers.by_columns, "transformer_list", "transformer_weights", _BY_COLUMNS),
        members="transformer_list",
    ),
    "TargetEncoder": _selector(transformers.encodes_by_target),
    "Normalizer": _selector(transformers.mixes),
    "KNNImputer": _selector(transformers.fills_from_others),
    "IterativeImputer": _selector(transformers.imputes_iteratively),
    **dict.fromkeys(_SELECTORS.split(), _selector()),
}


def _read_other(estimator: Estimator, arguments: Arguments) -> list[ModelSpec]:
    """A class that is not listed makes a model only if it is given an outcome."""
    return models_of(Library(estimator.name), arguments)


def _unlisted(call: Call) -> Value:
    if not call.last_name[0].isupper() or receives_data(call):
        return unlisted_call(call)
    return replace(_selector(), read=_read_other, transform=EstimatorClass.transform)(call)


def _set_config(call: Call) -> None:
    if (output := call.raw(None, "transform_output", "**")) is not None:
        call.evaluator.undo_log.write(call.context.library_options, "transform_output", output)


def _named_members(name: str) -> Handler:
    """`make_pipeline` and its kin, which name each member after its class."""
    kind = (_COMPOSITES | _TRANSFORMERS)[name]

    def make(call: Call) -> Estimator:
        entries = [list(each) if isinstance(each, tuple) else [each] for each in call.args]
        members = [
            ((part if isinstance(part, str) else getattr(part, "name", "")).lower(), part, *more)
            for part, *more in entries
        ]
        return kind(replace(call, name=name, args=(call.kwargs.get("**", members),)))

    return make


def _as_function(name: str) -> Handler:
    """A transformer's shorthand, such as `scale(X)`."""

    def apply(call: Call) -> Value:
        (data,) = call.args
        transformer = _TRANSFORMERS[name](replace(call, name=name, args=()))
        return ops.call_method(transformer, "fit_transform", call.given(data))

    return apply


_FOLDS = Signature(
    "estimator X y",
    consulted="estimator X y params fit_params",
    harmless="""groups scoring cv n_jobs verbose pre_dispatch error_score return_train_score return_estimator
        return_indices method train_sizes exploit_incremental_learning shuffle random_state return_times
        n_permutations""",
)


def _cross_validate(call: Call) -> Value:
    given = Arguments(call, _FOLDS.bind(call))
    others = {name: value for name, value in given.values.items() if name not in _FOLDS.listed}
    options = given.raw("params") or given.raw("fit_params") or {}
    options = options if isinstance(options, dict) else {"**": options}
    model = fit(
        given.raw("estimator"), Arguments(call, {**others, **options, "X": given.raw("X"), "y": given.raw("y")})
    )
    if call.last_name != "cross_val_predict" or model is None:
        return fitted_quantity(call)
    form = form_of(str(given.setting("method", "predict")), given.raw("estimator"), call)
    features = as_state(given.raw("X"), call)
    return predictions(model, features, call, form, fitted_on=features)


def _train_test_split(call: Call) -> list[Frame]:
    states = [as_state(part, call) for part in call.args]
    shuffles = call.get(None, "shuffle", default=True)
    split = Step("train_test_split", (states[0].recipe,), for_replay(call.kwargs, call), call.site)
    if shuffles and not isinstance(call.raw(None, "random_state"), int):
        split = blocked(call.site, "a split with no random_state")
    halves = [Step("operator.getitem", (split, half), site=call.site) for half in (0, 1)]
    call.evaluator.draws += bool(shuffles)
    identities = [object(), object()]
    results = []
    for state in states:
        for positions, identity in zip(halves, identities, strict=True):
            filters = selection(() if shuffles else state.rows.sort_keys, state, positions, call, explicit=False)
            part = keep_rows(state, positions, filters, call, sort_keys=())
            results.append(Frame(replace(part, rows=replace(part.rows, identity=identity))))
    return results


_PARTITIONS = """KFold StratifiedKFold GroupKFold StratifiedGroupKFold RepeatedKFold RepeatedStratifiedKFold LeaveOneOut
    LeaveOneGroupOut"""
_FOLD_FUNCTIONS = "cross_val_score cross_validate cross_val_predict learning_curve permutation_test_score"

ADAPTER = Adapter(
    fits={**_LEARNERS, **_COMPOSITES, **dict.fromkeys(_FOLD_FUNCTIONS.split(), _cross_validate)},
    helpers={
        **_TRANSFORMERS,
        "make_pipeline": _named_members("Pipeline"),
        "make_union": _named_members("FeatureUnion"),
        "make_column_transformer": _named_members("ColumnTransformer"),
        "make_column_selector": transformers.column_selector,
        "scale": _as_function("StandardScaler"),
        "minmax_scale": _as_function("MinMaxScaler"),
        "robust_scale": _as_function("RobustScaler"),
        "set_config": _set_config,
        "clone": lambda call: cloned(call.raw(0, "estimator"), call),
        "train_test_split": _train_test_split,
        **dict.fromkeys(("resample", "shuffle"), resample),
        **dict.fromkeys(("KDTree", "BallTree"), deferred("distances", "tree")),
        **dict.fromkeys(("pairwise_distances", "euclidean_distances"), deferred("distances", "matrix")),
        **dict.fromkeys(
            ("pairwise_distances_argmin", "pairwise_distances_argmin_min"), deferred("distances", "nearest")
        ),
        **splitters(_PARTITIONS, covers_all=True),
        **splitters("ShuffleSplit StratifiedShuffleSplit GroupShuffleSplit", covers_all=False),
    },
    harmless="""metrics datasets utils inspection calibration_curve CalibrationDisplay plot_tree export_graphviz
        export_text chi2 f_classif f_regression r_regression mutual_info_classif mutual_info_regression normalize
        binarize label_binarize maxabs_scale power_transform quantile_transform k_means kneighbors_graph""",
    otherwise=_unlisted,
)
