"""`audit()`, and the result that it returns."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor import pipeline
from auditor.audit_run import AuditRun
from auditor.errors import AuditFailed
from auditor.estimators import method_names
from auditor.graph.dag import Effect, Population
from auditor.readers.dag import read_dag
from auditor.request import Request
from auditor.results import DagResult, Finding, ModelResult, Problem, Skipped
from auditor.results.evidence import Assumptions
from auditor.stats.families import Family

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from auditor.results.changes import Changes


class Result:
    """An audit's findings. Nothing is written unless a method is given a path."""

    def __init__(self, outcome: AuditRun, command: str | None = None) -> None:
        self._outcome, self._command, audit = outcome, command, outcome.audit
        self.dag: DagResult = audit.dag
        self.models: tuple[ModelResult, ...] = audit.models
        self.skipped: tuple[Skipped, ...] = audit.skipped
        self.errors: tuple[Problem, ...] = audit.errors
        self.findings: tuple[Finding, ...] = audit.findings
        self.changes: Changes | None = audit.changes
        self.passed: bool = audit.passed

    def to_dict(self) -> dict[str, Any]:
        from auditor.render.data import as_data

        return as_data(self._outcome.audit)

    def __str__(self) -> str:
        from auditor.render.text import as_text

        return as_text(self._outcome.audit)

    def __repr__(self) -> str:
        return str(self)

    def raise_if_failed(self) -> None:
        """For a test suite: raises `AuditFailed`, an `AssertionError`, with the findings as its message."""
        __tracebackhide__ = True
        if not self.passed:
            raise AuditFailed(f"the causal audit failed\n{self}")

    def assumptions(self, model: int = 0) -> Assumptions | None:
        """The single changes to the DAG that would overturn a model's pass, or its recommended set's."""
        return self._outcome.models[model].evidence().assumptions

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report. With a path, it is also written there, whole or not at all."""
        from concurrent.futures import ThreadPoolExecutor

        from auditor.render.report import as_html
        from auditor.writing import write_whole

        outcome = self._outcome
        # Hashing a large table takes as long as drawing the report.
        with ThreadPoolExecutor(1) as pool:
            provenance = pool.submit(outcome.provenance, self._command)
            page = as_html(outcome.audit, lambda index: outcome.models[index].evidence(), provenance.result)
        if path is not None:
            way_out = "Choose another place with --report, or use --no-report."
            write_whole(Path(path), page.encode(errors="replace"), "the report", way_out)
        return page

    def _repr_html_(self) -> str:
        from auditor.render.report import framed

        return framed(self.to_html())

    def to_networkx(self) -> nx.DiGraph[str]:
        """The DAG, with each bidirected edge as a latent node. `audit(dag=...)` reads it back."""
        from auditor.render.graphs import as_networkx

        return as_networkx(self._outcome.question)

    def to_dowhy(self, data: Any) -> Any:
        """A `dowhy.CausalModel` of the DAG and the question, on `data`."""
        from auditor.render.graphs import as_dowhy

        return as_dowhy(self._outcome.question, data)


def audit(
    model: Any = None,
    *,
    dag: Any,
    data: Any = None,
    exposure: str | Sequence[str] | None = None,
    outcome: str | None = None,
    effect: Effect = "total",
    population: Population = "target",
    fit: bool = True,
    family: Family | None = None,
    cluster: str | None = None,
    weights: str | None = None,
    methods: str | Sequence[str] | None = None,
    learner: Any = None,
    bootstrap: int | None = None,
    population_data: Any = None,
    selected_share: float | None = None,
    scheduler: str | None = None,
    run: bool = False,
    python: str | os.PathLike[str] | None = None,
    timeout: float = 600,
    seed: int = 0,
    accept: Sequence[Mapping[str, Any]] = (),
    base: str | None = None,
    fix: bool = False,
) -> Result:
    """Hold a model to a DAG.

    `model` is a path, a formula, a list of features or of paths, or a fitted statsmodels or scikit-learn
    model. Without one, the result only says what to adjust for. `dag` is a path, DAG text, a
    `networkx.DiGraph` or a `dowhy.CausalModel`. Raises `AuditError` for bad input.
    """
    from auditor.config import acceptances_from

    request = Request(
        dag,
        **_proposal(model),
        exposure=exposure if exposure is None or _is_collection(exposure) else str(exposure),
        outcome=None if outcome is None else str(outcome),
        effect=effect,
        population=population,
        data=data,
        scheduler=scheduler,
        fit=fit,
        family=family,
        cluster=cluster,
        weights=weights,
        methods=method_names(methods),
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
    return Result(found)


def simulate(dag: Any, n: int, seed: int = 0) -> pd.DataFrame:
    """Draw `n` rows from the DAG as a linear model with standard normal errors.

    An edge without `coef=` gets a drawn coefficient. Latent nodes are left out of the table. A selection node
    is 0 or 1, and the outcome is missing where it is 0.
    """
    from auditor.fitting.simulation import simulated_table

    return simulated_table(read_dag(dag), n, seed)


def _is_collection(value: Any) -> bool:
    return not isinstance(value, str) and hasattr(value, "__iter__") and not hasattr(value, "get_params")


def _is_path(value: Any) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and value.endswith((".py", ".ipynb")))


def _proposal(model: Any) -> dict[str, Any]:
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
