"""What differs between two audits, and which findings are new."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import starmap
from operator import and_
from typing import Literal

from auditor import rules
from auditor.results import Acceptance, Audit, DagResult, Finding, ModelResult
from auditor.results.changes import Changes, DagChange, ModelChange
from auditor.review.identity import Identified


@dataclass(frozen=True)
class Earlier:
    """What is known of the base revision."""

    audit: Audit | None
    models: Sequence[Identified]
    under_old_dags: Audit | None
    """Today's models, held to the DAGs and the questions of then."""
    new_dags: frozenset[str | None]
    spelling: Mapping[str, str]
    """The earlier revision's folder, and the one that it stands for."""

    def file(self, name: str | None) -> str | None:
        """One spelling for a file of either revision."""
        for folder, repository in self.spelling.items():
            name = name and name.replace(folder, repository)
        return name and os.path.relpath(name)


def compared(now: Audit, models: Sequence[Identified], earlier: Earlier, base: str, commit: str) -> Audit:
    """The audit with each finding marked as new or not, and with its changes."""
    matches = _matched(earlier.models, models, earlier)
    marked = tuple(_with_news_marked(model, matches.get(model, [])) for model in models)
    partners = [matches[model][0].result if model in matches else None for model in models]
    kept = set(map(id, partners))
    pairs: list[Pair] = [*zip(partners, marked, strict=True)]
    pairs += [(old.result, None) for old in earlier.models if id(old.result) not in kept]
    changed = filter(None, (_model_change(before, after, earlier) for before, after in pairs))
    dags = tuple(dict.fromkeys(_dag_changes(now, pairs, earlier)))
    old = [replace(each, file=earlier.file(each.file)) for each in (earlier.audit.acceptances if earlier.audit else ())]
    acceptances = _lacking(now.acceptances, old, earlier), _lacking(old, now.acceptances, earlier)
    return replace(now, models=marked, changes=Changes(base, commit, tuple(changed), dags, *acceptances))


def _with_news_marked(model: Identified, candidates: Sequence[Identified]) -> ModelResult:
    """A finding is old if each fit that this one may have been had it. An old one excuses only one."""
    had = [Counter(key for _, key in (*each.findings, *each.provisional)) for each in candidates]
    # A fault that never counted was never let through, so it is new once it does count.
    counts_now = not model.result.secondary and any(each.result.secondary for each in candidates)
    spare = reduce(and_, had) if had and not counts_now else Counter()

    def marked(finding: Finding, key: Hashable) -> Finding:
        spare[key] -= 1
        return replace(finding, new=spare[key] < 0)

    findings = list(starmap(marked, model.findings))
    if not (model.result.secondary or any(each.fails for each in findings)):
        # Being unknown is excused, and must not hide what has gone wrong since.
        findings += [each for each in starmap(marked, model.provisional) if each.fails]
    return replace(model.result, findings=rules.in_order(findings))


def _lacking(
    acceptances: Sequence[Acceptance], others: Sequence[Acceptance], earlier: Earlier
) -> tuple[Acceptance, ...]:
    def identity(acceptance: Acceptance) -> Acceptance:
        return replace(acceptance, file=earlier.file(acceptance.file), line=None)

    spare, found = Counter(map(identity, others)), []
    for acceptance in acceptances:
        spare[identity(acceptance)] -= 1
        if spare[identity(acceptance)] < 0:
            found.append(acceptance)
    return tuple(found)


Pair = tuple[ModelResult | None, ModelResult | None]


Matches = dict[Identified, list[Identified]]
"""For a fit, the earlier ones that it may be, the likeliest first."""

_LIKENESSES: tuple[Callable[[Identified], Hashable], ...] = (
    lambda model: (model.context, model.code, model.result.features, tuple(key for _, key in model.findings)),
    lambda model: (model.name, model.context) if model.name else None,
    lambda model: model.name or None,
    lambda model: model.context,
    lambda model: True,
)
"""What two fits may have in common, from the strongest evidence to the weakest."""


def _matched(before: Sequence[Identified], after: Sequence[Identified], earlier: Earlier) -> Matches:
    matches: Matches = {}
    for likeness in _LIKENESSES:
        taken = {candidates[0] for candidates in matches.values()}
        groups: dict[Hashable, tuple[list[Identified], list[Identified]]] = defaultdict(lambda: ([], []))
        for side, models in enumerate((before, after)):
            for model in models:
                if model not in taken and model not in matches and (shared := likeness(model)) is not None:
                    groups[earlier.file(model.result.file), model.result.outcome, shared][side].append(model)
        for old, new in groups.values():
            matches |= _most_alike(old, new)
    return matches


def _most_alike(old: list[Identified], new: list[Identified]) -> Matches:
    gaps = sorted(
        (len(set(one.result.features) ^ set(other.result.features)), abs(i - j), i, j)
        for i, one in enumerate(old)
        for j, other in enumerate(new)
    )
    partners: dict[Identified, Identified] = {}
    for gap, _, i, j in gaps:
        is_another = gap and old[i].name and new[j].name and old[i].name != new[j].name
        if not (is_another or new[j] in partners or old[i] in partners.values()):
            partners[new[j]] = old[i]
    # Where a fit was deleted, nothing says which: the one that is left may be any of them, edited.
    deleted = [each for each in old if each not in partners.values()]
    return {model: [partner, *deleted] for model, partner in partners.items()}


def _model_change(before: ModelResult | None, after: ModelResult | None, earlier: Earlier) -> ModelChange | None:
    model = after or before
    assert model is not None
    old, new = (set(each.features if each else ()) for each in (before, after))
    fits = [each.fit.proposed if each and each.fit else None for each in (before, after)]
    change = ModelChange(
        earlier.file(model.file),
        after.line if after else None,
        model.outcome,
        before.verdict if before else None,
        after.verdict if after else None,
        tuple(sorted(new - old)),
        tuple(sorted(old - new)),
        fits[0].estimate if fits[0] else None,
        fits[1].estimate if fits[1] else None,
        tuple(_improved_only_by(before, after, earlier)) if before and after else (),
        newly_primary=bool(after and after.primary and not (before and before.primary)),
        newly_secondary=bool(before and after and after.secondary and not before.secondary),
        se=next((fit.se for fit in fits if fit), None),
    )
    has_moved = fits[0] and fits[1] and abs(fits[0].estimate - fits[1].estimate) > 1e-6 * fits[1].se
    is_same = change.verdict_before == change.verdict_after and old == new and not change.improved_only_by
    return None if is_same and not (has_moved or change.newly_primary or change.newly_secondary) else change


def _improved_only_by(
    before: ModelResult, after: ModelResult, earlier: Earlier
) -> Iterator[Literal["dag", "acceptance"]]:
    def faults(model: ModelResult, *severities: str) -> set[tuple[object, ...]]:
        return {(each.code, each.variables) for each in model.findings if each.severity in severities}

    errors, remaining = faults(before, "error"), faults(after, "error", "accepted")
    unedited = earlier.under_old_dags.models if earlier.under_old_dags else ()
    same_fits = [each for each in unedited if (each.file, each.line) == (after.file, after.line)]
    if same_fits:
        twin = min(same_fits, key=lambda each: len(set(each.features) ^ set(after.features)))
        # Declaring a column that the model has just gained is no way of getting round the audit.
        spared = {key for key in faults(twin, "error", "accepted") if key in errors or "undeclared-feature" not in key}
        if spared - remaining:
            yield "dag"
    if errors & faults(after, "accepted"):
        yield "acceptance"


def _dag_changes(now: Audit, pairs: Sequence[Pair], earlier: Earlier) -> Iterator[DagChange]:
    yield from (
        DagChange(dag.file, is_new=True, added=(), removed=()) for dag in now.dags if dag.file in earlier.new_dags
    )
    if earlier.audit is None:
        return
    same_file = [
        (old, new) for old in earlier.audit.dags for new in now.dags if earlier.file(old.file) == earlier.file(new.file)
    ]
    through_models = [(earlier.audit.dag_of(old), now.dag_of(new)) for old, new in pairs if old and new]
    paired = {id(new) for _, new in through_models}
    candidates = [*through_models, *(pair for pair in same_file if id(pair[1]) not in paired)]
    for old, new in {(id(old), id(new)): (old, new) for old, new in candidates}.values():
        before, after = statements(old), statements(new)
        if before != after:
            yield DagChange(
                new.file, is_new=False, added=tuple(sorted(after - before)), removed=tuple(sorted(before - after))
            )


def statements(dag: DagResult) -> set[str]:
    """All that can bear on a verdict. A label can, since it matches columns."""
    marks = {"latent": dag.latent, "selection": dag.selection, "exposure": dag.exposure, "outcome": [dag.outcome]}
    return {
        *dag.nodes,
        *(f"{tail} -> {head}" for tail, head in dag.edges),
        *(f"{first} <-> {second}" for first, second in dag.bidirected),
        *(f"{node} [{mark}]" for mark, nodes in marks.items() for node in nodes),
        *(f"{node} [column={','.join(columns)}]" for node, columns in dag.columns.items()),
        *(f"{node} [label={label}]" for node, label in dag.labels.items()),
        *(f"{node} [{mark}={value}]" for node, marks in dag.panel_marks.items() for mark, value in marks.items()),
        f"effect={dag.effect}",
        *(f"mediator={node}" for node in dag.mediators),
        f"population={dag.population}",
    }
