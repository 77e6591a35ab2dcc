"""Every operation on a table that is understood: how it is spelled, which arguments it may have, and what it does.

The reader, replay and streaming all take their lists from here. A call that is not listed, or that has an argument
which is not, is not understood. Only what is listed can be replayed, and all of it only computes.

A spelling is a name with its parameters:

    .clip(lower, upper)        a method of a frame, a series or an array
    .str.lower()  .dt.year     a method or an attribute of an accessor, or of `.groupby`
    numpy.{log, log2}(x)       functions; braces give several names the same parameters
    (periods, *, axis=0)       a default is the only value that is understood
"""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cache

from auditor.model.lineage import Kind
from auditor.model.only_computing import ONLY_COMPUTING
from auditor.model.polars_spellings import POLARS_ONLY
from auditor.records import record


class Shape(Enum):
    """What an operation gives, and so what an argument that is not understood could change."""

    VALUES = auto()
    """A new value for each old one."""
    SUMMARY = auto()
    ROWS = auto()
    """Some of the rows, in some order."""
    TABLE = auto()
    """Other columns, and perhaps other rows."""
    SOURCE = auto()
    """A table from a file, or an array from nothing."""
    ANY = auto()
    """Whatever replaying it shows."""


@record
class Operation:
    """One row of the table. The first spelling is pandas' or numpy's own, into which polars' are translated."""

    spellings: tuple[str, ...]
    shape: Shape = Shape.VALUES
    information: Kind = Kind.CHECK
    row_wise: bool = False
    """Whether each row's result depends on that row alone, so that a table can be streamed through it."""
    may_make_missing: bool = False
    replayable: bool = True
    is_view: bool = False
    """Whether its result takes no new memory."""

    @property
    def names(self) -> list[str]:
        return [name for spelling in self.spellings for name in _names_in(spelling)]


def _values(information: Kind, *spellings: str, row_wise: bool = True, may_make_missing: bool = False) -> Operation:
    return Operation(spellings, Shape.VALUES, information, row_wise, may_make_missing)


def _arithmetic(information: Kind, operator: str, methods: str, *others: str) -> Operation:
    return _values(information, f".{{{methods}}}(other, *, axis, fill_value)", f"operator.{operator}", *others)


def _comparison(information: Kind, name: str, ufunc: str) -> Operation:
    spellings = f".{name}(other, *, axis)", f"operator.{name}", f"numpy.{ufunc}(x1, x2)", f"polars.Expr.{name}(other)"
    return _values(information, *spellings)


def _of(shape: Shape, *spellings: str, row_wise: bool = False, is_view: bool = False) -> Operation:
    return Operation(spellings, shape, row_wise=row_wise, is_view=is_view)


_ONE_TO_ONE, _CHECK, _COARSE = Kind.ONE_TO_ONE, Kind.CHECK, Kind.COARSE
_CSV_OPTIONS = """sep, delimiter, header, names, index_col, usecols, dtype, engine, true_values, false_values,
    skipinitialspace, skiprows, skipfooter, nrows, na_values, keep_default_na, na_filter, skip_blank_lines, parse_dates,
    date_format, dayfirst, cache_dates, compression, thousands, decimal, lineterminator, quotechar, quoting,
    doublequote, escapechar, comment, encoding, encoding_errors, on_bad_lines, low_memory, memory_map, float_precision,
    dtype_backend, storage_options, converters, iterator=False, chunksize=None"""
_OFFSETS = "DateOffset, Day, BDay, Week, MonthBegin, MonthEnd, QuarterBegin, QuarterEnd, YearBegin, YearEnd"

OPERATIONS = (
    # Arithmetic and tests
    _arithmetic(_ONE_TO_ONE, "add", "add, radd", "numpy.add(x1, x2)", "polars.Expr.add(other)"),
    _arithmetic(_ONE_TO_ONE, "sub", "sub, subtract, rsub", "numpy.subtract(x1, x2)", "polars.Expr.sub(other)"),
    _arithmetic(_ONE_TO_ONE, "mul", "mul, multiply, rmul", "numpy.multiply(x1, x2)", "polars.Expr.mul(other)"),
    _arithmetic(
        _ONE_TO_ONE,
        "truediv",
        "truediv, div, divide, rdiv, rtruediv",
        "numpy.{divide, true_divide}(x1, x2)",
        "polars.Expr.truediv(other)",
    ),
    replace(
        _arithmetic(_CHECK, "pow", "pow", "numpy.{power, pow, float_power}(x1, x2)", "polars.Expr.pow(exponent)"),
        may_make_missing=True,
    ),
    _arithmetic(_COARSE, "floordiv", "floordiv", "numpy.floor_divide(x1, x2)", "polars.Expr.floordiv(other)"),
    _arithmetic(_COARSE, "mod", "mod", "numpy.{mod, remainder, fmod}(x1, x2)", "polars.Expr.mod(other)"),
    _comparison(Kind.EQUALS, "eq", "equal"),
    _comparison(Kind.DIFFERS, "ne", "not_equal"),
    _comparison(Kind.THRESHOLD, "lt", "less"),
    _comparison(Kind.THRESHOLD, "le", "less_equal"),
    _comparison(Kind.THRESHOLD, "gt", "greater"),
    _comparison(Kind.THRESHOLD, "ge", "greater_equal"),
    _values(_ONE_TO_ONE, "operator.{neg, pos}", "numpy.{negative, positive, conj, conjugate, float64}(x)"),
    _values(_ONE_TO_ONE, "operator.invert", "numpy.{invert, bitwise_not, bitwise_invert}(x)", "polars.Expr.not_()"),
    _values(
        _COARSE,
        "operator.{and_, or_, xor}",
        "numpy.{logical_and, logical_or, logical_xor, bitwise_and, bitwise_or, bitwise_xor}(x1, x2)",
        "numpy.{left_shift, right_shift, bitwise_left_shift, bitwise_right_shift, gcd, lcm}(x1, x2)",
        "numpy.{logical_not, bitwise_count}(x)",
    ),
    _values(_COARSE, ".between(left, right, inclusive)", "polars.Expr.is_between(lower_bound, upper_bound, closed)"),
    _values(_COARSE, ".isin(values)", "polars.Expr.is_in(other)"),
    _values(_COARSE, "numpy.isin(element, test_elements, *, invert)", "numpy.digitize(x, bins, right)", row_wise=False),
    _values(
        _COARSE, ".{isna, isnull}()", "pandas.{isna, isnull}(obj)", "numpy.{isnan, isnat}(x)", "polars.Expr.is_null()"
    ),
    _values(
        _COARSE, ".{notna, notnull}()", "pandas.{notna, notnull}(obj)", "numpy.isfinite(x)", "polars.Expr.is_not_null()"
    ),
    # Functions of a number
    *(
        _values(_ONE_TO_ONE, f"numpy.{name}(x)", f"polars.Expr.{name}()", may_make_missing=True)
        for name in ("log", "log1p", "log10", "sqrt")
    ),
    _values(_ONE_TO_ONE, "numpy.{cbrt, arcsinh, asinh, deg2rad, radians, rad2deg, degrees}(x)"),
    _values(
        _ONE_TO_ONE,
        "numpy.{log2, arcsin, asin, arccos, acos, arctanh, atanh}(x)",
        "scipy.special.{logit, log1p, ndtri, erfinv}(x)",
        "scipy.stats.norm.{ppf, isf}(q)",
        "scipy.stats.logistic.ppf(q)",
        may_make_missing=True,
    ),
    _values(_ONE_TO_ONE, "scipy.stats.zscore(a, *, axis=0, ddof, nan_policy)", row_wise=False),
    # These may level off, overflow or turn back.
    _values(_CHECK, "numpy.exp(x)", "polars.Expr.exp()"),
    _values(
        _CHECK,
        "numpy.{expm1, exp2, square, reciprocal, fabs, sinh, cosh, tanh, arctan, atan, rint, trunc, fix, float32}(x)",
        "numpy.{hypot, arctan2, atan2, logaddexp, logaddexp2, copysign, nextafter, ldexp}(x1, x2)",
        "scipy.special.{expit, log_expit, expm1, exp10, erf, erfc, ndtr, log_ndtr, gammaln}(x)",
        "scipy.stats.norm.{cdf, sf, pdf, logcdf, logpdf}(x, loc, scale)",
        "scipy.stats.logistic.cdf(x, loc, scale)",
    ),
    _values(
        _CHECK,
        "numpy.{arccosh, acosh}(x)",
        "scipy.special.{boxcox, boxcox1p, inv_boxcox, xlogy}(x1, x2)",
        may_make_missing=True,
    ),
    _values(_CHECK, "scipy.stats.{boxcox, yeojohnson}(x, lmbda)", row_wise=False),
    _values(_CHECK, ".abs()", "operator.abs", "numpy.{abs, absolute}(x)", "polars.Expr.abs()"),
    _values(_CHECK, ".round(decimals)", "numpy.{round, around}(a, decimals)", "polars.Expr.round(decimals)"),
    _values(
        _CHECK,
        ".clip(lower, upper, *, min, max, axis, inplace)",
        "numpy.clip(a, a_min, a_max, *, min, max)",
        "numpy.{maximum, minimum, fmax, fmin}(x1, x2)",
        "polars.Expr.clip(lower_bound, upper_bound)",
    ),
    _values(_CHECK, "numpy.nan_to_num(x, *, copy=True, nan, posinf, neginf)"),
    *(_values(_COARSE, f"numpy.{name}(x)", f"polars.Expr.{name}()") for name in ("floor", "ceil")),
    _values(_COARSE, "numpy.sign(x)", "polars.Expr.sign()"),
    _values(
        _COARSE,
        "numpy.{sin, cos, tan, signbit, spacing, isinf, isposinf, isneginf, modf, frexp}(x)",
        "numpy.{heaviside, divmod}(x1, x2)",
        "numpy.isclose(a, b, rtol, atol, equal_nan)",
    ),
    _values(_COARSE, "pandas.qcut(x, q, labels, *, retbins=False, precision, duplicates)", row_wise=False),
    _values(
        _COARSE,
        "pandas.cut(x, bins, right, labels, *, retbins=False, precision, include_lowest, duplicates, ordered)",
        row_wise=False,
        may_make_missing=True,
    ),
    # Types
    _values(_CHECK, ".astype(dtype, *, copy, errors)", "polars.Expr.cast(dtype, *, strict)"),
    _values(_CHECK, "pandas.to_numeric(arg, errors, downcast)"),
    _values(
        _CHECK,
        "pandas.to_datetime(arg, errors, dayfirst, yearfirst, utc, format, exact, unit, origin, cache)",
        "pandas.to_timedelta(arg, unit, errors)",
        "pandas.DatetimeIndex(data, *, dayfirst, yearfirst)",
        row_wise=False,
    ),
    _values(
        _ONE_TO_ONE, "pandas.Categorical(values, categories, ordered, dtype)", row_wise=False, may_make_missing=True
    ),
    _values(_ONE_TO_ONE, ".copy(deep)", ".infer_objects()"),
    _values(_ONE_TO_ONE, ".convert_dtypes(*, dtype_backend)", row_wise=False),
    _values(_CHECK, ".to_numpy(dtype, copy)", ".{tolist, to_list}()", "numpy.{asarray, array}(a, dtype, *, copy)"),
    # Gaps, choices and lookups
    _values(
        Kind.FILLED,
        ".fillna(value, *, axis=0, inplace, limit)",
        "polars.Expr.{fill_null, fill_nan}(value, *, strategy)",
    ),
    _values(
        Kind.FILLED,
        ".combine_first(other)",
        ".{ffill, bfill}(*, axis=0, inplace, limit, limit_area)",
        ".interpolate(method, *, axis=0, limit, inplace, limit_direction, limit_area, order)",
        row_wise=False,
    ),
    _values(_COARSE, "numpy.where(condition, x, y)", "numpy.select(condlist, choicelist, default)"),
    _values(_COARSE, ".{where, mask}(cond, other, *, inplace)", row_wise=False),
    _values(_CHECK, ".replace(to_replace, value, *, inplace, regex)", "polars.Expr.replace(old, new)", row_wise=False),
    Operation((".map(func, na_action, *, arg)", "polars.Expr.replace_strict(old, *, return_dtype)"), replayable=False),
    Operation(
        (
            ".apply(func, axis, *, args, raw=False, result_type=None, **kwargs)",
            "polars.Expr.map_elements(function, *, return_dtype)",
        ),
        replayable=False,
    ),
    # Along a column
    _values(
        _CHECK,
        ".rank(*, axis=0, method, numeric_only=False, na_option, ascending, pct)",
        "polars.Expr.rank()",
        row_wise=False,
    ),
    _values(Kind.SHIFTED, ".shift(periods, *, axis=0, fill_value)", "polars.Expr.shift(n)", row_wise=False),
    _values(
        Kind.SHIFTED,
        ".{diff, pct_change}(periods, *, axis=0)",
        ".{cumsum, cummax, cummin, cumprod}(*, axis=0, skipna)",
        ".argsort(*, kind)",
        "numpy.{argsort, cumsum}(a)",
        row_wise=False,
    ),
    _values(
        Kind.SHIFTED,
        *(
            f"{owner}{window}"
            for owner in ("", ".groupby")
            for window in (
                ".rolling(window, min_periods, center, *, closed)",
                ".expanding(min_periods)",
                ".ewm(com, span, halflife, alpha, min_periods, adjust, ignore_na)",
            )
        ),
        row_wise=False,
    ),
    _values(_COARSE, ".duplicated(subset, keep)", "numpy.flatnonzero(a)", row_wise=False),
    _values(
        _CHECK,
        "scipy.stats.rankdata(a, method)",
        "scipy.stats.mstats.winsorize(a, limits, *, inplace=False, nan_policy)",
        row_wise=False,
    ),
    # Text, dates and categories
    _values(
        _ONE_TO_ONE,
        ".str.{lower, upper, title, casefold, capitalize}()",
        ".dt.total_seconds()",
        ".dt.{tz_localize, tz_convert}(tz)",
        ".cat.{remove_unused_categories, as_ordered, as_unordered}()",
        ".cat.add_categories(new_categories)",
        ".cat.{reorder_categories, rename_categories}(new_categories, *, ordered)",
        row_wise=False,
    ),
    _values(
        _CHECK,
        ".str.{strip, lstrip, rstrip}(to_strip)",
        ".str.zfill(width)",
        ".str.{swapcase, encode, decode, normalize, join, pad, ljust, rjust, center, slice_replace}(*args, **kwargs)",
        ".cat.remove_categories(removals)",
        ".str.removeprefix(prefix)",
        ".str.removesuffix(suffix)",
        ".cat.set_categories(new_categories, ordered)",
        ".str.replace(pat, repl, n, case, flags, regex)",
        ".dt.{days, date}",
        ".dt.normalize()",
        ".dt.to_timestamp(freq, how)",
        ".str.extract(pat, flags, expand)",
        ".str.cat(others, sep, na_rep)",
        "pandas.factorize(values, sort)",
        ".factorize(sort)",
        ".cat.codes",
        row_wise=False,
    ),
    _values(_COARSE, ".dt.{year, month, day, quarter, dayofweek, weekday, day_of_week, dayofyear, hour, minute}"),
    _values(
        _COARSE,
        ".str.{startswith, endswith}(pat, na)",
        ".str.contains(pat, case, flags, na, regex)",
        ".str.{match, fullmatch}(pat, case, flags, na)",
        ".str.count(pat)",
        ".str.{len, isdigit, isnumeric, isdecimal, isalpha, isalnum, islower, isupper, istitle, isspace}()",
        ".str.{find, rfind}(sub, start, end)",
        ".str.findall(pat, flags)",
        ".dt.{second, seconds, time, daysinmonth, is_leap_year, qyear}",
        ".dt.{is_quarter_start, is_quarter_end, is_year_start, is_year_end}",
        ".dt.asfreq(freq, how)",
        ".str.slice(start, stop, step)",
        ".str.get(i)",
        ".str.split(pat, *, n, regex, expand)",
        ".str.rsplit(pat, *, n, expand)",
        ".dt.{day_name, month_name, isocalendar}()",
        ".dt.{floor, ceil}(freq)",
        ".dt.{day_of_year, days_in_month, is_month_start, is_month_end, start_time, end_time}",
        ".dt.to_period(freq)",
        ".dt.strftime(date_format)",
        row_wise=False,
    ),
    # Summaries
    _of(
        Shape.SUMMARY,
        ".{mean, median, sum, prod, min, max, skew}(axis, *, skipna, numeric_only, min_count)",
        ".{std, var, sem}(axis, *, skipna, ddof, numeric_only)",
        ".{any, all, count, nunique, idxmax, idxmin, argmax, argmin}(axis, *, skipna, dropna)",
        ".quantile(q, *, axis, numeric_only, interpolation)",
        ".item()",
        ".describe(percentiles, include, exclude)",
        ".value_counts(*args, subset, normalize, sort, ascending, bins, dropna)",
        ".mode(*, axis=0, numeric_only, dropna)",
        ".{agg, aggregate}(func, *, axis=0)",
        ".{corr, corrwith, cov}(*args, method, min_periods, numeric_only)",
        ".unique()",
        ".unstack(level, fill_value)",
        ".to_dict()",
        "numpy.{argmin, argmax}(a, axis)",
        "numpy.{mean, median, sum, min, max, nanmean, nanmedian, nansum, nanmin, nanmax}(a, axis)",
        "numpy.{std, var, nanstd, nanvar}(a, axis, *, ddof)",
        "numpy.{percentile, quantile, nanpercentile, nanquantile}(a, q, axis, *, method)",
        "numpy.average(a, axis, weights)",
        "numpy.cov(m, y, *, ddof, bias)",
        "pandas.{Timestamp, Timedelta, Period, Interval, DateOffset, CategoricalDtype, Grouper}(*args, **kwargs)",
        "pandas.IntervalIndex.{from_breaks, from_tuples}(*args, closed)",
        *(f"pandas.{module}.{{{_OFFSETS}}}(*args, **kwargs)" for module in ("offsets", "tseries.offsets")),
        "numpy.{datetime64, timedelta64}(*args)",
        "datetime.{datetime, date, timedelta}(*args, **kwargs)",
        "polars.Expr.{mean, median, sum, min, max, std, var, count, any, all}()",
        "polars.Expr.quantile(quantile)",
    ),
    _of(
        Shape.SUMMARY,
        "builtins.{int, float, str, round, min, max, len, list}",
        "operator.contains",
        ".{index, shape, size, iloc, loc, columns, empty, hasnans, is_unique, ndim, dtype, dtypes}",
    ),
    # Rows
    _of(Shape.ROWS, ".dropna(*, axis, how, thresh, subset, inplace, ignore_index)", row_wise=True),
    _of(
        Shape.ROWS,
        ".drop_duplicates(subset, *, keep, inplace, ignore_index)",
        ".sort_values(by, *, axis=0, ascending, inplace, kind, na_position, ignore_index)",
        ".sort_index(*, axis=0, level, ascending, inplace, kind, na_position, ignore_index)",
        ".{nlargest, nsmallest}(n, columns, keep)",
        ".{head, tail}(n)",
        ".sample(n, frac, replace, weights, random_state, *, axis=0, ignore_index)",
    ),
    Operation((".take(indices, *, axis=0)", ".query(expr, *, engine, inplace)"), Shape.ROWS, replayable=False),
    # Columns and tables
    _of(
        Shape.TABLE,
        ".drop(labels, *, axis, index, columns, inplace, errors)",
        ".rename(mapper, *, index, columns, axis, copy, inplace, errors)",
        ".reset_index(level, *, drop, name, inplace)",
        ".rename_axis(mapper, *, index, columns, axis, inplace)",
        row_wise=True,
        is_view=True,
    ),
    _of(Shape.TABLE, ".set_index(keys, *, drop, append, inplace, verify_integrity)", is_view=True),
    _of(Shape.TABLE, ".{values, str, dt, cat}", row_wise=True),
    _of(
        Shape.TABLE,
        ".select_dtypes(include, exclude)",
        ".to_frame(name)",
        ".melt(id_vars, value_vars, var_name, value_name)",
        ".pivot(*, index, columns, values)",
        ".pivot_table(values, index, columns, aggfunc, *, observed)",
        ".reindex(labels, *, columns, axis)",
        ".{ravel, flatten, squeeze}()",
        ".reshape(*shape)",
        "pandas.merge(left, right, how, on, **kwargs)",
        """.merge(right, how, on, *, left_on, right_on, left_index, right_index, sort, suffixes, copy, indicator,
            validate)""",
        ".join(other, on, how, lsuffix, rsuffix, sort, validate)",
        "pandas.concat(objs, *, axis, join, ignore_index, keys, names, verify_integrity, sort, copy)",
        "pandas.get_dummies(data, prefix, prefix_sep, dummy_na, columns, sparse, drop_first, dtype)",
        "pandas.DataFrame(data, index, columns, dtype, copy)",
        "pandas.Series(data, index, dtype, name, copy)",
        "pandas.{date_range, period_range}(start, end, periods, freq, *, name, inclusive)",
        "numpy.{column_stack, hstack}(tup)",
        "operator.{getitem, matmul}",
    ),
    Operation(
        (
            ".assign(**kwargs)",
            ".insert(loc, column, value)",
            ".pop(item)",
            ".update(other)",
            ".droplevel(level, *, axis=0)",
            "pandas.{melt, pivot, pivot_table}(data, *args, **kwargs)",
            ".get(key, default)",
            ".{keys, items}()",
            ".eval(expr, *, engine, inplace)",
            ".filter(*args, items, like, regex, axis)",
            ".set_axis(labels, *, axis, copy)",
            ".add_prefix(prefix)",
            ".add_suffix(suffix)",
            "pandas.DataFrame.{from_dict, from_records}(data, *, columns)",
        ),
        Shape.TABLE,
        replayable=False,
    ),
    # Groups
    _of(
        Shape.TABLE,
        ".groupby(by, *, level, as_index, sort, group_keys, observed, dropna)",
        ".groupby.{mean, median, sum, prod, min, max, std, var, sem, skew}(*, numeric_only, skipna, ddof, min_count)",
        ".groupby.{count, nunique, any, all, size, first, last}(*, numeric_only, skipna, dropna)",
        ".groupby.quantile(q, interpolation, numeric_only)",
        ".groupby.{agg, aggregate}(func, **kwargs)",
        ".groupby.{cumcount, ngroup}(ascending)",
        ".groupby.{head, tail, nth}(n)",
        ".groupby.{idxmax, idxmin}()",
        ".groupby.get_group(name)",
        ".groupby.sample(n, frac, replace, *, random_state)",
        ".groupby.{shift, diff, pct_change}(periods, *, fill_value)",
        ".groupby.{cumsum, cummax, cummin, cumprod}()",
        ".groupby.{ffill, bfill}(limit)",
        ".groupby.rank(method, ascending, na_option, pct)",
        ".groupby.transform(func)",
        ".transform(func, *, axis=0)",
    ),
    Operation((".groupby.filter(func)", ".groupby.apply(func, *args, **kwargs)"), Shape.TABLE, replayable=False),
    Operation(ONLY_COMPUTING, Shape.ANY),
    # What polars has no pandas spelling for
    Operation(POLARS_ONLY, Shape.TABLE, replayable=False),
    # Sources
    _of(
        Shape.SOURCE,
        f"pandas.{{read_csv, read_table}}(filepath_or_buffer, *, {_CSV_OPTIONS})",
        "pandas.read_parquet(path, engine, columns, *, filters, dtype_backend, storage_options)",
        "pandas.read_feather(path, columns, *, use_threads, dtype_backend, storage_options)",
        """pandas.read_excel(io, sheet_name, *, header, names, index_col, usecols, dtype, engine, true_values,
            false_values, skiprows, nrows, na_values, keep_default_na, na_filter, parse_dates, date_format, thousands,
            decimal, comment, skipfooter, dtype_backend, storage_options)""",
        """pandas.read_stata(filepath_or_buffer, *, convert_dates, convert_categoricals, index_col, preserve_dtypes,
            columns, order_categoricals, compression, storage_options)""",
        """pandas.read_json(path_or_buf, *, orient, dtype, convert_axes, convert_dates, precise_float, date_unit,
            encoding, lines, compression, nrows, storage_options)""",
        "pandas.read_sas(filepath_or_buffer, *, format, encoding, compression, iterator=False, chunksize=None)",
        "pandas.read_spss(path, usecols, convert_categoricals, *, dtype_backend)",
        "numpy.{ones, zeros}(shape, dtype)",
        "numpy.full(shape, fill_value, dtype)",
        "numpy.{arange, linspace}(*args, dtype, num, endpoint)",
    ),
    # Loading a pickle runs code.
    Operation(("pandas.read_pickle(filepath_or_buffer, compression)",), Shape.SOURCE, replayable=False),
)


def _names_in(spelling: str) -> Iterator[str]:
    name = spelling.partition("(")[0]
    prefix, brace, members = name.removesuffix("}").partition("{")
    return (prefix + member for member in (members.split(", ") if brace else [""]))


_SPELLINGS = {name: (row, each) for row in OPERATIONS for each in row.spellings for name in _names_in(each)}


def operation(name: str) -> Operation | None:
    """The row for a name such as `.clip`, `.str.lower` or `numpy.log`."""
    return _SPELLINGS[name][0] if name in _SPELLINGS else None


def names_of(shape: Shape, pattern: str) -> list[str]:
    """The names of one shape that match a regular expression."""
    matches = re.compile(pattern).fullmatch
    return [name for name, (row, _) in _SPELLINGS.items() if row.shape is shape and matches(name)]


def is_attribute(name: str) -> bool:
    """Whether a listed name is read, and not called."""
    return name.startswith(".") and "(" not in _SPELLINGS[name][1]


@cache
def _by_step() -> dict[str, Operation]:
    def step_name(name: str) -> str:
        if not name.startswith("."):
            return name
        return ("@" if is_attribute(name) else ".") + name.rpartition(".")[2]

    # A step does not say whose method it calls. Where two have one name, the frame's own row wins.
    shortest_last = sorted(_SPELLINGS, key=lambda name: -name.count("."))
    rows = ((step_name(name), _SPELLINGS[name][0]) for name in shortest_last if not name.startswith("polars"))
    return {name: row for name, row in rows if row.replayable}


def replayed(step: str) -> Operation | None:
    """The row for a recipe's step, if it may be replayed."""
    return _by_step().get(step)


@record
class Signature:
    """The arguments that are understood."""

    positional: tuple[str, ...]
    keywords: frozenset[str]
    fixed: Mapping[str, object]
    """Keywords that are understood with this value only."""
    any_positional: bool
    any_keyword: bool

    def unlisted(self, args: Sequence[object], kwargs: Mapping[str, object]) -> str | None:
        """The name or the number of the first argument that is not understood."""
        if len(args) > len(self.positional) and not self.any_positional:
            return f"number {len(self.positional) + 1}"
        for name, value in kwargs.items():
            if name in self.fixed and value != self.fixed[name] and (name, value) != ("axis", "index"):
                return name
            if name == "**" or not (name in self.keywords or self.any_keyword):
                return name
        return None


@cache
def signature(name: str) -> Signature:
    """The parameters of a listed name."""
    _, parenthesis, parameters = _SPELLINGS[name][1].partition("(")
    (definition,) = ast.parse(f"def _({parameters if parenthesis else '*args)'}: ...").body
    assert isinstance(definition, ast.FunctionDef)
    given = definition.args
    defaults = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    return Signature(
        positional=tuple(each.arg for each in given.args),
        keywords=frozenset(each.arg for each in (*given.args, *given.kwonlyargs)),
        fixed={each.arg: ast.literal_eval(value) for each, value in defaults if value},
        any_positional=given.vararg is not None,
        any_keyword=given.kwarg is not None,
    )
