"""A script while it is being written: what the pieces read, add to and rewrite."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from random import Random
from textwrap import dedent
from typing import Any, Generic, Literal, TypeVar

import pandas as pd

from support.generator.simulation import Kind, Role, Simulation, Variable

T = TypeVar("T")
Tables = dict[str, pd.DataFrame]
"""By file name without its extension. The main one is `people`."""
Library = Literal["formula", "matrix", "scikit_learn"]
Layout = Literal["script", "main_function", "notebook"]


class DoesNotApply(Exception):
    """The piece needs something that this DAG or this script lacks."""


@dataclass(frozen=True)
class Term:
    """A column in a fit, and the variable that it stands for, if any."""

    column: str
    variable: Variable | None = None
    is_categorical: bool = False


@dataclass(frozen=True)
class Part(Generic[T]):
    """A place in sound code that a slip may rewrite."""

    name: str


@dataclass
class Draft:
    """The code so far. The analysed frame is always called `df`."""

    simulation: Simulation
    library: Library
    chance: Random = field(default_factory=Random)
    layout: Layout = "script"
    table_format: str = "csv"
    reader: str = "pd.{}"
    """The code around a call such as `read_csv(...)`."""
    query: str = "SELECT * FROM people"
    controls: list[Term] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    moved_to_end: str | None = None
    """A block that runs in its turn, although its cell is the notebook's last."""
    table_edits: list[Callable[[Tables], None]] = field(default_factory=list)
    variants: list[str] = field(default_factory=list)
    rewrites: dict[Part[Any], Callable[[Any], Any]] = field(default_factory=dict)
    was_rewritten: bool = False
    options: dict[str, str] = field(default_factory=dict)
    """What the author would pass to the audit."""
    claimed: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.x = self.name_of("exposure")
        self.y = self.name_of("outcome")
        self.is_binary = self.simulation.having("exposure")[0].kind == "binary"
        for each in self.simulation.having("confounder"):
            self.controls.append(Term(each.name, each, is_categorical=each.kind in ("words", "identifier")))

    def write(self, code: str) -> None:
        """Add a paragraph of the script, or a cell of the notebook."""
        self.blocks.append(dedent(code).strip())

    def mentions(self, text: str) -> bool:
        """Whether the code so far has this text."""
        return any(text in block for block in self.blocks)

    def pick(self, *options: T) -> T:
        """One of several spellings."""
        return self.chance.choice(options)

    def variant(self, **options: T) -> T:
        """Like `pick`, for a choice that matters enough to be counted and filtered by its name."""
        name = self.pick(*options)
        self.variants.append(name)
        return options[name]

    def part(self, part: Part[T], sound: T) -> T:
        """`sound`, unless the slip rewrites this part."""
        if part not in self.rewrites:
            return sound
        self.was_rewritten = True
        rewritten: T = self.rewrites[part](sound)
        return rewritten

    def rewrite(self, part: Part[T], change: Callable[[T], T]) -> None:
        """For a slip: change this part of the estimator. The slip applies only if one of its parts is used."""
        self.rewrites[part] = change

    def name_of(self, role: Role) -> str:
        """The column of the variable with this role."""
        found = self.simulation.having(role)
        require(bool(found))
        return found[0].name

    def confounder(self, *kinds: Kind) -> Term:
        """A control that is a confounder of one of these kinds, and whose column no other piece has taken."""
        free = [
            term
            for term in self.controls
            if term.variable
            and term.variable.role == "confounder"
            and term.variable.kind in kinds
            and term.variable.name not in self.claimed
        ]
        require(bool(free))
        term = self.pick(*free)
        self.claimed.add(variable_of(term).name)
        return term

    def swap(self, old: Term, *new: Term) -> None:
        """Put other controls, or none, in the place of one."""
        place = self.controls.index(old)
        self.controls[place : place + 1] = new

    def redraw(self, variable: Variable) -> None:
        """Give a variable another mean, scale or noise, so that a slip matters."""
        self.simulation = self.simulation.with_variable(variable)

    def edit_column(self, column: str, change: Callable[["pd.Series[Any]"], object]) -> None:
        """Change how a column is stored in the main table."""

        def edit(tables: Tables) -> None:
            tables["people"][column] = change(tables["people"][column])  # type: ignore[call-overload]

        self.table_edits.append(edit)


def require(condition: bool) -> None:
    """Give up on the piece unless the condition holds."""
    if not condition:
        raise DoesNotApply


def variable_of(term: Term) -> Variable:
    """The variable behind a control."""
    assert term.variable
    return term.variable


def listed(terms: Iterable[Term | str]) -> str:
    """The code for a list of column names."""
    return json.dumps([term if isinstance(term, str) else term.column for term in terms])


Piece = Callable[[Draft], None]


class Pieces(dict[str, Piece]):
    """Pieces by their functions' names, in the order of their definitions."""

    def add(self, piece: Piece) -> Piece:
        """A decorator that registers the piece."""
        self[piece.__name__] = piece
        return piece
