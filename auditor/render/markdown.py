"""A pull request's comment. All that a user wrote stands in code spans, where nothing is markup or a mention."""

import re
from collections.abc import Iterator, Sequence

from auditor.errors import place
from auditor.lines import line_text
from auditor.render.changes import change_sentences
from auditor.render.grouping import Group, dag_warnings, grouped, without_dag_warnings
from auditor.render.specification_tables import as_blocks
from auditor.render.specifications import specifications
from auditor.render.wording import (
    edits_text,
    model_place,
    passed_over_text,
    path_text,
    primary_first,
    question_text,
    status,
    tally,
)
from auditor.results import Audit, DagResult, Finding, ModelResult

MAX_BYTES = 65_000
_MAX_FINDINGS = 10
_MAX_IN_GROUP = 5
_MAX_LINKS = 40
_LONGEST_TEXT = 400


def render(audit: Audit) -> str:
    """Cut between findings, if it has to be."""
    blocks = list(_blocks(audit))
    kept, room = [], MAX_BYTES - 200
    for block in blocks:
        room -= len(block.encode(errors="replace")) + 2
        if room < 0:
            break
        kept.append(block)
    if left_out := sum(block.startswith("- ") for block in blocks[len(kept) :]):
        kept.append(f"{left_out:,} more entries are left out. The report has them.")
    return re.sub(r"(?m)^(- .*)\n\n(?=- )", r"\1\n", "\n\n".join(kept))


def code(text: str) -> str:
    """The text as a code span on one line."""
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text or ' '}`"


def _blocks(audit: Audit) -> Iterator[str]:
    yield f"## Causal audit: {'passed' if audit.passed else 'failed'}"
    if not audit.models and not audit.skipped:
        dag = audit.dag
        advice = "Adjust for" if dag.identifiable else "No set is valid. The best available is"
        yield f"{advice} {code(', '.join(dag.recommended)) if dag.recommended else 'nothing'}."
    else:
        yield tally(audit)
    yield from (f"- **Not audited:** {code(place(each.file, each.line))} {code(each.message)}" for each in audit.errors)
    if audit.passed_over:
        yield code(passed_over_text(audit))
    if audit.changes and (sentences := list(change_sentences(audit.changes, code))):
        yield f"### Changes since {code(audit.changes.base)}"
        yield from (f"- {code(place(file, line))} {sentence}" for file, line, sentence in sentences)
    for each in sorted(primary_first(audit.models), key=lambda model: model.passed):
        model = without_dag_warnings(each, audit)
        if model.primary or model.design_assumptions or any(finding.severity != "note" for finding in model.findings):
            yield from _model(model, audit.dag_of(model))
    for compared in specifications(audit, plain=True):
        yield from as_blocks(compared, code)
    for dag, warnings in dag_warnings(audit):
        yield f"### About {code(dag.file) if dag.file else 'the DAG'}"
        yield from (_entry(group, dag, None) for group in grouped(warnings))
    if audit.findings or any(each.on_purpose for each in audit.skipped):
        yield "### Acceptances and skips"
    yield from (f"- {code(place(each.file, each.line))} {code(each.message)}" for each in audit.findings)
    yield from (
        f"- {code(place(each.file, each.line))} skipped: {code(each.reason)}"
        for each in audit.skipped
        if each.on_purpose
    )


def _model(model: ModelResult, dag: DagResult) -> Iterator[str]:
    where = model_place(model)
    standing = status(model).capitalize() + (", primary" if model.primary else "")
    yield f"### {standing}: {code(question_text(model))}" + (f" in {code(where)}" if where else "")
    groups = grouped(finding for finding in model.findings if finding.severity != "note")
    yield from (_entry(group, dag, model) for group in groups[:_MAX_FINDINGS])
    if more := sum(len(group.findings) for group in groups[_MAX_FINDINGS:]):
        yield f"- and {more} more"
    if not model.passed and (edits := edits_text(model.fix, set(model.features))):
        yield f"**Fix:** {code(edits)}"
    if model.design_assumptions:
        yield "**Assumes:**<br>" + "<br>".join(map(code, model.design_assumptions))
    if (fit := model.fit) and fit.bias and fit.bias.by_variable:
        yield from _effects(model, dag)
    if paths := [finding for finding in model.findings if finding.fails and finding.path][:_MAX_FINDINGS]:
        yield "\n".join(_mermaid(paths, dag))


def _effects(model: ModelResult, dag: DagResult) -> Iterator[str]:
    from auditor.render.effects import Effects

    assert model.fit is not None
    effects, first = Effects(model, dag, plain=True), "By a stand-in" if model.fit.stand_in else "As proposed"
    other = "With the recommended features"
    if model.verdict == "unidentified":
        other = "With the best available features, which leave some bias"
    for comparison in model.fit.contrasts[:_MAX_IN_GROUP]:
        pair = {first: comparison.proposed, other: comparison.recommended}.items()
        yield "<br>".join(f"{name}: {code(effects.of(comparison, each).with_interval)}" for name, each in pair if each)


def _entry(group: Group, dag: DagResult, model: ModelResult | None) -> str:
    finding = group.first
    label: str = finding.severity
    if finding.severity == "error" and not finding.fails:
        label = "not counted" if finding.secondary else "not new"
    if model and finding.line and all((each.file, each.line) == (model.file, finding.line) for each in group.findings):
        label += f" ({line_text(finding.line)})"
    parts = [f"- **{finding.code}**, {label}: {code(group.message)}"]
    evidence = [*group.details, *(path_text(each, dag.latent) for each in group.findings if each.path)]
    parts += map(code, evidence[:_MAX_IN_GROUP])
    parts += [f"and {len(evidence) - _MAX_IN_GROUP} more"] if len(evidence) > _MAX_IN_GROUP else []
    parts += [f"Reason: {code(finding.reason)}"] if finding.reason else []
    parts += [f"Fix: {code('; '.join(group.fixes))}"] if finding.fails and not (model and model.fix) else []
    return "<br>".join(parts)


def _mermaid(findings: Sequence[Finding], dag: DagResult) -> Iterator[str]:
    links: dict[tuple[str, str, str], None] = {}
    for finding in findings:
        for first, second, arrow in zip(finding.path, finding.path[1:], finding.links, strict=False):
            links[
                (second, "-->", first) if arrow == "<-" else (first, "<-.->" if arrow == "<->" else "-->", second)
            ] = None
    drawn = list(links)[:_MAX_LINKS]
    ids = {
        node: f"n{number}"
        for number, node in enumerate(dict.fromkeys(end for tail, _, head in drawn for end in (tail, head)))
    }
    held = {node for finding in findings for node in finding.held}
    yield "```mermaid\nflowchart LR"
    for node, name in ids.items():
        label = re.sub(r"[^\w ]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", node[:60])
        remark = " #40;not measured#41;" if node in dag.latent else " #40;held fixed#41;" if node in held else ""
        yield f'  {name}["{label}{remark}"]' if node in held else f'  {name}(["{label}{remark}"])'
    yield from (f"  {ids[tail]} {arrow} {ids[head]}" for tail, arrow, head in drawn)
    yield "```"
