"""The proposed model beside the recommended one, on the same rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.errors import CannotFit
from auditor.estimate.bias import split_bias
from auditor.estimate.covariates import Loudness, loudness
from auditor.estimate.design import INTERCEPT, Floats, Term
from auditor.estimate.effect import Contrast, Effect, average_effect
from auditor.estimate.regression import Family, Regression, regress
from auditor.fitting.plan import Plan
from auditor.fitting.sample import Sample
from auditor.graph.dag import Nodes
from auditor.names import listed
from auditor.readers.model.replay import Replay
from auditor.results import AsWritten, Bias, Comparison, Covariate, Estimate, FitResult

_FEW_CLUSTERS = 30
_MODEL_NAMES = {
    "gaussian": "a linear regression",
    "binomial": "a logistic regression",
    "poisson": "a Poisson regression",
}


@dataclass(frozen=True, eq=False)
class Fitted:
    sample: Sample
    model: Regression

    def effect(self, contrast: Contrast) -> Effect:
        return average_effect(self.model, contrast)

    @property
    def contrasts(self) -> list[Contrast]:
        return [contrast for exposure in self.sample.exposures for contrast in exposure.contrasts]

    def summary(self, effect: Effect) -> Estimate:
        sampling, model = self.sample.sampling, self.model
        error = sampling.standard_error(effect.shares, model.rank)
        interval = sampling.interval(effect.estimate, error, model.rank)
        return Estimate(effect.estimate, error, interval, model.r2, model.bic, sampling.rows)


class Fits:
    def __init__(self, plan: Plan, replay: Replay, family: Family | None, after_exposure: Nodes) -> None:
        self.plan, self.replay, self.after_exposure = plan, replay, after_exposure
        self.notes: list[str] = []
        self.sample = sample = Sample(plan, replay, [*plan.proposed, *(plan.recommended or [])])
        self.family = sample.family(family or plan.fit.family)
        self._known: dict[frozenset[object], Regression] = {}
        self.proposed = Fitted(sample, self._regress(sample.terms(plan.proposed, sample.has_own_intercept)))
        self.on_same_rows = self.recommended = None
        if plan.recommended is not None:
            self.on_same_rows = self.recommended = Fitted(sample, self._regress(sample.terms(plan.recommended)))
            if plan.dropped_filters:
                bypassed = replay.changed(plan.bypass or {})
                used = (plan.target, *(factor for term in plan.recommended for factor in term))
                if plan.bypass and not any(bypassed.is_changed(factor.values.recipe) for factor in used):
                    raise CannotFit(f"the run gave only the rows that pass {listed(plan.dropped_filters)}.")
                unfiltered = Sample(plan, bypassed, plan.recommended, not plan.drops_weights)
                model = regress(unfiltered.design, unfiltered.design.terms, unfiltered.response, self.family)
                self.recommended = Fitted(unfiltered, model)

    def _regress(self, terms: list[Term]) -> Regression:
        key = frozenset(terms)
        if key not in self._known:
            self._known[key] = regress(self.sample.design, terms, self.sample.response, self.family)
        return self._known[key]

    @cached_property
    def union(self) -> Regression:
        return self._regress(self.sample.design.terms if self.recommended else list(self.proposed.model.terms))

    def result(self, source: str) -> FitResult:
        plan, sample, columns = self.plan, self.sample, self.sample.columns
        comparisons = tuple(
            self._compare(position, contrast) for position, contrast in enumerate(self.proposed.contrasts)
        )
        covariates = self._covariates()
        self._note_problems()
        is_own = plan.fit.refittable and plan.fit.family in (None, self.family)
        target = columns.values[plan.target]
        return FitResult(
            n=columns.rows,
            source=source,
            family=self.family,
            scale=f"{plan.scale} = {target.levels[1]}" if target.levels else plan.scale,
            stand_in=None if is_own else f"{_MODEL_NAMES[self.family]} stands in for {plan.fit.estimator}",
            as_written=self._as_written(),
            proposed=comparisons[0].proposed,
            recommended=comparisons[0].recommended,
            bias=comparisons[0].bias,
            contrasts=comparisons,
            covariates=covariates,
            rows_dropped=columns.total - columns.rows,
            missing=self._missing(),
            clusters=None if sample.sampling.clusters is None else sample.sampling.groups,
            notes=tuple(dict.fromkeys(self.notes)),
            bic_threshold=float(np.sqrt(np.log(columns.rows))),
            is_probability=bool(np.isin(sample.response, (0, 1)).all()),
            is_outcome_as_measured=plan.interpreter.of_factor(plan.target).is_as_measured,
        )

    def _missing(self) -> dict[str, int]:
        rows: dict[str, Floats] = {}
        for factor, missing in self.sample.columns.missing.items():
            name = self.plan.interpreter.of_factor(factor).node or factor.name
            rows[name] = np.maximum(rows.get(name, 0), missing)
        return {name: int(rows[name].sum()) for name in sorted(rows)}

    def _compare(self, position: int, contrast: Contrast) -> Comparison:
        proposed = self.proposed.effect(contrast)
        summary = self.proposed.summary(proposed)
        if self.recommended is None or self.on_same_rows is None:
            return Comparison(contrast.exposure, contrast.label, summary, None, None)
        recommended = proposed if self.on_same_rows.model is proposed.model else self.on_same_rows.effect(contrast)
        parts = split_bias(proposed, recommended, self.union, contrast)
        sampling, shares = self.sample.sampling, proposed.shares - recommended.shares
        if self.recommended is not self.on_same_rows:
            if [each.label for each in self.recommended.contrasts] != [each.label for each in self.proposed.contrasts]:
                raise CannotFit(
                    f"without the filter, {contrast.exposure} has other levels, so the effects do not compare."
                )
            filtered, recommended = recommended, self.recommended.effect(self.recommended.contrasts[position])
            parts[" and ".join(self.plan.dropped_filters)] = filtered.estimate - recommended.estimate
            sampling = self.recommended.sample.sampling
            shares = _padded(proposed.shares, self.sample, self.recommended.sample) - recommended.shares
        difference = proposed.estimate - recommended.estimate
        error = sampling.standard_error(shares, self.union.rank)
        bias = Bias(difference, error, sampling.interval(difference, error, self.union.rank), parts)
        return Comparison(contrast.exposure, contrast.label, summary, self.recommended.summary(recommended), bias)

    def _as_written(self) -> AsWritten:
        plan, sample, model = self.plan, self.sample, self.proposed.model
        own = {plan.target, plan.fit.weights, *(factor for term in plan.proposed for factor in term)}
        own_gaps = [missing for factor, missing in sample.columns.missing.items() if factor in own]
        rows = sample.columns.total - int(np.any(own_gaps, axis=0).sum())
        if not plan.fit.refittable:
            return AsWritten(None, rows)
        family = plan.fit.family or self.family
        if rows != sample.columns.rows or family != self.family:
            sample = Sample(plan, self.replay, plan.proposed, clustered=False)
            model = regress(
                sample.design, sample.terms(plan.proposed, sample.has_own_intercept), sample.response, family
            )
        alone = [term for term in plan.proposed if len(term) == 1 and plan.nodes(term) == {plan.exposures[0]}]
        kept = model.kept_of(sample.terms(alone[:1], intercept=False))
        return AsWritten(float(model.coefficients[kept[0]]) if len(kept) else None, rows)

    def _covariates(self) -> dict[str, Covariate]:
        """The exposure's descendants are left out of the others' regressions: a collider would make every
        instrument look like a confounder."""
        terms = self.sample.design.terms
        variables = frozenset[str]().union(*(term.variables for term in terms))
        earlier = [term for term in terms if term.variables.isdisjoint(self.after_exposure)]
        found: dict[str, Covariate] = {}
        for chosen, names in ((earlier, variables - self.after_exposure), (terms, variables & self.after_exposure)):
            if names:
                on_outcome = self._loudness("outcome", self._regress, chosen, names)
                on_exposure = self._loudness("exposure", self.sample.exposure_model, chosen, names)
                found |= {name: _covariate(on_outcome.get(name), on_exposure.get(name)) for name in names}
        return dict(sorted(found.items()))

    def _loudness(
        self, which: str, fit: Callable[[list[Term]], Regression], terms: list[Term], names: Nodes
    ) -> dict[str, Loudness]:
        try:
            found = loudness(fit(terms), names, self.sample.sampling)
        except (CannotFit, np.linalg.LinAlgError):
            self.notes.append(f"The {which} model has no t-statistics: some terms predict some rows perfectly.")
            return {}
        if classical := sorted(name for name, each in found.items() if each.classical):
            self.notes.append(f"The robust test of {listed(classical)} is singular, so the classical one is shown.")
        return found

    def _note_problems(self) -> None:
        plan, sampling = self.plan, self.sample.sampling
        for fitted in filter(None, (self.proposed, self.recommended)):
            model = fitted.model
            idle = [term.label for term in model.terms if term is not INTERCEPT and not len(model.kept_of([term]))]
            if idle:
                self.notes.append(f"Dropped as constant or collinear: {listed(idle)}.")
        if sampling.clusters is not None and sampling.groups < _FEW_CLUSTERS:
            self.notes.append(f"With only {sampling.groups} clusters, the intervals may be too narrow.")
        if plan.dropped_filters:
            fitted_or_not = "is fitted" if self.recommended else "cannot be replayed"
            self.notes.append(f"The recommended model {fitted_or_not} without {listed(plan.dropped_filters)}.")


def _covariate(outcome: Loudness | None, exposure: Loudness | None) -> Covariate:
    columns = max((each.columns for each in (outcome, exposure) if each), default=1)
    walds = [each.wald if each and each.columns > 1 else None for each in (outcome, exposure)]
    return Covariate(outcome.t if outcome else None, exposure.t if exposure else None, columns, *walds)


def _padded(shares: Floats, own: Sample, wider: Sample) -> Floats:
    """Shares of the error laid over the rows of a wider sample, with zeros where the filter dropped a row."""
    order = np.argsort(wider.original_rows, kind="stable")
    places = order[np.minimum(np.searchsorted(wider.original_rows[order], own.original_rows), len(order) - 1)]
    if (wider.original_rows[places] != own.original_rows).any():
        raise CannotFit("the rows with and without the filter cannot be matched.")
    return np.bincount(places, shares, minlength=wider.columns.rows).astype(np.float64)
