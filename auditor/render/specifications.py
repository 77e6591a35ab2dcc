"""A file's fits of one question side by side, with the recommended model, and apart where their scales differ."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from auditor.lines import line_text
from auditor.names import listed
from auditor.render.effects import Effects, Statement
from auditor.render.wording import question_of
from auditor.results import Audit, DagResult, ModelResult
from auditor.results.numbers import Comparison, FitResult

_MAX_ROWS = 40
_MOST_NAMED = 12


class Scale(NamedTuple):
    """What figures must have in common to be compared."""

    title: str
    is_ratio: bool = False
    is_own_only: bool = False
    """Whether these are coefficients that the recommended model's average effect cannot be set against."""


_NO_ESTIMATE = Scale("No estimate")


@dataclass(frozen=True)
class Row:
    """One fit, or the recommended model."""

    label: str
    verdict: str
    adjustment: str
    n: int | None = None
    effect: Statement | None = None
    is_refitted: bool = False
    """Whether the figure is the auditor's, for want of one from the script on this scale."""
    is_recommended: bool = False

    @property
    def figures(self) -> str:
        """The estimate, and its interval if it has one."""
        if self.effect is None:
            return ""
        interval = f" ({self.effect.interval})" if self.effect.ends else ""
        return f"{self.value}{interval}"

    @property
    def value(self) -> str:
        """The estimate alone."""
        return self.effect.value if self.effect else ""


@dataclass(frozen=True)
class Specifications:
    """The fits of one question."""

    models: Sequence[ModelResult]
    by_scale: dict[Scale, list[Row]]
    notes: list[str]


def specifications(audit: Audit, *, plain: bool = False) -> Iterator[Specifications]:
    """For each question that a file asks more than once, and gets a number for. `plain` is as in `Effects`."""
    questions: dict[Hashable, list[ModelResult]] = {}
    for model in audit.models:
        questions.setdefault(question_of(model), []).append(model)
    for models in questions.values():
        if len(models) > 1 and any(model.fit for model in models):
            yield _Question(models, audit.dag_of(models[0]), plain).compared()


@dataclass(frozen=True)
class _Question:
    models: Sequence[ModelResult]
    dag: DagResult
    plain: bool

    def compared(self) -> Specifications:
        leading = sorted(self.models, key=_precedence)
        shown, room = set[int](), _MAX_ROWS
        for model in leading:
            room -= len(model.fit.contrasts[:_MAX_ROWS]) if model.fit else 1
            if room >= 0 or len(shown) < 2:
                shown.add(id(model))
        by_scale: dict[Scale, list[Row]] = {}
        for scale, row in (each for model in self.models if id(model) in shown for each in self._rows(model)):
            by_scale.setdefault(scale, []).append(row)
        for scale, row in (each for model in leading if id(model) in shown for each in self._recommended(model)):
            if not by_scale[scale][-1].is_recommended:
                by_scale[scale].append(row)
        in_order = sorted(by_scale, key=lambda scale: (scale == _NO_ESTIMATE, scale.is_own_only))
        # Where every figure is the script's own already, there is no need to give them again.
        has_refits = any(row.is_refitted for rows in by_scale.values() for row in rows)
        by_scale = {scale: _rounded_alike(by_scale[scale]) for scale in in_order if has_refits or not scale.is_own_only}
        notes = list(_notes(by_scale))
        if len({model.fit.basis.filters for model in self.models if model.fit}) > 1:
            notes.insert(0, "Fits that keep other rows estimate the effect in other groups, and need not agree.")
        if len(shown) < len(self.models):
            notes.append(f"{len(shown)} of the {len(self.models)} fits are shown. The JSON output has them all.")
        return Specifications(self.models, by_scale, notes)

    def _rows(self, model: ModelResult) -> Iterator[tuple[Scale, Row]]:
        label = _place(model) + " (primary)" * model.primary
        is_accepted = model.verdict != "valid" and any(each.severity == "accepted" for each in model.findings)
        is_accepted = is_accepted and not any(each.severity == "error" for each in model.findings)
        row = Row(label, model.verdict + ", accepted" * is_accepted, self._adjustment(model))
        if (fit := model.fit) is None:
            yield _NO_ESTIMATE, row
            return
        effects = Effects(model, self.dag, plain=self.plain)
        for comparison in fit.contrasts[:_MAX_ROWS]:
            refit, written = effects.of(comparison, comparison.proposed), comparison.as_written
            scale = _scale(refit)
            own = effects.own(comparison) if written and not written.interacts_with else None
            if written and needs_no_refit(effects, fit, comparison):
                yield scale, replace(row, n=written.n, effect=own)
            else:
                refitted = replace(
                    row, label=f"{label}, refit", n=comparison.proposed.n, effect=refit, is_refitted=True
                )
                yield scale, _with_stand_in(refitted, fit)
            if own and written and own.is_ratio:
                title = f"{own.cause}: ratio of {own.subject}, from the script's own coefficient"
                yield Scale(title, is_ratio=True, is_own_only=True), replace(row, n=written.n, effect=own)

    def _recommended(self, model: ModelResult) -> Iterator[tuple[Scale, Row]]:
        if (fit := model.fit) is None:
            return
        for comparison in fit.contrasts[:_MAX_ROWS]:
            # Beside a sound fit by other means, the best of the biased regressions is no advice.
            is_outdone = model.verdict == "unidentified" and any(each.verdict == "valid" for each in self.models)
            if (estimate := comparison.recommended) and not is_outdone:
                effect = Effects(model, self.dag, plain=self.plain).of(comparison, estimate)
                is_sound = model.verdict != "unidentified"
                label = f"{'recommended' if is_sound else 'best available'}, from {_place(model)}"
                adjustment = self._names(model.recommended) or "nothing"
                if model.filters and not (model.fix and model.fix.drop_filters):
                    adjustment += f"; {self._filters(model)}"
                row = Row(label, "valid" if is_sound else "unidentified", adjustment, estimate.n, effect)
                yield _scale(effect), _with_stand_in(replace(row, is_recommended=True), fit)

    def _adjustment(self, model: ModelResult) -> str:
        features = self._names(model.features)
        parts = [features or ("not read" if model.verdict == "unknown" and not model.fit else "nothing")]
        others = ("propensity score on", model.propensity_features), ("instrumented by", model.instruments)
        parts += [f"{how} {self._names(nodes)}" for how, nodes in others if nodes]
        return "; ".join([*parts, self._filters(model)] if model.filters else parts)

    def _filters(self, model: ModelResult) -> str:
        if model.fit and model.fit.basis.filters:
            return f"rows kept by {listed(model.fit.basis.filters, 4)}"
        return f"rows chosen by {self._names(model.filters)}"

    def _names(self, nodes: Sequence[str]) -> str:
        return listed(nodes if self.plain else (self.dag.labels.get(node, node) for node in nodes), _MOST_NAMED)


def _precedence(model: ModelResult) -> tuple[bool, ...]:
    """The recommended model takes its rows and its terms from one fit, so that should be the most typical."""
    return not model.primary, bool(model.filters), bool(model.fit and model.fit.stand_in), model.verdict != "valid"


def _place(model: ModelResult) -> str:
    return line_text(model.line) + (f" [{model.label}]" if model.label else "")


def needs_no_refit(effects: Effects, fit: FitResult, comparison: Comparison) -> bool:
    """Whether the script's own figure has an interval, and is the kind of effect that the recommended model gives.

    A slope is such an effect, whatever its rows. A ratio at fixed covariates need not be.
    """
    own, written = effects.own(comparison), comparison.as_written
    if not (own and own.ends and written) or written.interacts_with:
        return False
    refit = effects.of(comparison, comparison.proposed)
    is_slope = written.measure == "difference" and fit.estimand == "ate"
    is_alike = _scale(replace(own, condition=refit.condition)) == _scale(refit)
    return is_alike and (is_slope or effects.is_as_proposed(comparison))


def _with_stand_in(row: Row, fit: FitResult) -> Row:
    return replace(row, adjustment=f"{row.adjustment}; {fit.stand_in}") if fit.stand_in else row


def _scale(effect: Statement) -> Scale:
    unit = {"": "", "%": ", in per cent"}.get(effect.unit, f", in {effect.unit}")
    what = f"ratio of {effect.subject}" if effect.is_ratio else f"change in {effect.subject}{unit}"
    return Scale(", ".join(filter(None, (f"{effect.cause}: {what}", effect.condition))), effect.is_ratio)


def _rounded_alike(rows: Sequence[Row]) -> list[Row]:
    """To the same digits, and without the unit, which the scale's title has."""
    decimals = max((row.effect.decimals for row in rows if row.effect), default=0)
    return [replace(row, effect=row.effect and replace(row.effect, decimals=decimals, unit="")) for row in rows]


def _notes(by_scale: dict[Scale, list[Row]]) -> Iterator[str]:
    rows = [row for own in by_scale.values() for row in own]
    if any(row.is_refitted for row in rows):
        yield "A refit gives the model's average effect, where the script prints no interval on that scale."
    if any(row.is_recommended for row in rows) and any(not (row.is_recommended or row.is_refitted) for row in rows):
        yield "A script's own figures keep the script's intervals. The auditor's are robust, and can differ."
    if any(scale.is_own_only and "odds" in scale.title for scale in by_scale):
        yield "A coefficient's odds ratio can move when a variable is added, even one that removes no bias."
    if any(len({row.n for row in own}) > 1 for own in by_scale.values()):
        yield "The fits use different rows, which may explain part of any difference."
