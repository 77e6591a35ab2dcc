"""What a run showed, put to use: it settles what reading could not, and supplies the values that replay cannot."""

import ast
import math
import os
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from auditor.model.imputation import drawn_in
from auditor.model.lineage import ColumnState, Dummy, Unknown, ancestry, coarse, unread_step
from auditor.model.places import Site, Source
from auditor.model.recipe import Step, blocked, steps_behind
from auditor.model.spec import ModelSpec, Score
from auditor.readers.python.frames.frame import Frame, Statistic, as_state, lineages
from auditor.readers.python.frames.labels import Labels
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Call, Evaluation
from auditor.readers.python.interpreter.values import Opaque, Output, Value, is_plain
from auditor.readers.python.runtime.recorder import site_key
from auditor.readers.python.runtime.tables import Observation, are_equal, table_in
from auditor.readers.python.runtime.unseen_steps import after_step, column_after
from auditor.readers.reading import Reading

NOT_REPLAYED = ("blocked", "absent")


@lru_cache(maxsize=64)
def real_path(source: Source) -> str:
    """A file's path as the run knows it."""
    return os.path.realpath(source.path or "")


def key_of(site: Site) -> str | None:
    """The run's name for an expression. None for code in a string, which the run does not watch."""
    if not hasattr(site.node, "lineno") or isinstance(site.node, ast.Pass) or site.source.is_quoted:
        return None
    return site_key(real_path(site.source), site.node)


class Record:
    """What each expression gave, each time that a run came to it."""

    def __init__(
        self,
        observations: Mapping[str, Sequence[Observation]],
        counts: Mapping[str, int],
        fit_calls: Collection[str] = (),
    ) -> None:
        self.observations, self.counts, self.fit_calls = observations, counts, fit_calls
        self.out_of_step: set[str] = set()
        """The expressions that reading does not meet as often as the run did, so that their turns cannot be paired."""
        self.beyond_run: set[str] = set()
        """Those of them that it surely meets more often. A part of their turns ran out of sight, or not at all."""

    def constant(self, key: str) -> Observation:
        """The plain value of an expression that gave the same every time."""
        seen = self.observations.get(key, ())
        if len(seen) != self.counts.get(key) or key in self.beyond_run or "shape" in seen[0]:
            return {}
        return seen[0] if all(each == seen[0] for each in seen) else {}

    def read(self, read: Callable[["RunTrace"], Reading], new_trace: Callable[[], "RunTrace"]) -> Reading:
        """A reading with the record at hand. It is made again where it turns out to have paired the wrong turns."""
        while True:
            trace = new_trace()
            reading = read(trace)
            if not trace.note_mispaired():
                return replace(reading, models=(*reading.models, *trace.overlooked(reading.modules)))


class RunTrace:
    """One reading's use of a record, which it consults at each expression."""

    def __init__(self, record: Record, *, uses_tables: bool) -> None:
        self._record = record
        self._uses_tables = uses_tables
        self._start()

    def prepare(self, evaluator: Evaluation) -> None:
        """Serve a reading that begins at the first line."""
        evaluator.run_trace, evaluator.has_run = self, True
        self._start()

    def _start(self) -> None:
        self._visits: Counter[str] = Counter()
        self._unsure: set[str] = set()
        self._relied_on: set[str] = set()
        self._row_counts: dict[object, int] = {}
        self._tables: dict[Step, Observation] = {}
        self._latest: dict[int, FrameState] = {}
        """For each number of rows, the last frame of that length that was understood."""

    def saw(self, node: ast.AST, at: Call) -> bool:
        """Whether the run reached a node."""
        return key_of(Site(at.scope.source, node)) in self._record.counts

    def note_mispaired(self) -> bool:
        """Tell the record of the expressions whose turns did not add up. Returns whether any mattered."""
        record = self._record
        mispaired = {key for key, visits in self._visits.items() if visits != record.counts.get(key)}
        beyond = {key for key in mispaired - self._unsure if self._visits[key] > record.counts.get(key, 0)}
        news = (mispaired - record.out_of_step) | (beyond - record.beyond_run)
        record.out_of_step |= mispaired
        record.beyond_run |= beyond
        return bool(news & self._relied_on)

    def overlooked(self, modules: Sequence[Source]) -> Iterator[ModelSpec]:
        """The fits that ran in code that reading never reached."""
        sources = {real_path(module): module for module in modules}
        for key in self._record.fit_calls:
            path, *numbers = key.removeprefix("Call:").rsplit(":", 4)
            if key not in self._visits and path in sources:
                site = Site(sources[path], ast.Pass(**dict(zip(ast.Pass._attributes, map(int, numbers), strict=True))))
                yield ModelSpec(
                    site, "an estimator", unknown=Unknown("this fit ran, by a way that reading cannot follow", site)
                )

    def correct(self, value: Value, at: Call) -> Value:
        """What reading made of an expression, put right by what the run saw there."""
        if (key := key_of(at.site)) is None:
            return value
        seen = self._next_observation(key, at)
        if "plain" in seen and _needs_correcting(value, seen["plain"], at):
            self._relied_on.add(key)
            return seen["plain"] if "shape" not in seen else Labels(seen["plain"])
        if "shape" not in seen:
            return value
        self._relied_on.add(key)
        corrected = at.evaluator.attempt(at, self._table, value, seen, at)
        return value if isinstance(corrected, Unknown) else corrected

    def _next_observation(self, key: str, at: Call) -> Observation:
        """Reading meets an expression as often as the run did, except where it is unsure of the path."""
        seen, visit = self._record.observations.get(key, ()), self._visits[key]
        self._visits[key] += 1
        if at.evaluator.undo_log.is_unsure or at.evaluator.watchers:
            self._unsure.add(key)
        if key in self._unsure or key in self._record.out_of_step:
            return {} if at.evaluator.watchers else self._record.constant(key)
        return seen[visit] if visit < len(seen) else {}

    def _as_frame(self, value: Value, seen: Observation, at: Call) -> Frame | None:
        if isinstance(value, Unknown) and "columns" in seen and seen["shape"][0] in self._latest:
            value = Frame(self._latest[seen["shape"][0]].invalidated(value))
        if isinstance(value, Opaque) and (value.frame or ("table" in seen and "columns" in seen)):
            as_state(value, at)
            value = value.frame
        return value if isinstance(value, Frame) else None

    def _table(self, value: Value, seen: Observation, at: Call) -> Value:
        frame = self._as_frame(value, seen, at)
        if frame is None:
            return value
        if "table" in seen and "columns" in seen and self._uses_tables and is_start(frame.state, at):
            frame.state = started(frame.state, table_in(seen), at)
        state = frame.state = self._checked(frame.state, seen, at)
        if "table" in seen:
            self._tables[state.recipe] = seen
        if seen.get("is_fitted"):
            supplied = self._supplied(state, seen, at)
            return frame if supplied is state else Frame(supplied)
        if "table" in seen and _may_be_fixed(state) and at.context.view.peek(state.recipe) is None:
            frame.state = self._supplied(state, seen, at)
        return frame

    def _supplied(self, state: FrameState, seen: Observation, at: Call) -> FrameState:
        has_values = "table" in seen and self._uses_tables and not state.rows.unknown
        return _with_values(state, table_in(seen), at) if has_values else state

    def _checked(self, state: FrameState, seen: Observation, at: Call) -> FrameState:
        rows = seen["shape"][0]
        if state.series and state.earlier and self._row_counts.get(state.earlier.rows.identity) == rows:
            # A step that was not understood has kept every row of its column.
            kept = tuple(each for each in state.rows.filters if not each.unknown or each in state.earlier.rows.filters)
            state = replace(state, rows=replace(state.rows, filters=kept)) if kept != state.rows.filters else state
        if state.rows.unknown:
            state = self._cleared(state, state.rows.unknown, seen, at)
        elif self._row_counts.setdefault(state.rows.identity, rows) != rows and not state.logic:
            return state.invalidated(at.unknown("has lost or gained rows by a step that reading did not see"))
        if not state.rows.unknown and not state.series:
            self._latest[rows] = state
        return state

    def _values_of(self, state: FrameState, at: Call) -> Any:
        if state.recipe in self._tables:
            return table_in(self._tables[state.recipe])
        return at.context.view.peek(state.recipe) if self._uses_tables else None

    def _cleared(self, state: FrameState, unknown: Unknown, seen: Observation, at: Call) -> FrameState:
        """A step that was not understood is let through if it kept every row, or dropped only those with gaps."""
        before = next((earlier for earlier, _ in state.history() if not earlier.rows.unknown), None)
        has_run = not isinstance(unknown.site.node, ast.Call) or key_of(unknown.site) in self._record.counts
        if before is None or not has_run:
            return state
        old, has = self._values_of(before, at), seen["shape"][0]
        had = len(old) if isinstance(old, pd.DataFrame) else self._row_counts.get(before.rows.identity)
        if had is None:
            return state
        if has != had and isinstance(old, pd.DataFrame | pd.Series) and has == len(old := old.dropna()):
            there = Call(at.evaluator, at.scope, unknown.site)
            before = as_state(ops.call_method(Frame(before), "dropna", there), at)
        elif has != had:
            cause = unknown.reason.split(", and turns")[0]
            reason = f"{cause}, and turns {had:,} rows into {has:,} by a rule that is not known"
            explained = unread_step(replace(unknown, reason=reason))
            filters = tuple(explained if each.test is unknown else each for each in state.rows.filters)
            return replace(state, rows=replace(state.rows, filters=filters))
        new, recipe = table_in(seen) if "table" in seen else None, blocked(unknown.site, stand_in=before.recipe)
        if isinstance(old, pd.DataFrame) and isinstance(new, pd.DataFrame) and not before.array:
            if not (old.columns.is_unique and new.columns.is_unique):
                return state
            recipe = Step("value", (new,), site=unknown.site) if self._uses_tables else recipe
            state = after_step(_spelled_out(before, old.columns), old, new, recipe, unknown, at)
        elif len(seen["shape"]) == 1 and before.series:
            column = ColumnState(coarse(lineages(before, at)))
            state = FrameState({before.name: column}, recipe, before.rows, before.origin, series=True)
        self._row_counts[state.rows.identity] = has
        return state


def _needs_correcting(value: Value, plain: object, at: Call) -> bool:
    if isinstance(value, Opaque | Output):
        return isinstance(value, Output) or value.frame is None
    is_names = isinstance(plain, list) and all(isinstance(part, str) for part in plain)
    if isinstance(value, Statistic):
        return is_names or isinstance(plain, bool | str)
    if isinstance(value, Frame):
        return bool(value.state.rows.unknown) and is_names
    if at.evaluator.undo_log.unknown_in(value):
        return True
    # Something unseen, such as `exec`, may have changed it.
    return bool(at.context.unknown) and (
        is_plain(value) and isinstance(value, str | list) and (is_names or isinstance(plain, str)) and value != plain
    )


def _may_be_fixed(state: FrameState) -> bool:
    """Whether later steps may go on from the real values. Not if they will be replayed on other rows or scores."""
    if (state.series or state.rows.is_grouped) and any(each.explicit and each.bypass for each in state.rows.filters):
        return False
    pasts = (*(each.lineage for each in state.columns.values()), *(each.test for each in state.rows.filters))
    return not any(isinstance(each, Score) for each in ancestry(coarse(pasts)))


def is_start(state: FrameState, at: Call) -> bool:
    """Whether this is a table as it was loaded, from where replay cannot follow: a database, a URL or a library."""
    origin = state.origin
    if origin is None or origin.recipe.operation not in NOT_REPLAYED or state.series or state.array:
        return False
    return state.recipe is origin.recipe or (origin.site.node is at.site.node and not state.hidden_by)


def started(state: FrameState, real: pd.DataFrame, at: Call) -> FrameState:
    """The state with its real values, from which replay can go on."""
    origin, recipe = state.origin, Step("value", (real,), site=at.site)
    assert origin is not None
    # A query's translation need not give the rows in the database's own order.
    joined = state.joined if state.joined and are_equal(real, at.context.view.by_stand_ins(state.recipe)) else ()
    whole = real.reset_index() if all(name and name not in real for name in real.index.names) else real
    origin.recipe = recipe if state.recipe is origin.recipe else Step("value", (whole,), site=at.site)
    origin.header = list(origin.recipe.args[0].columns)
    return replace(state, recipe=recipe, joined=joined, earlier=None)


def _with_values(state: FrameState, real: Any, at: Call) -> FrameState:
    """The state with the values that it really had, where replay does not give the same."""
    replayed, resamples = at.context.view.peek(state.recipe), at.context.usage.resamples
    if (replayed is not None and are_equal(real, replayed)) or (state.ragged and not isinstance(real, pd.DataFrame)):
        return state
    # The numbers of a fit that is repeated on resamples are those of the whole table.
    if resamples and at.evaluator.turns and not resamples.keys().isdisjoint(steps_behind([state.recipe])):
        return state
    if at.context.usage.has_imputations and drawn_in(column.lineage for column in state.columns.values()):
        return _beside_draws(state, real, replayed, at)
    if isinstance(real, pd.DataFrame) and not state.array:
        state = _as_found(_spelled_out(state, real.columns), real, replayed, at)
    elif math.prod(real.shape[1:]) != len(state.columns):
        return state
    recipe = Step("value", (real,), site=at.site, stand_in=state.recipe)
    # If replay gives other values, so would the earlier frames that it makes.
    return state.then(recipe, array=isinstance(real, np.ndarray), earlier=state if replayed is None else None)


def _beside_draws(state: FrameState, real: Any, replayed: Any, at: Call) -> FrameState:
    """One completed table is not the script's estimate, so the gaps stay. The complete rows are checked as ever."""
    are_tables = isinstance(real, pd.DataFrame) and isinstance(replayed, pd.DataFrame)
    if (
        not are_tables
        or state.array
        or not (real.index.equals(replayed.index) and real.columns.equals(replayed.columns))
    ):
        return state
    complete = replayed.notna().all(axis=1).to_numpy()
    return _as_found(state, real, replayed.where(np.broadcast_to(complete[:, None], real.shape), real), at)


def _spelled_out(state: FrameState, names: Collection[Hashable]) -> FrameState:
    """The state with these very columns, and each set of dummies as its members."""
    sets = {name: None if name in state.columns else state.dummy_set(name) for name in names}
    sizes, columns = Counter(sets.values()), {name: state.column_state(name) for name in names}
    for name, whole_set in sets.items():
        if whole_set and isinstance(dummies := state.columns[whole_set].lineage, Dummy):
            columns[name] = ColumnState(Dummy(dummies.inner, str(name), sizes[whole_set] + 1 - dummies.spare))
    return replace(state, columns=columns, unlisted=None, ragged=False)


def _as_found(state: FrameState, real: pd.DataFrame, replayed: Any, at: Call) -> FrameState:
    """Where the same rows have other values than the script's steps give, something unseen has changed them."""
    is_drawn = state.origin is None or state.origin.simulated
    if is_drawn or not isinstance(replayed, pd.DataFrame) or not real.index.equals(replayed.index):
        return state
    unseen = at.unknown()
    changed = {
        name: column_after(state, name, replayed[name], values, unseen, "has other values of {} than its steps give")
        for name, values in real.items()
        if name in replayed and real.columns.is_unique and replayed.columns.is_unique
    }
    return replace(state, columns={**state.columns, **changed})
