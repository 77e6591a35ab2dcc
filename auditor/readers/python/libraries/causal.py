"""Libraries that name the treatment themselves: DoubleML, EconML and DoWhy."""

from dataclasses import dataclass
from typing import Any

from auditor.model.lineage import Unreadable
from auditor.readers.python.frames.frame import as_state
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import Output, names_in
from auditor.readers.python.libraries.design import matrix_factors, one_column, record
from auditor.readers.python.libraries.fit import Factor, Fit
from auditor.readers.python.libraries.fitted import Model


@dataclass(frozen=True)
class CausalData:
    target: Factor
    treatments: list[Factor]
    controls: list[Factor]
    instruments: list[Factor]

    def fill(self, fit: Fit, instrumented: bool) -> None:
        fit.target = self.target
        fit.terms = [(factor,) for factor in (*self.treatments, *self.controls)]
        if instrumented:
            fit.endogenous, fit.instruments = self.treatments, self.instruments


def _named(names: Any, data: FrameState, call: Call) -> list[Factor]:
    return [] if names is None else [one_column(name, data, call) for name in names_in(call.known(names))]


def _arrays(call: Call, *values: Any) -> list[Factor]:
    return [factor for value in values if value is not None for factor in matrix_factors(value, call)]


@function("doubleml.*.DoubleMLData", "doubleml.*.DoubleMLClusterData")
def _double_ml_data(call: Call) -> Any:
    data = as_state(call.raw(0, "data"), call)
    if len(call.args) > 3 and "Cluster" in call.name:
        raise call.not_understood()
    target, treatments = call.get(1, "y_col"), call.get(2, "d_cols")
    controls, instruments = call.get(3, "x_cols"), call.get(4, "z_cols")
    if controls is None:
        others = (target, treatments, instruments, call.get(None, "cluster_cols"))
        taken = {name for names in others for name in names_in(names)}
        controls = [name for name in data.listed().columns if name not in taken]
    parts = (_named(names, data, call) for names in (treatments, controls, instruments))
    return CausalData(one_column(target, data, call), *parts)


@function("doubleml.DoubleMLData.from_arrays")
def _double_ml_arrays(call: Call) -> Any:
    parts = (_arrays(call, call.raw(position, name)) for position, name in ((2, "d"), (0, "x"), (3, "z")))
    return CausalData(one_column(call.raw(1, "y"), None, call), *parts)


@function(*(f"doubleml.*.DoubleML{name}" for name in ("PLR", "IRM", "APO", "APOS", "PLIV", "IIVM")))
def _double_ml(call: Call) -> Any:
    fit = Fit(call.site, call.last_name)
    record(fit, call, lambda: call.get(0, "obj_dml_data").fill(fit, instrumented="IV" in call.last_name))
    return Model(fit)


@dataclass(frozen=True)
class EconMlEstimator:
    name: str


@function("econml.*")
def _econml(call: Call) -> Any:
    return EconMlEstimator(call.last_name) if call.last_name[0].isupper() else external_call(call.name, call)


@ops.call_method.register
def _econml_method(estimator: EconMlEstimator, name: str, call: Call) -> Any:
    if name != "fit" or "Interpreter" in estimator.name:
        return Output()
    fit = Fit(call.site, estimator.name)

    def read() -> None:
        instruments = _arrays(call, call.raw(None, "Z"))
        controls = _arrays(call, call.raw(2, "X"), call.raw(3, "W"))
        target = one_column(call.raw(0, "Y"), None, call)
        CausalData(target, _arrays(call, call.raw(1, "T")), controls, instruments).fill(fit, bool(instruments))
        if (weights := call.raw(None, "sample_weight")) is not None:
            fit.weights = one_column(weights, None, call)

    record(fit, call, read)
    return estimator


@function("dowhy.*.CausalModel")
def _dowhy(call: Call) -> Any:
    model = Model(Fit(call.site, "DoWhy's estimator"))

    def read() -> None:
        data = as_state(call.raw(0, "data"), call)
        if call.raw(3, "graph") is not None:
            raise Unreadable("leaves the choice of features to DoWhy's own graph; audit that graph with --dag")
        controls = _named(call.raw(4, "common_causes"), data, call) + _named(
            call.raw(6, "effect_modifiers"), data, call
        )
        (target,) = _named(call.raw(2, "outcome"), data, call)
        CausalData(target, _named(call.raw(1, "treatment"), data, call), controls, []).fill(model.fit, False)
        model.declared_instruments = _named(call.raw(5, "instruments"), data, call)

    record(model.fit, call, read)
    return model
