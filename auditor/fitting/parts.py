"""A chunk's values in the form that the estimators take, with levels numbered alike in every chunk."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.data.replay import Replay
from auditor.data.streaming import Stream
from auditor.fitting.columns import Reader
from auditor.fitting.exposure import Exposure
from auditor.fitting.values import ColumnValues
from auditor.records import record
from auditor.stats.rows import EXPOSURE, OUTCOME, Part, Total, add

TARGET = 0


@record
class Coding:
    """The levels and settings that all the chunks share, and the keys of the weights and the clusters."""

    levels: Mapping[Hashable, tuple[str, ...]]
    exposures: Sequence[Exposure]
    weights: int | None
    clusters: int | None
    has_counts: bool = False

    def part(self, values: ColumnValues) -> Part:
        """One chunk's values, coded."""
        arrays: dict[Hashable, NDArray[Any]] = {
            key: each.settled(self.levels.get(key)).array for key, each in values.items()
        }
        distances = {}
        for exposure in self.exposures:
            arrays |= exposure.arrays(arrays)
            if not exposure.is_discrete:
                higher, lower = (arrays[exposure.node, setting] for setting in exposure.settings)
                distances[exposure.node] = higher - lower
        first = self.exposures[0]
        exposed = arrays[first.node] == 1 if first.is_discrete else arrays[first.node]
        responses = {OUTCOME: np.asarray(arrays[TARGET], np.float64), EXPOSURE: np.asarray(exposed, np.float64)}
        clusters = None if self.clusters is None else values[self.clusters].recoded(self.levels[self.clusters]).array
        return Part(len(exposed), arrays, responses, arrays.get(self.weights), clusters, distances, self.has_counts)


@record
class Streamed:
    """Rows that are read again for each pass."""

    stream: Stream
    reader: Reader
    coding: Coding
    size: int
    clusters: int | None
    typical: Part

    def total(self, of: Callable[[Part], Total]) -> Total:
        """The sum of a function of each chunk."""
        reader, coding = self.reader, self.coding

        def visit(replay: Replay, _: int) -> Total | None:
            batch = reader.batch(replay)
            return of(coding.part(batch.values)) if batch.complete.any() else None

        return self.stream.total(visit, add)  # type: ignore[no-any-return]
