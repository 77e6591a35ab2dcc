"""XGBoost. With the linear booster it is a regression, in which `reg_alpha` is a lasso's penalty."""

from auditor.model.spec import ModelSpec
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import boosting, meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.estimators import DatasetClass, EstimatorClass, features
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, meaning, unread


@meaning(Reach.ROWS)
def _booster(spec: ModelSpec, name: Value, arguments: Arguments) -> ModelSpec:
    if arguments.plain(name) != "gblinear":
        return spec
    selects = any(not meanings.is_zero(arguments.raw(each, 0)) for each in ("reg_alpha", "alpha", "top_k"))
    return meanings.with_traits(spec, linear=True, penalised=selects)


_CHOOSES_FEATURES = unread(Reach.ROWS, "may keep the trees from using some features")
_PARAMETERS = Signature(
    harmless="""n_estimators learning_rate eta max_depth max_leaves max_bin grow_policy tree_method gamma min_split_loss
        min_child_weight max_delta_step subsample sampling_method colsample_bytree colsample_bylevel colsample_bynode
        reg_lambda lambda base_score num_parallel_tree monotone_constraints interaction_constraints enable_categorical
        feature_types max_cat_to_onehot max_cat_threshold multi_strategy sample_type normalize_type rate_drop one_drop
        skip_drop updater feature_selector num_class tweedie_variance_power huber_slope quantile_alpha eval_metric
        early_stopping_rounds callbacks random_state seed n_jobs nthread device gpu_id predictor verbosity silent
        importance_type validate_parameters use_label_encoder disable_default_eval_metric missing""",
    consulted="reg_alpha alpha top_k",
    booster=_booster,
    objective=boosting.objective,
    scale_pos_weight=meanings.positive_class_weight,
    feature_weights=_CHOOSES_FEATURES,
)
_FIT = Signature(
    "X y",
    harmless="eval_set verbose sample_weight_eval_set base_margin_eval_set eval_metric early_stopping_rounds callbacks",
    y=meanings.response,
    X=features,
    sample_weight=meanings.weights,
    base_margin=meanings.offset,
    xgb_model=boosting.earlier_model,
    feature_weights=_CHOOSES_FEATURES,
)
_BOUNDS = unread(Reach.TERMS, "has an outcome that is known only within bounds, which is not read")
_MATRIX = DatasetClass(
    Signature(
        "data label",
        harmless="""missing silent feature_names feature_types nthread enable_categorical data_split_mode max_bin ref
            max_quantile_batches""",
        label=meanings.response,
        data=meanings.terms,
        weight=meanings.weights,
        base_margin=meanings.offset,
        group=boosting.ranking,
        qid=boosting.ranking,
        label_lower_bound=_BOUNDS,
        label_upper_bound=_BOUNDS,
        feature_weights=_CHOOSES_FEATURES,
    ),
    setters={f"set_{name}": name for name in ("label", "weight", "base_margin")},
    harmless_methods="save_binary num_row num_col get_label get_weight get_data",
)
_TRAINING = Signature(
    "params dtrain num_boost_round",
    harmless="""num_boost_round evals obj maximize early_stopping_rounds evals_result verbose_eval callbacks
        custom_metric feval nfold stratified folds metrics as_pandas show_stdv seed shuffle""",
    dtrain=features,
    params=meanings.keywords(_PARAMETERS),
    xgb_model=boosting.earlier_model,
    fpreproc=boosting.preprocessing,
)

ADAPTER = Adapter(
    fits={
        **dict.fromkeys(("XGBRegressor", "XGBRFRegressor"), EstimatorClass(_PARAMETERS, _FIT)),
        **dict.fromkeys(("XGBClassifier", "XGBRFClassifier"), EstimatorClass(_PARAMETERS, _FIT, classifies=True)),
        **dict.fromkeys(("DMatrix", "QuantileDMatrix"), _MATRIX),
        **dict.fromkeys(("train", "cv"), boosting.trainer("xgboost", _TRAINING)),
    },
    harmless="predict plotting plot_importance plot_tree to_graphviz",
)
