"""A comment that addresses the audit, and the code that it speaks of."""

from typing import NamedTuple

from auditor.model.places import Place, Source
from auditor.model.spec import ModelSpec


class Comment(NamedTuple):
    """A comment, and the lines that it can speak of."""

    text: str
    place: Place
    source: Source
    lines: range
    """The line of code that it stands on or above, or the whole call that begins or ends there."""
    literal: frozenset[Place]
    """That line, and the rest of the list or the formula that is there."""
    function: range | None = None
    """The lines of the innermost function that it stands in."""

    def is_on(self, model: ModelSpec) -> bool:
        """Whether it stands on one of the calls that make the model."""
        sites = (site for site in model.sites if site.source is self.source)
        return any(site.line < self.lines.stop and self.lines.start <= site.end_line for site in sites)
