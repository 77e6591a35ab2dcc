"""The estimates on the report's first screen. Only the script's own number is called what the model says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from auditor.figures import as_printed
from auditor.names import listed
from auditor.render.effects import Effects, Statement
from auditor.results import DagResult, ModelResult
from auditor.results.numbers import AsWritten, Comparison, MethodResult

_MAX_CONTRASTS = 4
_WIDER = 1.25


@dataclass(frozen=True)
class Card:
    """One model's estimate of each contrast, shown large."""

    title: str
    statements: Sequence[Statement]
    details: Sequence[str]
    remark: str
    kind: str
    asides: Sequence[Sequence[str]] = ()
    """What is to be said of each statement in turn."""


class Cards:
    """The model's own estimate, and the better ones."""

    def __init__(self, model: ModelResult, dag: DagResult) -> None:
        assert model.fit is not None
        self._model, self._fit, self._effects = model, model.fit, Effects(model, dag)
        self._contrasts = model.fit.contrasts[:_MAX_CONTRASTS]
        self._is_contradicted = is_contradicted(model)

    def __iter__(self) -> Iterator[Card]:
        yield from filter(None, (self.own, self.corrected, self.alternative, self.by_other_method))

    @property
    def own(self) -> Card:
        """What the script prints or, where that is not at hand as an effect, what takes its place."""
        effects, fit = self._effects, self._fit
        remark = {
            "valid": "If the diagram is right, its choice of features does not bias it.",
            "invalid": "The diagram shows a bias, which the interval does not allow for.",
            "unidentified": "The diagram shows a bias, which the interval does not allow for.",
            "unknown": "Not all of its code could be checked, so it may be biased.",
        }[self._model.verdict]
        if self._model.verdict == "valid" and self._is_contradicted:
            remark = "The data contradict the diagram, so it may be biased."
        if self._model.verdict == "valid" and is_design_in_doubt(self._model):
            remark = "The data speak against its design, so it may be biased."
        own = [(each, statement) for each in self._contrasts if (statement := effects.own(each))]
        if len(own) == len(self._contrasts):
            statements = [self._with_any_interval(*pair) for pair in own]
            asides = [list(self._beside_own(*pair)) for pair in own]
            return Card("The model says", statements, list(self._last_lines()), remark, "proposed", asides)
        details = [line for each in self._contrasts[:1] for line in self._printed(each)]
        title = "The model's average effect"
        if fit.stand_in:
            title = "A stand-in for the model"
            details.insert(0, f"Here {fit.stand_in}, whose own figure may differ.")
        if fit.as_written.n != fit.n:
            details.append(f"It rests on {fit.n:,} of the script's {fit.as_written.n:,} rows.")
        statements = [effects.of(each, each.proposed) for each in self._contrasts]
        return Card(title, statements, [*details, *self._last_lines()], remark, "proposed")

    def _with_any_interval(self, comparison: Comparison, own: Statement) -> Statement:
        """Where the script prints none, ours serves for the same figure."""
        if own.ends or not self._effects.is_as_proposed(comparison):
            return own
        ours = self._effects.of(comparison, comparison.proposed)
        return replace(own, ends=ours.ends) if abs(ours.number - own.number) <= 1e-4 * abs(own.number) else own

    def _beside_own(self, comparison: Comparison, own: Statement) -> Iterator[str]:
        effects, fit, row = self._effects, self._fit, comparison.as_written
        assert row is not None
        ours = effects.of(comparison, comparison.proposed)
        if effects.is_recoded(comparison):
            yield from self._printed(comparison)
        if not effects.is_as_proposed(comparison):
            lead = "For the whole group" if fit.estimand == "ate" else "On average"
            if row.n != fit.n:
                rows = f"the {fit.n:,} of its {row.n:,} rows that are compared"
                lead = f"On {rows}" if own.is_like(ours) else f"{lead}, on {rows}"
            lead += f", where {fit.stand_in}" if fit.stand_in else ""
            yield f"{lead}: {ours.in_brief if ours.is_like(own) else ours.with_interval}."
        elif own.ends and ours.ends and own.unit == ours.unit:
            is_wider = ours.ends[1] - ours.ends[0] > _WIDER * (own.ends[1] - own.ends[0])
            if is_wider or (ours.includes_no_effect and not own.includes_no_effect):
                cause = "the clusters" if fit.clusters else "unequal variances"
                cause = "so small a group" if fit.basis.has_small_arm else cause
                yield f"That interval is the script's own. One that allows for {cause} is {ours.interval}."

    def _printed(self, comparison: Comparison) -> Iterator[str]:
        row, code = comparison.as_written, self._effects.code
        if row and row.coefficient is not None and row.term:
            text = f"The script's coefficient of {code(row.term)} is {as_printed(row.coefficient, row.se)}"
            if row.gap is None:
                yield f"{text}, which is not by itself the effect: the exposure has several terms."
            elif row.measure is None:
                yield f"{text}, on the scale of its link function."
            else:
                outcome = "" if row.is_of_other_level else f", with {code(self._fit.scale)} as its outcome"
                yield f"{text}{outcome}.{self._reversals(comparison.exposure, row)}"

    def _reversals(self, exposure: str, row: AsWritten) -> str:
        """Why the script's own figure may have the other sign."""
        turned = -1 if row.is_of_other_level else 1
        signs = {
            exposure: (row.exposure.factor if row.exposure else 1) * (row.gap or 1) * turned,
            self._model.outcome: self._fit.outcome.factor * turned,
        }
        nodes = [self._effects.name(node) for node, sign in signs.items() if sign < 0]
        return f" The script codes {listed(nodes)} the other way round." if nodes else ""

    def _last_lines(self) -> Iterator[str]:
        if count := len(self._fit.contrasts) - len(self._contrasts):
            yield f"And {count} more, in the estimates below."
        if self._model.instruments:
            yield "If the effect differs between cases, this is that of those whom the instruments move."

    @property
    def corrected(self) -> Card | None:
        """That of the recommended model, if it differs from the proposed one."""
        fit, verdict = self._fit, self._model.verdict
        if not (fit.bias and fit.bias.by_variable):
            return None
        title, remark = {
            "valid": (
                "With the recommended features",
                "Both sets of features are valid, and the gap is within chance.",
            ),
            "invalid": ("The corrected estimate", "The better estimate, if the diagram is right."),
            "unidentified": ("The best available estimate", "Some bias remains, and the data cannot show how much."),
        }[verdict]
        if verdict == "valid" and any(each.bias and each.bias.ci[0] * each.bias.ci[1] > 0 for each in fit.contrasts):
            remark = "The gap is larger than chance suggests. Check each model's form, and the diagram."
        if self._is_contradicted and verdict != "unidentified":
            remark = "It rests on the diagram too, which the data contradict."
        statements = [self._effects.of(each, each.recommended) for each in self._contrasts if each.recommended]
        details = [f"Here {fit.stand_in}."] if fit.stand_in else []
        if fit.recommended and fit.recommended.n != fit.as_written.n:
            details.append(f"It rests on {fit.recommended.n:,} rows.")
        return Card(title, statements, [*details, *self._last_lines()], remark, "recommended")

    @property
    def alternative(self) -> Card | None:
        """The better figure, where the data show that the design distorts the model's own."""
        if (found := self._model.alternative) is None:
            return None
        statement = self._effects.of(self._contrasts[0], MethodResult(found.estimate, found.se, found.ci))
        remark = "It rests on the diagram and on the design's assumptions, but lets the effect differ."
        return Card("A better estimate", [statement], [f"{found.title}."], remark, "recommended")

    @property
    def by_other_method(self) -> Card | None:
        """Where no features will do, the first method that the DAG justifies."""
        methods: Iterator[MethodResult] = (each for each in self._model.methods.values() if not each.is_diagnostic)
        found = next((each for each in methods if each.justified and each.ci), None)
        if found is None or self._model.verdict != "unidentified":
            return None
        statement = self._effects.of(self._contrasts[0], found)
        remark = "It rests on the diagram, and on assumptions of its own."
        return Card("By a method made for this case", [statement], [f"{found.title}."], remark, "recommended")


def is_design_in_doubt(model: ModelResult) -> bool:
    """Whether the data fail a check of the model's design."""
    return any(check.passed is False for check in model.checks)


def is_contradicted(model: ModelResult) -> bool:
    """Whether the data reject an independence that the verdict rests on."""
    tests = model.fit.dag_tests.tests if model.fit and model.fit.dag_tests else ()
    return any(test.contradicted for test in tests)
