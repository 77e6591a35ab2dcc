"""Asking the data whether the columns that a script made from a node can still stand for it."""

from collections.abc import Iterable, Sequence

from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.question import NodeRef
from auditor.model.recipe import Step, step
from auditor.model.snapshot import Snapshot
from auditor.model.spec import Column

_MAX_JOINS = 50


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
    source = _Originals(base, resolver).among(columns[0].history(True))
    if source is None:
        return None
    fitted = [
        step("categorical", column.recipe, None, None) if column.categorical else column.recipe for column in columns
    ]
    origin = columns[0].origin or next(iter(mappings[0].raws)).origin
    # Bins were made to lose detail, so they count only if they happen to lose none.
    exactly = all(mapping.loss for mapping in mappings)
    return origin.view.retains(source, fitted, origin, linear=linear, exactly=exactly)


class _Originals:
    """Finds a node's values as they were before any step that could lose them."""

    def __init__(self, node: NodeRef, resolver: ColumnResolver) -> None:
        self._node, self._resolver = node, resolver
        self._searched: dict[Step, Step | None] = {}

    def among(self, history: Iterable[Snapshot], depth: int = 0) -> Step | None:
        """Their recipe, on the rows that the history leads to."""
        tables = list(history)
        for table in reversed(tables):
            if values := self._in(table):
                return table.narrowed(values)
        for table in tables if depth < _MAX_JOINS else ():
            if table.recipe not in self._searched:
                self._searched[table.recipe] = self._in_parts(table, depth + 1)
            if values := self._searched[table.recipe]:
                return table.narrowed(values)
        return None

    def _in(self, table: Snapshot) -> Step | None:
        for name, state in (table.columns or {}).items():
            mapping = self._resolver.of(state.lineage)
            if mapping.base == self._node and not (mapping.loss or mapping.check or mapping.unknown):
                return step("column", table.recipe, name, None)
        return None

    def _in_parts(self, table: Snapshot, depth: int) -> Step | None:
        for history, positions in table.joined:
            if values := self.among(history(True), depth):
                return step("take", values, positions)
        blocks = [self.among(history(True), depth) for history in table.stacked]
        return step("pandas.concat", blocks) if blocks and all(blocks) else None
