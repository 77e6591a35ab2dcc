"""Which of a script's fits and estimates stand for themselves, and which are only parts or companions of others."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from auditor.judge.binding import Binding, exposures_in
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.two_step.parts import response_of
from auditor.lines import line_text
from auditor.model.lineage import Unknown
from auditor.model.spec import ModelSpec, Usage
from auditor.results import Skipped


def gating(
    decided: Mapping[ModelSpec, Binding | Skipped],
    feeds: Mapping[object, ModelSpec],
    usage: Usage,
    resolver: ColumnResolver,
) -> Iterator[Binding | Skipped]:
    """The entries to report. `feeds` gives, for the identity of each part, the estimate that it is a part of."""
    by_identity = {fit.identity: entry for fit, entry in decided.items()}

    def is_standardised(entry: Binding | Skipped) -> bool:
        """Whether it averages the predictions of one fit that has the exposure, and loses nothing of that fit."""
        if not (isinstance(entry, Binding) and entry.fit.summary and len(entry.parts) == 1):
            return False
        part = by_identity.get(entry.parts[0].identity)
        if not (isinstance(part, Binding) and exposures_in(part.fit, resolver)) or len(entry.doubts) > len(part.doubts):
            return False
        own, whole = part.proposal, entry.proposal
        return own.adjusted <= whole.adjusted and whole.conditioned - whole.filters.keys() <= own.conditioned

    def is_part(fit: ModelSpec) -> bool:
        if fit.identity not in feeds:
            return False
        has_own_effect = response_of(fit, resolver) not in resolver.exposures and exposures_in(fit, resolver)
        estimate = decided[feeds[fit.identity]]
        return not has_own_effect or (isinstance(estimate, Binding) and len(estimate.parts) > 1)

    entries = {fit: entry for fit, entry in decided.items() if not is_standardised(entry)}
    estimates = [
        entry
        for fit, entry in entries.items()
        if isinstance(entry, Binding) and not is_part(fit) and (fit.summary or not _is_of_exposure(fit, resolver))
    ]
    in_name_only = {fit for fit in entries if not fit.summary and resolver.has_exposure_in_name_only(fit)}
    has_true_exposure = any(not each.unknown and not resolver.has_exposure_in_name_only(each.fit) for each in estimates)
    for fit, entry in entries.items():
        if (
            fit in in_name_only
            and has_true_exposure
            and isinstance(entry, Binding)
            and not (is_part(fit) or fit.presumption)
        ):
            yield Skipped(*fit.site.place, f"its {entry.exposures[0]} is made from other columns, as a placebo is")
        elif is_part(fit) and not (isinstance(entry, Skipped) and entry.on_purpose):
            line = feeds[fit.identity].site.place.line
            yield Skipped(*fit.site.place, f"it feeds the estimate on {line_text(line)}, and is judged there")
        elif isinstance(entry, Skipped):
            yield entry
        elif fit.summary:
            yield _beside(entry, estimates, usage)
        elif _is_of_exposure(fit, resolver) and fit.site.source.path:
            yield _without_estimate(entry, estimates, usage, resolver)
        else:
            yield entry


def _is_of_exposure(fit: ModelSpec, resolver: ColumnResolver) -> bool:
    return fit.response is not None and resolver.of_factor(fit.response).node in resolver.exposures


def _is_crude(binding: Binding) -> bool:
    return binding.fit.summary is not None and not (binding.parts or binding.proposal.features)


def _adjusts(binding: Binding) -> bool:
    return bool(
        binding.parts or binding.proposal.features or binding.undeclared or binding.unknown or binding.propensity
    )


def _beside(binding: Binding, estimates: list[Binding], usage: Usage) -> Binding | Skipped:
    """A crude difference describes the arms if the script goes on to look at a model of that outcome."""
    in_use = usage.consulted | usage.predicted
    for other in estimates if _is_crude(binding) else ():
        is_used = other.parts or other.fit.summary or other.fit.identity in in_use
        is_later = other.fit.site.line >= binding.fit.site.line
        if other.outcome == binding.outcome and is_used and is_later and not _is_crude(other):
            later = line_text(other.fit.site.place.line)
            reason = f"a crude difference between the arms, which is no effect. See {later}"
            return Skipped(*binding.fit.site.place, reason)
    return binding


def _without_estimate(
    binding: Binding, estimates: list[Binding], usage: Usage, resolver: ColumnResolver
) -> Binding | Skipped:
    """A model of the exposure proves nothing unless its scores are seen to adjust."""
    fit = binding.fit
    for unknown, lineages in usage.unread_tables.items():
        if any(model.identity is fit.identity for each in lineages for model in resolver.of(each).scores):
            return replace(binding, doubts=(*binding.doubts, unknown))
    # Scores of the exposure's causes, beside a crude estimate alone, are likely used in a way that was not followed.
    is_randomised = binding.proposal.features.isdisjoint(resolver.dag.arrows.ancestors(binding.exposures))
    is_beside_others = any(each.outcome == binding.outcome and (is_randomised or _adjusts(each)) for each in estimates)
    if is_beside_others and not fit.presumption:
        return Skipped(*fit.site.place, "it models the exposure, and its scores reach no estimate")
    unknown = Unknown("its scores reach no estimate that could be read", fit.site)
    return replace(binding, doubts=(*binding.doubts, unknown))
