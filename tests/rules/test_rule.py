"""What every rule must have."""

from dataclasses import replace

import pytest

from auditor import rules
from auditor.results import OF_UNKNOWN_MODELS
from auditor.rules.rule import Labels


@pytest.mark.parametrize("code", rules.CODES)
def test_a_rule_agrees_with_its_file_and_its_documentation(code):
    rule = rules.named(code)
    assert rule.code == code
    assert rule.severity in rule.documentation.split("**")[1].lower()
    assert (rule.stage == "read" and rule.severity == "error") == (code in OF_UNKNOWN_MODELS)
    if rule.summary:
        assert rule.summary(Labels("“a”", "“x”", "“y”", is_plural=False, are_latent=True)).endswith(".")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [({"summary": None}, "needs a summary"), ({"check": None}, "has a check"), ({"stage": "fit"}, "no statistic")],
)
def test_an_incomplete_rule_cannot_be_made(change, complaint):
    with pytest.raises(TypeError, match=complaint):
        replace(rules.named("mediator"), **change)
