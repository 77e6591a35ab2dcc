"""Which of the numbers that a script computes from means, sums and predictions are estimates of an effect."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.two_step.parts import models_of, response_of, scores_in
from auditor.model.recipe import Step, steps_behind
from auditor.model.spec import ModelSpec, Score, Summary

_MAX_CANDIDATES = 200
_DISPERSION = ("std", "var", "sem", "sqrt", "nanstd", "nanvar")


class Candidate(NamedTuple):
    """A summary in which both an exposure and an outcome have a part."""

    summary: Summary
    exposure: str
    outcome: str
    scores: list[Score]


def candidate(summary: Summary, resolver: ColumnResolver, wanted: str | None) -> Candidate | None:
    """The question that a summary may answer. One with no model behind it counts only for the DAG's own outcome."""
    mappings = [resolver.of(lineage) for lineage in summary.lineages]
    scores = scores_in(mappings, resolver)
    models = models_of(scores)
    responses = {response_of(model, resolver) for model in models}
    nodes = {node for mapping in mappings for node in mapping.own_nodes} | responses
    exposures = resolver.exposures & nodes.union(*map(resolver.nodes_in, models))
    if not exposures:
        return None
    values = {node for column in summary.columns for node in resolver.of_factor(column).own_nodes} | responses
    effects = resolver.dag.arrows.descendants(exposures) - resolver.exposures if models else frozenset()
    outcome = wanted if wanted in values else min(effects & values, default=None)
    return Candidate(summary, min(exposures), outcome, scores) if outcome else None


def with_estimates(
    fits: Sequence[ModelSpec], summaries: Sequence[Summary], resolver: ColumnResolver, outcome: str | None
) -> tuple[ModelSpec, ...]:
    """The fits, and a model for each estimate that the script makes by its own arithmetic."""
    candidates: dict[Hashable, Candidate] = {}
    for each in filter(None, (candidate(summary, resolver, outcome) for summary in summaries)):
        # A loop over resamples repeats one estimate.
        models = tuple((model.sites, tuple(column.name for column in model.used)) for model in models_of(each.scores))
        conditions = tuple(condition.text for column in each.summary.columns for condition in column.filters)
        names = tuple(column.name for column in each.summary.columns)
        candidates.setdefault((each.summary.sites, names, models, conditions), each)
    estimates = _estimates(list(candidates.values())[:_MAX_CANDIDATES], resolver) if candidates else []
    return (*fits, *map(_as_model, estimates))


def _estimates(candidates: list[Candidate], resolver: ColumnResolver) -> list[Candidate]:
    responses = dict(_responses([each for each in candidates if not each.summary.per_row], resolver))
    found = [each for each in candidates if each.summary in responses]
    behind = {each.summary: steps_behind([each.summary.recipe]) for each in found}

    def parts_of(whole: Candidate) -> list[Candidate]:
        return [each for each in found if each is not whole and each.summary.recipe in behind[whole.summary]]

    def only_restates(whole: Candidate, part: Candidate) -> bool:
        """Whether it is the other in another unit, or an end of its interval."""
        added = behind[whole.summary].keys() - behind[part.summary].keys()
        is_in_units = abs(abs(responses[part.summary]) - 1) < 0.01
        has_no_other_outcome = _outcome_columns(whole, resolver) <= _outcome_columns(part, resolver)
        return (is_in_units and has_no_other_outcome) or any(map(_is_dispersion, added))

    found = [each for each in found if not any(only_restates(each, part) for part in parts_of(each))]
    inner = {part.summary for each in found for part in parts_of(each)}
    numbers = [each for each in found if each.summary not in inner]
    # Values for each row, such as the differences of two arms' predictions, count if nothing else is made of them.
    for each in reversed([each for each in candidates if each.summary.per_row]):
        is_covered = _identities(each) <= {identity for other in numbers for identity in _identities(other)}
        if not is_covered and any(_responses([each], resolver)):
            numbers.append(each)
    return numbers


def _responses(candidates: list[Candidate], resolver: ColumnResolver) -> Iterator[tuple[Summary, float]]:
    """The contrasts of the arms, each with its response to a unit of effect."""
    from auditor.judge.two_step.probe import Knowledge, NotComputable, Probe, as_computed

    for each in candidates:
        summary = each.summary
        probe = Probe(summary.columns, [summary.recipe], each.scores, (each.exposure, each.outcome), resolver)
        try:
            response = probe.response_to_effect(as_computed(summary.recipe), Knowledge(_identities(each)))
        except NotComputable:
            # What looks like an estimate is not passed over for being beyond replay. It is judged by name.
            if _compares_outcomes_by_scores(each, resolver):
                yield summary, 1.0
            continue
        # Predictions that are meant to differ and do not, as when two names share one frame, must not go unseen.
        if response is not None or (
            _compares_predictions(each, resolver) and probe.is_zero(as_computed(summary.recipe))
        ):
            yield summary, response or 0.0


def _compares_outcomes_by_scores(candidate: Candidate, resolver: ColumnResolver) -> bool:
    """Whether it is a difference of outcomes, whose rows or weights come from a model of the exposure."""
    summary = candidate.summary
    outcomes = [each for each in summary.columns if candidate.outcome in resolver.of_factor(each).own_nodes]
    has_scores = any(response_of(each.model, resolver) == candidate.exposure for each in candidate.scores)
    return has_scores and len(outcomes) > 1 and summary.recipe.operation == "operator.sub"


def _compares_predictions(candidate: Candidate, resolver: ColumnResolver) -> bool:
    mappings = [resolver.of_factor(column) for column in candidate.summary.columns]
    of_outcome = [each for each in candidate.scores if response_of(each.model, resolver) == candidate.outcome]
    return len(of_outcome) > 1 and not any(mapping.own for mapping in mappings)


def _identities(candidate: Candidate) -> frozenset[object]:
    return frozenset(score.model.identity for score in candidate.scores)


def _outcome_columns(candidate: Candidate, resolver: ColumnResolver) -> set[Step]:
    mappings = {column.recipe: resolver.of_factor(column) for column in candidate.summary.columns}
    return {recipe for recipe, mapping in mappings.items() if candidate.outcome in mapping.nodes or mapping.predictions}


def _is_dispersion(recipe: Step) -> bool:
    return recipe.operation.rpartition(".")[2] in _DISPERSION


def _as_model(estimate: Candidate) -> ModelSpec:
    """It stands where the estimate is made. A comment on any of its models speaks for it too."""
    summary, models = estimate.summary, models_of(estimate.scores)
    sites = (*(site for model in models for site in model.sites), *summary.sites)
    return ModelSpec(
        summary.sites[-1],
        "the script's own arithmetic",
        response=replace(summary.columns[0], name=estimate.outcome),
        terms=tuple(term for model in models for term in model.terms),
        sites=tuple(dict.fromkeys(sites)),
        summary=summary,
    )
