"""Steps that put together what was made of each group."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps.columns import assign
from auditor.data.replay_steps.registry import own_step


def positions_in_groups(groups: Any) -> list[Any]:
    """The positions of each group's rows, in the order of an aggregate's. A row with a gap in a key may be in none."""
    numbers = pd.Series(groups.ngroup().to_numpy())
    return list(numbers.groupby(numbers).indices.values())


@own_step()
def keys_and_positions(groups: Any) -> list[tuple[Any, Any]]:
    return list(zip((key for key, _ in groups), positions_in_groups(groups), strict=True))


@own_step()
def rows_by_group(groups: Any) -> Any:
    return np.concatenate(positions_in_groups(groups))


@own_step()
def of_own_group(values: Any, numbers: Any, statistic: Any) -> Any:
    if not isinstance(values, pd.Series):
        raise TypeError("this is no single column")
    return values.groupby(numbers).transform(statistic)


@own_step()
def value_of_each(groups: Any, values: list[Any]) -> Any:
    return pd.Series(values, index=groups.size().index)


@own_step()
def row_of_each(groups: Any, rows: list[dict[Any, Any]]) -> Any:
    return pd.DataFrame(list(map(pd.Series, rows)), index=groups.size().index)


@own_step()
def in_first_order(groups: Any, parts: list[Any]) -> Any:
    """Each group's rows, back where they were."""
    positions = rows_by_group(groups)
    if len(positions) != len(groups.ngroup()):
        raise ValueError("some rows are in no group")
    return pd.concat(parts).iloc[np.argsort(positions)]


@own_step()
def under_keys(groups: Any, parts: list[Any]) -> Any:
    keys = groups.size().index
    if len(keys) != len(parts):
        raise ValueError("some groups have no rows")
    return pd.concat(parts, keys=keys, names=keys.names)


@own_step()
def one_below_another(groups: Any, parts: list[Any]) -> Any:
    """pandas puts the rows back in their first order if every group has kept its labels."""
    labels = (groups.obj.index[positions] for positions in positions_in_groups(groups))
    if all(part.index.equals(own) for part, own in zip(parts, labels, strict=True)):
        raise ValueError("the groups have lost no row")
    return pd.concat(parts)


@own_step()
def in_place_of(cells: Any, name: Any, values: Any) -> Any:
    """An aggregate with other values in one column, or in its only one."""
    if name is None:
        return pd.Series(values, index=cells.index, name=cells.name)
    return assign(cells, name, values)
