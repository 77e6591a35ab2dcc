"""A table at one moment of its preparation, seen from a column that later came out of it."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce

from auditor.model.lineage import ColumnState
from auditor.model.recipe import Step, step
from auditor.model.sources import DataSource


@dataclass(frozen=True, eq=False)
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
