"""Calls that are not understood, and are known only to compute. Replaying one shows what it gives."""

from auditor.model.lineage import Filter, Unknown
from auditor.records import record


@record
class Replayed(Unknown):
    """The doubt on such a call. What it means is not known, and its values are exact all the same."""


def doubt_on(condition: Filter) -> Unknown | None:
    """The step that was not understood, if the filter stands for one."""
    return condition.test if isinstance(condition.test, Unknown) else condition.unknown


# None of these writes to an argument, calls a function that it is given by name, or reaches a file.
ONLY_COMPUTING = (
    # Methods of frames, series and indexes
    ".{stack, explode, xs, swaplevel, reorder_levels, truncate, transpose, repeat, searchsorted}(*args, **kwargs)",
    ".{resample, asfreq, asof, between_time, at_time, reindex_like, case_when, rpow, rmod}(*args, **kwargs)",
    ".{to_period, to_timestamp, tz_localize, tz_convert, normalize, strftime, floor, ceil}(*args, **kwargs)",
    ".{kurt, kurtosis, autocorr, first_valid_index, last_valid_index, to_series, toordinal}(*args, **kwargs)",
    ".{intersection, union, difference, symmetric_difference, get_loc, get_indexer}(*args, **kwargs)",
    ".{dot, equals}(other)",
    ".T",
    ".str.{partition, rpartition, get_dummies, extractall}(*args, **kwargs)",
    # Functions
    "pandas.{PeriodIndex, TimedeltaIndex, CategoricalIndex, Index, array, unique}(*args, **kwargs)",
    "pandas.{merge_asof, merge_ordered, wide_to_long, crosstab, from_dummies}(*args, **kwargs)",
    "pandas.PeriodIndex.from_fields(*, year, quarter, month, day, freq)",
    "pandas.MultiIndex.{from_product, from_arrays, from_tuples, from_frame}(*args, names)",
    "numpy.{dot, inner, outer}(a, b)",
    "numpy.{intersect1d, union1d, setdiff1d}(ar1, ar2)",
    "numpy.polyval(p, x)",
    "numpy.roll(a, shift, axis)",
    "numpy.repeat(a, repeats, axis)",
    "numpy.tile(A, reps)",
    "numpy.{sort, flip, ptp, prod, nanprod, cumprod, nancumsum, count_nonzero, any, all, amin, amax}(a, axis)",
    "numpy.{ravel, squeeze, ones_like, zeros_like, gradient, bincount}(a)",
    "numpy.full_like(a, fill_value, dtype)",
    "numpy.diff(a, n, axis, prepend, append)",
    "numpy.interp(x, xp, fp, left, right)",
    "numpy.searchsorted(a, v, side)",
    "numpy.convolve(a, v, mode)",
    "numpy.unique(ar, return_index, return_inverse, return_counts)",
    "numpy.{append, concatenate}(*args, axis)",
    "numpy.linalg.norm(x, ord, axis)",
    "scipy.stats.{gmean, hmean, iqr, skew, kurtosis, sem, entropy, median_abs_deviation}(a, *, axis, nan_policy)",
    "scipy.stats.trim_mean(a, proportiontocut)",
    "scipy.stats.mstats.zscore(a)",
    "scipy.special.softmax(x, axis)",
    "scipy.signal.detrend(data, axis, type)",
    "scipy.signal.savgol_filter(x, window_length, polyorder)",
)
