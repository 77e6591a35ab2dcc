"""All that a rule may look at: what the model holds fixed, and what the graph makes of that."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes, is_hidden_cause
from auditor.graph.diagnosis import Cause, Diagnosis, Fault
from auditor.graph.walk import Path
from auditor.model.places import Place
from auditor.results import Finding, Severity

Shortfall = Literal["coarse", "interaction", "droppable", "incomplete", "numbered", "score"]


class RowFilter(NamedTuple):
    parents: Nodes
    place: Place
    listed: bool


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

    @property
    def features(self) -> Nodes:
        return self.adjusted.union(*self.derived.values())

    @property
    def conditioned(self) -> Nodes:
        return self.adjusted.union(self.derived, self.filters, self.pinned)


@dataclass(frozen=True)
class RuleContext:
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

    def faults(self, *causes: Cause) -> Iterator[Fault]:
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
        column = self.proposal.columns.get(node)
        return f"{node} (in {column})" if column else node

    def finding(
        self, code: str, severity: Severity, variables: Iterable[str], message: str, fix: str, path: Path | None = None
    ) -> Finding:
        names = tuple(sorted(node for node in variables if not is_hidden_cause(node)))
        proposal = self.proposal
        places = [proposal.filters[node].place for node in (path.nodes if path else ()) if node in proposal.filters]
        places += [proposal.places[node] for node in names if node in proposal.places]
        nodes, links = visible(path) if path else ((), ())
        conditioned = proposal.features | proposal.conditioned | self.criterion.given
        held = tuple(node for node in nodes if node in conditioned)
        return Finding(code, severity, names, message, fix, nodes, links, held, *next(iter(places), proposal.place))


def visible(path: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The path's nodes and arrows, with each hidden common cause drawn as the user's bidirected edge."""
    nodes, links = [path.nodes[0]], []
    for previous, node, forward in zip(path.nodes, path.nodes[1:], path.forward, strict=False):
        if not is_hidden_cause(node):
            nodes.append(node)
            links.append("<->" if is_hidden_cause(previous) else "->" if forward else "<-")
    return tuple(nodes), tuple(links)


def once_repaired(fault: Fault) -> str:
    return "" if fault.open_now else ", once the other changes are made"
