"""Random DAGs with a known, constant effect, and the tables that they generate."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from random import Random
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

Role = Literal["confounder", "hidden", "instrument", "cause", "exposure", "mediator", "outcome", "collider", "later"]
"""A `cause` affects only the outcome. A `later` column follows the outcome, and is empty in half of the rows."""
Kind = Literal["number", "binary", "words", "identifier"]
Signal = NDArray[np.float64]

ROWS = 2500
KEY = "person_id"

_NUMBERS = {"age": (45, 12), "income": (52, 14), "tenure": (9, 3), "prior_score": (0, 1), "usage_share": (0.5, 0.15)}
"""The mean and the standard deviation of each."""
_LEVELS: dict[Kind, dict[str, tuple[str | int, ...]]] = {
    "binary": {"urban": (0, 1), "married": (0, 1), "insured": (0, 1)},
    "words": {"region": ("east", "north", "south", "west"), "sector": ("farming", "retail", "services")},
    "identifier": {"clinic": tuple(range(101, 113)), "store_id": tuple(range(1, 11))},
}
_CONFOUNDER_KINDS: list[Kind] = ["number", "number", "binary", "words", "identifier"]


@dataclass(frozen=True)
class Variable:
    """A node. Its signal is a weighted sum of its parents' signals and noise, and its column shows that signal."""

    name: str
    role: Role
    kind: Kind = "number"
    parents: Mapping[str, float] = field(default_factory=dict)
    noise: float = 1
    mean: float = 0
    scale: float = 1
    levels: tuple[str | int, ...] = ()


@dataclass(frozen=True)
class Simulation:
    """A causal model, with its variables in causal order."""

    variables: tuple[Variable, ...]
    effect: float
    seed: int

    def having(self, role: Role) -> list[Variable]:
        """The variables with this role."""
        return [variable for variable in self.variables if variable.role == role]

    def with_variable(self, changed: Variable) -> "Simulation":
        """The same model and random draws, with this variable in the place of its namesake."""
        return replace(self, variables=tuple(changed if each.name == changed.name else each for each in self.variables))

    def dot(self) -> str:
        """The DAG, as its author would give it to the auditor."""
        marks = {"exposure": "exposure", "outcome": "outcome", "hidden": "latent"}
        lines = [f"{each.name} [role={marks[each.role]}]" for each in self.variables if each.role in marks]
        lines += [f"{parent} -> {each.name}" for each in self.variables for parent in each.parents]
        return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"

    def table(self) -> pd.DataFrame:
        """One row a person, with every variable that is not hidden."""
        draw = np.random.default_rng(self.seed)
        signals: dict[str, Signal] = {}
        columns: dict[str, object] = {KEY: np.arange(ROWS) + 1000}
        for variable in self.variables:
            inherited = sum((weight * signals[name] for name, weight in variable.parents.items()), np.zeros(ROWS))
            signals[variable.name], column = self.drawn(variable, inherited, draw)
            if variable.role != "hidden":
                columns[variable.name] = column
        return pd.DataFrame(columns)

    def drawn(self, variable: Variable, inherited: Signal, draw: np.random.Generator) -> tuple[Signal, object]:
        """A variable's signal and its column, given what it inherits from its parents."""
        return _drawn(variable, inherited, draw)


def _drawn(variable: Variable, inherited: Signal, draw: np.random.Generator) -> tuple[Signal, object]:
    if variable.levels:
        # Shuffled, so that neither a level's number nor its place in the alphabet says what it does.
        by_level = draw.permutation(np.linspace(-1, 1, len(variable.levels)))
        drawn = draw.integers(len(variable.levels), size=ROWS)
        return by_level[drawn] / by_level.std(), np.array(variable.levels)[drawn]
    if variable.kind == "binary":
        column = draw.binomial(1, expit(inherited), ROWS)
        return column.astype(np.float64) - 0.5, column
    # Bounded noise keeps propensity scores away from 0 and 1.
    signal = inherited + variable.noise * draw.uniform(-(3**0.5), 3**0.5, ROWS)
    values = (variable.mean + variable.scale * signal).round(4)
    return signal, np.where(signal > 0, values, np.nan) if variable.role == "later" else values


def random_simulation(chance: Random, *, binary: bool, hidden: bool) -> Simulation:
    """A model with two to four confounders. With `hidden` there is an unmeasured one too, and an instrument.

    Every confounder biases the estimate in the same direction, so that no two omissions cancel.
    """
    effect = round(chance.choice([-1, 1, 1]) * chance.uniform(3, 4), 2)
    direction = chance.choice([-1, 1])
    x = chance.choice(["treated", "coupon", "training"] if binary else ["dose", "ad_hours", "discount"])
    y = chance.choice(["spend", "recovery", "wage"])

    earlier = _confounders(chance)
    if hidden:
        earlier.append(Variable("motivation", "hidden"))
    into_x = {each.name: chance.uniform(0.45, 0.6) for each in earlier}
    into_y = {each.name: direction * chance.uniform(2, 2.5) for each in earlier}
    if hidden or chance.random() < 0.4:
        earlier.append(Variable("distance", "instrument", mean=10, scale=3))
        into_x["distance"] = -1 if hidden else -0.3
    if chance.random() < 0.6:
        earlier.append(Variable("rainfall", "cause", mean=30, scale=8))
        into_y["rainfall"] = chance.uniform(0.5, 1)

    variables = [*earlier, Variable(x, "exposure", "binary" if binary else "number", into_x, mean=6)]
    into_y[x] = effect
    if chance.random() < 0.6:
        variables.append(Variable("engagement", "mediator", parents={x: effect / 2, earlier[0].name: 0.3}, mean=12))
        into_y |= {x: effect / 2, "engagement": 1}
    variables.append(Variable(y, "outcome", parents=into_y, noise=2, mean=chance.uniform(6, 12)))
    if chance.random() < 0.7:
        variables.append(Variable("satisfaction", "collider", parents={x: effect, y: 1}, mean=50))
    if chance.random() < 0.6:
        variables.append(Variable("followup_score", "later", parents={x: effect, y: 1}, noise=0.5, mean=20))
    return Simulation(tuple(variables), effect, seed=chance.getrandbits(32))


def _confounders(chance: Random) -> list[Variable]:
    found: list[Variable] = []
    kinds: list[Kind] = ["number", *chance.sample(_CONFOUNDER_KINDS, chance.randint(1, 3))]
    chance.shuffle(kinds)
    for kind in kinds:
        taken = {each.name for each in found}
        if kind == "number":
            name = chance.choice([each for each in _NUMBERS if each not in taken])
            parents = {each.name: 0.25 for each in found[-1:] if chance.random() < 0.4}
            mean, scale = _NUMBERS[name]
            found.append(Variable(name, "confounder", parents=parents, mean=mean, scale=scale))
        else:
            name = chance.choice(list(_LEVELS[kind]))
            found.append(Variable(name, "confounder", kind, levels=_LEVELS[kind][name]))
    return found
