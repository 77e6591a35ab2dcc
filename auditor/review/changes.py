"""What differs between two audits, and which findings are new."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from auditor.results import Acceptance, Audit, DagResult, Finding, ModelResult
from auditor.results.changes import Changes, DagChange, ModelChange


@dataclass(frozen=True)
class Earlier:
    audit: Audit | None
    under_old_dags: Audit | None
    """Today's models, held to the DAGs and the questions of then."""
    new_dags: frozenset[str | None]
    spelling: Mapping[str, str]
    """The earlier revision's folder, and the one that it stands for."""

    def file(self, name: str | None) -> str | None:
        for folder, repository in self.spelling.items():
            name = name and name.replace(folder, repository)
        return name and os.path.relpath(name)

    def key(self, model: ModelResult, finding: Finding) -> tuple[object, ...]:
        return self.file(model.file), model.outcome, finding.code, finding.variables


def compared(now: Audit, earlier: Earlier, base: str, commit: str) -> Audit:
    old_models = earlier.audit.models if earlier.audit else ()
    models = _with_news_marked(now.models, old_models, earlier)
    pairs = list(_paired(old_models, models, earlier))
    changed = filter(None, (_model_change(before, after, earlier) for before, after in pairs))
    dags = tuple(dict.fromkeys(_dag_changes(now, pairs, earlier)))
    old = [replace(each, file=earlier.file(each.file)) for each in (earlier.audit.acceptances if earlier.audit else ())]
    acceptances = _lacking(now.acceptances, old, earlier), _lacking(old, now.acceptances, earlier)
    return replace(now, models=models, changes=Changes(base, commit, tuple(changed), dags, *acceptances))


def _with_news_marked(
    now: Sequence[ModelResult], then: Sequence[ModelResult], earlier: Earlier
) -> tuple[ModelResult, ...]:
    """An old finding excuses one of its kind: in the same model if that still has it, and otherwise in another."""
    spare = Counter(earlier.key(model, finding) for model in then for finding in model.findings)
    partner = {id(after): before for before, after in _paired(then, now, earlier)}
    places = [(index, number) for index, model in enumerate(now) for number in range(len(model.findings))]

    def key_at(index: int, number: int) -> tuple[object, ...]:
        return earlier.key(now[index], now[index].findings[number])

    def had_it(place: tuple[int, int]) -> bool:
        before, finding = partner[id(now[place[0]])], now[place[0]].findings[place[1]]
        return bool(
            before and any((each.code, each.variables) == (finding.code, finding.variables) for each in before.findings)
        )

    is_new = {}
    for place in sorted(places, key=had_it, reverse=True):
        is_new[place] = spare[key_at(*place)] <= 0
        spare[key_at(*place)] -= 1
    return tuple(
        replace(
            model,
            findings=tuple(replace(each, new=is_new[index, number]) for number, each in enumerate(model.findings)),
        )
        for index, model in enumerate(now)
    )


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


def _paired(before: Sequence[ModelResult], after: Sequence[ModelResult], earlier: Earlier) -> Iterator[Pair]:
    """Within one file and outcome, the most alike first."""
    groups: dict[tuple[str | None, str], tuple[list[ModelResult], list[ModelResult]]] = {}
    for side, models in ((1, after), (0, before)):
        for model in models:
            groups.setdefault((earlier.file(model.file), model.outcome), ([], []))[side].append(model)
    for old, new in groups.values():
        gaps = sorted(
            (len(set(one.features) ^ set(other.features)), abs(i - j), i, j)
            for i, one in enumerate(old)
            for j, other in enumerate(new)
        )
        partner: dict[int, int] = {}
        for *_, i, j in gaps:
            if j not in partner and i not in partner.values():
                partner[j] = i
        yield from ((old[partner[j]] if j in partner else None, model) for j, model in enumerate(new))
        yield from ((model, None) for i, model in enumerate(old) if i not in partner.values())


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
        next((fit.se for fit in fits if fit), None),
    )
    has_moved = fits[0] and fits[1] and abs(fits[0].estimate - fits[1].estimate) > 1e-6 * fits[1].se
    is_same = change.verdict_before == change.verdict_after and old == new and not change.improved_only_by
    return None if is_same and not has_moved else change


def _improved_only_by(
    before: ModelResult, after: ModelResult, earlier: Earlier
) -> Iterator[Literal["dag", "acceptance"]]:
    def faults(model: ModelResult, *severities: str) -> set[tuple[object, ...]]:
        return {earlier.key(model, each) for each in model.findings if each.severity in severities}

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
    yield from (DagChange(dag.file, True, (), ()) for dag in now.dags if dag.file in earlier.new_dags)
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
            yield DagChange(new.file, False, tuple(sorted(after - before)), tuple(sorted(before - after)))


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
        f"effect={dag.effect}",
        f"population={dag.population}",
    }
