"""Whether a model in doubt may still get numbers: only on the very rows that the script has."""

from dataclasses import replace

from auditor.judge.binding import Binding
from auditor.judge.verdict import Judgement
from auditor.model.lineage import Unknown, ancestry
from auditor.model.only_computing import Replayed, doubt_on
from auditor.model.recipe import steps_behind
from auditor.model.spec import Score


def has_exact_rows(binding: Binding) -> bool:
    """Whether each step on the rows that is in doubt can be replayed.

    An estimate in several steps gets its stand-in from one of their tables, so all must have been through that step.
    """
    own = binding.stands_in_for or binding.fit
    steps = [model.filters for model in (own, *binding.parts) if not model.summary]
    steps += [list(column.filters) for column in (own.summary.columns if own.summary else ())]
    doubts = [set(filter(None, map(doubt_on, filters))) for filters in steps]
    return all(each == doubts[0] and all(isinstance(doubt, Replayed) for doubt in each) for each in doubts)


def without_recommendation(judgement: Judgement) -> Judgement:
    """The same judgement, in doubt if it was not, so that only the script's own model is fitted."""
    doubt = Unknown("its verdict does not come from these terms alone", judgement.binding.fit.site)
    return replace(judgement, doubts=judgement.doubts or (doubt,))


def may_need_values(binding: Binding) -> bool:
    """Whether it has a step that a reading with the table's own values might get past, and none that it cannot."""
    own = binding.stands_in_for or binding.fit
    columns = [
        *(own.summary.columns if own.summary else ()),
        *(each for fit in (own, *binding.parts) for each in fit.used),
    ]
    # No reading replays predictions.
    recipes = [each.recipe for each in columns if not any(isinstance(part, Score) for part in ancestry(each.lineage))]
    obstacles = [each.args[0] for each in steps_behind(recipes) if each.operation == "blocked"]
    # Other than a loop, what has a name of its own is a random draw or the work of a library.
    is_hopeless = any(name and not name.startswith("the loop") for name in obstacles)
    return not is_hopeless and (bool(obstacles) or not has_exact_rows(binding))
