"""Where columns start, and the little that a verdict may ask of their values."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from auditor.model.places import Site
from auditor.model.recipe import Step

Cell = float | str | None


class DataView(Protocol):
    """Questions about the data. Each loads only what it needs, and none raises when there is no data."""

    def header(self, source: "DataSource") -> Sequence[Hashable] | None:
        """The names of a table's columns, or None when it cannot be had without running the script."""

    def shows(self, evidence: Step, source: "DataSource") -> bool | None:
        """Whether a test is true of some row, or None when the data cannot say."""

    def shows_each(self, tests: Sequence[Step], source: "DataSource", *, on_more_rows: bool) -> Sequence[bool | None]:
        """The same for several, also by stand-ins. `on_more_rows` keeps all rows where their choice is not known."""

    def levels(self, column: Step, source: "DataSource") -> Sequence[object] | None:
        """A column's distinct values in order, or None when they cannot be had cheaply."""

    def is_large(self, source: "DataSource") -> bool:
        """Whether a table is read a chunk at a time."""

    def preview(self, source: "DataSource", names: Collection[str]) -> Mapping[str, Sequence[Cell]]:
        """At least these columns, on a few thousand rows from all over the table. One that cannot be had is empty."""

    def preview_of(self, recipes: Sequence[Step]) -> Sequence[Sequence[Cell]] | None:
        """The same for columns that the script has made, or None if they cannot be had."""

    def retains(
        self, source: Step, fitted: Sequence[Step], origin: "DataSource", *, linear: bool, exactly: bool
    ) -> bool | None:
        """Whether the fitted columns hold what the source did (see `data.retention`), or None if they cannot be had."""


@dataclass(eq=False, repr=False)
class DataSource:
    """A starting point for columns: a file, a database, a library's data set or simulated arrays."""

    view: DataView
    name: str
    recipe: Step
    """Gives every column of the table, whichever of them the script asks for."""
    site: Site
    path: Path | None = None
    separator: str | None = None
    """Set for a text file whose first line is its header, which can then be read without pandas."""
    simulated: bool = False
    in_place_of: str | None = None
    """The URL or the path in the script, where `path` is the project's file of the same name."""
    requested: dict[str, None] = field(default_factory=dict)
    """The names that the script has asked for."""
    presumed_header: "Callable[[DataSource], Sequence[Hashable]] | None" = None
    """Set in a reading that presumes what it cannot tell. It gives the likeliest columns."""

    @cached_property
    def header(self) -> Sequence[Hashable] | None:
        return self.view.header(self)

    def preview(self, names: Collection[str]) -> Mapping[str, Sequence[Cell]]:
        return self.view.preview(self, names)

    def shows(self, evidence: Step) -> bool | None:
        return self.view.shows(evidence, self)
