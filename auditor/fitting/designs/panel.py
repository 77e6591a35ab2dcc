"""What a panel's rows say of a difference in differences: who changes, earlier trends, and staggered adoption."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from auditor.errors import CannotFit
from auditor.figures import decimals_for, figure
from auditor.fitting.designs.design_checks import DesignChecks
from auditor.fitting.event_study import event_times_of, led_by_adoption, plot_of_contrasts
from auditor.fitting.panel_data import PanelData
from auditor.fitting.plan import plan_for
from auditor.judge.designs.panel import Panel
from auditor.model.spec import Term
from auditor.results import ModelResult
from auditor.results.common import Estimand
from auditor.results.design import Alternative, DesignCheck, DesignPlot, Point, Series
from auditor.results.numbers import FitResult
from auditor.rules import design_contradicted, staggered_adoption
from auditor.rules.rule import Rule
from auditor.stats.adoption import FEWEST_ADOPTERS, Adoption, Estimated

MAX_EVENT_TIMES = 12
_Check = tuple[DesignCheck, Rule, str]


class PanelChecks(DesignChecks):
    """They need both keys marked, and are for a fit that compares each unit with itself."""

    @cached_property
    def _data(self) -> PanelData | CannotFit:
        judgement = self.judgement
        try:
            plan = plan_for(judgement, judgement.available.resolver)
            data = PanelData(plan, self.replay, frozenset(judgement.result.recommended))
            return data if data.rows.unit_count > 1 else CannotFit("there is only one unit")
        except CannotFit as problem:
            return problem

    @cached_property
    def _compares_within_units(self) -> bool:
        design = self.judgement.design
        assert isinstance(design, Panel)
        return design.has_unit_effects or design.resolver.dag.unit in self.judgement.result.recommended

    @cached_property
    def _event_times(self) -> Mapping[str, float]:
        return event_times_of(self.judgement, self.replay)

    @property
    def estimand(self) -> Estimand | None:
        # An event study has a contrast for each period, and so no two arms to choose between.
        resolver, fit = self.judgement.design.resolver, self.judgement.binding.fit
        own = [each for each in map(resolver.of_factor, fit.factors) if each.node in resolver.exposures]
        has_two_arms = len(own) == 1 and not own[0].is_event_time
        return "att" if has_two_arms and self._is_of_the_exposed else None

    @property
    def _is_of_the_exposed(self) -> bool:
        return self._compares_within_units and isinstance(self._data, PanelData) and self._data.rows.stays_on

    def added_to(self, result: ModelResult) -> ModelResult:
        fit = result.fit
        if fit is None:
            return result
        if self._event_times:
            fit = led_by_adoption(fit, self._event_times)
            # Without products, each contrast is the same whichever rows it is averaged over.
            is_constant = not any(
                len(term) > 1 for term in self.judgement.binding.fit.terms if self._has_exposure(term)
            )
            fit = replace(fit, estimand="att") if is_constant and self._is_of_the_exposed else fit
            result = replace(result, fit=fit, plot=plot_of_contrasts(fit, self._event_times))
        if not self._compares_within_units:
            return result
        if isinstance(data := self._data, CannotFit):
            return self.with_checks(result, [_not_tested(data)])
        result = replace(result, checks=(self._changes(data),))
        try:
            adoption = data.adoption
        except CannotFit as problem:
            return self.with_checks(result, [_not_tested(problem)])
        if fit.family != "gaussian":
            return self.with_checks(result, [_not_tested(CannotFit("the test is for a linear model"))])
        staggered = list(self._staggered(adoption, fit))
        result = self.with_checks(result, [_earlier_trends(adoption), *staggered])
        with suppress(CannotFit):
            if adoption.cluster_count >= FEWEST_ADOPTERS:
                result = replace(result, plot=result.plot or _plot_of_imputation(adoption, fit.scale))
            # Where earlier trends differ, the imputation is no better.
            failed = [check.name for check in result.checks if check.passed is False]
            if failed == ["staggered-adoption"] and self._do_both_effects_suffice:
                title = "The mean effect on the exposed rows, by imputation"
                result = replace(result, alternative=Alternative(title, *adoption.imputation))
        return result

    @property
    def _do_both_effects_suffice(self) -> bool:
        judgement, dag = self.judgement, self.judgement.question.dag
        return judgement.within_rows.holds({*judgement.result.recommended, *filter(None, (dag.unit, dag.time))})

    def _has_exposure(self, term: Term) -> bool:
        resolver = self.judgement.design.resolver
        return any(resolver.of_factor(each).nodes & resolver.exposures for each in term)

    def _changes(self, data: PanelData) -> DesignCheck:
        rows, exposure = data.rows, self.judgement.binding.exposures[0]
        message = f"{exposure} changes within {rows.changing_units:,} of {rows.unit_count:,} units."
        if rows.changing_units < FEWEST_ADOPTERS:
            message += " With so few, any interval is too narrow if whole units have shocks of their own."
        return DesignCheck("changing-units", None, message)

    def _staggered(self, adoption: Adoption, fit: FitResult) -> Iterator[_Check]:
        # An estimator that is no plain regression, such as did2s, may be made for this case.
        if adoption.rows.dates < 2 or not self.judgement.binding.fit.traits.linear:
            return
        dates, share = f"Units adopt at {adoption.rows.dates} different dates", adoption.negative_share
        weights = f"{share:.0%} of the exposed rows" if share >= 0.005 else "a few exposed rows"
        weights = f"two-way effects give {weights if share else 'no exposed row'} a negative weight"
        own = fit.recommended if fit.recommended and self.judgement.result.verdict != "valid" else fit.proposed
        is_distorted, figures = share > 0, ""
        with suppress(CannotFit):
            imputed = adoption.imputation
            decimals = decimals_for(imputed.se)
            estimate, low, high = (figure(each, decimals) for each in (imputed.estimate, *imputed.ci))
            figures = f" By imputation the mean effect on the exposed is {estimate} ({low} to {high})"
            if self._event_times:
                figures += ", and each coefficient of an event study mixes cohorts."
            else:
                figures += f", against the two-way {figure(own.estimate, decimals)}."
                is_distorted |= not own.ci[0] <= imputed.estimate <= own.ci[1]
        check = DesignCheck("staggered-adoption", not is_distorted, f"{dates}, and {weights}.{figures}")
        yield check, staggered_adoption.RULE, "report the estimate of --methods did"


def _earlier_trends(adoption: Adoption) -> _Check:
    try:
        p, leads = adoption.earlier_trends
    except CannotFit as problem:
        return _not_tested(problem)
    periods = f"the last {len(leads)} periods" if len(leads) > 1 else "the last period"
    passed = p >= design_contradicted.LEVEL
    message = (
        f"Earlier trends are not seen to differ in {periods} before adoption (p = {p:.2g}), which proves nothing."
        if passed
        else f"The adopters were already moving apart from the others in {periods} before adoption (p = {p:.1g})."
    )
    fix = "find what sets their trend apart and adjust for it, or compare them with other units"
    return DesignCheck("earlier-trends", passed, message, p), design_contradicted.RULE, fix


def _not_tested(problem: CannotFit) -> _Check:
    message = f"Earlier trends were not tested: {problem.message.rstrip('.')}."
    return DesignCheck("earlier-trends", None, message), design_contradicted.RULE, ""


def _plot_of_imputation(adoption: Adoption, outcome: str) -> DesignPlot:
    leads: Mapping[int, Estimated] = {}
    with suppress(CannotFit):
        leads = adoption.earlier_trends.leads
    by_time = {**leads, **adoption.by_event_time(MAX_EVENT_TIMES)}
    points = tuple(Point(time, each.estimate, each.ci) for time, each in by_time.items())
    caption = (
        "From adoption on, each point is the exposed rows' mean gap from what the unexposed rows predict. Before it, "
        "each is the adopters' gap in that period, which parallel trends would put at zero. Bars are 95% intervals."
    )
    series = (Series("by imputation, with the recommended controls", points),)
    return DesignPlot("Before and after adoption", caption, "Periods since adoption", f"Gap in {outcome}", series, -0.5)


CHECKS = PanelChecks
