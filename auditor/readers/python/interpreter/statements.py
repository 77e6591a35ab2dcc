"""Statements. Where a condition is not known, every branch is followed and what they change is doubted."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, cast

from auditor.model.lineage import Unknown
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.modules import run_import
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import OPERATORS, apply_operator
from auditor.readers.python.interpreter.repetition import Repetition, in_turn, turns
from auditor.readers.python.interpreter.row_sources import in_place_of_loop, in_place_of_matching, row_sources
from auditor.readers.python.interpreter.values import MISSING, OWN_FAULTS, Class, Function, Halt, Scope, Value


class Exit(NamedTuple):
    """One way in which a statement can end. `unknown` says why it is not the only one."""

    kind: str
    value: Value = None
    unknown: Unknown | None = None


_ONWARD = [Exit("next")]
Exits = list[Exit]
_STOPS = r"(sys\.)?exit|quit|\w+\.stop"
_MANY_FITS = 100
_OPENS_FILE = r"read_\w+\(|open\("
_REPORTS = r"print|(sys\.)?exit|\w+\.(debug|info|warn|warning|error)"


def run_block(body: list[ast.stmt], at: Call) -> Exits:
    """Follow statements in turn. Returns the ways in which the block can end."""
    for position, node in enumerate(body):
        at.evaluator.spend()
        here = at.evaluator.at(node, at.scope)
        at.evaluator.statement = here.site
        exits = _past_false_stops(node, here)
        jumps = [end for end in exits if end.kind != "next"]
        if len(jumps) == len(exits):
            return jumps
        if jumps:
            return jumps + _perhaps(partial(run_block, body[position + 1 :], at), jumps[0].unknown, at)
    return _ONWARD


def _past_false_stops(node: ast.stmt, at: Call) -> Exits:
    """A script that looks for its files in vain, and stops before it has a table, goes on wherever they are.

    A reading that presumes goes on past any check, since the script's checks may fail on its guesses, and so may we.
    """
    try:
        return _statement(node, at)
    except Halt:
        is_for_want_of_files = at.context.missing_files and not at.context.origins
        is_plain_stop = isinstance(node, ast.Raise) and node.col_offset == 0
        if at.evaluator.undo_log.is_unsure or is_plain_stop or not (is_for_want_of_files or at.evaluator.presume):
            raise
    except OWN_FAULTS:
        if not at.evaluator.presume:
            raise
    return _ONWARD


def _either(branches: list[Callable[[], Exits]], unknown: Unknown, at: Call) -> Exits:
    return [end._replace(unknown=unknown) for exits in at.evaluator.either(branches, unknown) for end in exits]


def _perhaps(branch: Callable[[], Exits], unknown: Unknown | None, at: Call) -> Exits:
    return _either([branch, list], unknown or at.unknown(), at)


def _statement(node: ast.stmt, at: Call) -> Exits:
    evaluator, scope = at.evaluator, at.scope
    match node:
        case ast.Expr(value=value):
            evaluator.evaluate(value, scope)
        case ast.Assign(targets=targets, value=value):
            result = evaluator.evaluate(value, scope)
            for target in targets:
                evaluator.assign(target, result, scope)
        case ast.AnnAssign(target=target, value=value) if value:
            evaluator.assign(target, evaluator.evaluate(value, scope), scope)
        case ast.AugAssign(target=target, op=operator, value=value):
            operands = (evaluator.evaluate(target, scope), evaluator.evaluate(value, scope))
            name = "i" + OPERATORS[type(operator)].rstrip("_")
            evaluator.assign(target, evaluator.attempt(at, apply_operator, name, operands, at), scope)
        case ast.Delete(targets=targets):
            for target in targets:
                evaluator.assign(target, MISSING, scope)
        case ast.If():
            return _if(node, at)
        case ast.For():
            return _for(node, at)
        case ast.While():
            return _while(node, at)
        case ast.Try() | ast.TryStar():
            return _try(node, at)
        case ast.Match():
            return _match(evaluator.evaluate(node.subject, scope), node.cases, at)
        case ast.With(items=items, body=body):
            for entry in items:
                entered = evaluator.evaluate(entry.context_expr, scope)
                if entry.optional_vars:
                    evaluator.assign(entry.optional_vars, entered, scope)
            return run_block(body, at)
        case ast.Return(value=value):
            return [Exit("return", evaluator.evaluate(value, scope) if value else None)]
        case ast.Break():
            return [Exit("break")]
        case ast.Continue():
            return [Exit("continue")]
        case ast.Raise():
            raise Halt
        case ast.Assert(test=test):
            evaluator.evaluate(test, scope)
        case ast.FunctionDef():
            _define(node, evaluator.function(node, scope), at)
        case ast.ClassDef():
            _define(node, _class(node, at), at)
        case ast.Import() | ast.ImportFrom():
            run_import(node, at)
        case ast.Global(names=names):
            scope.outer |= dict.fromkeys(names, list(scope.chain())[-1])
        case ast.Nonlocal(names=names):
            for name in names:
                scope.outer[name] = next((outer for outer in scope.chain() if name in outer.names), scope)
        case ast.AsyncFunctionDef() | ast.AsyncFor() | ast.AsyncWith():
            at.context.unknown = at.unknown("is asynchronous code, which is not read")
            _read_for_fits(node, at)
    return _ONWARD


def _read_for_fits(node: ast.AsyncFunctionDef | ast.AsyncFor | ast.AsyncWith, at: Call) -> None:
    """Any fit in asynchronous code is in doubt, and must not be overlooked."""
    if isinstance(node, ast.AsyncFunctionDef):
        function = at.evaluator.function(cast(ast.FunctionDef, node), at.scope)
        at.evaluator.callbacks.hand_over([function], at.site, takes_defaults=False)
    else:
        _perhaps(partial(run_block, node.body, at), None, at)


def _define(node: ast.FunctionDef | ast.ClassDef, value: Value, at: Call) -> None:
    for decorator in reversed(node.decorator_list):
        here = at.evaluator.at(decorator, at.scope)
        callee = at.evaluator.evaluate(decorator, at.scope)
        at.evaluator.callbacks.note_decorator(callee, value, here.site)
        value = here.run(callee, value)
    at.evaluator.assign(ast.Name(node.name), value, at.scope)


def _class(node: ast.ClassDef, at: Call) -> Class:
    scope = Scope(at.scope.source, at.scope)
    run_block(node.body, at.evaluator.at(node, scope))
    annotated = [part.target for part in node.body if isinstance(part, ast.AnnAssign)]
    bases = [at.evaluator.evaluate(base, at.scope) for base in node.bases]
    made = Class(node.name, bases, scope.names, [name.id for name in annotated if isinstance(name, ast.Name)])
    for member in scope.names.values():
        if isinstance(member, Function) and member.scope is scope:
            member.owner, member.scope = made, at.scope
    at.evaluator.callbacks.note_class(made, at.site)
    return made


def _decide(test: ast.expr, at: Call) -> bool | Unknown:
    return at.evaluator.decide(at.evaluator.evaluate(test, at.scope), at.evaluator.at(test, at.scope))


def _only_reports(node: ast.stmt) -> bool:
    """Whether a statement looks like a message or a stop. Both ways past it are followed in any case."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return bool(re.fullmatch(_REPORTS, ast.unparse(node.value.func)))
    return isinstance(node, ast.Raise | ast.Pass)


def _gives_up(body: list[ast.stmt], at: Call) -> bool:
    """Whether a branch ends the script or, while there is no table to work on, only reports or returns."""
    match body[-1:]:
        case [ast.Raise()]:
            return True
        case [ast.Expr(value=ast.Call(func=function))] if re.fullmatch(_STOPS, ast.unparse(function)):
            return True
        case [ast.Return(value=None | ast.Constant())]:
            return not at.context.origins
    return bool(body) and all(map(_only_reports, body)) and not at.context.origins


def _if(node: ast.If, at: Call) -> Exits:
    # In a sweep of many fits, the guard before each would cost more than all the rest.
    is_guard = not node.orelse and isinstance(node.body[-1], ast.Return | ast.Continue)
    is_in_sweep = is_guard and len(at.context.fits) > _MANY_FITS
    at.context.decides_from_data = not (is_in_sweep or all(map(_only_reports, (*node.body, *node.orelse))))
    missing = at.context.missing_files
    decision = _decide(node.test, at)
    at.context.decides_from_data = True
    if isinstance(decision, bool) and at.context.missing_files > missing:
        # A file that is absent here is there wherever the script does its work.
        decision ^= _gives_up(node.body if decision else node.orelse, at)
    if isinstance(decision, Unknown):
        return _either([partial(run_block, body, at) for body in (node.body, node.orelse)], decision, at)
    return run_block(node.body if decision else node.orelse, at)


def _for(node: ast.For, at: Call) -> Exits:
    if (rows := row_sources(node.iter, at)) and in_place_of_loop(rows.values[0], rows, node, at):
        return _ONWARD
    if in_place_of_matching(node, node.iter, at) is not MISSING:
        return _ONWARD
    evaluator, draws = at.evaluator, at.evaluator.draws
    iterable = evaluator.evaluate(node.iter, at.scope)
    here = evaluator.at(node.iter, at.scope)

    gather = ops.gatherer(iterable, here)
    filled = _list_filled_by(node, at) if gather else None
    wholes: list[Value] = []

    def entry(name: ast.Name, expression: ast.expr) -> Value:
        run_block(node.body[:-1], at)
        result = evaluator.evaluate(expression, at.scope)
        ops.call_method(evaluator.evaluate(name, at.scope), "append", at.given(result))
        return result

    def turn(value: Value) -> Exits:
        with in_turn(node.target, value, at):
            if not (gather and filled):
                return run_block(node.body, at)
            wholes.append(gather(value, partial(entry, *filled)))
            return _ONWARD

    exits = _loop(turns(iterable, turn, partial(_unbounded, at=at), here, draws_before=draws), node.orelse, at)
    if filled and wholes and wholes[-1]:
        evaluator.assign(filled[0], wholes[-1], at.scope)
    return exits


def _list_filled_by(node: ast.For, at: Call) -> tuple[ast.Name, ast.expr] | None:
    """An empty list to which the end of every turn appends, and what it appends."""
    match node.body[-1]:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name() as name, "append"), [entry])) if not node.orelse:
            parts = list(ast.walk(node))
            uses = [part for part in parts if isinstance(part, ast.Name) and part.id == name.id]
            leaves = any(isinstance(part, ast.Break | ast.Continue | ast.Return | ast.Starred) for part in parts)
            entries = at.evaluator.undo_log.current(at.scope.find(name.id))
            if type(entries) is list and not entries and len(uses) == 1 and not leaves:
                return name, entry
    return None


def _while(node: ast.While, at: Call) -> Exits:
    repetition = Repetition(at, at.evaluator.draws)
    body = partial(run_block, node.body, at)

    def each_turn() -> Iterator[Callable[[], Exits]]:
        decision = _decide(node.test, at)
        while decision is True:
            exits = repetition.noted(body)
            yield partial(list, exits)
            left = next((end.unknown for end in exits if end.kind in ("break", "return")), None)
            decision = left or _decide(node.test, at)
            decision = repetition.rest() if decision is True and repetition.is_of_estimates else decision
        if decision:
            yield partial(repetition.noted, partial(_unbounded, body, decision, at))

    return _loop(each_turn(), node.orelse, at)


def _loop(each_turn: Iterable[Callable[[], Exits]], orelse: list[ast.stmt], at: Call) -> Exits:
    left: Exits = []
    for turn in each_turn:
        exits = _perhaps(turn, left[0].unknown, at) if left else turn()
        left += [end._replace(kind="next") for end in exits if end.kind == "break"]
        left += [end for end in exits if end.kind == "return"]
        if not any(end.kind in ("next", "continue") for end in exits):
            return left
    finish = partial(run_block, orelse, at)
    return left + _perhaps(finish, left[0].unknown, at) if left else finish()


def _unbounded(turn: Callable[[], Exits], unknown: Unknown, at: Call) -> Exits:
    """Any number of turns, as one that may go on."""
    exits = [end for exits in at.evaluator.repeatedly(turn, unknown) for end in exits or []]
    return [end._replace(unknown=unknown) for end in exits if end.kind in ("return", "break")] + _ONWARD


def _try(node: ast.Try | ast.TryStar, at: Call) -> Exits:
    def handle(handler: ast.ExceptHandler) -> Exits:
        if handler.name:
            at.evaluator.assign(ast.Name(handler.name), unknown, at.scope)
        return run_block(handler.body, at)

    unknown = Unknown("an `except` clause may change what is fitted", at.site)
    body = partial(run_block, node.body + node.orelse, at)
    caught = {ast.unparse(handler.type) if handler.type else "" for handler in node.handlers}
    only_imports = all(isinstance(part, ast.Import | ast.ImportFrom) for part in node.body)
    run_trace = at.evaluator.run_trace
    has_gone_through = run_trace and not any(run_trace.saw(handler, at) for handler in node.handlers)
    # A file may be missing, which no step on the table would show.
    if has_gone_through or (at.evaluator.expects_no_errors and not re.search(_OPENS_FILE, ast.unparse(node))):
        exits = body()
    elif only_imports or caught <= {"FileNotFoundError", "OSError", "IOError"}:
        missing = at.context.missing_files
        exits = body()
        if at.context.missing_files > missing:
            exits = exits + _either([*(partial(handle, handler) for handler in node.handlers), list], unknown, at)
    else:
        exits = _either([*(partial(handle, handler) for handler in node.handlers), body], unknown, at)
    closing = run_block(node.finalbody, at)
    return exits if closing == _ONWARD else closing


def _match(subject: Value, cases: list[ast.match_case], at: Call) -> Exits:
    if not cases:
        return _ONWARD
    case = cases[0]
    decision = at.evaluator.attempt(at, _matches, subject, case.pattern, at)
    for part in ast.walk(case.pattern):
        if name := getattr(part, "name", None):
            at.evaluator.assign(ast.Name(name), subject if part is case.pattern else at.unknown(), at.scope)
    if decision is True and case.guard:
        decision = _decide(case.guard, at)
    branches: list[Callable[[], Exits]] = [partial(run_block, case.body, at), partial(_match, subject, cases[1:], at)]
    if isinstance(decision, Unknown):
        return _either(branches, decision, at)
    return branches[0 if decision else 1]()


def _matches(subject: Value, pattern: ast.pattern, at: Call) -> bool:
    match pattern:
        case ast.MatchValue(value=value):
            return ops.truth(apply_operator("eq", (subject, at.evaluator.evaluate(value, at.scope)), at), at)
        case ast.MatchOr(patterns=options):
            return any(_matches(subject, option, at) for option in options)
        case ast.MatchAs(pattern=None):
            return True
    raise at.not_understood()
