"""What makes a fit, or a finding, the same one in two revisions. Lines, layout and comments play no part."""

import ast
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from auditor.audit_run import Audited, AuditRun
from auditor.model.lineage import Filter
from auditor.model.operations import Shape, names_of
from auditor.model.places import Site
from auditor.model.recipe import Step
from auditor.readers.reading import Reading
from auditor.records import record
from auditor.results import DagResult, Finding, ModelResult
from auditor.review.syntax import Program, called, targets_of

_WHOLE_TABLES = {*names_of(Shape.SOURCE, r"pandas\..*"), "table", "absent", "assign", "take", "row_numbers"}
_SHOWS = {"print", "display"}
_MUTATES = {"pop", "remove", "append", "extend", "insert", "update", "setdefault", "clear"}


@record
class Identified:
    """A model's result, with what it is known by."""

    result: ModelResult
    name: str
    """The variables that the fit is assigned to, if any."""
    context: str
    """The statements that make it, without the arguments of its calls."""
    code: str
    """The calls themselves."""
    findings: tuple[tuple[Finding, Hashable], ...]
    """Each with a key that is equal for the same finding of the same fit."""
    provisional: tuple[tuple[Finding, Hashable], ...]
    """The further errors of an `unknown` model, which its result does not show."""


def identified(run: AuditRun) -> list[Identified]:
    """The run's models. Call it where the run was made, and while its files exist."""
    readings = {id(model.reading): model.reading for model in run.models}
    programs = {key: Program(reading.modules) for key, reading in readings.items()}
    pairs = zip(run.models, run.audit.models, strict=True)
    return [
        _identified(model, result, run.audit.dag_of(result), programs[id(model.reading)]) for model, result in pairs
    ]


def _identified(model: Audited, result: ModelResult, dag: DagResult, program: Program) -> Identified:
    calls = [node for site in model.fit.sites for node in program.at(site) if isinstance(node, ast.Call)]
    statements = [next(each for each in program.above(call) if isinstance(each, ast.stmt)) for call in calls]
    # Where nothing about a model is judged, any change to it may be a new fault.
    is_unjudged = model.judgement is None and model.provisional is None
    needs = dag.exposure, dag.effect, dag.mediators, dag.population, dag.minimal_sets, tuple(dag.never_adjust)
    unjudged = (needs, *_code_behind(model, program)) if is_unjudged else None

    def keyed(findings: Iterable[Finding]) -> tuple[tuple[Finding, Hashable], ...]:
        return tuple((each, (each.code, each.variables, _filters_of(each, model, dag), unjudged)) for each in findings)

    shown = {(each.code, each.variables, each.path) for each in result.findings}
    return Identified(
        result,
        name=" ".join(dict.fromkeys(ast.unparse(target) for each in statements[:1] for target in targets_of(each))),
        context="\n".join(_context(*pair, calls) for pair in zip(calls, statements, strict=True)),
        code="\n".join(map(ast.unparse, calls)),
        findings=keyed(result.findings),
        provisional=keyed(
            each for each in model.provisional or () if (each.code, each.variables, each.path) not in shown
        ),
    )


def _context(call: ast.Call, statement: ast.stmt, calls: list[ast.Call]) -> str:
    text = ast.unparse(call if hasattr(statement, "body") else statement)
    for each in sorted(calls, key=lambda each: -len(ast.unparse(each))):
        text = text.replace(ast.unparse(each), f"{ast.unparse(each.func)}()")
    return text


def _filters_of(finding: Finding, model: Audited, dag: DagResult) -> frozenset[Hashable]:
    """The row filters that a finding is about."""
    if finding.code not in ("selection", "undeclared-feature"):
        return frozenset()
    found: set[Hashable] = set()
    unmatched = set(finding.path) - set(dag.nodes)
    for each in model.fit.filters:
        condition = _condition(each)
        is_on_the_column = finding.code == "undeclared-feature" and not set(finding.variables).isdisjoint(condition)
        if is_on_the_column or each.text in finding.path or f"`{each.text}`" in finding.message:
            found.add(condition)
            unmatched.discard(each.text)
    return frozenset(found | unmatched)


def _condition(condition: Filter) -> tuple[str, ...]:
    """A filter's operations and values. Its text would hide the value of a variable, and may be cut short."""
    if not condition.bypass:
        return (ast.unparse(condition.site.node) if isinstance(condition.site.node, ast.expr) else condition.text,)
    found, seen = [str(condition.holds)], set[Step]()
    pending: list[object] = list(condition.bypass)
    while pending:
        value = pending.pop()
        if isinstance(value, list | tuple):
            pending += value
        elif isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, set | frozenset):
            pending += sorted(value, key=str)
        elif isinstance(value, str | int | float | slice):
            found.append(str(value))
        elif not isinstance(value, Step) or value in seen or value.operation in _WHOLE_TABLES:
            continue
        elif value.operation == "column":
            seen.add(value)
            pending.append(_assigned(*value.args[:2]))
        else:
            seen.add(value)
            found.append(value.site.text if value.operation == "blocked" and value.site else value.operation)
            pending += [value.args, dict(value.kwargs)]
    return tuple(found)


def _assigned(table: object, name: object) -> object:
    """The recipe that the script gave this column, or else its name."""
    while isinstance(table, Step) and table.args:
        if table.operation == "assign" and table.args[1] == name:
            return table.args[2]
        table = table.args[0]
    return name


def _code_behind(model: Audited, program: Program) -> Iterator[str | bytes]:
    """All that may have a say in what a model fits."""
    reading = model.reading
    script = program.trees.get(reading.source)
    own = _holding(model.fit.sites, reading, program)
    if script is None or not own:
        yield ast.dump(script) if script else _content(reading.source.path)
    else:
        others = _holding([site for fit in reading.models for site in fit.sites], reading, program) - own
        last = max(map(script.body.index, own))
        yield from map(ast.dump, _slice(script.body[: last + 1], own, others, program))
    yield from (ast.dump(tree) for tree in program.trees.values() if tree is not script)
    yield from map(_content, reading.settings)


def _content(path: Path | None) -> bytes:
    with suppress(OSError):
        return path.read_bytes().replace(b"\r\n", b"\n") if path else b""
    return b""


def _holding(sites: Iterable[Site], reading: Reading, program: Program) -> set[ast.stmt]:
    """The script's outermost statements that hold these sites."""
    script = program.trees.get(reading.source)
    lines = {site.line for site in sites if site.source is reading.source}
    statements = script.body if script else []
    return {each for each in statements if any(each.lineno <= line <= (each.end_lineno or 0) for line in lines)}


def _slice(
    statements: list[ast.stmt], own: set[ast.stmt], other_fits: set[ast.stmt], program: Program
) -> list[ast.stmt]:
    """The statements that may change a variable that those in `own` come to read."""
    imports = (each for each in statements if isinstance(each, ast.Import))
    libraries = {name for each in imports for name in _changed(each)}
    changed = {each: set(_changed(each)) for each in statements}
    for each in statements:
        if each not in other_fits:
            changed[each] |= set(_handed_over(each, program)) - libraries
    kept = set(own)
    while True:
        needed = {"*", *(name for each in kept for name in _names(each))}
        more = {each for each in statements if changed[each] & needed} - kept
        if not more:
            return [each for each in statements if each in kept]
        kept |= more


def _names(tree: ast.AST) -> Iterator[str]:
    return (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))


def _changed(statement: ast.stmt) -> Iterator[str]:
    """The variables that a statement binds or alters, and * if it could be any."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name
        return
    for node in ast.walk(statement):
        if isinstance(node, ast.alias):
            yield node.asname or node.name.split(".")[0]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            yield from _names(node)
        elif isinstance(node, ast.Call) and called(node) in _MUTATES:
            yield from _names(node.func)
        elif isinstance(node, ast.Call) and called(node) in ("exec", "eval", "globals"):
            yield "*"


def _handed_over(statement: ast.stmt, program: Program) -> Iterator[str]:
    """The variables that a call may alter: one that is made for its effect, or one of the program's own functions."""
    for node in () if isinstance(statement, ast.FunctionDef | ast.ClassDef) else ast.walk(statement):
        if isinstance(node, ast.Call) and program.is_own(node):
            yield "*"
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and called(node.value) not in _SHOWS:
            yield from _names(node)
