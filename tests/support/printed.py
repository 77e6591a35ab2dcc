"""Holding `as_written` against what a library really prints."""

import numpy as np
import pytest

import auditor
from support.trial import DAG


def assert_as_printed(trial, code, *, from_object=True, **options):
    """`code` makes `fitted`, and `row`: the exposure's coefficient, its error, its interval's ends, and the rows."""
    names = trial.execute(code)
    models = [trial.model(code, **options)]
    if from_object:
        models += auditor.audit(names["fitted"], dag=DAG, **options).models
    for model in models:
        assert model.fit, model.fit_skipped or model.findings
        own = model.fit.as_written
        assert own.ci, own
        assert [own.coefficient, own.se, *own.ci, own.n] == pytest.approx(np.ravel(names["row"]), rel=2e-5, abs=1e-7)
    return models[0].fit
