"""Telling an interaction with the exposure from any other column that is made from it."""

from auditor.judge.column_mapping import ColumnResolver
from auditor.model.lineage import Derived, Lineage, ancestry
from auditor.model.spec import Score


def descends_from_exposure(lineage: Lineage, resolver: ColumnResolver) -> bool:
    """Whether the exposure joins a column's other sources in some other way than as a factor of a product."""

    def is_mixed(part: Lineage) -> bool:
        mapping = resolver.of(part)
        return mapping.base is None and bool(mapping.nodes & resolver.exposures and mapping.nodes - resolver.exposures)

    if not is_mixed(lineage):
        return False
    steps = list(ancestry(lineage))
    if any(isinstance(step, Score) for step in steps):
        return False
    return any(
        not all(is_mixed(part) for part in step.parts if resolver.of(part).sources)
        for step in steps
        if isinstance(step, Derived) and not step.is_product and is_mixed(step)
    )
