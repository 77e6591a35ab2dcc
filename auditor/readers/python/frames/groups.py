"""What `groupby` gives, and the picking of its columns or of one group."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, Lineage
from auditor.model.recipe import Step, step
from auditor.readers.python.frames.frame import (
    Frame,
    as_state,
    method,
    same_method,
)
from auditor.readers.python.frames.rows import (
    keep_rows,
)
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value, names_in
from auditor.records import record


@record
class Groups:
    """What `groupby` gives."""

    state: FrameState
    keys: dict[Hashable, ColumnState]
    recipe: Step
    as_index: bool
    chosen: FrameState | None = None
    """The column or columns picked after `groupby`."""
    by_name: tuple[Hashable, ...] = ()
    """The keys that are columns of the frame."""

    @property
    def key_lineages(self) -> tuple[Lineage, ...]:
        return tuple(trace.lineage for trace in self.keys.values())

    @property
    def options(self) -> Mapping[str, Any]:
        """The keywords that `groupby` was given."""
        recipe = self.recipe
        while recipe.operation == "operator.getitem":
            recipe = recipe.args[0]
        return recipe.kwargs

    def values(self, at: Call) -> FrameState:
        if self.chosen or self.state.series:
            return self.chosen or self.state
        whole = self.state.listed()
        return whole.select([name for name in whole.columns if name not in self.keys], at.site)


@method("groupby")
def groupby(state: FrameState, call: Call) -> Groups:
    keys, levels = {}, list(state.rows.index)
    by = [levels[each] if isinstance(each, int) else each for each in call.names(None, "level")] or names_in(
        call.get(0, "by")
    )
    for key in by:
        if isinstance(key, Frame):
            keys[key.state.name] = key.state.only
        elif not isinstance(key, str | int):
            raise call.not_understood()
        else:
            keys[key] = state.rows.index.get(key) or state.column_state(key)
    by_name = tuple(key for key in by if key in keys and key not in state.rows.index)
    return Groups(state, keys, same_method(state, call), call.get(None, "as_index", default=True), by_name=by_name)


@ops.item.register
def choose_columns(groups: Groups, key: Value, at: Call) -> Groups:
    chosen = as_state(ops.item(Frame(groups.state), at.plain(key), at), at)
    return replace(groups, chosen=chosen, recipe=step("operator.getitem", groups.recipe, key, site=at.site))


@ops.attribute.register
def _choose_by_attribute(groups: Groups, name: str, at: Call) -> Value:
    return choose_columns(groups, name, at)


def one_group(groups: Groups, positions: Step, at: Call) -> FrameState:
    filters = [
        Filter(Derived(Kind.EQUALS, (trace.lineage,)), f"one group of {name}", at.site)
        for name, trace in groups.keys.items()
    ]
    return keep_rows(groups.chosen or groups.state, positions, filters, at)
