"""The verdict on one model. It comes from the criterion alone; roles and findings only explain it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from auditor import rules
from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes, Question
from auditor.graph.diagnosis import CausalPaths, Diagnosis
from auditor.graph.instruments import instruments
from auditor.graph.optimal import optimal_set
from auditor.graph.relax import best_available
from auditor.graph.repair import Edits
from auditor.graph.walk import connected
from auditor.judge.available_columns import AvailableColumns
from auditor.judge.binding import Binding
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.designs import design_of
from auditor.judge.designs.study_design import StudyDesign
from auditor.judge.graph_analysis import GraphAnalysis
from auditor.judge.missing_marks import unmarked_panel
from auditor.model.lineage import Presumption, Raw, Unknown, ancestry, coarse
from auditor.model.sources import DataSource
from auditor.model.spec import ModelSpec
from auditor.records import record
from auditor.results import Finding, ModelResult, Repair, Verdict
from auditor.rules import advice, substitute_table, undeclared_feature, unreadable
from auditor.rules import unchecked as unchecked_rule
from auditor.rules.context import Proposal, RuleContext

CERTAIN_FAULTS = ("mediator", "collider", "selection", "latent-feature")
"""These stay faults, whatever else a model turns out to have."""


@record
class Judgement:
    """A verdict, with all that it was reached from."""

    binding: Binding
    design: StudyDesign
    question: Question
    case: RuleContext
    available: AvailableColumns
    result: ModelResult
    doubts: tuple[Unknown, ...] = ()
    """The steps that the result had to take on trust, and that keep it from passing."""

    @property
    def within_rows(self) -> Criterion:
        removed = self.case.diagnosis.edits.remove if self.case.diagnosis else frozenset()
        return _within_rows(self.case.proposal, self.case.criterion, removed)


def unknown(binding: Binding, resolver: ColumnResolver, was_run: bool) -> ModelResult | None:
    """The result for a model that cannot be judged, if this is one."""
    if binding.unknown:
        found = [unreadable.finding(binding.unknown, was_run)]
    else:
        found = [
            undeclared_feature.finding(name, *use, resolver.dag.variables) for name, use in binding.undeclared.items()
        ]
    if not found:
        return None
    if not binding.unknown:
        found += unreadable.unchecked_steps(binding.doubts, was_run=was_run, are_terms_valid=False)
        found += unmarked_panel(binding, resolver, None)
    undeclared = {name for name, (use, _) in binding.undeclared.items() if use == undeclared_feature.AS_FEATURE}
    propensity = None if binding.unknown else binding.propensity
    features = () if binding.unknown else tuple(sorted(binding.proposal.features | undeclared))
    return ModelResult(
        *binding.fit.site.place,
        binding.exposures,
        binding.outcome,
        "unknown",
        tuple(found),
        features,
        _filter_columns(binding.proposal),
        propensity_features=tuple(sorted(propensity.features)) if propensity else (),
        fit_skipped="the model could not be judged",
    )


def in_doubt(judgement: Judgement, *, is_passing: bool, was_run: bool) -> ModelResult:
    """The result for a model with steps that were not understood. An error among its terms stands all the same."""
    result = judgement.result
    steps = unreadable.unchecked_steps(judgement.doubts, was_run=was_run, are_terms_valid=result.verdict == "valid")
    result = replace(result, fit_skipped=f"a step was not understood: {judgement.doubts[0].reason}.")
    if not is_passing and not is_presumed(judgement.doubts):
        return replace(result, findings=(*result.findings, *(replace(each, severity="warning") for each in steps)))
    return replace(result, verdict="unknown", repair=None, fix=None, findings=(*steps, *result.findings))


def is_presumed(doubts: Iterable[Unknown]) -> bool:
    """Whether the terms themselves are in doubt, so that they can neither pass nor fail."""
    return any(isinstance(each, Presumption) for each in doubts)


def as_presumed(result: ModelResult, doubts: Sequence[Unknown]) -> ModelResult:
    """The result, with a warning for each error that the terms which could not be told might undo."""
    presumptions = [each for each in doubts if isinstance(each, Presumption)]
    if not presumptions:
        return result
    certain = () if any(each.is_of_all_terms for each in presumptions) else CERTAIN_FAULTS
    places = {each.site.place for each in presumptions}

    def graded(found: Finding) -> Finding:
        is_cause = found.code == unreadable.RULE.code and (found.file, found.line) in places
        # An exposure less its groups' means looks like a descendant of the exposure, and is none.
        is_of_exposure = found.code == "collider" and not set(found.variables) <= set(result.features)
        stands = found.severity != "error" or is_cause or (found.code in certain and not is_of_exposure)
        return found if stands else replace(found, severity="warning")

    return replace(result, findings=tuple(map(graded, undeclared_feature.named_at_once(result.findings))))


def judge(binding: Binding, analysis: GraphAnalysis, available: AvailableColumns) -> Judgement:
    design = design_of(binding, available.resolver)
    if analysis.question.dag.keys:
        from auditor.judge.fixed_effects import settled

        design, analysis = settled(design, analysis, available)
    question, whole, criterion = analysis.question, design.proposal, design.criterion_from(analysis)
    is_valid = design.is_valid(criterion)
    absent = available.absent(criterion.usable - whole.conditioned)
    diagnosis = None if is_valid else _diagnose(design, criterion, absent)
    edits = diagnosis.edits if diagnosis else Edits(frozenset(), frozenset())
    recommended, is_optimal = _recommend(analysis, whole, criterion, edits, absent)
    case = _with_instruments(
        RuleContext(whole, criterion, diagnosis, recommended, is_optimal_known=is_optimal), analysis
    )

    verdict: Verdict = "valid"
    if not is_valid:
        verdict = "invalid" if design.can_be_mended(criterion, analysis) else "unidentified"
    fix = _repair(case, edits)
    if verdict == "unidentified":
        add = {*fix.add, *(node for node in recommended - whole.adjusted if "proxy" in analysis.roles[node])}
        fix = replace(fix, add=tuple(sorted(add)), remove=tuple(sorted({*fix.remove, *case.amplifiers})))
    needed = _needed(design, question, frozenset(binding.unchecked)) if is_valid else recommended
    unchecked = {node: step for node, step in binding.unchecked.items() if node in needed}
    assumed = [
        unchecked_rule.finding(node, step.site.brief, step.site.place)
        for node, step in unchecked.items()
        if not step.unknown
    ]
    assumed += dict.fromkeys(unchecked_rule.rows_finding(each.text, each.site.place) for each in binding.unchecked_rows)
    assumed += substitute_table.findings(_origins_of(binding.fit))
    stated = tuple(design.assumptions(case))
    result = ModelResult(
        *binding.fit.site.place,
        binding.exposures,
        binding.outcome,
        verdict,
        rules.in_order([*rules.findings(case), *design.findings(case), *assumed]),
        design=design.name,
        assumptions=(*stated, *map(unchecked_rule.assumption, assumed)),
        design_assumptions=stated,
        features=tuple(sorted(binding.proposal.features)),
        filters=_filter_columns(binding.proposal),
        propensity_features=tuple(sorted(binding.propensity.features)) if binding.propensity else (),
        instruments=tuple(sorted(whole.instruments)),
        repair=None if verdict == "unidentified" else fix,
        fix=fix,
        recommended=tuple(sorted(recommended)),
        reasons=advice.reasons(analysis.criterion, analysis.roles, recommended),
        amplifiers=tuple(sorted(case.amplifiers)),
        to_measure=analysis.to_measure if verdict == "unidentified" else (),
        routes=design.routes(analysis) if verdict == "unidentified" else (),
        roles=analysis.roles,
    )
    doubts = (*binding.doubts, *(step.unknown for step in unchecked.values() if step.unknown))
    return Judgement(binding, design, question, case, available, result, doubts)


def needed_among(judgement: Judgement, nodes: Nodes) -> Nodes:
    """Those of a model's nodes that it cannot do without, once its other faults are mended."""
    diagnosis, proposal = judgement.case.diagnosis, judgement.case.proposal
    if diagnosis is None or proposal.instruments:
        return _needed(judgement.design, judgement.question, nodes)
    mended = (proposal.conditioned | diagnosis.edits.add) - diagnosis.edits.remove
    holds = diagnosis.relaxation.criterion.holds
    if not nodes or holds(mended - nodes):
        return frozenset()
    return frozenset(node for node in nodes if not holds(mended - {node})) or nodes & mended


def _needed(design: StudyDesign, question: Question, nodes: Nodes) -> Nodes:
    """Those of a valid model's nodes that it cannot do without: each alone or, failing that, all together."""

    def passes_without(lost: Nodes) -> bool:
        binding = design.binding
        own, propensity = (
            each and replace(each, adjusted=each.adjusted - lost) for each in (binding.proposal, binding.propensity)
        )
        binding = replace(binding, proposal=own or binding.proposal, propensity=propensity)
        return replace(design, binding=binding).passes(question)

    if not nodes or passes_without(nodes):
        return frozenset()
    return frozenset(node for node in nodes if not passes_without(frozenset({node}))) or nodes


def _filter_columns(proposal: Proposal) -> tuple[str, ...]:
    return tuple(sorted({node for each in proposal.filters.values() if each.listed for node in each.parents}))


def _origins_of(fit: ModelSpec) -> dict[DataSource, None]:
    """The tables behind a fit's columns and its filters."""
    everything = coarse([*(column.lineage for column in fit.used), *(each.test for each in fit.filters)])
    return dict.fromkeys(each.origin for each in ancestry(everything) if isinstance(each, Raw))


def _diagnose(design: StudyDesign, criterion: Criterion, absent: Nodes) -> Diagnosis:
    whole = design.proposal
    # A pinned column is held by its filter, which answers for any harm. It counts here only where it helps.
    helpful = criterion.ancestors | (criterion.keys.holding(criterion.ancestors) if criterion.keys else frozenset())
    features = (whole.conditioned - whole.pinned) | whole.adjusted | (whole.pinned & helpful & criterion.usable)
    latent = features & criterion.unmeasured
    diagnosis = _traced_to_sources(design.diagnose(criterion, features - latent, absent), whole, criterion)
    leaves = {**whole.derived, **{text: each.parents for text, each in whole.filters.items()}}
    latent |= {leaf for leaf, parents in leaves.items() if parents & criterion.unmeasured}
    return replace(diagnosis, edits=diagnosis.edits._replace(remove=diagnosis.edits.remove | latent))


def _traced_to_sources(diagnosis: Diagnosis, whole: Proposal, criterion: Criterion) -> Diagnosis:
    """A derived column that is forbidden is so because of a source, and the finding is about that source."""
    paths, faults = CausalPaths(criterion), []
    for fault in diagnosis.faults:
        culprit = min(fault.culprits, default="")
        if culprit in whole.derived and culprit in criterion.forbidden:
            faults += [paths.fault(source) for source in sorted(whole.derived[culprit] & criterion.forbidden)]
        else:
            faults.append(fault)
    return replace(diagnosis, faults=tuple(dict.fromkeys(faults)))


def _repair(case: RuleContext, edits: Edits) -> Repair:
    proposal, criterion = case.proposal, case.criterion
    remove: set[str] = set()
    for node in edits.remove.difference(proposal.filters):
        sources = proposal.derived.get(node, frozenset({node}))
        # Of a column that only opens a path, the sources that the model needs in their own right stay.
        remove |= (
            sources & (criterion.forbidden | criterion.unmeasured)
            or (sources - proposal.adjusted - edits.add)
            or {node}
        )
    dropped = tuple(sorted(edits.remove.intersection(proposal.filters)))
    return Repair(tuple(sorted(edits.add)), tuple(sorted(remove)), dropped, edits.smallest)


def _within_rows(whole: Proposal, criterion: Criterion, removed: Nodes) -> Criterion:
    """The question given the filters that stay."""
    kept_filters = frozenset(whole.filters) - removed - criterion.forbidden
    pinned = frozenset(node for text in kept_filters for node in whole.filters[text].parents) & whole.pinned
    unavailable = criterion.unmeasured.union(whole.derived, frozenset(whole.filters) - kept_filters)
    return replace(criterion, given=criterion.given | kept_filters | pinned, unmeasured=unavailable)


def _recommend(
    analysis: GraphAnalysis, whole: Proposal, criterion: Criterion, edits: Edits, absent: Nodes
) -> tuple[Nodes, bool]:
    """The best set among the columns at hand, given the filters that stay; and whether none is more precise."""
    within_rows = _within_rows(whole, criterion, edits.remove)
    if not (absent & analysis.recommended or within_rows.given != criterion.given or criterion.reweighted):
        return analysis.recommended, analysis.optimal is not None
    pinned = within_rows.given & whole.pinned
    with_columns = replace(within_rows, unmeasured=within_rows.unmeasured | absent)
    if with_columns.identifiable:
        unfiltered = replace(analysis.criterion, unmeasured=analysis.criterion.unmeasured | absent)
        best = best_available(with_columns) | criterion.reweighted
        return best, optimal_set(unfiltered) == best | pinned
    best = best_available(within_rows)
    return (best if within_rows.identifiable else best - absent), False


def _with_instruments(case: RuleContext, analysis: GraphAnalysis) -> RuleContext:
    """Sort out the features that predict only the exposure: do they amplify a bias, or only add noise?"""
    proposal, criterion, diagnosis = case.proposal, case.criterion, case.diagnosis
    if proposal.instruments or not criterion.causal:
        return case
    measured = proposal.conditioned & criterion.usable
    if diagnosis:
        measured -= diagnosis.edits.remove
    candidates = (proposal.features & criterion.usable) - (diagnosis.edits.remove if diagnosis else frozenset())
    keys = analysis.question.dag.keys
    candidates -= keys | criterion.held(keys & measured)
    idle = (candidates & instruments(criterion, criterion.held(measured))) - case.recommended
    # Beside a collider that it feeds, an instrument is tied to the outcome and may be needed.
    unconditional = (candidates & analysis.instruments) - connected(
        criterion.backdoor_graph, {criterion.outcome}, criterion.held(measured)
    )
    stays_open = diagnosis is not None and criterion.biasing_path(measured) is not None
    amplifiers = idle if stays_open else frozenset()
    return replace(case, amplifiers=amplifiers, instruments=unconditional, idle=idle)
