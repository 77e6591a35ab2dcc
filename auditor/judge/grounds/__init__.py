"""What the DAG gives each method to work with, and whether it justifies the method."""

from collections.abc import Callable

from auditor.judge.grounds import adjustment, other_ways, selection
from auditor.judge.grounds.setting import GraphContext, Identification

GROUNDS: dict[str, Callable[[GraphContext], Identification]] = {
    "bma": adjustment.by_fit_alone,
    "bac": adjustment.among_candidates,
    "pds": adjustment.among_candidates,
    "dml": adjustment.recommended,
    "aipw": adjustment.recommended,
    "oal": adjustment.among_candidates,
    "ipw": adjustment.recommended,
    "matching": adjustment.recommended,
    "subclassification": adjustment.recommended,
    "heckman": selection.heckman,
    "ipsw": selection.ipsw,
    "control-function": selection.control_function,
    "iv": other_ways.iv,
    "frontdoor": other_ways.frontdoor,
    "proximal": other_ways.proximal,
    "sensitivity": adjustment.sensitivity,
    "dowhy": other_ways.dowhy,
}
