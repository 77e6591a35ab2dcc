"""What a fitted object keeps of its making, and what stands for the rest."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from auditor.errors import AuditError

EXPOSURE = object()
"""A treatment whose name was not kept. It is taken to be the DAG's exposure."""
WHOLE_TABLE = object()
"""The table of `data=`, whose columns are taken by name."""


class Invocation(NamedTuple):
    """A call that would make a fitted object again, with real values as its arguments.

    A pandas frame or series stands for its columns, and the frame under `data` is the whole table.
    """

    name: str
    """A dotted name or else a method of the last call's result."""
    arguments: Mapping[str, object]


class TableColumns(NamedTuple):
    """An argument that the object did not keep: these columns of the user's table, or with None, the outcome."""

    names: Sequence[str] | None


class Unnamed(NamedTuple):
    """An array of one or more columns, each of which takes the name of the column of `data=` that it equals."""

    values: Any


def not_kept(fitted: object, what: str) -> AuditError:
    """The error for an object that cannot be audited by itself."""
    return AuditError(
        f"this {type(fitted).__name__} does not keep {what}. Audit its script, use %audit in its notebook, "
        "or pass the list of features."
    )


def path_of(fitted: object) -> str:
    """The dotted name of an object's class."""
    return f"{type(fitted).__module__}.{type(fitted).__name__}"


def settings_of(fitted: object) -> dict[str, Any]:
    """The constructor's arguments that an object keeps under their own names, where they are not the defaults."""
    parameters = inspect.signature(type(fitted)).parameters.items()
    values = ((name, getattr(fitted, name, each.default), each.default) for name, each in parameters)
    return {name: value for name, value, default in values if value is not default}


def learned_names(part: object, depth: int = 4) -> Iterator[list[str]]:
    """The names that each scikit-learn estimator inside an object was fitted on."""
    if (names := getattr(part, "feature_names_in_", None)) is not None:
        yield list(map(str, names))
    elif depth and not hasattr(part, "shape"):
        members = part if isinstance(part, dict) else getattr(part, "__dict__", {})
        for member in part if isinstance(part, list | tuple) else members.values():
            yield from learned_names(member, depth - 1)
