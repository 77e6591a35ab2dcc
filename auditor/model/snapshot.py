"""A table at one moment of its preparation, seen from a column that later came out of it."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import reduce

from auditor.model.lineage import ColumnState
from auditor.model.recipe import Step, step
from auditor.model.sources import DataSource
from auditor.records import record

_MAX_JOINS = 50


@record
class Snapshot:
    recipe: Step
    origin: DataSource | None
    columns: Mapping[Hashable, ColumnState] | None
    """None where this is a lone column or an array, and no table with names."""
    is_complete: bool
    """False when the origin may have further columns, which the script has not touched."""
    positions: tuple[Step, ...]
    """The choices of rows that lead from this table to the later column."""
    joined: "tuple[tuple[History, Step], ...]" = ()
    """Other tables that gave it columns, each with the position there of each of these rows."""
    stacked: "tuple[History, ...]" = ()
    """The tables whose rows it has, one below the other."""

    def narrowed(self, values: Step) -> Step:
        """Values that stand beside this table's rows, on the later column's rows."""
        return reduce(lambda recipe, kept: step("take", recipe, kept, site=values.site), self.positions, values)

    @property
    def places(self) -> Step:
        """The position here of each of the later column's rows."""
        return self.narrowed(step("row_numbers", self.recipe))


History = Callable[[bool], Iterable[Snapshot]]
"""Gives the tables that a value came through, latest first. If told so, it may load one to list its columns."""


def traced(history: History, find: Callable[[Snapshot], Step | None]) -> Step | None:
    """What `find` gives for the earliest table that it accepts, on the rows that the history leads to.

    Tables that were joined or stacked in are searched after the history's own.
    """
    searched: dict[Step, Step | None] = {}

    def among(history: History, depth: int) -> Step | None:
        tables = list(history(True))
        for table in reversed(tables):
            if values := find(table):
                return table.narrowed(values)
        for table in tables if depth < _MAX_JOINS else ():
            if table.recipe not in searched:
                searched[table.recipe] = in_parts(table, depth + 1)
            if values := searched[table.recipe]:
                return table.narrowed(values)
        return None

    def in_parts(table: Snapshot, depth: int) -> Step | None:
        for other, positions in table.joined:
            if values := among(other, depth):
                return step("take", values, positions)
        blocks = [among(part, depth) for part in table.stacked]
        return step("pandas.concat", blocks) if blocks and all(blocks) else None

    return among(history, 0)
