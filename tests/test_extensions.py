"""A rule or an estimator is one file: dropped into a copy of the package, it reaches every format."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from pytest import approx
from support.paths import EXAMPLES

import auditor

RULE = """
from auditor.rules.rule import Rule

RULE = Rule(
    code="many-features",
    severity="error",
    stage="graph",
    documentation="**Error.** The model has too many features.",
    check=lambda context: [RULE.finding(context, context.proposal.features, "too many", "remove some")],
    summary=lambda labels: f"It uses all of {labels.variables}.",
)
"""
ESTIMATOR = """
from auditor.estimators.shared.adjustment import by_recommended_set
from auditor.estimators.shared.estimator import Estimator


def estimate(context, inputs):
    data = context.prepare(inputs["covariates"]).data
    return data.adjusted_for(data.controls.matrix, width=data.controls.matrix.shape[1])


ESTIMATOR = Estimator(
    name="plain-ols",
    title="Plain regression",
    identify=by_recommended_set,
    estimate=estimate,
    remarks=lambda result: [f"It has {result.details['width']} controls."],
)
"""
SCRIPT = """
import json, sys, auditor
result = auditor.audit(["U1", "U2", "U3", "U4"], dag=sys.argv[1], data=sys.argv[2], methods="plain-ols")
result.to_html("report.html")
print(json.dumps([str(result), result.to_dict()]))
"""


def test_a_new_rule_and_a_new_estimator_take_one_file_each(tmp_path):
    package = shutil.copytree(Path(auditor.__file__).parent, tmp_path / "auditor")
    (package / "rules/many_features.py").write_text(RULE)
    (package / "estimators/plain_ols.py").write_text(ESTIMATOR)
    example = EXAMPLES / "weak-confounder"
    command = [sys.executable, "-c", SCRIPT, example / "dag.dot", example / "data.csv"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    text, data = json.loads(output)
    (model,) = data["models"]
    report = (tmp_path / "report.html").read_text(encoding="utf-8")

    assert "error[many-features]  too many\n      remove some" in text and "It has 4 controls." in text
    assert not data["passed"] and model["findings"][0]["code"] == "many-features"
    assert model["methods"]["plain-ols"]["estimate"] == approx(model["fit"]["proposed"]["estimate"])
    assert "It uses all of “U1”, “U2”, “U3” and “U4”." in report and "Plain regression" in report
    # The criterion holds, and still the page must not say that the model passed.
    assert model["verdict"] == "valid" and "✗ Failed" in report and "✓ Passed" not in report
