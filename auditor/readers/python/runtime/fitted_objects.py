"""A model that has been fitted already, read by its library's adapter as the calls that would make it again."""

import inspect
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, Protocol

import numpy as np
import pandas as pd

from auditor.data.table import Table
from auditor.errors import AuditError
from auditor.extensions import names_in_package
from auditor.names import listed
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.values import Library, Value, is_plain
from auditor.readers.python.libraries.columns import with_constant
from auditor.readers.python.libraries.procedures import Procedure
from auditor.readers.python.proposals import StatedModel
from auditor.readers.python.runtime import objects
from auditor.readers.python.runtime.objects.kept import EXPOSURE, WHOLE_TABLE, Invocation, TableColumns, Unnamed
from auditor.readers.python.runtime.tables import are_equal
from auditor.readers.reading import Reading


class Ends(Protocol):
    """The columns of the DAG's question, for an object that does not keep their names."""

    def __call__(self, *, of_exposure: bool) -> str: ...


def from_fitted(fitted: object, data: Table | None, column: Ends) -> Reading:
    """The reading of a fitted object. `data` gives the columns that it did not keep."""
    package = type(fitted).__module__.partition(".")[0]
    has_module = package in names_in_package(objects.__file__, order=(), ignore=["kept"])
    calls = (import_module(f"{objects.__name__}.{package}").calls if has_module else _by_scikit_learn_interface)(fitted)
    if not calls:
        raise AuditError(
            "the model must be a path, a formula, a list of features, or a fitted model that keeps the names of its "
            f"columns, not {type(fitted).__name__}. In a notebook, %audit reads the cells that made it."
        )
    table = _OwnTable(calls, data)
    script = _Script(StatedModel("", data if table.frame is None else Table(table.frame, ())), table, column)
    result = None
    for each in calls:
        if "." in each.name:
            result = script.value(each)
        else:
            call = script.proposal.call.given(**script.value(each.arguments))
            returned = ops.call_method(result, each.name, call)
            result = result if isinstance(result, Procedure) else returned
    return script.proposal.reading


def _by_scikit_learn_interface(estimator: object) -> list[Invocation]:
    if not hasattr(estimator, "get_params"):
        return []
    names = getattr(estimator, "feature_names_in_", getattr(estimator, "feature_names_", None))
    if names is None:
        raise AuditError("the estimator has no feature names. Fit it on a DataFrame, or pass the list of features.")
    return [
        _constructor(estimator),
        Invocation("fit", {"X": TableColumns(list(map(str, names))), "y": TableColumns(None)}),
    ]


def _constructor(estimator: Any) -> Invocation:
    kind = type(estimator)
    defaults = {name: each.default for name, each in inspect.signature(kind).parameters.items()}
    given = {name: value for name, value in estimator.get_params(deep=False).items() if value is not defaults.get(name)}
    return Invocation(f"{kind.__module__}.{kind.__name__}", given)


def _data_in(value: object, name: str = "") -> Iterator[tuple[str, pd.DataFrame | pd.Series]]:
    """Each frame and series among some arguments, with its parameter's name."""
    if isinstance(value, pd.DataFrame | pd.Series):
        yield name, value
    elif isinstance(value, Invocation | dict):
        for key, part in (value.arguments if isinstance(value, Invocation) else value).items():
            yield from _data_in(part, key)


class _OwnTable:
    """One table of all the data that a model kept, as a script would have had."""

    def __init__(self, calls: Sequence[Invocation], data: Table | None) -> None:
        given = [each for call in calls for each in _data_in(call)]
        whole = next((part for name, part in given if name in ("data", "df")), None)
        self.frame = None if whole is None else pd.DataFrame(whole)
        self._data = data
        self.names: dict[int, list[str]] = {}
        """The table's columns for each frame or series that is not the whole."""
        for _, part in given:
            if isinstance(part, pd.DataFrame) and part is not whole:
                self.names[id(part)] = [self._add(part[key], str(key)) for key in part if part[key].nunique() > 1]
        if whole is None and self.frame is not None and data is not None:
            self.frame = _with_other_columns(self.frame, data)
        for name, part in given:
            if isinstance(part, pd.Series):
                self.names[id(part)] = [self._add(part, name, may_match=True)]

    def names_of(self, values: Any) -> list[str]:
        """The columns of the user's table that a bare array holds."""
        way_out = "Give the table that it was fitted on, with just those rows and its derived columns, as data=."
        if self.frame is None and self._data is None:
            raise AuditError(f"the model keeps its columns without their names. {way_out}")
        table = self._data.frame() if self.frame is None and self._data else self.frame
        assert table is not None
        names = []
        for number, (_, column) in enumerate(pd.DataFrame(values).items(), 1):
            alike = [str(name) for name, each in table.items() if are_equal(column, each)]
            if len(alike) != 1:
                problem = f"could be {listed(alike, last='or')}" if alike else "is not in data="
                raise AuditError(f"column {number} of one of the model's arrays {problem}. {way_out}")
            names += alike
        return names

    def _add(self, values: pd.Series, name: str, *, may_match: bool = False) -> str:
        """An array that has lost its name takes that of the column which it equals."""
        frame = pd.DataFrame(index=values.index) if self.frame is None else self.frame
        if len(values) != len(frame):
            raise AuditError(f"the model's {name} do not match its rows. Drop the incomplete rows before fitting.")
        values = values.set_axis(frame.index)
        for key in frame if may_match else ():
            if _are_equal(values, frame[key], at_any_scale=name == "weights"):
                return str(key)
        self.frame = frame.assign(**{name: values})
        return name


def _are_equal(values: pd.Series, column: pd.Series, *, at_any_scale: bool) -> bool:
    if values.dtype.kind != "f" or column.dtype.kind not in "iuf":
        return bool((values.astype(object) == column.astype(object)).all())
    # linearmodels keeps weights that it has divided by their mean.
    scale = column.mean() / values.mean() if at_any_scale and column.mean() > 0 else 1
    return bool(np.allclose(values * scale, column, rtol=1e-12, atol=0))


def _with_other_columns(frame: pd.DataFrame, data: Table) -> pd.DataFrame:
    """The model's own rows, widened from `data` for the recommended model."""
    wider = data.frame()
    shared = [name for name in frame if name in wider and wider[name].dtype.kind in "biuf"]
    is_aligned = wider.index.is_unique and frame.index.isin(wider.index).all()
    if not shared or not is_aligned or not (wider.loc[frame.index, shared] == frame[shared]).all(axis=None):
        raise AuditError("data= does not hold the rows that the model was fitted on, under the same index.")
    return frame.join(wider.drop(columns=frame.columns, errors="ignore"))


class _Script:
    """Turns real values into those that reading a script would have given."""

    def __init__(self, proposal: StatedModel, table: _OwnTable, column: Ends) -> None:
        self.proposal, self._table, self._column = proposal, table, column

    def value(self, real: object) -> Any:
        call = self.proposal.call
        match real:
            case Invocation(name, arguments):
                return call.run(Library(name), **self.value(arguments))
            case TableColumns(names):
                return self._columns(self._column(of_exposure=False) if names is None else list(names))
            case Unnamed(values):
                names = self._table.names_of(values)
                return self._columns(names[0] if np.ndim(values) == 1 else names)
            case _ if real is EXPOSURE:
                return self._columns(self._column(of_exposure=True))
            case _ if real is WHOLE_TABLE:
                return Frame(self.proposal.data)
            case pd.Series():
                return self._columns(self._table.names[id(real)][0])
            case pd.DataFrame():
                return self._matrix(real)
            case dict():
                return {name: self.value(part) for name, part in real.items()}
            case list() | tuple() | pd.Index():
                return [self.value(part) for part in real]
            case np.ndarray() | np.generic():
                return self.value(real.tolist())
            case np.ufunc():
                return Library(f"numpy.{real.__name__}")
        if hasattr(real, "get_params") and not isinstance(real, type):
            return self.value(_constructor(real))
        return real if is_plain(real) else call.unknown(f"has a setting that cannot be read: {type(real).__name__}")

    def _columns(self, names: str | list[str]) -> Value:
        return ops.item(Frame(self.proposal.data), names, self.proposal.call)

    def _matrix(self, real: pd.DataFrame) -> Value:
        state, call = self.proposal.data, self.proposal.call
        if (names := self._table.names.get(id(real))) is None:
            return Frame(state)
        state = state.select(names, call.site)
        return Frame(with_constant(state, call, first=True) if len(names) < real.shape[1] else state)
