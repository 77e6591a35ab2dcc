"""What every estimator must have."""

import subprocess
import sys

import pytest

from auditor import estimators, methods


@pytest.mark.parametrize("name", [*estimators.METHODS, *estimators.CHOSEN_BY_FIT])
def test_an_estimator_is_named_as_its_file(name):
    assert estimators.named(name).name == name


@pytest.mark.parametrize("name", estimators.METHODS)
def test_a_method_is_a_public_function_too(name):
    assert getattr(methods, name.replace("-", "_")).__doc__


def test_the_help_lists_the_methods_without_importing_one():
    script = "import sys; from auditor.flags import parser; print(parser().format_help(), *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "heckman," in words
    assert not {"numpy", "auditor.estimators.heckman"}.intersection(words)
