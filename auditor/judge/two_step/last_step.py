"""The last step of an estimate with several parts, as an ordinary model of the outcome."""

from dataclasses import replace
from typing import NamedTuple

from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.row_filters import weights_count_rows
from auditor.judge.two_step.estimates import candidate
from auditor.judge.two_step.parts import (
    models_of,
    plain_model,
    response_of,
    scores_in,
    version_of,
)
from auditor.model.lineage import Filter, Lineage, Unknown
from auditor.model.spec import Column, ModelSpec, Role


class FirstStage(NamedTuple):
    """The first of two stages by hand, and the column that it gives to the second."""

    column: Column
    model: ModelSpec


class LastStep:
    """A fit, or an estimate by the script's own arithmetic, together with the models that feed it."""

    def __init__(self, fit: ModelSpec, resolver: ColumnResolver, outcome: str | None) -> None:
        self.fit, self._resolver = fit, resolver
        self.estimate = candidate(fit.summary, resolver, outcome) if fit.summary else None
        in_fit = [*(column.lineage for column in fit.used), *(condition.test for condition in fit.filters)]
        self._lineages = fit.summary.lineages if fit.summary else in_fit
        self.scores = scores_in(map(resolver.of, self._lineages), resolver)
        self.first_stage = self._instrumented()

    @property
    def has_parts(self) -> bool:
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
        weights = None if weights_count_rows(fit) else fit.weights
        weighs_arms = weights and resolver.of_factor(weights).own_nodes > resolver.exposures
        has_predictions = outcome in predicted and any(each.predictions for each in in_terms)
        return bool(predicted & resolver.exposures or has_predictions or is_matched or weighs_arms)

    @property
    def plain(self) -> ModelSpec:
        """The last step alone, as an ordinary model of the outcome."""
        fit, resolver = self.fit, self._resolver
        if self.estimate and fit.summary:
            columns = fit.summary.columns
            rows = replace(
                columns[0],
                filters=tuple(each for column in columns for each in column.filters),
                missing_when=tuple(each for column in columns for each in column.missing_when),
            )
            exposure, outcome = (self._as_node(rows, node) for node in (self.estimate.exposure, self.estimate.outcome))
            return plain_model(replace(fit, response=outcome, terms=((exposure,),), summary=None), resolver)
        if self.first_stage:
            fit = self._as_instrumental(*self.first_stage)
        elif fit.weights and self._forms_weights(fit.weights):
            fit = fit.with_role(Role.WEIGHTS)
        return plain_model(fit, resolver)

    @property
    def filters(self) -> list[Filter]:
        """The conditions on the rows of the last step."""
        summary = self.fit.summary
        return [each for column in summary.columns for each in column.filters] if summary else self.fit.filters

    @property
    def values(self) -> list[Lineage]:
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

    def _instrumented(self) -> FirstStage | None:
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
                return FirstStage(column, models[0])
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
