"""The `# audit: skip` and `# audit: accept[...]` comments of a file, and which lines each one speaks of."""

import ast
import io
import re
import tokenize
from functools import lru_cache
from typing import NamedTuple

from auditor import rules
from auditor.errors import AuditError
from auditor.model.places import Place, Source
from auditor.names import did_you_mean, nearest
from auditor.readers.python.fit import Fit
from auditor.results import SKIP, Acceptance

_COMMENT = re.compile(
    r"#\s*audit:\s*(?P<verb>\w+)\s*(?:\[(?P<subject>[^\]]*)\])?[\s:–—-]*(?P<reason>.*?)\s*(?=#\s*(?:audit:|noqa|type:|fmt:|pylint:|pyright:|pragma:)|$)",
    re.IGNORECASE,
)
_SUBJECT = re.compile(r"\s*(?P<code>[\w-]*)[\s:,]*(?P<variables>.*)")


class Directive(NamedTuple):
    acceptance: Acceptance
    source: Source
    lines: range
    """The line of code that it stands on or above, or the whole call that begins or ends there."""
    literal: frozenset[Place]
    """That line, and the rest of the list or the formula that is there."""

    def is_on(self, fit: Fit) -> bool:
        sites = (site for site in fit.sites if site.source is self.source)
        return any(site.line < self.lines.stop and self.lines.start <= site.end_line for site in sites)


def acceptance(code: str, variables: list[str], reason: str, place: Place) -> Acceptance:
    """Checked, wherever it was written."""
    if code not in rules.CODES or code in rules.ABOUT_THE_AUDIT:
        hint = did_you_mean(code, rules.CODES) or " Name one, as in: accept[mediator]"
        raise AuditError(f"'{code}' is not a finding that can be accepted.{hint}", *place)
    if not any(map(str.isalnum, reason)):
        raise AuditError(f"accepting {code} needs a reason. Say why the model may stand.", *place)
    return Acceptance(code, tuple(sorted(variables)), reason.strip(), *place)


@lru_cache(maxsize=16)
def directives(source: Source) -> list[Directive]:
    if source.path is None or not re.search(r"(?i)#\s*audit:", source.text):
        return []
    try:
        tree = ast.parse(source.text)
        tokens = list(tokenize.generate_tokens(io.StringIO(source.text).readline))
    except (tokenize.TokenError, SyntaxError, RecursionError):
        return []
    found, literals, calls = [], _literals(tree), _calls(tree)
    for token in (token for token in tokens if token.type == tokenize.COMMENT):
        # Code that is commented out takes its own comment with it.
        if token.line.lstrip().startswith("#") and not _COMMENT.match(token.string):
            continue
        line = token.start[0]
        while line < len(source.lines) and source.lines[line - 1].lstrip().startswith("#"):
            line += 1
        lines = next((span for span in calls if line in (span[0], span[-1])), range(line, line + 1))
        literal = frozenset(
            Place(source.name, source.file_line(each))
            for each in {line}.union(*(span for span in literals if line in span))
        )
        for match in _COMMENT.finditer(token.string):
            written = _read(match, Place(source.name, source.file_line(token.start[0])))
            found += [Directive(each, source, lines, literal) for each in written]
    return found


def _calls(tree: ast.AST) -> list[range]:
    """The lines of each statement that is one call, wrapped in brackets."""
    statements = (
        node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return)
    )
    chains = (node for node in statements if isinstance(node.value, ast.Call) and node.value.lineno > node.lineno)
    return [range(node.lineno, (node.end_lineno or node.lineno) + 1) for node in chains]


def _read(match: re.Match[str], place: Place) -> list[Acceptance]:
    verb, reason = match["verb"].lower(), match["reason"]
    if verb == "accept":
        subject = _SUBJECT.fullmatch(match["subject"] or "")
        assert subject is not None
        variables = [name.strip(" '\"()") for name in subject["variables"].split(",")]
        if ":" not in subject[0] and set(variables) <= set(rules.CODES):
            return [acceptance(code, [], reason, place) for code in (subject["code"], *variables)]
        return [acceptance(subject["code"], list(filter(None, variables)), reason, place)]
    if verb == SKIP:
        if match["subject"] is not None:
            raise AuditError(
                "a skip leaves the whole fit out. For one finding, write: # audit: accept[CODE] REASON", *place
            )
        if not any(map(str.isalnum, reason)):
            raise AuditError("give a reason after `# audit: skip`, such as: crude baseline for table 1", *place)
        return [Acceptance(SKIP, (), reason, *place)]
    if meant := nearest(verb, ("accept", SKIP), cutoff=0.75):
        raise AuditError(f"`# audit: {verb}` means nothing. Did you mean '{meant}'?", *place)
    return []


def _literals(tree: ast.AST) -> list[range]:
    """The lines of each string and each list of names, with the assignment that it is the value of."""

    def is_literal(node: ast.AST | None) -> bool:
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            parts = (part for part in node.elts if not isinstance(part, ast.Starred))
            return all(isinstance(part, ast.Constant) and "~" not in str(part.value) for part in parts)
        return isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp)

    nodes = (
        node
        for node in ast.walk(tree)
        if is_literal(node.value if isinstance(node, ast.Assign | ast.AnnAssign) else node)
    )
    return [range(node.lineno, node.end_lineno + 1) for node in nodes if node.end_lineno > node.lineno]  # type: ignore[attr-defined]
