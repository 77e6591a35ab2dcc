"""The verdict on a fit's own form. Only a model in doubt is refitted, so only such a one imports pandas."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from auditor import rules
from auditor.data.view import ReplayView
from auditor.errors import CannotFit, Collinear
from auditor.graph.dag import Nodes
from auditor.judge.binding import Binding, falling_short
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.form import Form, with_levels_trusted, with_shortfalls
from auditor.judge.verdict import Judgement, needed_among
from auditor.model.lineage import Raw, ancestry
from auditor.model.spec import Column, ModelSpec, Role
from auditor.results import Finding, ModelResult
from auditor.rules import (
    absorbed_exposure,
    collinear_exposure,
    constrained,
    fit_selected,
    imputed_outcome,
    no_intercept,
    unchecked,
)
from auditor.rules.context import Shift, Shortfall

if TYPE_CHECKING:
    from auditor.fitting.plan import Plan
    from auditor.fitting.refit import Refit

Judge = Callable[[Binding], Judgement]


def judged_with_form(binding: Binding, judge: Judge, resolver: ColumnResolver, view: ReplayView) -> Judgement:
    """The graph's verdict on the nodes that really enter the fit, with any faults of the fit's own."""
    form = Form(binding, resolver)
    judgement = judge(with_levels_trusted(binding, form.scored_words))
    check = _Check(form, judgement, view)
    findings = list(
        dict.fromkeys(
            [
                *check.outcome(),
                *check.constant(),
                *check.collinearity(),
                *check.unseen_identifiers(),
                *check.hazard_penalty(),
            ]
        )
    )
    shortfalls, shift = check.constraints(findings)
    if covariates := {node: why for node, why in shortfalls.items() if node not in binding.exposures}:
        judgement = judge(with_shortfalls(judgement.binding, covariates, shift))
    elif shift:
        findings.append(constrained.exposure_finding(binding.fit.site.place, binding.exposures, shift))
    if binding.parts and (lost := check.constraints_of_parts(findings)):
        propensity = judgement.binding.propensity and falling_short(judgement.binding.propensity, lost)
        judgement = judge(replace(with_shortfalls(judgement.binding, lost, None), propensity=propensity))
    if judgement.doubts:
        findings = [each for each in findings if each.fails]
    judgement.available.as_levels |= {node for node, why in covariates.items() if why == "numbered"}
    return replace(judgement, result=with_findings(judgement.result, findings)) if findings else judgement


def with_findings(result: ModelResult, findings: Sequence[Finding]) -> ModelResult:
    """The result with these faults of form, and what was taken on trust."""
    assumed = (unchecked.assumption(each) for each in findings if each.code == unchecked.RULE.code)
    is_spoiled = result.verdict == "valid" and any(each.fails for each in findings)
    return replace(
        result,
        verdict="invalid" if is_spoiled else result.verdict,
        findings=rules.in_order([*result.findings, *findings]),
        assumptions=(*result.assumptions, *assumed),
    )


def with_collinearity(result: ModelResult, judgement: Judgement) -> ModelResult:
    """The result for a model whose fit has shown a collinearity that no preview of the table did."""
    binding = judgement.binding
    if binding.fit.columns(Role.RANDOM_INTERCEPTS) or any(each.fails for each in result.findings):
        return result
    return with_findings(result, [collinear_exposure.finding(binding.fit.site.place, binding.exposures, None)])


def recode_recommended(judgement: Judgement, view: ReplayView) -> None:
    """Have the recommended model give each level of an identifier its own term, where its estimate needs that."""
    available, recommended = judgement.available, frozenset(judgement.result.recommended)
    form = Form(judgement.binding, available.resolver)
    is_settled = form.is_linear and judgement.result.verdict == "valid"
    nodes = recommended - available.as_levels - (judgement.binding.proposal.adjusted if is_settled else frozenset())
    levels = {node: available.factors(node) for node in sorted(nodes) if form.is_identifier(available.factors(node))}
    if not levels or form.fit.traits.censored or form.fit.instruments:
        return
    from auditor.fitting.plan import plan_for
    from auditor.fitting.refit import Refit

    with suppress(CannotFit):
        plan = plan_for(judgement, available.resolver)
        if plan.recommended is not None:
            plan, replay = plan.without_biasing_filters(view.replay)
            fit = replace(_unconstrained(plan.fit), intercept=True)
            refit = Refit(replace(plan, fit=fit, proposed=plan.recommended or []), replay, levels)
            available.as_levels |= _culprits(refit, list(levels))[0]


def _unconstrained(fit: ModelSpec) -> ModelSpec:
    return replace(
        fit.with_role(Role.OFFSETS).with_role(Role.RANDOM_INTERCEPTS), traits=replace(fit.traits, ridge=None)
    )


def _culprits(refit: "Refit", nodes: Sequence[str]) -> tuple[Nodes, Shift | None]:
    """If the nodes in full move the estimate: each that moves it alone, or else the one that moves it most."""
    shift = refit.shift(nodes)
    if not shift.matters:
        return frozenset(), None
    if len(nodes) == 1:
        return frozenset(nodes), shift
    alone = {node: refit.shift(nodes, start=set(nodes) - {node}) for node in nodes}
    culprits = frozenset(node for node, each in alone.items() if each.matters)
    return culprits or frozenset({max(nodes, key=lambda node: alone[node].size)}), shift


class _Check:
    def __init__(self, form: Form, judgement: Judgement, view: ReplayView) -> None:
        self._form, self._judgement, self._view = form, judgement, view
        self._place = form.fit.site.place
        # That finding says all that there is to say of a penalty.
        self._is_fit_selected = any(each.code == fit_selected.RULE.code for each in judgement.result.findings)

    def outcome(self) -> Iterator[Finding]:
        outcome = self._judgement.binding.outcome
        for step in self._form.imputations:
            assert step.imputes_if is not None
            site, origins = step.site or self._form.fit.site, (each for each in ancestry(step) if isinstance(each, Raw))
            raw = next(origins, None)
            has_gaps = None
            if raw and raw.origin.header is not None:
                (has_gaps,) = self._view.shows_each([step.imputes_if], raw.origin, on_more_rows=False)
            if has_gaps:
                yield imputed_outcome.finding(site.place, outcome, site.brief)
                return
            if has_gaps is None:
                claim = f"`{site.brief}` is taken to find no gap in {outcome}"
                yield unchecked.form_finding(claim, site.place, [outcome], has_table=self._form.has_table)

    def constant(self) -> Iterator[Finding]:
        for part in self._form.parts_without_constant():
            yield no_intercept.part_finding(part.site.place, has_formula=part.has_formula)
        if self._form.lacks_constant_beside_scores:
            yield no_intercept.finding(self._place, None, has_formula=self._form.fit.has_formula)
            return
        if not self._form.may_lack_constant:
            return
        try:
            refit = self._refit({})
            if not refit.spans_constant():
                shift = None if self._form.fit.instruments else refit.shift_by_constant()
                if not refit.is_centred() or (shift and shift.matters):
                    yield no_intercept.finding(self._place, shift, has_formula=self._form.fit.has_formula)
        except CannotFit:
            yield self._on_trust("the fit has no intercept, and its columns are taken to be centred or to span one")

    def collinearity(self) -> Iterator[Finding]:
        form = self._form
        is_absorbed = any(each.code == absorbed_exposure.RULE.code for each in self._judgement.result.findings)
        if is_absorbed or not (form.may_be_collinear or form.has_every_dummy):
            return
        try:
            if (others := self._refit({}).collinear_with()) is not None:
                yield collinear_exposure.finding(self._place, form.binding.exposures, others)
        except CannotFit:
            if form.has_every_dummy:
                yield self._on_trust("the exposure's dummies are taken not to add up to the fit's other columns")

    def hazard_penalty(self) -> Iterator[Finding]:
        traits, exposures = self._form.fit.traits, self._form.binding.exposures
        if not (traits.censored and traits.ridge) or traits.penalised:
            return
        with suppress(CannotFit):
            if traits.ties and self._form.has_table and traits.ridge.lowest == traits.ridge.highest:
                from auditor.fitting.follow_up import shift_by_penalty
                from auditor.fitting.plan import plan_as_written

                plan = plan_as_written(self._judgement, self._judgement.available.resolver)
                if (shift := shift_by_penalty(plan, self._view.replay, traits.ridge.highest)).matters:
                    yield constrained.exposure_finding(self._place, exposures, shift)
                return
        yield self._on_trust(constrained.taken_as_harmless(dict.fromkeys(exposures, "ridge")), exposures)

    def unseen_identifiers(self) -> Iterator[Finding]:
        if nodes := sorted(needed_among(self._judgement, self._form.identifiers_by_name())):
            yield self._on_trust(constrained.taken_as_harmless(dict.fromkeys(nodes, "numbered")), nodes)

    def constraints(self, findings: list[Finding]) -> tuple[Mapping[str, Shortfall], Shift | None]:
        """The needed nodes that do not really enter. What cannot be checked is added to `findings`."""
        form, binding = self._form, self._form.binding
        if self._is_fit_selected:
            return {}, None
        needed = needed_among(self._judgement, form.numbered.union(form.constraints).difference(binding.exposures))
        held = {node: why for node, why in form.constraints.items() if node in needed or node in binding.exposures}
        if form.under_ridge and form.stand_in:
            # `constraints_of_parts` checks these.
            held = {node: why for node, why in held.items() if node not in form.under_ridge}
        levels = {node: form.columns_of(node) for node in sorted(needed & form.numbered)}
        suspects: dict[str, Shortfall] = {**held, **dict.fromkeys(levels, "numbered")}
        if not suspects:
            return {}, None
        try:
            refit = self._refit(levels, reduced=bool(form.fit.instruments))
            # An encoder may have given the numbers a column each already.
            suspects |= {node: why for node, why in held.items() if refit.is_wide(node)}
            culprits, shift = _culprits(refit, list(suspects))
        except Collinear:
            if not any(each.fails for each in findings):
                findings.append(collinear_exposure.finding(self._place, binding.exposures, needed))
            return {}, None
        except CannotFit:
            # Numbers that the script gave to words are known to be labels.
            words = {node: why for node, why in suspects.items() if node in binding.proposal.partial}
            if rest := {node: why for node, why in suspects.items() if node not in words}:
                findings.append(self._on_trust(constrained.taken_as_harmless(rest), rest))
            return words, None
        return {node: suspects[node] for node in culprits}, None if form.fit.instruments else shift

    def constraints_of_parts(self, findings: list[Finding]) -> dict[str, Shortfall]:
        """The same for an estimate with parts. That is not refitted, so a regression stands in for it."""
        form, lost = self._form, dict[str, Shortfall]()
        if plain := form.stand_in:
            nodes = sorted(filter(form.has_one_slope_throughout, needed_among(self._judgement, plain.numbered)))
            try:
                lost |= dict.fromkeys(self._culprits_in(plain, nodes, as_levels=True), "numbered")
            except CannotFit:
                findings.append(self._on_trust(constrained.taken_as_harmless(dict.fromkeys(nodes, "numbered")), nodes))
        for stand_in, shrunk in () if self._is_fit_selected else form.penalised_stand_ins():
            lost |= dict.fromkeys(self._shrunk_in(stand_in, shrunk, findings), "ridge")
        return lost

    def _shrunk_in(self, stand_in: Form, shrunk: Nodes, findings: list[Finding]) -> Nodes:
        """The covariates that a penalty holds back. What it does to the exposure is added to `findings`."""
        exposures = stand_in.binding.exposures
        nodes = sorted(needed_among(self._judgement, shrunk.difference(exposures)) | shrunk.intersection(exposures))
        try:
            culprits = self._culprits_in(stand_in, nodes, as_levels=False)
        except CannotFit:
            findings.append(self._on_trust(constrained.taken_as_harmless(dict.fromkeys(nodes, "ridge")), nodes))
            return frozenset()
        if not culprits.isdisjoint(exposures):
            findings.append(constrained.exposure_finding(self._place, exposures, None))
        return culprits.difference(exposures)

    def _culprits_in(self, stand_in: Form, nodes: Sequence[str], *, as_levels: bool) -> Nodes:
        fit, available = stand_in.fit, self._judgement.available
        if not (nodes and fit.response):
            return frozenset()
        from auditor.fitting.plan import Plan

        plan = Plan(fit, fit.response, stand_in.binding.exposures, available.resolver, available, list(fit.terms), None)
        levels = {node: stand_in.columns_of(node) for node in nodes if as_levels}
        return _culprits(self._refit_of(plan, levels), nodes)[0]

    def _on_trust(self, claim: str, nodes: Iterable[str] = ()) -> Finding:
        return unchecked.form_finding(claim, self._place, nodes, has_table=self._form.has_table)

    def _refit(self, levels: Mapping[str, Sequence[Column]], *, reduced: bool = False) -> "Refit":
        if not self._form.has_table:
            raise CannotFit("there is no table.")
        from auditor.fitting.plan import plan_as_written

        plan = plan_as_written(self._judgement, self._judgement.available.resolver)
        return self._refit_of(plan.reduced_form() if reduced else plan, levels)

    def _refit_of(self, plan: "Plan", levels: Mapping[str, Sequence[Column]]) -> "Refit":
        """On the script's own rows or, failing that, on rows that are close enough for a check."""
        from auditor.fitting.refit import Refit

        with suppress(CannotFit):
            return Refit(plan, self._view.replay, levels)
        with suppress(CannotFit):
            return Refit(plan, self._view.approximate, levels)
        return Refit(replace(plan, fit=plan.fit.with_role(Role.WEIGHTS)), self._view.approximate, levels)
