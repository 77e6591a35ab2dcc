"""What each argument of a library's call does to the model. One that is not listed is not harmless."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, TypeAlias

from auditor.model.lineage import Unknown, Unreadable, unread_step
from auditor.model.recipe import blocked
from auditor.model.spec import Column, ModelSpec, Role
from auditor.readers.python.frames.alignment import misplaced, unchecked_placing
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value, is_plain
from auditor.readers.python.libraries.columns import each_series, plain_column
from auditor.records import record

REST = "**"
"""The key of an `*args` or `**kwargs` that is not known, and so could supply any argument."""


@dataclass(eq=False, repr=False)
class FitData:
    """The frames that the calls behind one fit have named so far."""

    table: FrameState | None = None
    """Where a column that is given by name is looked up."""
    response: FrameState | None = None
    misplaced: dict[object, Unknown | None] = field(default_factory=dict)
    """For each order of rows, whether it parts from the response's."""
    procedure: Value = None
    steps: "dict[str, Arguments]" = field(default_factory=dict)
    """For an estimator that is set up by several calls: that estimator, and the arguments of each."""


@record
class Arguments:
    """One call's arguments, by the names of their parameters."""

    call: Call
    values: Mapping[str, Value]
    data: FitData = field(default_factory=FitData)
    earlier: "Arguments | None" = None
    """Those of the call before this one, such as the constructor of a method's object."""

    def raw(self, name: str, default: Value = None) -> Value:
        """An argument, which may be unknown. None means the same as leaving it out."""
        value = self.values.get(name, self.values.get(REST))
        return default if value is None else value

    def get(self, name: str, default: Value = None) -> Any:
        """An argument that has to be known."""
        return self.call.known(self.raw(name, default))

    def plain(self, value: Value) -> Any:
        """A value that has to be plain data. What comes from out of sight could be any setting."""
        if not is_plain(self.call.known(value)):
            raise Unreadable("has a setting that comes from out of sight")
        return value

    def setting(self, name: str, default: Value = None) -> Any:
        """An argument that has to be plain data."""
        return self.plain(self.raw(name, default))

    def then(self, call: Call, values: Mapping[str, Value]) -> "Arguments":
        """Further arguments of the same fit."""
        return Arguments(call, values, self.data, self)

    def changed(self, **values: Value) -> "Arguments":
        """The arguments of another fit, which differs in these."""
        return Arguments(self.call, {**self.values, **values})

    def series(self, value: Value) -> list[FrameState]:
        """The columns that an argument gives: by value, or by their names in the table."""
        names = [value] if isinstance(value, str) else value
        if isinstance(names, list | tuple) and len(names) == 1 and isinstance(names[0], Frame):
            return self.series(names[0])
        if self.data.table and isinstance(names, list | tuple) and is_plain(self.call.known(names)):
            return [self.data.table.column(name, self.call.site) for name in self.call.known(names)]
        return each_series(as_state(value, self.call), self.call)

    def columns(self, value: Value, *, categorical: bool = False) -> tuple[Column, ...]:
        """The same columns as the model holds them."""
        return tuple(
            self.beside_response(replace(plain_column(series, self.call), categorical=categorical), series)
            for series in self.series(value)
        )

    def column(self, value: Value) -> Column:
        """The one column that an argument gives."""
        column, *others = self.columns(value)
        if others:
            raise Unreadable("has several columns where one is expected")
        return column

    def beside_response(self, column: Column, series: FrameState) -> Column:
        """A library pairs its arrays by position, so a column in another order than the response is in doubt."""
        data, order = self.data, (series.rows.order, series.rows.fold)
        if data.response and order not in data.misplaced:
            data.misplaced[order] = misplaced(series, data.response, self.call, by_position=True)
            unchecked = unchecked_placing(series, data.response, self.call, by_position=True)
            column = replace(column, filters=(*column.filters, *unchecked))
        unknown = data.misplaced.get(order)
        return replace(column, unknown=unknown) if unknown and not column.unknown else column


class Reach(Enum):
    """What an argument can change, and therefore what is in doubt when it cannot be read."""

    TERMS = auto()
    ROWS = auto()
    """The rows or the values. The terms can still be judged by name."""
    NUMBERS = auto()
    """Only whether a refit gives the script's own coefficient."""
    INTERVAL = auto()
    PRINTED = auto()
    """Only the interval that the script itself prints."""
    NOTHING = auto()
    """For the arguments of something that is already taken at its worst."""


def doubted(spec: ModelSpec, unknown: Unknown, reach: Reach) -> ModelSpec:
    """The model, with that much of it in doubt."""
    if reach is Reach.INTERVAL:
        return spec.with_role(Role.CLUSTERS, Column("?", unknown, blocked(spec.site), spec.site.place))
    if reach is Reach.PRINTED:
        return replace(spec, covariance=None)
    if reach is Reach.NUMBERS:
        return replace(spec, traits=replace(spec.traits, refittable=False))
    if reach is Reach.ROWS and spec.response:
        response = spec.response
        filters = (*response.filters, unread_step(unknown))
        return replace(spec, response=replace(response, filters=filters, unknown=response.unknown or unknown))
    return replace(spec, unknown=spec.unknown or unknown)


Effect: TypeAlias = Callable[[ModelSpec, Any, Arguments], ModelSpec]


@record
class Meaning:
    """What one argument does: from the model so far and the argument's value, to the model with it."""

    effect: Effect
    reach: Reach


def meaning(reach: Reach) -> Callable[[Effect], Meaning]:
    """Declare a function as the meaning of an argument."""
    return lambda effect: Meaning(effect, reach)


def unread(reach: Reach, reason: str) -> Meaning:
    """An argument that matters and is not followed."""

    def refuse(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
        raise Unreadable(value if isinstance(value, Unknown) else reason)

    return Meaning(refuse, reach)


class Signature:
    """The parameters of one function, as lists of words and as keywords.

    `positional` gives their order. Each is then `harmless`, or `ignored` by the library although it looks as if it
    mattered, or `consulted` by other code, or has a meaning. Meanings apply in the order written, `shared` first.
    `overall` applies after them, whichever arguments are given.
    """

    def __init__(
        self,
        positional: str = "",
        shared: Mapping[str, Meaning] | None = None,
        /,
        *,
        harmless: str = "",
        ignored: str = "",
        consulted: str = "",
        otherwise: Reach = Reach.ROWS,
        overall: Meaning | None = None,
        **meanings: Meaning,
    ) -> None:
        self.positional = positional.split()
        self.meanings = meanings = {**(shared or {}), **meanings}
        self.consulted = frozenset(consulted.split())
        self.ignored = frozenset(ignored.split()).difference(meanings, self.consulted)
        self.harmless = frozenset(harmless.split()).difference(meanings, self.consulted)
        self.listed = self.harmless.union(self.ignored, self.consulted, meanings)
        self.otherwise, self.overall = otherwise, overall

    def bind(self, call: Call) -> dict[str, Value]:
        """A call's arguments by name. Those past the last position go by their number."""
        names = [*self.positional, *map(str, range(len(self.positional) + 1, len(call.args) + 1))]
        return dict(zip(names, call.args, strict=False)) | call.kwargs

    def unlisted(self, arguments: Arguments) -> Unknown | None:
        """The doubt that comes of an argument that is not listed, if there is one."""
        for name, value in () if self.otherwise is Reach.NOTHING else arguments.values.items():
            if name not in self.listed and name != REST and value is not None:
                return arguments.call.unknown(f"has the argument `{name}`, whose effect is not known")
        return None

    def checked(self, call: Call) -> Arguments:
        """The arguments of a call that makes no model. Raises if one is not listed."""
        arguments = Arguments(call, self.bind(call))
        if unknown := self.unlisted(arguments):
            raise Unreadable(unknown)
        return arguments

    def apply(self, spec: ModelSpec, arguments: Arguments) -> ModelSpec:
        """The model after every argument has had its effect."""
        call = arguments.call
        doubts = [(self.unlisted(arguments), self.otherwise)]
        given = [(meant, arguments.raw(name)) for name, meant in self.meanings.items()]
        for meant, value in (*given, *([(self.overall, True)] if self.overall else [])):
            if value is not None and not spec.unknown:
                result = call.evaluator.attempt(call, meant.effect, spec, value, arguments)
                if not isinstance(result, Unknown):
                    spec = result
                elif meant.reach is Reach.TERMS:
                    spec = doubted(spec, result, Reach.TERMS)
                else:
                    # The response, which carries such a doubt, may be still to come.
                    doubts.append((result, meant.reach))
        for unknown, reach in doubts:
            spec = doubted(spec, unknown, reach) if unknown else spec
        return spec
