"""Which of the DAG's nodes a fit's table has columns for, on the very rows that are fitted."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from auditor.errors import AuditError
from auditor.graph.dag import Nodes
from auditor.judge.column_mapping import ColumnResolver
from auditor.model.recipe import Step, step
from auditor.names import did_you_mean
from auditor.readers.python.fit import Factor, Fit
from auditor.readers.python.frames.state import FrameState


class AvailableColumns:
    """Looks back from the fitted frame to the table as loaded, so a column as the script cleaned it comes first."""

    def __init__(self, fit: Fit, resolver: ColumnResolver, may_load: bool) -> None:
        self._fit, self.resolver, self._may_load = fit, resolver, may_load
        self._sees_every_column = True

    def factors(self, node: str) -> list[Factor]:
        return self._by_node.get(node, [])

    def absent(self, nodes: Nodes) -> Nodes:
        """Those of the nodes that the table is known to lack."""
        found = self._by_node
        return nodes.difference(found) if self._sees_every_column else frozenset()

    def named(self, name: str, categorical: bool) -> Factor:
        """A column that an option names, which need not be in the DAG."""
        known: list[str] = []
        for state, positions in self._frames():
            if state.has(name) is not False:
                return replace(self._factor(state, name, positions), categorical=categorical)
            known += [*state.columns, *((state.origin and state.origin.header) or ())]
        raise AuditError(
            f"the data has no column '{name}'.{did_you_mean(name, map(str, known))}", *self._fit.site.place
        )

    def earlier(self, nodes: Nodes) -> Iterator[tuple[FrameState, dict[str, list[Factor]]]]:
        """Each frame that the outcome came through and that has these nodes, latest first, on its own rows."""
        assert self._fit.target is not None
        for state, _ in self._fit.target.values.history():
            if not (state.series or state.array or state.ragged or state.rows.unknown):
                whole = state.listed() if state.origin and state.origin.header is not None else state
                holders = self._holders(whole, {})
                names = {node: self.resolver.columns.of_node(node, holders.get(node, [])) for node in nodes}
                if all(names.values()):
                    yield state, {node: [self._factor(whole, name, []) for name in names[node] or ()] for node in nodes}

    def _frames(self) -> Iterator[tuple[FrameState, list[Step]]]:
        seen: set[FrameState] = set()
        for factor in (*self._fit.factors[:2], *filter(None, [self._fit.target])):
            for state, positions in factor.values.history():
                if state in seen:
                    break
                seen.add(state)
                if not (state.series or state.array or state.ragged or state.rows.unknown):
                    yield state, positions

    def _factor(self, state: FrameState, name: str, positions: list[Step]) -> Factor:
        site = self._fit.site
        column = state.column(name, site)
        column = replace(column, recipe=step("with_dates", column.recipe, site=site))
        for kept in positions:
            column = replace(column, recipe=step("take", column.recipe, kept, site=site))
        return Factor(name, column, (column,), site.place)

    @cached_property
    def _by_node(self) -> dict[str, list[Factor]]:
        found: dict[str, list[Factor]] = {}
        last_resort: dict[str, list[Factor]] = {}
        frames = list(self._frames())
        self._sees_every_column = bool(frames)
        for state, positions in frames:
            origin = state.origin
            if state.unlisted is not None and origin:
                if (self._may_load or origin.separator) and origin.header is not None:
                    state = state.listed()
                else:
                    self._sees_every_column = False
            for node, names in self._holders(state, found).items():
                if chosen := self.resolver.columns.of_node(node, names):
                    factors = [self._factor(state, name, positions) for name in chosen]
                    (last_resort if any(map(self._has_lost_its_form, factors)) else found)[node] = factors
                elif len(self.resolver.dag.variables[node].columns) < 2:
                    # Under another name it may be a transform, so the earliest such column is the last resort.
                    last_resort[node] = [self._factor(state, names[0], positions)]
        return last_resort | found

    def _has_lost_its_form(self, factor: Factor) -> bool:
        """Whether an earlier version of the column would serve a recommended model better."""
        if self.resolver.of_factor(factor).is_numbered:
            return True
        origin, gaps = factor.values.origin, factor.values.only.missing_when
        if not (self._may_load and origin):
            return False
        tests = [gap.evidence for gap in gaps if gap.evidence and gap.evidence.operation == "makes_gaps"]
        return any(map(origin.shows, tests)) or self.resolver.is_flattened(factor)

    def _holders(self, state: FrameState, found: dict[str, list[Factor]]) -> dict[str, list[str]]:
        holders: dict[str, list[str]] = {}
        for name, trace in state.columns.items():
            mapping = self.resolver.of(trace.lineage)
            is_faithful = len(mapping.sources) == 1 and not (mapping.loss or mapping.unknown)
            if (
                mapping.node
                and mapping.node not in found
                and is_faithful
                and all(gap.evidence for gap in trace.missing_when)
            ):
                holders.setdefault(mapping.node, []).append(name)
        return holders
