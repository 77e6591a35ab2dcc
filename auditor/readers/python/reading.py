"""Reading a model file from its first line to its last."""

import ast
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.extensions import names_in_package
from auditor.model.lineage import Unknown
from auditor.model.places import Site, Source
from auditor.model.spec import ModelSpec
from auditor.readers.python import frames
from auditor.readers.python.cells import Order, order_as_run
from auditor.readers.python.comments import comments_in
from auditor.readers.python.interpreter.calls import Evaluation
from auditor.readers.python.interpreter.context import Listings, ReadContext
from auditor.readers.python.interpreter.evaluator import Evaluator
from auditor.readers.python.interpreter.external_calls import UNKNOWN_ESTIMATOR
from auditor.readers.python.interpreter.operations import DEFERRED
from auditor.readers.python.interpreter.values import OWN_FAULTS, OutOfBudget
from auditor.readers.python.pandas_version import PandasVersion
from auditor.readers.python.script import run_script
from auditor.readers.reading import Reading

if TYPE_CHECKING:
    from auditor.data.table import Table

# Importing these fills the evaluator's tables.
_VOCABULARY = {
    "interpreter": ("objects", "reflection", "builtin_functions", "settings", "magics"),
    "frames": names_in_package(frames.__file__, order=["elementwise"], ignore=["polars"]),
    "libraries": ("models", "registry", "summaries"),
}
for _package, _modules in _VOCABULARY.items():
    for _module in _modules:
        import_module(f"{__package__}.{_package}.{_module.replace('-', '_')}")
_DEFERRED = {
    "frames.polars": ("polars",),
    "interpreter.commands": ("click", "typer", "fire"),
    "interpreter.pools": ("multiprocessing", "concurrent"),
}
DEFERRED.update({name: f"{__package__}.{module}" for module, names in _DEFERRED.items() for name in names})

# Each call in a script takes several frames of the evaluator's.
_RECURSION_LIMIT = 3000
_KEPT_OF_A_CALL = 10
_AT_A_LIMIT = "at its limit of steps, of fits or of nesting"


def reading_of(source: Source, evaluator: Evaluation) -> Reading:
    """All that an evaluator has found."""
    context = evaluator.context
    return Reading(
        source,
        tuple(context.fits),
        context.view,
        origins=tuple(context.origins),
        usage=context.usage,
        turns=evaluator.turns_of_fits,
        modules=tuple(evaluator.sources),
        comments=tuple(comment for module in evaluator.sources for comment in comments_in(module)),
        settings=tuple(context.settings),
        working_folder=context.working_folder,
    )


def read_model(
    source: Source,
    data: "Table | None" = None,
    prepare: Callable[[Evaluator], None] | None = None,
    pandas: int | None = None,
    order: Order = None,
    listings: Listings | None = None,
    declared: Sequence[str] | None = None,
) -> Reading:
    """Read a script as its own pandas means it. A run tells that major release, and the order of the cells.

    Given the columns that the DAG has `declared`, it presumes the terms that it cannot tell.
    """
    read = partial(_with_presumptions, source, data, prepare, {} if listings is None else listings, declared)
    reading = _for_each_release(source, partial(read, order), pandas)
    order = None if prepare else order_as_run(source.execution_counts)
    if order is None or not reading.models:
        return reading
    as_run = _for_each_release(source, partial(read, order), pandas)
    others = (replace(each, is_as_run=True) for each in (as_run, *as_run.alternatives))
    return replace(reading, alternatives=(*reading.alternatives, *others))


def _for_each_release(source: Source, read: Callable[[PandasVersion], Reading], pandas: int | None) -> Reading:
    assert source.path is not None
    version = PandasVersion(source.path.absolute().parent, pandas)
    first = read(version)
    if version.assumed is None:
        return first

    def read_for(release: int) -> Reading:
        if release == version.assumed:
            return first
        return read(PandasVersion(known=release))

    newest, *older = version.possible
    if not (older and version.matters_at):
        return read_for(newest)
    readings = [
        replace(read_for(release), assumes=f"pandas {release}", assumed_at=version.matters_at)
        for release in version.possible
    ]
    return replace(readings[0], alternatives=tuple(readings[1:]))


def _with_presumptions(
    source: Source,
    data: "Table | None",
    prepare: Callable[[Evaluator], None] | None,
    listings: Listings,
    declared: Sequence[str] | None,
    order: Order,
    pandas: PandasVersion,
) -> Reading:
    reading = _with_data(source, data, prepare, listings, order, pandas)
    if declared is None:
        return reading

    def read_again(presume: Callable[[Evaluator], None]) -> Reading:
        def prepare_both(evaluator: Evaluator) -> None:
            evaluator.sources_read_before = reading.modules
            presume(evaluator)
            if prepare:
                prepare(evaluator)

        return _with_data(source, data, prepare_both, listings, order, pandas)

    def read_by_table() -> Reading:
        from auditor.readers.python.table_values import use_table_values

        return read_again(partial(use_table_values, reading))

    if any(map(_may_be_presumed, reading.models)):
        from auditor.readers.python.presumed.second_reading import with_presumed_terms

        reading = with_presumed_terms(reading, read_again, declared)
    return replace(reading, read_by_table=read_by_table)


def _may_be_presumed(fit: ModelSpec) -> bool:
    """A second reading would reach the same limit, and knows no further estimator but for its `fit`."""
    if fit.estimator == UNKNOWN_ESTIMATOR:
        return isinstance(fit.site.node, ast.Call) and getattr(fit.site.node.func, "attr", None) == "fit"
    return (cause := fit.unknown_term) is not None and not cause.reason.endswith(_AT_A_LIMIT)


def _with_data(
    source: Source,
    data: "Table | None",
    prepare: Callable[[Evaluator], None] | None,
    listings: Listings,
    order: Order,
    pandas: PandasVersion,
) -> Reading:
    reading = _read(source, data, 0, prepare, listings, order, pandas)
    if data is not None:
        # The table stands in for the one that the outcome comes from, which only reading can show.
        targets = [model.response.origin for model in reading.models if model.response]
        origins = reading.origins
        if targets and targets[0] and targets[0] not in origins:
            # After a merge with a table that could not be listed, that one is the table to replace.
            targets = [origin for origin in origins if origin.header is None]
        if targets and targets[0] in origins[1:] and origins[0] not in targets:
            return _read(source, data, origins.index(targets[0]), prepare, listings, order, pandas)
    return reading


def _read(
    source: Source,
    data: "Table | None",
    stands_in_for: int,
    prepare: Callable[[Evaluator], None] | None,
    listings: Listings,
    order: Order,
    pandas: PandasVersion,
) -> Reading:
    assert source.path is not None
    own_folder = source.path.absolute().parent
    folders = [own_folder] if source.file_lines else list(dict.fromkeys([own_folder, Path.cwd()]))
    evaluator = Evaluator(ReadContext(folders, data, stands_in_for, pandas=pandas, listings=listings))
    if prepare:
        prepare(evaluator)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        run_script(evaluator, source, order)
    except (OutOfBudget, RecursionError):
        _stop(evaluator, source, _AT_A_LIMIT)
    except OWN_FAULTS as error:
        _stop(evaluator, source, f"by a fault of the auditor's own ({type(error).__name__}). Please report it")
    finally:
        sys.setrecursionlimit(limit)
    return reading_of(source, evaluator)


def _stop(evaluator: Evaluation, source: Source, why: str) -> None:
    """The first few different fits of each call keep their verdicts. Any other may lie in the part that is not read."""
    site, fits = evaluator.statement or Site(source), evaluator.context.fits
    kept: dict[tuple[Site, ...], dict[tuple[str, ...], ModelSpec]] = {}
    for fit in fits:
        if len(of_call := kept.setdefault(fit.sites, {})) < _KEPT_OF_A_CALL:
            of_call.setdefault(tuple(column.name for column in fit.used), fit)
    rest = ModelSpec(site, "an estimator", unknown=Unknown(f"reading stopped here, {why}", site))
    fits[:] = [*(fit for fit in fits if fit in kept[fit.sites].values()), rest]
