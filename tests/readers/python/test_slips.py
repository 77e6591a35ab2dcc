"""Files that try to get a mediator, or a filter on the outcome, past the reader. None may pass."""

import textwrap

import pytest
from support.slips import (
    EDITED_LISTS,
    FIT,
    FROM_LIST,
    HIDDEN_MEDIATORS,
    LIST,
    MISUSED_SCORES,
    OUTCOME_FILTERS,
    SCORE,
    UNCLEAR_FRAMES,
    UNCLEAR_LISTS,
)


def errors(study, code):
    (model,) = study.audit(textwrap.dedent(code), fit=False).models
    assert not model.passed
    return {(finding.code, *finding.variables) for finding in model.findings if finding.severity == "error"}


def test_the_untouched_model_passes(study):
    assert study.audit(LIST + FROM_LIST).passed and study.audit(FIT).passed


@pytest.mark.parametrize("code", EDITED_LISTS.values(), ids=EDITED_LISTS)
def test_a_mediator_added_to_the_list(study, code):
    assert errors(study, LIST + code + FROM_LIST) == {("mediator", "skill")}


@pytest.mark.parametrize("code", UNCLEAR_LISTS.values(), ids=UNCLEAR_LISTS)
def test_a_list_that_may_hold_a_mediator(study, code):
    assert errors(study, LIST + code + FROM_LIST) == {("unreadable",)}


@pytest.mark.parametrize("code", HIDDEN_MEDIATORS.values(), ids=HIDDEN_MEDIATORS)
def test_a_mediator_under_another_name(study, code):
    assert ("mediator", "skill") in errors(study, code + FIT)


@pytest.mark.parametrize("code", OUTCOME_FILTERS.values(), ids=OUTCOME_FILTERS)
def test_rows_chosen_by_the_outcome(study, code):
    assert ("selection", "wage") in errors(study, code + FIT)


@pytest.mark.parametrize("code", UNCLEAR_FRAMES.values(), ids=UNCLEAR_FRAMES)
def test_a_frame_that_may_have_changed(study, code):
    assert errors(study, code + FIT) == {("unreadable",)}


@pytest.mark.parametrize("code", MISUSED_SCORES.values(), ids=MISUSED_SCORES)
def test_a_score_that_cannot_balance(study, code):
    assert ("coarsened", "age") in errors(study, SCORE + code)


def test_inverse_probability_weights_pass(study):
    weighted = "smf.wls('wage ~ training', df, weights=np.where(df.training == 1, 1 / df.p, 1 / (1 - df.p)))"
    assert study.audit(SCORE + weighted, fit=False).passed
