"""The proposed model beside the recommended one, on the same rows."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from auditor.data.replay import Replay
from auditor.errors import CannotFit
from auditor.fitting.plan import Plan
from auditor.fitting.sample import AS_WRITTEN, Sample
from auditor.graph.dag import Nodes
from auditor.model.recipe import step, steps_behind
from auditor.model.spec import Role
from auditor.names import listed
from auditor.records import record
from auditor.results.numbers import AsWritten, Bias, Comparison, Covariate, Estimate, FitResult
from auditor.stats.bias import split_bias
from auditor.stats.covariates import WaldTest, wald_tests
from auditor.stats.design import INTERCEPT, Block, DesignTerm, variables_of
from auditor.stats.effect import Contrast, EffectEstimate, average_effects
from auditor.stats.families import Family
from auditor.stats.instrumented import InstrumentedRegression
from auditor.stats.regression import Regression, is_binary
from auditor.stats.rows import EXPOSURE, OUTCOME, Floats
from auditor.stats.uncertainty import Sampling, standard_errors

_FEW_CLUSTERS = 30
_MODEL_NAMES = {
    "gaussian": "a linear regression",
    "binomial": "a logistic regression",
    "poisson": "a Poisson regression",
}


@record
class Fitted:
    """A regression, with the rows that it was fitted on."""

    sample: Sample
    model: Regression

    @property
    def contrasts(self) -> list[Contrast]:
        """Those of every exposure, in order."""
        return [contrast for exposure in self.sample.exposures for contrast in exposure.contrasts]


class Fits:
    """The proposed and the recommended regression of one plan."""

    def __init__(self, plan: Plan, replay: Replay, family: Family | None, after_exposure: Nodes) -> None:
        self.plan, self.replay, self.after_exposure = plan, replay, after_exposure
        self.notes: list[str] = []
        self.recommended_effects: list[EffectEstimate] = []
        terms = [*plan.proposed, *(plan.recommended or []), *plan.instruments]
        self.sample = sample = Sample(plan, replay, terms, at_once=bool(plan.dropped_filters))
        self.family: Family = "gaussian" if plan.instruments else sample.family(family or plan.fit.traits.family)
        self.proposed = Fitted(sample, sample.as_proposed(self.family))
        self.on_same_rows = self.recommended = None
        if plan.recommended is not None:
            self.on_same_rows = self.recommended = Fitted(sample, self._regress(sample.terms(plan.recommended)))
            if plan.dropped_filters:
                unfiltered = Sample(*plan.without_biasing_filters(replay), plan.recommended, at_once=True)
                self.recommended = Fitted(unfiltered, unfiltered.regress(unfiltered.design.terms, self.family))

    def _regress(self, terms: list[DesignTerm]) -> Regression:
        return self.sample.regress(terms, self.family)

    @cached_property
    def union(self) -> Regression:
        """The regression on the terms of both."""
        return self._regress(self.sample.design.terms if self.recommended else list(self.proposed.model.terms))

    def result(self) -> FitResult:
        """Both estimates and their difference, for each contrast."""
        plan, summary, target = self.plan, self.sample.summary, self.sample.target
        comparisons = tuple(
            self._compare(position, contrast) for position, contrast in enumerate(self.proposed.contrasts)
        )
        covariates = {} if plan.instruments else self._covariates()
        self._note_problems()
        is_own = plan.fit.traits.refittable and plan.fit.traits.family in (None, self.family)
        name = "two-stage least squares" if plan.instruments else _MODEL_NAMES[self.family]
        return FitResult(
            n=summary.rows,
            source=plan.source,
            family=self.family,
            scale=f"{plan.scale} = {target.levels[1]}" if target.levels else plan.scale,
            stand_in=None if is_own else f"{name} stands in for {plan.fit.estimator}",
            as_written=self._as_written(),
            proposed=comparisons[0].proposed,
            recommended=comparisons[0].recommended,
            bias=comparisons[0].bias,
            contrasts=comparisons,
            covariates=covariates,
            rows_dropped=summary.total - summary.rows,
            missing=dict(
                sorted((str(name), int(rows)) for name, rows in summary.gaps.items() if name is not AS_WRITTEN)
            ),
            clusters=self.sample.sampling.clusters,
            notes=tuple(dict.fromkeys(self.notes)),
            bic_threshold=float(np.sqrt(np.log(summary.rows))),
            is_probability=is_binary(target.array),
            is_outcome_as_measured=plan.resolver.of_factor(plan.target).is_as_measured,
        )

    def _compare(self, position: int, contrast: Contrast) -> Comparison:
        design, rank = self.sample.design, self.union.rank
        if self.recommended is None or self.on_same_rows is None:
            (alone,) = average_effects([self.proposed.model], contrast)
            return Comparison(contrast.exposure, contrast.label, estimate_of(alone), None, None, contrast.kind)
        proposed, recommended = average_effects([self.proposed.model, self.on_same_rows.model], contrast)
        parts = split_bias(proposed, recommended, self.union, contrast)

        def differences(block: Block) -> Floats:
            return proposed.influence(block) - recommended.influence(block)

        own = [(effect.influence, effect.model.rank) for effect in (proposed, recommended)]
        proposed_error, recommended_error, error = standard_errors(design, [*own, (differences, rank)])
        chosen, summary = recommended, estimate_of(recommended, recommended_error)
        if self.recommended is not self.on_same_rows:
            chosen, error = self._without_filters(self.recommended, position, proposed)
            summary = estimate_of(chosen)
            parts[" and ".join(self.plan.dropped_filters)] = recommended.estimate - chosen.estimate
        self.recommended_effects.append(chosen)
        difference = proposed.estimate - chosen.estimate
        bias = Bias(difference, error, self.recommended.sample.sampling.interval(difference, error, rank), parts)
        return Comparison(
            contrast.exposure, contrast.label, estimate_of(proposed, proposed_error), summary, bias, contrast.kind
        )

    def _without_filters(self, wider: Fitted, position: int, proposed: EffectEstimate) -> tuple[EffectEstimate, float]:
        """The effect on the wider rows, and the standard error of its difference from the proposed one."""
        if [each.label for each in wider.contrasts] != [each.label for each in self.proposed.contrasts]:
            exposure = self.proposed.contrasts[position].exposure
            raise CannotFit(f"without the filter, {exposure} has other levels, so the effects do not compare.")
        (effect,) = average_effects([wider.model], wider.contrasts[position])
        padded = _padded(self.sample.design.by_row(proposed.influence), self.sample, wider.sample)
        influence = padded - wider.sample.design.by_row(effect.influence)
        return effect, wider.sample.sampling.standard_error(influence, wider.sample.part.clusters, self.union.rank)

    def _as_written(self) -> AsWritten:
        plan, sample, model = self.plan, self.sample, self.proposed.model
        rows = int(sample.summary.total - sample.summary.gaps[AS_WRITTEN])
        if not plan.fit.traits.refittable or (plan.instruments and plan.fit.traits.family != "gaussian"):
            return AsWritten(None, rows)
        # Each library picks another of several neighbours that are equally near.
        if any(each.operation == "nearest_rows" for each in steps_behind([plan.target.recipe])):
            return AsWritten(None, rows)
        family = plan.fit.traits.family or self.family
        if rows != sample.summary.rows or family != self.family:
            alone_plan = replace(plan, fit=plan.fit.with_role(Role.CLUSTERS), tested=())
            sample = Sample(alone_plan, self.replay, [*plan.proposed, *plan.instruments])
            model = sample.as_proposed(family)
        rows -= sample.singletons()
        alone = [term for term in plan.proposed if len(term) == 1 and plan.nodes(term) == {plan.exposures[0]}]
        kept = model.kept_of(sample.terms(alone[:1], intercept=False))
        partners = {factor for term in plan.proposed if plan.has_exposure(term) for factor in term}
        # Under another coding of the levels, the script's coefficient is another quantity.
        if not len(kept) or any(
            each.is_recoded or (sample.starts_at_yes(each) and each not in alone[0]) for each in partners
        ):
            return AsWritten(None, rows)
        is_flipped = sample.starts_at_yes(alone[0][0]) != self._models_the_other_level
        return AsWritten(float(model.coefficients[kept[0]]) * (-1 if is_flipped else 1), rows)

    @cached_property
    def _models_the_other_level(self) -> bool:
        """Given a formula, statsmodels' GLM takes the first of the outcome's two levels as the event."""
        fit, values = self.plan.fit, self.plan.target
        if not (fit.traits.first_level_is_event and values.origin):
            return False
        return bool(values.origin.shows(step("has_levels", values.recipe))) and not self.sample.starts_at_yes(
            self.plan.target
        )

    def _covariates(self) -> dict[str, Covariate]:
        """The exposure's descendants are left out of the others' regressions: a collider would make every
        instrument look like a confounder."""
        terms = self.sample.design.terms
        variables = variables_of(terms)
        earlier = [term for term in terms if term.variables.isdisjoint(self.after_exposure)]
        requests: list[tuple[Regression, Nodes]] = []
        for chosen, names in ((earlier, variables - self.after_exposure), (terms, variables & self.after_exposure)):
            for which, fit in (("outcome", self._regress), ("exposure", self.sample.exposure_model)) if names else ():
                try:
                    requests.append((fit(chosen), names))
                except CannotFit:
                    self.notes.append(f"The {which} model has no t-statistics: some terms predict some rows perfectly.")
        found: dict[tuple[str, str], WaldTest] = {}
        with suppress(np.linalg.LinAlgError):
            for (model, _), tests in zip(requests, wald_tests(requests), strict=True):
                found |= {(model.response, name): test for name, test in tests.items()}
        if classical := sorted({name for (_, name), each in found.items() if each.classical}):
            self.notes.append(f"The test of {listed(classical)} is the classical one: some levels have too few rows.")
        return {name: _covariate(found.get((OUTCOME, name)), found.get((EXPOSURE, name))) for name in sorted(variables)}

    def _note_problems(self) -> None:
        plan, sampling = self.plan, self.sample.sampling
        for fitted in filter(None, (self.proposed, self.recommended)):
            terms_kept = fitted.model.kept_of
            idle = [term.label for term in fitted.model.terms if term is not INTERCEPT and not len(terms_kept([term]))]
            if idle:
                self.notes.append(f"Dropped as constant or collinear: {listed(idle)}.")
        if self.recommended and (recoded := sorted(plan.available.as_levels)):
            terms = listed([f"C({node})" for node in recoded])
            self.notes.append(f"The recommended model has {terms}, a term for each level: one slope would not do.")
        if isinstance(model := self.proposed.model, InstrumentedRegression):
            self.notes.append(
                f"The first stage has F = {model.strength:,.1f}. --methods iv uses the DAG's own instruments."
            )
        if self._models_the_other_level:
            self.notes.append(
                f"The script's glm takes the first level of {plan.target.name} as the event, so its own coefficients "
                "have the opposite sign. Code the outcome as 0 and 1."
            )
        if len(ways := plan.fit.columns(Role.CLUSTERS)) > 1:
            names = [each.name for each in ways]
            self.notes.append(f"The script clusters by {listed(names)}. These intervals allow for {names[0]} alone.")
        if sampling.clusters is not None and sampling.clusters < _FEW_CLUSTERS:
            self.notes.append(f"With only {sampling.clusters} clusters, the intervals may be too narrow.")
        if plan.dropped_filters:
            fitted_or_not = "is fitted" if self.recommended else "cannot be replayed"
            self.notes.append(f"The recommended model {fitted_or_not} without {listed(plan.dropped_filters)}.")


def estimate_of(effect: EffectEstimate, error: float | None = None) -> Estimate:
    """An effect with its interval. The standard error is computed unless it is given."""
    model = effect.model
    if error is None:
        (error,) = standard_errors(model.design, [(effect.influence, model.rank)])
    interval = Sampling.of(model.design).interval(effect.estimate, error, model.rank)
    return Estimate(effect.estimate, error, interval, model.r2, model.bic, model.design.rows)


def _covariate(outcome: WaldTest | None, exposure: WaldTest | None) -> Covariate:
    columns = max((each.columns for each in (outcome, exposure) if each), default=1)
    walds = [each.wald if each and each.columns > 1 else None for each in (outcome, exposure)]
    return Covariate(outcome.t if outcome else None, exposure.t if exposure else None, columns, *walds)


def _padded(influence: Floats, own: Sample, wider: Sample) -> Floats:
    """Shares of the error laid over the rows of a wider sample, with zeros where the filter dropped a row."""
    *_, loaded = own.plan.target.history(False)
    own_rows, wider_rows = own.places_in(loaded), wider.places_in(loaded)
    order = np.argsort(wider_rows, kind="stable")
    places = order[np.minimum(np.searchsorted(wider_rows[order], own_rows), len(order) - 1)]
    if (wider_rows[places] != own_rows).any():
        raise CannotFit("the rows with and without the filter cannot be matched.")
    return np.bincount(places, influence, minlength=len(wider_rows)).astype(np.float64)
