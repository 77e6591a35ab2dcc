"""Which of the DAG's nodes a fit's table has columns for, on the very rows that are fitted."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from auditor.errors import AuditError
from auditor.graph.dag import Nodes
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.retention import retained
from auditor.model.lineage import ColumnState, Raw
from auditor.model.recipe import Step, step
from auditor.model.snapshot import Snapshot, traced
from auditor.model.spec import Column, ModelSpec
from auditor.names import did_you_mean


class AvailableColumns:
    """Looks back from the fitted frame to the table as loaded, so a column as the script cleaned it comes first."""

    def __init__(self, fit: ModelSpec, resolver: ColumnResolver, may_load: bool) -> None:
        self._fit, self.resolver, self._may_load = fit, resolver, may_load
        self._sees_every_column = True
        self._by_node: dict[str, list[Column]] = {}
        self._categories: dict[Column, Column] = {}
        self.as_levels: set[str] = set()
        """The nodes whose numbers the data have shown to be labels."""

    def factors(self, node: str) -> list[Column]:
        if node not in self._by_node:
            self._by_node[node] = self._best_columns(node)
        columns = self._by_node[node]
        return (
            [self._categories.setdefault(each, replace(each, categorical=True)) for each in columns]
            if node in self.as_levels
            else columns
        )

    def use(self, node: str, column: Column) -> None:
        """Let one of the fit's own columns stand for the node from now on."""
        self._by_node[node] = [column]

    def absent(self, nodes: Nodes) -> Nodes:
        """Those of the nodes that the table is known to lack."""
        found = self._candidates
        return nodes.difference(found) if self._sees_every_column else frozenset()

    def named(self, name: str, *, categorical: bool) -> Column:
        """A column that an option names, which need not be in the DAG."""
        known: list[str] = []
        for table in self._tables(may_load=True):
            if name in (table.columns or {}) or not table.is_complete:
                return replace(self._column(table, name), categorical=categorical)
            known += map(str, table.columns or ())
        raise AuditError(f"the data has no column '{name}'.{did_you_mean(name, known)}", *self._fit.site.place)

    def as_measured(self, recoded: Column) -> Column | None:
        """The node behind a recoded column, on its rows. None if it is no recoding, or if no table has the node."""
        mapping = self.resolver.of_factor(recoded)

        def find(table: Snapshot) -> Step | None:
            columns = dict(table.columns or {})
            if table.columns is not None and not table.is_complete:
                columns = {raw.name: ColumnState(raw) for raw in mapping.raws if raw.origin is table.origin} | columns
            for name, state in columns.items():
                if (own := self.resolver.of(state.lineage)).is_as_measured and own.base == mapping.base:
                    return step("column", table.recipe, name, None, site=self._fit.site)
            return None

        histories = () if mapping.is_as_measured else (each.history for each in (recoded, *recoded.reads))
        recipe = next(filter(None, (traced(history, find) for history in histories)), None)
        if recipe is None:
            return None
        return replace(recoded, name=str(mapping.node), recipe=recipe, categorical=False, inputs=())

    def earlier(self, nodes: Nodes) -> Iterator[tuple[Snapshot, dict[str, list[Column]]]]:
        """Each table that the outcome came through and that has these nodes, latest first, on its own rows."""
        assert self._fit.response is not None
        for table in _with_names(self._fit.response.history(True)):
            holders, whole = self._holders(table), replace(table, positions=())
            names = {node: self.resolver.columns.of_node(node, holders.get(node, [])) for node in nodes}
            if all(names.values()):
                yield table, {node: [self._column(whole, name) for name in names[node] or ()] for node in nodes}

    def _tables(self, may_load: bool) -> Iterator[Snapshot]:
        seen: set[Step] = set()
        for column in (*self._fit.factors[:2], *filter(None, [self._fit.response])):
            for table in _with_names(column.history(may_load)):
                if table.recipe in seen:
                    break
                seen.add(table.recipe)
                yield table

    def _column(self, table: Snapshot, name: str) -> Column:
        site = self._fit.site
        assert self._fit.response is not None
        state = (table.columns or {}).get(name)
        if state is None:
            assert table.origin is not None
            state = ColumnState(Raw(name, table.origin))
        recipe = step("with_dates", step("column", table.recipe, name, None, site=site), site=site)
        return Column(
            name,
            state.lineage,
            table.narrowed(recipe),
            site.place,
            origin=table.origin,
            missing_when=state.missing_when,
            history=self._fit.response.history,
        )

    @cached_property
    def _candidates(self) -> dict[str, list[tuple[Snapshot, list[str]]]]:
        """For each node, the tables that hold it and its names there, latest first."""
        candidates: dict[str, list[tuple[Snapshot, list[str]]]] = {}
        tables = list(self._tables(self._may_load))
        self._sees_every_column = bool(tables) and all(table.is_complete for table in tables)
        for table in tables:
            for node, names in self._holders(table).items():
                if self.resolver.columns.of_node(node, names) or len(self.resolver.dag.variables[node].columns) < 2:
                    candidates.setdefault(node, []).append((table, names))
        return candidates

    def _best_columns(self, node: str) -> list[Column]:
        """Each check of a column's form replays it, so only the nodes that are asked for get one."""
        last_resort: list[Column] = []
        tried: set[tuple[ColumnState | None, ...]] = set()
        for table, names in self._candidates.get(node, ()):
            chosen = self.resolver.columns.of_node(node, names)
            # Under another name it may be a transform, so the earliest such column is the last resort.
            last_resort = [self._column(table, name) for name in chosen or names[:1]]
            states = tuple((table.columns or {}).get(name) for name in chosen or ())
            if chosen and states not in tried and not any(map(self._has_lost_its_form, last_resort)):
                break
            tried.add(states)
        return last_resort

    def _has_lost_its_form(self, factor: Column) -> bool:
        """Whether an earlier version of the column would serve a recommended model better."""
        origin, gaps = factor.origin, factor.missing_when
        if not (self._may_load and origin):
            return False
        tests = [gap.evidence for gap in gaps if gap.evidence and not (gap.presumed or gap.incidental)]
        if any(map(origin.shows, tests)):
            return True
        return bool(self.resolver.of_factor(factor).check) and not retained([factor], self.resolver, linear=True)

    def _holders(self, table: Snapshot) -> dict[str, list[str]]:
        holders: dict[str, list[str]] = {}
        for name, state in (table.columns or {}).items():
            mapping = self.resolver.of(state.lineage)
            is_faithful = len(mapping.sources) == 1 and not (mapping.loss or mapping.unknown)
            if mapping.node and is_faithful and all(gap.incidental or not gap.presumed for gap in state.missing_when):
                holders.setdefault(mapping.node, []).append(str(name))
        return holders


def _with_names(history: Iterable[Snapshot]) -> Iterator[Snapshot]:
    return (table for table in history if table.columns is not None)
