"""What one of a script's functions makes of one row, as a recipe. Replay follows it for each row in turn."""

from collections.abc import Iterator, Mapping
from dataclasses import field
from functools import cached_property
from typing import Any

from auditor.model.lineage import Kind
from auditor.records import record

_KEEPS, _CHECK, _COARSE = Kind.ONE_TO_ONE, Kind.CHECK, Kind.COARSE
_TESTS_OF_TEXT = ("startswith", "endswith", "isdigit", "isnumeric", "isalpha", "isupper", "islower", "isspace")
_PARTS_OF_DATES = ("year", "month", "day", "quarter", "hour", "dayofweek", "dayofyear", "days")

ON_ONE_VALUE = {
    **dict.fromkeys((".lower", ".upper", ".title", ".capitalize", ".casefold", ".total_seconds"), _KEEPS),
    **dict.fromkeys((".strip", ".lstrip", ".rstrip", ".replace", ".removeprefix", ".removesuffix", ".get"), _CHECK),
    **dict.fromkeys((".split", ".rsplit", ".partition", ".count", ".find", ".index", ".group", ".weekday"), _COARSE),
    **dict.fromkeys((f".{name}" for name in _TESTS_OF_TEXT), _COARSE),
    **dict.fromkeys((f"@{name}" for name in _PARTS_OF_DATES), _COARSE),
    **dict.fromkeys(("@left", "@mid", "@right", "builtins.float", "builtins.int", "builtins.abs"), _CHECK),
    **dict.fromkeys(("builtins.round", "builtins.min", "builtins.max", "builtins.format", "re.sub"), _CHECK),
    **dict.fromkeys(("builtins.len", "builtins.sum", "builtins.any", "builtins.all", "builtins.bool"), _COARSE),
    **dict.fromkeys(("builtins.isinstance", "builtins.type", "re.search", "re.match", "re.findall"), _COARSE),
    **dict.fromkeys(("operator.not_", "operator.is_", "operator.is_not", "operator.contains"), _COARSE),
    **dict.fromkeys(("numpy.mean", "numpy.nanmean", "numpy.sum", "numpy.nansum", "operator.getitem"), _COARSE),
    **dict.fromkeys(("pandas.to_datetime", "pandas.Timestamp", "datetime.datetime.strptime", ".date"), _CHECK),
    **dict.fromkeys(("numpy.nanmin", "numpy.nanmax", "pandas.to_numeric"), _CHECK),
    "builtins.str": _KEEPS,
}
"""What Python does to a single value, beyond the row-wise functions in the table of operations, and what that keeps."""


@record
class RowExpression:
    """One operation. Arguments are plain values or further expressions.

    Beside those that are listed, there are `cell` and `statistic`, which take a position among the inputs, `type`,
    `if`, `and`, `or`, `raise`, and `raises`, which tells whether its first argument fails with one of some errors.
    """

    operation: str
    args: tuple[Any, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments, which are the same in every row."""

    @cached_property
    def parts(self) -> "tuple[RowExpression, ...]":
        """The expressions among its arguments."""
        return tuple(expressions_in(self.args))

    def behind(self) -> "list[RowExpression]":
        """This expression and all that it needs, each once, with every part before its user."""
        found: dict[RowExpression, None] = {}
        pending = [self]
        while pending:
            if waiting := [part for part in pending[-1].parts if part not in found]:
                pending += waiting
            else:
                found[pending.pop()] = None
        return list(found)

    def __repr__(self) -> str:
        # Parts are shared, so spelling them all out could take exponential time.
        return " ".join(
            f"{each.operation}{each.options}{[part for part in each.args if not any(expressions_in(part))]}"
            for each in self.behind()
        )


def expressions_in(value: object) -> Iterator[RowExpression]:
    """The expressions in a value, a list or a tuple."""
    if isinstance(value, RowExpression):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from expressions_in(part)
