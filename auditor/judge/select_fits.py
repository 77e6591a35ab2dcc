"""Which of a file's fits are audited, and for which outcome."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from auditor.errors import AuditError
from auditor.judge.binding import Binder, Binding, exposures_in
from auditor.judge.column_mapping import ColumnMapping, ColumnResolver
from auditor.judge.directives import Directive
from auditor.judge.form import imputations_of
from auditor.judge.missing_marks import mark_for_exposure
from auditor.judge.replicates import without_repeats
from auditor.judge.two_step.gating import gating
from auditor.judge.two_step.last_step import LastStep
from auditor.judge.two_step.parts import is_arm, models_of
from auditor.lines import line_text
from auditor.model.lineage import Presumption
from auditor.model.spec import ModelSpec, Role, Usage
from auditor.names import listed
from auditor.results import Skipped
from auditor.rules.undeclared_feature import AS_TIME


def select_fits(
    fits: Sequence[ModelSpec],
    usage: Usage,
    directives: Sequence[Directive],
    resolver: ColumnResolver,
    outcome: str | None,
    *,
    only_outcomes: Collection[str] = (),
) -> Iterator[Binding | Skipped]:
    """`outcome` is the DAG's. With `only_outcomes`, fits of any other are skipped."""
    steps = {fit: LastStep(fit, resolver, outcome) for fit in fits}
    decided: dict[ModelSpec, Binding | Skipped] = {}
    for fit, step in steps.items():
        plain = step.plain if step.has_parts else fit
        entry = _skip_comment(fit, directives) or _sort(plain, resolver, outcome, only_outcomes)
        if isinstance(entry, Skipped) and not entry.on_purpose and (unread := _as_unread(plain)):
            entry = _sort(unread, resolver, outcome, only_outcomes)
        decided[fit] = _with_parts(step, entry, resolver) if isinstance(entry, Binding) else entry
    feeds = {model.identity: fit for fit, step in steps.items() for model in _parts_of(step, decided[fit])}
    yield from without_repeats(list(gating(decided, feeds, usage, resolver)), usage)


def _as_unread(fit: ModelSpec) -> ModelSpec | None:
    """A fit whose terms are presumed, without them. A presumption is no ground for skipping it."""
    if (presumption := fit.presumption) is None:
        return None
    response = fit.response if presumption.has_outcome else None
    return replace(fit, unknown=presumption, response=response, terms=(), roles={}, products={})


def _with_parts(step: LastStep, binding: Binding, resolver: ColumnResolver) -> Binding:
    if binding.fit.propensity:
        from auditor.judge.two_step.known_estimators import with_propensity

        binding = with_propensity(binding, binding.fit.propensity, resolver)
    if not (step.has_parts or binding.reweighted):
        return binding
    # This brings pandas in, which an ordinary verdict does without.
    from auditor.judge.two_step.adjustment import completed, with_selection_checked

    binding = completed(step, binding, resolver) if step.has_parts else binding
    return with_selection_checked(binding, resolver) if binding.reweighted else binding


def _parts_of(step: LastStep, entry: Binding | Skipped) -> Sequence[ModelSpec]:
    if isinstance(entry, Binding):
        return entry.parts
    return models_of(step.scores) if entry.on_purpose and step.has_parts else ()


def _sort(
    fit: ModelSpec, resolver: ColumnResolver, outcome: str | None, only_outcomes: Collection[str]
) -> Binding | Skipped:
    def skip(reason: str) -> Skipped:
        return Skipped(*fit.site.place, reason)

    dag, every_exposure = resolver.dag, tuple(sorted(resolver.exposures))
    target = resolver.of_factor(fit.response) if fit.response else ColumnMapping()
    exposures = exposures_in(fit, resolver)
    mappings = [resolver.of_factor(factor) for factor in fit.factors]
    # After a step that was not understood, a column that the DAG lacks may be the exposure.
    may_hide_exposure = fit.first_unknown and target.node in (outcome, None) and not all(each.node for each in mappings)
    unclear = fit.unknown or next((each.unknown for each in mappings if each.unknown and not each.base), None)
    unclear = unclear or (fit.first_unknown if may_hide_exposure and not exposures else None)
    if target.node in resolver.exposures and target.node not in exposures and not (exposures and outcome is None):
        if outcome is None:
            raise AuditError("this is a model of the exposure. Name the outcome with --outcome NAME.", *fit.site.place)
        return Binder(fit, (str(target.node),), resolver).bind(outcome)
    is_of_one_arm = any(is_arm(each, resolver) for each in fit.filters) and target.node == outcome
    if not exposures and not unclear and not is_of_one_arm:
        among = "treatments" if fit.columns(Role.TREATMENTS) else "predictors"
        hint = mark_for_exposure(fit, resolver) if target.node == outcome else ""
        return skip(f"{listed(every_exposure, last='or')} is not among its {among}{hint}")
    has_exposure, exposures = bool(exposures), exposures or every_exposure
    if target.node:
        if target.node in dag.selection:
            return skip(f"it models selection ({target.node})")
        if target.node != outcome and target.node in dag.arrows.ancestors(exposures):
            return skip(f"it is a balance check: {target.node} comes before the exposure")
        if only_outcomes and target.node not in only_outcomes:
            return skip(f"its outcome is {target.node}, not {outcome}")
    binding = Binder(fit, exposures, resolver).bind(
        target.node or (target.base.name if target.base else outcome or "?")
    )
    return _with_target_checked(
        replace(binding, unknown=binding.unknown or (None if has_exposure else unclear)), target, resolver
    )


def _with_target_checked(binding: Binding, target: ColumnMapping, resolver: ColumnResolver) -> Binding:
    fit = binding.fit
    if fit.response is None or (target.unknown and not target.node):
        return replace(binding, unknown=binding.unknown or target.unknown)
    use = AS_TIME if fit.traits.censored else "the outcome"
    undeclared = {source.name: (use, fit.response.place) for source in target.sources if not source.declared}
    # An outcome that is filled from groups has a finding of its own.
    is_mixed = len(target.nodes) > 1 and not any(imputations_of(fit.response.lineage))
    if not undeclared and (target.node is None or is_mixed):
        made_of = listed(sorted(target.nodes)) or "no column"
        name = fit.response.name if fit.response.name != "None" else "the outcome"
        if name in resolver.dag.variables:
            reason = f"the outcome {name} is overwritten with values made from {made_of}"
            # Taking a mean out of it, or multiplying it by a weight, may be how the script adjusts.
            return replace(binding, outcome=name, doubts=(Presumption(reason, fit.site), *binding.doubts))
        undeclared[name] = (f"an outcome made from {made_of}", fit.response.place)
    if target.node in resolver.dag.latent:
        raise AuditError(
            f"the outcome '{target.node}' is marked as latent. Remove that mark from the DAG.", *fit.site.place
        )
    return replace(binding, undeclared=binding.undeclared | undeclared)


def _skip_comment(fit: ModelSpec, directives: Sequence[Directive]) -> Skipped | None:
    skips = (each.acceptance for each in directives if each.skips(fit))
    return next((Skipped(*fit.site.place, skip.reason, on_purpose=True) for skip in skips), None)


def no_fit(file: str | None, skipped: list[Skipped]) -> AuditError:
    if not skipped:
        return AuditError(
            "no fit found. Try --run, or state the model with --features or --formula.",
            file,
        )
    skipped = sorted(skipped, key=lambda each: each.on_purpose)
    where = f" on {line_text(skipped[0].line)}" if skipped[0].line else ""
    others = f", and {len(skipped) - 1} more likewise" if len(skipped) > 1 else ""
    return AuditError(
        f"no fit to audit. The fit{where} is skipped{others}: {skipped[0].reason}. "
        'Check the names, or tie a column to its node in the DAG with [column="..."].',
        file,
        skipped[0].line,
    )
