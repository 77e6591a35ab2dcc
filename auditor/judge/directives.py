"""The `# audit: skip`, `# audit: primary` and `# audit: accept[...]` comments of a file."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from auditor import rules
from auditor.errors import AuditError
from auditor.judge.scope import Scope
from auditor.model.comments import Comment
from auditor.model.places import Place, Source
from auditor.model.spec import ModelSpec
from auditor.names import did_you_mean, nearest
from auditor.results import PRIMARY, SKIP, Acceptance

_COMMENT = re.compile(
    r"#\s*audit:\s*(?P<verb>\w+)\s*(?:\[(?P<subject>[^\]]*)\])?[\s:–—-]*(?P<reason>.*?)\s*(?=#\s*(?:audit:|noqa|type:|fmt:|pylint:|pyright:|pragma:)|$)",
    re.IGNORECASE,
)
_SUBJECT = r"\s*(?P<code>[\w-]*)[\s:,]*(?P<variables>.*)"


class Directive(NamedTuple):
    """One acceptance, skip or mark of a primary fit that a comment asks for."""

    acceptance: Acceptance
    comment: Comment
    scope: Scope

    def covers(self, fit: ModelSpec) -> bool:
        """Whether it stands on one of the calls that make the fit, and may speak for the whole of it."""
        return self.comment.is_on(fit) and self.scope.covers_fit(fit)

    def skips(self, fit: ModelSpec) -> bool:
        """Whether it leaves the fit out of the audit."""
        return self.acceptance.code == SKIP and self.covers(fit)

    def makes_primary(self, fit: ModelSpec) -> bool:
        """Whether it marks the fit as the one that counts."""
        return self.acceptance.code == PRIMARY and self.covers(fit)


def acceptance(code: str, variables: list[str], reason: str, place: Place) -> Acceptance:
    """An acceptance, from a comment or the configuration. Raises for a wrong code, or for no reason."""
    if code not in rules.CODES or rules.named(code).stage == "audit":
        hint = did_you_mean(code, rules.CODES) or " Name one, as in: accept[mediator]"
        raise AuditError(f"'{code}' is not a finding that can be accepted.{hint}", *place)
    if not any(map(str.isalnum, reason)):
        raise AuditError(f"accepting {code} needs a reason. Say why the model may stand.", *place)
    return Acceptance(code, tuple(sorted(variables)), reason.strip(), *place)


def directives(comments: Iterable[Comment], fits: Sequence[ModelSpec], script: Source) -> list[Directive]:
    """What the comments ask for. Raises for one that is misspelled or has no reason."""
    return [
        Directive(each, comment, Scope(comment, fits, script))
        for comment in comments
        for match in _COMMENT.finditer(comment.text)
        for each in _read(match, comment.place)
    ]


def _read(match: re.Match[str], place: Place) -> list[Acceptance]:
    verb, reason = match["verb"].lower(), match["reason"]
    if verb == "accept":
        subject = re.fullmatch(_SUBJECT, match["subject"] or "")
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
    if verb == PRIMARY:
        if match["subject"] is not None:
            raise AuditError("`# audit: primary` marks the fit that it stands on, and takes no brackets.", *place)
        return [Acceptance(PRIMARY, (), reason, *place)]
    if meant := nearest(verb, ("accept", SKIP, PRIMARY), cutoff=0.75):
        raise AuditError(f"`# audit: {verb}` means nothing. Did you mean '{meant}'?", *place)
    return []
