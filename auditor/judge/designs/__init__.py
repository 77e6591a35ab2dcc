"""One study design a file. The file defines `DESIGN`, and is found by its name."""

from importlib import import_module

from auditor.extensions import names_in_package
from auditor.judge.binding import Binding
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.designs.study_design import StudyDesign

# A model has the first that applies. One that is not listed comes after these, and before plain adjustment.
_ORDER = ("instrumental", "panel", "propensity")
_LAST = "adjustment"
DESIGNS = (*names_in_package(__file__, order=_ORDER, ignore=("study-design", _LAST)), _LAST)


def named(name: str) -> type[StudyDesign]:
    """The design with one of the names in `DESIGNS`."""
    design: type[StudyDesign] = import_module(f"{__name__}.{name.replace('-', '_')}").DESIGN
    return design


def design_of(binding: Binding, resolver: ColumnResolver) -> StudyDesign:
    """The design that a model has."""
    return next(filter(lambda each: each.applies, (named(name)(binding, resolver) for name in DESIGNS)))
