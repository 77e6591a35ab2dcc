"""One method a file. The file defines `ESTIMATOR`, and is found by its name.

A method is imported only when it runs, so that listing the methods imports no numpy.
"""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from auditor.errors import AuditError
from auditor.extensions import names_in_package
from auditor.names import did_you_mean
from auditor.request import names_in

if TYPE_CHECKING:
    from auditor.estimators.shared.estimator import Estimator

# In which `all` runs them. A method that is not listed comes last.
_ORDER = (
    *("bma", "bac", "pds", "dml", "aipw", "oal", "ipw", "matching", "subclassification"),
    *("heckman", "ipsw", "control-function", "iv", "frontdoor", "mediation", "proximal", "did", "sensitivity", "dowhy"),
)
CHOSEN_BY_FIT = ("bic", "lasso")
"""Shown beside other methods for comparison, and never asked for."""
METHODS = names_in_package(__file__, order=_ORDER, ignore=CHOSEN_BY_FIT)
ALL = "all"


def named(name: str) -> Estimator:
    """The estimator with a name from `METHODS` or `CHOSEN_BY_FIT`."""
    estimator: Estimator = import_module(f"{__name__}.{name.replace('-', '_')}").ESTIMATOR
    return estimator


def method_names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """The methods that a user named, each once. Raises `AuditError` for one that does not exist."""
    names = [name.lower().replace("_", "-") for name in names_in(given or ())]
    for name in names:
        if name not in (*METHODS, ALL):
            hint = did_you_mean(name, METHODS)
            raise AuditError(f"'{name}' is not a method.{hint} Use {ALL}, or some of: {', '.join(METHODS)}.")
    return tuple(dict.fromkeys(names))
