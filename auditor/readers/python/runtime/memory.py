"""Reading a live session, with its tables taken from memory.

A table in memory is the one that reading has under the same name at the end of the same cell. A first reading finds
which expressions gave those tables, and a second is told their values there, as if a run had recorded them.
"""

import ast
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.table import Table
from auditor.lines import CellLine
from auditor.model.comments import Comment
from auditor.model.lineage import Unknown
from auditor.model.places import Site, Source
from auditor.model.recipe import Step, steps_behind, steps_in
from auditor.model.sources import DataSource
from auditor.readers.python.cells import CELL_END
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Call, Evaluation
from auditor.readers.python.interpreter.values import Opaque, Value, is_plain
from auditor.readers.python.reading import read_model
from auditor.readers.python.runtime.session import Session
from auditor.readers.python.runtime.tables import Observation, are_equal
from auditor.readers.python.runtime.trace import Record, RunTrace, is_start, key_of, started
from auditor.readers.reading import Reading

_BY_NAME = ("column", "columns", "row_numbers", "index")
_SAME_COLUMNS = ("assign", "take", ".copy")
_PANDAS = int(pd.__version__.partition(".")[0])


def read_session(session: Session, since: int, data: Table | None) -> Reading:
    """The cells that have run. Only the fits that cell `since` or a later one made are listed."""
    # An array is not guarded against later changes as a frame is, so only those of this moment serve.
    arrays = {name: each for name, each in session.names.items() if type(each) is np.ndarray and each.ndim in (1, 2)}
    source, tables = session.source(), session.tables() | arrays
    memory = _Memory(session, tables)
    first = read_model(source, data, memory.prepare, _PANDAS)
    record, stale = memory.record(first), memory.stale_files(first)

    def read(trace: RunTrace) -> Reading:
        def prepare(evaluator: Evaluation) -> None:
            trace.prepare(evaluator)
            evaluator.given_names, evaluator.after_cell = _from_elsewhere(tables), memory.doubt_unseen_changes

        return read_model(source, data, prepare, _PANDAS)

    reading = record.read(read, lambda: _MemoryTrace(record, stale, uses_tables=data is None))
    if doubt := memory.contradiction(source):
        reading = replace(reading, models=tuple(replace(fit, unknown=fit.unknown or doubt) for fit in reading.models))
    return _without_old_comments(since, _from_cell(since, reading))


def _from_elsewhere(tables: dict[str, Any]) -> dict[str, Value]:
    """A table that no cell makes, as after `%store -r`, is a starting point."""
    return {name: _InMemory(name) for name, table in tables.items() if isinstance(table, pd.DataFrame)}


class _InMemory(Opaque):
    """A table of the session's, known only by its name."""


def _from_cell(since: int, reading: Reading) -> Reading:
    def is_wanted(sites: tuple[Site, ...]) -> bool:
        lines = (site.place.line for site in sites)
        return not since or any(isinstance(line, CellLine) and line.cell >= since for line in lines)

    summaries = {recipe: each for recipe, each in reading.usage.summaries.items() if is_wanted(each.sites)}
    models = tuple(fit for fit in reading.models if is_wanted((fit.site, *fit.sites)))
    return replace(reading, models=models, usage=replace(reading.usage, summaries=summaries))


def _without_old_comments(since: int, reading: Reading) -> Reading:
    """A comment goes with the fits of its run. One that accepts a step stays, as that step's result does."""
    source = reading.source
    last_run = {cell: position for position, cell in enumerate(source.cell_ids)}

    def stands(comment: Comment) -> bool:
        position = source.lines[: comment.lines.start - 1].count(CELL_END)
        if comment.source is not source or "unreadable" in comment.text:
            return True
        is_early = isinstance(line := comment.place.line, CellLine) and line.cell < since
        is_in_use = any(column.place in comment.literal for fit in reading.models for column in fit.factors)
        return is_in_use or (last_run[source.cell_ids[position]] == position and not is_early)

    return replace(reading, comments=tuple(filter(stands, reading.comments)))


class _Memory:
    """Watches the first reading, and pairs its recipes with real tables."""

    def __init__(self, session: Session, tables_now: dict[str, Any]) -> None:
        self._session, self._tables_now = session, tables_now
        self._start()

    def _start(self) -> None:
        self._visits: dict[str, list[Step | Opaque | None]] = defaultdict(list)
        self._met: set[Step] = set()
        self._known: dict[Step | Opaque, Observation] = {}
        self._loaded_at: dict[DataSource, float] = {}
        self._names: dict[str, Value] = {}
        self._latest: dict[str, tuple[Step, Any]] = {}
        self._changed_unseen: dict[int, list[str]] = defaultdict(list)

    def prepare(self, evaluator: Evaluation) -> None:
        self._start()
        evaluator.run_trace, evaluator.after_cell = self, self._after_cell
        evaluator.given_names = _from_elsewhere(self._tables_now)

    def saw(self, node: ast.AST, at: Call) -> bool:
        return True

    def correct(self, value: Value, at: Call) -> Value:
        """Note the first sure visit at which each recipe is met."""
        if key := key_of(at.site):
            frame = value.frame if isinstance(value, Opaque) and value.frame else value
            is_sure = not (at.evaluator.undo_log.is_unsure or at.evaluator.watchers)
            if isinstance(frame, Frame) and is_sure and frame.state.recipe not in self._met:
                self._met.add(frame.state.recipe)
                self._visits[key].append(frame.state.recipe)
            else:
                self._visits[key].append(frame if isinstance(frame, Opaque) else None)
        return value

    def _after_cell(self, position: int, at: Call) -> None:
        runs = self._session.runs
        if position >= len(runs):
            return
        self._names = {name: at.evaluator.undo_log.current(value) for name, value in at.scope.names.items()}
        for origin in at.context.origins:
            self._loaded_at.setdefault(origin, runs[position].started)
        for name, real in (self._tables_now if position == len(runs) - 1 else runs[position].tables).items():
            value = self._names.get(name)
            # One that no cell has touched may have been put there at any time, so its latest values count.
            if isinstance(value, Opaque) and value.frame is None and isinstance(real, pd.DataFrame):
                self._known[value] = _observation(real)
            elif isinstance(frame := value.frame if isinstance(value, Opaque) else value, Frame):
                recipe, earlier = self._latest.get(name, (None, real))
                if recipe is frame.state.recipe and not earlier.equals(real):
                    self._changed_unseen[position].append(name)
                self._latest[name] = frame.state.recipe, real
                self._pair(frame.state, real)

    def doubt_unseen_changes(self, position: int, at: Call) -> None:
        """A widget or a thread may change a table. That counts from the start of the cell after which it shows."""
        for name in self._changed_unseen.get(position + 1, ()):
            end = [number for number, line in enumerate(at.scope.source.lines, 1) if line == CELL_END][position]
            site = Site(at.scope.source, ast.Pass(lineno=end + 1, end_lineno=end + 1, col_offset=0, end_col_offset=0))
            ops.invalidate(at.scope.find(name), Unknown(f"`{name}` has changed, and no cell shows how", site), at)

    def _pair(self, state: FrameState, real: Any) -> None:
        """A table that has only been given columns since still has the others as they were."""
        if state.series != (real.ndim == 1) or state.array != isinstance(real, np.ndarray):
            return
        recipe, seen = state.recipe, _observation(real)
        while recipe not in self._known or (self._known[recipe].get("lacks") and not seen.get("lacks")):
            self._known[recipe] = seen
            if recipe.operation != "assign" or recipe.args[1] not in getattr(real, "columns", ()):
                break
            recipe, name = recipe.args[:2]
            real = real.drop(columns=name)
            seen = _observation(real) | {"lacks": True}

    def _of(self, made: Step | Opaque | None) -> Observation:
        if isinstance(made, Opaque) and made not in self._known and isinstance(made.frame, Frame):
            *_, (first, _) = made.frame.state.history()
            made = first.recipe
        return self._known.get(made, {}) if made else {}

    def _forget_where_all_columns_count(self, reading: Reading) -> None:
        """A table that lacks a column serves steps that name their columns, and not one such as `dropna()`."""
        fits = (fit for fit in reading.models if not fit.unknown)
        roots = [each for fit in fits for each in (*(c.recipe for c in fit.used), *(f.evidence for f in fit.filters))]
        for each in steps_behind(filter(None, roots)):
            for table in steps_in(each.args) if each.operation not in (*_BY_NAME, *_SAME_COLUMNS) else ():
                while True:
                    if self._known.get(table, {}).get("lacks"):
                        del self._known[table]
                    if table in self._known or table.operation not in _SAME_COLUMNS:
                        break
                    table = table.args[0]

    def record(self, reading: Reading) -> Record:
        """What a run would have shown of the tables."""
        self._forget_where_all_columns_count(reading)
        observations = {key: list(map(self._of, visits)) for key, visits in self._visits.items()}
        return Record(observations, {key: len(visits) for key, visits in self._visits.items()})

    def stale_files(self, reading: Reading) -> set[str | None]:
        """The calls whose file is no longer what they loaded."""
        stale = set()
        for origin, loaded_at in self._loaded_at.items():
            if origin.path is None or origin.recipe.operation == "table" or origin.path.stat().st_mtime <= loaded_at:
                continue
            made = (each for each in self._known if isinstance(each, Step) and origin.recipe in steps_behind([each]))
            agreements = {_agrees(self._known[each], reading.data.peek(each)) for each in made}
            if False in agreements or (loaded_at and True not in agreements):
                stale.add(key_of(origin.site))
        return stale

    def contradiction(self, source: Source) -> Unknown | None:
        """Where the shell kept no errors, a formula or a list may show that a cell did not run to its end."""
        for name, real in () if self._session.knows_every_error else self._session.names.items():
            read = self._names.get(name)
            is_formula = isinstance(read, str) and isinstance(real, str) and "~" in read and read != real
            are_lists = isinstance(read, list) and isinstance(real, list) and is_plain((read, real))
            if is_formula or (are_lists and _words(read) != _words(real)):
                return Unknown(f"`{name}` is not what the cells give, so one of them may have raised", Site(source))
        return None


def _words(values: Any) -> set[str]:
    return {each for each in values if isinstance(each, str)}


def _observation(real: Any) -> Observation:
    columns = {"columns": list(real.columns)} if isinstance(real, pd.DataFrame) else {}
    return {"shape": list(real.shape), "table": real, **columns}


def _agrees(seen: Observation, replayed: Any) -> bool | None:
    if replayed is None:
        return None
    if seen.get("lacks") and isinstance(replayed, pd.DataFrame):
        replayed = replayed.reindex(columns=seen["columns"])
    return are_equal(seen["table"], replayed)


class _MemoryTrace(RunTrace):
    """A record of some tables, and of nothing else that the code did."""

    def __init__(self, record: Record, stale: set[str | None], *, uses_tables: bool) -> None:
        super().__init__(record, uses_tables=uses_tables)
        self._stale = stale

    def prepare(self, evaluator: Evaluation) -> None:
        super().prepare(evaluator)
        evaluator.has_run = False

    def saw(self, node: ast.AST, at: Call) -> bool:
        return True

    def correct(self, value: Value, at: Call) -> Value:
        if (
            self._stale
            and isinstance(value, Frame)
            and key_of(at.site) in self._stale
            and (origin := value.state.origin)
        ):
            origin.recipe = Step("absent", (f"{origin.name} has changed since it was loaded",), site=at.site)
            origin.path = origin.separator = None
            vars(origin).pop("header", None)
            value.state = replace(value.state, recipe=origin.recipe, earlier=None)
        return super().correct(value, at)

    def _table(self, value: Value, seen: Observation, at: Call) -> Value:
        frame = self._as_frame(value, seen, at)
        if frame is None:
            return value
        if isinstance(value, _InMemory) and frame.state.origin and self._uses_tables:
            frame.state.origin.name = value.name
        if not seen.get("lacks"):
            super()._table(frame, seen, at)
            frame.state = self._supplied(frame.state, seen, at)
        elif self._uses_tables and not frame.state.rows.unknown and at.context.view.peek(frame.state.recipe) is None:
            frame.state = _partly_supplied(frame.state, seen["table"], at)
        return frame


def _partly_supplied(state: FrameState, real: pd.DataFrame, at: Call) -> FrameState:
    """The values of some columns. The rest were new or have been overwritten, so these are not the table's header."""
    if not is_start(state, at):
        return state.then(Step("value", (real,), site=at.site, stand_in=state.recipe))
    state = started(state, real, at)
    assert state.origin is not None
    state.origin.header = None
    return state
