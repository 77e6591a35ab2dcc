"""Each feature on a small and a large input, through the command and through Python.

python benchmarks/features.py [WORD ...]    only the jobs whose name has one of the words
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd
from inputs import graph_case, write_table
from timing import AUDIT, compile_package, table, timed

import auditor

Job = tuple[Any, dict[str, Any]]
"""The model, and the keywords of `audit()`."""

SIZES = {"small": (30, 2_000, 2_000), "large": (5_000, 200_000, 50_000)}
"""Nodes, rows for the fits, and rows for the further methods."""
METHODS_DAG = """digraph { t [role=exposure]; y [role=outcome]; s [role=selection]; edge [coef=0.5]
  {a b c d e f} -> {t y}; z -> t -> y; {a t r} -> s }"""
HIDDEN_DAG = """digraph { t [role=exposure]; y [role=outcome]; h [role=latent]; edge [coef=0.5]
  h -> {t y p q}; {z p} -> t -> m -> y; q -> y }"""


def graph_jobs(nodes: int) -> dict[str, Job]:
    case = graph_case(nodes, seed=7)
    graph = nx.DiGraph(case.edges)
    arrows = "\n".join(f"{tail} --> {head}" for tail, head in case.edges)
    texts = {
        "DOT": case.dot(),
        "dagitty": case.dagitty(),
        "GML": "\n".join(nx.generate_gml(graph)),
        "Mermaid": f"graph LR\n{arrows}",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    quick = {"fit": False, "exposure": case.exposure, "outcome": case.outcome}
    Path("model.py").write_text(case.script(case.passing))
    cells = [f"note_{number} = {number}" for number in range(nodes // 10)] + [case.script(case.passing)]
    notebook = {"cells": [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]}
    Path("model.ipynb").write_text(json.dumps(notebook, indent=1))
    for command in ("init -q", "add DOT model.py", "-c user.name=a -c user.email=a@example.org commit -qm first"):
        subprocess.run(["git", *command.split()], check=True)
    return {
        **{name: ("model.py", {"dag": name, **quick}) for name in texts},
        "a notebook": ("model.ipynb", {"dag": "DOT", **quick}),
        "--base": ("model.py", {"dag": "DOT", "base": "HEAD", **quick}),
        "the report": ("model.py", {"dag": "DOT", "report": "report.html", **quick}),
    }


def fit_jobs(rows: int) -> dict[str, Job]:
    write_table(Path(), rows, covariates=20, seed=7, levels=min(5000, rows // 20))
    pd.read_parquet("data.parquet").to_csv("data.csv", index=False)
    Path("sites.dot").write_text(Path("xy.dot").read_text().replace("c0 ", "site c0 "))
    usual = {"dag": "xy.dot", "data": "data.parquet"}
    return {
        "Parquet": ("y ~ x + m + c0", usual),
        "CSV": ("y ~ x + m + c0", usual | {"data": "data.csv"}),
        "a 0/1 exposure": ("y ~ t + m + c0", usual | {"dag": "ty.dot"}),
        "logit": ("b ~ t + m + c0", usual | {"dag": "tb.dot"}),
        "clusters": ("y ~ x + m + c0", usual | {"cluster": "site"}),
        "a category (100 or 5,000 levels)": ("y ~ x + m + C(site)", usual | {"dag": "sites.dot"}),
    }


def method_jobs(rows: int) -> dict[str, Job]:
    texts = {"selected": METHODS_DAG, "plain": METHODS_DAG.replace("[role=selection]", ""), "hidden": HIDDEN_DAG}
    for name, text in texts.items():
        Path(f"{name}.dot").write_text(text)
        drawn = auditor.simulate(text, rows, seed=7)
        drawn.assign(t=(drawn.t > 0) * 1).to_parquet(f"{name}.parquet")
    names = {
        "plain": "bma bac pds dml aipw oal ipw matching subclassification sensitivity dowhy",
        "selected": "heckman ipsw control-function",
        "hidden": "iv frontdoor proximal",
    }
    formulas = {"hidden": "y ~ t"}
    return {
        method: (
            formulas.get(name, "y ~ t + a + b + c + d + e + f"),
            {"dag": f"{name}.dot", "data": f"{name}.parquet", "methods": method},
        )
        for name, methods in names.items()
        for method in methods.split()
    }


def through_command(model: str, options: dict[str, Any]) -> float:
    flags = ["--no-fit" if name == "fit" else f"--{name}={value}" for name, value in options.items()]
    proposal = f"--formula={model}" if "~" in model else model
    command = [AUDIT, proposal, *flags, *([] if "report" in options else ["--no-report"])]
    return timed(command, Path(), runs=1, statuses=(0, 1)).seconds


def through_python(model: str, options: dict[str, Any]) -> float:
    start = time.perf_counter()
    result = auditor.audit(model, **{name: value for name, value in options.items() if name != "report"})
    if "report" in options:
        result.to_html(options["report"])
    failures = [each.failure for each in result.models[0].methods.values() if each.failure]
    assert not failures, failures
    return time.perf_counter() - start


if __name__ == "__main__":
    compile_package()
    found: dict[str, list[float]] = {}
    for size, (nodes, rows, method_rows) in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            for name, job in (graph_jobs(nodes) | fit_jobs(rows) | method_jobs(method_rows)).items():
                if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                    if size == "small":
                        through_python(*job)  # Imports are the command's cost, and not the call's.
                    found.setdefault(name, []).extend([through_command(*job), through_python(*job)])
    header = "Seconds | Small: command | Small: Python | Large: command | Large: Python"
    table(header, [[name, *seconds] for name, seconds in found.items()])
