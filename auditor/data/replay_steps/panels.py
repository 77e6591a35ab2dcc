"""Steps that answer questions about a panel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps.registry import own_step
from auditor.data.replay_steps.rows import like


def _codes(values: Any) -> Any:
    """Each row's number among the distinct values, and -1 for a gap."""
    return pd.factorize(values if isinstance(values, pd.Series) else np.asarray(values).ravel())[0]


@own_step()
def has_two_values(values: Any) -> bool:
    return bool(_codes(values).max() == 1)


@own_step()
def has_groups(fewest: int, keys: Any) -> bool:
    """Whether every row has a key, and there are at least so many keys."""
    codes = _codes(keys)
    return bool(codes.min() >= 0 and codes.max() + 1 >= fewest)


@own_step()
def varies_within(values: Any, keys: Any) -> bool:
    """Whether two rows with one key have different values. Gaps say nothing."""
    values, keys = _codes(values), _codes(keys)
    is_known = (values >= 0) & (keys >= 0)
    values, keys = values[is_known], keys[is_known]
    latest = np.zeros(keys.max(initial=0) + 1, dtype=values.dtype)
    latest[keys] = values
    return bool((latest[keys] != values).any())


@own_step()
def has_periods(fewest: int, units: Any, times: Any = None) -> bool:
    """Whether the units have so many periods on average. Without times, each row is a period."""
    rows = pd.DataFrame({"unit": _codes(units), "time": np.arange(len(units)) if times is None else _codes(times)})
    return bool(len(rows.drop_duplicates()) >= fewest * rows.unit.nunique())


@own_step()
def runs_forward(groups: Any, time_names: Sequence[str]) -> bool:
    """Whether each row of each group is of a later time than the row before it."""
    table = pd.DataFrame(groups.obj)
    name = next(name for name in time_names if name in table.columns or name in table.index.names)
    times = pd.Series((table[name] if name in table.columns else table.index.get_level_values(name)).array)
    if times.dtype.kind not in "biufM" and not isinstance(times.dtype, pd.PeriodDtype | pd.CategoricalDtype):
        times = pd.to_datetime(times, format="mixed")
    ranks = pd.Series(pd.factorize(times, sort=True)[0])
    steps = ranks.groupby(np.asarray(groups.ngroup())).diff().dropna()
    return bool(ranks.min() >= 0 and (steps > 0).all())


@own_step()
def controls_at_baseline(times: Any, units: Any, *flags: Any) -> Any:
    """Event times as categories, with the first for rows whose flag is 0, and for levels that only whole units have."""
    levels, units = pd.Categorical(times), _codes(units)
    codes = levels.codes.astype(np.intp)
    for flag in map(np.asarray, flags):
        if not np.isin(flag, (0, 1)).all():
            raise ValueError("what multiplies the event times is not 0 or 1")
        codes[flag == 0] = 0
    changes = pd.Series(codes).groupby(units).transform("nunique").to_numpy() > 1
    codes[(codes >= 0) & ~np.isin(codes, codes[changes])] = 0
    return like(times, pd.Categorical.from_codes(codes, dtype=levels.dtype))


@own_step()
def has_begun(times: Any, units: Any) -> Any:
    """The exposure, from its event times. A unit that keeps one value throughout never adopts."""
    numbers = pd.Series(np.asarray(times, dtype=float))
    changes = numbers.groupby(_codes(units)).transform("nunique") > 1
    return like(times, ((numbers >= 0) & changes).to_numpy(dtype=float))


@own_step()
def as_number(values: Any) -> Any:
    """A factor of a product, as a formula takes it: a category of two levels is 1 at its second."""
    series = pd.Series(values)
    if series.dtype.kind in "biuf":
        return like(values, series.to_numpy(dtype=float, na_value=np.nan))
    codes = pd.Categorical(series).remove_unused_categories().codes
    if codes.max() > 1:
        raise ValueError("a factor of the exposure has more than two levels")
    return like(values, np.where(codes < 0, np.nan, codes))
