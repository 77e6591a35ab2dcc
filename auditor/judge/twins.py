"""The same fit in two readings of one script."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property

from auditor.judge.binding import Binding


class Twins:
    """Pairs fits that are made by the same calls, and have the same terms. The second reading waits until needed."""

    def __init__(self, first: Sequence[Binding], read_again: Callable[[], Iterable[Binding]]) -> None:
        self._first, self._read_again = first, read_again

    @cached_property
    def _by_calls(self) -> tuple[dict[Hashable, list[Binding]], ...]:
        return _grouped(self._first), _grouped(self._read_again())

    def of(self, binding: Binding) -> list[Binding]:
        """Its twin, if it has one. A loop that the first reading took as one fit may be several in the second."""
        for terms in (_names, _nodes):
            own, others = (
                [each for each in reading[_calls(binding)] if terms(each) == terms(binding)]
                for reading in self._by_calls
            )
            if others:
                return [others[own.index(binding)]] if len(own) == len(others) else others if len(own) == 1 else []
        return []


def _grouped(bindings: Iterable[Binding]) -> dict[Hashable, list[Binding]]:
    groups: dict[Hashable, list[Binding]] = defaultdict(list)
    for binding in bindings:
        if not binding.unknown:
            groups[_calls(binding)].append(binding)
    return groups


def _calls(binding: Binding) -> Hashable:
    # Each reading parses the file anew.
    sites = (binding.fit.site, *binding.fit.sites)
    places = tuple((site.source.name, site.line, getattr(site.node, "end_col_offset", 0)) for site in sites)
    return places, binding.exposures, binding.outcome


def _names(binding: Binding) -> Hashable:
    return tuple(tuple(column.name for column in fit.used) for fit in (binding.fit, *binding.parts))


def _nodes(binding: Binding) -> Hashable:
    """These serve where one reading knows a set of dummies only as a whole."""
    return tuple(frozenset(each.features) for each in (binding.proposal, binding.propensity) if each)
