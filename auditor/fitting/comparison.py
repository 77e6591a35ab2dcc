"""The proposed model beside the recommended one, on the same rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from auditor.data.replay import Replay
from auditor.errors import CannotFit
from auditor.fitting.aim import estimand_for, group_for, measure_for
from auditor.fitting.estimates import estimate_of, scales_of, smaller_arm, with_errors
from auditor.fitting.follow_up import survival_of
from auditor.fitting.plan import Plan
from auditor.fitting.sample import AnyFamily, Sample
from auditor.fitting.scales import Scales
from auditor.model.spec import Term
from auditor.records import record
from auditor.results.common import Measure
from auditor.results.numbers import FOR_PRECISION, Bias, Comparison, Estimate
from auditor.stats.bias import split_bias
from auditor.stats.design import DesignTerm, variables_of
from auditor.stats.effect import Contrast, Group, average_effects
from auditor.stats.families import Family
from auditor.stats.measures import exponentiated
from auditor.stats.regression import Regression
from auditor.stats.rows import Floats
from auditor.stats.standardised import Standardised, standardise
from auditor.stats.uncertainty import standard_errors

Within = Callable[[Sample, Group], Group]
"""Narrows a sample's rows to a subgroup."""


@record
class Fitted:
    """A regression, with the rows that it was fitted on."""

    sample: Sample
    model: Regression

    @property
    def contrasts(self) -> list[Contrast]:
        """Those of every exposure, in order."""
        return [contrast for exposure in self.sample.exposures for contrast in exposure.contrasts]


@record
class Compared:
    """One contrast's figures, with the effects behind them."""

    figures: Comparison
    proposed: Standardised
    recommended: Standardised | None


class Fits:
    """The proposed and the recommended regression of one plan. Its samples also read the `further` terms."""

    def __init__(self, plan: Plan, replay: Replay, family: Family | None, further: Sequence[Term] = ()) -> None:
        self.plan = plan
        terms = [*plan.proposed, *(plan.recommended or []), *plan.instruments, *further]
        self.sample = sample = Sample(plan, replay, terms, at_once=bool(plan.dropped_filters))
        self.survival = survival_of(sample, plan.follow_up) if plan.follow_up else None
        self.family: AnyFamily = self.survival or (
            "gaussian" if plan.instruments else sample.family(family or plan.fit.traits.family)
        )
        self.measure, self.estimand = measure_for(sample, self.family), estimand_for(sample)
        self.scales = Scales(sample)
        self.proposed = Fitted(sample, sample.as_proposed(self.family))
        self.on_same_rows = self.recommended = None
        if plan.recommended is not None:
            self.on_same_rows = self.recommended = self._recommended_on(sample)
            if plan.dropped_filters:
                terms = [*plan.recommended, *further]
                self.recommended = self._recommended_on(
                    Sample(*plan.without_biasing_filters(replay), terms, at_once=True)
                )

    def _recommended_on(self, sample: Sample) -> Fitted:
        family, follow_up = self.family, self.plan.follow_up
        if self.survival and follow_up and sample is not self.sample:
            family = survival_of(sample, replace(follow_up, horizon=self.survival.horizon))
        return Fitted(sample, sample.as_recommended(sample.terms(self.plan.recommended or ()), family))

    def regress(self, terms: Sequence[DesignTerm]) -> Regression:
        """Another model of the outcome on the shared rows."""
        return self.sample.as_recommended(terms, self.family)

    @cached_property
    def union(self) -> Regression:
        """The regression on the terms of both."""
        return self.regress(self.sample.terms([*self.plan.proposed, *(self.plan.recommended or ())]))

    @property
    def has_constant_effect(self) -> bool:
        """Whether the proposed model gives every row the same difference."""
        return self.family == "gaussian" and not any(
            term.has_exposure and term.variables for term in self.proposed.model.terms
        )

    def compare(self, within: Within = lambda sample, group: group) -> list[Compared]:
        """Both estimates and their difference, for each contrast."""
        pairs = [(exposure, contrast) for exposure in self.sample.exposures for contrast in exposure.contrasts]
        found = []
        for position, (exposure, contrast) in enumerate(pairs):
            models = [each.model for each in (self.proposed, self.on_same_rows) if each]
            proposed, *others = standardise(models, contrast, self._group(self.sample, within))
            recoding = self.scales.of_contrast(exposure, contrast)
            if not (exposure.is_discrete or self.plan.dropped_filters):
                recoding = self.scales.of_sole_term(exposure.node, proposed.effect) or recoding
            if not others:
                alone = Comparison(
                    exposure.node, contrast.label, estimate_of(proposed, self.measure), None, None, recoding
                )
                found.append(Compared(alone, proposed, None))
                continue
            chosen = others[0] if self.recommended is self.on_same_rows else self._without_filters(position, within)
            figures = self._figures(proposed, others[0], chosen)
            found.append(Compared(Comparison(exposure.node, contrast.label, *figures, recoding), proposed, chosen))
        return found

    def _group(self, sample: Sample, within: Within) -> Group:
        return within(sample, group_for(sample, self.estimand))

    def _figures(
        self, proposed: Standardised, on_same_rows: Standardised, chosen: Standardised
    ) -> tuple[Estimate, Estimate, Bias]:
        assert self.recommended is not None
        measure, rank, scales = self.measure, self.union.rank, scales_of(self.measure)
        gaps = [proposed.on_scale(scale) - chosen.on_scale(scale) for scale in scales]
        parts, changes = self._split(proposed, on_same_rows)
        if chosen is on_same_rows:
            own = [(each.on_scale(scale).influence, each.model.rank) for each in (proposed, chosen) for scale in scales]
            errors = standard_errors(self.sample.design, [*own, *((gap.influence, rank) for gap in gaps)])
            first, second, errors = (
                errors[start : start + len(scales)] for start in range(0, len(errors), len(scales))
            )
            estimates = with_errors(proposed, measure, first), with_errors(chosen, measure, second)
            if smaller_arm(proposed) is not None:
                # Neither model's residuals show a small arm's noise, so take the gap between their variances too.
                floors = ([each.on_scale(scale).classical_error for each in (proposed, chosen)] for scale in scales)
                errors = [max(error, abs(a**2 - b**2) ** 0.5) for error, (a, b) in zip(errors, floors, strict=True)]
        else:
            errors = [self._error_across_rows(proposed, chosen, scale) for scale in scales]
            estimates = estimate_of(proposed, measure), estimate_of(chosen, measure)
            by_filters = {
                " and ".join(self.plan.dropped_filters): on_same_rows.effect.estimate - chosen.effect.estimate
            }
            parts, changes = parts | by_filters, changes | by_filters
        sampling = self.recommended.sample.sampling
        intervals = [sampling.interval(gap.estimate, error, rank) for gap, error in zip(gaps, errors, strict=True)]
        bias = Bias(gaps[0].estimate, errors[0], intervals[0], parts, changes)
        if len(scales) > 1:
            bias = replace(bias, ratio=math.exp(gaps[1].estimate), ratio_ci=exponentiated(intervals[1]))
        return *estimates, bias

    def _split(self, proposed: Standardised, recommended: Standardised) -> tuple[dict[str, float], dict[str, float]]:
        """The difference by variable; and by the fix's changes, on the way through a model that has only those."""
        first, last, contrast = proposed.effect, recommended.effect, proposed.contrast
        parts, idle = split_bias(first, last, self.union, contrast, self.regress), self.plan.for_precision
        if idle.isdisjoint(parts):
            return parts, parts
        allowed = variables_of(last.model.terms) ^ idle
        terms = [term for term in last.model.terms if term.variables <= allowed]
        terms += [term for term in first.model.terms if term.variables <= allowed and term.variables & idle]
        (repaired,) = average_effects([self.regress(terms)], contrast, first.average.group)
        union = self.regress([*first.model.terms, *first.model.offsets, *terms])
        changes = split_bias(first, repaired, union, contrast, self.regress)
        return parts, changes | {FOR_PRECISION: repaired.estimate - last.estimate}

    def _without_filters(self, position: int, within: Within) -> Standardised:
        """The recommended model's effect on the wider rows."""
        wider = self.recommended
        assert wider is not None
        if [each.label for each in wider.contrasts] != [each.label for each in self.proposed.contrasts]:
            exposure = self.proposed.contrasts[position].exposure
            raise CannotFit(f"without the filter, {exposure} has other levels, so the effects do not compare.")
        return standardise([wider.model], wider.contrasts[position], self._group(wider.sample, within))[0]

    def _error_across_rows(self, proposed: Standardised, chosen: Standardised, scale: Measure) -> float:
        assert self.recommended is not None
        wider = self.recommended.sample
        padded = _padded(self.sample.design.by_row(proposed.on_scale(scale).influence), self.sample, wider)
        influence = padded - wider.design.by_row(chosen.on_scale(scale).influence)
        if wider.design.has_counts and wider.part.clusters is None:
            influence = influence / np.sqrt(np.asarray(wider.part.weights))
        return wider.sampling.standard_error(influence, wider.part.clusters, self.union.rank)


def _padded(influence: Floats, own: Sample, wider: Sample) -> Floats:
    """Shares of the error laid over the rows of a wider sample, with zeros where the filter dropped a row."""
    *_, loaded = own.plan.target.history(False)
    own_rows, wider_rows = own.places_in(loaded), wider.places_in(loaded)
    order = np.argsort(wider_rows, kind="stable")
    places = order[np.minimum(np.searchsorted(wider_rows[order], own_rows), len(order) - 1)]
    if (wider_rows[places] != own_rows).any():
        raise CannotFit("the rows with and without the filter cannot be matched.")
    return np.bincount(places, influence, minlength=len(wider_rows)).astype(np.float64)
