"""What each study design asks of the data. A design's file defines `CHECKS`, and one that asks nothing has none."""

from importlib import import_module

from auditor.data.replay import Replay
from auditor.extensions import names_in_package
from auditor.fitting.designs.design_checks import DesignChecks
from auditor.judge.verdict import Judgement

_WITH_CHECKS = names_in_package(__file__, order=(), ignore=("design-checks",))


def checks_of(judgement: Judgement, replay: Replay) -> DesignChecks:
    """Those of a judged model's design."""
    name = judgement.design.name
    module = import_module(f"{__name__}.{name.replace('-', '_')}") if name in _WITH_CHECKS else None
    kind: type[DesignChecks] = module.CHECKS if module else DesignChecks
    return kind(judgement, replay)
