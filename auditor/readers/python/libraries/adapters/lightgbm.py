"""LightGBM. Most of its parameters go by several names."""

from auditor.readers.python.libraries import boosting, meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.estimators import DatasetClass, EstimatorClass, features
from auditor.readers.python.libraries.signature import Reach, Signature, unread

# How the trees are grown, on what hardware, and what is printed.
_HARMLESS = """
    boosting boost boosting_type num_iterations n_iter nrounds max_iter num_tree num_round num_trees num_rounds
    n_estimators num_iteration num_boost_round learning_rate eta shrinkage_rate num_leaves max_leaf num_leaf max_leaves
    max_leaf_nodes max_depth min_data_in_leaf min_data min_samples_leaf min_child_samples min_data_per_leaf
    min_sum_hessian_in_leaf min_hessian min_sum_hessian min_child_weight min_sum_hessian_per_leaf min_gain_to_split
    min_split_gain bagging_fraction bagging sub_row subsample bagging_freq subsample_freq feature_fraction sub_feature
    colsample_bytree feature_fraction_bynode colsample_bynode sub_feature_bynode extra_trees extra_tree lambda_l1
    reg_alpha l1_regularization lambda_l2 lambda reg_lambda l2_regularization linear_lambda linear_tree linear_trees
    max_delta_step max_leaf_output max_tree_output path_smooth data_sample_strategy top_rate other_rate drop_rate
    rate_drop max_drop skip_drop xgboost_dart_mode uniform_drop min_data_per_group max_cat_threshold cat_l2 cat_smooth
    max_cat_to_onehot monotone_constraints mc monotonic_cst monotone_constraint monotone_constraints_method
    monotone_penalty max_bin max_bins min_data_in_bin bin_construct_sample_cnt subsample_for_bin use_missing
    zero_as_missing feature_pre_filter enable_bundle is_enable_sparse use_quantized_grad boost_from_average reg_sqrt
    sigmoid alpha fair_c poisson_max_delta_step tweedie_variance_power num_class num_classes early_stopping_round
    early_stopping n_iter_no_change early_stopping_rounds early_stopping_min_delta first_metric_only metric metrics
    metric_types metric_freq is_provide_training_metric train_metric training_metric is_training_metric seed
    random_seed random_state bagging_seed feature_fraction_seed extra_seed drop_seed data_random_seed deterministic
    task tree_learner num_threads n_jobs nthread nthreads num_thread device_type device gpu_platform_id gpu_device_id
    gpu_use_dp force_col_wise force_row_wise histogram_pool_size verbosity verbose silent importance_type
"""
_CHOOSES_FEATURES = unread(Reach.ROWS, "may keep the trees from using some features")
_MEANINGS = {
    **dict.fromkeys(("objective", "objective_type", "app", "application", "loss"), boosting.objective),
    **dict.fromkeys(("is_unbalance", "unbalance", "unbalanced_sets"), boosting.balanced_classes),
    "interaction_constraints": _CHOOSES_FEATURES,
    "feature_contri": _CHOOSES_FEATURES,
    "class_weight": meanings.class_weights,
    "scale_pos_weight": meanings.positive_class_weight,
    "categorical_feature": meanings.categorical_terms,
}
_PARAMETERS = Signature("", _MEANINGS, harmless=_HARMLESS)
_EVALUATION = "eval_set eval_names eval_sample_weight {} eval_init_score eval_metric"


def _estimator(*, classifies: bool) -> EstimatorClass:
    evaluation = _EVALUATION.format("eval_class_weight" if classifies else "")
    fit = Signature(
        f"X y sample_weight init_score {evaluation} feature_name categorical_feature callbacks init_model",
        harmless=f"{evaluation} eval_X eval_y feature_name callbacks verbose early_stopping_rounds",
        y=meanings.response,
        X=features,
        sample_weight=meanings.weights,
        init_score=meanings.offset,
        categorical_feature=meanings.categorical_terms,
        init_model=boosting.earlier_model,
    )
    return EstimatorClass(_PARAMETERS, fit, classifies=classifies)


_DATASET = DatasetClass(
    Signature(
        "data label reference weight group init_score feature_name categorical_feature params free_raw_data position",
        harmless="reference feature_name free_raw_data silent",
        label=meanings.response,
        data=meanings.terms,
        weight=meanings.weights,
        init_score=meanings.offset,
        categorical_feature=meanings.categorical_terms,
        params=meanings.keywords(_PARAMETERS),
        group=boosting.ranking,
        position=boosting.ranking,
    ),
    setters={f"set_{name}": name for name in ("label", "weight", "init_score", "categorical_feature", "feature_name")},
    harmless_methods="""construct create_valid save_binary num_data num_feature get_label get_weight get_data
        get_feature_name""",
)


def _training(positional: str) -> Signature:
    return Signature(
        f"params train_set num_boost_round {positional}",
        harmless=f"num_boost_round {positional} verbose_eval early_stopping_rounds evals_result feature_name",
        train_set=features,
        params=meanings.keywords(_PARAMETERS),
        categorical_feature=meanings.categorical_terms,
        init_model=boosting.earlier_model,
        fpreproc=boosting.preprocessing,
    )


ADAPTER = Adapter(
    fits={
        "LGBMRegressor": _estimator(classifies=False),
        "LGBMClassifier": _estimator(classifies=True),
        "Dataset": _DATASET,
        "train": boosting.trainer(
            "lightgbm", _training("valid_sets valid_names feval init_model keep_training_booster callbacks")
        ),
        "cv": boosting.trainer(
            "lightgbm",
            _training(
                """folds nfold stratified shuffle metrics feval init_model fpreproc seed callbacks eval_train_metric
                    return_cvbooster"""
            ),
        ),
    },
    harmless="predict plotting plot_importance plot_split_value_histogram plot_metric plot_tree create_tree_digraph",
)
