"""The list of replay's own steps."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from auditor.model.operations import Operation, replayed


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


def own_step(*, row_wise: bool = False, is_view: bool = False) -> Callable[[_Perform], _Perform]:
    """Register a function as the step of its name."""

    def register(perform: _Perform) -> _Perform:
        STEPS[perform.__name__] = OwnStep(perform, row_wise, is_view)
        return perform

    return register


def facts_of(operation: str) -> OwnStep | Operation | None:
    """What is known of a step's operation, whether it is the reader's own or the script's."""
    return STEPS.get(operation) or replayed(operation)
