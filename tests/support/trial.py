"""A small trial for the tests of adapters, which hold a reading against what the real library does."""

import re
import textwrap
import warnings

import numpy as np
import pandas as pd

import auditor

DAG = """digraph {
  x [role=exposure]  y [role=outcome]
  a -> {x y}  z -> x -> m -> y  x -> y  {b g w} -> y  t
}"""
HEADER = "import numpy as np, pandas as pd, statsmodels.api as sm, statsmodels.formula.api as smf\n"
COVARIATES = ("a", "b", "g", "m", "t", "w", "z")


def trial_table():
    """`a` confounds, `m` mediates, `z` is an instrument, `g` and `t` index a panel, and `w` can serve as weights."""
    random, rows = np.random.default_rng(2), 240
    table = pd.DataFrame({name: random.normal(size=rows) for name in "abz"})
    table["g"], table["t"] = np.divmod(np.arange(rows), 12)
    table["w"] = random.integers(1, 5, rows)
    table["x"] = (table.a + table.z + random.normal(size=rows) > 0).astype(int)
    table["m"] = table.x + random.normal(size=rows)
    table["y"] = random.poisson(np.exp(1 + 0.3 * (table.x + table.a + table.m + table.b + np.sin(table.g))))
    return table


class Trial:
    def __init__(self, folder):
        self.path, self.table = folder / "model.py", trial_table()
        self.table.to_csv(folder / "trial.csv", index=False)

    def audit(self, code, **options):
        self.path.write_text(f'{HEADER}df = pd.read_csv("trial.csv")\n{textwrap.dedent(code)}', encoding="utf-8")
        return auditor.audit(self.path, dag=DAG, **options)

    def model(self, code, **options):
        (model,) = self.audit(code, **options).models
        return model

    def execute(self, code, table=None):
        """The script's variables, from really running it."""
        names = {"df": (self.table if table is None else table).copy()}
        with warnings.catch_warnings(action="ignore"):
            exec(HEADER + textwrap.dedent(code), names)
        return names

    def columns_that_matter(self, code):
        """The covariates without whose true values the script's `effect` would be another."""
        effect, changed = self.execute(code)["effect"], set()
        for name in COVARIATES:
            if re.search(rf"\b{name}\b", code):
                shuffled = self.table.assign(**{name: np.random.default_rng(0).permutation(self.table[name])})
                if not np.allclose(self.execute(code, shuffled)["effect"], effect, rtol=1e-7):
                    changed.add(name)
        return changed

    def each_route(self, code, **options):
        """The verdict and the errors as a script, under `--run`, and from the object that it calls `fitted`."""
        fitted = auditor.audit(self.execute(code)["fitted"], dag=DAG, **options).models[0]
        return [outcome_of(model) for model in (self.model(code), self.model(code, run=True), fitted)]


def errors_of(model):
    return sorted({finding.code for finding in model.findings if finding.severity == "error"})


def outcome_of(model):
    return model.verdict, errors_of(model)
