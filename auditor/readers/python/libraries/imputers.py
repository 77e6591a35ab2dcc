"""Imputers that draw: statsmodels' `MICEData` and `MICE`, and `IterativeImputer(sample_posterior=True)`."""

import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass

from auditor.model.imputation import Drawn, Imputer
from auditor.model.lineage import ColumnState, Kind, Unknown, Unreadable, filled
from auditor.model.recipe import step
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import count_columns, unknown_fit
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Library, Output, Value
from auditor.readers.python.libraries.estimators import Estimator, Training
from auditor.readers.python.libraries.models import Model

_USUAL_IMPUTATIONS = 10


def _with_draws(state: FrameState, call: Call) -> tuple[FrameState, Imputer]:
    state = state.listed()
    imputer = Imputer({name: column.lineage for name, column in state.columns.items()})
    call.context.usage.has_imputations = True

    def drawn(name: Hashable, column: ColumnState) -> ColumnState:
        has_gaps = step("has_gaps", state.column(name, call.site).recipe)
        inputs = (filled(column).lineage,)
        return ColumnState(Drawn(Kind.FILLED, inputs, call.site, name=name, imputer=imputer, has_gaps=has_gaps))

    return state.then(state.recipe, columns={name: drawn(name, each) for name, each in state.columns.items()}), imputer


def iterative(transformer: Estimator, state: FrameState, training: Training, call: Call) -> FrameState:
    """An `IterativeImputer` that draws."""
    state, imputer = _with_draws(state, call)
    seed = transformer.parameter("random_state")
    # Fitting starts from the seed again, and so repeats the draws.
    imputer.draws.add(seed if isinstance(seed, int) and call.name != "transform" else object())
    return as_state(ops.call_method(Frame(state), "to_numpy", call.given()), call)


@dataclass(eq=False, repr=False)
class MiceData:
    """It keeps one table, and draws that table's gaps again and again."""

    table: Frame
    imputer: Imputer


def mice_data(call: Call) -> MiceData:
    """A callback may do anything to the table, after each round."""
    table = ops.call_method(Frame(as_state(call.raw(0, "data"), call)), "reset_index", call.given(drop=True))
    state, imputer = as_state(table, call), Imputer({})
    call.context.usage.has_imputations = True
    # With no header in reach the columns are taken by name, and each still counts as itself.
    with suppress(Unreadable):
        state, imputer = _with_draws(state, call)
    if call.raw(3, "history_callback") is not None:
        state = state.invalidated(call.unknown("has a callback, which may change the table"))
    return MiceData(Frame(state), imputer)


@ops.call_method.register
def _data_method(data: MiceData, name: str, call: Call) -> Value:
    if name in ("update_all", "update", "next_sample"):
        data.imputer.draws.add(object())
        return data.table if name == "next_sample" else None
    if name == "set_imputer":
        if (formula := call.get(1, "formula")) is not None:
            words = re.findall(r"\w+", formula)
            data.imputer.chosen[call.get(0, "endog_name")] = [each for each in data.imputer.columns if each in words]
        return None
    if name.startswith(("plot_", "get_")):
        return Output()
    raise call.not_understood()


@ops.attribute.register
def _data_attribute(data: MiceData, name: str, at: Call) -> Value:
    return data.table if name == "data" else Output()


@ops.invalidate.register
def _invalidate_data(data: MiceData, unknown: Unknown, at: Call) -> None:
    ops.invalidate(data.table, unknown, at)


@ops.set_attribute.register
def _change_data(data: MiceData, key: Value, new: Value, at: Call) -> None:
    _invalidate_data(data, at.unknown("changes the imputer in a way that is not read"), at)


@count_columns.register
def _columns_of_data(data: MiceData) -> int:
    return 2


@dataclass(eq=False, repr=False)
class Mice:
    """The analysis model, which `fit` makes on each completed table."""

    call: Call
    data: MiceData


def mice(call: Call) -> Value:
    """Nothing is fitted yet."""
    data = call.raw(2, "data")
    is_read = isinstance(data, MiceData) and isinstance(call.raw(1, "model_class"), Library)
    return Mice(call, data) if is_read else unknown_fit(call)


@ops.call_method.register
def _mice_method(analysis: Mice, name: str, call: Call) -> Value:
    made, imputer = analysis.call, analysis.data.imputer
    if name == "combine":
        return Output()
    if name not in ("fit", "next_sample"):
        raise call.not_understood()
    constructor = Library(f"{made.raw(1, 'model_class').name}.from_formula")
    options = made.get(4, "init_kwds") or {}
    model = made.run(constructor, made.raw(0, "model_formula"), analysis.data.table, **options)
    count = 1 if name == "next_sample" else call.raw(1, "n_imputations")
    imputer.draws.update(object() for _ in range(1 if count == 1 else _USUAL_IMPUTATIONS))
    imputer.is_pooled |= name == "fit" and count != 1
    if not isinstance(model, Model):
        return model
    return ops.call_method(model, "fit", call.given(**made.get(5, "fit_kwds") or {}))


@count_columns.register
def _columns_of_analysis(analysis: Mice) -> int:
    return 2
