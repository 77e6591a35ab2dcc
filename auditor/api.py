"""`audit()`, and the result that it returns."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from auditor import pipeline
from auditor.audit_run import AuditRun
from auditor.config import Options, acceptances_from
from auditor.errors import AuditError, AuditFailed
from auditor.estimators import method_names
from auditor.graph.dag import Effect, Population
from auditor.outputs import REPORT, named_inputs
from auditor.readers.dag import read_dag
from auditor.readers.python.discovery import SUFFIXES
from auditor.request import OwnGraph, Request, confounder_gap_in, names_in
from auditor.results import DagResult, Finding, ModelResult, Problem, Skipped
from auditor.results.common import Estimand, Measure
from auditor.results.evidence import Assumptions
from auditor.stats.families import Family

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from dowhy import CausalModel

    from auditor.results.changes import Changes


class Result:
    """An audit's findings. Nothing is written unless a method is given a path."""

    def __init__(self, run: AuditRun, named: Iterable[Path] = ()) -> None:
        self._run, audit = run, run.audit
        self._inputs = [path.absolute() for path in (*run.files, *named)]
        self.dag: DagResult = audit.dag
        self.models: tuple[ModelResult, ...] = audit.models
        self.skipped: tuple[Skipped, ...] = audit.skipped
        self.errors: tuple[Problem, ...] = audit.errors
        self.findings: tuple[Finding, ...] = audit.findings
        self.passed_over: tuple[str, ...] = audit.passed_over
        self.changes: Changes | None = audit.changes
        self.passed: bool = audit.passed

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        from auditor.render.data import as_data

        return as_data(self._run.audit)

    def __str__(self) -> str:
        from auditor.render.text import as_text

        return as_text(self._run.audit)

    def __repr__(self) -> str:
        return str(self)

    def raise_if_failed(self) -> None:
        """For a test suite: raises `AuditFailed`, an `AssertionError`, with the findings as its message."""
        __tracebackhide__ = True
        if not self.passed:
            raise AuditFailed(f"the causal audit failed\n{self}")

    def assumptions(self, model: int = 0) -> Assumptions | None:
        """The single changes to the DAG that would overturn a model's pass, or its recommended set's."""
        return self._run.models[model].evidence().assumptions

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report. With a path, it is also written there, whole or not at all, and never over an input."""
        page = self._run.report()
        if path is not None:
            replace(REPORT, option="to_html()").write(Path(path), page, self._inputs)
        return page

    def _repr_html_(self) -> str:
        from auditor.render.report import framed

        return framed(self.to_html())

    def to_networkx(self) -> nx.DiGraph[str]:
        """The DAG, with each bidirected edge as a latent node. `audit(dag=...)` reads it back."""
        from auditor.render.graphs import as_networkx

        return as_networkx(self._run.question)

    def to_dowhy(self, data: pd.DataFrame) -> CausalModel:
        """A `dowhy.CausalModel` of the DAG and the question, on `data`."""
        from auditor.render.graphs import as_dowhy

        return as_dowhy(self._run.question, data)


def audit(
    model: object = None,
    *,
    dag: object = None,
    data: object = None,
    exposure: str | Sequence[str] | None = None,
    outcome: str | None = None,
    effect: Effect = "total",
    population: Population = "target",
    fit: bool = True,
    family: Family | None = None,
    measure: Measure = "difference",
    estimand: Estimand | None = None,
    by: str | None = None,
    mediator: str | Sequence[str] | None = None,
    horizon: float | None = None,
    cluster: str | None = None,
    weights: str | None = None,
    methods: str | Sequence[str] | None = None,
    confounder_gap: float | Sequence[float] | None = None,
    learner: object = None,
    bootstrap: int | None = None,
    population_data: object = None,
    selected_share: float | None = None,
    scheduler: str | None = None,
    run: bool = False,
    python: str | os.PathLike[str] | None = None,
    timeout: float = 600,
    seed: int = 0,
    accept: Sequence[Mapping[str, str | list[str]]] = (),
    base: str | None = None,
    fix: bool = False,
) -> Result:
    """Hold a model to a DAG.

    `model` is a path, a formula, a list of features or of paths, or a fitted statsmodels or scikit-learn
    model. Without one, the result only says what to adjust for. `dag` is a path, DAG text, a
    `networkx.DiGraph` or a `dowhy.CausalModel`; a DoWhy script may go without. Raises `AuditError` for bad input.
    """
    request = Request(
        OwnGraph(AuditError('name the DAG, as in: audit(model, dag="dag.dot")')) if dag is None else dag,
        **_proposal(model),
        exposure=_exposure(exposure),
        outcome=None if outcome is None else str(outcome),
        effect=effect,
        population=population,
        data=data,
        scheduler=scheduler,
        fit=fit,
        family=family,
        measure=measure,
        estimand=estimand,
        by=None if by is None else str(by),
        mediator=names_in(mediator or ()),
        horizon=horizon,
        cluster=cluster,
        weights=weights,
        methods=method_names(methods),
        confounder_gap=confounder_gap_in(confounder_gap),
        learner=learner,
        bootstrap=bootstrap,
        population_data=population_data,
        selected_share=selected_share,
        run=run or python is not None,
        python=str(python) if python else None,
        timeout=timeout,
        seed=seed,
        accept=acceptances_from(accept),
    )
    found = pipeline.run([request])
    if fix:
        from auditor.review.fixing import fixes_for

        fixes_for(found).write()
        found = pipeline.run([request])
    if base is not None:
        from auditor.review.base import with_base

        found = with_base(found, [request], base)
    return Result(found, named_inputs([request]))


def simulate(dag: object, n: int, seed: int = 0) -> pd.DataFrame:
    """Draw `n` rows from the DAG as a linear model with standard normal errors.

    An edge without `coef=` gets a drawn coefficient. Latent nodes are left out of the table. A selection node
    is 0 or 1, and the outcome is missing where it is 0.
    """
    from auditor.fitting.simulation import simulated_table

    return simulated_table(read_dag(dag), n, seed)


def _is_collection(value: object) -> TypeGuard[Iterable[object]]:
    return not isinstance(value, str) and hasattr(value, "__iter__") and not hasattr(value, "get_params")


def _exposure(given: object) -> str | list[str] | None:
    if _is_collection(given):
        return list(map(str, given))
    return None if given is None else str(given)


def _is_path(value: object) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and value.endswith(SUFFIXES))


def _proposal(model: object) -> Options:
    if isinstance(model, str) and "~" in model and not _is_path(model) and not os.path.exists(model):
        return {"formula": model}
    if isinstance(model, str | os.PathLike):
        return {"paths": [model]}
    if not _is_collection(model):
        return {"fitted": model}
    members = list(model)
    if members and all(map(_is_path, members)):
        return {"paths": members}
    return {"features": list(map(str, members))}
