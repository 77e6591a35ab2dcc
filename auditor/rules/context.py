"""All that a rule may look at: what the model holds fixed, and what the graph makes of that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from auditor.figures import decimals_for, figure
from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.diagnosis import Cause, Diagnosis, Fault
from auditor.graph.walk import Path
from auditor.model.places import Place
from auditor.records import record

if TYPE_CHECKING:
    from auditor.results.numbers import FitResult

Shortfall = Literal[
    "coarse",
    "interaction",
    "droppable",
    "incomplete",
    "numbered",
    "score",
    "prediction",
    "stage",
    "altered",
    "ridge",
    "random",
    "offset",
]

MAX_SHIFT = 2
"""In standard errors of the model that has the node in full."""


class Shift(NamedTuple):
    """The script's estimate, beside that of the same model with a constraint lifted."""

    written: float
    full: float
    error: float

    @property
    def size(self) -> float:
        """Their distance in standard errors. What rounding makes of an exact fit is none."""
        return abs(self.written - self.full) / max(self.error, 1e-7 * abs(self.full), 1e-300)

    @property
    def matters(self) -> bool:
        """Whether the estimate moves by more than chance allows for."""
        return self.size > MAX_SHIFT

    def in_words(self, change: str) -> str:
        """The end of a message."""
        written, full = (figure(each, min(decimals_for(self.error), 6)) for each in (self.written, self.full))
        return f": the estimate is {written}, and {full} {change}"


class RowFilter(NamedTuple):
    """A selection of rows, as a child of the nodes that it tests."""

    parents: Nodes
    place: Place
    listed: bool
    fix: str | None = None
    """What to do about it, where that is not simply to drop it."""


@dataclass(frozen=True)
class Proposal:
    """A model in the DAG's terms."""

    place: Place
    adjusted: Nodes = frozenset()
    """The nodes that it holds fixed in full."""
    partial: Mapping[str, Shortfall] = field(default_factory=dict)
    """The nodes that it uses, but not fully enough to block a path."""
    derived: Mapping[str, Nodes] = field(default_factory=dict)
    """Columns that block nothing. Each joins the DAG as a child of its sources."""
    filters: Mapping[str, RowFilter] = field(default_factory=dict)
    """Each joins the DAG too, under its own text."""
    pinned: Nodes = frozenset()
    """The nodes that a filter holds at one value."""
    instruments: Nodes = frozenset()
    places: Mapping[str, Place] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    """The model's column behind a node, where it goes by another name."""
    from_exposure: Mapping[str, Nodes] = field(default_factory=dict)
    """The derived columns that exposures went into, other than by a product, with those exposures."""
    shift: Shift | None = None
    """What the nodes in `partial` do to the estimate, where the data have shown it."""

    @property
    def features(self) -> Nodes:
        """The DAG's own nodes that it uses, in full or through a derived column."""
        return self.adjusted.union(*self.derived.values())

    @property
    def conditioned(self) -> Nodes:
        """All that it holds fixed, with the derived columns and the filters."""
        return self.adjusted.union(self.derived, self.filters, self.pinned)


@record
class RuleContext:
    """One model, and what the graph says of it."""

    proposal: Proposal
    criterion: Criterion
    """Over the DAG with the proposal's derived columns and filters in it."""
    diagnosis: Diagnosis | None
    """None when the criterion holds."""
    recommended: Nodes = frozenset()
    amplifiers: Nodes = frozenset()
    instruments: Nodes = frozenset()
    """The features that are instruments whatever else is adjusted for."""
    idle: Nodes = frozenset()
    """The features that, given the others, predict only the exposure."""
    is_optimal_known: bool = False
    fit: FitResult | None = None
    """Given at the stage `fit`."""

    def faults(self, *causes: Cause) -> Iterator[Fault]:
        """The failures of the criterion that have one of these causes."""
        return (fault for fault in (self.diagnosis.faults if self.diagnosis else ()) if fault.cause in causes)

    def feature_faults(self, *causes: Cause) -> Iterator[Fault]:
        """Those that a feature causes, and not a row filter."""
        return (fault for fault in self.faults(*causes) if fault.culprits.isdisjoint(self.proposal.filters))

    def shortfall_on(self, fault: Fault) -> tuple[str, Shortfall] | None:
        """A node that would close the fault's path, had the model used it in full."""
        usable = (node for node in fault.path.non_colliders if node in self.criterion.usable)
        return next(((node, self.proposal.partial[node]) for node in usable if node in self.proposal.partial), None)

    def path_without(self, node: str) -> Path | None:
        """The path that opens when `node` is taken out of the recommended set."""
        relaxed = self.diagnosis.relaxation.criterion if self.diagnosis else self.criterion
        return relaxed.biasing_path(self.recommended - {node}) if relaxed.holds(self.recommended) else None

    def sources(self, nodes: Iterable[str]) -> list[str]:
        """The DAG's own nodes behind derived columns."""
        return sorted({source for node in nodes for source in self.proposal.derived.get(node, {node})})

    def called(self, node: str) -> str:
        """The node's name in a message, with the model's column where that differs."""
        column = self.proposal.columns.get(node)
        return f"{node} (in {column})" if column else node


def once_repaired(fault: Fault) -> str:
    """The end of a message about a path that only the other repairs would open."""
    return "" if fault.open_now else ", once the other changes are made"
