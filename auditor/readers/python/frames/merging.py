"""Merges: whose columns the result has, and which rows of each side it loses or repeats."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from auditor.model.lineage import ColumnState, Filter, Lineage, Unreadable, coarse, deliberate
from auditor.model.recipe import Step, blocked, step
from auditor.model.sources import DataSource
from auditor.readers.python.frames.arguments import listed_function
from auditor.readers.python.frames.frame import Frame, as_state, implicit, method, same_call
from auditor.readers.python.frames.rows import all_columns, behind_match, incidental, is_listed
from auditor.readers.python.frames.state import FrameState, RowState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import Value

# The values of `validate` with which pandas itself refuses a key that is twice in a side.
_UNIQUE_IN = {
    "left": ("one_to_one", "1:1", "one_to_many", "1:m"),
    "right": ("one_to_one", "1:1", "many_to_one", "m:1"),
}


class _Side(NamedTuple):
    name: str
    state: FrameState
    keys: list[Hashable]
    """The columns that it is matched on. There are none if it is matched on its index."""

    @property
    def key_lineages(self) -> tuple[Lineage, ...]:
        index = self.state.rows.index
        columns = [index.get(key) or self.state.column_state(key) for key in self.keys] or index.values()
        return tuple(column.lineage for column in columns)

    @property
    def values(self) -> tuple[Lineage, ...]:
        """Its columns other than the keys."""
        return tuple(column.lineage for name, column in all_columns(self.state).items() if name not in self.keys)


@listed_function("pandas.merge")
def _merge_function(call: Call) -> Value:
    options = {name: value for name, value in call.kwargs.items() if name != "left"}
    return ops.call_method(Frame(as_state(call.raw(0, "left"), call)), "merge", call.given(*call.args[1:], **options))


@method("merge", "join")
def _merge(left_state: FrameState, call: Call) -> FrameState:
    is_join = call.name == "join"
    how = call.get(None, "how", default="left" if is_join else "inner")
    if how not in ("left", "inner", "right", "outer", "cross"):
        raise call.not_understood()
    left, right = _sides(left_state, as_state(call.raw(0, "right", "other"), call), call)
    if how == "cross" and left.state.origin is right.state.origin:
        raise Unreadable("puts values beside other rows than their own")
    numbered = _numbered(left, right, how, call)
    recipe = step("without_row_numbers", numbered, site=call.site)

    right_filters = right.state.rows.beyond(left.state.rows)
    keeps_left = how in ("left", "outer")
    if how in ("right", "outer") and deliberate(left.state.rows.beyond(right.state.rows)):
        raise call.not_understood()
    rows = RowState(filters=left.state.rows.filters, sort_keys=left.state.rows.sort_keys)
    rows = rows.passing(right.state.rows.unread if keeps_left else right_filters)
    # A cross merge repeats every row equally often.
    for side, other in () if how == "cross" else ((left, right), (right, left)):
        once = step("each_row_once", _numbered(left, right, side.name, call), side.name)
        rows = rows.passing(_unevenly_kept(side, other, numbered, once, call, may_lose=how not in (side.name, "outer")))
    if is_join and how != "cross":
        rows = replace(rows, index=left.state.rows.index)
    right_gaps = tuple(map(implicit, right_filters if keeps_left else ()))
    if any(side.state.unlisted is not None or side.state.hidden_by for side in (left, right)):
        return _merged_blindly(left, right, recipe, rows.passing(right_gaps), call)

    positions, right_positions = (step("kept_row_numbers", numbered, side.name) for side in (left, right))
    return left.state.then(
        recipe,
        columns=_columns(left, right, right_gaps, call),
        rows=rows,
        positions=positions,
        series=False,
        joined=((right.state, right_positions),),
    )


def _sides(left: FrameState, right: FrameState, call: Call) -> tuple[_Side, _Side]:
    left, right = (state.listed_if_possible() for state in (left, right))
    on = call.names(None, "on")
    if call.name == "join":
        return _Side("left", left, on), _Side("right", right, [])
    if not on and not {"left_on", "left_index"} & call.kwargs.keys() and call.get(None, "how") != "cross":
        on = [name for name in left.columns if name in right.columns]
    return _Side("left", left, on or call.names(None, "left_on")), _Side(
        "right", right, on or call.names(None, "right_on")
    )


def _numbered(left: _Side, right: _Side, how: str, call: Call) -> Step:
    """The merge, with a column for each side that shows where its rows went."""
    options = dict(zip(call.parameters, call.args, strict=False)) | call.kwargs | {"how": how}
    options = {name: value for name, value in options.items() if name not in ("right", "other")}
    sides = (step("with_row_numbers", side.state.recipe, side.name) for side in (left, right))
    return same_call(f".{call.name}", call.given(**options), *sides)


def _unevenly_kept(
    side: _Side, other: _Side, numbered: Step, once: Step, call: Call, *, may_lose: bool
) -> Iterator[Filter]:
    """A side's row is kept as often as its key is in the other table, so that table stands behind the choice."""
    positions = step("kept_row_numbers", numbered, side.name)
    repeated = incidental(
        behind_match(other.state, other.keys),
        call,
        keys=side.key_lineages,
        applies_to=() if side.state.unlisted is not None else side.values or side.key_lineages,
        bypass={numbered: once},
        evidence=step("repeats_rows", positions),
        fix="reduce the other table to one row for each key before the merge",
    )
    if call.raw(None, "validate") not in _UNIQUE_IN[other.name]:
        yield repeated
    # What a part of the same table lacks, it lacks by its own filters.
    if may_lose and other.state.origin is not side.state.origin:
        yield replace(
            repeated,
            evidence=step("loses_rows", positions, side.state.recipe),
            unless_fitted=other.values,
            fix=f'keep the rows that have no match, with how="{side.name}"',
        )


def _columns(left: _Side, right: _Side, right_gaps: tuple[Filter, ...], call: Call) -> dict[Hashable, ColumnState]:
    renamed = (left.state.columns.keys() & right.state.columns.keys()) - (set(left.keys) & set(right.keys))
    usual = ("_x", "_y")
    if call.name == "join":
        usual = (call.get(None, "lsuffix", default=""), call.get(None, "rsuffix", default=""))
    suffixes = ops.elements(call.plain(call.raw(None, "suffixes", default=usual)), call)
    columns: dict[Hashable, ColumnState] = {}
    for side, suffix, gaps in zip((left, right), suffixes, ((), right_gaps), strict=True):
        for name, trace in side.state.columns.items():
            label = f"{name}{suffix or ''}" if name in renamed else name
            columns.setdefault(label, trace._replace(missing_when=trace.missing_when + gaps))
    return columns | _indicator(right, right_gaps, call)


def _indicator(right: _Side, right_gaps: tuple[Filter, ...], call: Call) -> dict[Hashable, ColumnState]:
    if not (name := call.plain(call.raw(None, "indicator"))):
        return {}
    behind = behind_match(right.state, right.keys)
    sources = [*([behind] if is_listed(behind) else right.key_lineages), *(gap.test for gap in deliberate(right_gaps))]
    return {name if isinstance(name, str) else "_merge": ColumnState(coarse(sources))}


def _merged_blindly(left: _Side, right: _Side, recipe: Step, rows: RowState, call: Call) -> FrameState:
    """A merge of frames whose columns cannot all be listed. Those not yet named are taken by name."""
    if left.state.columns.keys() & right.state.columns.keys() - set(left.keys):
        raise call.not_understood()
    steps = (*left.state.unlisted_steps, *right.state.unlisted_steps)
    origin = DataSource(call.context.view, "the merged tables", blocked(call.site), call.site)
    origin.presumed_header = call.context.presumed_header
    columns = {**right.state.columns, **left.state.columns, **_indicator(right, (), call)}
    return FrameState(
        columns,
        recipe,
        rows,
        origin,
        unlisted={},
        unlisted_steps=steps,
        hidden_by=left.state.hidden_by or right.state.hidden_by,
    )


@function("pandas.merge_asof")
def _merge_asof(call: Call) -> Value:
    from auditor.readers.python.frames.matching.neighbours import merged_on_score

    return merged_on_score(call)
