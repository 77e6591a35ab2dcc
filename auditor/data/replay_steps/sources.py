"""Steps that give a table, or draw random numbers."""

import copy
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd

from auditor.data import sqlite
from auditor.data.packed import unpacking
from auditor.data.replay_steps.guards import within_size
from auditor.data.replay_steps.registry import own_step
from auditor.model.recipe import DISTRIBUTIONS


@own_step()
def table(source: Any, origin: Any) -> pd.DataFrame:
    frame: pd.DataFrame = source.frame(origin.requested)
    return frame


@own_step()
def sqlite_table(path: Any, name: str) -> pd.DataFrame:
    with sqlite.opened(path) as connection:
        return pd.read_sql_query('SELECT * FROM "{}"'.format(name.replace('"', '""')), connection)


@own_step()
def sheet_names(file: Any) -> list[Any]:
    return list(unpacking(pd.read_excel)(file, sheet_name=None, nrows=0))


@own_step()
def generator(kind: str, seed: int) -> tuple[Any, None]:
    return (np.random.default_rng(seed) if kind == "default_rng" else np.random.RandomState(seed)), None


@own_step()
def draw(previous: tuple[Any, Any], name: str, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
    if name not in DISTRIBUTIONS:
        raise TypeError(f"{name} is not a distribution")
    source = copy.deepcopy(previous[0])
    size = args if name in ("rand", "randn") else kwargs.get("size", args[-1] if args else 1)
    within_size(lambda _: None)(size if isinstance(size, int | tuple | list) else 1)
    return source, getattr(source, name)(*args, **kwargs)


@own_step()
def drawn(result: tuple[Any, Any]) -> Any:
    return result[1]


@own_step()
def as_reloaded(table: pd.DataFrame, reader: str, options: dict[str, Any]) -> Any:
    """A table that the script saves and loads again. As text, its columns forget their types."""
    if reader != "read_csv":
        return table
    return pd.read_csv(StringIO(table.to_csv(index=options.get("index_col") is not None)), **options)
