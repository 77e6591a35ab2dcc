"""DoubleML. A model holds its data object, so a change to that object counts until the model is fitted."""

from dataclasses import replace

from auditor.model.lineage import Unreadable
from auditor.model.spec import ModelSpec, Traits
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value, names_in
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.estimators import (
    Dataset,
    DatasetClass,
    Estimator,
    EstimatorClass,
    features,
    nuisance_learner,
    read_learner,
)
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, Signature, meaning, unread

_OPTIONS = "use_other_treat_as_covariate force_all_x_finite force_all_d_finite"


def _data(positional: str, **meant: Meaning) -> DatasetClass:
    signature = Signature(
        positional,
        meant,
        harmless="force_all_x_finite force_all_d_finite",
        consulted="use_other_treat_as_covariate z_cols z",
    )
    return DatasetClass(signature, harmless_methods="set_x_d")


_OTHER_DESIGN = unread(Reach.ROWS, "names a column for a design that is not read")
_BY_NAME = {
    "data": meanings.table,
    "y_col": meanings.response,
    "d_cols": meanings.treatments,
    "x_cols": meanings.terms,
    "cluster_cols": meanings.clusters,
}
_DATA = _data(f"data y_col d_cols x_cols z_cols cluster_cols {_OPTIONS}", **_BY_NAME)
_CLUSTER_DATA = _data(
    "data y_col d_cols cluster_cols x_cols z_cols t_col s_col use_other_treat_as_covariate force_all_x_finite",
    **_BY_NAME,
    t_col=_OTHER_DESIGN,
    s_col=_OTHER_DESIGN,
)
_ARRAYS = _data(
    f"x y d z cluster_vars {_OPTIONS}",
    y=meanings.response,
    d=meanings.treatments,
    x=meanings.terms,
    cluster_vars=meanings.clusters,
)


def _new_data(call: Call) -> Dataset:
    """With no `x_cols`, the controls are the columns that have no other role when the object is made."""
    data = (_CLUSTER_DATA if "Cluster" in call.last_name else _DATA)(call)
    given = Arguments(call, data.parameters)
    if given.raw("x_cols") is None:
        taken = {name for role in ("y_col", "d_cols", "z_cols", "cluster_cols") for name in names_in(given.get(role))}
        data.parameters["x_cols"] = [
            name for name in as_state(given.raw("data"), call).listed().columns if name not in taken
        ]
    return data


@meaning(Reach.TERMS)
def _instrumented_data(spec: ModelSpec, data: Value, arguments: Arguments) -> ModelSpec:
    spec = features.effect(spec, data, arguments)
    if spec.unknown or not isinstance(data, Dataset):
        return spec
    return meanings.instruments.effect(spec, data.parameters.get("z_cols", data.parameters.get("z")), arguments)


def _read(model: Estimator, arguments: Arguments) -> list[ModelSpec]:
    """Treatments that are not controls for each other are so many separate fits."""
    data = model.parameter("obj_dml_data")
    if not isinstance(data, Dataset):
        return read_learner(model, arguments)
    given = Arguments(data.call, data.parameters)
    if given.setting("use_other_treat_as_covariate", True):
        return read_learner(model, arguments)
    key = "d" if "d" in data.parameters else "d_cols"
    apart = names_in(given.get(key)) if key == "d_cols" else list(map(Frame, given.series(given.raw(key))))
    datasets = (replace(data, parameters=data.parameters | {key: each}) for each in apart)
    models = (replace(model, parameters=model.parameters | {"obj_dml_data": each}) for each in datasets)
    return [spec for each in models for spec in read_learner(each, arguments.changed())]


@meaning(Reach.ROWS)
def _score(spec: ModelSpec, score: Value, arguments: Arguments) -> ModelSpec:
    if not isinstance(arguments.plain(score), str):
        raise Unreadable("has a score of its own")
    return meanings.with_traits(spec, estimand="att") if score == "ATTE" else spec


_FIT = "n_jobs_cv store_predictions external_predictions store_models"
_TRIMMING = "normalize_ipw trimming_rule trimming_threshold ps_processor_config draw_sample_splitting"


def _model(positional: str, fit: str = _FIT, data: Meaning = features) -> EstimatorClass:
    meant = {"obj_dml_data": data, "score": _score, "weights": meanings.weights}
    meant |= {name: nuisance_learner for name in positional.split() if name.startswith("ml_")}
    return EstimatorClass(
        Signature(
            f"obj_dml_data {positional}",
            meant,
            harmless=f"""n_folds n_rep treatment_level treatment_levels subgroups apply_cross_fitting dml_procedure
                {_TRIMMING}""",
        ),
        Signature(
            fit,
            harmless=fit,
            external_predictions=unread(
                Reach.TERMS, "takes its nuisance predictions from models that are not tied to it"
            ),
        ),
        # The models with an outcome's regression and a propensity let the effect differ between rows.
        Traits(estimand="ate" if positional.startswith("ml_g") else None),
        read=_read,
    )


ADAPTER = Adapter(
    fits={
        "DoubleMLData": _new_data,
        "DoubleMLClusterData": _new_data,
        "DoubleMLData.from_arrays": _ARRAYS,
        "DoubleMLPLR": _model("ml_l ml_m ml_g n_folds n_rep score draw_sample_splitting"),
        "DoubleMLIRM": _model(f"ml_g ml_m n_folds n_rep score weights {_TRIMMING}"),
        "DoubleMLAPO": _model(f"ml_g ml_m treatment_level n_folds n_rep score weights {_TRIMMING}"),
        "DoubleMLAPOS": _model(
            f"ml_g ml_m treatment_levels n_folds n_rep score weights {_TRIMMING}",
            fit="n_jobs_models n_jobs_cv store_predictions store_models external_predictions",
        ),
        "DoubleMLPLIV": _model(
            "ml_l ml_m ml_r ml_g n_folds n_rep score draw_sample_splitting", data=_instrumented_data
        ),
        "DoubleMLIIVM": _model(f"ml_g ml_m ml_r n_folds n_rep score subgroups {_TRIMMING}", data=_instrumented_data),
    },
    harmless="datasets utils concat",
)
