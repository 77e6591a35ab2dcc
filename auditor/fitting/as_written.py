"""The exposure's rows in the script's own summary: on its rows, with its weights, offsets and covariance."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from auditor.errors import CannotFit
from auditor.fitting.columns import ColumnReader
from auditor.fitting.exposure import Exposure
from auditor.fitting.follow_up import own_follow_up, survival_of
from auditor.fitting.other_likelihoods import printed_by_statsmodels
from auditor.fitting.sample import AS_WRITTEN, AnyFamily, Sample
from auditor.fitting.scales import Scales
from auditor.model.lineage import Unknown
from auditor.model.recipe import step, steps_behind
from auditor.model.spec import Column, Role, Term
from auditor.results.common import Measure
from auditor.results.numbers import AsWritten, OwnMeasure
from auditor.stats.design import DesignTerm
from auditor.stats.effect import Contrast
from auditor.stats.measures import exponentiated
from auditor.stats.printed import PrintedErrors
from auditor.stats.regression import Regression, is_binary
from auditor.stats.rows import Indices
from auditor.stats.survival import CoxModel

_USUAL_LINKS = {"gaussian": "Identity", "binomial": "Logit", "poisson": "Log"}


class OwnNumbers:
    """`shared` is the sample of the comparison, which is used again if it has just the script's rows and roles."""

    def __init__(self, shared: Sample, family: AnyFamily, scales: Scales) -> None:
        self._shared, self._scales, self._plan = shared, scales, shared.plan
        fit = self._plan.fit
        self._fit = fit.written if fit.written and fit.traits.refittable else fit
        self._family = fit.traits.family or family
        self._is_cox = fit.traits.ties is not None

    def of(self, exposure: Exposure, contrast: Contrast) -> AsWritten:
        """The script's row for one contrast. What cannot be reproduced is None."""
        if not self._is_reproduced:
            return AsWritten(None, self._shared.summary.total - self._shared.summary.gaps[AS_WRITTEN])
        blank = AsWritten(None, self._errors.rows)
        rows, position = self._rows_of(exposure.node), exposure.contrasts.index(contrast)
        if position >= len(rows) or (position and len(rows) != len(exposure.contrasts)):
            return blank
        term, column = rows[position]
        if self._is_recoded(term) or (found := self._coefficient(column)) is None:
            return blank
        value, error, margin = found
        is_flipped = self._sample.starts_at_yes(term[0]) != self.models_the_other_level
        value = -value if is_flipped else value
        interval = None if margin is None else (value - margin, value + margin)
        gap, scales = self._gap(exposure, contrast, column), self._scales
        is_ratio = self._measure not in ("difference", None)
        return replace(
            blank,
            coefficient=value,
            se=error,
            ci=interval,
            measure=self._measure,
            ratio=math.exp(min(value, 700)) if is_ratio else None,
            ratio_ci=exponentiated(interval) if is_ratio and interval else None,
            term=term[0].name,
            covariance=self._fit.covariance.kind if self._fit.covariance and interval else None,
            interacts_with=self._partners(exposure.node),
            outcome=scales.own_outcome(is_hazard=self._is_cox),
            is_of_other_level=self.models_the_other_level,
            gap=-gap if gap and is_flipped else gap,
            exposure=scales.of_contrast(exposure, contrast)
            if contrast.levels
            else scales.of_term(exposure.node, term[0]),
        )

    @cached_property
    def models_the_other_level(self) -> bool:
        """Given a formula, statsmodels' GLM takes the first of the outcome's two levels as the event."""
        target = self._plan.target
        if not (self._fit.traits.first_level_is_event and target.origin):
            return False
        return bool(target.origin.shows(step("has_levels", target.recipe))) and not self._shared.starts_at_yes(target)

    @cached_property
    def _is_reproduced(self) -> bool:
        traits = self._plan.fit.traits
        if self._plan.follow_up and not (self._is_cox or traits.family):
            return False
        if not traits.refittable or (self._plan.instruments and traits.family != "gaussian"):
            return False
        # Each library picks another of several neighbours that are equally near.
        if any(each.operation == "nearest_rows" for each in steps_behind([self._plan.target.recipe])):
            return False
        try:
            return self._model is not None
        except CannotFit:
            return False

    @cached_property
    def _sample(self) -> Sample:
        plan, shared, fit = self._plan, self._shared, self._fit
        own_rows = shared.summary.total - shared.summary.gaps[AS_WRITTEN]
        is_same = own_rows == shared.summary.rows and shared.design.has_counts == fit.traits.has_counts
        if (
            is_same
            and (plan.follow_up is None or plan.follow_up.is_own)
            and fit is plan.fit
            and len(fit.columns(Role.CLUSTERS)) < 2
        ):
            return shared
        own = replace(
            plan, fit=fit.with_role(Role.CLUSTERS), tested=(), follow_up=own_follow_up(plan) if self._is_cox else None
        )
        return Sample(own, shared.replay, [*plan.proposed, *plan.instruments], as_written=True)

    @cached_property
    def _model(self) -> Regression:
        sample = self._sample
        if self._is_cox and sample is not self._shared:
            return sample.as_proposed(survival_of(sample, own_follow_up(sample.plan)))
        return sample.as_proposed(self._family)

    @cached_property
    def _clusters(self) -> list[Indices]:
        """Each row's group in each of the script's sets of clusters. Empty if any is not known."""
        sample, columns = self._sample, self._fit.columns(Role.CLUSTERS)
        if not (self._fit.covariance and self._fit.covariance.kind == "clustered"):
            return []
        if sample.design.clusters:
            return [sample.design.by_row(lambda block: np.asarray(block.part.clusters)).astype(np.intp)]
        if any(isinstance(column.lineage, Unknown) for column in columns):
            return []
        try:
            labels = [sample.values_of(replace(ColumnReader.of(each), is_label=True)).array for each in columns]
        except CannotFit:
            return []
        return labels if all(0 <= each.min() < each.max() for each in labels) else []

    @cached_property
    def _errors(self) -> PrintedErrors:
        def terms_in(role: Role) -> list[DesignTerm]:
            columns = set(() if self._is_cox else self._fit.columns(role))
            terms = self._sample.terms((term for term in self._plan.proposed if columns.issuperset(term)), False)
            return [term for term in terms if all(factor.has_levels for factor in term.factors)]

        summary, absorbed, pruned = self._sample.summary, terms_in(Role.ABSORBED), terms_in(Role.WITHOUT_SINGLETONS)
        weightless = summary.total - summary.gaps[AS_WRITTEN] - summary.rows
        model, covariance = self._model, self._fit.covariance
        if isinstance(model, CoxModel) and covariance and covariance.orders_ties:
            model = model.with_ties_ordered()
        return PrintedErrors(model, absorbed, pruned, self._clusters, weightless)

    @cached_property
    def _by_statsmodels(self) -> dict[int, tuple[float, float | None]]:
        assert self._fit.traits.likelihood is not None
        if self.models_the_other_level:
            return {}
        return printed_by_statsmodels(self._model, self._fit.traits.likelihood, self._fit.covariance, self._clusters)

    def _coefficient(self, column: int) -> tuple[float, float | None, float | None] | None:
        """Its value, its standard error, and half the width of its interval."""
        if self._fit.traits.likelihood:
            value, error = self._by_statsmodels.get(column, (None, None))
            return None if value is None else (value, error, error and error * float(ndtri(0.975)))
        value, covariance = float(self._model.coefficients[column]), self._fit.covariance
        if covariance is None or (covariance.kind == "clustered" and not self._clusters):
            return value, None, None
        found = self._errors.of(column, covariance)
        return (value, found[0], found[0] * found[1]) if found else (value, None, None)

    @cached_property
    def _measure(self) -> OwnMeasure | None:
        if self._is_cox:
            return "hazard-ratio"
        likelihood = self._fit.traits.likelihood
        link = likelihood.link if likelihood else _USUAL_LINKS[self._model.family]
        if link == "Log":
            return "risk-ratio" if is_binary(self._sample.target.array) and not self._model.offsets else "rate-ratio"
        measures: dict[str, Measure] = {"Identity": "difference", "Logit": "odds-ratio"}
        return measures.get(link)

    def _rows_of(self, node: str) -> list[tuple[Term, int]]:
        """The columns of the terms that are made of the exposure alone, in the script's order."""
        alone = dict.fromkeys(
            term for term in self._plan.proposed if len(term) == 1 and self._plan.nodes(term) == {node}
        )
        return [
            (term, int(column))
            for term in alone
            for column in self._model.kept_of(self._sample.terms([term], intercept=False))
        ]

    def _is_recoded(self, own: Term) -> bool:
        """Under another coding of the levels, the script's coefficient is another quantity."""
        if not self._fit.intercept and self._sample.is_yes_or_no(own):
            return True
        partners = {factor for term in self._plan.proposed if self._plan.has_exposure(term) for factor in term}
        return any(each.is_recoded or (self._sample.starts_at_yes(each) and each not in own) for each in partners)

    def _products(self, node: str) -> Iterator[Term]:
        plan = self._plan
        return (term for term in plan.proposed if any(plan.involves(each, node) for each in term))

    def _partners(self, node: str) -> tuple[str, ...]:
        """What the exposure is multiplied by, in the script's own names."""
        plan, names = self._plan, list[str]()
        for factor in (factor for term in self._products(node) for factor in term):
            others = plan.nodes((factor,)) - {node}
            names += sorted(others) if plan.involves(factor, node) else [self._as_transformed(factor)]
        return tuple(dict.fromkeys(names))

    def _as_transformed(self, factor: Column) -> str:
        """A column that is centred under its own name is zero where the variable is not."""
        mapping = self._plan.resolver.of_factor(factor)
        is_changed = factor.name == mapping.node and not mapping.is_as_measured
        return f"{factor.name}, as transformed" if is_changed else factor.name

    def _gap(self, exposure: Exposure, contrast: Contrast, column: int) -> float | None:
        """How far the contrast moves the coefficient's column. None if it moves another of the exposure's too."""
        columns = [each for _, each in self._rows_of(exposure.node)]
        pure = (term for term in self._products(exposure.node) if self._plan.nodes(term) == {exposure.node})
        if any(len(term) > 1 for term in pure):
            return None
        if not exposure.is_discrete:
            return 1 if len(columns) == 1 else None
        own = next(each for each in self._sample.exposures if each.node == exposure.node)
        if [each.label for each in own.contrasts] != [each.label for each in exposure.contrasts]:
            return None
        moves = self._sample.design.moved_by(contrast.treated, contrast.baseline)
        return float(moves[column]) if np.count_nonzero(moves[columns]) == 1 and moves[column] else None
