"""A small study that the tests of model files share: does training raise wages?"""

import runpy
import textwrap
import warnings

import auditor

DAG = """digraph {
  training [role=exposure]
  wage [role=outcome]
  worker_id
  {age region sex tenure} -> {training wage}
  age -> tenure
  invited -> training -> skill -> wage
  {training hours plant_size hired} -> wage
  plant -> plant_size
  {training wage} -> promoted
}"""
HEADER = """\
import os
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
df = pd.read_csv("workers.csv")
BASE = "wage ~ training + age + C(region) + sex + tenure"
"""


class Study:
    def __init__(self, folder):
        self.folder = folder

    def write(self, code, name="model.py", header=HEADER):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(header + textwrap.dedent(code), encoding="utf-8")
        return name

    def audit(self, code, dag="dag.dot", **options):
        return auditor.audit(self.write(code), dag=dag, **options)

    def model(self, code, **options):
        (model,) = self.audit(code, **options).models
        return model

    def execute(self):
        """The script's own variables, from really running it."""
        with warnings.catch_warnings(action="ignore"):
            return runpy.run_path("model.py", run_name="__main__")
