"""`--init-dag`: a first DAG from a model's variables, which cannot pass until each of them has been decided."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from auditor.errors import AuditError
from auditor.graph.dag import Dag
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.question import ColumnMatcher
from auditor.judge.select_fits import no_fit
from auditor.model.lineage import Lineage
from auditor.names import did_you_mean, listed
from auditor.outputs import STARTER_DAG
from auditor.readers.dag.builder import UNDECIDED
from auditor.readers.python.model_file import read_source
from auditor.readers.python.reading import read_model

_INTRODUCTION = """\
// What causes what, in {model}? An arrow a -> b says that changing a would change b.
// Draw what you believe about the world, and not what the data correlates.
//
// For each variable below, take the // off the line that is true of it, or write its arrows yourself.
// Then delete its [role=undecided]. The audit refuses this file until none is left.
digraph {{"""
_DOT_KEYWORDS = ("node", "edge", "graph", "digraph", "subgraph", "strict")
_CHOICES = (
    ("{node} -> {{{exposure} {outcome}}}", "it affects both"),
    ("{node} -> {outcome}", "it affects only the outcome"),
    ("{node} -> {exposure}", "it affects only the exposure"),
    ("{exposure} -> {node} -> {outcome}", "the effect works through it"),
    ("{{{exposure} {outcome}}} -> {node}", "it comes after both"),
)


def write_starter(model: Path, path: Path, exposure: str | None, outcome: str | None) -> None:
    """Write a DAG with the model's variables to a new file."""
    if os.path.lexists(path):
        raise AuditError("this file exists, and --init-dag never overwrites one. Choose another name.", str(path))
    outcomes, others = _variables(model)
    for role, name, known in (("exposure", exposure, others), ("outcome", outcome, outcomes)):
        if name and name not in known:
            hint = did_you_mean(name, known) or f" It has {listed(known)}."
            raise AuditError(f"the model has no {role} '{name}'.{hint}", str(model))
    outcome = outcome or next((name for name in outcomes if name != exposure), outcomes[0])
    rest = [name for name in dict.fromkeys([*others, *outcomes]) if name not in (exposure, outcome)]
    STARTER_DAG.write(path, "\n".join(_lines(model, exposure, outcome, rest)) + "\n", [model])


def _variables(model: Path) -> tuple[list[str], list[str]]:
    """The source columns of the outcomes, and those of the features and the filters."""
    fits = read_model(read_source(model)).models
    if not fits:
        raise no_fit(str(model), [])
    readable = [fit for fit in fits if fit.response and not fit.first_unknown]
    resolver = ColumnResolver(ColumnMatcher(Dag({}, frozenset())), [])

    def sources(lineages: Sequence[Lineage]) -> list[str]:
        return list(dict.fromkeys(source.name for each in lineages for source in sorted(resolver.of(each).sources)))

    outcomes = sources([fit.response.lineage for fit in readable if fit.response])
    if not outcomes:
        raise AuditError(
            "the model's variables cannot be told by reading it. Write the DAG by hand.", *fits[0].site.place
        )
    used = [factor.lineage for fit in readable for factor in (*fit.factors, *fit.instruments)]
    return outcomes, sources([*used, *(each.test for fit in readable for each in fit.filters if each.explicit)])


def _quoted(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name) and name.lower() not in _DOT_KEYWORDS
    return name if is_plain else '"' + " ".join(name.splitlines()).replace('"', '\\"').removesuffix("\\") + '"'


def _lines(model: Path, exposure: str | None, outcome: str, others: list[str]) -> Iterator[str]:
    names = {"exposure": _quoted(exposure) if exposure else "EXPOSURE", "outcome": _quoted(outcome)}
    yield _INTRODUCTION.format(model=" ".join(model.name.split()))
    yield f"  {names['outcome']} [role=outcome]"
    if exposure:
        yield f"  {names['exposure']} [role=exposure]"
        yield f"  {names['exposure']} -> {names['outcome']}"
    else:
        yield "  // Give [role=exposure] to the variable whose effect you want, and write its name for EXPOSURE."
        yield f"  // EXPOSURE -> {names['outcome']}"
    for name in others:
        arrows = [arrow.format(node=_quoted(name), **names) for arrow, _ in _CHOICES]
        yield f"\n  {_quoted(name)} [role={UNDECIDED}]"
        yield from (
            f"  // {arrow:<{max(map(len, arrows))}}  // {why}" for arrow, (_, why) in zip(arrows, _CHOICES, strict=True)
        )
    yield "\n  // What else affects both the exposure and the outcome? Add each such cause, even if the model lacks it,"
    yield "  // with [role=latent] if it is not measured. If there is none, delete the next line."
    yield f"  other_cause [role={UNDECIDED}]"
    yield f"  // other_cause -> {{{names['exposure']} {names['outcome']}}}"
    yield "}"
