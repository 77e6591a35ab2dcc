"""CatBoost."""

from dataclasses import replace

from auditor.model.spec import ModelSpec
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import boosting, meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.estimators import DatasetClass, EstimatorClass, features
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, meaning, unread


@meaning(Reach.TERMS)
def _ignored_features(spec: ModelSpec, names: Value, arguments: Arguments) -> ModelSpec:
    ignored = meanings.chosen_terms(spec, names, arguments)
    return replace(spec, terms=tuple(term for term in spec.terms if ignored.isdisjoint(term)))


_CHOOSES_FEATURES = unread(Reach.ROWS, "may keep the trees from using some features")
_RECODES = unread(Reach.ROWS, "recodes some columns in a way that is not read")
_OUTPUT = """use_best_model eval_set verbose logging_level plot plot_file verbose_eval metric_period silent
    early_stopping_rounds save_snapshot snapshot_file snapshot_interval callbacks log_cout log_cerr"""
_PARAMETERS = Signature(
    "iterations learning_rate depth l2_leaf_reg model_size_reg rsm loss_function",
    harmless=f"""{_OUTPUT} iterations learning_rate depth l2_leaf_reg model_size_reg rsm border_count
        feature_border_type output_borders fold_permutation_block od_pval od_wait od_type nan_mode
        counter_calc_method leaf_estimation_iterations leaf_estimation_method thread_count random_seed
        best_model_min_trees ctr_leaf_count_limit store_all_simple_ctr max_ctr_complexity has_time allow_const_label
        one_hot_max_size random_strength random_score_type name train_dir custom_metric custom_loss eval_metric
        bagging_temperature fold_len_multiplier used_ram_limit gpu_ram_part pinned_memory_size allow_writing_files
        final_ctr_computation_mode approx_on_full_history boosting_type simple_ctr combinations_ctr per_feature_ctr
        ctr_description ctr_target_border_count task_type device_config devices bootstrap_type subsample mvs_reg
        sampling_frequency sampling_unit dev_score_calc_obj_block_size dev_efb_max_buckets
        sparse_features_conflict_fraction max_depth n_estimators num_boost_round num_trees colsample_bylevel
        random_state reg_lambda eta max_bin gpu_cat_features_storage data_partition metadata grow_policy
        min_data_in_leaf min_child_samples max_leaves num_leaves score_function leaf_estimation_backtracking
        ctr_history_unit monotone_constraints model_shrink_rate model_shrink_mode langevin diffusion_temperature
        posterior_sampling boost_from_average tokenizers dictionaries feature_calcers text_processing eval_fraction
        fixed_binary_splits class_names classes_count callback penalties_coefficient target_border""",
    loss_function=boosting.objective,
    objective=boosting.objective,
    cat_features=meanings.categorical_terms,
    ignored_features=_ignored_features,
    class_weights=meanings.class_weights,
    auto_class_weights=boosting.balanced_classes,
    scale_pos_weight=meanings.positive_class_weight,
    feature_weights=_CHOOSES_FEATURES,
    first_feature_use_penalties=_CHOOSES_FEATURES,
    per_object_feature_penalties=_CHOOSES_FEATURES,
    per_float_feature_quantization=_RECODES,
    input_borders=_RECODES,
    text_features=_RECODES,
    embedding_features=_RECODES,
)
_FIT = Signature(
    "X y cat_features text_features embedding_features graph sample_weight baseline use_best_model eval_set verbose",
    harmless=_OUTPUT,
    y=meanings.response,
    X=features,
    cat_features=meanings.categorical_terms,
    sample_weight=meanings.weights,
    baseline=meanings.offset,
    init_model=boosting.earlier_model,
    text_features=_RECODES,
    embedding_features=_RECODES,
    graph=_RECODES,
    column_description=_RECODES,
)
_POOL = DatasetClass(
    Signature(
        "data label cat_features text_features embedding_features",
        harmless="""delimiter has_header ignore_csv_quoting timestamp feature_tags thread_count log_cout log_cerr
            data_can_be_none feature_names""",
        label=meanings.response,
        data=meanings.terms,
        cat_features=meanings.categorical_terms,
        weight=meanings.weights,
        baseline=meanings.offset,
        text_features=_RECODES,
        embedding_features=_RECODES,
        embedding_features_data=_RECODES,
        column_description=_RECODES,
        graph=_RECODES,
        pairs=boosting.ranking,
        pairs_weight=boosting.ranking,
        group_id=boosting.ranking,
        group_weight=boosting.ranking,
        subgroup_id=boosting.ranking,
    ),
    setters={"set_weight": "weight", "set_baseline": "baseline"},
    harmless_methods="save num_row num_col get_label get_weight get_features get_feature_names",
)


def _training(positional: str) -> Signature:
    return Signature(
        f"pool params dtrain {positional}",
        harmless=f"""{_OUTPUT} iterations num_boost_round evals fold_count nfold inverted partition_random_seed seed
            shuffle stratified as_pandas metric_update_interval folds type return_models""",
        pool=features,
        dtrain=features,
        params=meanings.keywords(_PARAMETERS),
        init_model=boosting.earlier_model,
    )


ADAPTER = Adapter(
    fits={
        "CatBoostRegressor": EstimatorClass(_PARAMETERS, _FIT),
        "CatBoostClassifier": EstimatorClass(_PARAMETERS, _FIT, classifies=True),
        "Pool": _POOL,
        "train": boosting.trainer("catboost", _training("logging_level verbose iterations")),
        "cv": boosting.trainer("catboost", _training("iterations num_boost_round fold_count")),
    },
    harmless="predict datasets utils",
)
