"""Which of a file's fits are audited, and for which outcome."""

import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from auditor.errors import AuditError
from auditor.judge.binding import Binder, Binding, exposures_in
from auditor.judge.meaning import Interpreter, Meaning
from auditor.names import listed
from auditor.readers.model.fit import Fit
from auditor.readers.model.lineage import Unknown
from auditor.readers.model.source import Source
from auditor.results import Skipped


def sort_fits(
    fits: list[Fit], interpreter: Interpreter, outcome: str | None, only_outcome: bool
) -> Iterator[Binding | Skipped]:
    """`outcome` is the DAG's. With `only_outcome`, fits of any other are skipped."""
    decided = {fit: _sort(fit, interpreter, outcome, only_outcome) for fit in fits}
    feeds = {
        helper: fit
        for fit, entry in decided.items()
        if isinstance(entry, Binding)
        for factor in (*fit.factors, *filter(None, [fit.weights]))
        for helper in interpreter.of_factor(factor).scores
    }
    for fit, entry in decided.items():
        if fit in feeds:
            yield Skipped(
                *fit.site.place, f"its scores feed the fit on line {feeds[fit].site.place.line}, and are judged there"
            )
        else:
            yield entry


def _sort(fit: Fit, interpreter: Interpreter, outcome: str | None, only_outcome: bool) -> Binding | Skipped:
    def skip(reason: str) -> Skipped:
        return Skipped(*fit.site.place, reason)

    if reason := _skip_comment(fit):
        return Skipped(*fit.site.place, reason, on_purpose=True)
    dag, every_exposure = interpreter.dag, tuple(sorted(interpreter.exposures))
    target = interpreter.of_factor(fit.target) if fit.target else Meaning()
    exposures = exposures_in(fit, interpreter)
    is_unclear = fit.doubt or any(interpreter.of_factor(factor).doubt for factor in fit.factors)
    if target.node in interpreter.exposures and target.node not in exposures and not (exposures and outcome is None):
        if outcome is None:
            raise AuditError("this is a model of the exposure. Name the outcome with --outcome NAME.", *fit.site.place)
        return Binder(fit, (str(target.node),), interpreter).bind(outcome)
    if not exposures and not is_unclear and not (fit.first_doubt and target.node in (outcome, None)):
        return skip(f"{listed(every_exposure, last='or')} is not among its predictors")
    exposures = exposures or every_exposure
    if target.node and not target.doubt:
        if target.node in dag.selection:
            return skip(f"it models selection ({target.node})")
        if target.node != outcome and target.node in dag.arrows.ancestors(exposures):
            return skip(f"it is a balance check: {target.node} comes before the exposure")
        if only_outcome and target.node != outcome:
            return skip(f"its outcome is {target.node}, not {outcome}")
    binding = Binder(fit, exposures, interpreter).bind(
        target.node or (target.base.name if target.base else outcome or "?")
    )
    return _with_target_checked(binding, target, interpreter)


def _with_target_checked(binding: Binding, target: Meaning, interpreter: Interpreter) -> Binding:
    fit = binding.fit
    if fit.target is None or target.doubt:
        return replace(binding, doubt=binding.doubt or target.doubt)
    undeclared = {source.name: ("the outcome", fit.target.place) for source in target.sources if not source.declared}
    if not undeclared and (target.node is None or len(target.nodes) > 1):
        made_of = listed(sorted(target.nodes)) or "no column"
        name = fit.target.name if fit.target.name != "None" else "the outcome"
        if name in interpreter.dag.variables:
            reason = f"the outcome {name} is overwritten with values made from {made_of}"
            return replace(binding, doubt=binding.doubt or Unknown(reason, fit.site))
        undeclared[name] = (f"an outcome made from {made_of}", fit.target.place)
    if target.node in interpreter.dag.latent:
        raise AuditError(
            f"the outcome '{target.node}' is marked as latent. Remove that mark from the DAG.", *fit.site.place
        )
    return replace(binding, undeclared=binding.undeclared | undeclared)


def _skip_comment(fit: Fit) -> str | None:
    for site in fit.sites:
        for line, (text, stands_alone) in _directives(site.source).items():
            is_on_it = site.line <= line <= site.end_line or (stands_alone and line == site.line - 1)
            if is_on_it and (match := re.fullmatch(r"skip\b[\s:]*(.*)", text)):
                if not match[1]:
                    message = "give a reason after `# audit: skip`, such as: crude baseline for table 1"
                    raise AuditError(message, site.source.name, site.source.file_line(line))
                return match[1]
    return None


@lru_cache(maxsize=16)
def _directives(source: Source) -> dict[int, tuple[str, bool]]:
    """Each `# audit:` comment by line, and whether it has that line to itself."""
    if "audit:" not in source.text or source.path is None:
        return {}
    try:
        comments = [
            token
            for token in tokenize.generate_tokens(io.StringIO(source.text).readline)
            if token.type == tokenize.COMMENT
        ]
    except (tokenize.TokenError, SyntaxError):
        return {}
    matches = ((token, re.search(r"#\s*audit:\s*(.*)", token.string)) for token in comments)
    return {
        token.start[0]: (match[1].strip(), token.line.lstrip().startswith("#")) for token, match in matches if match
    }
