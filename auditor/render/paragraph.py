"""A paragraph for the methods section of a paper. Each sentence is there only if this audit bears it out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from auditor.names import listed
from auditor.render.effects import Effects, Statement
from auditor.render.specifications import needs_no_refit
from auditor.render.wording import question_of, subgroup_test_text
from auditor.results import Audit, DagResult, Finding, ModelResult
from auditor.results.numbers import Basis, FitResult
from auditor.version import __version__

_MOST_NAMED = 60
_FAMILIES = {
    "gaussian": "linear regression",
    "binomial": "logistic regression",
    "poisson": "Poisson regression",
    "cox": "Cox regression",
}
# What is wrong, of all the variables that have that fault. A code that is not here keeps its own message.
_FAULTS = {
    "mediator": "adjusting for {} removes or distorts the mediated part of the effect",
    "collider": "adjusting for {} can create a non-causal association",
    "open-backdoor": "a non-causal path remains open without adjustment for {}",
    "open-indirect-path": "an indirect path remains open without adjustment for {}",
    "instrument": "adjusting for {} can amplify the remaining bias",
}


def methods_paragraph(audit: Audit, model: ModelResult) -> str:
    """Empty for a model that could not be checked, of which little can be said with certainty."""
    if model.verdict == "unknown":
        return ""
    alike = sum(question_of(each) == question_of(model) for each in audit.models)
    return " ".join(_Paragraph(model, audit.dag_of(model), alike).sentences())


@dataclass(frozen=True)
class _Paragraph:
    model: ModelResult
    dag: DagResult
    specifications: int

    def sentences(self) -> Iterator[str]:
        yield from self._question()
        yield from self._adjustment()
        yield from self._verdict()
        if fit := self.model.fit:
            yield from self._estimates(fit)
            yield from self._checks(fit)
        yield "These conclusions depend on the graph being correct, which the data cannot establish."

    def _names(self, nodes: Iterable[str]) -> str:
        return listed((f"“{self.dag.labels.get(node, node)}”" for node in nodes), _MOST_NAMED)

    def _question(self) -> Iterator[str]:
        model, dag = self.model, self.dag
        whose = " in the selected sample" if dag.selection and dag.population == "sample" else ""
        effect = f"{dag.effect} effect of {self._names(model.exposure)} on {self._names([model.outcome])}"
        if dag.mediators:
            effect += f", which is the part not through {self._names(dag.mediators)}"
        yield f"The target of the analysis was the {effect}{whose}."
        size = f"{_count(len(dag.nodes), 'variable')} and {_count(len(dag.edges), 'arrow')}"
        yield f"Our causal assumptions are set out in a directed acyclic graph of {size}."
        marks = [f"{self._names(dag.latent)} as unmeasured"] if dag.latent else []
        if dag.bidirected:
            marks.append(f"{_count(len(dag.bidirected), 'pair')} of variables as sharing an unmeasured cause")
        if selection := [node for node in dag.selection if node not in dag.censoring]:
            marks.append(f"the sample as selected on {self._names(selection)}")
        if dag.censoring:
            marks.append(f"follow-up as ended by {self._names(dag.censoring)}")
        if marks:
            yield f"The graph treats {', and '.join(marks)}."

    def _adjustment(self) -> Iterator[str]:
        model = self.model
        if self.specifications > 1:
            rank = "the primary one" if model.primary else "a secondary one" if model.secondary else "one"
            yield f"This is {rank} of {self.specifications} specifications that were audited for this effect."
        basis = model.fit.basis if model.fit else Basis()
        if covariates := [node for node in model.features if node not in basis.offsets]:
            yield f"Besides the exposure, the analysis included {self._names(covariates)}."
        elif not model.propensity_features:
            yield "The model had no covariates."
        if basis.offsets:
            yield f"It had an offset for {self._names(basis.offsets)}."
        if basis.weights:
            cases = f", and stand for {basis.cases:,} cases" if basis.cases else ""
            yield f"Rows were weighted by “{basis.weights}”{cases}."
        if model.propensity_features:
            yield f"The propensity score was modelled on {self._names(model.propensity_features)}."
        if model.instruments:
            yield f"The exposure was instrumented by {self._names(model.instruments)}."
        if model.filters:
            yield f"Rows were selected by their values of {self._names(model.filters)}."

    def _verdict(self) -> Iterator[str]:
        model = self.model
        if model.instruments:
            test = "the graphical conditions for an instrumental variable"
        elif self.dag.mediators:
            test = "the generalised adjustment criterion for exposure and mediator jointly (Shpitser et al. 2010)"
        elif self.dag.effect == "direct":
            test = "d-separation of exposure and outcome once the arrow between them is removed"
        else:
            test = "the generalised adjustment criterion (Shpitser et al. 2010; Perković et al. 2018)"
        yield f"We checked the model against the graph with dag-auditor {__version__}, using {test}."
        faults = [each for each in model.findings if each.severity in ("error", "accepted")]
        if model.verdict == "valid":
            yield f"The model met {'those conditions' if model.instruments else 'that criterion'}."
        if model.verdict == "valid" and model.instruments:
            yield "Reading its estimate as the effect for everyone also assumes that the effect does not vary."
        faults = [each for each in faults if model.verdict != "valid" or each.severity == "error"]
        if faults:
            yield f"{'However, the' if model.verdict == 'valid' else 'The'} audit found that {self._faults(faults)}."
        if model.verdict == "unidentified":
            yield "Under the graph, no set of measured covariates is sufficient, so the estimate may be biased."
        elif model.verdict == "invalid":
            yield "The estimate may therefore be biased."
        if reasons := dict.fromkeys(f"“{each.reason}”" for each in faults if each.reason):
            what = "This" if all(each.reason for each in faults) else "Part of this"
            yield f"{what} was accepted, on these grounds: {listed(reasons)}."
        if any(each.code in ("unchecked", "unreadable") for each in model.findings):
            yield "The check rests in part on assumptions about the script that could not be verified."

    def _faults(self, findings: Iterable[Finding]) -> str:
        by_code: dict[str, list[Finding]] = {}
        for finding in findings:
            by_code.setdefault(finding.code, []).append(finding)
        parts = []
        for code, alike in by_code.items():
            if code in _FAULTS:
                parts.append(_FAULTS[code].format(self._names(sorted({n for each in alike for n in each.variables}))))
            elif code == "unmeasured-confounding":
                parts.append("a non-causal path remains open that adjustment cannot remove")
            else:
                parts += dict.fromkeys(each.message for each in alike[:3])
        return "; and that ".join(parts) if len(parts) < 3 else f"{'; that '.join(parts[:-1])}; and that {parts[-1]}"

    def _estimates(self, fit: FitResult) -> Iterator[str]:
        model, effects, shown = self.model, Effects(self.model, self.dag), fit.contrasts[:4]
        if not (fit.stand_in or model.instruments):
            yield f"The model was fitted by {_FAMILIES[fit.family]}."
        if fit.horizon:
            hazards = "proportional" if fit.family == "cox" else "constant"
            yield f"Risks were standardised over the sample, under {hazards} hazards."
        if any(each.code == "substitute-table" for each in model.findings):
            yield f"The figures come from {fit.source}, in place of the table that the script loads."
        own = [found for each in shown if (found := effects.own(each))]
        if own:
            kind = f"; {fit.as_written.covariance} standard errors" if fit.as_written.covariance else ""
            yield f"The model (n = {fit.as_written.n:,}{kind}) estimated that {_claims(own)}."
        errors = f"{'cluster-' if fit.clusters else ''}robust standard errors"
        if fit.stand_in:
            yield f"In what follows, {fit.stand_in}."
        if fit.stand_in or not all(needs_no_refit(effects, fit, each) for each in shown):
            averaged = _claims(effects.of(each, each.proposed) for each in shown)
            yield f"A refit (n = {fit.proposed.n:,}; {errors}) estimated that, on average, {averaged}."
        if fit.recommended and fit.bias and fit.bias.by_variable:
            better = _claims(effects.of(each, each.recommended) for each in shown if each.recommended)
            which = "best available" if model.verdict == "unidentified" else "recommended"
            lifted = ", and without the faulty row filter" if model.fix and model.fix.drop_filters else ""
            other = f"A model with the {which} covariates ({self._names(model.recommended) or 'none'}{lifted};"
            yield f"{other} n = {fit.recommended.n:,}; {errors}) estimated that, on average, {better}."
        if len(fit.contrasts) > len(shown):
            yield f"These are the first {len(shown)} of {len(fit.contrasts)} contrasts."
        if fit.estimand != "ate" and fit.basis.has_constant_effect and model.design != "panel":
            yield "The model takes the effect to be the same for everyone."
        for method in (
            each for each in model.methods.values() if each.justified and each.ci and not each.is_diagnostic
        ):
            if model.verdict == "unidentified":
                claim = _claims([effects.of(shown[0], method)])
                yield f"A method that the graph justifies ({method.title}) estimated that {claim}."
        if fit.subgroups_of:
            yield f"The effect was also estimated within each level of {self._names([fit.subgroups_of])}."
            yield from filter(None, [subgroup_test_text(fit)])

    def _checks(self, fit: FitResult) -> Iterator[str]:
        if fit.rows_dropped:
            yield f"The comparison of models leaves out {_count(fit.rows_dropped, 'row')} with missing values."
        if fit.first_stage_f is not None:
            is_weak = any(each.code == "weak-instrument" for each in self.model.findings)
            judgement = ", which is too weak to rely on" if is_weak else ""
            yield f"The first stage had a robust F of {fit.first_stage_f:,.1f}{judgement}."
        if any(each.code == "poor-overlap" for each in self.model.findings):
            yield "Overlap between the exposure groups was poor, so the estimate relies partly on extrapolation."
        if fit.dag_tests and (tests := fit.dag_tests.tests):
            rejected = sum(each.contradicted for each in tests)
            count = _count(len(tests), "conditional independence", "conditional independencies")
            rule = "rejecting at p < 0.05 after Holm's correction if the partial correlation was at least 0.05 in size"
            yield f"We tested {count} that the graph implies, {rule}, and rejected {rejected or 'none'}."


def _claims(statements: Iterable[Statement]) -> str:
    sentences = (each.with_interval.replace("(95% interval", "(95% confidence interval") for each in statements)
    return "; and ".join(each[0].lower() + each[1:] for each in sentences)


def _count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
