"""Telling apart the fits that one line makes, in a loop or in a function that is called several times."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from auditor.lines import line_text
from auditor.model.places import Place
from auditor.model.spec import ModelSpec

Turns = Mapping[object, tuple[str, ...]]


def labels_of(fits: Sequence[ModelSpec], turns: Turns) -> list[str | None]:
    """A label for each fit, or None for one that has its line to itself."""
    by_line: dict[Place, list[int]] = {}
    for position, fit in enumerate(fits):
        by_line.setdefault(fit.site.place, []).append(position)
    labels: dict[int, str] = {}
    for positions in by_line.values():
        if len(positions) > 1:
            labels |= zip(positions, _distinct([fits[each] for each in positions], turns), strict=True)
    return [labels.get(position) for position in range(len(fits))]


def _distinct(fits: Sequence[ModelSpec], turns: Turns) -> list[str]:
    """What differs among the fits: the turns of the loops around them, then their callers, then their order."""
    parts: list[list[str]] = [[] for _ in fits]
    callers = [f"called on {line_text((*fit.sites, fit.site)[0].place.line)}" for fit in fits]
    for choices in (*zip_longest(*(turns.get(fit.identity, ()) for fit in fits)), callers):
        if len(set(choices)) > 1 and len(set(map(tuple, parts))) < len(fits):
            parts = [[*own, choice] if choice else own for own, choice in zip(parts, choices, strict=True)]
    labels = [", ".join(own) for own in parts]
    return [
        label if label and labels.count(label) == 1 else ", ".join([*own, f"fit {number} of {len(fits)}"])
        for number, (label, own) in enumerate(zip(labels, parts, strict=True), 1)
    ]
