"""The scripts of causal estimators, really run. Those of a library that is not installed are skipped."""

import pytest
from support.causal_scripts import SCRIPTS


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_the_features_are_the_columns_that_move_the_estimate(trial, script):
    pytest.importorskip(script.package)
    model = trial.model(script.code, fit=False)
    used = {*model.features, *model.propensity_features, *model.instruments} - {"y"}
    weights = {"w"} if "weights=df.w" in script.code else set()
    assert used | weights == trial.columns_that_matter(script.code)
