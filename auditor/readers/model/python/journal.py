"""Every change goes through here, so that one made under an unknown condition can be undone and doubted."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from auditor.readers.model.lineage import Unknown
from auditor.readers.model.python.operations import doubted
from auditor.readers.model.python.values import MISSING, Library, contents, is_plain

_Slot = tuple[int, str]


@dataclass
class Branch:
    """The changes of one branch that may or may not run."""

    slots: dict[_Slot, tuple[dict[str, Any], Any]] = field(default_factory=dict)
    """While it runs, each slot's value before it. Once closed, the value it left."""
    mutated: dict[int, Any] = field(default_factory=dict)


class Journal:
    def __init__(self) -> None:
        self._open: list[Branch] = []
        # Holding the container keeps its id from being reused.
        self._spoiled: dict[int, tuple[Any, Unknown]] = {}

    @property
    def is_unsure(self) -> bool:
        return bool(self._open)

    def write(self, names: dict[str, Any], name: str, value: Any) -> None:
        if self._open:
            self._open[-1].slots.setdefault((id(names), name), (names, names.get(name, MISSING)))
        names[name] = value

    def mutating(self, container: Any) -> None:
        if self._open:
            self._open[-1].mutated[id(container)] = container

    def spoil(self, container: Any, doubt: Unknown) -> None:
        self._spoiled.setdefault(id(container), (container, doubt))

    def current(self, value: Any) -> Any:
        spoiled = self._spoiled.get(id(value))
        return spoiled[1] if spoiled else value

    def doubt_in(self, value: Any) -> Unknown | None:
        return next((part for part in map(self.current, contents(value)) if isinstance(part, Unknown)), None)

    def open(self) -> None:
        self._open.append(Branch())

    def close(self) -> Branch:
        """Undo the branch's assignments, and return them."""
        branch = self._open.pop()
        for slot, (names, before) in branch.slots.items():
            branch.slots[slot] = (names, names[slot[1]])
            names[slot[1]] = before
        return branch

    def join(self, branches: list[Branch], doubt: Unknown) -> None:
        """Keep what the branches agree on, and doubt the rest."""
        touched = {slot: names for branch in branches for slot, (names, _) in branch.slots.items()}
        for slot, names in touched.items():
            before = names[slot[1]]
            values = (branch.slots[slot][1] if slot in branch.slots else before for branch in branches)
            self.write(names, slot[1], merged(values, doubt))


def merged(values: Iterable[Any], doubt: Unknown) -> Any:
    # A name left undefined would crash the script, so the other branch is the one that matters.
    first, *others = [value for value in values if value is not MISSING] or [MISSING]
    if all(_same(first, other) for other in others):
        return first
    doubt = replace(doubt, may_be=(first, *others))
    remains = (doubted(value, doubt) for value in doubt.may_be)
    return next((value for value in remains if value is not doubt), doubt)


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, Library) and isinstance(second, Library):
        return first.name == second.name
    # Equal lists are not the same list: a later change to one would miss the other.
    immutable = isinstance(first, str | int | float | tuple) and is_plain((first, second))
    return first is second or (immutable and first == second)
