"""What changed since the base revision, in sentences."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from auditor.figures import decimals_for, figure
from auditor.names import listed
from auditor.results import SKIP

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
        if model.verdict_after is None:
            yield (
                model.file,
                None,
                f"A model of {quote(model.outcome)} that was {model.verdict_before} is no longer audited.",
            )
    for dag in changes.dags:
        edits = _edits(("adds", dag.added), ("removes", dag.removed), quote)
        yield dag.file, None, "The DAG is new." if dag.is_new else f"The DAG {edits}."
    for each in changes.new_acceptances:
        names = f" for {listed(map(quote, each.variables))}" if each.variables else ""
        what = "A fit is newly skipped" if each.code == SKIP else f"Newly accepted, {each.code}{names}"
        yield each.file, each.line, f"{what}: {quote(each.reason)}"


def change_sentences(changes: Changes, quote: Quote = str) -> Iterator[Sentence]:
    """Every change, with the callouts first."""
    yield from callouts(changes, quote)
    for each in changes.removed_acceptances:
        yield (
            each.file,
            None,
            f"A {'skip' if each.code == SKIP else f'reason to accept {each.code}'} is gone: {quote(each.reason)}",
        )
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
