"""What a run showed, put to use: it settles what reading could not, and supplies the fitted values."""

import ast
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from auditor.model.lineage import ColumnState, Raw, Unknown, coarse, unread_step
from auditor.model.places import Site, Source
from auditor.model.recipe import Step, blocked
from auditor.model.sources import DataSource
from auditor.model.spec import ModelSpec
from auditor.readers.python.frames.frame import Frame, Statistic, as_state, lineages
from auditor.readers.python.frames.labels import Labels
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Opaque, Output, Value, is_plain
from auditor.readers.python.runtime.recorder import MAX_OBSERVATIONS, site_key

Observation = dict[str, Any]


@lru_cache(maxsize=64)
def real_path(source: Source) -> str:
    """A file's path as the run knows it."""
    return os.path.realpath(source.path or "")


class RunTrace:
    """The record of a run, which reading consults at each expression."""

    def __init__(self, observations: dict[str, list[Observation]], uses_tables: bool) -> None:
        self._observations = observations
        self._uses_tables = uses_tables
        self._visits: Counter[str] = Counter()
        self._out_of_step: set[str] = set()
        self._row_counts: dict[object, int] = {}
        self._latest: dict[int, FrameState] = {}
        """For each number of rows, the last frame of that length that was understood."""

    def saw(self, node: ast.AST, at: Call) -> bool:
        """Whether the run reached a node."""
        return site_key(real_path(at.scope.source), node) in self._observations

    def overlooked(self, fit_calls: list[str], modules: Sequence[Source]) -> Iterator[ModelSpec]:
        """The fits that ran in code that reading never reached."""
        sources = {real_path(module): module for module in modules}
        for key in fit_calls:
            if key not in self._visits:
                path, *numbers = key.removeprefix("Call:").rsplit(":", 4)
                site = Site(sources[path], ast.Pass(**dict(zip(ast.Pass._attributes, map(int, numbers), strict=True))))
                yield ModelSpec(
                    site, "an estimator", unknown=Unknown("this fit ran, by a way that reading cannot follow", site)
                )

    def correct(self, value: Value, at: Call) -> Value:
        """What reading made of an expression, put right by what the run saw there."""
        seen = self._next_observation(at)
        if "plain" in seen and _needs_correcting(value, seen["plain"], at):
            return seen["plain"] if "shape" not in seen else Labels(seen["plain"])
        if "shape" not in seen:
            return value
        if isinstance(value, Unknown) and "columns" in seen and seen["shape"][0] in self._latest:
            value = Frame(self._latest[seen["shape"][0]].invalidated(value))
        if isinstance(value, Opaque) and (value.frame or "table" in seen):
            as_state(value, at)
            value = value.frame
        if not isinstance(value, Frame):
            return value
        value.state = self._checked(value.state, seen, at)
        if "table" in seen and self._uses_tables and not value.state.rows.unknown:
            return Frame(_with_values(value.state, seen, at))
        return value

    def _next_observation(self, at: Call) -> Observation:
        """Reading meets an expression as often as the run did, except where it is unsure of the path."""
        if not hasattr(at.site.node, "lineno") or isinstance(at.site.node, ast.Pass):
            return {}
        key = site_key(real_path(at.site.source), at.site.node)
        seen, visit = self._observations.get(key, []), self._visits[key]
        self._visits[key] += 1
        if at.evaluator.undo_log.is_unsure or at.evaluator.watchers:
            self._out_of_step.add(key)
        if key not in self._out_of_step:
            return seen[visit] if visit < len(seen) else {}
        is_constant = 0 < len(seen) < MAX_OBSERVATIONS and all(each == seen[0] for each in seen)
        return seen[0] if is_constant and not at.evaluator.watchers and "shape" not in seen[0] else {}

    def _checked(self, state: FrameState, seen: Observation, at: Call) -> FrameState:
        rows = seen["shape"][0]
        if state.earlier and self._row_counts.get(state.earlier.rows.identity) == rows:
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

    def _cleared(self, state: FrameState, unknown: Unknown, seen: Observation, at: Call) -> FrameState:
        """A step that was not understood is let through if it kept every row. Its columns are taken by name."""
        before = next((earlier for earlier, _ in state.history() if not earlier.rows.unknown), None)
        if before is None or before.rows.identity not in self._row_counts:
            return state
        had, has = self._row_counts[before.rows.identity], seen["shape"][0]
        if has != had and has != _complete_rows(before, at):
            cause = unknown.reason.split(", and turns")[0]
            reason = f"{cause}, and turns {had:,} rows into {has:,} by a rule that is not known"
            explained = unread_step(replace(unknown, reason=reason))
            filters = tuple(explained if each.test is unknown else each for each in state.rows.filters)
            return replace(state, rows=replace(state.rows, filters=filters))
        recipe, rows = blocked(unknown.site), replace(before.rows, identity=object())
        self._row_counts[rows.identity] = has
        if "columns" in seen and not before.series and not before.array:
            origin = DataSource(at.context.view, "the frame as run", recipe, unknown.site)
            columns = {
                name: before.column_state(name) if before.has(name) is not False else ColumnState(Raw(name, origin))
                for name in seen["columns"]
            }
            return FrameState(columns, recipe, rows, before.origin)
        if len(seen["shape"]) == 1 and before.series:
            return FrameState(
                {before.name: ColumnState(coarse(lineages(before, at)))}, recipe, rows, before.origin, series=True
            )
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


def _complete_rows(state: FrameState, at: Call) -> int | None:
    real = at.context.view.peek(state.recipe)
    return len(real.dropna()) if isinstance(real, pd.DataFrame | pd.Series) else None


def _with_values(state: FrameState, seen: Observation, at: Call) -> FrameState:
    """The state with the values that the fit was really given, where replay does not give the same."""
    real, replayed = _loaded(seen), at.context.view.peek(state.recipe)
    if state.ragged and "columns" not in seen:
        return state
    if replayed is not None and _are_equal(real, replayed):
        return state
    if isinstance(real, pd.DataFrame):
        columns = {name: state.column_state(name) for name, _ in real.items()} if not state.array else state.columns
        state = replace(state, columns=columns, unlisted=None, ragged=False)
    elif not state.series and real.ndim == 2 and real.shape[1] != len(state.columns):
        return state
    recipe = Step("value", (real,), site=at.site, stand_in=state.recipe)
    # If replay gives other values, so would the earlier frames that it makes.
    return state.then(recipe, array=isinstance(real, np.ndarray), earlier=state if replayed is None else None)


def _are_equal(real: Any, replayed: Any) -> bool:
    if isinstance(replayed, dict) or np.shape(real) != np.shape(replayed):
        return False
    first, second = (pd.DataFrame(part).reset_index(drop=True) for part in (real, replayed))
    for (_, one), (_, other) in zip(first.items(), second.items(), strict=True):
        if one.dtype.kind in "biuf" and other.dtype.kind in "biuf":
            if not np.allclose(one.astype(float), other.astype(float), rtol=1e-12, atol=0, equal_nan=True):
                return False
        elif not one.dropna().astype(str).equals(other.dropna().astype(str)):
            return False
    return True


def _loaded(seen: Observation) -> Any:
    table = seen["table"]
    with np.load(table["file"]) as arrays:
        columns = [_decoded(arrays[f"arr_{position}"], levels) for position, levels in enumerate(table["levels"])]
    if table["kind"] == "DataFrame":
        return pd.DataFrame(dict(zip(seen["columns"], columns, strict=True)))
    return columns[0] if table["kind"] == "Series" else np.column_stack(columns).reshape(seen["shape"])


def _decoded(array: Any, levels: list[Any] | None) -> "pd.Series[Any]":
    if levels is None:
        return pd.Series(array)
    is_categorical, *values = levels
    column = pd.Series(np.array(values, dtype=object)[array]).infer_objects()
    return (
        pd.Series(pd.Categorical(column, [value for value in values if value is not None]))
        if is_categorical
        else column
    )
