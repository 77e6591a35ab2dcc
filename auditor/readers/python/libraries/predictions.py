"""What a fitted model gives for each row."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto

from auditor.model.lineage import ColumnState, Derived, Kind, Lineage, Raw, Unknown, ancestry, coarse
from auditor.model.recipe import Step, blocked, step
from auditor.model.spec import Column, ModelSpec, Score
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.values import Value


class Form(Enum):
    """How a prediction is given, in terms of the response's expected value."""

    MEAN = auto()
    LINK = auto()
    """As log odds, or the like."""
    CLASSES = auto()
    PROBABILITIES = auto()
    """With a column for each class."""
    RESIDUAL = auto()
    SCALED_RESIDUAL = auto()
    OTHER = auto()


def predictions(
    spec: ModelSpec,
    rows: FrameState | None,
    call: Call,
    form: Form = Form.MEAN,
    *,
    keeps_labels: bool = False,
    fitted_on: FrameState | None = None,
) -> Value:
    """A fit's predictions or residuals, one for each of `rows`. `fitted_on` is the matrix that it learned from."""
    if spec.response is None or rows is None:
        return spec.unknown or call.unknown()
    is_residual = form in (Form.RESIDUAL, Form.SCALED_RESIDUAL)
    used = [*spec.factors, *([spec.response] if is_residual else [])]
    mean = blocked(call.site, "a model's predictions", stand_in=step("like", rows.recipe, 0.5))
    changed = list(_changed_columns(spec, fitted_on, rows))
    score = Score(
        spec,
        inputs=(*(column.lineage for column in used), *filter(None, [spec.unknown])),
        recipe=mean,
        rows=Column("", coarse(()), rows.recipe, call.site.place, filters=rows.rows.filters, history=rows.snapshots),
        read=lambda column: _read(column, spec, rows, call),
        altered=tuple(old for old, new in changed if _make_up(new)[0]),
        fixed=tuple(old for old, new in changed if not _make_up(new)[0]),
        is_residual=is_residual,
        is_of_classes=form in (Form.CLASSES, Form.PROBABILITIES, Form.LINK),
    )
    is_array = rows.array or not keeps_labels
    recipe = _in_form(form, step("numpy.asarray", mean) if is_array else mean, spec.response, call)
    columns = {None: ColumnState(Derived(Kind.THRESHOLD, (score,)) if form is Form.CLASSES else score)}
    state = rows.then(recipe, columns=columns, series=True, array=is_array, unlisted=None, hidden_by=None)
    call.context.usage.predicted.add(spec.identity)
    doubts = [each for each in spec.response.filters if isinstance(each.test, Unknown)]
    return Frame(replace(state, rows=state.rows.passing(doubts)) if doubts else state)


def _changed_columns(
    spec: ModelSpec, fitted_on: FrameState | None, rows: FrameState
) -> Iterator[tuple[Lineage, Lineage]]:
    """Each column that the model learned from, with its counterpart in `rows` where that was made in another way."""
    if rows.series:
        return
    if fitted_on is None:
        learned = {each.name: each.lineage for factor in spec.factors for each in factor.reads}
    else:
        learned = {str(name): column.lineage for name, column in fitted_on.columns.items()}
    given = {str(name): column.lineage for name, column in rows.columns.items()}
    is_by_position = (rows.array or (fitted_on and fitted_on.array)) and len(given) == len(learned)
    pairs = (
        zip(learned.values(), given.values(), strict=True)
        if is_by_position
        else ((lineage, given[name]) for name, lineage in learned.items() if name in given)
    )
    yield from ((old, new) for old, new in pairs if old is not new and _make_up(old) != _make_up(new))


def _make_up(lineage: Lineage) -> tuple[frozenset[str], bool]:
    """The loaded columns behind a column, and whether it is on another scale than theirs."""
    past = list(ancestry(lineage))
    steps = (each for each in past if isinstance(each, Derived) and len(each.inputs) == 1)
    return frozenset(each.name for each in past if isinstance(each, Raw)), any(
        each.kind is Kind.ONE_TO_ONE for each in steps
    )


def _in_form(form: Form, mean: Step, response: Column, call: Call) -> Step:
    match form:
        case Form.LINK:
            return step("scipy.special.logit", mean, site=call.site)
        case Form.CLASSES:
            return step("numpy.round", mean, site=call.site)
        case Form.PROBABILITIES:
            return step("numpy.column_stack", [step("operator.sub", 1, mean), mean], site=call.site)
        case Form.RESIDUAL:
            return step("operator.sub", response.recipe, mean, site=call.site)
        case Form.SCALED_RESIDUAL | Form.OTHER:
            return blocked(call.site, "a model's predictions")
    return mean


def _read(column: Column, spec: ModelSpec, rows: FrameState, call: Call) -> Step:
    """One of the model's columns on the rows that it predicts: by name or, in an array, by position."""
    if rows.series:
        return column.recipe if spec.response and rows.recipe is spec.response.recipe else rows.recipe
    names = list(rows.columns)
    if rows.array and column in spec.factors and len(names) == len(spec.factors):
        return rows.column(names[spec.factors.index(column)], call.site).recipe
    return step("column", rows.recipe, column.name, None)
