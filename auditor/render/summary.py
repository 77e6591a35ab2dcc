"""The report's first screen: the verdict in words that need no statistics."""

from collections.abc import Iterable
from dataclasses import dataclass

from auditor import rules
from auditor.errors import place
from auditor.figures import decimals_for, figure
from auditor.names import listed
from auditor.render.wording import status
from auditor.results import DagResult, Finding, ModelResult
from auditor.results.numbers import Estimate, MethodResult
from auditor.rules.rule import Labels

_MAX_REASONS = 4


@dataclass(frozen=True)
class Scale:
    """How one model's effects are shown: in the outcome's unit, and to no more digits than are known."""

    factor: float
    unit: str
    decimals: int

    @classmethod
    def of(cls, model: ModelResult, dag: DagResult) -> "Scale":
        """The scale of a model's fits."""
        fit, unit = model.fit, dag.units.get(model.outcome, "")
        if fit is None:
            return cls(1, unit, 3)
        factor = 100 if fit.is_probability else 1
        if fit.is_probability:
            unit = "percentage points"
        elif not fit.is_outcome_as_measured:
            unit = f"in {fit.scale}"
        error = max(each.se for each in (fit.proposed, fit.recommended) if each)
        # Two digits of the interval's width.
        return cls(factor, unit, decimals_for(4 * error * factor))

    def __call__(self, value: float) -> str:
        return figure(value * self.factor, self.decimals).replace("-", "−")

    def signed(self, value: float) -> str:
        """With a plus sign, unless it rounds to zero."""
        shown = self(value)
        return f"+{shown}" if value > 0 and shown.strip("0.") else shown

    def with_unit(self, value: float) -> str:
        """Followed by the unit, if there is one."""
        return f"{self(value)} {self.unit}".strip()

    def span(self, ends: tuple[float, float]) -> str:
        """An interval."""
        return f"{self(ends[0])} to {self(ends[1])}"


@dataclass(frozen=True)
class Card:
    """One estimate, shown large."""

    title: str
    value: str
    certainty: str
    remark: str
    kind: str


class Summary:
    """The sentences about one model."""

    def __init__(self, model: ModelResult, dag: DagResult) -> None:
        self.model, self.dag, self.scale = model, dag, Scale.of(model, dag)
        self.exposure, self.outcome = self.names(model.exposure), self.name(model.outcome)
        fit = model.fit
        self.is_corrected = bool(fit and fit.bias and fit.bias.by_variable)
        # A rule may raise an error although the criterion holds, and the page must not then say that all is well.
        self.has_other_error = model.verdict == "valid" and any(each.severity == "error" for each in model.findings)
        failing = [each for each in model.findings if each.severity in ("error", "accepted")]
        self.unchecked_lines = [
            place(None if each.file == model.file else each.file, each.line)
            for each in failing
            if model.terms_verdict == "valid" and all(other.code == "unreadable" for other in failing)
        ]
        """Where the terms are valid, the lines that alone keep the model from passing."""
        self.tone = "invalid" if self.has_other_error else model.verdict

    def name(self, node: str) -> str:
        """A node's label, or else its name."""
        return self.dag.labels.get(node, node)

    def names(self, nodes: Iterable[str]) -> str:
        """The nodes' labels, quoted, as a list in words."""
        return listed((f"“{self.name(node)}”" for node in nodes), most=5)

    @property
    def question(self) -> str:
        """The effect that is asked about."""
        how = "directly " if self.dag.effect == "direct" else ""
        verb = "does" if len(self.model.exposure) == 1 else "do"
        return f"How much {verb} {self.exposure} {how}change “{self.outcome}”?"

    @property
    def badge(self) -> str:
        """The verdict in a word or two."""
        badges = {
            "valid": "✓ Passed",
            "invalid": "✗ Failed",
            "unidentified": "✗ No firm answer",
            "unknown": "? Not checked",
        }
        excuses = {"ACCEPTED": ", accepted", "NOT NEW": ", as before", "SECONDARY": ", secondary"}
        return ("? Partly checked" if self.unchecked_lines else badges[self.tone]) + excuses.get(status(self.model), "")

    @property
    def caution(self) -> str:
        """What the warnings add to the verdict."""
        warnings = (each for each in self.model.findings if rules.named(each.code).severity != "error")
        return " ".join(self._sentences(warnings))

    @property
    def headline(self) -> str:
        """The verdict in a sentence."""
        if self.has_other_error:
            return "The model takes the right things into account, but fails another check."
        if self.unchecked_lines:
            return "The model takes the right things into account, but not all of its code could be checked."
        return {
            "valid": "The model takes the right things into account.",
            "invalid": "Do not decide from this model: its answer is biased.",
            "unidentified": "Do not rely on this model's answer: no model of its kind can settle the question.",
            "unknown": "This model could not be checked, so do not rely on it yet.",
        }[self.model.verdict]

    @property
    def measure(self) -> str:
        """What the numbers are the effect of."""
        if self.model.fit is None:
            return ""
        first = self.model.fit.contrasts[0]
        name = self.names([first.exposure])
        change = {
            "indicator": f"with {name}, against without",
            "unit": f"for one unit more of {name}",
            "other": f"for {name}, {first.contrast}",
        }[first.kind]
        return f"Change in “{self.outcome}” {change}."

    @property
    def cards(self) -> list[Card]:
        """The model's own estimate, and the better ones."""
        fit, verdict = self.model.fit, self.model.verdict
        if fit is None:
            return []
        remark = {
            "valid": "Free of bias, if the diagram below is right.",
            "invalid": "Biased, so even this range misleads.",
            "unidentified": "Biased, so even this range misleads.",
            "unknown": "Not all of its code could be checked, so it may be biased.",
        }[verdict]
        cards = [self._card("The model says", fit.proposed, remark, "proposed")]
        if fit.recommended and self.is_corrected:
            title, remark = {
                "valid": ("A second sound model says", "Both are sound, so the gap between them is noise."),
                "invalid": ("The corrected model says", "The better estimate, if the diagram below is right."),
                "unidentified": (
                    "The best available model says",
                    "Still biased, by an amount that the data cannot show.",
                ),
            }[verdict]
            if verdict == "valid" and fit.bias and fit.bias.ci[0] * fit.bias.ci[1] > 0:
                remark = "Both are sound, so the gap is noise or comes from the shape that each assumes."
            cards.append(self._card(title, fit.recommended, remark, "recommended"))
        if self._other_way:
            remark = "It rests on the diagram below, and on assumptions of its own."
            cards.append(self._card("A method made for this case says", self._other_way, remark, "recommended"))
        return cards

    @property
    def _other_way(self) -> MethodResult | None:
        """Where no features will do, the first method that the DAG justifies."""
        methods = (each for each in self.model.methods.values() if not each.is_diagnostic)
        found = next((each for each in methods if each.justified and each.ci), None)
        return found if self.model.verdict == "unidentified" else None

    def _card(self, title: str, estimate: Estimate | MethodResult, remark: str, kind: str) -> Card:
        assert estimate.ci is not None and estimate.estimate is not None
        certainty = f"Give or take chance, {self.scale.span(estimate.ci)}"
        if estimate.ci[0] <= 0 <= estimate.ci[1]:
            certainty += ", which includes no effect"
        return Card(title, self.scale.signed(estimate.estimate), certainty + ".", remark, kind)

    @property
    def reasons(self) -> list[str]:
        """Why the model fails, or would if its faults were not accepted."""
        is_valid = self.model.verdict == "valid"
        errors = (each for each in self.model.findings if rules.named(each.code).severity == "error")
        faults = (each for each in errors if each.severity == "error" or (each.severity == "accepted" and not is_valid))
        return self._sentences(faults)[:_MAX_REASONS]

    def _sentences(self, findings: Iterable[Finding]) -> list[str]:
        """One for each rule that has a summary."""
        by_code: dict[str, list[str]] = {}
        for finding in findings:
            by_code.setdefault(finding.code, []).extend(finding.variables)
        return [
            summary(self._labels(nodes)) for code, nodes in by_code.items() if (summary := rules.named(code).summary)
        ]

    def _labels(self, nodes: list[str]) -> Labels:
        return Labels(
            variables=self.names(dict.fromkeys(nodes)),
            exposure=self.exposure,
            outcome=self.names([self.model.outcome]),
            is_plural=len(set(nodes)) != 1,
            are_latent=set(nodes) <= set(self.dag.latent),
        )

    @property
    def action(self) -> str:
        """What the reader should do next."""
        model, fit = self.model, self.model.fit
        if self.unchecked_lines and not model.passed:
            lines = listed(self.unchecked_lines, most=4)
            return (
                f"Ask the analyst to confirm that the code at {lines} neither picks cases nor changes what is measured."
            )
        if self.unchecked_lines:
            return "The analyst vouches for that code. Have an expert confirm the diagram below."
        if model.verdict == "unknown" or self.has_other_error:
            return "Ask the analyst to clear up the points below and audit the model again."
        if model.verdict == "valid":
            return "Have an expert confirm the assumptions below. If they hold, use the model's answer."
        changes = self._changes()
        if model.verdict == "invalid":
            use = " Until then, go by the corrected figure." if fit and self.is_corrected else ""
            return f"Have the model changed: {changes or 'see the findings below'}.{use}"
        if self._other_way and fit:
            return "Go by the method made for this case, once an expert has confirmed its assumptions."
        first = f"Have the model changed ({changes}), and treat" if changes else "Treat"
        hidden = [name for name in model.to_measure if name in self.dag.latent]
        ways = [f"measure {self.names(hidden)}"] if hidden else []
        if any(route.method != "design" for route in model.routes):
            ways.append("use one of the other methods listed below")
        ways.append("run an experiment")
        return f"{first} the result as a hint only. For a firm answer, {listed(ways, last='or')}."

    def _changes(self) -> str:
        fix = self.model.fix
        if fix is None:
            return ""
        parts = [f"take out {self.names(fix.remove)}"] if fix.remove else []
        parts += [f"put in {self.names(fix.add)}"] if fix.add else []
        parts += ["keep the cases that it now leaves out"] if fix.drop_filters else []
        return "; ".join(parts)
