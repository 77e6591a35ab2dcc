"""The package's shape."""

import subprocess
import sys

import grimp
import networkx as nx


def test_there_is_no_import_cycle_even_for_types_or_inside_functions():
    package = grimp.build_graph("auditor", cache_dir=None)
    imports = nx.DiGraph(
        (module, other) for module in package.modules for other in package.find_modules_directly_imported_by(module)
    )
    assert len(imports) > 100
    assert [sorted(group) for group in nx.strongly_connected_components(imports) if len(group) > 1] == []


def test_a_quick_verdict_imports_no_numerical_library(tmp_path):
    (tmp_path / "dag.dot").write_text("digraph { x [role=exposure] y [role=outcome] a -> {x y} x -> y }")
    script = 'import pandas as pd, statsmodels.formula.api as smf\nsmf.ols("y ~ x + a", pd.read_csv("absent.csv"))'
    (tmp_path / "model.py").write_text(script)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "auditor",
        "model.py",
        "--dag=dag.dot",
        "--no-fit",
        "--no-report",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "auditor.pipeline" in imported and imported.isdisjoint(["numpy", "networkx", "auditor.results.numbers"])
