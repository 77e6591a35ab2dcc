"""Making one frame of several things: constructors and concatenation."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

from auditor.model.lineage import (
    ColumnState,
    Derived,
    Filter,
    Kind,
    Lineage,
    Named,
    Raw,
    Unreadable,
    coarse,
    deliberate,
    has_sources,
    unread_step,
)
from auditor.model.recipe import Step, blocked, step
from auditor.readers.python.frames.alignment import misplaced, placed, unchecked_placing
from auditor.readers.python.frames.arguments import listed_function
from auditor.readers.python.frames.elementwise import converted
from auditor.readers.python.frames.frame import (
    Frame,
    Parts,
    Record,
    Statistic,
    as_state,
    implicit,
    same_call,
    sourceless,
    stored,
    unread_table,
)
from auditor.readers.python.frames.indexing import relabelled
from auditor.readers.python.frames.labels import Labels
from auditor.readers.python.frames.loading import Chunks
from auditor.readers.python.frames.rows import behind_match, incidental, row_numbers
from auditor.readers.python.frames.state import FrameState, RowState, starting_frame
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Opaque, Value, contents, is_plain


def _is_simulated(value: Value) -> bool:
    """Whether the value owes nothing to any table."""
    for part in contents(value):
        if isinstance(part, Frame):
            if not part.state.series or has_sources(part.state.only.lineage) or part.state.rows.unknown:
                return False
        elif not isinstance(part, Opaque | dict | list | tuple) and not is_plain(part):
            return False
    return True


@listed_function("pandas.DataFrame", "pandas.DataFrame.from_dict", "pandas.DataFrame.from_records")
def _data_frame(call: Call) -> Frame:
    return Frame(converted(_constructed(call), call.get(None, "dtype"), call))


def _constructed(call: Call) -> FrameState:
    data, names = call.raw(0, "data"), call.raw(2, "columns")
    if "dtype" in call.kwargs:
        call = call.given(*call.args, **{name: value for name, value in call.kwargs.items() if name != "dtype"})
    recipe = same_call("pandas.DataFrame", call)
    if isinstance(data, Opaque) and data.frame is not None:
        data = data.frame
    if data is None and isinstance(index := call.raw(1, "index"), Frame):
        return index.state.then(recipe, columns={}, series=False)
    if _is_first_table(call) and (call.evaluator.undo_log.unknown_in(data) or not _is_simulated(data)):
        return _simulated_frame(_without_unknowns(data, call), names, blocked(call.site), call)
    if unknown := call.evaluator.undo_log.unknown_in(data):
        state = unread_table(unknown, call)
        return state.select(names, call.site) if isinstance(names, list) and is_plain(names) else state
    if _is_simulated(data):
        return _simulated_frame(data, names, recipe, call)
    if isinstance(data, dict):
        return _from_columns(data, recipe, call)
    state = as_state(data, call)
    if state.hidden_by and names is not None:
        return unread_table(state.hidden_by, call).select(call.plain(ops.elements(names, call)), call.site)
    if names is not None and not state.array and not state.series:
        return state.select(call.plain(ops.elements(names, call)), call.site)
    rows = _with_new_labels(state, call)
    if names is not None and not state.ragged:
        state = relabelled(replace(state, series=False), ops.elements(call.known(names), call), call)
    elif state.array and not state.ragged:
        recipe = step("relabel", recipe, list(state.columns), site=call.site)
    return state.then(recipe, series=False, array=False, rows=rows)


def _is_first_table(call: Call) -> bool:
    """Whether the script has drawn values and has no table yet, so that this one is where its simulated data start."""
    is_first = all(origin.simulated and origin.site == call.site for origin in call.context.origins)
    return is_first and call.evaluator.draws > 0 and not call.context.settings


def _without_unknowns(data: Value, call: Call) -> Value:
    """The columns by name, each as if nothing had gone into it. Data in any other form have no names to go by."""
    is_by_name = isinstance(call.evaluator.undo_log.current(data), dict)
    return dict.fromkeys(data, None) if is_by_name and isinstance(data, dict) else Opaque("the file's own data")


def _with_new_labels(state: FrameState, call: Call) -> RowState:
    """An array's rows get the index that is given, or are numbered afresh."""
    index = call.raw(1, "index")
    if not state.array:
        # Labelled values are looked up by the index, which drops or blanks any that it lacks.
        return state.rows.passing(index.state.rows.filters) if isinstance(index, Frame) else state.rows
    if not isinstance(index, Frame):
        return replace(state.rows, labels=object())
    unknown = misplaced(state, index.state, call)
    doubts = [unread_step(unknown)] if unknown else unchecked_placing(state, index.state, call)
    return replace(state.rows.passing(doubts), labels=index.state.rows.labels)


def _simulated_frame(data: Value, names: Value, recipe: Step, call: Call) -> FrameState:
    origin = call.context.origin("the frame made by the file", recipe, call.site, simulated=True)
    state = starting_frame(origin)
    arrays = [part.state for part in contents(data) if isinstance(part, Frame)]
    filters = tuple(dict.fromkeys(condition for array in arrays for condition in array.rows.filters))
    state = replace(state, rows=RowState(filters=filters))
    if isinstance(data, dict):
        traces = {
            name: part.state.only if isinstance(part, Frame) else ColumnState(coarse(())) for name, part in data.items()
        }
        columns = {name: state.stored_as(name, trace) for name, trace in traces.items()}
    elif isinstance(names, list | tuple) or data is None:
        columns = {name: ColumnState(Raw(name, origin)) for name in map(str, call.given(names).names(0))}
    else:
        return state
    return replace(state, columns=columns, unlisted=None if origin.simulated else {})


def _from_columns(data: Mapping[Hashable, Value], recipe: Step, call: Call) -> FrameState:
    states = [part.state for part in data.values() if isinstance(part, Frame)]
    if not states:
        raise call.not_understood()
    model = next((state for state in states if state.origin), states[0])
    rows = _common_rows([model, *states])
    columns = {}
    for name, part in data.items():
        trace = stored(part, rows, call)
        trace = placed(trace, part.state, model, call) if isinstance(part, Frame) else trace
        columns[name] = trace._replace(lineage=Named(str(name), trace.lineage, model.origin))
    positions = step("by_label", model.recipe, recipe, site=call.site)
    return model.then(recipe, columns=columns, rows=rows, positions=positions, series=False, array=False, unlisted=None)


def _common_rows(states: list[FrameState]) -> RowState:
    """The rows of frames set side by side: a filter that only some of them passed leaves gaps instead."""
    first = states[0].rows
    unread = [each for state in states for each in state.rows.unread]
    if all(state.rows.identity is first.identity or not state.origin for state in states):
        return first.passing(unread)
    tabled = [state.rows for state in states if state.origin]
    shared = tuple(each for each in first.filters if all(each in rows.filters for rows in tabled))
    return replace(first, identity=object(), filters=shared).passing(unread)


@listed_function("pandas.Series")
def _series(call: Call) -> Value:
    entries = call.raw(0, "data")
    if isinstance(entries, dict) and any(isinstance(entry, Statistic) for entry in entries.values()):
        return Record(dict(entries))
    if isinstance(entries, Labels) and len(call.args) + len(call.kwargs) == 1:
        return Labels(entries)
    data, recipe = call.get(0, "data"), same_call("pandas.Series", call)
    if is_plain(data):
        return Frame(replace(sourceless(recipe), array=False))
    state = as_state(data, call)
    if not state.series:
        raise call.not_understood()
    named = state.renamed({state.name: call.plain(call.raw(None, "name", default=state.name))}, recipe)
    return Frame(
        converted(replace(named, array=False, rows=_with_new_labels(state, call)), call.get(None, "dtype"), call)
    )


@listed_function("pandas.concat", "polars.concat")
def _concat(call: Call) -> Value:
    parts = call.raw(0, "objs", "items")
    if (whole := _whole_of(parts)) and call.get(None, "axis", default=0) == 0 and "keys" not in call.kwargs:
        is_renumbered = call.get(None, "ignore_index")
        return ops.call_method(Frame(whole), "reset_index", call.given(drop=True)) if is_renumbered else Frame(whole)
    if isinstance(parts, dict) and "keys" not in call.kwargs:
        call = replace(call, args=(list(parts.values()),), kwargs={**call.kwargs, "keys": list(parts)})
        parts = call.args[0]
    if isinstance(parts, dict) or not parts:
        raise call.not_understood()
    states = [as_state(part, call) for part in ops.elements(parts, call)]
    keys = call.names(None, "keys")
    if keys and (len(keys) != len(states) or call.get(None, "ignore_index")):
        raise call.not_understood()
    recipe, how = same_call(call.name, call), call.text(None, "how", default="vertical")
    if how.startswith("align"):
        raise call.not_understood()
    if call.get(None, "axis") in (1, "columns") or how == "horizontal":
        if keys and not all(state.series for state in states):
            raise call.not_understood()
        named = [state.renamed({state.name: key}, state.recipe) for state, key in zip(states, keys, strict=False)]
        return Frame(side_by_side(named or states, recipe, call, inner=call.get(None, "join") == "inner"))
    # A loop often starts from an empty frame, which adds nothing.
    stacked = _stacked([state for state in states if not _is_empty(state)] or states, recipe, call)
    return Frame(_under_keys(stacked, states, call) if keys else stacked)


def _whole_of(parts: Value) -> FrameState | None:
    """What parts that cannot be listed give together."""
    if isinstance(parts, Chunks):
        return parts.whole if parts.state is parts.as_opened else None
    return parts.whole[0] if isinstance(parts, Parts) and parts.whole else None


def _under_keys(stacked: FrameState, parts: list[FrameState], call: Call) -> FrameState:
    """With a first level of labels that says which part a row is from."""
    if stacked.origin is None or len(stacked.rows.index) > 1:
        raise call.not_understood()
    given = dict(enumerate(call.names(None, "names")))
    outer, inner = str(given.get(0) or "level_0"), given.get(1) or next(iter(stacked.rows.index), "level_1")
    tests = [each.test for part in parts for each in deliberate(part.rows.beyond(stacked.rows))]
    lineage = Named(outer, coarse(tests), stacked.origin) if tests else Raw(outer, stacked.origin)
    labels = next(iter(stacked.rows.index.values()), ColumnState(coarse(parts[0].rows.sort_keys)))
    return replace(stacked, rows=replace(stacked.rows, index={outer: ColumnState(lineage), inner: labels}))


def side_by_side(states: list[FrameState], recipe: Step, call: Call, *, inner: bool = False) -> FrameState:
    """One frame with the columns of several. `inner` keeps only the rows that they share."""
    states = [state if state.series else state.listed_if_possible() for state in states]
    unlisted = [state for state in states if state.unlisted is not None]
    hidden = [state for state in states if state.hidden_by and not state.series]
    for state in (*unlisted, *hidden) if recipe.operation.startswith("numpy") else unlisted[1:]:
        state.listed()
    model = next((state for state in (*unlisted, *states) if state.origin), states[0])
    rows = _common_rows([model, *states])
    columns: dict[Hashable, ColumnState] = {}
    for state in states:
        extra = tuple(each if inner else implicit(each) for each in state.rows.beyond(rows))
        if inner:
            rows = rows.passing([*extra, *_unmatched(state, states, recipe, call)])
        by_position = recipe.operation.startswith("numpy")
        unknown = misplaced(state, model, call, by_position)
        extra += unchecked_placing(state, model, call, by_position=by_position)
        for name, trace in state.columns.items():
            trace = trace._replace(lineage=unknown) if unknown else trace
            is_taken = name is None or name in columns
            if is_taken and name is not None and not recipe.operation.startswith("numpy"):
                raise Unreadable(f"makes a frame with two columns named '{name}'")
            columns[len(columns) if is_taken else name] = trace._replace(missing_when=trace.missing_when + extra)
    positions = step("by_label", model.recipe, recipe, site=call.site)
    ragged = any(state.ragged for state in states)
    joined = tuple((state, step("by_label", state.recipe, recipe)) for state in states if state is not model)
    form = {"series": False, "array": False, "ragged": ragged, "hidden_by": hidden[0].hidden_by if hidden else None}
    return model.then(recipe, columns=columns, rows=rows, positions=positions, joined=joined, **form)


def _unmatched(state: FrameState, parts: list[FrameState], recipe: Step, call: Call) -> Iterator[Filter]:
    """The rows that one part loses for labels that a part from another table lacks, as in an inner merge."""
    for other in parts:
        if state.origin and other.origin and other.origin is not state.origin:
            yield incidental(
                behind_match(other, list(other.rows.index)),
                call,
                keys=tuple(column.lineage for column in state.rows.index.values()),
                applies_to=tuple(column.lineage for column in state.columns.values()),
                unless_fitted=tuple(column.lineage for column in other.columns.values()),
                evidence=step("loses_rows", step("by_label", state.recipe, recipe), state.recipe),
                fix='keep the rows that have no match, with join="outer"',
            )


def _is_empty(state: FrameState) -> bool:
    return state.recipe.operation == "pandas.DataFrame" and not (state.recipe.args or state.recipe.kwargs)


def _stacked(states: list[FrameState], recipe: Step, call: Call) -> FrameState:
    first = states[0]
    shared = tuple(each for each in first.rows.filters if all(each in state.rows.filters for state in states))
    shared = tuple(dict.fromkeys((*shared, *(each for state in states for each in state.rows.unread))))
    # A row is kept if it passed one part's filters or another's, which is a single condition on them all.
    own = [each for state in states for each in state.rows.filters if each not in shared]
    shared, own = (*shared, *(each for each in own if each.incidental)), list(deliberate(own))
    either = Filter(
        coarse(each.test for each in own), call.site.brief, call.site, explicit=any(each.explicit for each in own)
    )
    hidden_by = next(filter(None, (state.hidden_by for state in states)), None)
    whole = _common_past(states)
    positions = step("joined_positions", [state.places_in(whole) for state in states if whole])
    if whole:
        # Parts of one table select nothing if together they have each of its rows once.
        either = replace(either, evidence=step("changes_rows", positions, whole.recipe))
    is_untouched = whole is not None and all(_has_same_columns(state, whole) for state in states)
    if whole and is_untouched:
        either = replace(either, bypass={recipe: step("value", whole.recipe), positions: row_numbers(whole)})
    rows = RowState(filters=(*shared, either) if own else shared, index=first.rows.index)
    if whole and is_untouched:
        return whole.then(recipe, rows=rows, positions=positions, hidden_by=hidden_by)
    if all(state.is_as_loaded for state in states):
        return FrameState({}, recipe, rows, first.origin, unlisted={}, hidden_by=hidden_by, stacked=tuple(states))
    if all(_has_same_columns(state, first) for state in states):
        # Rows of one table need no list of its columns.
        return replace(first.then(recipe), rows=rows, earlier=None, hidden_by=hidden_by, stacked=tuple(states))
    states = [state.listed_if_possible() for state in states]
    unlisted = next((state for state in states if state.unlisted is not None), None)
    if unlisted and not all(_loads_alike(state, unlisted) for state in states):
        unlisted.listed()
    columns = {}
    for name in dict.fromkeys(name for state in states for name in state.columns):
        traces = [state.column_state(name) for state in states if name in state.columns or unlisted]
        lineage = _stacked_lineage([trace.lineage for trace in traces], call)
        if isinstance(name, str) and first.origin and _are_labels_of_parts(name, states):
            # Constants that differ between the parts say which part a row is from.
            is_by_rows = own and not (
                _tells_tables_apart(name, states) or all(isinstance(each.lineage, Raw) for each in traces)
            )
            lineage = (
                Named(name, either.test, first.origin, label_at=call.site) if is_by_rows else Raw(name, first.origin)
            )
        partial = (replace(either, explicit=False),) if own and len(traces) < len(states) else ()
        columns[name] = ColumnState(lineage, (*(gap for trace in traces for gap in trace.missing_when), *partial))
    if first.series and len(columns) > 1:
        raise call.not_understood()
    return replace(
        first.then(recipe),
        columns=columns,
        rows=rows,
        array=False,
        earlier=None,
        hidden_by=hidden_by,
        stacked=tuple(states),
    )


def _loads_alike(one: FrameState, other: FrameState) -> bool:
    """Whether a name that neither lists means the same in both."""
    return (one.unlisted, one.unlisted_steps) == (other.unlisted, other.unlisted_steps)


def _are_labels_of_parts(name: str, parts: list[FrameState]) -> bool:
    """Whether each part has been given a constant of its own, under a name that its table does not have."""
    constants = [each for part in parts for each in _constants(name, part)]
    return all(isinstance(each, str | int | float) for each in constants) and len(set(constants)) > 1


def _tells_tables_apart(name: str, parts: list[FrameState]) -> bool:
    """Whether a part's label follows from the table that it comes from, and not from which of its rows it has."""
    labels = {(part.origin and part.origin.name, each) for part in parts for each in _constants(name, part)}
    return len(labels) == len({table for table, _ in labels})


def _constants(name: str, whole: FrameState) -> Iterator[object]:
    """What a column was set to, in each table that has been stacked into this one. None for anything else."""
    # A loop that stacks a frame onto itself reaches each earlier one in very many ways.
    pending, seen = [whole], {whole}
    while pending:
        made = _where_made(name, part := pending.pop())
        if made and made.stacked and not made.earlier:
            pending += set(made.stacked) - seen
            seen.update(made.stacked)
        else:
            yield made.recipe.args[2] if made and not has_sources(_unnamed(part.columns[name].lineage)) else None


def _where_made(name: str, part: FrameState) -> FrameState | None:
    """The state in which a column that the table lacks was assigned, or put together from parts."""
    if name in ((part.origin and part.origin.header) or ()) or name not in part.columns:
        return None
    lineage = part.columns[name].lineage
    for state, _ in part.history():
        if name not in state.columns or state.columns[name].lineage is not lineage:
            break
        is_assigned = state.recipe.operation == "assign" and state.recipe.args[1] == name
        if is_assigned or (state.stacked and not state.earlier):
            return state
    return None


def _unnamed(lineage: Lineage) -> Lineage:
    return _unnamed(lineage.inner) if isinstance(lineage, Named) else lineage


def _common_past(parts: list[FrameState]) -> FrameState | None:
    """The latest frame that all of them came from."""
    pasts = [{state for state, _ in part.history()} for part in parts]
    return next((state for state, _ in parts[0].history() if all(state in past for past in pasts)), None)


def _has_same_columns(one: FrameState, other: FrameState) -> bool:
    is_alike = (one.origin, one.columns, one.series) == (other.origin, other.columns, other.series)
    return is_alike and _loads_alike(one, other)


def _stacked_lineage(parts: list[Lineage], call: Call) -> Lineage:
    """Parts that were each transformed apart, as by scaling within each arm, may no longer share a scale."""
    if all(part is parts[0] for part in parts):
        return parts[0]
    is_as_loaded = all(isinstance(part, Raw) for part in parts)
    return Derived(Kind.ONE_TO_ONE if is_as_loaded else Kind.CHECK, tuple(parts), call.site)
