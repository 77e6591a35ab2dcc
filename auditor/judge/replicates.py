"""A fit that is repeated on resamples, folds or fresh simulations is one model."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence

from auditor.judge.binding import Binding
from auditor.lines import line_text
from auditor.model.recipe import Step, steps_behind
from auditor.model.spec import ModelSpec, Usage
from auditor.results import Skipped
from auditor.rules.context import Proposal

ON_ALL_ROWS = "The script repeats this fit on resamples or folds. The numbers are those of one fit, on all the rows."


def in_place_of_resamples(fit: ModelSpec, usage: Usage) -> dict[Step, Step]:
    """The changes that replay a fit on the whole table, if a loop gives it resamples or folds."""
    behind = steps_behind(column.recipe for column in fit.used) if usage.resamples else {}
    return {each: whole for each, whole in usage.resamples.items() if each in behind and each in usage.replicates}


def _is_replicate(binding: Binding, replicates: Collection[object]) -> bool:
    """Whether the estimate is made in a loop that draws at random."""
    fit = binding.stands_in_for or binding.fit
    return (fit.summary.recipe if fit.summary else fit.identity) in replicates


def _on_imputations(bindings: Sequence[Binding]) -> set[object]:
    """The identities of the fits that one line makes on several completed tables."""
    from auditor.model.imputation import drawn_in

    imputed = [each.fit for each in bindings if drawn_in(column.lineage for column in each.fit.used)]
    counts = Counter(fit.site.place for fit in imputed)
    return {fit.identity for fit in imputed if counts[fit.site.place] > 1}


def without_repeats(entries: Sequence[Binding | Skipped], usage: Usage) -> Iterator[Binding | Skipped]:
    """The entries, less each replicate that says no more than a model of the whole table or an earlier replicate."""
    bindings = [each for each in entries if isinstance(each, Binding)]
    replicates = usage.replicates | _on_imputations(bindings) if usage.has_imputations else usage.replicates
    if not replicates:
        yield from entries
        return
    kept: dict[Hashable, list[Binding]] = {}
    repeats: dict[int, Binding] = {}
    for binding in sorted(bindings, key=lambda each: _is_replicate(each, replicates)):
        alike = kept.setdefault(_question_and_terms(binding), [])
        original = next((each for each in alike if _doubts(binding) <= _doubts(each)), None)
        if original and _is_replicate(binding, replicates):
            repeats[id(binding)] = original
        else:
            alike.append(binding)
    listed: set[Skipped] = set()
    for entry in entries:
        if (original := repeats.get(id(entry))) and isinstance(entry, Binding):
            if entry.fit.site.place == original.fit.site.place:
                continue
            reason = f"it repeats the model on {line_text(original.fit.site.place.line)}, on rows drawn at random"
            entry = Skipped(*entry.fit.site.place, reason)
        if isinstance(entry, Binding):
            yield entry
        elif entry not in listed:
            listed.add(entry)
            yield entry


def _question_and_terms(binding: Binding) -> Hashable:
    proposals = (each and _held_fixed(each) for each in (binding.proposal, binding.propensity))
    forms = frozenset(map(_form, (binding.fit, *binding.parts)))
    unknown = binding.unknown and binding.unknown.site
    return binding.exposures, binding.outcome, *proposals, forms, frozenset(binding.undeclared), unknown


def _held_fixed(proposal: Proposal) -> Hashable:
    filters = frozenset(each.parents for each in proposal.filters.values())
    derived = frozenset(proposal.derived.values())
    return (
        proposal.adjusted,
        frozenset(proposal.partial.items()),
        derived,
        filters,
        proposal.pinned,
        proposal.instruments,
    )


def _form(fit: ModelSpec) -> Hashable:
    """What could make a difference beyond the nodes: a penalty, a lost intercept, or numbers in place of levels."""
    traits, levels = fit.traits, frozenset(column.name for column in fit.factors if column.has_levels)
    has_constant = fit.intercept or any(column.name == "const" for column in fit.factors)
    return traits.linear, traits.penalised, traits.ridge, has_constant, levels


def _doubts(binding: Binding) -> set[Hashable]:
    return {each.site for each in binding.doubts}
