"""Calls as an older pandas means them, restated in today's spelling, which is the one that the table lists."""

import re
from dataclasses import replace

from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value

# Each with the release that removed it.
_RENAMED_METHODS = {"iteritems": ("items", 2), "pad": ("ffill", 3), "backfill": ("bfill", 3), "applymap": ("map", 3)}
_DROPPED_OPTIONS = {
    **dict.fromkeys(("infer_datetime_format", "verbose", "keep_date_col", "downcast"), 3),
    **dict.fromkeys(("warn_bad_lines", "mangle_dupe_cols"), 2),
}
_AXIS_BY_POSITION = {"drop": 1, "dropna": 0, "concat": 1, "sort_index": 0}
_NUMERIC_ONLY = {"mean", "median", "std", "var", "sem", "skew", "quantile", "corr", "cov"}
_TAKE_OFFSETS = ("resample", "asfreq", "Grouper", "date_range")
_RENAMED_OFFSETS = {"M": "ME", "Q": "QE", "Y": "YE", "A": "YE", "AS": "YS", "BM": "BME", "H": "h"}


def _as_offset(frequency: Value, call: Call) -> Value:
    """A frequency such as `"3M"` or `"A-JUN"`. Those of periods have kept their names."""
    parts = re.fullmatch(r"(\d*)([A-Z]+)(-\w+)?", frequency) if isinstance(frequency, str) else None
    if parts is None or parts[2] not in _RENAMED_OFFSETS or call.name.startswith(".dt"):
        return frequency
    return parts[1] + _RENAMED_OFFSETS[parts[2]] + (parts[3] or "")


def modernised(call: Call, *, on_table: bool = False) -> Call:
    """The same call under its present name, with the older defaults spelled out."""
    pandas, name, args, options = call.context.pandas, call.last_name, call.args, dict(call.kwargs)

    if name == "fillna" and isinstance(options.get("method"), str):
        pandas.removed_in(3)
        name = str(options.pop("method"))
    if name in _RENAMED_METHODS:
        name, release = _RENAMED_METHODS[name]
        pandas.removed_in(release)
    for option in options.keys() & _DROPPED_OPTIONS.keys() if name != "to_numeric" else ():
        pandas.removed_in(_DROPPED_OPTIONS[option])
        del options[option]
    if name in _AXIS_BY_POSITION and len(args) == _AXIS_BY_POSITION[name] + 1:
        pandas.removed_in(2)
        args, options["axis"] = args[:-1], args[-1]
    if name == "read_csv" and len(args) == 2:
        pandas.removed_in(2)
        args, options["sep"] = args[:-1], args[-1]
    if options.get("delim_whitespace") is True:
        pandas.removed_in(3)
        options["sep"] = options.pop("delim_whitespace") and r"\s+"
    if isinstance(options.get("error_bad_lines"), bool):
        pandas.removed_in(2)
        options["on_bad_lines"] = "error" if options.pop("error_bad_lines") else "skip"
    if name in _TAKE_OFFSETS:
        args = tuple(_as_offset(each, call) for each in args)
        options |= {key: _as_offset(options[key], call) for key in options.keys() & {"freq", "rule"}}

    if name == "groupby" and pandas.is_before(3):
        options.setdefault("observed", False)
    if name == "get_dummies" and len(args) < 8 and pandas.is_before(2):
        options.setdefault("dtype", "uint8")
    if name in _NUMERIC_ONLY and on_table and pandas.is_before(2):
        options.setdefault("numeric_only", True)
    if call.name == ".str.replace" and isinstance(pattern := call.raw(0, "pat"), str) and pandas.is_before(2):
        options.setdefault("regex", len(pattern) > 1)
    return replace(call, name=call.name.removesuffix(call.last_name) + name, args=args, kwargs=options)
