"""The report's first screen: the verdict in words that need no statistics."""

from collections.abc import Iterable
from functools import cached_property

from auditor import rules
from auditor.errors import place
from auditor.figures import as_printed
from auditor.names import listed
from auditor.render.cards import Cards, is_contradicted, is_design_in_doubt
from auditor.render.effects import Effects
from auditor.render.estimates import Plots
from auditor.render.scale import Scale
from auditor.render.wording import status
from auditor.results import DagResult, Finding, ModelResult
from auditor.rules.rule import Labels

_MAX_REASONS = 4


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
        self.is_contradicted = is_contradicted(model)
        self.tone = "invalid" if self.has_other_error else model.verdict
        if self.tone == "valid" and (self.is_contradicted or is_design_in_doubt(model)):
            self.tone = "unknown"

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
        if mediators := self.names(self.dag.mediators):
            return f"How much {verb} {self.exposure} change “{self.outcome}”, other than through {mediators}?"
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
        badge = "? Partly checked" if self.unchecked_lines else badges[self.tone]
        if self.tone == "unknown" and self.model.verdict == "valid":
            badge = f"? Passed, {'diagram' if self.is_contradicted else 'design'} in doubt"
        return badge + excuses.get(status(self.model), "")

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
        if self.is_contradicted and self.model.verdict == "valid":
            return "The model agrees with the diagram, but the data do not."
        if is_design_in_doubt(self.model) and self.model.verdict == "valid":
            return "The model takes the right things into account, but the data speak against its design."
        return {
            "valid": "The model takes the right things into account.",
            "invalid": "Do not decide from this model: it is set up in a way that biases its answer.",
            "unidentified": "Do not rely on this model's answer: no choice of measured features removes its bias.",
            "unknown": "This model could not be checked, so do not rely on it yet.",
        }[self.model.verdict]

    @cached_property
    def cards(self) -> Cards | None:
        """The model's own estimate, and the better ones."""
        return Cards(self.model, self.dag) if self.model.fit else None

    @property
    def scope(self) -> list[str]:
        """Whom the figures on the first screen hold for, and what they take for granted."""
        fit, dropped = self.model.fit, self.model.fix.drop_filters if self.model.fix else ()
        if fit is None:
            return []
        lines = [fit.basis.turn] if fit.basis.turn else []
        if kept := [f"“{text}”" for text in fit.basis.filters if text not in dropped]:
            lines.append(f"These figures hold for the cases that the script keeps, by {listed(kept, most=4)}.")
        if fit.estimand != "ate" and fit.basis.has_constant_effect and self.model.design != "panel":
            lines.append(
                "This model takes the effect to be the same for everyone. If it is not, the figure may be off."
            )
        if fit.basis.has_small_arm:
            lines.append("One of the two groups has very few cases.")
        return lines

    @property
    def plots(self) -> Plots:
        """The same estimates, for drawing."""
        return Plots(self.model, self.dag)

    @property
    def means(self) -> str:
        """The two standardised means behind the best estimate of a plain contrast."""
        fit = self.model.fit
        if not (
            fit and fit.outcome.is_as_measured and [each.recoding.is_as_measured for each in fit.contrasts] == [True]
        ):
            return ""
        best = (fit.recommended if self.is_corrected else None) or fit.proposed
        if best.means is None:
            return ""
        without, exposed = (
            f"{self.scale(mean)}%" if fit.is_probability else self.scale.with_unit(mean) for mean in best.means
        )
        which = f"the {self.plots.other.lower()} model" if self.is_corrected else "this model"
        text = f"By {which}, “{self.outcome}” averages {without} without {self.exposure} and {exposed} with it."
        if best.rate_difference is None:
            return text
        return f"{text} That is a difference of {as_printed(best.rate_difference, None)} for each unit of time at risk."

    @property
    def split(self) -> str:
        """How much of the effect passes through the mediators, where the diagram lets that be told."""
        method = self.model.methods.get("mediation")
        if not (method and self.model.fit and self.dag.mediators) or method.failure:
            return ""
        names = self.names(self.dag.mediators)
        if not method.justified:
            return f"The diagram does not let the effect be split into a part through {names} and the rest."

        def stated(name: str) -> str:
            part = method.details[name]
            estimate, low, high = (as_printed(each, part["se"]) for each in (part["estimate"], *part["ci"]))
            return f"{estimate} (95% interval {low} to {high})"

        fit = self.model.fit
        cause = f"“{fit.contrasts[0].recoding.name}”, {fit.contrasts[0].contrast}"
        return (
            f"With the recommended features, the whole change in “{fit.scale}” for {cause}, is {stated('total')}. "
            f"Of that, {stated('indirect')} is through {names}, and {stated('direct')} is not."
        )

    @property
    def scale_remark(self) -> str:
        """What the evidence is measured in, where the statements above it have been converted."""
        fit = self.model.fit
        if fit is None or not Effects(self.model, self.dag).is_recoded(first := fit.contrasts[0]):
            return ""
        name, contrast = first.recoding.name if first.recoding.per == 1 else first.exposure, first.contrast
        change = f"one unit more of “{name}”" if contrast.startswith("per unit") else f"“{name}”, {contrast}"
        return (
            "The figures above are in the diagram's terms. Those below are on the script's own scale, "
            f"and may have the other sign: each is the change in “{fit.scale}” for {change}."
        )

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
            mediators=self.names(node for node in dict.fromkeys(nodes) if "mediator" in self.model.roles.get(node, ())),
        )

    @property
    def action(self) -> str:
        """What the reader should do next."""
        model = self.model
        if status(model) == "SECONDARY":
            return "Report this fit for comparison only. The analyst has marked another as the primary one."
        if self.unchecked_lines and not model.passed:
            lines = listed(self.unchecked_lines, most=4)
            return (
                f"Ask the analyst to confirm that the code at {lines} neither picks cases nor changes what is measured."
            )
        if self.unchecked_lines:
            return "The analyst vouches for that code. Have an expert confirm the diagram below."
        if model.verdict == "unknown" or self.has_other_error:
            return "Ask the analyst to clear up the points below and audit the model again."
        if model.verdict == "valid" and any(each.code == "weak-instrument" for each in model.findings):
            return "Do not rely on this estimate. It needs a stronger instrument, or more cases."
        if model.verdict == "valid" and self.is_contradicted:
            return "Have an expert revise the diagram where the data contradict it, and audit the model again."
        if model.verdict != "unidentified" and self.cards and (better := self.cards.alternative):
            changes = f" Have the model changed too: {self._changes()}." if self._changes() else ""
            return f"Go by the better estimate: {better.statements[0].with_interval}.{changes}"
        if model.verdict == "valid" and is_design_in_doubt(model):
            return "Do not take the model's answer for the effect until an expert has explained what the data show."
        if model.verdict == "valid":
            return f"Have an expert confirm the assumptions below. If they hold, use {self._own_answer()}."
        changes = self._changes()
        if model.verdict == "invalid":
            request = f"Have the model changed: {changes or 'see the findings below'}."
            if self.is_contradicted:
                return f"{request} Have the diagram revised too, before any figure is used."
            return f"{self._use_corrected()}{request}"
        if self.cards and self.cards.by_other_method:
            return "Go by the method made for this case, once an expert has confirmed its assumptions."
        first = f"Have the model changed ({changes}), and treat" if changes else "Treat"
        hidden = [name for name in model.to_measure if name in self.dag.latent]
        ways = [f"measure {self.names(hidden)}"] if hidden else []
        if any(route.method != "design" for route in model.routes):
            ways.append("use one of the other methods listed below")
        ways.append("run an experiment")
        return f"{first} the result as a hint only. For a firm answer, {listed(ways, last='or')}."

    def _own_answer(self) -> str:
        """A coefficient in an interaction is not the answer, although it leads."""
        fit = self.model.fit
        if fit is None or not fit.as_written.interacts_with:
            return "the model's answer"
        if len(fit.contrasts) > 1:
            return "the model's average effects, and not its coefficients"
        average = Effects(self.model, self.dag).of(fit.contrasts[0], fit.proposed)
        return f"the model's average effect: {average.with_interval}"

    def _use_corrected(self) -> str:
        card = self.cards.corrected if self.cards else None
        if card is None:
            return ""
        if len(card.statements) > 1:
            return "Use the corrected estimates above. "
        (statement,) = card.statements
        doubt = " That is too uncertain to show an effect either way." if statement.includes_no_effect else ""
        return f"Use the corrected estimate: {statement.with_interval}.{doubt} "

    def _changes(self) -> str:
        fix = self.model.fix
        if fix is None:
            return ""
        parts = [f"take out {self.names(fix.remove)}"] if fix.remove else []
        absent, partial = (
            [node for node in fix.add if (node in self.model.features) == is_in] for is_in in (False, True)
        )
        parts += [f"put in {self.names(absent)}"] if absent else []
        parts += [f"let {self.names(partial)} count in full"] if partial else []
        parts += ["keep the cases that it now leaves out"] if fix.drop_filters else []
        return "; ".join(parts)
