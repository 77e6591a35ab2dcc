"""A mediation analysis has up to three fits, and each is judged for its own purpose."""

from collections.abc import Sequence
from dataclasses import replace

from auditor.errors import AuditError
from auditor.graph.dag import Dag, Nodes, Question
from auditor.judge.binding import Binding
from auditor.judge.question import ColumnMatcher, node_named
from auditor.model.dag_file import DagFile
from auditor.model.lineage import Unknown
from auditor.names import listed
from auditor.results import ModelResult
from auditor.results.common import Purpose


def mediators_of(file: DagFile, columns: ColumnMatcher, given: Sequence[str]) -> tuple[str, ...]:
    """The nodes that `--mediator` names."""
    names = sorted({node_named(name, "mediator", columns, file) for name in given})
    for name in file.dag.unmeasured.union(file.dag.selection).intersection(names):
        message = f"the mediator '{name}' is marked as latent or as a selection node. Name one that is measured."
        raise AuditError(message, file.file, file.lines[name])
    return tuple(names)


def _between(dag: Dag, exposures: Sequence[str], outcome: str) -> Nodes:
    """The nodes on the causal paths, without their ends."""
    if outcome not in dag.variables:
        return frozenset()
    on_paths = dag.arrows.descendants(exposures) & dag.arrows.ancestors([outcome], avoiding=exposures)
    return on_paths - {outcome, *exposures}


def require_on_causal_paths(file: DagFile, exposures: Sequence[str], outcome: str, mediators: Sequence[str]) -> None:
    """Raises `AuditError` for a mediator that mediates nothing."""
    between = _between(file.dag, exposures, outcome)
    for name in (each for each in mediators if each not in between):
        choice = f"Choose among {listed(sorted(between))}, or add" if between else "Add"
        raise AuditError(
            f"the mediator '{name}' is on no causal path from {listed(exposures)} to {outcome}. "
            f"{choice} the missing arrows to the DAG.",
            file.file,
            file.lines[name],
        )


def _used(binding: Binding) -> Nodes:
    proposal = binding.proposal
    return proposal.features.union(proposal.partial, proposal.pinned)


def with_purposes(bindings: Sequence[Binding], dag: Dag, mediators: Sequence[str]) -> list[Binding]:
    """One file's fits, each with its purpose. A fit of an outcome that the mediators do not lead to has none."""
    with_outcome_fit = {each.outcome for each in bindings if _used(each).intersection(mediators)}
    of_mediators = tuple(each.fit for each in bindings if each.outcome in mediators and not each.unknown)

    def purpose_of(binding: Binding) -> Purpose | None:
        if binding.outcome in mediators:
            return "mediator"
        if not _between(dag, binding.exposures, binding.outcome).issuperset(mediators):
            return None
        return "total" if binding.outcome in with_outcome_fit and _used(binding).isdisjoint(mediators) else "outcome"

    def placed(binding: Binding) -> Binding:
        binding = replace(binding, purpose=purpose_of(binding))
        if binding.purpose == "outcome":
            binding = replace(binding, mediator_fits=of_mediators)
        if binding.proposal.instruments and _held(binding, dag, mediators):
            reason = "a direct effect that rests on instruments is not judged"
            return replace(binding, unknown=binding.unknown or Unknown(reason, binding.fit.site))
        return binding

    return list(map(placed, bindings))


def _held(binding: Binding, dag: Dag, mediators: Sequence[str]) -> tuple[str, ...]:
    """The mediators that a fit has to hold fixed. That of one in a block may hold those which come before it."""
    if binding.purpose == "mediator":
        earlier = _between(dag, binding.exposures, binding.outcome) & _used(binding)
        return tuple(each for each in mediators if each in earlier)
    return tuple(mediators) if binding.purpose == "outcome" else ()


def for_purpose(question: Question, binding: Binding) -> Question:
    """What one fit of a mediation analysis has to answer."""
    held = _held(binding, question.dag, question.mediators)
    return replace(question, effect="direct" if held else "total", mediators=held)


def with_purpose(result: ModelResult, binding: Binding, mediators: Sequence[str]) -> ModelResult:
    """The result with its fit's purpose, and with what splitting the effect assumes besides the DAG."""
    result = replace(result, purpose=binding.purpose)
    if binding.purpose != "outcome" or result.verdict in ("unknown", "unidentified"):
        return result
    names, exposure = listed(mediators), listed(result.exposure)
    assumed = (
        f"The verdict is on the controlled direct effect: that of {exposure} with {names} held fixed.",
        f"Natural direct and indirect effects also assume that what {names} would be without {exposure} says nothing "
        f"of what {result.outcome} would be with it, given the features. No trial can test that.",
    )
    return result.assuming(*assumed)


def with_flag_named(results: Sequence[ModelResult]) -> list[ModelResult]:
    """Where a file also models the mediator that a fit holds fixed, the finding says how to ask for that analysis."""
    modelled = {(each.exposure, each.outcome) for each in results}

    def advised(result: ModelResult) -> ModelResult:
        on_paths = (node for node in result.features if "mediator" in result.roles.get(node, ()))
        names = [node for node in on_paths if (result.exposure, node) in modelled]
        advice = f". This looks like a mediation analysis: if it is one, add --mediator {','.join(names)}"
        findings = tuple(
            replace(each, message=each.message + advice)
            if each.code == "mediator" and set(each.variables).intersection(names)
            else each
            for each in result.findings
        )
        return replace(result, findings=findings)

    return list(map(advised, results))
