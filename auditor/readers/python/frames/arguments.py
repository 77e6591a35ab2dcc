"""Holding each call to the table of operations. What is not listed puts in doubt all it could write, and no more."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, Lineage, Unknown, coarse, unread_step
from auditor.model.operations import Shape, operation, signature
from auditor.model.recipe import Step, blocked
from auditor.readers.python.frames.frame import Frame, Statistic
from auditor.readers.python.frames.older_pandas import modernised
from auditor.readers.python.frames.replayed_calls import replayed_function, replayed_method
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import FUNCTIONS, Call, Handler
from auditor.readers.python.interpreter.values import CONTAINERS, MISSING, Library, Value, contents, is_plain

# With one of these, numpy may write over its input.
_IN_PLACE = ("**", "copy", "overwrite_input")


def listed_call(
    name: str, handler: Handler, call: Call, receiver: FrameState | None = None, owner: Step | None = None
) -> Value:
    """The handler's result if every argument is listed. Otherwise, data in doubt, or an Unknown.

    `owner` gives the groups or the accessor whose method it is, if it is not the receiver's own.
    """
    row, parameters = operation(name), signature(name)
    assert row is not None
    argument = parameters.unlisted(call.args, call.kwargs)
    if argument is None:
        result = call.evaluator.attempt(call, handler, replace(call, parameters=parameters.positional))
    else:
        result = unlisted_argument(argument, call)
    if not isinstance(result, Unknown):
        return result

    if shown := _by_replay(name, receiver, owner, result, call):
        return shown
    arguments = [*([Frame(receiver)] if receiver else []), *contents((call.args, call.kwargs))]
    frames = [part for part in arguments if isinstance(part, Frame)]
    if not frames:
        return result
    doubted: Value = Frame(frames[0].state.invalidated(result))
    if row.shape is Shape.ROWS and argument not in ("axis", "**"):
        doubted = Frame(with_unread_rows(frames[0].state, result))
    elif argument and (column := unread_column(arguments, result, call)):
        doubted = Frame(column)
    if argument and (name.startswith("numpy") or argument == "out"):
        outputs = [*call.args[len(parameters.positional) :], call.kwargs.get("out")]
        written = frames if argument in _IN_PLACE else [each for each in contents(outputs) if isinstance(each, Frame)]
        ops.invalidate([(frame, frame.owners) for frame in written], result, call)
    return doubted


def _by_replay(name: str, receiver: FrameState | None, owner: Step | None, unknown: Unknown, call: Call) -> Value:
    if name.startswith("polars"):
        return None
    return replayed_method(receiver, unknown, call, owner) if receiver else replayed_function(unknown, call)


def unlisted_argument(argument: str, call: Call) -> Unknown:
    """Why a call with this argument is not understood."""
    return call.unknown(call.kwargs.get("**", f"has an argument that is not understood ({argument})"))


def listed_function(*names: str) -> Callable[[Handler], Handler]:
    """Register a handler for functions that the table lists."""

    def checked(name: str, handler: Handler) -> Handler:
        return lambda call: listed_call(name, handler, modernised(replace(call, name=name)))

    def register(handler: Handler) -> Handler:
        FUNCTIONS.update({name: checked(name, handler) for name in names})
        return handler

    return register


def with_unread_rows(state: FrameState, unknown: Unknown) -> FrameState:
    """After a step that may have dropped or moved any row, and leaves the columns as they are."""
    rows = replace(state.rows.passing([unread_step(unknown)]), identity=object())
    return state.then(blocked(unknown.site, stand_in=state.recipe), rows=rows)


def unread_column(arguments: Iterable[Value], unknown: Unknown, at: Call) -> FrameState | None:
    """The result of a step that is not understood, if it is given only single columns: these are all its sources."""
    columns: list[FrameState] = []
    sources: list[Lineage] = []
    for part in map(at.evaluator.undo_log.current, arguments):
        if isinstance(part, Frame) and part.state.series and not part.state.hidden_by:
            columns.append(part.state)
        elif isinstance(part, Statistic):
            sources += () if part.scalar else part.sources
        elif not (isinstance(part, (Library, *CONTAINERS)) or is_plain(part)):
            return None
    if not columns:
        return None
    first = columns[0]
    inputs = (*(column.only.lineage for column in columns), *sources)
    may_drop_rows = Filter(coarse(inputs), unknown.site.brief, unknown.site, explicit=False, unknown=unknown)
    rows = first.rows.passing([*(each for column in columns for each in column.rows.filters), may_drop_rows])
    gaps = tuple(gap for column in columns for gap in column.only.missing_when)
    made = ColumnState(Derived(Kind.CHECK, inputs, unknown.site, unknown=unknown), gaps)
    return first.then(
        blocked(unknown.site),
        columns={None if first.array else first.name: made},
        rows=replace(rows, identity=object()),
    )


@ops.unread_result.register
def _unread_result(value: Frame, arguments: list[Value], unknown: Unknown, at: Call) -> Value:
    if "." in at.name and operation(at.name) and (shown := replayed_function(unknown, at)):
        return shown
    column = unread_column(arguments, unknown, at)
    return Frame(column) if column else MISSING
