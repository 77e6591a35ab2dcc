"""Choosing and ordering rows. Each condition becomes a Filter that the judge treats as selection."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from auditor.model.lineage import (
    ColumnState,
    Dummy,
    Filter,
    Lineage,
    Raw,
    Unknown,
    Unreadable,
    ancestry,
    coarse,
    deliberate,
    has_sources,
)
from auditor.model.recipe import Step, blocked, overruled, step
from auditor.readers.python.frames.choosing_columns import with_some_columns
from auditor.readers.python.frames.frame import (
    Frame,
    Statistic,
    as_state,
    for_replay,
    lineages,
    method,
    same_call,
    stored,
)
from auditor.readers.python.frames.resampling import note_sample
from auditor.readers.python.frames.state import FrameState, RowState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value, is_plain

_REORDERING = ("sort_values", "sort_index", "sample", "nlargest", "nsmallest")
ANY_COLUMN = "*"
"""Stands for the columns of a table that cannot be listed."""


def keep_rows(state: FrameState, positions: Step, filters: Iterable[Filter], at: Call, **changes: Any) -> FrameState:
    """The rows at these positions, which have passed these filters."""
    rows = replace(state.rows.passing(filters), identity=object(), **changes)
    recipe = step("take", state.recipe, positions, site=at.site)
    if at.kwargs.get("ignore_index"):
        recipe = Step(".reset_index", (recipe,), {"drop": True}, at.site)
        rows = replace(rows, labels=object())
    if at.last_name in _REORDERING:
        rows = replace(rows, order=object())
    return state.then(recipe, rows=rows, positions=positions)


def row_numbers(state: FrameState) -> Step:
    """Each row's position, under its label. What a call leaves of these says which rows it keeps."""
    return step("row_numbers", state.recipe)


def by_labels(state: FrameState, call: Call) -> Step:
    """The positions that a call keeps, where it looks only at the rows' labels and order."""
    options = {name: value for name, value in call.kwargs.items() if name != "ignore_index"}
    return same_call(f".{call.name}", call.given(*call.args, **options), row_numbers(state))


def by_values(state: FrameState, call: Call) -> Step:
    """The positions that a call keeps, where it looks at the values."""
    options = {name: value for name, value in call.kwargs.items() if name != "ignore_index"}
    numbered = Step(".reset_index", (state.recipe,), {"drop": True})
    return step("@index", same_call(f".{call.name}", call.given(*call.args, **options), numbered))


def selection(tests: Iterable[Lineage], state: FrameState, positions: Step, at: Call, **details: Any) -> list[Filter]:
    """A filter for rows that `tests` picked by some other way than a mask."""
    if not (tests := tuple(tests)):
        return []
    details = {"evidence": step("changes_rows", positions, state.recipe), **details}
    return [Filter(coarse(tests), at.site.brief, at.site, bypass={positions: row_numbers(state)}, **details)]


def incidental(test: Lineage, at: Call, **details: Any) -> Filter:
    """A filter for rows that a step loses or repeats on the way. Without data it is taken to change none."""
    details = {"explicit": False, "incidental": True, "presumed": False, **details}
    return Filter(test, at.site.brief, at.site, **details)


def all_columns(state: FrameState) -> Mapping[Hashable, ColumnState]:
    """A frame's columns. Those that cannot be listed stand as one, which no DAG declares."""
    try:
        return state.listed().columns
    except Unreadable:
        if state.rows.unknown or state.origin is None:
            return state.columns
        return {**state.columns, ANY_COLUMN: ColumnState(Raw(ANY_COLUMN, state.origin))}


def by_order(state: FrameState, positions: Step, at: Call, keys: Iterable[Lineage] = ()) -> FrameState:
    """Rows taken by their place, which is selection on whatever they were sorted by."""
    filters = selection((*state.rows.sort_keys, *keys), state, positions, at, explicit=False)
    return keep_rows(state, positions, filters, at)


def conjuncts(mask: FrameState, holds: bool, state: FrameState, at: Call) -> Iterator[Filter]:
    """A filter for each condition that the rows of `state` meet where the mask `holds`, or where it does not."""
    operator, parts = mask.logic or ("", ())
    here = replace(at, site=mask.made_at or at.site)
    if operator == "invert":
        yield from conjuncts(parts[0], not holds, state, at)
    elif operator == ("and_" if holds else "or_"):
        for part in parts:
            yield from conjuncts(part, holds, state, at)
    elif operator == ("notna" if holds else "isna"):
        yield from gaps_dropped(parts[0], all_columns(parts[0]), state, here, overruled(mask.recipe, holds))
    elif operator == "duplicated" and not holds:
        subset = list(parts[1].columns) if parts[1] is not parts[0] else []
        bypass = overruled(mask.recipe, holds)
        yield from _duplicates_dropped(parts[0], subset, here, bypass)
        if subset and parts[0].rows.sort_keys:
            yield replace(masked(mask, holds, state, here), test=coarse(parts[0].rows.sort_keys), explicit=False)
    else:
        condition = masked(mask, holds, state, here)
        if operator == "isin":
            # Being in another table is what an inner merge with it selects on.
            behind = behind_match(parts[1], [parts[1].name])
            condition = replace(condition, test=behind, keys=(parts[0].only.lineage,), presumed=is_listed(behind))
        yield condition


def masked(mask: FrameState, holds: bool, state: FrameState, at: Call) -> Filter:
    """The filter that keeps the rows of `state` where the mask `holds`."""
    return Filter(
        stored(Frame(mask), mask.rows, at).lineage,
        at.site.brief if holds else f"not ({at.site.brief})",
        at.site,
        holds,
        bypass=overruled(mask.recipe, holds),
        evidence=step("fails_somewhere", mask.recipe, holds),
        table=state.snapshots if state.rows.identity is mask.rows.identity else None,
    )


def behind_match(other: FrameState, keys: Sequence[Hashable]) -> Lineage:
    """What decides how often a key is in another table: that table's further columns or, if it has none, the key."""
    key_names = {name for key in keys if key in other.columns for name in _raw_names(other.columns[key].lineage)}
    for earlier, _ in other.history():
        columns = (column.lineage for name, column in all_columns(earlier).items() if name not in keys)
        if further := [each for each in columns if not _raw_names(each) <= key_names.union(keys)]:
            return coarse(further)
    if earlier.joined:
        # Counts by the key say no more than the key does, and the table that was counted may.
        return behind_match(earlier.joined[0][0], keys)
    return coarse(column.lineage for column in other.columns.values())


def is_listed(lineage: Lineage) -> bool:
    """Whether all the columns behind it are known by name."""
    return ANY_COLUMN not in _raw_names(lineage)


def _raw_names(lineage: Lineage) -> set[Hashable]:
    return {each.name for each in ancestry(lineage) if isinstance(each, Raw)}


def gaps_dropped(
    part: FrameState,
    columns: Mapping[Hashable, ColumnState],
    state: FrameState,
    at: Call,
    bypass: Mapping[Step, Step],
    kept: Step | None = None,
) -> Iterator[Filter]:
    """What dropping the rows with gaps in these columns of `part` selects on. `kept` spares rows despite a gap."""
    for name, column in columns.items():
        yield from column.missing_when
        if isinstance(column.lineage, Dummy | Unknown):
            continue
        is_present = step("pandas.notna", step("column", part.recipe, name, _position(part, name)))
        yield incidental(
            coarse([column.lineage]),
            at,
            bypass=bypass,
            evidence=step("fails_somewhere", step("operator.or_", is_present, kept) if kept else is_present, True),
            table=state.snapshots if state.rows.identity is part.rows.identity else None,
            unless_fitted=(column.lineage,),
            fix="drop only the rows with gaps in the model's own columns",
        )


def _position(state: FrameState, name: Hashable) -> int | None:
    return list(state.columns).index(name) if state.array else None


def recounted(rows: RowState, state: FrameState, positions: Step) -> RowState:
    """After a step that leaves one row for several of `state`, the rows that were repeated may no longer be."""

    def updated(condition: Filter) -> Filter:
        evidence = condition.evidence
        if not (evidence and evidence.operation in ("repeats_rows", "changes_rows")):
            return condition
        *_, since = (earlier for earlier, _ in state.history() if condition in earlier.rows.filters)
        if since.recipe.site != condition.site:
            return condition
        left = step("take", evidence.args[0], step("take", state.places_in(since), positions))
        return replace(condition, evidence=replace(evidence, args=(left, *evidence.args[1:])))

    return replace(rows, filters=tuple(updated(each) if each in state.rows.filters else each for each in rows.filters))


def choose_rows(state: FrameState, key: Value, indexer: str, at: Call) -> FrameState:
    """`state[key]`, `.loc[key]` or `.iloc[key]`, where the key picks rows."""
    kept = _chosen_rows(state, key, indexer, at)
    # Some of a table's labels are still its labels.
    return replace(kept, logic=state.logic) if state.logic == ("index", ()) else kept


def _chosen_rows(state: FrameState, key: Value, indexer: str, at: Call) -> FrameState:
    # An index is itself indexed by position.
    indexer = "iloc" if state.logic == ("index", ()) and not indexer else indexer
    if isinstance(key, slice) and (key.start, key.stop, key.step) == (None, None, None):
        return state
    positions = step("pick", row_numbers(state), indexer, for_replay(key, at), site=at.site)
    if isinstance(key, Frame):
        picker = key.state
        if not picker.series:
            raise at.not_understood()
        kind = picker.logic and picker.logic[0]
        if kind in ("fold", "draw", "draw from all"):
            return _by_chance(state, picker, positions, indexer, at)
        if kind == "index":
            filters = [replace(each, bypass={positions: row_numbers(state)}) for each in picker.rows.beyond(state.rows)]
        else:
            filters = [*picker.rows.beyond(state.rows), *conjuncts(picker, True, state, at)]
        if indexer == "iloc" and not has_sources(picker.only.lineage):
            filters += selection(state.rows.sort_keys, state, positions, at, explicit=False)
        kept = keep_rows(state, positions, filters, at)
        is_thinned = any(each.evidence and each.evidence.operation == "collapses_rows" for each in filters)
        return replace(kept, rows=recounted(kept.rows, state, positions)) if is_thinned else kept
    if isinstance(key, Statistic):
        return keep_rows(state, positions, selection(key.sources, state, positions, at), at)
    bounds = (key.start, key.stop, key.step) if isinstance(key, slice) else (at.known(key),)
    if not all(is_plain(at.known(bound)) or isinstance(bound, Statistic) for bound in bounds):
        raise at.not_understood()
    labels = [trace.lineage for trace in state.rows.index.values()] if indexer == "loc" else []
    kept = by_order(state, positions, at, labels)
    is_in_order = isinstance(key, slice) and key.step is None
    return kept if is_in_order else replace(kept, rows=replace(kept.rows, order=object()))


def _by_chance(state: FrameState, picker: FrameState, positions: Step, indexer: str, at: Call) -> FrameState:
    """The rows at positions or labels that were drawn at random, or that make up a fold."""
    fold = picker.rows.fold
    if fold and not fold.is_in_loop:
        raise Unreadable("takes a single fold")
    filters = list(picker.rows.beyond(state.rows))
    if picker.logic == ("draw", ()):
        # Numbers that need not reach the last row take rows by their place.
        filters += selection(state.rows.sort_keys, state, positions, at, explicit=False)
    is_in_order = fold is not None and indexer == "iloc"
    order = state.rows.order if is_in_order else (state.rows.order, indexer, picker.recipe)
    note_sample(state, positions, at, is_resample=True)
    return keep_rows(state, positions, filters, at, fold=fold, order=order)


def drop_rows(state: FrameState, labels: Value, call: Call) -> FrameState:
    """`state.drop(index=labels)`"""
    errors = call.get(None, "errors", default="raise")
    positions = Step(".drop", (row_numbers(state), for_replay(labels, call)), {"errors": errors}, call.site)
    if isinstance(labels, Statistic):
        return keep_rows(state, positions, selection(labels.sources, state, positions, call), call)
    if not isinstance(labels, Frame):
        call.known(labels)
        if not is_plain(labels):
            raise call.not_understood()
        return by_order(state, positions, call, [trace.lineage for trace in state.rows.index.values()])
    dropped = labels.state
    chosen_by = dropped.rows.beyond(state.rows)
    chosen_by = deliberate(chosen_by) or chosen_by
    tests = [each.test for each in chosen_by]
    if not (dropped.logic and dropped.logic[0] == "index"):
        tests.append(dropped.only.lineage)
    explicit = any(each.explicit for each in chosen_by) or not chosen_by
    filters = selection(tests, state, positions, call, explicit=explicit)
    if len(chosen_by) == len(tests) == 1:
        (only,) = chosen_by
        filters = [replace(filters[0], test=only.test, holds=not only.holds, text=f"not ({only.text})")]
    return keep_rows(state, positions, [*filters, *dropped.rows.unread], call)


def _subset(state: FrameState, names: list[Hashable]) -> Mapping[Hashable, ColumnState]:
    return {name: state.column_state(name) for name in names} if names else all_columns(state)


@method("dropna")
def _drop_missing(state: FrameState, call: Call) -> FrameState:
    if call.get(None, "axis") in (1, "columns"):
        return with_some_columns(state, same_call(".dropna", call, state), call)
    positions, columns = by_values(state, call), _subset(state, call.names(None, "subset"))
    is_strict = call.raw(None, "how", default="any") == "any" and call.raw(None, "thresh") is None
    kept = None if is_strict else step("is_kept", row_numbers(state), positions)
    return keep_rows(
        state, positions, gaps_dropped(state, columns, state, call, {positions: row_numbers(state)}, kept), call
    )


def _duplicates_dropped(
    state: FrameState, subset: list[Hashable], at: Call, bypass: Mapping[Step, Step]
) -> Iterator[Filter]:
    """One row for each value of an identifier is harmless, and one for each value of the outcome is not."""
    columns = _subset(state, subset)
    compared = step("columns", state.recipe, subset) if subset else state.recipe
    for names in [subset] if subset else [[name] for name in columns]:
        yield incidental(
            coarse([columns[ANY_COLUMN].lineage] if names == [ANY_COLUMN] else []),
            at,
            keys=tuple(columns[name].lineage for name in names),
            bypass=bypass,
            evidence=step("collapses_rows", compared, names),
            presumed=len(subset) == 1,
            applies_to=tuple(each.lineage for each in state.columns.values() if state.unlisted is None),
            fix="compare the rows with their identifier, or keep them all",
        )


@method("drop_duplicates")
def _drop_duplicates(state: FrameState, call: Call) -> Value:
    positions, subset = by_values(state, call), call.names(0, "subset")
    filters = _duplicates_dropped(state, subset, call, {positions: row_numbers(state)})
    # Of rows that agree in every column, it does not matter which comes first.
    result = by_order(state, positions, call) if subset else keep_rows(state, positions, [], call)
    return replace(result, rows=recounted(result.rows, state, positions).passing(filters))


def _sort_keys(state: FrameState, names: list[Hashable]) -> tuple[Lineage, ...]:
    if state.series:
        return (state.only.lineage,)
    return tuple((state.rows.index.get(name) or state.column_state(name)).lineage for name in names)


@method("sort_values")
def _sort_values(state: FrameState, call: Call) -> Value:
    return keep_rows(state, by_values(state, call), [], call, sort_keys=_sort_keys(state, call.names(0, "by")))


@method("sort_index")
def _sort_index(state: FrameState, call: Call) -> Value:
    # After reset_index, the labels follow the earlier sort.
    keys = (*(trace.lineage for trace in state.rows.index.values()), *state.rows.sort_keys)
    return keep_rows(state, by_labels(state, call), [], call, sort_keys=keys)


@method("nlargest", "nsmallest")
def _extremes(state: FrameState, call: Call) -> Value:
    return by_order(state, by_values(state, call), call, _sort_keys(state, call.names(1, "columns")))


@method("head", "tail")
def _head(state: FrameState, call: Call) -> Value:
    return by_order(state, by_labels(state, call), call)


@method("take")
def _take(state: FrameState, call: Call) -> Value:
    return choose_rows(state, call.raw(0, "indices"), "iloc", call)


@method("sample")
def _sample(state: FrameState, call: Call) -> Value:
    weights = call.get(3, "weights")
    tests: tuple[Lineage, ...] = ()
    if weights is not None:
        tests = (
            (state.column_state(weights).lineage,)
            if isinstance(weights, str)
            else lineages(as_state(weights, call), call)
        )
    repeatable = isinstance(call.raw(4, "random_state"), int)
    if call.raw(4, "random_state") is None:
        call.evaluator.undo_log.write(call.context.random_state, "last", None)
    options = dict(zip(call.parameters, call.args, strict=False)) | call.kwargs
    positions = by_values(state, call if repeatable else call.given(**options | {"random_state": call.evaluator.draws}))
    positions = positions if repeatable else blocked(call.site, "a sample with no random_state", positions)
    note_sample(state, positions, call, is_resample=weights is None and options.get("replace") is True)
    return keep_rows(state, positions, selection(tests, state, positions, call, explicit=False), call, sort_keys=())
