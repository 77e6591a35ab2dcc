"""Steps that number rows, and take them by position."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps.registry import own_step


@own_step(row_wise=True)
def row_numbers(data: Any) -> "pd.Series[Any]":
    data = next(iter(data.values())) if isinstance(data, dict) else data
    return pd.Series(np.arange(len(data)), index=data.index if isinstance(data, pd.DataFrame | pd.Series) else None)


@own_step()
def like(model: Any, values: Any) -> Any:
    return pd.Series(values, index=row_numbers(model).index)


@own_step(is_view=True)
def with_labels(data: Any, labels: Any) -> Any:
    return data.set_axis(labels, axis=0)


@own_step()
def in_order(values: Any) -> Any:
    return np.sort(np.asarray(values))


@own_step()
def pick(numbers: Any, indexer: str, key: Any) -> Any:
    if indexer == "iloc":
        return numbers.iloc[key if isinstance(key, slice) else np.ravel(key)]
    return numbers.loc[key] if indexer == "loc" else numbers[key]


@own_step(row_wise=True)
def take(data: Any, positions: Any) -> Any:
    """The rows at these positions. A position of -1 gives a row of gaps."""
    if isinstance(data, dict):
        return {name: take(block, positions) for name, block in data.items()}
    positions = np.asarray(positions)
    if not isinstance(data, pd.DataFrame | pd.Series):
        return data[positions]
    if positions.dtype.kind == "i" and positions.min(initial=0) < 0:
        return data.reset_index(drop=True).reindex(positions).reset_index(drop=True)
    return data.iloc[positions]


@own_step()
def by_label(earlier: Any, later: Any) -> Any:
    """Where the later rows are among the earlier ones."""
    before, after = row_numbers(earlier), row_numbers(later)
    if before.index.equals(after.index) or (len(before) == len(after) and not hasattr(later, "index")):
        return before.to_numpy()
    return before.reindex(after.index, fill_value=-1).to_numpy()


@own_step()
def lookup_positions(keys: Any, table: Any) -> Any:
    return table.index.get_indexer(keys)


@own_step(row_wise=True)
def is_kept(table: Any, positions: Any) -> Any:
    return like(table, np.isin(np.arange(len(table)), positions))


@own_step()
def joined_positions(parts: list[Any]) -> Any:
    return np.concatenate(parts)


@own_step()
def group_positions(groups: Any, last: bool) -> Any:
    """The position of each group's first or last row, in the order of an aggregate's rows."""
    numbers = pd.Series(groups.ngroup().to_numpy()).dropna()
    return numbers.drop_duplicates(keep="last" if last else "first").sort_values().index.to_numpy()


@own_step()
def one_group(groups: Any, place: float) -> Any:
    """The positions of one group's rows. `place` runs from 0 for the first group to 1 for the last."""
    return np.flatnonzero(groups.ngroup().to_numpy() == int(place * groups.ngroups))


@own_step()
def by_group(groups: Any, values: dict[float, Any]) -> Any:
    """Some groups' values, under those groups' keys."""
    keys = groups.size().index
    return pd.Series(list(values.values()), index=keys[[int(place * len(keys)) for place in values]])


@own_step()
def nearest_rows(known: Any, asked: Any, count: int) -> Any:
    from scipy.spatial import KDTree

    points, queries = (np.asarray(each, dtype=float).reshape(len(each), -1) for each in (known, asked))
    return KDTree(points).query(queries, k=list(range(1, min(count, 100) + 1)))


@own_step()
def train_test_split(data: Any, **options: Any) -> Any:
    from sklearn.model_selection import train_test_split as split

    return split(row_numbers(data).to_numpy(), **options)
