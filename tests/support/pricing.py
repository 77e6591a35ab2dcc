"""Holding a script's numbers to what it really prints."""

import pytest


def assert_priced(trial, code, **options):
    """The script's own coefficient and count of rows must be those of its `fitted`, when it is really run."""
    model, fitted = trial.model(code, **options), trial.execute(code)["fitted"]
    assert model.fit, model.fit_skipped or [finding.message for finding in model.findings]
    assert model.fit.as_written.n == fitted.nobs
    assert model.fit.as_written.coefficient == pytest.approx(fitted.params["x"], rel=1e-7)
    return model
