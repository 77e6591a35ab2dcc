"""The two readings side by side. Whatever rests on a presumption differs from the first, and is put in doubt."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from auditor.model.lineage import Derived, Lineage, Presumption, Raw, Unknown, ancestry, coarse, unread_step
from auditor.model.places import Site
from auditor.model.spec import Column, ModelSpec, Score, Summary
from auditor.readers.python.libraries.signature import Reach, doubted
from auditor.readers.python.presumed.headers import PresumedHeaders
from auditor.readers.reading import Reading


def combined(first: Reading, second: Reading, headers: PresumedHeaders) -> Reading:
    """The second reading, with none of the first's estimates or doubts lost. The first, if it has gained nothing."""
    comparison = _Comparison(first, headers)
    models = [each for each in map(comparison.fit, second.models) if each]
    presumed = [each for each in models if each.presumption]
    if not presumed:
        return first
    in_doubt, met = {_where(each.sites) for each in presumed}, {_named(each.sites, each.used) for each in models}
    rest = (each for each in first.models if not (each.unknown_term and _where(each.sites) in in_doubt))
    models += [each for each in rest if each.unknown or _named(each.sites, each.used) not in met]
    identities = {each.identity for each in presumed}
    kept = [each for summary in second.usage.summaries.values() if (each := comparison.summary(summary, identities))]
    met = {_named(each.sites, each.columns) for each in kept}
    kept += [each for each in first.usage.summaries.values() if _named(each.sites, each.columns) not in met]
    usage = replace(
        second.usage,
        summaries={each.recipe: each for each in kept},
        predicted=first.usage.predicted | second.usage.predicted,
        consulted=first.usage.consulted | second.usage.consulted,
        replicates=first.usage.replicates | second.usage.replicates,
        resamples=first.usage.resamples | second.usage.resamples,
        unread_tables=first.usage.unread_tables | second.usage.unread_tables,
    )
    return replace(second, models=tuple(models), usage=usage, turns={**first.turns, **second.turns})


def _position(site: Site) -> Hashable:
    """Each reading parses the file anew."""
    return site.source.name, site.line, site.end_line, getattr(site.node, "end_col_offset", 0)


def _where(sites: Iterable[Site]) -> Hashable:
    return tuple(map(_position, sites))


def _named(sites: Iterable[Site], columns: Iterable[Column]) -> Hashable:
    return _where(sites), tuple(each.name for each in columns)


def _doubts_in(columns: Iterable[Column]) -> Iterator[Unknown]:
    for column in columns:
        tests = (each.test for each in (*column.filters, *column.missing_when))
        for lineage in (*filter(None, [column.unknown]), column.lineage, *tests):
            yield from (each for each in ancestry(lineage) if isinstance(each, Unknown))


class _Comparison:
    def __init__(self, first: Reading, headers: PresumedHeaders) -> None:
        self._headers = headers
        self._pasts: dict[Lineage, Hashable] = {}
        self._fits: dict[Hashable, list[ModelSpec]] = defaultdict(list)
        self._summaries: dict[Hashable, list[Summary]] = defaultdict(list)
        for fit in first.models:
            self._fits[_where(fit.sites[-1:] or [fit.site])].append(fit)
        for summary in first.usage.summaries.values():
            self._summaries[_where(summary.sites)].append(summary)
        self._first_unknown = next(filter(None, (each.unknown_term for each in first.models)))
        self._unchanged = {self._of_fit(each) for each in first.models if not each.unknown}

    def fit(self, fit: ModelSpec) -> ModelSpec | None:
        """A fit of the second reading, with the doubt that it needs. None if it is better left to the first."""
        if fit.unknown or fit.response is None or fit.response.name in (each.name for each in fit.factors):
            return None
        if self._of_fit(fit) in self._unchanged:
            return fit
        twins = self._fits[_where(fit.sites[-1:])]
        twins = [each for each in twins if _where(each.sites) == _where(fit.sites)] or twins
        names = [each.name for each in fit.used]
        cause = next(filter(None, (each.unknown_term for each in twins)), None)
        for twin in twins:
            if not twin.unknown and [each.name for each in twin.used] == names:
                if doubt := next(_doubts_in(twin.used), None):
                    return doubted(fit, doubt, Reach.ROWS)
                if cause is None:
                    return None
        cause = cause or self._first_unknown
        has_outcome = any(each.response and each.response.name == fit.response.name for each in twins)
        return doubted(fit, self._presumption(cause, fit.used, has_outcome), Reach.ROWS)

    def summary(self, summary: Summary, presumed: set[object]) -> Summary | None:
        """The same for a number that the script computes."""
        twins, outline = self._summaries[_where(summary.sites)], list(map(self._of_column, summary.columns))
        if any(list(map(self._of_column, twin.columns)) == outline for twin in twins):
            return summary
        scores = (each for lineage in summary.lineages for each in ancestry(lineage) if isinstance(each, Score))
        if not any(each.model.identity in presumed for each in scores):
            return None
        cause = next(_doubts_in(column for twin in twins for column in twin.columns), self._first_unknown)
        doubt = self._presumption(cause, summary.columns, has_outcome=False)
        columns = (
            replace(each, unknown=doubt, filters=(*each.filters, unread_step(doubt))) for each in summary.columns
        )
        return replace(summary, columns=tuple(columns))

    def _presumption(self, cause: Unknown, columns: Iterable[Column], has_outcome: bool) -> Presumption:
        cause = cause.root or cause
        raws = (each for each in ancestry(coarse(column.lineage for column in columns)) if isinstance(each, Raw))
        source = next(filter(None, map(self._headers.source_of, raws)), None)
        reason = f"{cause.reason}. So the terms are presumed" + (f", from {source}" if source else "")
        return Presumption(reason, cause.site, root=cause, is_of_all_terms=True, has_outcome=has_outcome)

    def _of_fit(self, fit: ModelSpec) -> Hashable:
        """Equal for fits that the judge would take alike."""
        terms = tuple(tuple(map(self._of_column, term)) for term in fit.terms)
        roles = frozenset((role, tuple(map(self._of_column, columns))) for role, columns in fit.roles.items())
        parts = fit.response and self._of_column(fit.response), fit.propensity and self._of_fit(fit.propensity)
        return _where(fit.sites), terms, roles, parts, fit.traits, fit.intercept, fit.unknown is None

    def _of_column(self, column: Column) -> Hashable:
        filters = frozenset((each.text, self._past(each.test)) for each in (*column.filters, *column.missing_when))
        return column.name, self._past(column.lineage), filters, column.unknown and _position(column.unknown.site)

    def _past(self, lineage: Lineage) -> Hashable:
        if lineage not in self._pasts:
            self._pasts[lineage] = frozenset(map(self._of_step, ancestry(lineage)))
        return self._pasts[lineage]

    def _of_step(self, lineage: Lineage) -> Hashable:
        match lineage:
            case Raw():
                return lineage.name
            case Unknown():
                return _position(lineage.site)
            case Derived():
                return lineage.kind, lineage.unknown and _position(lineage.unknown.site)
            case Score():
                return self._of_fit(lineage.model)
        return type(lineage).__name__
