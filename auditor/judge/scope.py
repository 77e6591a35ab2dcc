"""How far a comment inside a function reaches. Its reason was written for one model, not for every call."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from auditor.model.comments import Comment
from auditor.model.places import Place, Site, Source
from auditor.model.spec import ModelSpec
from auditor.records import record
from auditor.results import Finding

_ABOUT_OMISSIONS = ("open-backdoor", "open-indirect-path")


@record
class Scope:
    """A function is shared if it is called from several places, or lies in a module that other scripts can import.

    A comment there covers only what its callers have no say in.
    """

    comment: Comment
    fits: Sequence[ModelSpec]
    script: Source

    def covers_fit(self, fit: ModelSpec) -> bool:
        """Whether the comment may speak for this fit as a whole."""
        if self.comment.function is None:
            return True
        named_at = _where_named(fit)
        if self.comment.source is not self.script and any(each.file != self.comment.place.file for each in named_at):
            return False
        if self._has_one_caller:
            return True
        return not fit.unknown and (self._has_one_model or (bool(named_at) and named_at <= self._lines))

    def covers_finding(self, fit: ModelSpec, finding: Finding) -> bool:
        """Whether the comment may accept this finding of the fit."""
        if self.comment.function is None:
            return True
        where = Place(finding.file, finding.line)
        if self.covers_fit(fit):
            # A caller can still bring a fault of its own, in the rows that it passes.
            is_fixed = where in self._lines or where in _where_named(fit) or where in self._common_filters
            return is_fixed or (self._has_one_caller and where.file == self.comment.place.file)
        if fit.unknown or where not in self._lines:
            return False
        if not finding.variables:
            return finding.code == "unreadable"
        # Whether a variable is left out is up to the caller, even if the function mentions it.
        is_written_here = where in _where_named(fit) or any(each.site.place == where for each in fit.filters)
        return is_written_here and finding.code not in _ABOUT_OMISSIONS and all(map(self._mentions, finding.variables))

    def caller(self, fit: ModelSpec) -> Place:
        """The outermost call that leads to the fit."""
        return (*fit.sites, fit.site)[0].place

    @cached_property
    def _lines(self) -> frozenset[Place]:
        source = self.comment.source
        return frozenset(Place(source.name, source.file_line(line)) for line in self.comment.function or ())

    @cached_property
    def _reached(self) -> list[ModelSpec]:
        """The fits that the function has a hand in."""

        def places(fit: ModelSpec) -> set[Place]:
            steps = (each.site for each in (*fit.filters, fit.first_unknown) if each)
            return _where_named(fit) | {site.place for site in (*fit.sites, *steps)}

        return [fit for fit in self.fits if not self.comment.literal.isdisjoint(places(fit)) or self.comment.is_on(fit)]

    @cached_property
    def _has_one_caller(self) -> bool:
        def calls(fit: ModelSpec) -> tuple[Site, ...]:
            return tuple(takewhile(lambda site: site.place not in self._lines, fit.sites))

        return len(set(map(calls, self._reached))) <= 1

    @cached_property
    def _has_one_model(self) -> bool:
        return len({frozenset((each.name, each.place) for each in fit.factors) for fit in self._reached}) <= 1

    @cached_property
    def _common_filters(self) -> set[Place]:
        """Where the rows of every call are chosen alike."""
        each_fit = [{each.site.place for each in fit.filters} for fit in self._reached]
        return set.intersection(*each_fit) if len(each_fit) > 1 else set()

    def _mentions(self, name: str) -> bool:
        lines = self.comment.source.lines
        pattern = re.compile(rf"[^#]*(?<!\w){re.escape(name)}(?!\w)")
        return any(pattern.match(lines[line - 1]) for line in self.comment.function or ())


def _where_named(fit: ModelSpec) -> set[Place]:
    """The lines that name the fit's terms or, if those cannot be read, the line that hides them."""
    if fit.unknown:
        return {fit.unknown.site.place}
    return {column.place for column in (*fit.factors, *fit.instruments)}
