"""The same fit in two readings of one script."""

from collections.abc import Hashable, Sequence

from auditor.judge.binding import Binding


def twins_of(binding: Binding, first: Sequence[Binding], second: Sequence[Binding]) -> list[Binding]:
    """The fit of the second reading that is made by the same calls and has the same terms, if there is one.

    A loop that the first reading took as one fit may be several in the second.
    """
    first, second = (
        [each for each in reading if not each.unknown and _calls(each) == _calls(binding)]
        for reading in (first, second)
    )
    for terms in (_names, _nodes):
        own = [each.fit for each in first if terms(each) == terms(binding)]
        others = [each for each in second if terms(each) == terms(binding)]
        if others and len(own) == len(others) and binding.fit in own:
            return [others[own.index(binding.fit)]]
        if others:
            return others if len(own) == 1 else []
    return []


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
