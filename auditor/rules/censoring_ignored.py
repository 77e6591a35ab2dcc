from dataclasses import replace

from auditor.model.places import Place
from auditor.results import Finding
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** The outcome is the time to an event, and the fit takes every recorded time for that of an event. The verdict
on the features stays as it is.

Some rows were only followed until that time. Least squares on the times, or a Cox model with no event column, counts
the end of their follow-up as the event.

    death [role=outcome, time="months", event="died"]
    months ~ drug + age

A fit of the event alone gets this as a **warning**, if some row's follow-up ends before the last event. It counts
that row as one that never has the event.

**Fix.** Fit a Cox model of the time and the event: `smf.phreg("months ~ drug + age", df, status=df.died)`.
"""


def of_times(place: Place, outcome: str, time: str, event: str, *, is_cox: bool) -> Finding:
    """For a fit of the times that is not told which of them are events."""
    message = f"the fit takes every value of {time} for an event, although follow-up can end without one"
    fix = f"give the fit {event} as its event column" if is_cox else _cox(time, event)
    return RULE.finding_at(place, [outcome], message, fix)


def of_events(place: Place, outcome: str, time: str, event: str) -> Finding:
    """For a fit of the event alone."""
    message = f"some rows' follow-up ends before the last event, and the fit counts them as never having {event}"
    return replace(RULE.finding_at(place, [outcome], message, _cox(time, event)), severity="warning")


def _cox(time: str, event: str) -> str:
    return f"fit a Cox model of {time}, with {event} as its event"


def _summary(labels: Labels) -> str:
    return f"It does not allow for the cases that were followed too briefly to show {labels.outcome}."


RULE = Rule(code="censoring-ignored", severity="error", stage="form", documentation=_DOCUMENTATION, summary=_summary)
