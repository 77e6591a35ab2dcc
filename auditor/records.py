"""Classes that only hold values, made with little work at start-up."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """A dataclass that is compared by identity, and that the type checker keeps frozen.

    Each method that `dataclass` writes is compiled at import, which for all our classes was two fifths of a quick
    audit. And the `repr` of a lineage or of a frame's past would grow exponentially.
    """
    return dataclass(eq=False, repr=False)(cls)
