"""A judged model's numbers: from its own recipes or, failing that, from a reading with the table's own values."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from auditor.data.table import Table
from auditor.errors import AuditError, CannotFit, Collinear
from auditor.fitting.form import recode_recommended, with_collinearity
from auditor.fitting.implied import implied_bias
from auditor.judge.binding import Binding
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.exact_rows import has_exact_rows, may_need_values, without_recommendation
from auditor.judge.replicates import ON_ALL_ROWS, in_place_of_resamples
from auditor.judge.subgroups import Subgrouping
from auditor.judge.twins import twins_of
from auditor.judge.verdict import Judgement
from auditor.readers.reading import Reading
from auditor.records import record
from auditor.request import Request
from auditor.results import ModelResult
from auditor.rules import absorbed_exposure

if TYPE_CHECKING:
    from auditor.results.numbers import FitResult

_MAX_REFITS = _MOST_READ_AGAIN = 100


@record
class Pricing:
    """Gives numbers to the models of one reading."""

    request: Request
    reading: Reading
    bindings: list[Binding]
    resolver: ColumnResolver
    has_given_table: bool
    population: Table | None
    judge: Callable[[Binding, Reading], Judgement]
    subgrouping: Callable[[Judgement], Subgrouping | None]
    bindings_like: Callable[[Binding, Reading], list[Binding]]
    """Those that another reading has in the same place."""

    def with_numbers(self, judgement: Judgement) -> ModelResult:
        """The result of a model in no doubt, with its fits or with the reason why it has none."""
        try:
            result = self._with_own_numbers(judgement, self.reading, self._is_within_limit(judgement))
        except CannotFit:
            if self.request.methods or not (fit := self._fit_of_twin(judgement)):
                raise
            return _with_fit(judgement.result, fit)
        return result if result.fit else _with_fit(result, self._fit_of_twin(judgement))

    def despite_doubts(self, result: ModelResult, judgement: Judgement) -> ModelResult:
        """A step such as a lag, or an undeclared column, leaves the verdict open and the script's own fit known."""
        if not self._is_within_limit(judgement):
            return result
        judgement = without_recommendation(judgement)
        return _with_fit(result, self._exact_fit(judgement, self.reading) or self._fit_of_twin(judgement))

    def _is_within_limit(self, judgement: Judgement) -> bool:
        return all(each.fit is not judgement.binding.fit for each in self.bindings[_MAX_REFITS:])

    def _exact_fit(self, judgement: Judgement, reading: Reading) -> "FitResult | None":
        if not self.request.fit or not has_exact_rows(judgement.binding):
            return None
        try:
            return self._with_own_numbers(judgement, reading, may_fit=True).fit
        except AuditError:
            return None

    def _fit_of_twin(self, judgement: Judgement) -> "FitResult | None":
        binding, result = judgement.binding, judgement.result
        # A script with so many fits is too slow to read twice.
        is_worth_trying = self.request.fit and len(self.reading.models) <= _MOST_READ_AGAIN and may_need_values(binding)
        reading = self.reading.by_table if is_worth_trying else None
        twins = twins_of(binding, self.bindings, self.bindings_like(binding, reading)) if reading else []
        if not (reading and twins):
            return None
        twin = self.judge(twins[0], reading)
        if judgement.doubts or (twin.result.recommended, twin.result.fix) != (result.recommended, result.fix):
            twin = without_recommendation(twin)
        fit = self._exact_fit(twin, reading)
        if fit is None or len(twins) == 1:
            return fit
        turn = ", ".join(filter(None, reading.turns.get(twins[0].fit.identity, ())))
        note = f"The script makes this fit {len(twins)} times. These are the numbers of the first"
        note += f", with {turn}." if turn else "."
        return replace(fit, notes=(note, *fit.notes), basis=replace(fit.basis, turn=note))

    def _with_own_numbers(self, judgement: Judgement, reading: Reading, may_fit: bool) -> ModelResult:
        request, result = self.request, judgement.result
        # A valid set has no bias by proof, so a quick pass need not import numpy to say so.
        if request.fit or result.verdict != "valid":
            result = replace(result, implied_bias=implied_bias(judgement))
        if not request.fit:
            return replace(result, fit_skipped="no fit was asked for (--no-fit)", fit_wanted=False)
        if not may_fit:
            return replace(result, fit_skipped=f"only the first {_MAX_REFITS} models of a file are refitted.")
        try:
            if not self.has_given_table and not reading.has_data:
                raise CannotFit("there is no data to fit on. Give a table with --data.")
            if any(each.code == absorbed_exposure.RULE.code for each in result.findings):
                return replace(result, fit_skipped="the fit's effects hold the exposure itself fixed.")
            from auditor.fitting.designs import checks_of
            from auditor.fitting.numbers import with_numbers

            recode_recommended(judgement, reading.data)
            replay = reading.data.replay
            if all_rows := in_place_of_resamples(judgement.binding.fit, reading.usage):
                replay = replay.changed(all_rows)
                result = replace(result, assumptions=(*result.assumptions, ON_ALL_ROWS))
            checks = checks_of(judgement, replay)
            request = replace(request, estimand=request.estimand or checks.estimand)
            priced = with_numbers(result, judgement, self.resolver, replay, request, self.subgrouping(judgement))
            if reading.usage.has_imputations:
                from auditor.fitting.imputation import on_complete_rows

                priced = on_complete_rows(priced, judgement.binding.fit, reading.usage, self.resolver)
            result = checks.added_to(priced)
            # The split comes with the fit that holds the mediators. Unlike a method that is named, it needs no data.
            implied = ("mediation",) if judgement.binding.purpose == "outcome" and not judgement.doubts else ()
            if not (methods := tuple(dict.fromkeys((*request.methods, *implied)))):
                return result
            from auditor.estimators.shared.running import with_methods

            return with_methods(
                result, judgement, self.resolver, replay, replace(request, methods=methods), self.population
            )
        except CannotFit as problem:
            if isinstance(problem, Collinear) and result.fit is None and judgement.binding.fit.traits.linear:
                return replace(with_collinearity(result, judgement), fit_skipped=problem.message)
            located = problem.located(result.file, result.line)
            if self.has_given_table or request.methods:
                raise located from None
            is_elsewhere = (located.file, located.line) != (result.file, result.line)
            return replace(result, fit_skipped=str(located) if is_elsewhere else located.message)


def _with_fit(result: ModelResult, fit: "FitResult | None") -> ModelResult:
    return replace(result, fit=fit, fit_skipped=None) if fit else result
