"""Estimators that are made of others: pipelines, ensembles and searches."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from math import prod

from auditor.model.lineage import Unknown, Unreadable
from auditor.model.spec import ModelSpec, Ridge
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Library, Value, contents
from auditor.readers.python.libraries.estimators import (
    Estimator,
    Training,
    cloned,
    models_of,
    part_of,
    set_parameter,
    transformed,
)
from auditor.readers.python.libraries.meanings import with_traits
from auditor.readers.python.libraries.models import structure
from auditor.readers.python.libraries.signature import REST, Arguments

MAX_CANDIDATES = 200
Read = Callable[[Estimator, Arguments], list[ModelSpec]]


def read_pipeline(pipeline: Estimator, arguments: Arguments) -> list[ModelSpec]:
    """The last step's models, on what the steps before it make of the features."""
    call = arguments.call
    *earlier, (name, last) = pipeline.entries(call)

    def prepared() -> Frame:
        state, target = as_state(arguments.raw("X"), call), arguments.raw("y")
        training = Training(state, target.state if isinstance(target, Frame) else None)
        return Frame(_through([step for _, step in earlier], state, training, call))

    # A scaler's own weights change its mean, and not what the model adjusts for.
    others = {f"{each}__sample_weight" for each, _ in earlier}
    values = {key.removeprefix(f"{name}__"): value for key, value in arguments.values.items() if key not in others}
    values["X"] = call.evaluator.attempt(call, prepared) if earlier else arguments.raw("X")
    return _with_own_parameters(pipeline, models_of(last, Arguments(call, values)), arguments)


def transform_pipeline(pipeline: Estimator, state: FrameState, training: Training, call: Call) -> FrameState:
    """Each step in turn."""
    return _through([step for _, step in pipeline.entries(call)], state, training, call)


def _through(steps: Iterable[Value], state: FrameState, training: Training, call: Call) -> FrameState:
    for step in steps:
        learned = transformed(step, training.features, training, call)
        state = learned if state is training.features else transformed(step, state, training, call)
        training = replace(training, features=learned)
    return state


def _with_own_parameters(estimator: Estimator, models: list[ModelSpec], arguments: Arguments) -> list[ModelSpec]:
    own = arguments.then(estimator.call, estimator.parameters)
    return [estimator.kind.signature.apply(spec, own) for spec in models]


def _merged(models: list[ModelSpec]) -> list[ModelSpec]:
    """One model for all those of the same structure, which is as free to drop a term as any of them."""
    if len(models) == 1:
        return models
    merged: dict[Hashable, ModelSpec] = {}
    for spec in models:
        first = merged.setdefault(key := structure(spec), spec)
        if (first.traits, first.intercept) != (spec.traits, spec.intercept):
            penalised, linear = (
                first.traits.penalised or spec.traits.penalised,
                first.traits.linear or spec.traits.linear,
            )
            ridge = first.traits.ridge if first.traits.ridge == spec.traits.ridge else Ridge()
            merged[key] = with_traits(first, penalised=penalised, linear=linear, ridge=ridge, refittable=False)
    return list(merged.values())


def ensemble_of(default: str | None = None) -> Read:
    """An average of its members' fits, or a correction of one. `default` is the class that it uses unless told."""

    def read(ensemble: Estimator, arguments: Arguments) -> list[ModelSpec]:
        call = arguments.call
        members = [entry[1] for entry in ensemble.entries(call)]
        members = members or [
            ensemble.parameter("estimator")
            or ensemble.parameter("base_estimator")
            or call.run(Library(f"sklearn.{default}"))
        ]
        models = _merged([spec for member in members for spec in models_of(member, arguments.changed())])
        models = [replace(with_traits(spec, refittable=False), estimator=ensemble.name) for spec in models]
        return _with_own_parameters(ensemble, models, arguments)

    return read


def read_transformed_target(wrapper: Estimator, arguments: Arguments) -> list[ModelSpec]:
    """The regressor's model of the transformed outcome."""
    call, target = arguments.call, as_state(arguments.raw("y"), arguments.call)
    if function := wrapper.parameter("func"):
        target = as_state(call.run(function, Frame(target)), call)
    target = transformed(wrapper.parameter("transformer"), target, Training(target), call)
    regressor = wrapper.parameter("regressor") or call.run(Library("sklearn.LinearRegression"))
    return _with_own_parameters(wrapper, models_of(regressor, arguments.changed(y=Frame(target))), arguments)


def read_search(search: Estimator, arguments: Arguments) -> list[ModelSpec]:
    """The models of every candidate, since any of them may win."""
    call, base = arguments.call, search.parameter("estimator")
    values = {name: value for name, value in arguments.values.items() if name != "groups"}
    models = []
    grids = search.parameter("param_grid") or search.parameter("param_distributions")
    for settings in _candidates(base, grids, call):
        candidate = cloned(base, call)
        for path, value in settings.items():
            set_parameter(candidate, path, cloned(value, call), call)
        models += models_of(candidate, Arguments(call, values))
    if any(isinstance(key, str) and key.rpartition("__")[2] in ("alpha", "C") for key in contents(grids)):
        models = [with_traits(spec, ridge=Ridge()) if spec.traits.ridge else spec for spec in models]
    return _with_own_parameters(search, _merged(models), arguments)


def _candidates(base: Value, grids: Value, call: Call) -> Iterator[Mapping[str, Value]]:
    """Each combination of the settings that can matter, those of a part after the choice of that part."""
    for grid in grids if isinstance(grids, list | tuple) else [grids or {}]:
        if isinstance(grid := call.evaluator.undo_log.current(grid), Unknown) or not isinstance(grid, dict):
            yield {REST: call.evaluator.undo_log.unknown_in(grid) or call.unknown()}
            continue
        paths = [
            path
            for path in sorted(grid)
            if path.partition("__")[0] in grid.keys() - {path} or _matters(base, path, call)
        ]
        choices = [_choices(grid[path], call) for path in paths]
        if prod(map(len, choices)) > MAX_CANDIDATES:
            raise Unreadable(f"searches more than {MAX_CANDIDATES} different models")
        yield from (dict(zip(paths, values, strict=True)) for values in product(*choices))


def _matters(estimator: Value, path: str, call: Call) -> bool:
    if not isinstance(estimator, Estimator):
        return True
    name, _, rest = path.partition("__")
    return (
        _matters(part_of(estimator, name, call), rest, call) if rest else name not in estimator.kind.signature.harmless
    )


def _choices(values: Value, call: Call) -> list[Value]:
    listed = call.evaluator.attempt(call, ops.elements, values, call)
    return [listed] if isinstance(listed, Unknown) else listed
