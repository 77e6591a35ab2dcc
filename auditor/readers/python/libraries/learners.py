"""scikit-learn's estimators and pipelines, and the boosting libraries that follow its interface."""

import re
from dataclasses import dataclass, replace
from typing import Any

from auditor.model.lineage import ColumnState, Unknown, Unreadable, coarse
from auditor.model.recipe import Step, blocked
from auditor.readers.python.frames.frame import Frame, as_state, for_replay, lineages
from auditor.readers.python.frames.rows import keep_rows, selection
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import Instance, Output
from auditor.readers.python.libraries.design import matrix_factors, one_column, record
from auditor.readers.python.libraries.fit import Fit
from auditor.readers.python.libraries.fitted import Model, result_of, scores
from auditor.readers.python.libraries.transformers import Estimator, steps_of, transformed

_PREDICTOR = re.compile(r"Regress|Classifier|Lasso|Ridge|ElasticNet|Lars|SV[CR]|NB$|Pursuit|Discriminant|CatBoost")
_CLASSIFIES = re.compile(r"Classifier|Logistic|SVC|NB$|Discriminant")
_DROPS_FEATURES = re.compile(r"Lasso|ElasticNet|Lars|Pursuit|PLS|ARD")
_WRAPPERS = re.compile(r"SearchCV$|^CalibratedClassifierCV$|^TransformedTargetRegressor$")


@function("sklearn.*", "lightgbm.*", "xgboost.*", "catboost.*")
def _construct(call: Call) -> Any:
    if call.last_name[0].isupper() or call.last_name in (
        "make_pipeline",
        "make_column_transformer",
        "make_column_selector",
    ):
        return Estimator(call.last_name, call.args, dict(call.kwargs))
    return external_call(call.name, call)


@function("sklearn.*.clone")
def _clone(call: Call) -> Any:
    original = call.get(0)
    return Estimator(original.name, original.args, dict(original.options))


def _unwrapped(estimator: Any, call: Call) -> list[Any]:
    """The steps of a pipeline or a search, flattened. The last one predicts."""
    estimator = call.evaluator.undo_log.current(estimator)
    if isinstance(estimator, Unknown):
        raise Unreadable(estimator)
    if isinstance(estimator, Estimator) and _WRAPPERS.search(estimator.name):
        grid = estimator.option(1, "param_grid", "param_distributions") or {}
        steps = _unwrapped(estimator.option(0, "estimator", "regressor"), call)
        if "l1" in str(grid):
            steps[-1] = replace(steps[-1], options=steps[-1].options | {"penalty": "l1"})
        return steps
    parts = steps_of(estimator, call)
    return [estimator] if parts is None else [*parts[:-1], *_unwrapped(parts[-1], call)]


def _predicts(step: Any) -> bool:
    return isinstance(step, Estimator) and bool(_PREDICTOR.search(step.name))


def fit_estimator(estimator: Any, features: Any, target: Any, weights: Any, call: Call) -> Fit:
    fit = Fit(call.site, "an estimator")

    def read() -> None:
        *preparation, last = _unwrapped(estimator, call)
        if not _predicts(last):
            raise Unreadable("is a kind of fit that is not read")
        fit.estimator = last.name
        fit.family = "gaussian" if last.name == "LinearRegression" else "poisson" if "Poisson" in last.name else None
        fit.intercept = call.known(last.options.get("fit_intercept", True))
        fit.refittable = last.name == "LinearRegression" and not last.options.get("positive")
        fit.penalised = bool(_DROPS_FEATURES.search(last.name)) or _has_l1_penalty(last, call)
        fit.target = one_column(target, None, call)
        if weights is not None:
            fit.weights = one_column(weights, None, call)
        state = as_state(features, call)
        for step in preparation:
            state = transformed(step, state, state, fit.target.values, call)
        fit.terms = [(factor,) for factor in matrix_factors(Frame(state), call)]

    return record(fit, call, read)


def _has_l1_penalty(estimator: Estimator, call: Call) -> bool:
    if not re.match(r"Logistic|SGD|LinearSV", estimator.name):
        return False
    penalty, ratio, ratios = call.known(
        [estimator.option(0, "penalty"), *map(estimator.options.get, ("l1_ratio", "l1_ratios"))]
    )
    is_by_ratio = estimator.name.startswith("Logistic") and (ratio or any(ratios or ()))
    return penalty in ("l1", "elasticnet") or bool(is_by_ratio) or "**" in estimator.options


def _weights(call: Call) -> Any:
    return next((value for name, value in call.kwargs.items() if name.endswith("sample_weight")), call.raw(2))


@ops.call_method.register
def _estimator_method(estimator: Estimator, name: str, call: Call) -> Any:
    features, target = call.raw(0, "X"), call.raw(1, "y")
    if isinstance(features, Dataset):
        features, target = features.features, features.target
    if name in ("fit", "partial_fit", "fit_transform", "fit_predict"):
        steps = call.evaluator.attempt(call, _unwrapped, estimator, call)
        if isinstance(steps, Unknown) or _predicts(steps[-1]) or (isinstance(steps[-1], Instance) and name == "fit"):
            estimator.fit = fit_estimator(estimator, features, target, _weights(call), call)
        estimator.learned_from = (
            (features, target) if not isinstance(features, Frame) else (Frame(features.state), target)
        )
    if name in ("transform", "fit_transform"):
        training, labels = estimator.learned_from
        outcome = labels.state if isinstance(labels, Frame) else None
        return Frame(transformed(estimator, as_state(features, call), as_state(training, call), outcome, call))
    if name.startswith(("predict", "decision_function", "fit_predict")):
        if estimator.fit is None:
            return _unsupervised(as_state(features, call), call)
        as_classes = name == "predict" and bool(_CLASSIFIES.search(estimator.fit.estimator))
        return scores(estimator.fit, features, call, as_classes=as_classes)
    if name == "set_params":
        if any("__" in option or option in ("steps", "transformers", "remainder", "**") for option in call.kwargs):
            ops.invalidate(estimator, call.unknown(), call)
        estimator.options |= call.kwargs
    if name in ("fit", "partial_fit", "set_params", "set_output"):
        return estimator
    return (
        call.unknown("depends on what the estimator learns")
        if name.startswith(("get_", "kneigh", "split"))
        else result_of(call)
    )


def _unsupervised(state: FrameState, call: Call) -> Frame:
    columns = {None: ColumnState(coarse(lineages(state, call)))}
    return Frame(state.then(blocked(call.site), columns=columns, series=True, array=True, unlisted=None))


@ops.attribute.register
def _estimator_attribute(estimator: Estimator, name: str, at: Call) -> Any:
    if name == "best_estimator_":
        return estimator
    if name == "labels_":
        return _unsupervised(as_state(estimator.learned_from[0], at), at)
    return result_of(at)


@ops.item.register
def _pipeline_step(estimator: Estimator, key: Any, at: Call) -> Any:
    return result_of(at)


@ops.truth.register
def _estimator_is_true(estimator: Estimator, at: Call) -> bool:
    return True


@ops.invalidate.register
def _invalidate_estimator(estimator: Estimator, unknown: Unknown, at: Call) -> None:
    at.evaluator.undo_log.invalidate(estimator, unknown)


@function("sklearn.*.cross_val_score", "sklearn.*.cross_validate", "sklearn.*.cross_val_predict")
def _cross_validate(call: Call) -> Any:
    features = call.raw(1, "X")
    fit = fit_estimator(call.raw(0, "estimator"), features, call.raw(2, "y"), None, call)
    return scores(fit, features, call) if call.last_name == "cross_val_predict" else result_of(call)


@function("sklearn.*.train_test_split")
def _train_test_split(call: Call) -> Any:
    states = [as_state(part, call) for part in call.args]
    shuffles = call.get(None, "shuffle", default=True)
    split = Step("train_test_split", (states[0].recipe,), for_replay(call.kwargs, call), call.site)
    if shuffles and not isinstance(call.raw(None, "random_state"), int):
        split = blocked(call.site, "a split with no random_state")
    halves = [Step("operator.getitem", (split, half), site=call.site) for half in (0, 1)]
    identities = [object(), object()]
    results = []
    for state in states:
        for positions, identity in zip(halves, identities, strict=True):
            filters = selection(() if shuffles else state.rows.sort_keys, state, positions, call, explicit=False)
            part = keep_rows(state, positions, filters, call, sort_keys=())
            results.append(Frame(replace(part, rows=replace(part.rows, identity=identity))))
    return results


@dataclass(frozen=True)
class Dataset:
    features: Any
    target: Any
    weights: Any


@function("lightgbm.*.Dataset", "xgboost.*.DMatrix", "xgboost.*.QuantileDMatrix", "catboost.*.Pool")
def _dataset(call: Call) -> Any:
    parts = (call.raw(0, "data"), call.raw(1, "label"), call.raw(None, "weight"))
    return Dataset(*(Frame(part.state) if isinstance(part, Frame) else part for part in parts))


@function("lightgbm.*.train", "lightgbm.*.cv", "xgboost.*.train", "xgboost.*.cv")
def _train(call: Call) -> Any:
    data = call.raw(1, "train_set", "dtrain")
    if not isinstance(data, Dataset):
        data = Dataset(data, data, None)
    booster = Estimator("LGBMRegressor" if call.name.startswith("lightgbm") else "XGBRegressor", (), {})
    fit = fit_estimator(booster, data.features, data.target, data.weights, call)
    fit.estimator = call.name.split(".")[0]
    return Model(fit) if call.last_name == "train" else Output()
