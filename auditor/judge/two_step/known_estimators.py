"""A library's estimator that is known to use a model of the exposure well, so that nothing has to be tried."""

from dataclasses import replace

from auditor.judge.binding import Binder, Binding
from auditor.judge.column_mapping import ColumnResolver
from auditor.model.spec import ModelSpec


def with_propensity(binding: Binding, model: ModelSpec, resolver: ColumnResolver) -> Binding:
    """The binding of a whole estimate, from that of its own terms. With none of those, the score's take their place."""
    part = Binder(model, binding.exposures, resolver).bind(binding.outcome)
    own, score = binding.proposal, part.proposal
    alone = replace(score, place=own.place, filters={**score.filters, **own.filters}, pinned=own.pinned)
    return replace(
        binding,
        fit=_with_all_terms(binding.fit, model, resolver),
        proposal=own if own.features else alone,
        propensity=score if own.features else None,
        filters=part.filters | binding.filters,
        undeclared=part.undeclared | binding.undeclared,
        unknown=binding.unknown or part.unknown,
        doubts=tuple(dict.fromkeys((*binding.doubts, *part.doubts))),
        unchecked=part.unchecked | binding.unchecked,
        unchecked_rows=(*binding.unchecked_rows, *part.unchecked_rows),
        parts=(*binding.parts, model),
    )


def _with_all_terms(fit: ModelSpec, propensity: ModelSpec, resolver: ColumnResolver) -> ModelSpec:
    """The regression that stands in for the estimate adjusts for what either of its models does."""
    held = {source for column in fit.factors for source in resolver.of_factor(column).sources}
    further = (term for term in propensity.terms if any(resolver.of_factor(each).sources - held for each in term))
    return replace(fit, terms=(*fit.terms, *further), propensity=None)
