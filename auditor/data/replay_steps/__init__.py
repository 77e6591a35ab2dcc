"""The steps of a recipe that are the reader's own, and not one call of the script's. Each file registers its own."""

from importlib import import_module

from auditor.data.replay_steps.registry import STEPS, OwnStep, facts_of
from auditor.extensions import names_in_package

__all__ = ["STEPS", "OwnStep", "facts_of"]

for _module in names_in_package(__file__, order=[]):
    import_module(f"{__name__}.{_module.replace('-', '_')}")
