"""Asking the data whether the columns that a script made from a node can still stand for it."""

from collections.abc import Sequence
from functools import partial

from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.question import NodeRef
from auditor.model.recipe import Step, step
from auditor.model.snapshot import Snapshot, traced
from auditor.model.spec import Column


def has_table(columns: Sequence[Column], resolver: ColumnResolver) -> bool:
    """Whether the tables that these columns were made from can be read."""
    origins = {raw.origin for column in columns for raw in resolver.of_factor(column).raws}
    return bool(origins) and all(origin.header is not None for origin in origins)


def retained(columns: Sequence[Column], resolver: ColumnResolver, *, linear: bool) -> bool | None:
    """Whether some versions of one node, taken together, hold all of it. None when the data cannot say."""
    key = (tuple(column.recipe for column in columns), linear)
    if key not in resolver.retention:
        resolver.retention[key] = _retained(columns, resolver, linear=linear)
    return resolver.retention[key]


def _retained(columns: Sequence[Column], resolver: ColumnResolver, *, linear: bool) -> bool | None:
    mappings = [resolver.of_factor(column) for column in columns]
    base = mappings[0].base
    if base is None or not has_table(columns, resolver):
        return None
    source = traced(columns[0].history, partial(_original, base, resolver))
    if source is None:
        return None
    fitted = [
        step("categorical", column.recipe, None, None) if column.categorical else column.recipe for column in columns
    ]
    origin = columns[0].origin or next(iter(mappings[0].raws)).origin
    # Bins were made to lose detail, so they count only if they happen to lose none.
    exactly = all(mapping.loss for mapping in mappings)
    return origin.view.retains(source, fitted, origin, linear=linear, exactly=exactly)


def _original(node: NodeRef, resolver: ColumnResolver, table: Snapshot) -> Step | None:
    """A table's column for the node, if no step could have lost any of it yet."""
    for name, state in (table.columns or {}).items():
        mapping = resolver.of(state.lineage)
        if mapping.base == node and not (mapping.loss or mapping.check or mapping.unknown):
            return step("column", table.recipe, name, None)
    return None
