"""Settling the question from the DAG's marks and the user's options, and tying columns to nodes."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from auditor.errors import AuditError
from auditor.graph.dag import Dag
from auditor.model.dag_file import DagFile
from auditor.names import did_you_mean, folded, listed


class NodeRef(NamedTuple):
    """A node of the DAG or, when it is not declared, a column's own name."""

    name: str
    declared: bool = True
    part: str | None = None
    """Which column, for a node that has several."""


class ColumnMatcher:
    """Which node a column is: by `column=`, name or label, or else ignoring case and punctuation."""

    def __init__(self, dag: Dag) -> None:
        self.dag = dag
        self._exact: dict[str, NodeRef] = {}
        labels: dict[str, set[NodeRef]] = defaultdict(set)
        for node, variable in dag.variables.items():
            if variable.label:
                labels[variable.label].add(NodeRef(node))
        self._exact |= {label: sources.pop() for label, sources in labels.items() if len(sources) == 1}
        self._exact |= {node: NodeRef(node) for node in dag.variables}
        for node, variable in dag.variables.items():
            several = len(variable.columns) > 1
            self._exact |= {column: NodeRef(node, True, column if several else None) for column in variable.columns}
            self._exact |= dict.fromkeys(variable.follow_up or (), NodeRef(node))
        self._event_times = {each.event_time: NodeRef(node) for node, each in dag.variables.items() if each.event_time}
        self._exact |= self._event_times
        self._loose: dict[str, set[NodeRef]] | None = None

    def source(self, column: str) -> NodeRef:
        if column in self._exact:
            return self._exact[column]
        if self._loose is None:
            self._loose = defaultdict(set)
            for spelling, source in self._exact.items():
                self._loose[folded(spelling)].add(source)
        matches = self._loose.get(folded(column), set())
        return next(iter(matches)) if len(matches) == 1 else NodeRef(column, declared=False)

    def is_event_time(self, column: str) -> bool:
        """Whether the column counts the periods since its node began."""
        return column in self._event_times

    def product_of(self, factors: Sequence[NodeRef | None]) -> str | None:
        """The node that is marked as the product of just these two columns."""
        return self._products.get(frozenset(factors)) if len(factors) == 2 else None

    @cached_property
    def _products(self) -> dict[frozenset[NodeRef | None], str]:
        variables = self.dag.variables.items()
        return {frozenset(map(self.source, each.factors)): node for node, each in variables if each.factors}

    def is_exact(self, column: str) -> bool:
        return column in self._exact

    @property
    def spellings(self) -> list[str]:
        return list(self._exact)

    def of_node(self, node: str, header: Sequence[str] | None) -> list[str] | None:
        """The columns that hold a node, or None if the header lacks them."""
        variable = self.dag.variables[node]
        if variable.follow_up:
            return next(([each] for each in variable.follow_up if header is None or each in header), None)
        if header is None:
            return list(variable.columns) or [node]
        for candidates in (variable.columns, (node,), (variable.label,)):
            if candidates and all(candidate in header for candidate in candidates):
                return [str(candidate) for candidate in candidates]
        loose = [column for column in header if self.source(str(column)).name == node]
        return loose if len(loose) == max(len(variable.columns), 1) else None


def node_named(name: str, role: str, columns: ColumnMatcher, file: DagFile) -> str:
    source = columns.source(name.strip())
    if not source.declared:
        hint = did_you_mean(name, file.dag.variables) or f" Its nodes are {listed(file.dag.variables)}."
        raise AuditError(f"the {role} '{name}' is not in the DAG.{hint}", file.file)
    return source.name


def exposures_of(file: DagFile, columns: ColumnMatcher, given: str | Sequence[str] | None) -> tuple[str, ...]:
    if isinstance(given, str):
        given = [given] if columns.is_exact(given) else given.split(",")
    names = [node_named(name, "exposure", columns, file) for name in given] if given else file.exposures
    if not names:
        raise AuditError("no exposure is marked. Give one node [role=exposure], or use --exposure NAME.", file.file)
    for name in names:
        _require_measured(name, "exposure", file)
    return tuple(sorted(set(names)))


def outcome_of(file: DagFile, columns: ColumnMatcher, given: str | None, exposures: Sequence[str]) -> str | None:
    """None leaves the outcome to the models."""
    if given is None and len(file.outcomes) != 1:
        return None
    name = file.outcomes[0] if given is None else node_named(given, "outcome", columns, file)
    if name in exposures:
        raise AuditError(f"'{name}' is both the exposure and the outcome. Choose two different nodes.", file.file)
    _require_measured(name, "outcome", file)
    return name


def no_outcome(file: DagFile) -> AuditError:
    if file.outcomes:
        message = f"{listed(file.outcomes)} are all marked as outcomes. Choose one with --outcome NAME."
        return AuditError(message, file.file, file.lines[file.outcomes[1]])
    return AuditError("no outcome is marked. Give one node [role=outcome], or use --outcome NAME.", file.file)


def _require_measured(name: str, role: str, file: DagFile) -> None:
    for mark, nodes in (("latent", file.dag.latent), ("a selection node", file.dag.selection)):
        if name in nodes:
            message = f"the {role} '{name}' is marked as {mark}. Remove that mark, or choose another {role}."
            raise AuditError(message, file.file, file.lines[name])
