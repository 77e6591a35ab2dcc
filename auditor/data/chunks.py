"""Tables that can be visited a chunk at a time: Parquet here, and Dask frames anywhere."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import field
from functools import cached_property, reduce
from itertools import islice
from operator import methodcaller
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from auditor.data.formats import reading, with_index
from auditor.errors import AuditError
from auditor.records import record

MAX_CELLS_AT_ONCE = 5_000_000
_CELLS_IN_A_CHUNK = 2_000_000
_MAX_THREADS = 2

Visit = Callable[[pd.DataFrame, int], Any]
"""Takes a chunk and its number."""
Join = Callable[[Any, Any], Any]
_Part = TypeVar("_Part")


@record
class ParquetChunks:
    path: Path
    index_as_columns: bool
    spelling: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _dataset(self) -> Any:
        from pyarrow import dataset

        with reading(self.path):
            return dataset.dataset(self.path, format="parquet", partitioning="hive")

    def _as_frame(self, arrow: Any) -> pd.DataFrame:
        frame = arrow.to_pandas(split_blocks=True, use_threads=False)
        return with_index(frame) if self.index_as_columns else frame

    @cached_property
    def stored_names(self) -> list[str]:
        return list(self._as_frame(self._dataset.schema.empty_table()).columns)

    @cached_property
    def rows(self) -> int:
        with reading(self.path):
            return int(self._dataset.count_rows())

    @property
    def is_large(self) -> bool:
        return self.rows * len(self.stored_names) > MAX_CELLS_AT_ONCE

    def _frames(self, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        from pyarrow import dataset, parquet

        for fragment in self._dataset.get_fragments():
            keys = dataset.get_partition_keys(fragment.partition_expression)
            # Unbuffered, a whole row group would be read at once.
            with reading(self.path), parquet.ParquetFile(fragment.path, pre_buffer=False, buffer_size=2**16) as file:
                size = max(_CELLS_IN_A_CHUNK // len(columns), 1000)
                for batch in file.iter_batches(size, columns=columns, use_threads=False):
                    frame = self._as_frame(batch)
                    for name, value in keys.items():
                        frame[name] = pd.Categorical([value]).repeat(len(batch))
                    frame.columns = pd.Index([self.spelling.get(name, name) for name in frame.columns])
                    yield frame

    def spread(self, names: Collection[str], rows: int, runs: int) -> pd.DataFrame | None:
        """The first rows of some row groups from all over a large table."""
        from pyarrow import dataset, parquet

        if not self.is_large:
            return None
        columns, frames = [name for name in self.stored_names if self.spelling.get(name, name) in names], []
        with reading(self.path):
            files = _spaced(list(self._dataset.get_fragments()), runs)
            for fragment in files:
                with parquet.ParquetFile(fragment.path, pre_buffer=False, buffer_size=2**16) as file:
                    groups = _spaced(range(file.num_row_groups), runs // len(files))
                    for group in groups:
                        size = max(rows // (len(files) * len(groups)), 1)
                        batches = islice(file.iter_batches(size, [group], columns, use_threads=False), 1)
                        keys = dataset.get_partition_keys(fragment.partition_expression)
                        frames += [self._as_frame(batch).assign(**keys) for batch in batches]
        return pd.concat(frames, ignore_index=True).rename(columns=dict(self.spelling))

    def total(self, visit: Visit, join: Join, columns: Sequence[str]) -> Any:
        from threadpoolctl import threadpool_limits

        workers = min(os.cpu_count() or 1, _MAX_THREADS)

        def results(pool: ThreadPoolExecutor) -> Iterator[Any]:
            """In order, so that the sums repeat exactly, and only a few chunks ahead."""
            pending: deque[Future[Any]] = deque()
            for number, frame in enumerate(self._frames(columns)):
                pending.append(pool.submit(visit, frame, number))
                if len(pending) > workers:
                    yield pending.popleft().result()
            yield from (each.result() for each in pending)

        # Threads that silence warnings can leave them silenced, unless they are put back here.
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
            return reduce(join, results(pool))


@record
class DaskChunks:
    frame: Any
    spelling: Mapping[str, str] = field(default_factory=dict)
    is_large = True
    _loaded: dict[tuple[str, ...], Sequence[Any]] = field(default_factory=dict)

    @property
    def stored_names(self) -> list[str]:
        return list(self.frame.columns)

    @cached_property
    def rows(self) -> int:
        return len(self.frame)

    def spread(self, names: Collection[str], rows: int, runs: int) -> pd.DataFrame:
        """The first rows of two partitions, since each has to be computed whole."""
        columns = [name for name in self.stored_names if self.spelling.get(name, name) in names]
        parts = [self.frame[columns].partitions[number] for number in _spaced(range(self.frame.npartitions), 2)]
        heads = [part.map_partitions(methodcaller("head", rows // len(parts))).compute() for part in parts]
        return pd.DataFrame(pd.concat(heads, ignore_index=True)).rename(columns=dict(self.spelling))

    def _partitions(self, columns: Sequence[str]) -> Sequence[Any]:
        from dask import base

        if tuple(columns) not in self._loaded:
            partitions = self.frame[list(columns)].rename(columns=dict(self.spelling)).to_delayed()
            # A cluster keeps them between passes, and spills what does not fit. One machine reads them again.
            is_on_cluster = hasattr(base.get_scheduler(), "__self__")
            self._loaded[tuple(columns)] = base.persist(*partitions) if is_on_cluster else partitions
        return self._loaded[tuple(columns)]

    def total(self, visit: Visit, join: Join, columns: Sequence[str]) -> Any:
        from dask.delayed import delayed

        # Hashing each function, to see whether its result is known already, would cost more than it could save.
        visited, joined = delayed(visit, pure=False), delayed(join, pure=False)
        totals = [visited(partition, number) for number, partition in enumerate(self._partitions(columns))]
        while len(totals) > 1:
            pairs = [joined(*totals[start : start + 2]) for start in range(0, len(totals) - 1, 2)]
            totals = [*pairs, *totals[2 * len(pairs) :]]
        return totals[0].compute()


Chunks = ParquetChunks | DaskChunks


def _spaced(parts: Sequence[_Part], most: int) -> Sequence[_Part]:
    return parts[:: max(-(-len(parts) // most), 1)]


@contextmanager
def on_cluster(address: str, data: Any) -> Iterator[Any]:
    """The table as a Dask frame, with the cluster at `address` to work on it."""
    try:
        from dask import dataframe, distributed
    except ImportError:
        raise AuditError("--scheduler needs Dask. Install the auditor with its `dask` extra.") from None
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError):
        raise AuditError("no Dask scheduler answers here. Check --scheduler.", address) from None
    with client:
        if not hasattr(data, "npartitions"):
            with reading(data):
                data = dataframe.read_parquet(str(data) if "://" in str(data) else Path(data).absolute())
        yield data
