"""How a fit uses an outcome that is the time to an event."""

from enum import Enum, auto

from auditor.judge.column_mapping import ColumnResolver
from auditor.model.lineage import Named, Raw, ancestry
from auditor.model.spec import Column, ModelSpec, Role
from auditor.names import folded
from auditor.results import Finding
from auditor.rules import censoring_ignored


class Use(Enum):
    """What a model makes of the follow-up."""

    HAZARD = auto()
    """It allows for censoring, as a Cox model does."""
    RATE = auto()
    """It is a Poisson model of the event, with the time at risk as its offset."""
    STATED = auto()
    """It is only a list of terms, with no estimator of its own."""
    TIME = auto()
    """It takes each time for that of an event."""
    EVENT = auto()
    """It takes each row without an event for one that never has it."""


def use_of(fit: ModelSpec, resolver: ColumnResolver) -> Use | None:
    """None if its outcome is no time to an event."""
    node = resolver.of_factor(fit.response).node if fit.response else None
    marks = resolver.dag.variables[node].follow_up if node else None
    if fit.traits.censored:
        return Use.TIME if marks and fit.traits.ties and not fit.columns(Role.EVENT) else Use.HAZARD
    if marks is None or fit.response is None:
        return None
    if fit.traits.refittable and fit.traits.family is None:
        return Use.STATED
    if not _is_made_of(fit.response, marks[1]):
        return Use.TIME
    has_time = any(is_time_at_risk(column, fit, resolver) for column in fit.columns(Role.OFFSETS))
    return Use.RATE if has_time and fit.traits.family == "poisson" else Use.EVENT


def is_time_at_risk(column: Column, fit: ModelSpec, resolver: ColumnResolver) -> bool:
    """Whether a column is the outcome's own follow-up time as an offset, which is no feature."""
    if fit.response is None or column not in fit.columns(Role.OFFSETS):
        return False
    node = resolver.of_factor(column).node
    marks = resolver.dag.variables[node].follow_up if node else None
    return bool(marks and node == resolver.of_factor(fit.response).node and not _is_made_of(column, marks[1]))


def findings(fit: ModelSpec, resolver: ColumnResolver) -> list[Finding]:
    """The error for a fit that takes censored times for the times of events."""
    if fit.response is None or use_of(fit, resolver) is not Use.TIME:
        return []
    node = str(resolver.of_factor(fit.response).node)
    time, event = resolver.dag.variables[node].follow_up or ("", "")
    return [censoring_ignored.of_times(fit.site.place, node, time, event, is_cox=fit.traits.censored)]


def assumptions(fit: ModelSpec, resolver: ColumnResolver) -> list[str]:
    """What a DAG with no node for censoring leaves unsaid."""
    if resolver.dag.censoring or use_of(fit, resolver) in (None, Use.TIME, Use.EVENT):
        return []
    return ["Given the exposure and the features, those whose follow-up ends have the same risk as those who stay."]


def _is_made_of(column: Column, name: str) -> bool:
    return any(
        isinstance(each, Raw | Named) and folded(str(each.name)) == folded(name) for each in ancestry(column.lineage)
    )
