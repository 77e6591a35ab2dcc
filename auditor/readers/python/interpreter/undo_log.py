"""Every change goes through here, so that one made under an unknown condition can be undone and doubted."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import singledispatch
from typing import Any

from auditor.model.lineage import Unknown
from auditor.readers.python.interpreter.values import (
    MISSING,
    Class,
    Function,
    Instance,
    Library,
    Value,
    contents,
    is_plain,
)

_Slot = tuple[int, str]


@dataclass(eq=False, repr=False)
class Branch:
    """The changes of one branch that may or may not run."""

    slots: dict[_Slot, tuple[dict[str, Value], Value]] = field(default_factory=dict)
    """While it runs, each slot's value before it. Once closed, the value it left."""
    mutated: dict[int, Value] = field(default_factory=dict)


class UndoLog:
    """The changes of the branches that are being followed, and the containers that are in doubt."""

    def __init__(self) -> None:
        self._open: list[Branch] = []
        self.branches = 0
        """How many have been followed."""
        # Holding the container keeps its id from being reused.
        self._invalid: dict[int, tuple[Value, Unknown]] = {}

    @property
    def is_unsure(self) -> bool:
        return bool(self._open)

    def write(self, names: dict[str, Any], name: str, value: Value) -> None:
        """Set a variable, an attribute or a part of a stand-in's state."""
        if self._open:
            self._open[-1].slots.setdefault((id(names), name), (names, names.get(name, MISSING)))
        names[name] = value

    def mutating(self, container: Value) -> None:
        if self._open:
            self._open[-1].mutated[id(container)] = container

    def invalidate(self, container: Value, unknown: Unknown) -> None:
        self._invalid.setdefault(id(container), (container, unknown))

    def invalidate_attributes(self, owner: Instance, unknown: Unknown) -> None:
        """Any may have been replaced, also one that it has from its class."""
        self.invalidate(owner.attributes, unknown)
        inherited = {name: value for kind in reversed(owner.classes) for name, value in kind.attributes.items()}
        for name, value in (inherited | owner.attributes).items():
            if not isinstance(value, Function | Class | Instance | Library):
                self.write(owner.attributes, name, self.merged([value, unknown], unknown))

    def current(self, value: Value) -> Value:
        invalid = self._invalid.get(id(value))
        return invalid[1] if invalid else value

    def unknown_in(self, value: Value) -> Unknown | None:
        return next((part for part in map(self.current, contents(value)) if isinstance(part, Unknown)), None)

    def open(self) -> None:
        self.branches += 1
        self._open.append(Branch())

    def close(self) -> Branch:
        """Undo the branch's assignments, and return them."""
        branch = self._open.pop()
        for slot, (names, before) in branch.slots.items():
            branch.slots[slot] = (names, names[slot[1]])
            names[slot[1]] = before
        return branch

    def join(self, branches: list[Branch], unknown: Unknown) -> None:
        """Keep what the branches agree on, and doubt the rest."""
        touched = {slot: names for branch in branches for slot, (names, _) in branch.slots.items()}
        for slot, names in touched.items():
            before = names[slot[1]]
            values = (branch.slots[slot][1] if slot in branch.slots else before for branch in branches)
            self.write(names, slot[1], self.merged(values, unknown))

    def merged(self, values: Iterable[Value], unknown: Unknown) -> Value:
        """The one value that stands for any of these."""
        # A name left undefined would crash the script, so the other branch is the one that matters.
        first, *others = [value for value in values if value is not MISSING] or [MISSING]
        if all(_same(first, other) for other in others):
            return first
        if (either := either_of(first, others, unknown)) is not MISSING:
            return either
        unknown = replace(unknown, may_be=(first, *others))
        remains = (invalidated(value, unknown) for value in unknown.may_be)
        return next((value for value in remains if value is not unknown), unknown)


@singledispatch
def invalidated(value: Value, unknown: Unknown) -> Value:
    """What is left of a value that may have been replaced."""
    return unknown


@singledispatch
def either_of(first: Value, others: list[Value], unknown: Unknown) -> Value:
    """A value that does the harm of each, and only the good of all. MISSING if there is none."""
    return MISSING


def _same(first: Value, second: Value) -> bool:
    if isinstance(first, Library) and isinstance(second, Library):
        return first.name == second.name
    # Equal lists are not the same list: a later change to one would miss the other.
    immutable = isinstance(first, str | int | float | tuple) and is_plain((first, second))
    return first is second or (immutable and first == second)
