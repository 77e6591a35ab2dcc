"""The questions that are put to an estimate on made-up rows."""

from collections.abc import Callable, Hashable
from functools import cached_property

from auditor.judge.binding import Binding
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.two_step.last_step import LastStep
from auditor.judge.two_step.parts import plain_model, response_of
from auditor.judge.two_step.probe import Estimator, Knowledge, NotComputable, Probe, as_computed
from auditor.model.recipe import steps_behind
from auditor.model.spec import Column
from auditor.results.common import Estimand


def unbiasedness(step: LastStep, last: Binding, resolver: ColumnResolver) -> Callable[[Knowledge], bool]:
    """Tells whether the estimate is unbiased, given who has the confounder. Raises where that cannot be computed."""
    trial = _Trial(step, last, resolver)
    return lambda knowledge: bool(knowledge.models or knowledge.node) and trial.is_unbiased(knowledge)


class _Trial:
    """Its answers are kept by the estimate's code, so that a loop over resamples is tried once."""

    def __init__(self, step: LastStep, last: Binding, resolver: ColumnResolver) -> None:
        self._step, self._last, self._resolver = step, last, resolver
        self._models = list(dict.fromkeys([step.fit.identity, *(score.model.identity for score in step.scores)]))

    def is_unbiased(self, knowledge: Knowledge) -> bool:
        key = (self._code, tuple(each in knowledge.models for each in self._models), knowledge.node)
        if key not in self._resolver.retention:
            self._resolver.retention[key] = all(probe.is_unbiased(each, knowledge) for probe, each in self._probes)
        return bool(self._resolver.retention[key])

    @cached_property
    def _code(self) -> Hashable:
        fit = self._step.fit
        models = [fit, *(score.model for score in self._step.scores)]
        recipes = [fit.summary.recipe] if fit.summary else []
        recipes += [column.recipe for model in models for column in model.used]
        # A seed is a whole number that is passed by name, and plays no part.
        constants = str | int | float
        return tuple(
            (each.operation, each.site, *(part for part in each.args if isinstance(part, constants)))
            for each in steps_behind(recipes)
        )

    @cached_property
    def _probes(self) -> list[tuple[Probe, Estimator]]:
        step, last = self._step, self._last
        exposures = [step.estimate.exposure] if step.estimate else last.exposures
        probes = [_probe(step, exposure, last.outcome, self._resolver) for exposure in exposures]
        everyone = Knowledge(frozenset(self._models))
        if any(probe.response_to_effect(estimator, everyone) is None for probe, estimator in probes):
            raise NotComputable
        return probes


def estimand_of(binding: Binding, resolver: ColumnResolver) -> Estimand | None:
    """Whose effects an estimate by weights, matching or predictions averages. None if that is no usual group."""
    step = LastStep(binding.stands_in_for or binding.fit, resolver, binding.outcome)
    models = frozenset(score.model.identity for score in step.scores)
    knowledge = Knowledge(models) if models else Knowledge(node=min(binding.proposal.adjusted, default=None))
    if step.first_stage or not step.has_parts or not any(knowledge):
        return None
    try:
        probe, estimator = _probe(step, binding.exposures[0], binding.outcome, resolver)
        return probe.estimand(estimator, knowledge)
    except NotComputable:
        return None


def is_right_second_stage(step: LastStep, binding: Binding, resolver: ColumnResolver) -> bool:
    """Whether the first stage's values reach the second as they are, on their own rows."""
    assert step.first_stage is not None
    probe, estimator = _probe(step, binding.exposures[0], binding.outcome, resolver)
    return probe.is_right_as_instrumented(estimator, Knowledge(frozenset({step.first_stage.model.identity})))


def inverts_selection(binding: Binding, resolver: ColumnResolver) -> bool:
    """Whether a fit's weights are inversely proportional to the predicted chance of selection."""
    weights = binding.fit.weights
    predictions = resolver.of_factor(weights).predictions if weights else frozenset()
    scores = [each for each in predictions if response_of(each.model, resolver) in resolver.dag.selection]
    if weights is None or not scores:
        return False
    probe = Probe([weights], [weights.recipe], scores, (binding.exposures[0], binding.outcome), resolver)
    return probe.inverts(weights)


def _probe(step: LastStep, exposure: str, outcome: str, resolver: ColumnResolver) -> tuple[Probe, Estimator]:
    fit, question = step.fit, (exposure, outcome)
    if summary := fit.summary:
        return Probe(summary.columns, [summary.recipe], step.scores, question, resolver), as_computed(summary.recipe)
    exposed = _exposure_column(step, exposure, resolver)
    made = [each for each in fit.used if resolver.of_factor(each).predictions or each is fit.weights]
    columns = [*filter(None, [fit.response]), exposed, *made]
    probe = Probe(columns, [each.recipe for each in columns], step.scores, question, resolver)
    return probe, probe.regression(fit, exposed, plain_model(fit, resolver))


def _exposure_column(step: LastStep, exposure: str, resolver: ColumnResolver) -> Column:
    """The term whose coefficient is the estimate: the one most like the exposure itself."""
    mappings = {term[0]: resolver.of_factor(term[0]) for term in step.fit.terms if len(term) == 1}
    exposed = [column for column, mapping in mappings.items() if exposure in mapping.own_nodes]
    if exposed:
        return min(exposed, key=lambda each: len(mappings[each].sources) + len(mappings[each].predictions))
    if step.first_stage:
        return step.first_stage.column
    raise NotComputable
