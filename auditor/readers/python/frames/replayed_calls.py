"""A call that is not understood, and only computes. Where the table is at hand, replay shows what it gives.

What it leaves as it was stays so. The rest is in doubt as after any such call, and has exact values all the same.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, Lineage, Named, Unknown, coarse, unread_step
from auditor.model.only_computing import Replayed
from auditor.model.operations import operation, replayed, signature
from auditor.model.recipe import Step, blocked, step, steps_in
from auditor.readers.python.frames.frame import Frame, Statistic, for_replay, lineages, same_call
from auditor.readers.python.frames.older_pandas import modernised
from auditor.readers.python.frames.state import FrameState, RowState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value, contents

if TYPE_CHECKING:
    from auditor.data.outline import Outline

_INDEXES = (("index", ()), ("dates", ()))


@dataclass(eq=False, repr=False, kw_only=True)
class _Unfinished(Frame):
    """Groups, periods or windows, which wait for a statistic. As anything else, it is a frame in doubt."""

    recipe: Step
    inputs: Sequence[Value]
    unknown: Unknown

    def continued(self, recipe: Step, call: Call, otherwise: Callable[[], Value]) -> Value:
        inputs = [*self.inputs, *contents((call.args, call.kwargs))]
        return shown_by_replay(recipe, inputs, self.unknown, call, is_whole=True) or otherwise()


@ops.call_method.register
def _method(value: _Unfinished, name: str, call: Call) -> Value:
    call = modernised(replace(call, name=name), on_table=True)
    recipe = same_call(f".{call.name}", call, value.recipe)
    return value.continued(recipe, call, lambda: ops.call_method(Frame(value.state), name, call))


@ops.item.register
def _item(value: _Unfinished, key: Value, at: Call) -> Value:
    recipe = step("operator.getitem", value.recipe, for_replay(key, at), site=at.site)
    return value.continued(recipe, at, lambda: ops.item(Frame(value.state), key, at))


@ops.attribute.register
def _attribute(value: _Unfinished, name: str, at: Call) -> Value:
    return _item(value, name, at)


def replayed_method(state: FrameState, unknown: Unknown, call: Call, owner: Step | None = None) -> Value | None:
    """The result of a method of the frame or, with an `owner`, of its groups, its windows or its accessor."""
    name = f".{call.last_name}"
    if state.array and not is_index(state) and not _is_listed(name, call):
        # Any further argument of an array's method may be a place to write to.
        return None
    recipe = same_call(name, call, owner or as_held(state))
    if name == ".stack" and not call.kwargs and call.context.pandas.is_before(3):
        recipe = Step(".dropna", (recipe,), {"how": "all"}, call.site)
    inputs = [Frame(state), *contents((call.args, call.kwargs))]
    return shown_by_replay(recipe, inputs, unknown, call, is_whole=not state.series and owner is not None)


def replayed_function(unknown: Unknown, call: Call) -> Value | None:
    """The result of one of pandas', numpy's or scipy's functions."""
    is_safe = _is_listed(call.name, call) or (call.name.startswith("pandas.") and ".read_" not in call.name)
    inputs = list(contents((call.args, call.kwargs)))
    return shown_by_replay(same_call(call.name, call), inputs, unknown, call) if is_safe else None


def _is_listed(name: str, call: Call) -> bool:
    return operation(name) is not None and signature(name).unlisted(call.args, call.kwargs) is None


def is_index(state: FrameState) -> bool:
    """Whether the script has these values as an Index."""
    return state.logic in _INDEXES


def as_held(state: FrameState) -> Step:
    """The values as the script has them. A frame's labels are otherwise replayed as a series."""
    return step("as_index", state.recipe) if is_index(state) else state.recipe


def shown_by_replay(
    recipe: Step, arguments: Sequence[Value], unknown: Unknown, at: Call, *, is_whole: bool = False
) -> Value | None:
    """The value of a recipe, or None if it cannot be had. `is_whole` says that any column may have gone into it."""
    states = [each.state for each in arguments if isinstance(each, Frame)]
    view, origins = at.context.view, [state.origin for state in states if state.origin]
    is_blocked = any(part.operation == "blocked" for part in steps_in((recipe.args, recipe.kwargs)))
    if is_blocked or not (replayed(recipe.operation) or recipe.operation == "with_cells"):
        return None
    if recipe.operation == ".sample" or not isinstance(at.raw(None, "inplace", default=False), bool):
        return None
    if not origins or any(origin.header is None or view.is_large(origin) for origin in origins):
        return None
    outline: Outline | None = view.peek(step("outline", recipe, states[0].recipe))
    doubt = Replayed((unknown.root or unknown).reason, unknown.site)
    return outline and _Result(arguments, states, doubt, at, is_whole).value(recipe, outline)


@dataclass(eq=False, repr=False)
class _Result:
    """Gives a replayed value a past, from the call's arguments. Rows are compared with those of the first."""

    arguments: Sequence[Value]
    states: list[FrameState]
    doubt: Replayed
    at: Call
    is_whole: bool

    def value(self, recipe: Step, outline: "Outline") -> Value | None:
        first = self.states[0]
        match outline.kind:
            case "tuple":
                parts = (step("operator.getitem", recipe, place) for place in range(len(outline.parts)))
                values = tuple(map(self.value, parts, outline.parts))
                return values if all(values) else None
            case "unfinished":
                state = first.invalidated(self.doubt.passed_on())
                return _Unfinished(state, recipe=recipe, inputs=self.arguments, unknown=self.doubt)
            case "scalar" if self._are_inputs_picked:
                of = tuple(state for state in self.states if state.series)
                return Statistic(replace(recipe, factual=True), self._sources, of=of)
            case "series" | "array" | "index" if self._are_inputs_picked:
                return Frame(self._column(recipe, outline))
            case "series" | "table":
                return Frame(self._table(recipe, outline))
        return None

    @property
    def _are_inputs_picked(self) -> bool:
        """Whether the call was given only the columns that it needs."""
        return not self.is_whole and all(
            state.series or state.array or state.recipe.operation == "columns" for state in self.states
        )

    @property
    def _sources(self) -> tuple[Lineage, ...]:
        statistics = (each for each in self.arguments if isinstance(each, Statistic) and not each.scalar)
        columns = (lineage for state in self.states for lineage in lineages(state, self.at))
        return (*columns, *(source for each in statistics for source in each.sources))

    def _column(self, recipe: Step, outline: "Outline") -> FrameState:
        """It has all the inputs as its sources."""
        first, site, sources = self.states[0], self.at.site, self._sources
        gaps = [gap for state in self.states for each in state.columns.values() for gap in each.missing_when]
        rows = self._rows(outline)
        if outline.has_same_rows:
            evidence = step("makes_gaps", first.recipe if first.series else step("row_numbers", first.recipe), recipe)
            gaps.append(Filter(coarse(sources), site.brief, site, explicit=False, evidence=evidence, presumed=False))
        else:
            rows = rows.passing([Filter(coarse(sources), site.brief, site, explicit=False, unknown=self.doubt)])
        made = ColumnState(Derived(Kind.CHECK, sources, site, unknown=self.doubt), tuple(gaps))
        state = self._after(recipe, outline, {outline.columns[0]: made}, rows)
        return replace(state, logic=("dates", ())) if outline.kind == "index" else state

    def _table(self, recipe: Step, outline: "Outline") -> FrameState:
        """Its columns are taken by name. Only those that the first input has, with the same rows, are in no doubt."""
        rows, doubted = self._rows(outline), unread_step(self.doubt)
        is_split = self._is_of_series and len(self.states) == 1 and self.states[0].name not in outline.columns
        if is_split and outline.has_same_rows:
            gaps = tuple(gap for state in self.states for gap in state.only.missing_when)
            made = {name: ColumnState(Named(str(name), coarse(self._sources)), gaps) for name in outline.columns}
            return self._after(recipe, outline, made, rows)
        columns = {name: self._by_name(name) for name in outline.columns}
        if not outline.has_same_rows:
            return self._after(recipe, outline, columns, rows.passing([doubted]))
        for name in columns.keys() - outline.unchanged:
            lineage, gaps = columns[name]
            columns[name] = ColumnState(Derived(Kind.FILLED, (lineage, self.doubt)), (*gaps, doubted))
        return self._after(recipe, outline, columns, rows)

    def _by_name(self, name: Hashable) -> ColumnState:
        for state in self.states:
            if state.has(name) or name in state.rows.index:
                return state.column_state(name) if state.has(name) else state.rows.index[name]
        return ColumnState(Named(str(name), coarse(self._sources) if self._is_of_series else self.doubt))

    @property
    def _is_of_series(self) -> bool:
        return not self.is_whole and all(state.series for state in self.states)

    def _rows(self, outline: "Outline") -> RowState:
        first, *others = (state.rows for state in self.states)
        filters = first.passing(each for rows in others for each in rows.filters).filters
        if outline.has_same_rows:
            return replace(first, filters=filters)
        names = [f"level_{place}" if name is None else name for place, name in enumerate(outline.index)]
        index = {name: self._by_name(name) for name in names} if outline.index != (None,) else {}
        return RowState(filters=filters, index=index)

    def _after(
        self, recipe: Step, outline: "Outline", columns: dict[Hashable, ColumnState], rows: RowState
    ) -> FrameState:
        return self.states[0].then(
            recipe,
            columns=columns,
            rows=rows,
            positions=None if outline.has_same_rows else blocked(self.at.site),
            origin=next(state.origin for state in self.states if state.origin),
            series=outline.kind != "table",
            array=outline.kind in ("array", "index"),
            unlisted=None,
            ragged=False,
            hidden_by=None,
        )
