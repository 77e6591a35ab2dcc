"""What a step that reading does not understand did to a table, told from the values before and after it."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.model.lineage import ColumnState, Derived, Kind, Named, Raw, Unknown, filled, imputed, unread_step
from auditor.model.recipe import Step, step
from auditor.model.sources import DataSource
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.runtime.tables import are_equal

# Single precision, and sums in another order, are no change.
_TOLERANCE = 1e-6
_ROWS_PER_LEVEL = 10
_MOST_KEYS = 3
Positions = NDArray[np.intp]


def after_step(
    before: FrameState, old: pd.DataFrame, new: pd.DataFrame, recipe: Step, unknown: Unknown, at: Call
) -> FrameState:
    """The state of `new`, which has the rows of `old`. A column stays in doubt unless its values show its past."""
    positions = max(_pairings(old, new), key=lambda each: _count_unchanged(old.take(each), new))
    old, origin = old.take(positions), DataSource(at.context.view, "the frame as run", recipe, unknown.site)
    columns = {
        name: column_after(before, name, old[name], values, unknown)
        if name in old
        else _new_column(before, name, old, values, origin)
        for name, values in new.items()
    }
    rows = before.rows
    if not np.array_equal(positions, np.arange(len(new))):
        rows = replace(rows, identity=object(), order=object(), sort_keys=(unknown,))
    if not old.index.equals(new.index):
        rows = replace(rows, labels=object(), index={})
    moved = None if rows.identity is before.rows.identity else step("value", positions)
    return before.then(recipe, columns=columns, rows=rows, positions=moved, unlisted=None, ragged=False)


def column_after(
    before: FrameState,
    name: Hashable,
    old: "pd.Series[Any]",
    new: "pd.Series[Any]",
    unknown: Unknown,
    complaint: str = "changes the values of {}, by a rule that is not known",
) -> ColumnState:
    """A column that was there before: as it was, recoded, filled with one value, or in doubt."""
    column, site = before.column_state(name), unknown.site
    if are_equal(old, new, _TOLERANCE):
        return column
    is_present = old.notna().to_numpy()
    fillings = new[~is_present].drop_duplicates()
    if len(fillings) > 1 or not _follows_from(old[is_present], new[is_present]):
        doubt = Unknown(f"`{site.brief}` {complaint.format(name)}", site)
        return column._replace(missing_when=(*column.missing_when, unread_step(doubt)))
    if not are_equal(old[is_present], new[is_present], _TOLERANCE):
        column = column._replace(lineage=Derived(Kind.CHECK, (column.lineage,), site))
    if fillings.notna().any():
        column = filled(column) if fillings.iloc[0] == 0 else imputed(filled(column), step("value", old), site)
    return column


def _new_column(
    before: FrameState, name: Hashable, old: pd.DataFrame, values: "pd.Series[Any]", origin: DataSource
) -> ColumnState:
    """It is taken by its name, unless it is a copy or a recoding of another."""
    is_present = values.notna().to_numpy()
    sources = [
        key
        for key, each in old.items()
        if values.nunique() > 1
        and np.array_equal(each.notna(), is_present)
        and _follows_from(each[is_present], values[is_present])
    ]
    copies = [key for key in sources if are_equal(old[key], values, _TOLERANCE)]
    if not copies and len(sources) != 1:
        return ColumnState(Raw(str(name), origin))
    source = before.column_state((copies or sources)[0])
    lineage = source.lineage if copies else Derived(Kind.CHECK, (source.lineage,), origin.site)
    return source._replace(lineage=Named(str(name), lineage))


def _follows_from(old: "pd.Series[Any]", new: "pd.Series[Any]") -> bool:
    """Whether the old values alone give the new. Values that seldom repeat show that only by keeping their order."""
    pairs = pd.DataFrame({"old": old.to_numpy(), "new": new.to_numpy()})
    if pairs["new"].isna().any():
        return False
    pairs = pairs.drop_duplicates()
    if not pairs["old"].is_unique:
        return False
    if len(pairs) * _ROWS_PER_LEVEL <= len(old):
        return True
    numbers = pairs.apply(pd.to_numeric, errors="coerce")
    ordered = numbers.sort_values("old")["new"]
    return bool(numbers.notna().all(axis=None)) and (ordered.is_monotonic_increasing or ordered.is_monotonic_decreasing)


def _pairings(old: pd.DataFrame, new: pd.DataFrame) -> Iterator[Positions]:
    """Where each new row may have been: in its place, under its label, or under its value of a key."""
    yield np.arange(len(new))
    keys = [name for name in new if name in old and old[name].is_unique][:_MOST_KEYS]
    for was, now in [(old.index, new.index), *((pd.Index(old[name]), pd.Index(new[name])) for name in keys)]:
        if was.is_unique and now.is_unique and was.nlevels == now.nlevels and now.isin(was).all():
            yield was.get_indexer(now)


def _count_unchanged(old: pd.DataFrame, new: pd.DataFrame) -> int:
    return sum(are_equal(old[name], new[name], _TOLERANCE) for name in new if name in old)
