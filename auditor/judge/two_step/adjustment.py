"""What the parts of an estimate add to its last step. A part's features count only where their use adjusts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce

from auditor.judge.binding import Binder, Binding, falling_short, joined
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.two_step.last_step import LastStep
from auditor.judge.two_step.parts import forms_comparison, models_of, plain_model, response_of
from auditor.judge.two_step.probe import Knowledge, NotComputable
from auditor.judge.two_step.trials import inverts_selection, is_right_second_stage, unbiasedness
from auditor.model.lineage import Unknown, coarse
from auditor.model.spec import ModelSpec
from auditor.rules.context import Proposal, Shortfall

IsUnbiased = Callable[[Knowledge], bool]


def completed(step: LastStep, last: Binding, resolver: ColumnResolver) -> Binding:
    """The binding of a whole estimate, from that of its last step alone."""
    parts = [_part(model, step, last, resolver) for model in models_of(step.scores)]
    binding = _with_problems(step, last, parts, resolver)
    if binding.unknown:
        return binding
    try:
        if step.first_stage:
            return _as_two_stages(step, binding, parts, resolver)
        return _adjusting(step, binding, last, parts, unbiasedness(step, last, resolver), resolver)
    except NotComputable:
        if not parts and not step.fit.summary:
            return Binder(step.fit, last.exposures, resolver).bind(last.outcome)
        binding = _unchecked(binding)
        # The features are still judged by name.
        by_name = _adjusting(step, binding, last, parts, lambda knowledge: bool(knowledge.models), resolver)
        return binding if step.first_stage else by_name


def _part(model: ModelSpec, step: LastStep, last: Binding, resolver: ColumnResolver) -> Binding:
    """An earlier model. It adjusts for nothing that it is given in another form when it predicts."""
    part = Binder(plain_model(model, resolver), last.exposures, resolver).bind(last.outcome)
    scores = [score for score in step.scores if score.model.identity is model.identity]
    changed = [each for score in scores for each in score.altered]
    if response_of(model, resolver) in resolver.exposures:
        changed += [each for score in scores for each in score.fixed]
    return replace(part, proposal=_without(part.proposal, resolver.of(coarse(changed)).nodes, "altered"))


def with_selection_checked(binding: Binding, resolver: ColumnResolver) -> Binding:
    """Weights carry an effect over to the target population only if they invert the chance of selection."""
    try:
        return binding if inverts_selection(binding, resolver) else replace(binding, reweighted=frozenset())
    except NotComputable:
        return _unchecked(binding)


def _unchecked(binding: Binding) -> Binding:
    site = binding.fit.site
    unknown = Unknown(f"`{site.brief}` is made from other fits by steps that cannot be checked", site)
    return replace(binding, doubts=(*binding.doubts, unknown))


def _with_problems(step: LastStep, last: Binding, parts: list[Binding], resolver: ColumnResolver) -> Binding:
    """Whatever keeps a part from being judged keeps the whole from it."""
    values, whole = resolver.of(coarse(step.values)), [*parts, last]
    use = ("a part of the estimate", step.fit.site.place)
    undeclared = {source.name: use for source in values.own if not source.declared}
    return replace(
        last,
        fit=step.fit,
        undeclared=undeclared | {name: use for each in whole for name, use in each.undeclared.items()},
        unknown=next(filter(None, (each.unknown for each in reversed(whole))), None),
        doubts=tuple(dict.fromkeys([*(doubt for each in whole for doubt in each.doubts), *values.unknowns])),
        unchecked={node: check for each in whole for node, check in each.unchecked.items()},
        unchecked_rows=tuple(each for part in whole for each in part.unchecked_rows),
        parts=(*last.parts, *(each.fit for each in parts)),
    )


def _adjusting(
    step: LastStep,
    binding: Binding,
    last: Binding,
    parts: list[Binding],
    is_unbiased: IsUnbiased,
    resolver: ColumnResolver,
) -> Binding:
    """The models of the outcome make the proposal, and those of the exposure its propensity."""
    of_exposure = [each for each in parts if response_of(each.fit, resolver) in resolver.exposures]
    of_outcome = [last, *(each for each in parts if each not in of_exposure)]
    columns = [resolver.of_factor(each) for each in ([] if step.fit.summary else step.fit.factors)]
    taken_out = [{score.model.identity for score in each.predictions} for each in columns if each.own]

    def adjusts(node: str, models: list[Binding], others: list[Binding]) -> bool:
        own, theirs = _having(node, models), _having(node, others)
        if is_unbiased(Knowledge(own)):
            return True
        # A regression of residuals is as one regression on what was taken out of every column.
        is_joint = models is of_outcome and all(each & (own | theirs) for each in taken_out)
        return is_unbiased(Knowledge(own | theirs)) and (is_joint or not is_unbiased(Knowledge(theirs)))

    def side(models: list[Binding], others: list[Binding], shortfall: Shortfall) -> Proposal:
        whole = reduce(joined, (each.proposal for each in models))
        return _without(whole, [node for node in whole.adjusted if not adjusts(node, models, others)], shortfall)

    proposal = side(of_outcome, of_exposure, "prediction")
    for part in of_outcome[1:]:
        # A covariate's residuals stand for it only beside what was taken out of them.
        if (node := response_of(part.fit, resolver)) and not part.proposal.features <= proposal.adjusted:
            proposal = _without(proposal, [node], "prediction")
    proposal = _with_own_columns(step, proposal, last.outcome, is_unbiased, resolver)
    propensity = side(of_exposure, of_outcome, "score") if of_exposure else None
    filters = {text: each for part in (*parts, last) for text, each in part.filters.items()}
    binding = replace(binding, proposal=proposal, propensity=propensity, filters=filters, weights_filter=None)
    is_score_alone = step.fit.summary and len(parts) == 1 and not proposal.features
    return _as_score_alone(step, binding, propensity, parts[0]) if propensity and is_score_alone else binding


def _having(node: str, models: Iterable[Binding]) -> frozenset[object]:
    return frozenset(each.fit.identity for each in models if node in each.proposal.adjusted)


def _as_score_alone(step: LastStep, binding: Binding, propensity: Proposal, part: Binding) -> Binding:
    """With no model of the outcome, the score's features are the estimate's, on the rows of its last step."""
    proposal = replace(propensity, filters={**propensity.filters, **binding.proposal.filters})
    binding = replace(binding, proposal=proposal, propensity=None)
    if proposal != part.proposal:
        return binding
    # Nothing was lost on the way, so a regression on the score's terms can stand in for the numbers.
    fit = replace(step.scores[0].model, site=step.fit.site, sites=step.fit.sites, identity=step.fit.identity)
    return replace(binding, fit=fit, stands_in_for=step.fit)


def _with_own_columns(
    step: LastStep, proposal: Proposal, outcome: str, is_unbiased: IsUnbiased, resolver: ColumnResolver
) -> Proposal:
    """Add the nodes that the last step stratifies, matches or weighs on by itself."""
    conditions = (each.test for each in step.filters if forms_comparison(each, outcome, resolver))
    nodes = resolver.of(coarse([*step.values, *conditions])).own_nodes - resolver.exposures - {outcome}
    nodes -= proposal.adjusted
    places = dict.fromkeys(nodes, step.fit.site.place) | dict(proposal.places)
    proposal = replace(proposal, adjusted=proposal.adjusted | nodes, places=places)
    proposal = _without(proposal, [node for node in nodes if not is_unbiased(Knowledge(node=node))], "coarse")
    # Rows that were matched on what is now held fixed are no selection.
    held = proposal.adjusted | resolver.exposures
    matched = {
        text for text, each in proposal.filters.items() if proposal.adjusted < each.parents | proposal.adjusted <= held
    }
    return replace(proposal, filters={text: each for text, each in proposal.filters.items() if text not in matched})


def _as_two_stages(step: LastStep, binding: Binding, parts: list[Binding], resolver: ColumnResolver) -> Binding:
    """A control counts only if both stages have it."""
    assert step.first_stage is not None
    first = step.first_stage.model
    is_least_squares = first.traits.linear and first.traits.family in (None, "gaussian")
    # Predictions that a penalty has shrunk give the second stage too large a slope.
    is_least_squares &= not (first.traits.penalised or first.traits.ridge)
    if not (is_least_squares and is_right_second_stage(step, binding, resolver)):
        raise NotComputable
    in_first = next(each for each in parts if each.fit.identity is first.identity).proposal.adjusted
    return replace(binding, proposal=_without(binding.proposal, binding.proposal.adjusted - in_first, "stage"))


def _without(proposal: Proposal, nodes: Iterable[str], shortfall: Shortfall) -> Proposal:
    return falling_short(proposal, dict.fromkeys(nodes, shortfall))
