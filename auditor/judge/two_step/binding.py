"""An estimate with several parts, in the DAG's terms. A part's features count only where their use adjusts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, reduce
from typing import TYPE_CHECKING

from auditor.graph.dag import Nodes
from auditor.judge.binding import Binder, Binding, joined
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.row_filters import weights_count_rows
from auditor.judge.two_step.estimates import candidate
from auditor.judge.two_step.parts import (
    forms_comparison,
    models_of,
    plain_model,
    response_of,
    scores_in,
    version_of,
)
from auditor.model.lineage import Derived, Kind, Lineage, Unknown
from auditor.model.spec import Column, ModelSpec, Role
from auditor.rules.context import Proposal, Shortfall

if TYPE_CHECKING:
    from auditor.judge.two_step.probe import Estimator, Probe


class TwoStep:
    """A fit, or an estimate by the script's own arithmetic, together with the models that feed it."""

    def __init__(self, fit: ModelSpec, resolver: ColumnResolver, outcome: str | None) -> None:
        self.fit, self._resolver = fit, resolver
        self._estimate = fit.summary and candidate(fit.summary, resolver, outcome)
        self._lineages = (
            fit.summary.lineages
            if fit.summary
            else [
                *(column.lineage for column in fit.used),
                *(condition.test for condition in fit.filters),
            ]
        )
        self.scores = scores_in(map(resolver.of, self._lineages), resolver)
        self._first_stage = self._instrumented()

    @property
    def applies(self) -> bool:
        """Whether there is more to the estimate than its own terms."""
        fit, resolver = self.fit, self._resolver
        if fit.summary or fit.unknown or fit.response is None:
            return fit.summary is not None
        outcome, response = response_of(fit, resolver), resolver.of_factor(fit.response)
        if outcome is None or outcome in resolver.exposures:
            return False
        predicted = {response_of(score.model, resolver) for score in self.scores}
        in_terms = [*map(resolver.of_factor, fit.factors), *([response] if response.base is None else [])]
        is_matched = any(resolver.of(each.test).is_match for each in fit.filters)
        weighs_arms = (
            fit.weights
            and not weights_count_rows(fit)
            and resolver.of_factor(fit.weights).own_nodes > resolver.exposures
        )
        has_predictions = outcome in predicted and any(each.predictions for each in in_terms)
        return bool(predicted & resolver.exposures or has_predictions or is_matched or weighs_arms)

    @property
    def plain(self) -> ModelSpec:
        """The last step alone, as an ordinary model of the outcome."""
        fit, resolver = self.fit, self._resolver
        if self._estimate and fit.summary:
            columns = fit.summary.columns
            rows = replace(
                columns[0],
                filters=tuple(each for column in columns for each in column.filters),
                missing_when=tuple(each for column in columns for each in column.missing_when),
            )
            exposure, outcome = (self._as_node(rows, node) for node in self._estimate[1:3])
            return plain_model(replace(fit, response=outcome, terms=((exposure,),), summary=None), resolver)
        if self._first_stage:
            fit = self._as_instrumental(*self._first_stage)
        elif fit.weights and self._forms_weights(fit.weights):
            fit = fit.with_role(Role.WEIGHTS)
        return plain_model(fit, resolver)

    @property
    def _values(self) -> list[Lineage]:
        """What goes into the estimate besides the plain model's columns."""
        fit = self.fit
        if fit.summary:
            return [*(column.lineage for column in fit.summary.columns), *fit.summary.keys]
        return [fit.weights.lineage] if fit.weights and self._forms_weights(fit.weights) else []

    def _as_node(self, column: Column, node: str) -> Column:
        models = models_of(self.scores)
        lineages = [*self._lineages, *(each.test for model in models for each in model.filters)]
        lineage = version_of(node, lineages, self._resolver)
        return replace(column, name=node, lineage=lineage or Unknown(f"no column holds {node}", self.fit.site))

    def _forms_weights(self, weights: Column) -> bool:
        """Whether the weights are there to balance the arms. They are otherwise a selection on their sources."""
        if weights_count_rows(self.fit):
            return False
        mapping = self._resolver.of_factor(weights)
        is_for_selection = len(scores_in([mapping], self._resolver)) < len(mapping.predictions)
        has_outcome = response_of(self.fit, self._resolver) in mapping.nodes
        return bool(mapping.scores or mapping.nodes & self._resolver.exposures) and not (
            is_for_selection or has_outcome
        )

    def _instrumented(self) -> tuple[Column, ModelSpec] | None:
        """For two stages by hand: the column that the first stage gives, and that stage."""
        resolver = self._resolver
        mappings = {column: resolver.of_factor(column) for column in self.fit.factors}
        observed = [each for each in mappings.values() if each.own_nodes & resolver.exposures]
        for column, mapping in mappings.items():
            models = models_of(mapping.predictions)
            if self.fit.summary or len(models) != 1 or response_of(models[0], resolver) not in resolver.exposures:
                continue
            is_residual = all(score.is_residual for score in mapping.predictions)
            # Beside the exposure, a first stage's residuals do the same job as its predictions do in its place.
            if not observed or (is_residual and any(not each.predictions for each in observed)):
                return column, models[0]
        return None

    def _as_instrumental(self, column: Column, first: ModelSpec) -> ModelSpec:
        assert first.response is not None
        fit, mapping = self.fit, self._resolver.of_factor
        controls = [term for term in fit.terms if column not in term]
        in_second = {source for term in controls for each in term for source in mapping(each).sources}
        instruments = [each for each in first.factors if not mapping(each).sources <= in_second]
        if not instruments:
            return replace(fit, unknown=Unknown("its first stage has no term that the second lacks", fit.site))
        exposure = replace(first.response, place=column.place)
        fit = replace(fit, terms=((exposure,), *controls))
        return fit.with_role(Role.ENDOGENOUS, exposure).with_role(Role.INSTRUMENTS, *instruments)

    def completed(self, last: Binding) -> Binding:
        """The last step's binding, with what its parts add to it."""
        resolver = self._resolver
        parts = [
            Binder(plain_model(model, resolver), last.exposures, resolver).bind(last.outcome)
            for model in models_of(self.scores)
        ]
        values = resolver.of(Derived(Kind.COARSE, tuple(self._values)))
        undeclared = {
            each.name: ("a part of the estimate", self.fit.site.place) for each in values.own if not each.declared
        }
        binding = replace(
            last,
            fit=self.fit,
            undeclared=undeclared | {name: use for each in (*parts, last) for name, use in each.undeclared.items()},
            unknown=next(filter(None, (each.unknown for each in (last, *parts))), None),
            doubts=tuple(
                dict.fromkeys([*(doubt for each in (*parts, last) for doubt in each.doubts), *values.unknowns])
            ),
            unchecked={node: step for each in (*parts, last) for node, step in each.unchecked.items()},
            unchecked_rows=tuple(step for each in (*parts, last) for step in each.unchecked_rows),
            parts=(*last.parts, *(each.fit for each in parts)),
        )
        if binding.unknown:
            return binding
        from auditor.judge.two_step.probe import NotComputable

        try:
            if self._first_stage:
                return self._as_two_stages(binding, parts)
            return self._adjusting(binding, last, parts, self._test(last))
        except NotComputable:
            if not parts and not self.fit.summary:
                return Binder(self.fit, last.exposures, resolver).bind(last.outcome)
            reason = f"`{self.fit.site.brief}` is made from other fits by steps that cannot be checked"
            binding = replace(binding, doubts=(*binding.doubts, Unknown(reason, self.fit.site)))
            return (
                binding
                if self._first_stage
                else self._adjusting(binding, last, parts, lambda models, node: bool(models))
            )

    def _probe(self, exposure: str, outcome: str, plain: ModelSpec) -> tuple[Probe, Estimator]:
        from auditor.judge.two_step.probe import NotComputable, Probe, as_computed

        fit, resolver = self.fit, self._resolver
        if summary := fit.summary:
            probe = Probe(summary.columns, [summary.recipe], self.scores, (exposure, outcome), resolver)
            return probe, as_computed(summary.recipe)
        alone = [term[0] for term in fit.terms if len(term) == 1]
        exposed = [column for column in alone if exposure in resolver.of_factor(column).own_nodes]
        exposed = [self._first_stage[0]] if self._first_stage and not exposed else exposed
        if not exposed:
            raise NotComputable
        column = min(
            exposed, key=lambda each: len(resolver.of_factor(each).sources) + len(resolver.of_factor(each).predictions)
        )
        made = [each for each in fit.used if resolver.of_factor(each).predictions or each is fit.weights]
        columns = [*filter(None, [fit.response]), column, *made]
        probe = Probe(columns, [each.recipe for each in columns], self.scores, (exposure, outcome), resolver)
        return probe, probe.regression(fit, column, plain_model(fit, resolver))

    def _test(self, last: Binding) -> Callable[[frozenset[object], str | None], bool]:
        """Whether the estimate is unbiased, given which fits or which node's columns have the confounder."""
        from auditor.judge.two_step.probe import Knowledge, NotComputable

        exposures = [self._estimate.exposure] if self._estimate else last.exposures
        probes = [self._probe(exposure, last.outcome, last.fit) for exposure in exposures]
        everyone = Knowledge(frozenset({self.fit.identity, *(score.model.identity for score in self.scores)}))
        if any(probe.response_to_effect(estimator, everyone) is None for probe, estimator in probes):
            raise NotComputable

        @cache
        def is_unbiased(models: frozenset[object], node: str | None) -> bool:
            knowledge = Knowledge(models, node)
            return bool(models or node) and all(probe.is_unbiased(each, knowledge) for probe, each in probes)

        return is_unbiased

    def _adjusting(
        self,
        binding: Binding,
        last: Binding,
        parts: list[Binding],
        is_unbiased: Callable[[frozenset[object], str | None], bool],
    ) -> Binding:
        resolver = self._resolver
        of_exposure = [each for each in parts if response_of(each.fit, resolver) in resolver.exposures]
        of_outcome = [last, *(each for each in parts if each not in of_exposure)]

        def having(node: str, models: Iterable[Binding]) -> frozenset[object]:
            return frozenset(each.fit.identity for each in models if node in each.proposal.adjusted)

        # The residuals of one regression on another's are as one regression, if every column was partialled alike.
        columns = [resolver.of_factor(each) for each in ([] if self.fit.summary else self.fit.factors)]
        sources = [{score.model.identity for score in each.predictions} for each in columns if each.own]
        partialled = [[part for part in parts if part.fit.identity in identities] for identities in sources]

        def adjusts(node: str, models: list[Binding], others: list[Binding]) -> bool:
            own, theirs = having(node, models), having(node, others)
            if is_unbiased(own, None):
                return True
            is_joint = models is of_outcome and all(having(node, each) for each in partialled)
            return is_unbiased(own | theirs, None) and (is_joint or not is_unbiased(theirs, None))

        def side(models: list[Binding], others: list[Binding], shortfall: Shortfall) -> Proposal:
            whole = reduce(joined, (each.proposal for each in models))
            return falling_short(
                whole, {node: shortfall for node in whole.adjusted if not adjusts(node, models, others)}
            )

        proposal = side(of_outcome, of_exposure, "prediction")
        for model in (each for each in of_outcome[1:] if response_of(each.fit, resolver) != last.outcome):
            # A covariate's residuals stand for it only beside what was taken out of them.
            if not model.proposal.features <= proposal.adjusted:
                proposal = falling_short(proposal, {str(response_of(model.fit, resolver)): "prediction"})
        proposal = self._with_own_columns(proposal, last.outcome, lambda node: is_unbiased(frozenset(), node))
        propensity = side(of_exposure, of_outcome, "score") if of_exposure else None
        filters = {text: each for part in (*parts, last) for text, each in part.filters.items()}
        binding = replace(binding, proposal=proposal, propensity=propensity, filters=filters, weights_filter=None)
        if not self.fit.summary:
            return binding
        if propensity and len(parts) == 1 and not proposal.features:
            # The model of the exposure is all that there is to it, and a regression on its terms can stand in.
            whole = replace(propensity, filters={**propensity.filters, **proposal.filters})
            binding = replace(binding, proposal=whole, propensity=None)
            if whole == parts[0].proposal:
                own = self.scores[0].model
                return replace(
                    binding, fit=replace(own, site=self.fit.site, sites=self.fit.sites, identity=self.fit.identity)
                )
        return binding

    def _with_own_columns(self, proposal: Proposal, outcome: str, is_unbiased: Callable[[str], bool]) -> Proposal:
        """Add the nodes that the last step stratifies, matches or weighs on by itself."""
        fit, resolver = self.fit, self._resolver
        filters = [each for column in fit.summary.columns for each in column.filters] if fit.summary else fit.filters
        lineages = [*self._values, *(each.test for each in filters if forms_comparison(each, outcome, resolver))]
        own = resolver.of(Derived(Kind.COARSE, tuple(lineages))).own
        nodes = frozenset(source.name for source in own if source.declared) - resolver.exposures - {outcome}
        nodes -= proposal.adjusted
        places = dict.fromkeys(nodes, fit.site.place) | dict(proposal.places)
        whole = replace(proposal, adjusted=proposal.adjusted | nodes, places=places)
        whole = falling_short(whole, {node: "coarse" for node in nodes if not is_unbiased(node)})
        # Rows that were matched on what is now held fixed are no selection.
        held = whole.adjusted | resolver.exposures
        return replace(
            whole,
            filters={
                text: each
                for text, each in whole.filters.items()
                if not (each.parents & resolver.exposures and each.parents <= held)
            },
        )

    def _as_two_stages(self, binding: Binding, parts: list[Binding]) -> Binding:
        """A control counts only if both stages have it."""
        from auditor.judge.two_step.probe import Knowledge, NotComputable

        assert self._first_stage is not None
        first = self._first_stage[1]
        probe, estimator = self._probe(binding.exposures[0], binding.outcome, binding.fit)
        is_linear = first.traits.linear and first.traits.family in (None, "gaussian")
        if not is_linear or not probe.is_right_as_instrumented(estimator, Knowledge(frozenset({first.identity}))):
            raise NotComputable
        in_first: Nodes = next(each for each in parts if each.fit.identity is first.identity).proposal.adjusted
        lost: dict[str, Shortfall] = dict.fromkeys(binding.proposal.adjusted - in_first, "stage")
        return replace(binding, proposal=falling_short(binding.proposal, lost))


def falling_short(proposal: Proposal, lost: dict[str, Shortfall]) -> Proposal:
    """A feature whose use does not adjust blocks nothing, and still does its harm."""
    lost = {node: shortfall for node, shortfall in lost.items() if node in proposal.adjusted}
    return replace(
        proposal,
        adjusted=proposal.adjusted.difference(lost),
        partial={**proposal.partial, **lost},
        derived={**proposal.derived, **{f"{node} (as used)": frozenset({node}) for node in lost}},
    )
