"""What stands behind a script's data source: the table that the user gave, or Parquet that can be streamed."""

from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from auditor.data.table import Table
from auditor.model.sources import DataSource

if TYPE_CHECKING:
    from auditor.data.chunks import Chunks

_OPENED: "WeakKeyDictionary[DataSource, Chunks]" = WeakKeyDictionary()


def table_of(source: DataSource) -> Table | None:
    """The table from `--data`, if it stands in for this source."""
    return source.recipe.args[0] if source.recipe.operation == "table" else None


def chunks_of(source: DataSource) -> "Chunks | None":
    """The source's rows a chunk at a time, where they can be read so."""
    if table := table_of(source):
        return table.chunks(source.requested)
    if source.recipe.operation != "pandas.read_parquet" or source.recipe.kwargs.keys() - {"engine"}:
        return None
    if not isinstance(path := source.recipe.args[0], Path):
        return None
    from auditor.data.chunks import ParquetChunks

    return _OPENED.setdefault(source, ParquetChunks(path, index_as_columns=False))
