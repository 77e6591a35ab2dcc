"""What changed since the base revision, in sentences."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from auditor.figures import decimals_for, figure
from auditor.names import listed
from auditor.results import PRIMARY, SKIP

if TYPE_CHECKING:
    from auditor.results.changes import Changes, ModelChange

Sentence = tuple[str | None, int | None, str]
Quote = Callable[[str], str]
"""Marks a user's own text."""

_MAX_STATEMENTS = 25
_CAUSES = {"dag": "the DAG or the question was edited", "acceptance": "a finding was accepted"}


def callouts(changes: Changes, quote: Quote = str) -> Iterator[Sentence]:
    """The changes that make an audit easier to pass, and that a reviewer must see."""
    for model in changes.models:
        if model.improved_only_by:
            causes = listed(_CAUSES[cause] for cause in model.improved_only_by)
            yield model.file, model.line, f"The model of {quote(model.outcome)} does better only because {causes}."
        if model.newly_primary:
            others = "so the file's other fits of that question cannot fail the audit"
            yield model.file, model.line, f"This model of {quote(model.outcome)} is newly marked as primary, {others}."
        if model.newly_secondary and model.verdict_after != "valid":
            state = f"is {model.verdict_after}, and no longer counts: another fit is primary"
            yield model.file, model.line, f"This model of {quote(model.outcome)} {state}."
        if model.verdict_after is None:
            yield (
                model.file,
                None,
                f"A model of {quote(model.outcome)} that was {model.verdict_before} is no longer audited.",
            )
    for dag in changes.dags:
        edits = _edits(("adds", dag.added), ("removes", dag.removed), quote)
        yield dag.file, None, "The DAG is new." if dag.is_new else f"The DAG {edits}."
    # A primary fit is called out as a model, which also catches a comment that has only moved.
    for each in (each for each in changes.new_acceptances if each.code != PRIMARY):
        names = f" for {listed(map(quote, each.variables))}" if each.variables else ""
        what = "A fit is newly skipped" if each.code == SKIP else f"Newly accepted, {each.code}{names}"
        yield each.file, each.line, f"{what}: {quote(each.reason)}"


def change_sentences(changes: Changes, quote: Quote = str) -> Iterator[Sentence]:
    """Every change, with the callouts first."""
    yield from callouts(changes, quote)
    for each in changes.removed_acceptances:
        what = {SKIP: "skip", PRIMARY: "mark of a primary fit"}.get(each.code, f"reason to accept {each.code}")
        yield each.file, None, f"A {what} is gone" + (f": {quote(each.reason)}" if each.reason else ".")
    for model in changes.models:
        if model.verdict_after and (parts := list(_differences(model, quote))):
            yield model.file, model.line, f"The model of {quote(model.outcome)} {'; '.join(parts)}."


def _edits(added: tuple[str, Sequence[str]], removed: tuple[str, Sequence[str]], quote: Quote) -> str:
    return "; ".join(
        f"{verb} {listed(map(quote, names), _MAX_STATEMENTS)}" for verb, names in (added, removed) if names
    )


def _differences(model: ModelChange, quote: Quote) -> Iterator[str]:
    if model.verdict_before is None:
        yield f"is new, and {model.verdict_after}"
        return
    if model.added or model.removed:
        yield _edits(("gains", model.added), ("loses", model.removed), quote)
    if model.verdict_before != model.verdict_after:
        yield f"was {model.verdict_before} and is {model.verdict_after}"
    before, after = (
        figure(each, decimals_for(model.se or 0)) for each in (model.estimate_before, model.estimate_after)
    )
    if before and after:
        yield f"gave {before} and gives {after}" if before != after else f"still gives {after}"
