"""The result in a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from auditor.errors import place
from auditor.figures import decimals_for, figure
from auditor.lines import line_text
from auditor.names import listed
from auditor.render.changes import change_sentences
from auditor.render.grouping import Group, dag_warnings, grouped, without_dag_warnings
from auditor.render.wording import (
    Status,
    edits_text,
    method_rows,
    model_place,
    passed_over_text,
    path_text,
    primary_first,
    question_text,
    status,
    tally,
)
from auditor.results import Audit, DagResult, Finding, ModelResult, Severity

_MAX_LINES = 20
_MAX_PATHS = 3
_WIDTH = 78
_BOLD, _RED, _GREEN, _YELLOW, _MAGENTA, _CYAN = 1, 31, 32, 33, 35, 36
_SEVERITY_COLOURS: dict[Severity, int] = {"error": _RED, "accepted": _MAGENTA, "warning": _YELLOW, "note": _CYAN}
_STATUS_COLOURS: dict[Status, int] = {
    "PASS": _GREEN,
    "FAIL": _RED,
    "UNKNOWN": _YELLOW,
    "ACCEPTED": _MAGENTA,
    "NOT NEW": _MAGENTA,
    "SECONDARY": _MAGENTA,
}


class _Highlighted(NamedTuple):
    """A line with one part in colour."""

    before: str
    part: str
    after: str
    colour: int


_Line = str | _Highlighted


def as_text(audit: Audit, *, colour: bool = False) -> str:
    """Each model's verdict, findings and numbers or, with no model, what to adjust for."""
    models = [without_dag_warnings(model, audit) for model in primary_first(audit.models)]
    blocks = [list(_model(model, audit.dag_of(model))) for model in models]
    if len(audit.models) > 1 and any(model.fit for model in audit.models):
        from auditor.render.specification_tables import as_lines
        from auditor.render.specifications import specifications

        blocks += [list(as_lines(each)) for each in specifications(audit, plain=True)]
    for dag, warnings in dag_warnings(audit):
        blocks.append([f"About {dag.file or 'the DAG'}:", *_findings(warnings, dag, None)])
    if not audit.models and not audit.skipped:
        blocks.append(list(_advice(audit.dag)))
    blocks.append([f"{place(entry.file, entry.line)}  skipped: {entry.reason}" for entry in audit.skipped])
    blocks.append([f"{place(each.file, each.line)}  warning[{each.code}]  {each.message}" for each in audit.findings])
    blocks.append([f"{place(each.file, each.line)}  not audited: {each.message}" for each in audit.errors])
    blocks.append([passed_over_text(audit)] if audit.passed_over else [])
    if audit.changes:
        lines = [f"  {place(file, line)}  {sentence}" for file, line, sentence in change_sentences(audit.changes)]
        blocks.append([f"Since {audit.changes.base}:", *(lines or ["  no model, DAG or acceptance has changed"])])
    if len(audit.models) + len(audit.errors) > 1:
        blocks.append([tally(audit)])
    return "\n\n".join("\n".join(_shown(line, colour=colour) for line in block) for block in blocks if block)


def printable(line: str) -> str:
    """A name must not be able to move the cursor, to start a line of its own, or to command a CI runner."""
    if not line.isprintable():
        line = "".join(char if char.isprintable() else " " for char in line)
    if line.lstrip().startswith("::"):
        line = line.replace("::", ": :", 1)
    return line.replace("##[", "## [")


def _shown(line: _Line, *, colour: bool) -> str:
    if isinstance(line, str):
        return printable(line)
    part = f"\x1b[1;{line.colour}m{line.part}\x1b[0m" if colour else line.part
    return printable(line.before) + part + printable(line.after)


def _model(model: ModelResult, dag: DagResult) -> Iterator[_Line]:
    title = "  ".join(filter(None, (model_place(model), question_text(model), model.primary * "(primary)")))
    word = status(model)
    yield _Highlighted(f"{title:<{_WIDTH - len(word) - 2}}  ", word, "", _STATUS_COLOURS[word])
    yield from _findings(model.findings, dag, model)
    if word != "ACCEPTED" and (edits := edits_text(model.fix, set(model.features))):
        yield _Highlighted("  ", "fix:", f" {edits}", _BOLD)
    if model.verdict == "unidentified":
        yield from _what_remains(model)
    # A check that failed is among the findings.
    checks = [check.message for check in model.checks if check.passed is not False]
    for label, sentences in (("assumes:", model.design_assumptions), ("in data:", checks)):
        for position, sentence in enumerate(sentences):
            first = f"  {label} " if position == 0 else " " * 11
            yield from textwrap.wrap(sentence, 120, initial_indent=first, subsequent_indent=" " * 13)
    if model.fit:
        from auditor.render.text_numbers import numbers

        yield from numbers(model, dag)
    elif model.verdict != "unknown" and model.fit_wanted:
        yield f"  no numbers: {model.fit_skipped}"
    if implied := model.implied_bias:
        true, proposed, recommended = (
            figure(value, 3) for value in (implied.true_effect, implied.proposed, implied.recommended)
        )
        yield f"  by the DAG's coefficients: true effect {true}, as proposed {proposed}, recommended {recommended}"
    if model.methods or model.methods_skipped:
        yield from _methods(model)


def _methods(model: ModelResult) -> Iterator[str]:
    rows = method_rows(model)
    decimals = max((decimals_for(result.se) for _, result in rows if result.se), default=2)
    width = max((len(name) for name, _ in rows), default=0)
    yield ""
    if rows and model.fit and model.fit.measure != "difference":
        yield "  further methods, as differences:"
    for name, result in rows:
        if result.ci is None:
            yield f"  {name:<{width}}  no estimate: {result.failure}"
        else:
            estimate, low, high = (figure(value, decimals) for value in (result.estimate, *result.ci))
            standing = "justified" if result.justified else "NOT justified"
            standing = "the recommended model's estimate" if result.is_diagnostic else standing
            yield f"  {name:<{width}}  {estimate:>7}   {low} to {high}   {standing}"
        yield from textwrap.wrap(" ".join(result.remarks), 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
    for reason in dict.fromkeys(model.methods_skipped.values()):
        yield f"  not run: {', '.join(name for name, why in model.methods_skipped.items() if why == reason)}. {reason}"


def _findings(findings: Sequence[Finding], dag: DagResult, model: ModelResult | None) -> Iterator[_Line]:
    groups = grouped(findings)
    for group, following in islice(zip_longest(groups, groups[1:]), _MAX_LINES):
        finding = group.first
        is_model_error = model is not None and finding.severity == "error"
        message = f"  {group.message}"
        if model and (is_model_error or finding.code == "unchecked"):
            asides = dict.fromkeys(aside for each in group.findings for aside in _asides(each, model))
            message += f"  ({listed(asides, most=5, last=',').replace(' , ', ', ')})" if asides else ""
        yield _Highlighted("  ", f"{finding.severity}[{finding.code}]", message, _SEVERITY_COLOURS[finding.severity])
        yield from (f"      {line}" for line in _evidence(group, dag))
        is_in_repair = model and model.fix and all(each.in_repair for each in group.findings)
        if finding.reason:
            yield f"      reason: {finding.reason}"
        elif is_model_error and not is_in_repair and not (following and following.fixes == group.fixes):
            yield from (f"      {fix}" for fix in group.fixes[:_MAX_LINES])
    if more := sum(len(group.findings) for group in groups[_MAX_LINES:]):
        yield f"  ... and {more} more findings; --format json has them all"


def _evidence(group: Group, dag: DagResult) -> Iterator[str]:
    paths = [path_text(each, dag.latent) for each in group.findings if each.path]
    for lines, most in ((group.details, _MAX_LINES), (paths, _MAX_PATHS)):
        # The line that counts the rest may as well be the last of them.
        shown = lines if len(lines) <= most + 1 else lines[:most]
        yield from shown
        if len(shown) < len(lines):
            yield f"... and {len(lines) - len(shown)} more like these; --format json has them all"


def _asides(error: Finding, model: ModelResult) -> Iterator[str]:
    if error.file != model.file:
        yield place(error.file, error.line)
    elif error.line != model.line and f"{line_text(error.line)} is not checked" not in error.message:
        yield line_text(error.line)
    if error.severity == "error" and not error.fails:
        yield "not counted" if error.secondary else "not new"


def _what_remains(model: ModelResult) -> Iterator[str]:
    source = f" from {listed(model.to_measure)}" if model.to_measure else ""
    best = listed(model.recommended) or "no features"
    yield f"  no set of features is valid: even with the best ({best}), bias{source} remains"
    yield from (f"      {route.message}" for route in model.routes)


def _advice(dag: DagResult) -> Iterator[_Line]:
    around = f", not through {listed(dag.mediators)}" if dag.mediators else ""
    yield f"{dag.effect.capitalize()} effect of {listed(dag.exposure)} on {dag.outcome}{around}"
    yield from _findings(dag.obstacles, dag, None)
    yield ""
    if dag.identifiable:
        yield from _section("Adjust for", dag.reasons) if dag.reasons else ["Nothing needs adjusting."]
    else:
        yield "No set of measured variables is valid, so bias remains whatever you adjust for."
        yield from _section("The best available set", dag.reasons)
    yield from _section("Never adjust for", dag.never_adjust)
    yield from _section("Leave out", dag.leave_out)
    if dag.identifiable and dag.minimal_sets != (dag.recommended,):
        count = f"{len(dag.minimal_sets)}{'' if dag.minimal_sets_complete else ' of many'}"
        yield f"Smallest valid sets ({count}):"
        yield from (f"  {listed(members, most=30) or 'nothing'}" for members in dag.minimal_sets[:10])
        if len(dag.minimal_sets) > 10:
            yield "  ... --format json has the others"
    if dag.cheapest_set is not None:
        members = listed(dag.cheapest_set, most=30) or "nothing"
        yield f"Cheapest valid set, at a cost of {dag.cheapest_cost:g}: {members}"
    if dag.to_measure:
        yield f"To remove the confounding, measure {listed(dag.to_measure)}."
    if dag.routes:
        yield "Other ways in:"
        yield from (f"  {route.message}" for route in dag.routes)


def _section(title: str, reasons: Mapping[str, str]) -> Iterator[str]:
    if shown := dict(islice(reasons.items(), 2 * _MAX_LINES)):
        yield f"{title}:"
        width = max(map(len, shown))
        yield from (f"  {name:<{width}}  {reason}" for name, reason in shown.items())
        if len(reasons) > len(shown):
            yield f"  ... and {len(reasons) - len(shown)} more"
