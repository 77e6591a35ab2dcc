"""Each row of the table of operations, against the installed pandas, numpy, scipy and polars."""

import inspect
import pkgutil
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.core.groupby import DataFrameGroupBy, SeriesGroupBy

from auditor.model.lineage import Kind
from auditor.model.operations import OPERATIONS, Shape, is_attribute, operation, signature

NAMES = [name for row in OPERATIONS for name in row.names]
OWNERS = {
    "": (pd.DataFrame, pd.Series, np.ndarray, pd.DatetimeIndex, pd.Timestamp),
    ".str": (pd.Series(["a"]).str,),
    ".dt": tuple(pd.Series(each).dt for each in (pd.to_datetime([1]), pd.to_timedelta([1]), [pd.Period("2020")])),
    ".cat": (pd.Categorical,),
    ".groupby": (DataFrameGroupBy, SeriesGroupBy),
    "polars.DataFrame": (pl.DataFrame, pl.LazyFrame),
}
# Parameters that pandas 3 takes under another name, or through *args or **kwargs.
OLDER_OR_PASSED_ON = {".map": {"arg"}, ".interpolate": {"order"}, ".eval": {"engine"}}
OLDER_OR_PASSED_ON |= {name: {"loc", "scale"} for name in NAMES if name.startswith("scipy.stats.")}


def real(name):
    """Everything that goes by this name."""
    owner, _, member = name.rpartition(".")
    if owner not in OWNERS:
        return [pkgutil.resolve_name(name)]
    return [getattr(each, member) for each in OWNERS[owner] if hasattr(each, member)]


def parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [each for each in found if each.name != "self"]


def test_every_ufunc_of_values_is_listed():
    ufuncs = [name for name, each in vars(np).items() if isinstance(each, np.ufunc) and each.signature is None]
    assert len(ufuncs) > 90
    assert [name for name in ufuncs if operation(f"numpy.{name}") is None] == []


def test_no_name_has_two_rows():
    assert len(NAMES) == len(set(NAMES))


@pytest.mark.parametrize("name", NAMES)
def test_a_spelling_has_the_librarys_own_parameters_in_its_order(name):
    functions = real(name)
    assert functions
    if is_attribute(name) or name.startswith(("operator", "builtins")):
        return
    listed = signature(name)
    known = [each for each in map(parameters, functions) if each is not None]
    if not known:
        return
    real_names = {parameter.name for each in known for parameter in each}
    # A name that is shared by several spellings may be one that only some of them have.
    siblings = [
        other for spelling in operation(name).spellings if name in _names(spelling) for other in _names(spelling)
    ]
    real_names |= {p.name for other in siblings for each in real(other) for p in parameters(each) or ()}
    assert listed.keywords - real_names <= OLDER_OR_PASSED_ON.get(name, set()) | set(listed.positional[:1])
    for position, parameter in list(enumerate(listed.positional))[1:]:
        places = {[p.name for p in each].index(parameter) for each in known if parameter in [p.name for p in each]}
        assert not places or position in places, parameter


def _names(spelling):
    return type(OPERATIONS[0])((spelling,)).names


NUMBERS = pd.Series(np.random.default_rng(0).uniform(0.05, 0.95, 60))
COLUMNS = {
    ".str": pd.Series(["ab c", "Ba", "cd", "d e"] * 15),
    ".dt": pd.Series(pd.date_range("2020-01-01", periods=60, freq="37h", tz="UTC")),
    ".cat": pd.Series(list("abc") * 20, dtype="category"),
}
ARGUMENTS = {
    "between": (0.2, 0.6),
    "isin": ([NUMBERS[0]],),
    "astype": (int,),
    "clip": (0.2, 0.6),
    "tz_convert": ("Asia/Tokyo",),
    "tz_localize": (None,),
    "reorder_categories": (list("cab"),),
    "add_categories": ("none",),
    "set_categories": (list("cab"),),
    "rename_categories": (list("xyz"),),
    "where": (1, 0),
    "select": None,
    "isclose": (0.3,),
}
ON_WHOLE_NUMBERS = {
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not", "bitwise_invert", "bitwise_count", "gcd", "lcm"),
    *("left_shift", "right_shift", "bitwise_left_shift", "bitwise_right_shift", "ldexp"),
}


def apply(name, column):
    """The real operation on one column, with a constant for each further argument that it needs."""
    owner, _, member = name.rpartition(".")
    if not name.startswith("."):
        (function,) = real(name)
        count = 1 if member in ("neg", "pos", "abs", "invert") else 2 if owner == "operator" else None
        count = count or getattr(function, "nin", 1)
        if member in ("and_", "or_", "xor", "invert"):
            return function(*[column > 0.5, True][:count])
        if member in ON_WHOLE_NUMBERS:
            return function(*[(column * 1000).astype(int), 3][:count])
        if member == "isnat":
            return function(pd.to_timedelta(column, "D").to_numpy())
        if getattr(function, "nout", 1) == 2:
            return function(*[column, 0.3][:count])[0]
        return function(column, *ARGUMENTS.get(member, [0.3] * (count - 1)))
    found = getattr(getattr(column, owner[1:]) if owner else column, member)
    if is_attribute(name):
        return found
    return found(*ARGUMENTS.get(member, [0.3] * bool({"other", "value"} & set(signature(name).positional))))


def column_for(name):
    if name == ".dt.total_seconds":
        return pd.to_timedelta(NUMBERS, "D")
    return COLUMNS.get(name.rpartition(".")[0], NUMBERS)


def value_names(is_wanted):
    rows = (row for row in OPERATIONS if row.shape is Shape.VALUES and is_wanted(row))
    return [name for row in rows for name in row.names if not name.startswith(("polars", "numpy.select"))]


@pytest.mark.parametrize("name", value_names(lambda row: row.information is Kind.ONE_TO_ONE))
def test_one_to_one_operations_keep_values_apart(name):
    column = column_for(name)
    if name.rpartition(".")[2] in ON_WHOLE_NUMBERS:
        column = (column * 1000).astype(int).drop_duplicates()
    expected = 2 if name.endswith(".invert") else column.nunique()
    assert pd.Series(apply(name, column)).nunique() == expected


@pytest.mark.parametrize("name", value_names(lambda row: row.row_wise))
def test_row_wise_operations_give_the_same_on_chunks(name):
    column = column_for(name) + 1 if name.endswith("cosh") else column_for(name)
    chunks = [np.asarray(apply(name, column[start : start + 7])) for start in range(0, len(column), 7)]
    assert np.concatenate(chunks).tolist() == pytest.approx(np.asarray(apply(name, column)).tolist())


@pytest.mark.parametrize("name", [name for name in value_names(lambda row: row.row_wise) if name.startswith("numpy")])
def test_a_function_that_can_make_gaps_says_so(name):
    with warnings.catch_warnings(action="ignore"):
        makes_gaps = pd.isna(apply(name, pd.Series([-2.0, -0.5, 0.5, 3.0]))).any()
    assert operation(name).may_make_missing == makes_gaps


@pytest.mark.parametrize(
    ("name", "args", "options", "unlisted"),
    [
        (".shift", [1], {"axis": 0}, None),
        (".shift", [1], {"axis": "index"}, None),
        (".shift", [1], {"axis": 1}, "axis"),
        (".sort_values", ["a"], {"key": abs}, "key"),
        ("numpy.log", ["a", "b"], {}, "number 2"),
        ("numpy.nan_to_num", ["a"], {"copy": False}, "copy"),
        (".assign", [], {"anything": 1}, None),
        (".assign", [], {"**": None}, "**"),
    ],
)
def test_which_argument_is_not_listed(name, args, options, unlisted):
    assert signature(name).unlisted(args, options) == unlisted
