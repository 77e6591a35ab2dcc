"""An effect in words, in terms of the DAG's own variables whatever the script made of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from auditor.figures import decimals_for, figure
from auditor.names import listed
from auditor.results import DagResult, ModelResult
from auditor.results.numbers import Comparison, Estimate, Interval, MethodResult, OwnMeasure, Recoding

_STEP_OF_A_LOG = 0.1
_POINTS = "percentage points"


@dataclass(frozen=True)
class Statement:
    """One effect, as a figure and as a sentence."""

    number: float
    ends: Interval | None
    unit: str
    decimals: int
    is_ratio: bool
    cause: str
    subject: str
    is_direct: bool
    condition: str = ""
    """For whom it holds, if not for the whole group."""

    @property
    def sentence(self) -> str:
        """Without its full stop."""
        verb = "raises" if self.number > 0 else "lowers"
        if self.is_ratio or not self.value.strip("0."):
            verb = "multiplies" if self.is_ratio else "changes"
        claim = f"{self.cause} {'directly ' * self.is_direct}{verb} {self.subject} by {self.size}"
        return f"{claim}, {self.condition}" if self.condition else claim

    @property
    def in_brief(self) -> str:
        """The figure and its interval, without the unit."""
        ends = f" ({' to '.join(map(self._shown, self.ends))})" if self.ends else ""
        return self._shown(self.number) + ends

    def _shown(self, number: float) -> str:
        return figure(number, self.decimals).replace("-", "−") or "infinity"

    @property
    def size(self) -> str:
        """The figure without its sign, and with its unit."""
        return self._with_unit(self._shown(abs(self.number)))

    @property
    def value(self) -> str:
        """A difference has its sign, unless it rounds to zero."""
        shown = self._shown(self.number)
        return f"+{shown}" if not self.is_ratio and self.number > 0 and shown.strip("0.") else shown

    @property
    def interval(self) -> str:
        """Empty if there is none."""
        return self._with_unit(" to ".join(map(self._shown, self.ends))) if self.ends else ""

    @property
    def includes_no_effect(self) -> bool:
        """Whether the interval holds zero or, for a ratio, one."""
        return self.ends is not None and self.ends[0] <= int(self.is_ratio) <= self.ends[1]

    @property
    def with_interval(self) -> str:
        """The sentence, followed by the interval. The verb has said the direction, so the ends have no signs."""
        if self.ends is None:
            return self.sentence
        low, high = (self._shown(abs(end)) + "%" * (self.unit == "%") for end in self.ends)
        ends = f"{high} to {low}" if self.ends[1] < 0 else f"{low} to {high}"
        if self.ends[0] < 0 <= self.ends[1]:
            ends = f"from a fall of {low} to a rise of {high}"
        return f"{self.sentence} (95% interval {ends})"

    def is_like(self, other: "Statement") -> bool:
        """Whether the two are of one quantity."""
        return all(getattr(self, part) == getattr(other, part) for part in ("cause", "subject", "unit", "condition"))

    def _with_unit(self, text: str) -> str:
        if self.unit == "%":
            return text.replace(" to ", "% to ") + "%"
        return text if self.is_ratio else f"{text} {self.unit}".strip()


class _Cause(NamedTuple):
    """A change of the exposure, and what a fitted effect is multiplied by to be the effect of that."""

    phrase: str
    multiplier: float = 1
    arms: tuple[str, str] = ("the unexposed", "the exposed")


class _Consequence(NamedTuple):
    """What changes, in what unit, and how a fitted effect is turned into that."""

    subject: str
    unit: str
    convert: Callable[[float], float]


class Effects:
    """The statements about one fitted model. With `plain`, variables go by their bare names, as in a terminal."""

    def __init__(self, model: ModelResult, dag: DagResult, *, plain: bool = False) -> None:
        assert model.fit is not None
        self._model, self._dag, self._fit, self._plain = model, dag, model.fit, plain

    def of(self, comparison: Comparison, estimate: Estimate | MethodResult) -> Statement:
        """An estimate of one contrast, on the comparison's measure where it has that."""
        assert estimate.estimate is not None
        cause = self._cause(comparison.exposure, comparison.recoding)
        cause = cause._replace(multiplier=cause.multiplier * comparison.recoding.per)
        if isinstance(estimate, Estimate) and estimate.ratio and estimate.ratio_ci:
            found = self._statement(cause, self._fit.measure, *_logarithms(estimate.ratio, estimate.ratio_ci))
        else:
            error = max(each.se for each in (comparison.proposed, comparison.recommended) if each)
            found = self._statement(cause, "difference", estimate.estimate, estimate.ci, error)
        if self._fit.estimand == "ate":
            return found
        arm = self.arms(comparison)[self._fit.estimand == "att"]
        # A panel's effect is on the exposed by its design, and not by an average over them.
        is_shared = self._fit.basis.has_constant_effect and self._model.design != "panel"
        return replace(found, condition=f"among {arm}" + " as among the rest" * is_shared)

    def own(self, comparison: Comparison) -> Statement | None:
        """The script's own coefficient. None unless that is, by itself, an effect on a scale with a name."""
        row = comparison.as_written
        if not (row and row.gap and row.measure and row.exposure) or row.coefficient is None:
            return None
        cause = self._cause(comparison.exposure, row.exposure)
        cause = cause._replace(multiplier=cause.multiplier * row.gap)
        errors = (each.se for each in (comparison.proposed, comparison.recommended) if each)
        error = (
            max(errors) * abs(comparison.recoding.per / row.gap)
            if self.is_as_proposed(comparison) and row.measure == "difference"
            else None
        )
        found = self._statement(cause, row.measure, row.coefficient, row.ci, error, row.outcome)
        if row.interacts_with:
            verb = "is zero or at its baseline" if len(row.interacts_with) == 1 else "are zero or at their baselines"
            return replace(found, condition=f"where {listed(map(self.code, row.interacts_with), most=4)} {verb}")
        is_conditional = row.measure in ("odds-ratio", "hazard-ratio") and self._model.features
        return replace(found, condition="at fixed covariates") if is_conditional else found

    def is_as_proposed(self, comparison: Comparison) -> bool:
        """Whether the script's own coefficient is the very figure that is compared with the recommended one."""
        row, proposed = comparison.as_written, comparison.proposed
        if not (row and row.gap and row.measure == self._fit.measure) or row.coefficient is None:
            return False
        compared = math.log(proposed.ratio) if proposed.ratio else proposed.estimate
        return math.isclose(row.coefficient * row.gap, compared * comparison.recoding.per, rel_tol=1e-5, abs_tol=1e-12)

    def is_recoded(self, comparison: Comparison) -> bool:
        """Whether the script's figures are on another scale than the statements, or point the other way."""
        row, outcome = comparison.as_written, self._fit.outcome
        recodings = (outcome, comparison.recoding, *([row.exposure] if row and row.exposure else []))
        is_rescaled = bool(row and row.gap not in (None, 1))
        return is_rescaled or not all(each.is_as_measured or each.kind == "indicator" for each in recodings)

    def arms(self, comparison: Comparison) -> tuple[str, str]:
        """Who has a contrast's baseline, and who its other setting."""
        cause = self._cause(comparison.exposure, comparison.recoding)
        return cause.arms if cause.multiplier > 0 else (cause.arms[1], cause.arms[0])

    def name(self, node: str) -> str:
        """A variable of the DAG."""
        return node if self._plain else f"“{self._dag.labels.get(node, node)}”"

    def code(self, text: str) -> str:
        """Something that the script names."""
        return text if self._plain else f"“{text}”"

    def _cause(self, node: str, recoding: Recoding) -> _Cause:
        name, sign = self.name(node), math.copysign(1, recoding.factor)
        if recoding.conditions:
            name = name if recoding.kind == "indicator" else self.code(recoding.name)
            arms = (f"those whose {name} is {each}" for each in recoding.conditions)
            phrase = "Changing {} from {} to {}".format(name, *recoding.conditions)
            return _Cause(phrase, 1, (next(arms), next(arms)))
        if recoding.is_binary:
            return _Cause(name, sign)
        if recoding.kind == "standardised":
            return _Cause(f"Raising {name} by one standard deviation", sign)
        if recoding.kind == "log":
            phrase = f"Raising {_shifted(name, recoding)} by {_STEP_OF_A_LOG:.0%}"
            return _Cause(phrase, recoding.factor * math.log1p(_STEP_OF_A_LOG))
        if recoding.kind == "other":
            return _Cause(f"Raising {self._other(node, recoding)} by one unit")
        unit, step = self._dag.units.get(node), float(f"{1 / abs(recoding.factor):.4g}")
        amount = f"one unit{f' ({unit})' if unit else ''}" if step == 1 else f"{step:,.10g} {unit or 'units'}"
        return _Cause(f"Raising {name} by {amount}", step * recoding.factor)

    def _difference(self, recoding: Recoding) -> _Consequence:
        name, factor = self.name(self._model.outcome), recoding.factor
        if recoding.kind == "standardised":
            return _Consequence(name, "standard deviations", lambda change: change * math.copysign(1, factor))
        if recoding.kind == "log":
            return _Consequence(
                f"the typical {_shifted(name, recoding)}", "%", lambda change: 100 * _grown(change / factor) - 100
            )
        if recoding.kind == "indicator" or recoding.is_binary:
            return _Consequence(f"the chance {self._event(recoding)}", _POINTS, lambda change: 100 * change / factor)
        subject, unit = name, self._dag.units.get(self._model.outcome, "")
        if recoding.kind == "other":
            subject, unit, factor = self._other(self._model.outcome, recoding), "", 1
        if self._fit.is_probability and factor == 1 and recoding is self._fit.outcome:
            return _Consequence(subject, _POINTS, lambda change: 100 * change)
        return _Consequence(subject, unit, lambda change: change / factor)

    def _other(self, node: str, recoding: Recoding) -> str:
        """A function with no plain meaning keeps the script's name."""
        return self.code(recoding.name) + f" (which falls as {self.name(node)} rises)" * (recoding.factor < 0)

    def _event(self, recoding: Recoding) -> str:
        name = self.name(self._model.outcome)
        if recoding.horizon:
            is_unit = recoding.name.lower() in ("hours", "days", "weeks", "months", "years")
            span = recoding.name.lower() if is_unit else f"units of {self.code(recoding.name)}"
            return f"of {name} within {recoding.horizon:,g} {span}"
        return f"that {name} is {recoding.conditions[1]}" if recoding.conditions else f"of {name}"

    def _ratio(self, measure: OwnMeasure, recoding: Recoding) -> _Consequence:
        unit = measure.replace("-", " ")
        what = {"odds-ratio": "odds", "risk-ratio": "chance", "hazard-ratio": "hazard"}.get(measure, "rate")
        if what == "rate" and self._fit.proposed.rate_difference is None and not self._fit.horizon:
            what, unit = "mean", "ratio of means"
        if recoding.is_binary and recoding.factor == -1:
            # Of the opposite event, the odds ratio is the inverse. No other ratio follows.
            if what == "odds":
                return _Consequence(f"the odds {self._event(recoding)}", unit, lambda change: _grown(-change))
            return _Consequence(f"the {what} of avoiding {self.name(self._model.outcome)}", unit, _grown)
        is_named = recoding.is_as_measured or recoding.kind == "indicator"
        event = self._event(recoding) if is_named else f"of {self._other(self._model.outcome, recoding)}"
        return _Consequence(f"the {what} {event}", unit, _grown)

    def _statement(
        self,
        cause: _Cause,
        measure: OwnMeasure,
        effect: float,
        ends: Interval | None,
        error: float | None = None,
        outcome: Recoding | None = None,
    ) -> Statement:
        """`effect` and its `ends` are on the fitted scale, and are logarithms for a ratio. `error` sets the digits."""
        outcome = outcome or self._fit.outcome
        subject, unit, convert = self._difference(outcome) if measure == "difference" else self._ratio(measure, outcome)

        def span(ends: Interval) -> Interval:
            low, high = sorted(convert(cause.multiplier * end) for end in ends)
            return low, high

        low, high = span((effect - 2 * error, effect + 2 * error) if error else ends or (effect * 0.95, effect * 1.05))
        number, is_ratio = convert(cause.multiplier * effect), measure != "difference"
        # Two digits of the interval's width, and enough for a ratio's lower end.
        decimals = max(decimals_for(high - low), decimals_for(low), 2) if is_ratio else decimals_for(high - low)
        is_direct = self._dag.effect == "direct"
        return Statement(number, ends and span(ends), unit, decimals, is_ratio, cause.phrase, subject, is_direct)


def _shifted(name: str, recoding: Recoding) -> str:
    return f"{name} plus {recoding.shift:g}" if recoding.shift else name


def _grown(logarithm: float) -> float:
    return math.exp(min(logarithm, 700))


def _logarithms(ratio: float, ends: Interval) -> tuple[float, Interval]:
    low, high = (math.log(max(end, 1e-300)) for end in ends)
    return math.log(ratio), (low, high)
