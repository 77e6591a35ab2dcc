"""The lists and totals that a matching loop, comprehension or `apply` leaves."""

import ast
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import TypeVar

from auditor.model.lineage import ColumnState, Unknown, coarse
from auditor.model.recipe import step
from auditor.readers.python.frames.elementwise import lists_labels
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.indexing import EMPTY, index_of
from auditor.readers.python.frames.matching.neighbours import paired
from auditor.readers.python.frames.matching.search import each, of_match
from auditor.readers.python.frames.matching.turn import SPOILED, Entry, Turn, holds_match
from auditor.readers.python.frames.matching.values import Collected, Each, Few, Matches, Pool, Taken, refusal
from auditor.readers.python.frames.rows import choose_rows, keep_rows, row_numbers
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import apply_operator
from auditor.readers.python.interpreter.values import MISSING, Library, Value, contents

_VIEWS = {"tolist", "to_list", "to_numpy", "flatten", "ravel"}
T = TypeVar("T")


def read_loop(node: ast.For, at: Call) -> bool:
    """Make the lists and totals that a loop fills, if it is one that matches rows."""
    assigned, changed = _written(node)
    held = {name: at.evaluator.undo_log.current(at.scope.find(name)) for name in assigned | changed}
    in_place = [held[name] for name in changed if isinstance(held[name], Frame | list | set | dict)]
    named = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    if node.orelse or any(sum(at.scope.find(name) is value for name in named) > 1 for value in in_place):
        return False

    columns: dict[tuple[Frame, str], Frame] = {}

    def read(turn: Turn) -> dict[str, Value]:
        element = _element(node.iter, turn, at)
        turn.names = {name: _at_start(value, name, node) for name, value in held.items()}
        turn.bind(node.target, element)
        label = element[0] if isinstance(element, tuple) else element
        if isinstance(label, Each) and label.state.logic == ("index", ()):
            turn.own_label = label
        turn.block(node.body)
        for (frame, name), entry in turn.cells.items():
            columns[frame, name] = _filled(frame, name, entry, _rows_of(label), node, at)
        made = {
            name: at.evaluator.attempt(at, _collected if type(held[name]) is list else _by_label, entries, at)
            for name, entries in turn.appended.items()
            if type(held[name]) in (list, dict)
        }
        rows = _rows_of(element)
        made |= {
            name: at.evaluator.attempt(at, _total, held[name], turn.totals[name], rows, at) for name in turn.totals
        }
        return made

    if (made := _if_matching(read, at)) is None:
        return False
    unknown = at.unknown("changes it from one row to the next")
    for value in in_place:
        if isinstance(value, Frame):
            _leave_in_doubt(value, node, unknown, at)
        else:
            at.evaluator.undo_log.invalidate(value, unknown)
    for (frame, name), column in columns.items():
        ops.set_item(frame, name, column, at)
    for name in assigned | made.keys():
        at.evaluator.assign(ast.Name(name), made.get(name, unknown), at.scope)
    return True


def read_comprehension(node: ast.ListComp | ast.GeneratorExp, at: Call) -> Value:
    """The list of matches, or MISSING."""
    (clause,) = node.generators

    def read(turn: Turn) -> Value:
        turn.bind(clause.target, _element(clause.iter, turn, at))
        conditions = tuple(turn.operations.truth(turn.value(test)) for test in clause.ifs)
        return _collected([Entry(turn.value(node.elt), conditions)], at)

    return _if_matching(read, at) or MISSING


def read_apply(state: FrameState, function: Value, call: Call) -> FrameState | None:
    """Each row's match, or a value of it, under the row's own label."""

    def read(turn: Turn) -> FrameState:
        found = turn.called(function, call.given(each(state, call), *call.args, **call.kwargs))
        if not isinstance(found, Each):
            raise refusal()
        values = _kept(Entry(found, ()), found, call)
        if values.series:
            return _under_labels(state, values, call)
        recipe = step("with_labels", values.recipe, step("@index", row_numbers(state)), site=call.site)
        return values.then(recipe, rows=replace(values.rows, labels=object()))

    return _if_matching(read, call)


def _under_labels(table: FrameState, values: FrameState, at: Call) -> FrameState:
    """A value for each of a table's rows, as a series."""
    recipe = step("like", table.recipe, step("numpy.asarray", values.recipe), site=at.site)
    rows = table.rows.passing(values.rows.filters)
    return table.then(recipe, columns={None: values.only}, series=True, unlisted=None, rows=rows)


def _filled(frame: Frame, name: str, entry: Entry, labels: FrameState, node: ast.For, at: Call) -> Frame:
    """The column that a loop writes cell by cell. No turn may read it, and no earlier value may be left in it."""
    words = (getattr(part, "attr", getattr(part, "value", None)) for part in ast.walk(node))
    table = next((state for state, _ in labels.history() if state.logic != labels.logic), labels)
    is_whole = not entry.conditions and table.rows.identity is frame.state.rows.identity
    is_blank = frame.state.has(name) is False or EMPTY in frame.state.column_state(name).lineage.parts
    if sum(word == name for word in words) > 1 or not (is_whole or is_blank):
        raise refusal()
    values = _kept(Entry(entry.value, ()), entry.value, at)
    return Frame(_kept(entry, Each(_under_labels(table, values, at)), at))


def _if_matching(read: Callable[[Turn], T], at: Call) -> T | None:
    """What is read once must not have had an effect of its own in each turn."""
    evaluator, turn = at.evaluator, Turn(at)
    fits, draws = len(at.context.fits), evaluator.draws
    evaluator.undo_log.open()
    try:
        result = evaluator.attempt(at, read, turn)
    finally:
        change = evaluator.undo_log.close()
    for container in change.mutated.values():
        evaluator.undo_log.invalidate(container, at.unknown("changes it from one row to the next"))
    has_effects = change.slots or len(at.context.fits) > fits or evaluator.draws > draws
    del at.context.fits[fits:]
    evaluator.draws = draws
    search = turn.operations.search
    if isinstance(result, Unknown) or has_effects or not (turn.has_met_match or search.has_matched):
        return None
    return None if search.may_run_out else result


def _written(node: ast.For) -> tuple[set[str], set[str]]:
    """The names that a loop binds, and those whose values it changes in place."""
    assigned, changed = set(), set()
    for part in ast.walk(node):
        match part:
            case ast.Name(id=name, ctx=ast.Store()):
                assigned.add(name)
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                changed.add(name)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name)))):
                changed.add(name)
    return assigned, changed


def _drops_from(name: str, node: ast.For) -> bool:
    methods = (part for part in ast.walk(node) if isinstance(part, ast.Attribute) and part.attr == "drop")
    return any(isinstance(part.value, ast.Name) and part.value.id == name for part in methods)


def _at_start(value: Value, name: str, node: ast.For) -> Value:
    """What a name that the loop writes holds when a turn starts."""
    bindings = [part for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]
    times_bound = sum(part.id == name for part in bindings)
    if isinstance(value, list | set | dict) and not value and not times_bound:
        return Taken(value)
    drops = sum(
        isinstance(part, ast.Assign) and ast.unparse(part).startswith(f"{name} = {name}.drop(")
        for part in ast.walk(node)
    )
    if isinstance(value, Frame) and times_bound == drops:
        return Pool(value.state, object(), is_used_up=True) if _drops_from(name, node) else Pool(value.state)
    return SPOILED


def _leave_in_doubt(frame: Frame, node: ast.For, unknown: Unknown, at: Call) -> None:
    """A pool has lost rows, or has only the last turn's distances in a column."""
    for part in ast.walk(node):
        match part:
            case ast.Attribute(value=ast.Name(id=name), attr="drop") if at.scope.find(name) is frame:
                ops.invalidate(frame, unknown, at)
            case ast.Subscript(value=ast.Name(id=name), slice=key, ctx=ast.Store()) if at.scope.find(name) is frame:
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    recipe = step("assign", frame.state.recipe, key.value, float("nan"), site=at.site)
                    frame.become(frame.state.with_columns({key.value: ColumnState(unknown)}, recipe), at)
                else:
                    ops.invalidate(frame, unknown, at)


def _element(node: ast.expr, turn: Turn, at: Call) -> Value:
    """What the loop's target is given."""

    def data(part: ast.expr) -> Frame:
        calls = (call for call in ast.walk(part) if isinstance(call, ast.Call))
        is_plain_lookup = all(getattr(call.func, "attr", None) in _VIEWS for call in calls)
        if not (is_plain_lookup and isinstance(value := turn.value(part), Frame)) or value.state.rows.is_grouped:
            raise refusal()
        return value

    def counter(rows: FrameState) -> Each:
        recipe, columns = step("numpy.asarray", row_numbers(rows)), {None: ColumnState(coarse(()))}
        return Each(rows.then(recipe, columns=columns, series=True, array=True, unlisted=None), rows)

    match node:
        case ast.Call(func=ast.Name(id="tqdm"), args=[inner]):
            return _element(inner, turn, at)
        case ast.Call(func=ast.Name(id="zip"), args=parts, keywords=[]):
            return tuple(_element(part, turn, at) for part in parts)
        case ast.Call(func=ast.Name(id="enumerate"), args=[inner], keywords=[]):
            element = _element(inner, turn, at)
            return counter(_rows_of(element)), element
        case ast.Call(
            func=ast.Name(id="range"),
            args=[
                ast.Call(func=ast.Name(id="len"), args=[inner])
                | ast.Subscript(value=ast.Attribute(value=inner, attr="shape"), slice=ast.Constant(value=0))
            ],
        ):
            return counter(data(inner).state)
        case ast.Call(func=ast.Attribute(value=inner, attr="iterrows" | "itertuples" | "items" as how), args=[]):
            state = data(inner).state
            if node.keywords or state.series != (how == "items"):
                raise refusal()
            return Each(state) if how == "itertuples" else (each(index_of(state, at), at), each(state, at))
    frame = data(node)
    if isinstance(frame, Collected) and frame.entry_of is frame.state:
        element = frame.entry
    elif (frame.state.series or frame.state.array) and frame.state.logic != ("unique", ()):
        element = each(frame.state, at)
    else:
        raise refusal()
    turn.has_met_match |= isinstance(frame, Collected) or holds_match(element)
    return element


def _rows_of(element: Value) -> FrameState:
    return next(part.state for part in contents(element) if isinstance(part, Each))


def _kept(entry: Entry, value: Value, at: Call) -> FrameState:
    """The values of the turns that meet the entry's conditions."""
    if not isinstance(value, Each) or Turn.is_hypothetical(entry.conditions):
        raise refusal()
    masks: list[Value] = [Frame(test.state) for test in entry.conditions if isinstance(test, Each)]
    state = of_match(value.state, at) if value.counts or value.state.logic == ("index", ()) else value.state
    if not masks:
        return state
    return choose_rows(state, reduce(lambda *both: apply_operator("and_", both, at), masks), "", at)


def _collected(entries: list[Entry], at: Call) -> Value:
    entry, *others = entries
    if any(other.conditions != entry.conditions for other in others):
        raise refusal()
    kept = partial(_kept, entry, at=at)
    match [other.value for other in entries]:
        case [Few(Each(state) as row, 1)] if not state.series:
            # Tables of one row each are stacked in the end, as one table of them all would be.
            return [Frame(kept(row))]
        case [tuple() | list() | dict() as parts]:
            named = parts.items() if isinstance(parts, dict) else enumerate(parts)
            columns: dict[Hashable, FrameState] = {name: kept(part) for name, part in named}
            if not columns or not all(column.series for column in columns.values()):
                raise refusal()
            members = [Each(column) for column in columns.values()]
            is_named = isinstance(parts, dict)
            state = paired(columns, at)
            state = state if is_named else state.then(step("numpy.asarray", state.recipe), array=True)
            return Collected(
                state, entry=dict(zip(columns, members, strict=True)) if is_named else tuple(members), entry_of=state
            )
        case [value]:
            state = kept(value)
        case values:
            state = _stacked([kept(value) for value in values], at)
            state = replace(keep_rows(state, step("in_turns", state.recipe, len(values)), [], at), logic=state.logic)
    return Collected(state, entry=Each(state), entry_of=state)


def _by_label(entries: list[Entry], at: Call) -> Value:
    """A dict from each row's label to its match, as the three lists that can be had of it."""
    if len(entries) > 1 or not isinstance(pair := entries[0].value, tuple):
        raise refusal()
    views = {"keys": pair[0], "values": pair[1], "items": pair}
    lists = {name: _collected([entries[0]._replace(value=part)], at) for name, part in views.items()}
    return Matches(lists)


def _stacked(parts: list[FrameState], at: Call) -> FrameState:
    if any(part.series != parts[0].series for part in parts):
        raise refusal()
    frames = [
        Frame(part.then(step("like", part.recipe, part.recipe), array=False) if part.series else part) for part in parts
    ]
    whole = each(as_state(at.run(Library("pandas.concat"), frames), at), at).state
    return replace(whole, logic=("index", ())) if all(part.logic == ("index", ()) for part in parts) else whole


def _total(start: Value, entries: list[Entry], rows: FrameState, at: Call) -> Value:
    if not isinstance(start, int | float):
        raise refusal()

    def sums() -> Iterator[Value]:
        yield start
        for entry in entries:
            if isinstance(entry.value, int | float):
                count = at.run(Library("builtins.len"), Frame(_kept(entry, Each(rows), at)))
                yield apply_operator("mul", (count, entry.value), at)
            else:
                yield ops.call_method(Frame(_kept(entry, entry.value, at)), "sum", at.given())

    return reduce(lambda *both: apply_operator("add", both, at), sums())


@ops.operate.register
def _operate_on_list(value: Collected, name: str, operands: tuple[Value, ...], at: Call) -> Value:
    """A list is no array: `+` joins two, and a set of it has fewer entries."""
    lists = [
        part.state if isinstance(part, Collected) else replace(part.state, logic=("index", ()))
        for part in operands
        if isinstance(part, Collected) or (isinstance(part, Frame) and lists_labels(part.state))
    ]
    if name == "add" and len(lists) == len(operands):
        return Collected(_stacked(lists, at))
    if name in ("list", "tuple"):
        return replace(value)
    if name in ("add", "iadd", "mul", "imul", "set"):
        raise at.not_understood()
    return ops.operate.dispatch(Frame)(value, name, operands, at)


@ops.named.register
def _name_list(value: Collected, name: str) -> None:
    """Labels owe nothing to any column, and are still no simulated variable."""


@ops.truth.register
def _has_matches(value: Collected, at: Call) -> bool:
    return True


@ops.computed.register
def _list_is_named(value: Collected, at: Call) -> None:
    """A list of differences is no estimate until something that can be read is made of it."""


@ops.summed.register
def _sum_of_list(value: Collected, at: Call) -> Value:
    return ops.call_method(value, "sum", at.given()) if value.state.series else MISSING


@ops.call_method.register
def _dict_method(value: Matches, name: str, call: Call) -> Value:
    if isinstance(view := value.views.get(name), Frame):
        return replace(view)
    ops.invalidate(value, call.unknown(), call)
    return call.unknown()


@ops.invalidate.register
def _invalidate_dict(value: Matches, unknown: Unknown, at: Call) -> None:
    at.evaluator.undo_log.invalidate(value, unknown)
