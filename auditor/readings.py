"""Which reader reads each model of a request. A reader is imported only if a request needs it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.data.table import Table
from auditor.errors import AuditError
from auditor.judge.question import ColumnMatcher, no_outcome
from auditor.model.dag_file import DagFile
from auditor.readers.python.discovery import model_files
from auditor.readers.reading import Reading, unread
from auditor.records import record
from auditor.request import Request

if TYPE_CHECKING:
    from auditor.readers.python.interpreter.context import Listings


@record
class Readers:
    """The models that one request names: as files, a formula, features, a fitted object or a notebook's session."""

    request: Request
    table: Table | None
    file: DagFile
    columns: ColumnMatcher
    exposures: tuple[str, ...]
    wanted_outcome: str | None
    strictest: Callable[[Reading], Reading]
    """Picks the reading that a run should follow."""

    def __iter__(self) -> Iterator[tuple[Callable[[], Reading], bool]]:
        """What reads each proposal, and whether it is an error for that to have no fit."""
        request = self.request
        if request.formula is not None:
            from auditor.readers.python.proposals import from_formula

            yield partial(from_formula, request.formula, self.table), True
        elif request.session:
            yield partial(request.session, self.table), True
        elif request.fitted is not None:
            from auditor.readers.python.runtime.fitted_objects import from_fitted

            yield partial(from_fitted, request.fitted, self.table, self._column_of_question), True
        elif request.paths:
            files = list(model_files(map(Path, request.paths)))
            listings: Listings = {}
            for done, (path, is_listed) in enumerate(files):
                request.progress(str(path), done / len(files) if len(files) > 1 else None)
                is_named = is_listed and path not in request.found
                yield partial(self._read_file, path, is_named, listings, is_alone=len(files) == 1), is_named
        elif request.features is not None or self.file.adjusted:
            yield (
                partial(self._from_features, self.file.adjusted if request.features is None else request.features),
                True,
            )

    def _read_file(self, path: Path, is_named: bool, listings: "Listings", is_alone: bool) -> Reading:
        from auditor.readers.python.model_file import read_source
        from auditor.readers.python.reading import read_model

        try:
            source = read_source(path)
            if path in self.request.texts:
                source = replace(source, text=self.request.texts[path])
            reading = read_model(
                source, self.table, listings=listings, declared=None if self.request.run else self._declared
            )
        except AuditError as error:
            if is_named and (is_alone or not path.exists()):
                raise
            return unread(path, error)
        if not self.request.run or not (is_named or reading.models):
            return reading
        from auditor.readers.python.runtime.running import read_with_run

        return read_with_run(self.strictest(reading), self.table, self.request.python, self.request.timeout)

    def or_its_functions(self, reading: Reading) -> list[Reading]:
        """A named file that fits nothing by itself may have functions that do."""
        if reading.models or reading.usage.summaries or self.request.run or not self.request.paths:
            return [reading]
        from auditor.readers.python.callers import readings_of_functions

        return readings_of_functions(reading.source, self.table, self._declared)

    @property
    def _declared(self) -> list[str]:
        """The columns that the DAG says are measured."""
        dag = self.file.dag
        nodes = (node for node in dag.variables if node not in dag.latent and node not in dag.selection)
        return [column for node in nodes for column in self.columns.of_node(node, None) or ()]

    def _column_of_question(self, *, of_exposure: bool) -> str:
        if of_exposure and len(self.exposures) > 1:
            raise AuditError("the model does not keep its treatment's name. Give that one as exposure=.")
        return self._columns_of(self.exposures[0])[0] if of_exposure else self._outcome_column()

    def _outcome_column(self) -> str:
        if self.wanted_outcome is None:
            raise no_outcome(self.file)
        return self._columns_of(self.wanted_outcome)[0]

    def _columns_of(self, name: str) -> list[str]:
        if name not in self.file.dag.variables:
            return [name]
        header = self.table.header() if self.table and self.request.fit else None
        return self.columns.of_node(name, header) or self.columns.of_node(name, None) or [name]

    def _from_features(self, features: Sequence[str]) -> Reading:
        from auditor.readers.python.proposals import from_columns, from_formula

        predictors = dict.fromkeys(column for name in (*self.exposures, *features) for column in self._columns_of(name))
        marked = (self.file.dag.variables[node] for node in self.exposures)
        products = {each.columns[0]: each.factors for each in marked if each.factors}
        if products.keys().isdisjoint(predictors):
            return from_columns(self._outcome_column(), list(predictors), self.table)
        terms = (":".join(f"`{name}`" for name in products.get(column, [column])) for column in predictors)
        return from_formula(f"`{self._outcome_column()}` ~ {' + '.join(terms)}", self.table)
