"""Reading a model's columns from one chunk of its table, and what has to be known of all the chunks."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from auditor.data.replay import Replay
from auditor.data.replay_steps.rows import like
from auditor.errors import CannotFit
from auditor.fitting.values import ColumnValues, Values, as_values, stacked
from auditor.model.places import Place
from auditor.model.recipe import Step, step
from auditor.model.spec import Column
from auditor.records import record
from auditor.stats.rows import Indices

MAX_EXPOSURE_LEVELS = 50
EXTRA = -1
WEIGHTLESS = -2
"""The key, among the columns with gaps, of the rows whose weight is zero."""

Mask = NDArray[np.bool_]


@record
class ColumnReader:
    """How to read one column from any chunk of its table."""

    name: str
    recipe: Step
    place: Place
    is_label: bool = False
    has_boolean_levels: bool = False

    @classmethod
    def of(cls, factor: Column) -> "ColumnReader":
        """The reader of one of a model's columns."""
        return cls(factor.name, factor.recipe, factor.place, factor.has_levels, factor.has_boolean_levels)

    def read(self, replay: Replay) -> Values:
        """The column's values, as numbers or as levels."""
        try:
            real = replay.value(self.recipe)
            is_boolean = self.has_boolean_levels and getattr(real, "dtype", None) == np.bool_
            return as_values(real, self.name, self.is_label or is_boolean)
        except CannotFit as problem:
            raise problem.located(*self.place) from None


@record
class Slope:
    """How to take an exposure's slope: a central difference at each row's own value."""

    node: str
    column: ColumnReader
    made_of_it: tuple[int, ...]
    """The columns that read nothing else."""

    @property
    def settings(self) -> tuple[str, str]:
        """The names of the exposure's two settings: a little above its own value, and a little below."""
        return f"{self.node}+", f"{self.node}-"

    def read(self, replay: Replay, columns: Sequence[ColumnReader]) -> Iterator[tuple[Hashable, Values]]:
        """The exposure under its name, it and its columns under (key, setting), and half the step."""
        observed = self.column.read(replay)
        if observed.width > 1 or observed.levels:
            raise CannotFit(
                f"{self.node} was turned into several columns before the fit. "
                f"Use a formula, such as bs({self.node}, df=4)."
            )
        present = observed.array[~observed.missing]
        half_step = np.full(len(observed.array), 1e-4 * ((present.std() if len(present) else 0) or 1))
        if (present > 0).all():
            half_step = np.minimum(half_step, 1e-4 * observed.array)
        yield self.node, observed
        for setting, sign in zip(self.settings, (1, -1), strict=True):
            moved, recipe = observed.array + sign * half_step, self.column.recipe
            changed = replay.changed({recipe: step("value", like(replay.value(recipe), moved))}, hold_facts=True)
            yield (self.node, setting), Values(moved)
            for key in self.made_of_it:
                yield (key, setting), columns[key].read(changed)


@record
class Batch:
    """One chunk's values, on the rows that are complete for every column."""

    values: ColumnValues
    complete: Mask
    missing: Mapping[int, Mask]
    problems: Mapping[str, CannotFit]
    """Why an exposure has no slope. That matters only if it turns out to need one."""


@record
class Reader:
    """It holds recipes and no table, so that it can be sent to wherever the chunks are."""

    columns: tuple[ColumnReader, ...]
    slopes: tuple[Slope, ...]
    exposures: tuple[tuple[int, ...], ...]
    """Each exposure's own columns."""
    watched: frozenset[int]
    """The columns whose range matters."""
    tallies: Mapping[Hashable, frozenset[int]]
    """Groups of columns, for each of which the rows with a gap are counted."""
    extras: tuple[ColumnReader, ...]
    """Further columns, which are read only for the rows that are drawn at random."""
    weights: int | None = None

    @property
    def recipes(self) -> list[Step]:
        """Every recipe that it replays."""
        return [column.recipe for column in (*self.columns, *self.extras, *(slope.column for slope in self.slopes))]

    def following(self, other: Callable[[Step], Step]) -> "Reader":
        """The same reader, with each recipe replaced by `other` of it."""

        def moved(column: ColumnReader) -> ColumnReader:
            return replace(column, recipe=other(column.recipe))

        slopes = tuple(replace(slope, column=moved(slope.column)) for slope in self.slopes)
        return replace(
            self, columns=tuple(map(moved, self.columns)), slopes=slopes, extras=tuple(map(moved, self.extras))
        )

    def batch(self, replay: Replay) -> Batch:
        """One chunk's values."""
        whole: dict[Hashable, Values] = {}
        missing = {}
        for key, column in enumerate(self.columns):
            whole[key] = column.read(replay)
            if (gaps := whole[key].missing).any():
                missing[key] = gaps
        if len({len(values.array) for values in whole.values()}) > 1:
            raise CannotFit("the outcome and the features do not have the same rows.")
        if self.weights is not None and not (weights := whole[self.weights]).levels and weights.array.ndim == 1:
            missing |= {WEIGHTLESS: weights.array == 0} if (weights.array == 0).any() else {}
        complete = ~np.any(list(missing.values()), axis=0) if missing else np.ones(len(whole[0].array), dtype=bool)
        problems = {}
        for slope in self.slopes:
            try:
                if not any(whole[key].levels for key in slope.made_of_it):
                    whole |= dict(slope.read(replay, self.columns))
            except CannotFit as problem:
                problems[slope.node] = problem
        values = {key: each.take(complete) for key, each in whole.items()} if missing else whole
        return Batch(values, complete, missing, problems)

    def summary(self, replay: Replay, batch: Batch, share: float, seed: Sequence[int]) -> "ColumnSummary":
        """What one chunk adds to the summary, with that `share` of its rows drawn at random."""
        gaps: Counter[Hashable] = Counter()
        for name, keys in self.tallies.items():
            gaps[name] = int(np.any([batch.missing[key] for key in keys & batch.missing.keys()], axis=0).sum())
        rows = int(batch.complete.sum())
        if not rows:
            return ColumnSummary(self, len(batch.complete), 0, +gaps, {}, (), {})
        chosen = slice(None) if share >= 1 else np.flatnonzero(np.random.default_rng(seed).random(rows) < share)
        drawn = {key: each.take(chosen) for key, each in batch.values.items()}
        places = np.flatnonzero(batch.complete)[chosen]
        for position, column in enumerate(self.extras):
            with suppress(CannotFit, IndexError):
                drawn[EXTRA, position] = column.read(replay).take(places)
        return ColumnSummary(
            self, len(batch.complete), rows, +gaps, self.example_rows(batch.values), (drawn,), batch.problems
        )

    def example_rows(self, values: ColumnValues) -> ColumnValues:
        """A few rows that show every level, every pattern of an exposure's dummies, and each watched range."""
        rows = [np.arange(min(len(values[0].array), 3))]
        for key, each in values.items():
            if each.levels:
                rows.append(_first_of_each(each.array, len(each.levels)))
            elif key in self.watched:
                cells = each.array.ravel()
                between = (cells > cells.min()) & (cells < cells.max())
                rows.append(np.array([cells.argmin(), cells.argmax(), between.argmax()]) // each.width)
        for keys in self.exposures:
            parts = [values[key] for key in keys]
            if (len(parts) > 1 or parts[0].array.ndim > 1) and all(part.is_discrete for part in parts):
                patterns = np.column_stack([part.array for part in parts])
                rows.append(np.unique(patterns, axis=0, return_index=True)[1][: MAX_EXPOSURE_LEVELS + 1])
        chosen = np.unique(np.concatenate(rows))
        return {key: each.take(chosen) for key, each in values.items()}


def _first_of_each(codes: Indices, levels: int) -> Indices:
    first = np.full(levels, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first[first < len(codes)]


@record
class ColumnSummary:
    """What has to be known of all the chunks before any is fitted. Those of several chunks add up."""

    reader: Reader
    total: int
    rows: int
    """The complete ones."""
    gaps: Counter[Hashable]
    example_rows: ColumnValues
    draws: tuple[ColumnValues, ...]
    """A random share of each chunk's complete rows, with the extra columns under (EXTRA, position)."""
    problems: Mapping[str, CannotFit]

    @cached_property
    def drawn(self) -> ColumnValues:
        """The rows drawn from all the chunks."""
        return stacked(*self.draws)

    def __add__(self, other: "ColumnSummary") -> "ColumnSummary":
        example_rows, draws = self.example_rows or other.example_rows, self.draws + other.draws
        if self.rows and other.rows:
            example_rows = self.reader.example_rows(stacked(self.example_rows, other.example_rows))
        sizes = self.total + other.total, self.rows + other.rows
        return ColumnSummary(
            self.reader, *sizes, self.gaps + other.gaps, example_rows, draws, {**self.problems, **other.problems}
        )
