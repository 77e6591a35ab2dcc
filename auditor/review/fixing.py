"""`--fix`: each edit is tried on the file's literals, and kept only if auditing the edited code bears it out."""

import keyword
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from auditor import pipeline
from auditor.audit_run import Audited, AuditRun
from auditor.errors import AuditError, place
from auditor.lines import line_text
from auditor.render.wording import edits_text
from auditor.results import ModelResult, Repair
from auditor.review.literals import Code
from auditor.review.saving import edited_file
from auditor.review.side_effects import columns_of, side_effect
from auditor.writing import write_in_place

_MAX_ATTEMPTS = 30


@dataclass(frozen=True)
class Fixes:
    """The edits for an audit's failing models. No file changes until `write`."""

    contents: dict[Path, bytes]
    diff: str
    made: list[str]
    left: list[str]
    """The edits that have to be made by hand, each with the reason."""

    def write(self) -> None:
        """Save the edited files."""
        for path, content in self.contents.items():
            try:
                write_in_place(path, content)
            except OSError as error:
                raise AuditError(f"cannot write the fix: {error.strerror}. See it with --diff.", str(path)) from None


class _Declined(Exception):
    pass


def fixes_for(run: AuditRun) -> Fixes:
    """Each edit that mends a model and is safe to make, and the reason for each that is not."""
    contents, diffs, made, left = {}, [], [], []
    scripts = (model.reading.source.path for model in run.models if not model.result.passed and _wanted(model.result))
    for path in dict.fromkeys(scripts):
        if path is None:
            left.append("only a model in a file can be fixed.")
            continue
        script = _Script(path, run)
        try:
            script.fix_all()
            if script.code != script.original:
                contents[path], diff = edited_file(path, script.original, script.code)
                diffs.append(diff)
            made += script.made
        except AuditError as error:
            left += [f"{each}, by hand: {error.message}." for each in script.made]
        left += script.left
    return Fixes(contents, "".join(diffs), made, left)


def _wanted(model: ModelResult) -> Repair | None:
    """The model's fix, without what its accepted findings are about."""
    if model.fix is None:
        return None
    accepted = {name for each in model.findings if each.severity == "accepted" for name in each.variables}
    accepted -= {name for each in model.findings if each.severity == "error" for name in each.variables}
    add, remove = (tuple(name for name in names if name not in accepted) for names in (model.fix.add, model.fix.remove))
    return replace(model.fix, add=add, remove=remove) if add or remove or model.fix.drop_filters else None


def _faults(model: ModelResult) -> set[tuple[str, tuple[str, ...]]]:
    return {(each.code, each.variables) for each in model.findings if each.severity == "error"}


class _Script:
    def __init__(self, path: Path, run: AuditRun) -> None:
        self.path = path
        self._first = [model for model in run.models if model.reading.source.path == path]
        self._requests = list({id(model.request): model.request for model in self._first}.values())
        self._is_imported = any(
            module.path and module.path.resolve() == path.resolve()
            for model in run.models
            for module in model.reading.modules
            if model.reading.source.path != path
        )
        self._identifiers = {
            node for model in self._first if model.judgement for node in model.judgement.available.as_levels
        }
        self.original = self.code = self._first[0].reading.source.text
        self.made: list[str] = []
        self.left: list[str] = []

    def _audit(self, code: str) -> tuple[Audited, ...]:
        requests = [
            replace(
                request, paths=[self.path], texts={self.path: code}, fit=False, methods=(), confounder_gap=(), run=False
            )
            for request in self._requests
        ]
        return pipeline.run(requests).models

    def fix_all(self) -> None:
        models = self._audit(self.code)
        for position, first in enumerate(self._first):
            is_read = len(models) == len(self._first) and models[position].judgement is not None
            fix = _wanted(models[position].result if is_read else first.result)
            if first.result.passed or not _wanted(first.result):
                continue
            where = place(first.result.file, first.result.line)
            try:
                if not is_read:
                    raise _Declined("its features are known only from running the file")
                if fix and (fix.add or fix.remove):
                    self.code, models = self._fixed(models, position, fix)
                    self.made.append(f"{where}: {edits_text(replace(fix, drop_filters=()))}")
                if fix and fix.drop_filters:
                    filters = edits_text(Repair(drop_filters=fix.drop_filters))
                    self.left.append(f"{where}: {filters}, by hand: a filter is never edited.")
            except _Declined as reason:
                self.left.append(f"{where}: {edits_text(fix)}, by hand: {reason}.")

    def _fixed(self, before: tuple[Audited, ...], position: int, fix: Repair) -> tuple[str, tuple[Audited, ...]]:
        if self._is_imported:
            raise _Declined("another model imports this file")
        code, models = self.code, before
        for node in fix.add:
            for name in self._columns_to_add(position, node):
                edits = _adding(name, as_levels=node in self._identifiers)
                code, models = self._first_that_works(code, models, position, edits, partial(_gains, name))
        while harmful := _harmful_columns(models[position], fix.remove):
            code, models = self._first_that_works(
                code,
                models,
                position,
                lambda literals: literals.without(harmful),
                lambda old, new: new < old and bool((old - new) & harmful),
            )
        self._require_no_harm(before, models, position)
        return code, models

    def _columns_to_add(self, position: int, node: str) -> Iterator[str]:
        judgement = self._first[position].judgement
        assert judgement is not None
        factors = judgement.available.factors(node)
        if judgement.available.absent(frozenset({node})):
            raise _Declined(f"the table has no column for {node}")
        yield from [factor.name for factor in factors] or judgement.question.dag.variables[node].columns or [node]

    def _first_that_works(
        self,
        code: str,
        models: tuple[Audited, ...],
        position: int,
        edits: Callable[[Code], Iterable[str]],
        is_right: Callable[[frozenset[str], frozenset[str]], bool],
    ) -> tuple[str, tuple[Audited, ...]]:
        model = models[position]
        assert model.judgement is not None
        fit, source = model.judgement.binding.fit, model.reading.source
        named_at = {factor.place for factor in fit.factors}
        near = [line for line in range(1, len(source.lines) + 1) if (source.name, source.file_line(line)) in named_at]
        outcomes = [str(column.name) for column in (fit.response.reads if fit.response else ())]
        reasons = []
        for edited in islice(edits(Code(code, near, columns_of(fit), outcomes)), _MAX_ATTEMPTS):
            with suppress(AuditError):
                after = self._audit(edited)
                judgement = after[position].judgement if len(after) == len(models) else None
                if (
                    judgement
                    and judgement.result.exposure == model.result.exposure
                    and is_right(columns_of(fit), columns_of(judgement.binding.fit))
                ):
                    if (reason := side_effect(model.reading, after[position].reading)) is None:
                        return edited, after
                    reasons.append(reason)
        reasons.append("its features are computed, or are in no list or formula here that can be edited")
        raise _Declined(reasons[0])

    def _require_no_harm(self, before: tuple[Audited, ...], after: tuple[Audited, ...], position: int) -> None:
        remaining = _wanted(after[position].result)
        if remaining and (remaining.add or remaining.remove):
            raise _Declined("editing the list of features is not enough")
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            if index != position and _is_harmed(old.result, new.result):
                raise _Declined(
                    f"the list is shared with the model on {line_text(old.result.line)}, which the edit would harm"
                )
        if unclear := next((fit for fit in before[position].reading.models if fit.unknown), None):
            raise _Declined(f"the fit on {line_text(unclear.site.place.line)} cannot be read, and may share the list")
        audited = {model.judgement.binding.fit for model in before if model.judgement}
        for old_fit, new_fit in zip(before[position].reading.models, after[position].reading.models, strict=False):
            if not (old_fit in audited or old_fit.summary) and columns_of(old_fit) != columns_of(new_fit):
                raise _Declined(
                    f"the list is shared with the fit on {line_text(old_fit.site.place.line)}, which is not audited"
                )


def _is_harmed(old: ModelResult, new: ModelResult) -> bool:
    """It gets a new fault, or loses what was kept in it on purpose."""
    accepted = {name for each in old.findings if each.severity == "accepted" for name in each.variables}
    return bool(_faults(new) - _faults(old) or accepted & (set(old.features) ^ set(new.features)))


def _gains(name: str, old: frozenset[str], new: frozenset[str]) -> bool:
    return new == old | {name}


def _adding(name: str, *, as_levels: bool) -> Callable[[Code], Iterable[str]]:
    is_plain = name.isidentifier() and not keyword.iskeyword(name)
    term = name if is_plain else f'Q("{name}")'
    return lambda literals: literals.with_name(name, f"C({term})" if as_levels else term)


def _harmful_columns(model: Audited, nodes: Iterable[str]) -> set[str]:
    assert model.judgement is not None
    mapping = model.judgement.available.resolver.of
    columns = (column for factor in model.judgement.binding.fit.factors for column in factor.reads)
    return {str(column.name) for column in columns if not mapping(column.lineage).nodes.isdisjoint(nodes)}
