"""Gaps that are filled by random draws, as in multiple imputation."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from auditor.model.lineage import Derived, Lineage, ancestry
from auditor.model.recipe import Step


@dataclass(eq=False, repr=False)
class Imputer:
    """What a script has asked of one imputer so far."""

    columns: Mapping[Hashable, Lineage]
    chosen: dict[Hashable, list[Hashable]] = field(default_factory=dict)
    """The predictors of each column that is not drawn from all the others."""
    draws: set[Hashable] = field(default_factory=set)
    """Something that tells each completed table from the others, such as its seed."""
    is_pooled: bool = False
    """Whether the library fits each of the completed tables by itself."""


@dataclass(eq=False, repr=False, kw_only=True)
class Drawn(Derived):
    """A column whose gaps were drawn. It counts as that column alone, and replays with its gaps."""

    name: Hashable
    imputer: Imputer
    has_gaps: Step

    @property
    def predictors(self) -> list[Lineage]:
        """The columns that the draws were made from."""
        columns = self.imputer.columns
        return [columns[name] for name in self.imputer.chosen.get(self.name, columns)]


def drawn_in(lineages: Iterable[Lineage]) -> list[Drawn]:
    """The drawn columns behind these, each once."""
    return list(dict.fromkeys(each for lineage in lineages for each in ancestry(lineage) if isinstance(each, Drawn)))


class Pooled(NamedTuple):
    """One coefficient over the fits of the completed tables."""

    coefficient: float
    error: float
    dof: float
    rows: int
