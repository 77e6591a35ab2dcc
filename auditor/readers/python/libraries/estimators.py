"""Estimators that are set up first and given their data by `fit`, as scikit-learn's are."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from auditor.model.lineage import ColumnState, Unknown, Unreadable, coarse
from auditor.model.recipe import blocked
from auditor.model.spec import ModelSpec, Ridge, Traits
from auditor.readers.python.frames.frame import Frame, as_state, lineages
from auditor.readers.python.frames.indexing import index_of, relabelled
from auditor.readers.python.frames.labels import Labels
from auditor.readers.python.frames.matching.neighbours import nearest_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import (
    count_columns,
    receives_data,
    record_fit,
    unknown_fit,
    works_in_place,
)
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Instance, Library, Output, Value, contents
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.models import fitted_quantity
from auditor.readers.python.libraries.predictions import Form, predictions
from auditor.readers.python.libraries.signature import REST, Arguments, Reach, Signature, meaning
from auditor.records import record

_FITS = {"fit", "partial_fit", "fit_transform", "fit_predict"}
_PREDICTS = {
    "predict",
    "fit_predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "effect",
    "predict_mean",
}


@record
class Training:
    """What a transformer learned from."""

    features: FrameState
    target: FrameState | None = None
    is_shown: bool = False
    """Whether the script sees the result, whose columns then need their real names and places."""


@record
class DatasetClass:
    """A library's own container for a fit's data."""

    signature: Signature
    setters: Mapping[str, str] = field(default_factory=dict)
    """The parameter that each method sets."""
    harmless_methods: str = ""

    def __call__(self, call: Call) -> "Dataset":
        return Dataset(self, {name: _as_now(value) for name, value in self.signature.bind(call).items()}, call)


@dataclass(eq=False, repr=False)
class Dataset:
    """A fit's data, as the arguments that gave it."""

    kind: DatasetClass
    parameters: dict[str, Value]
    call: Call


def _as_now(value: Value) -> Value:
    return Frame(value.state) if isinstance(value, Frame) else value


@meaning(Reach.TERMS)
def features(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """A matrix of terms, or a container that holds the outcome too."""
    if isinstance(value, Dataset):
        return value.kind.signature.apply(spec, arguments.then(value.call, value.parameters))
    return meanings.terms.effect(spec, value, arguments)


def read_learner(estimator: "Estimator", arguments: Arguments) -> list[ModelSpec]:
    """The fit that follows from the arguments of `fit`, and then from those of the constructor."""
    kind = estimator.kind
    traits = replace(kind.traits, ridge=kind.ridge(estimator))
    spec = kind.fit.apply(ModelSpec(arguments.call.site, estimator.name, traits=traits), arguments)
    return [kind.signature.apply(spec, arguments.then(estimator.call, estimator.parameters))]


def _no_transform(estimator: "Estimator", state: FrameState, training: Training, call: Call) -> FrameState:
    raise Unreadable(f"uses {estimator.name}, whose effect on the columns is not known")


@record
class EstimatorClass:
    """A learner, a transformer, or something made of others."""

    signature: Signature
    fit: Signature
    traits: Traits = field(default_factory=Traits)
    ridge: Callable[["Estimator"], Ridge | None] = lambda estimator: None
    """Gives the L2 penalty that its parameters set."""
    classifies: bool = False
    read: Callable[["Estimator", Arguments], list[ModelSpec]] = read_learner
    """Gives the models that `fit` makes, which for a transformer are none."""
    transform: Callable[["Estimator", FrameState, Training, Call], FrameState] = _no_transform
    members: str | None = None
    """The parameter that lists its parts, each as a tuple of a name, an estimator and perhaps more."""
    harmless_methods: str = ""
    """Those that take data before `fit`, and estimate nothing."""
    other_names: Mapping[str, str] = field(default_factory=dict)
    """Its methods that do what one of the usual ones does."""
    aliases: str = ""
    """The attributes that are the estimator itself, under another interface."""

    def __call__(self, call: Call) -> "Estimator":
        return Estimator(call.last_name, self, self.signature.bind(call), call)


@dataclass(eq=False, repr=False)
class Estimator:
    """An instance of an `EstimatorClass`."""

    name: str
    kind: EstimatorClass
    parameters: dict[str, Value]
    call: Call
    """The one that made it."""
    model: ModelSpec | None = None
    fitted_on: Arguments | None = None
    output: Value = None
    """What `set_output` asked for."""

    def parameter(self, name: str, default: Value = None) -> Any:
        """A parameter, which may be unknown."""
        return Arguments(self.call, self.parameters).raw(name, default)

    def entries(self, at: Call) -> list[list[Any]]:
        """Each of its parts, with its name first."""
        listed = at.evaluator.undo_log.current(self.parameter(self.kind.members)) if self.kind.members else []
        return [ops.elements(entry, at) for entry in ops.elements(listed, at)]


def models_of(estimator: Value, arguments: Arguments) -> list[ModelSpec]:
    """The models that fitting something with these arguments makes."""
    call = arguments.call
    estimator = call.evaluator.undo_log.current(estimator)
    if isinstance(estimator, Estimator):
        models = call.evaluator.attempt(call, estimator.kind.read, estimator, arguments)
    elif estimator is None or isinstance(estimator, str) or arguments.raw("y") is None or _only_transforms(estimator):
        return []
    else:
        models = estimator if isinstance(estimator, Unknown) else call.unknown("is a kind of fit that is not read")
    return [ModelSpec(call.site, "an estimator", unknown=models)] if isinstance(models, Unknown) else models


def _only_transforms(value: Value) -> bool:
    methods = {name for kind in value.classes for name in kind.attributes} if isinstance(value, Instance) else set()
    return "transform" in methods and "predict" not in methods


def fit(estimator: Value, arguments: Arguments) -> ModelSpec | None:
    """Record the models that a fit makes, and return the first."""
    models = [record_fit(spec, arguments.call) for spec in models_of(estimator, arguments)]
    return models[0] if models else None


def transformed(transformer: Value, state: FrameState, training: Training, call: Call) -> FrameState:
    """`state` after a transformer that has learned from `training`."""
    transformer = call.evaluator.undo_log.current(transformer)
    if transformer is None or (isinstance(transformer, str) and transformer == "passthrough"):
        return state
    if isinstance(transformer, Instance):
        target = training.target and Frame(training.target)
        ops.call_method(transformer, "fit", call.given(Frame(training.features), target))
        return as_state(ops.call_method(transformer, "transform", call.given(Frame(state))), call)
    if not isinstance(transformer, Estimator):
        raise Unreadable(call.evaluator.undo_log.unknown_in(transformer) or "has a step that is not understood")
    result = transformer.kind.transform(transformer, state, training, call)
    if unknown := transformer.kind.signature.unlisted(Arguments(transformer.call, transformer.parameters)):
        raise Unreadable(unknown)
    return result


def cloned(value: Value, at: Call) -> Any:
    """A copy that is not fitted, and shares no estimator with the original."""
    value = at.evaluator.undo_log.current(value)
    if isinstance(value, Estimator):
        parameters = {name: cloned(part, at) for name, part in value.parameters.items()}
        return Estimator(value.name, value.kind, parameters, value.call)
    return [cloned(part, at) for part in value] if isinstance(value, list | tuple) else value


def part_of(estimator: Estimator, name: str, at: Call) -> Value:
    """A named member of an estimator, or else its parameter of that name."""
    members = {entry[0]: entry[1] for entry in estimator.entries(at)}
    return members.get(name, estimator.parameters.get(name))


def set_parameter(estimator: Value, path: str, value: Value, at: Call) -> None:
    """As `set_params` does, where `step__alpha` is a parameter of a part."""
    if not isinstance(estimator, Estimator) or (path == REST and estimator.kind.read is not read_learner):
        raise at.not_understood()
    name, _, rest = path.partition("__")
    if rest:
        return set_parameter(part_of(estimator, name, at), rest, value, at)
    entries = estimator.entries(at)
    if estimator.kind.members and any(entry[0] == name for entry in entries):
        value = [(key, value if key == name else part, *more) for key, part, *more in entries]
        name = estimator.kind.members
    _write(estimator.parameters, name, value, at)
    return None


def _write(parameters: dict[str, Value], name: str, value: Value, at: Call) -> None:
    # Without an earlier value, one that is set under an unknown condition would be taken as certain.
    parameters.setdefault(name, None)
    at.evaluator.undo_log.write(parameters, name, value)


@ops.call_method.register
def _estimator_method(estimator: Estimator, name: str, call: Call) -> Value:
    name = estimator.kind.other_names.get(name, name)
    if name == "set_output":
        _write(vars(estimator), "output", call.raw(0, "transform"), call)
    if name == "set_params":
        for path, value in call.kwargs.items():
            if failure := call.evaluator.attempt(call, set_parameter, estimator, path, value, call):
                ops.invalidate(estimator, failure, call)
        return estimator
    if name in _FITS:
        values = {key: _as_now(value) for key, value in estimator.kind.fit.bind(call).items()}
        estimator.fitted_on = Arguments(call, values)
        estimator.model = fit(estimator, estimator.fitted_on)
    data = call.raw(0, "X", "data")
    result = call.evaluator.attempt(call, _result_of, estimator, name, data, call)
    if name in (*_FITS, "transform") and _overwrites_input(estimator, call):
        ops.invalidate(data, call.unknown("may write over the features that it is given"), call)
    return result


def _result_of(estimator: Estimator, name: str, data: Value, call: Call) -> Value:
    if name in ("fit", "partial_fit", "set_output"):
        return estimator
    if name in ("transform", "fit_transform"):
        result = transformed(estimator, given := as_state(data, call), _training(estimator, call), call)
        output = call.known(estimator.output or call.context.library_options["transform_output"])
        return Frame(_as_frame(result, given, call) if output == "pandas" else result)
    if name in ("get_feature_names_out", "get_feature_names") and estimator.fitted_on:
        return _names_out(estimator, call.get(0, "input_features"), call)
    if name in _PREDICTS:
        return predicted(estimator, data, call, form_of(name, estimator, call))
    if name == "kneighbors" and estimator.fitted_on and data is not None:
        count = call.raw(1, "n_neighbors") or estimator.parameter("n_neighbors", 5)
        found = nearest_rows(_training(estimator, call).features, as_state(data, call), call.plain(count), call)
        return found if call.plain(call.raw(2, "return_distance", default=True)) else found[1]
    is_unfitted_learner = estimator.fitted_on is None and estimator.kind.read is read_learner
    if is_unfitted_learner and name not in estimator.kind.harmless_methods.split() and receives_data(call):
        return unknown_fit(call)
    if name == "tune":
        return estimator
    if name.startswith(("get_", "kneigh", "radius_neigh", "split")):
        return call.unknown("depends on what the estimator learns")
    return fitted_quantity(call)


def _as_frame(result: FrameState, given: FrameState, call: Call) -> FrameState:
    """A transformer's array under its columns' names, and with the labels of the rows that it was given."""
    if not result.array:
        return result
    labels = None if given.array else Frame(index_of(given, call))
    return as_state(call.run(Library("pandas.DataFrame"), Frame(result), index=labels), call)


def _training(estimator: Estimator, call: Call) -> Training:
    if estimator.fitted_on is None:
        raise Unreadable("uses a transformer whose fit was not seen")
    target = estimator.fitted_on.raw("y")
    features = as_state(estimator.fitted_on.raw("X"), call)
    return Training(features, target.state if isinstance(target, Frame) else None, is_shown=True)


def _names_out(transformer: Estimator, names_in: Value, call: Call) -> Labels:
    training = _training(transformer, call)
    if names_in is not None:
        names = call.plain(ops.elements(names_in, call))
        training = replace(training, features=relabelled(replace(training.features, series=False), names, call))
    result = transformed(transformer, training.features, training, call)
    if result.ragged:
        raise Unreadable("depends on what the estimator learns")
    return Labels(result.listed().columns)


def _overwrites_input(estimator: Value, call: Call) -> bool:
    """In a pipeline, only the first step is handed the caller's own array."""
    if not isinstance(estimator, Estimator):
        return False
    steps = estimator.parameters.get("steps")
    first = steps[0] if isinstance(steps, list | tuple) and steps else None
    is_in_step = isinstance(first, list | tuple) and _overwrites_input(first[-1], call)
    return is_in_step or works_in_place(estimator.parameters) or works_in_place(call.kwargs)


def classifies(estimator: Value, at: Call) -> bool:
    """Whether `predict` gives classes."""
    if not isinstance(estimator, Estimator):
        return False
    inner = [*(entry[1] for entry in estimator.entries(at)[-1:]), estimator.parameters.get("estimator")]
    return estimator.kind.classifies or any(classifies(part, at) for part in inner)


def _hides_a_model(estimator: Estimator) -> bool:
    """A selector such as RFE fits a learner, which counts once the script takes more from it than the selection."""
    fitted_on = estimator.fitted_on
    return estimator.model is None and fitted_on is not None and fitted_on.raw("y") is not None and _learns(estimator)


def form_of(method: str, estimator: Value, at: Call) -> Form:
    """What one of the methods that predict gives."""
    if method in ("predict", "fit_predict"):
        return Form.CLASSES if classifies(estimator, at) else Form.MEAN
    forms = {"predict_proba": Form.PROBABILITIES, "decision_function": Form.LINK, "predict_mean": Form.MEAN}
    return forms.get(method, Form.OTHER)


def predicted(estimator: Estimator, rows: Value, call: Call, form: Form = Form.MEAN) -> Value:
    """A model's predictions or, from a clustering or the like, a column made of all the features."""
    rows = rows.parameters.get("data") if isinstance(rows, Dataset) else rows
    if estimator.model is not None:
        state = rows.state if isinstance(rows, Frame) else None
        features = estimator.fitted_on.raw("X") if estimator.fitted_on else None
        return predictions(
            estimator.model, state, call, form, fitted_on=features.state if isinstance(features, Frame) else None
        )
    if _hides_a_model(estimator):
        return unknown_fit(call)
    state = as_state(rows, call)
    columns = {None: ColumnState(coarse(lineages(state, call)))}
    return Frame(state.then(blocked(call.site), columns=columns, series=True, array=True, unlisted=None))


@ops.attribute.register
def _estimator_attribute(estimator: Estimator, name: str, at: Call) -> Value:
    if estimator.model:
        at.context.usage.consulted.add(estimator.model.identity)
    if name in _FITS | _PREDICTS | {"transform"}:
        return ops.bound_method(estimator, name)
    if name == "estimator_" and _hides_a_model(estimator):
        return unknown_fit(at)
    if name in ("best_estimator_", *estimator.kind.aliases.split()):
        return estimator
    if name == "best_params_":
        grid = at.known(list(estimator.parameter("param_grid") or estimator.parameter("param_distributions")))
        names = [key for entry in grid for key in (entry if isinstance(entry, dict) else [entry])]
        return dict.fromkeys(names, at.unknown("depends on what the search finds"))
    if name == "labels_" and estimator.fitted_on:
        return predicted(estimator, estimator.fitted_on.raw("X"), at)
    if name == "named_steps" and estimator.kind.members:
        return {entry[0]: entry[1] for entry in estimator.entries(at)}
    if name in estimator.parameters:
        return estimator.parameters[name]
    return fitted_quantity(at) if estimator.fitted_on else at.unknown()


@ops.computed.register
def _estimator_is_named(estimator: Estimator, at: Call) -> None:
    if estimator.model and not isinstance(at.site.node, ast.Call):
        at.context.usage.consulted.add(estimator.model.identity)


@ops.item.register
def _estimator_item(estimator: Estimator, key: Value, at: Call) -> Value:
    entries = estimator.entries(at)
    if not entries:
        return fitted_quantity(at)
    if isinstance(key, slice):
        model = estimator.model if key.stop is None else None
        fitted_on = estimator.fitted_on if not key.start else None
        return replace(estimator, parameters={"steps": entries[key]}, model=model, fitted_on=fitted_on)
    return entries[key][1] if isinstance(key, int) else part_of(estimator, at.given(key).text(0), at)


@ops.set_attribute.register(Dataset)
@ops.set_attribute.register(Estimator)
def _set_attribute(owner: Estimator | Dataset, name: str, new: Value, at: Call) -> None:
    _write(owner.parameters, name, _as_now(new), at)


@ops.call_method.register
def _dataset_method(dataset: Dataset, name: str, call: Call) -> Value:
    if name in dataset.kind.setters:
        value = call.raw(0, *call.kwargs)
        _write(dataset.parameters, dataset.kind.setters[name], _as_now(value), call)
        return dataset
    if name not in dataset.kind.harmless_methods.split():
        ops.invalidate(dataset, call.unknown(), call)
    return dataset if name == "construct" else call.unknown()


@ops.attribute.register
def _dataset_attribute(dataset: Dataset, name: str, at: Call) -> Value:
    return dataset.parameters[name] if name in dataset.parameters else Output()


@ops.truth.register(Dataset)
@ops.truth.register(Estimator)
def _is_true(value: Value, at: Call) -> bool:
    return True


@ops.invalidate.register
def _invalidate_estimator(estimator: Estimator, unknown: Unknown, at: Call) -> None:
    # Code out of sight that is handed a learner and data is likely to fit the one on the other.
    given = list(contents((at.args, at.kwargs)))
    is_new = estimator.fitted_on is None and any(each is estimator for each in given)
    is_reported = bool(at.context.fits) and at.context.fits[-1].site == at.site
    if is_new and _learns(estimator) and not is_reported and receives_data(at):
        unknown_fit(at)
    at.evaluator.undo_log.invalidate(estimator, unknown)


def _learns(value: Value) -> bool:
    if not isinstance(value, Estimator):
        return False
    return value.kind.read is read_learner or any(map(_learns, contents(list(value.parameters.values()))))


@ops.invalidate.register
def _invalidate_dataset(dataset: Dataset, unknown: Unknown, at: Call) -> None:
    _write(dataset.parameters, REST, unknown, at)
    at.evaluator.undo_log.invalidate(dataset, unknown)


@count_columns.register
def _columns_of_dataset(dataset: Dataset) -> int:
    return 2


@count_columns.register
def _columns_of_estimator(estimator: Estimator) -> int:
    return (
        2
        if estimator.fitted_on is None and any(isinstance(each, Dataset) for each in estimator.parameters.values())
        else 0
    )


@meaning(Reach.ROWS)
def nuisance_learner(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """A learner inside a causal estimator. It may shrink the controls, but has to be shown them all."""
    for part in contents(arguments.call.known(value)):
        if not isinstance(part, Estimator):
            continue
        if part.name in ("DummyRegressor", "DummyClassifier") or part.parameters.get("ignored_features"):
            spec = meanings.with_traits(spec, penalised=True)
        if part.name == "FunctionTransformer" or (
            part.kind.members == "transformers" and part.parameter("remainder") != "passthrough"
        ):
            raise Unreadable(f"has a learner whose {part.name} may leave controls out")
        inner = [each for each in contents(list(part.parameters.values())) if isinstance(each, Estimator)]
        spec = nuisance_learner.effect(spec, inner, arguments)
    return spec
