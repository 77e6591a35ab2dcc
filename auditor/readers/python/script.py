"""Following all of a script that a run could reach: each of its cells, and the functions that others call."""

import ast
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial

from auditor.model.lineage import Unknown
from auditor.model.places import Site, Source, Stop
from auditor.model.spec import ModelSpec
from auditor.readers.python.cells import Order, cells_of
from auditor.readers.python.interpreter.callbacks import Callback
from auditor.readers.python.interpreter.calls import Call, Evaluation
from auditor.readers.python.interpreter.evaluator import Evaluator
from auditor.readers.python.interpreter.modules import parse
from auditor.readers.python.interpreter.values import Class, Halt, Library, Opaque, Scope, Value


def run_script(evaluator: Evaluator, source: Source, order: Order = None) -> None:
    """Follow the cells from the top, or in this order. Of a cell that runs twice, the last run's fits count."""
    assert source.path is not None
    tree = parse(source)
    evaluator.sources.append(source)
    names: dict[str, Value] = {"__name__": "__main__", "__file__": str(source.path.absolute())}
    if source.text.startswith("# Databricks notebook source"):
        names |= {"spark": Opaque("pyspark.spark"), "dbutils": Library("dbutils")}
    at = evaluator.at(tree, Scope(source, names=evaluator.given_names | names))
    cells, fits, summaries = cells_of(source, tree), evaluator.context.fits, evaluator.context.usage.summaries
    made_by: dict[Hashable, set[object]] = {}
    for position in order or source.cell_order or range(len(cells)):
        cell = source.cell_ids[position] if position < len(source.cell_ids) else position
        if superseded := made_by.get(cell):
            fits[:] = [fit for fit in fits if fit.identity not in superseded]
            for recipe in [each for each in summaries if each in superseded]:
                del summaries[recipe]
        fits_before, summaries_before = len(fits), len(summaries)
        # A stop ends its own cell, and the next can still be run.
        with suppress(Halt):
            _run_cell(cells[position], source.stops.get(position), at)
        evaluator.after_cell(position, at)
        made_by[cell] = {*(fit.identity for fit in fits[fits_before:]), *list(summaries)[summaries_before:]}
    _run_callbacks(at)
    if evaluator.after_last_line:
        evaluator.after_last_line(at)
    _report_unread_code(evaluator)


def _run_cell(body: list[ast.stmt], stop: Stop | None, at: Call) -> None:
    """Of a cell that raised, the statements above ran, and the one that raised may have done a part of its work."""
    evaluator = at.evaluator
    if stop is None:
        evaluator.execute(body, at)
        return
    done = [each for each in body if (each.end_lineno or 0) < (stop.line or 0)]
    evaluator.execute(done, at)
    unfinished = body[len(done) :] if stop.line is None else body[len(done) :][:1]
    if not unfinished:
        return
    site = Site(at.scope.source, unfinished[0])
    if stop.line and isinstance(first := unfinished[0], ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr):
        has_effects = stop.is_in_call or any(getattr(each, "arg", None) == "inplace" for each in ast.walk(first))
        unfinished = [ast.copy_location(ast.Expr(first.value), first)] if first.value and has_effects else []
    unknown = Unknown("its cell raised an error, so a part of this may not have run", site)
    branches: list[Callable[[], None]] = [partial(evaluator.execute, unfinished, at), lambda: None]
    evaluator.either(branches, unknown)


def _run_callbacks(at: Call) -> None:
    evaluator = at.evaluator
    instances: dict[Class, Value] = {}

    def run(callback: Callback, unknown: Unknown) -> None:
        function, here = callback.function, Call(evaluator, at.scope, callback.site)
        rest = {} if callback.takes_defaults else {"**": unknown}
        if function.owner is None or function.binding == "staticmethod":
            here.run(function, **rest)
            return
        if function.owner not in instances:
            instances[function.owner] = here.run(function.owner, **rest)
        here.run(function, instances[function.owner], **rest)

    while callback := evaluator.callbacks.next_unread():
        unknown = Unknown(
            f"`{callback.name}` is called from out of sight, with arguments that are not known", callback.site
        )
        branches: list[Callable[[], None]] = [partial(run, callback, unknown), lambda: None]
        evaluator.either(branches, unknown)


def _report_unread_code(evaluator: Evaluation) -> None:
    """Code that is run from a string or a file may hold a fit. The fits after it are in doubt already."""
    unknown, fits = evaluator.context.unknown, evaluator.context.fits
    if unknown is None or evaluator.has_run or not fits or any(fit.unknown for fit in fits):
        return
    if _runs_code(unknown.site):
        reason = f"`{unknown.site.brief}` runs code that is not read, and may make a fit"
        fits.append(
            ModelSpec(unknown.site, "an estimator", unknown=Unknown(reason, unknown.site), sites=(unknown.site,))
        )


def _runs_code(site: Site) -> bool:
    if not isinstance(site.node, ast.Call):
        return False
    return ast.unparse(site.node.func).split(".")[-1] in ("exec", "eval", "run_path", "run_module", "run_line_magic")
