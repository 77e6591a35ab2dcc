"""The steps of a recipe that are the reader's own, and not one call of the script's."""

import copy
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from auditor.data import sqlite
from auditor.data.cells import as_dates
from auditor.model.operations import Operation, replayed
from auditor.model.recipe import DISTRIBUTIONS, TRANSFORMERS

LARGEST_MADE_ARRAY = 50_000_000
_ROW = "\0row"
_CHANCE_DUPLICATES = 0.01
_FEWEST_IDENTIFIED = 20


class OwnStep(NamedTuple):
    """What performs a step, with the same facts about it as the table of operations has."""

    perform: Callable[..., Any]
    row_wise: bool = False
    is_view: bool = False


STEPS = {
    "len": OwnStep(len),
    "slice": OwnStep(slice),
    "truth": OwnStep(bool),
    "blocks": OwnStep(dict),
    "value": OwnStep(lambda value: value, is_view=True),
}
_Perform = TypeVar("_Perform", bound=Callable[..., Any])


def _step(*, row_wise: bool = False, is_view: bool = False) -> Callable[[_Perform], _Perform]:
    def register(perform: _Perform) -> _Perform:
        STEPS[perform.__name__] = OwnStep(perform, row_wise, is_view)
        return perform

    return register


def within_size(make: Callable[..., Any]) -> Callable[..., Any]:
    """A maker of arrays that refuses to make a huge one."""

    def checked(*args: Any, **kwargs: Any) -> Any:
        sizes = [
            np.prod(part, dtype=float) for part in (*args, *kwargs.values()) if isinstance(part, int | tuple | list)
        ]
        if make is np.arange:
            start, stop, stride = (*([0] if len(args) == 1 else []), *args, 1)[:3]
            sizes = [(stop - start) / stride]
        if max(sizes, default=0) > LARGEST_MADE_ARRAY:
            raise MemoryError(f"more than {LARGEST_MADE_ARRAY:,} values")
        return make(*args, **kwargs)

    return checked


def widened(name: str, operate: Callable[..., Any]) -> Callable[..., Any]:
    """Arithmetic on small integers wraps around: as int8, 37 squared is 89."""

    def wide(value: Any) -> Any:
        kind = getattr(getattr(value, "dtype", None), "kind", None)
        if name in ("mul", "pow") and (kind in ("O", "T", "U") or isinstance(value, str | list)):
            raise TypeError("text cannot be multiplied")
        if isinstance(value, int) and name in ("mul", "pow") and abs(value) > 2**53:
            raise OverflowError("the number is too large")
        if kind in ("i", "u") and name in ("mul", "pow"):
            return value.astype("float64")
        return (
            value.astype("int64")
            if kind in ("i", "u") and value.dtype.itemsize < 8 and isinstance(value.dtype, np.dtype)
            else value
        )

    def apply(*operands: Any) -> Any:
        if name == "pow" and all(isinstance(part, int) for part in operands):
            operands = tuple(map(float, operands))
        return operate(*map(wide, operands))

    return apply if name in ("add", "sub", "mul", "pow") else operate


@_step()
def table(source: Any, origin: Any) -> pd.DataFrame:
    frame: pd.DataFrame = source.frame(origin.requested)
    return frame


@_step()
def sqlite_table(path: Any, name: str) -> pd.DataFrame:
    with sqlite.opened(path) as connection:
        return pd.read_sql_query('SELECT * FROM "{}"'.format(name.replace('"', '""')), connection)


@_step()
def sql_quotient(dividend: Any, divisor: Any) -> Any:
    """Of two whole numbers it is whole too, in SQLite and in most other databases."""
    is_whole = all(np.asarray(each).dtype.kind == "i" for each in (dividend, divisor))
    return np.trunc(dividend / divisor) if is_whole else dividend / divisor


@_step(row_wise=True, is_view=True)
def column(data: Any, name: Any, position: int | None) -> Any:
    if isinstance(data, np.ndarray):
        return data if data.ndim == 1 else data[:, position]
    if isinstance(data, pd.DataFrame) and str(name).endswith("*") and name not in data:
        # A whole set of dummies, whose levels reading did not know.
        return data.loc[:, data.columns.astype(str).str.startswith(name[:-1])]
    return data if isinstance(data, pd.Series) else data[name]


@_step(row_wise=True, is_view=True)
def columns(data: Any, keys: list[Any]) -> Any:
    if isinstance(data, dict):
        return {key: data[key] for key in keys}
    return data[:, keys] if isinstance(data, np.ndarray) else data[keys]


@_step(row_wise=True)
def with_dates(values: Any) -> Any:
    """Dates that were left as text would otherwise be fitted as so many categories."""
    return as_dates(values) if isinstance(values.dtype, pd.StringDtype) else values


@_step()
def frame(parts: dict[Any, Any]) -> pd.DataFrame:
    return pd.DataFrame(parts)


@_step(is_view=True)
def relabel(data: Any, names: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(data).set_axis(names, axis=1)


@_step(row_wise=True, is_view=True)
def assign(data: pd.DataFrame, name: Any, value: Any) -> pd.DataFrame:
    result = data.copy(deep=False)
    result[name] = value
    return result


@_step(row_wise=True)
def assign_rows(values: Any, mask: Any, new: Any) -> Any:
    if isinstance(values, np.ndarray):
        values = values.astype(float)
        values[mask] = new
        return values
    # As objects, any value fits, whichever version of pandas the script was written for.
    result = values.astype(object)
    result.loc[mask] = new
    return result.infer_objects()


@_step(row_wise=True, is_view=True)
def add_constant(data: Any, first: bool) -> Any:
    if isinstance(data, dict):
        ones = {"const": np.ones(len(row_numbers(data)))}
        return ones | data if first else data | ones
    result = pd.DataFrame(data).copy(deep=False)
    result.insert(0 if first else result.shape[1], "const", 1.0)
    return result.to_numpy() if isinstance(data, np.ndarray) else result


@_step(row_wise=True)
def row_numbers(data: Any) -> "pd.Series[Any]":
    data = next(iter(data.values())) if isinstance(data, dict) else data
    return pd.Series(np.arange(len(data)), index=data.index if isinstance(data, pd.DataFrame | pd.Series) else None)


@_step()
def pick(numbers: Any, indexer: str, key: Any) -> Any:
    if indexer == "iloc":
        return numbers.iloc[key if isinstance(key, slice) else np.ravel(key)]
    return numbers.loc[key] if indexer == "loc" else numbers[key]


@_step(row_wise=True)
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


@_step()
def by_label(earlier: Any, later: Any) -> Any:
    """Where the later rows are among the earlier ones."""
    before, after = row_numbers(earlier), row_numbers(later)
    if before.index.equals(after.index) or (len(before) == len(after) and not hasattr(later, "index")):
        return before.to_numpy()
    return before.reindex(after.index, fill_value=-1).to_numpy()


@_step(is_view=True)
def with_row_numbers(data: Any, side: str) -> Any:
    """One side of a merge, with a column that shows where each row went."""
    return assign(pd.DataFrame(data), _ROW + side, np.arange(len(data)))


@_step(is_view=True)
def without_row_numbers(data: pd.DataFrame) -> Any:
    return data.drop(columns=[_ROW + "left", _ROW + "right"])


@_step()
def kept_row_numbers(data: pd.DataFrame, side: str) -> Any:
    return data[_ROW + side].fillna(-1).astype(int).to_numpy()


@_step()
def group_positions(groups: Any, last: bool) -> Any:
    """The position of each group's first or last row, in the order of an aggregate's rows."""
    numbers = pd.Series(groups.ngroup().to_numpy()).dropna()
    return numbers.drop_duplicates(keep="last" if last else "first").sort_values().index.to_numpy()


@_step()
def with_source(source: Any, fitted: list[Any]) -> tuple["pd.Series[Any]", pd.DataFrame]:
    """A column, and what was made from it, lined up by position."""
    blocks = [pd.DataFrame(block).reset_index(drop=True) for block in fitted]
    if any(len(block) != len(source) for block in blocks):
        raise ValueError("the columns have different rows")
    return pd.Series(source), pd.concat(blocks, axis=1, ignore_index=True)


@_step()
def index(data: Any, level: Any = None) -> Any:
    return like(data, data.index if level is None else data.index.get_level_values(level))


@_step()
def like(model: Any, values: Any) -> Any:
    return pd.Series(values, index=row_numbers(model).index)


@_step()
def lookup(values: Any, mapping: Any) -> Any:
    if not isinstance(mapping, dict | pd.Series):
        raise TypeError("the lookup is not a table")
    return values.map(mapping)


@_step()
def lookup_positions(keys: Any, table: Any) -> Any:
    return table.index.get_indexer(keys)


@_step(row_wise=True)
def makes_gaps(before: Any, after: Any) -> bool:
    """An infinity counts, since no fit can keep its row."""
    is_gone = np.asarray(pd.isna(after))
    if getattr(after, "dtype", np.dtype(object)).kind == "f":
        is_gone = is_gone | np.isinf(np.asarray(after, dtype=float))
    return bool(np.any(np.asarray(pd.notna(before)) & is_gone))


@_step(row_wise=True)
def blanks_numbers(before: Any, after: Any) -> bool:
    """Whether a conversion makes a gap of text that has a digit in it."""
    blanked = pd.Series(before)[np.asarray(pd.isna(after))].dropna()
    return bool(blanked.astype(str).str.contains(r"\d").any())


@_step(row_wise=True)
def fails_somewhere(mask: Any, holds: bool, *required: Any) -> bool:
    """Whether a mask loses any row that has a value in each of the required columns."""
    if not pd.api.types.is_bool_dtype(mask):
        raise TypeError("this picks rows, and is no mask")
    is_lost = ~(pd.Series(mask) == holds).to_numpy(dtype=bool, na_value=False)
    for values in required if is_lost.any() else ():
        is_lost &= np.asarray(pd.notna(values))
    return bool(is_lost.any())


@_step(row_wise=True)
def is_kept(table: Any, positions: Any) -> Any:
    return like(table, np.isin(np.arange(len(table)), positions))


def _times_taken(positions: Any, rows: int = 0) -> Any:
    positions = np.asarray(positions, dtype=np.intp)
    return np.bincount(positions[positions >= 0], minlength=rows)


@_step()
def loses_rows(positions: Any, table: Any) -> bool:
    return not _times_taken(positions, len(table)).all()


@_step()
def repeats_rows(positions: Any) -> bool:
    """Whether some rows are taken more often than others."""
    times = _times_taken(positions)
    return len(np.unique(times[times > 0])) > 1


@_step()
def changes_rows(positions: Any, table: Any) -> bool:
    return loses_rows(positions, table) or repeats_rows(positions)


@_step()
def collapses_rows(compared: Any, names: list[Any]) -> bool:
    """Whether dropping duplicates loses rows that merely happen to agree in one of the named columns.

    Copies of one record go whatever their values, and the rows that are left would then seldom agree by chance.
    """
    distinct = pd.DataFrame(compared).drop_duplicates()
    if len(distinct) == len(compared) or distinct.shape[1] == 1:
        return len(distinct) < len(compared)
    rows = len(distinct)

    def pairs(keys: list[Any]) -> float:
        sizes = distinct.groupby(keys, dropna=False, observed=True).size().to_numpy(dtype=float)
        return float(sizes @ (sizes - 1) / 2)

    def by_chance(name: Any) -> float:
        """The pairs that agree in the other columns, times the chance that two rows agree in this one."""
        return pairs([other for other in distinct if other != name]) * pairs([name]) / (rows * (rows - 1) / 2)

    return rows < 2 or any(by_chance(name) > _CHANCE_DUPLICATES * rows for name in names)


@_step()
def is_identifier(values: Any) -> bool:
    """Whether a column has many distinct words, dates or whole numbers."""
    distinct = pd.Series(values).dropna().drop_duplicates()
    return len(distinct) >= _FEWEST_IDENTIFIED and (distinct.dtype.kind != "f" or bool((distinct % 1 == 0).all()))


@_step()
def joined_positions(parts: list[Any]) -> Any:
    return np.concatenate(parts)


@_step()
def each_row_once(data: pd.DataFrame, side: str) -> Any:
    """A merge's result, with only the first match of each row of one side."""
    return data.drop_duplicates(_ROW + side)


@_step(row_wise=True)
def has_levels(values: Any) -> bool:
    """As a formula sees it, for which True and False are levels too."""
    return pd.Series(values).dtype.kind not in "iuf"


@_step()
def is_misplaced(own_places: Any, other_places: Any, values: Any = None, onto: Any = None) -> bool:
    """Whether rows are paired with others than themselves: by position, or by the labels of `values` and `onto`."""
    own, others = np.asarray(own_places), np.asarray(other_places)
    if values is not None:
        own = like(values, own).reindex(row_numbers(onto).index).to_numpy()
    return len(own) == len(others) and bool(np.any((own != others) & pd.notna(own)))


@_step()
def as_text(values: Any) -> Any:
    """`astype(str)` before pandas 3, where a gap becomes a word."""
    return values.astype(str).fillna("nan")


@_step(row_wise=True)
def nan_text_as_gaps(values: Any) -> Any:
    return values.mask(values == "nan") if isinstance(values.dtype, pd.StringDtype) else values


@_step()
def if_possible(name: str, values: Any, **options: Any) -> Any:
    """A conversion with `errors="ignore"`, which pandas had before release 3."""
    try:
        return {"to_numeric": pd.to_numeric, "to_datetime": pd.to_datetime}[name](values, **options)  # type: ignore[operator]
    except (ValueError, TypeError):
        return values


@_step()
def has_objects_as_levels(values: Any) -> bool:
    """Two levels are fitted alike as numbers, so they do not count."""
    return bool(values.dtype == object and values.nunique() > 2)


@_step()
def has_gaps(values: Any) -> bool:
    return bool(np.any(pd.isna(values)))


@_step()
def is_numeric(values: Any) -> bool:
    return bool(pd.api.types.is_numeric_dtype(values))


@_step(row_wise=True)
def product(*blocks: Any) -> Any:
    def crossed(left: Any, right: Any) -> Any:
        return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)

    return reduce(crossed, (np.asarray(block, dtype=float).reshape(len(block), -1) for block in blocks))


@_step()
def categorical(values: Any, reference: Any, levels: Any) -> Any:
    """The values as categories, with the reference level first."""
    result = pd.Categorical(values, categories=levels)
    order = list(result.categories)
    if reference is not None:
        order.insert(0, order.pop(order.index(reference) if reference in order else reference))
    return like(values, result.reorder_categories(order))


@_step()
def learn_basis(name: str, values: Any, *args: Any, **options: Any) -> Callable[[Any], Any]:
    from formulaic.transforms import TRANSFORMS

    observed = np.asarray(values, dtype=float)
    sizes = [part for part in (*args, *options.values()) if isinstance(part, int)]
    if name in ("bs", "cr", "cc", "poly") and max(sizes[:1], default=0) * len(observed) > LARGEST_MADE_ARRAY:
        raise MemoryError("the basis is too large")
    if name == "bs":
        options["extrapolation"] = "extend"
    state: dict[str, Any] = {}

    def basis(new: Any) -> Any:
        new = np.asarray(new, dtype=float)
        present = np.isfinite(new)
        parts = TRANSFORMS[name](new[present], *args, **options, _state=state)
        block = np.column_stack([parts[key] for key in parts]) if name in ("bs", "cr", "cc") else np.asarray(parts)
        result = np.full((len(new), *block.shape[1:]), np.nan)
        result[present] = block
        return result

    basis(observed)
    return basis


@_step()
def apply_basis(basis: Callable[[Any], Any], values: Any) -> Any:
    return basis(values)


@_step()
def generator(kind: str, seed: int) -> tuple[Any, None]:
    return (np.random.default_rng(seed) if kind == "default_rng" else np.random.RandomState(seed)), None


@_step()
def draw(previous: tuple[Any, Any], name: str, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
    if name not in DISTRIBUTIONS:
        raise TypeError(f"{name} is not a distribution")
    source = copy.deepcopy(previous[0])
    size = args if name in ("rand", "randn") else kwargs.get("size", args[-1] if args else 1)
    within_size(lambda _: None)(size if isinstance(size, int | tuple | list) else 1)
    return source, getattr(source, name)(*args, **kwargs)


@_step()
def drawn(result: tuple[Any, Any]) -> Any:
    return result[1]


@_step()
def nearest_rows(known: Any, asked: Any, count: int) -> Any:
    from scipy.spatial import KDTree

    points, queries = (np.asarray(each, dtype=float).reshape(len(each), -1) for each in (known, asked))
    return KDTree(points).query(queries, k=list(range(1, min(count, 100) + 1)))


@_step()
def one_group(groups: Any, place: float) -> Any:
    """The positions of one group's rows. `place` runs from 0 for the first group to 1 for the last."""
    return np.flatnonzero(groups.ngroup().to_numpy() == int(place * groups.ngroups))


@_step()
def by_group(groups: Any, values: dict[float, Any]) -> Any:
    """Some groups' values, under those groups' keys."""
    keys = groups.size().index
    return pd.Series(list(values.values()), index=keys[[int(place * len(keys)) for place in values]])


@_step()
def train_test_split(data: Any, **options: Any) -> Any:
    from sklearn.model_selection import train_test_split as split

    return split(row_numbers(data).to_numpy(), **options)


@_step()
def transformer(name: str, args: tuple[Any, ...], options: dict[str, Any], training: Any, data: Any) -> Any:
    from sklearn import impute, preprocessing

    if name not in TRANSFORMERS:
        raise TypeError(f"{name} is not replayed")
    learner = getattr(impute if name == "SimpleImputer" else preprocessing, name)(*args, **options)

    def shaped(values: Any) -> Any:
        return values if name == "LabelEncoder" else np.asarray(values).reshape(len(values), -1)

    result = learner.fit(shaped(training)).transform(shaped(data))
    return result.toarray() if hasattr(result, "toarray") else np.asarray(result)


def facts_of(operation: str) -> OwnStep | Operation | None:
    """What is known of a step's operation, whether it is the reader's own or the script's."""
    return STEPS.get(operation) or replayed(operation)
