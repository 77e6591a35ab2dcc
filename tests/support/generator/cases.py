"""Composing a case from its seed and number, and writing its files."""

import itertools
import json
import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from random import Random
from textwrap import indent
from typing import get_args

import support.generator.panels  # noqa: F401 (it registers its pieces)
from support.generator.draft import DoesNotApply, Draft, Library, require
from support.generator.estimators import ESTIMATORS
from support.generator.preparation import STEPS
from support.generator.simulation import random_simulation
from support.generator.slips import SLIPS

SHARE_SOUND = 0.4
MOST_STEPS = 5
_ATTEMPTS = 5000
"""How often a search may come up empty before it gives up."""

_IMPORTS = {
    "sqlite3": "import sqlite3",
    "sys": "import sys",
    "plt": "import matplotlib.pyplot as plt",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "pl": "import polars as pl",
    "pf": "import pyfixest as pf",
    "sm": "import statsmodels.api as sm",
    "smf": "import statsmodels.formula.api as smf",
    "DoubleMLData": "from doubleml import DoubleMLData",
    "DoubleMLPLR": "from doubleml import DoubleMLPLR",
    "IV2SLS": "from linearmodels.iv import IV2SLS",
    "stats": "from scipy import stats",
    "dmatrices": "from patsy import dmatrices",
    "model_matrix": "from formulaic import model_matrix",
    "ColumnTransformer": "from sklearn.compose import ColumnTransformer",
    "mice": "from statsmodels.imputation import mice",
    "IterativeImputer": (
        "from sklearn.experimental import enable_iterative_imputer\nfrom sklearn.impute import IterativeImputer"
    ),
    "Lasso": "from sklearn.linear_model import Lasso",
    "LinearRegression": "from sklearn.linear_model import LinearRegression",
    "LogisticRegression": "from sklearn.linear_model import LogisticRegression",
    "Ridge": "from sklearn.linear_model import Ridge",
    "KFold": "from sklearn.model_selection import KFold",
    "cross_val_predict": "from sklearn.model_selection import cross_val_predict",
    "train_test_split": "from sklearn.model_selection import train_test_split",
    "NearestNeighbors": "from sklearn.neighbors import NearestNeighbors",
    "make_pipeline": "from sklearn.pipeline import make_pipeline",
    "OneHotEncoder": "from sklearn.preprocessing import OneHotEncoder",
    "StandardScaler": "from sklearn.preprocessing import StandardScaler",
}
"""A script imports each of these names that it uses."""


@dataclass(frozen=True)
class Recipe:
    """The pieces of a case, and the seed of every choice that they make."""

    seed: str
    library: Library
    steps: tuple[str, ...]
    estimator: str
    slip: str | None


class Case:
    """A script with its DAG and tables. Raises `DoesNotApply` if the estimator or the slip does not fit the rest."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        chance, estimator = Random(recipe.seed), ESTIMATORS[recipe.estimator]
        binary = chance.random() < 0.5 if estimator.binary is None else estimator.binary
        simulation = random_simulation(chance, binary=binary, hidden=estimator.hidden)
        self._draft = draft = Draft(simulation, recipe.library, chance)

        self.steps: list[str] = []
        for name in recipe.steps:
            with suppress(DoesNotApply):
                STEPS[name](draft)
                self.steps.append(name)
        if recipe.slip:
            SLIPS[recipe.slip](draft)
        # Seeded anew, so that the estimator is spelled alike with and without the slip.
        draft.chance = Random(f"{recipe.seed} estimator")
        estimate = estimator.write(draft)
        draft.write(f'effect = {estimate}\nprint("effect:", effect)')
        require(draft.was_rewritten or not draft.rewrites)
        self.simulation, self.options = draft.simulation, draft.options

        blocks = [self._loading(), *draft.blocks]
        used = set(re.findall(r"\b\w+(?=[.(])", "\n".join(blocks)))
        self._imports = [line for name, line in _IMPORTS.items() if name in used]
        self._blocks = ["\n".join(self._imports), *blocks]

    @property
    def pieces(self) -> list[str]:
        """The names of everything that went into the script, with `sound` or `slipped`."""
        recipe = self.recipe
        slips = [recipe.slip, "slipped"] if recipe.slip else ["sound"]
        return [recipe.library, *self.steps, recipe.estimator, *self._draft.variants, *slips]

    @property
    def can_run(self) -> bool:
        """Whether every library that it imports is installed."""
        return all(find_spec(re.split(r"[ .]", line)[1]) for line in self._imports)

    def without_slip(self) -> "Case":
        """The sound script that this one would have been, on the same draws."""
        sound = Case(replace(self.recipe, slip=None))
        sound.simulation = self.simulation
        return sound

    def listing(self) -> str:
        """The code as a script. A notebook's cells are in the order in which they ran."""
        imports, body = self._blocks[0], "\n\n".join(self._blocks[1:])
        if self._draft.layout == "main_function":
            body = f'\ndef main():\n{indent(body, "    ")}\n\n\nif __name__ == "__main__":\n    main()'
        return f"{imports}\n\n{body}\n"

    def write(self, folder: Path) -> Path:
        """Write the tables, `dag.dot` and the script, and return the script's path."""
        (folder / "dag.dot").write_text(self.simulation.dot())
        self._write_tables(folder)
        if self._draft.layout == "notebook":
            path, text = folder / "model.ipynb", self._notebook()
        else:
            path, text = folder / "model.py", self.listing()
        path.write_text(text)
        return path

    def _loading(self) -> str:
        table_format = self._draft.table_format
        if table_format == "db":
            return f'con = sqlite3.connect("people.db")\ndf = pd.read_sql("{self._draft.query}", con)\ncon.close()'
        return "df = " + self._draft.reader.format(f'read_{table_format}("people.{table_format}")')

    def _write_tables(self, folder: Path) -> None:
        tables = {"people": self.simulation.table()}
        for edit in self._draft.table_edits:
            edit(tables)
        for name, table in tables.items():
            table_format = self._draft.table_format if name == "people" else "csv"
            path = folder / f"{name}.{table_format}"
            if table_format == "db":
                with closing(sqlite3.connect(path)) as connection:
                    table.to_sql(name, connection, index=False, if_exists="replace")
            elif table_format == "json":
                table.to_json(path, orient="records")
            else:
                getattr(table, f"to_{table_format}")(path, index=False)

    def _notebook(self) -> str:
        in_place = sorted(enumerate(self._blocks, 1), key=lambda cell: cell[1] == self._draft.moved_to_end)
        cells = [
            {"cell_type": "code", "execution_count": count, "metadata": {}, "outputs": [], "source": code}
            for count, code in in_place
        ]
        return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)


def numbered_case(seed: int, number: int) -> Case:
    """The case with this number. It depends on the pieces that exist, and not on what is installed."""
    chance = Random(f"{seed} {number}")
    # The slip is drawn first, so that one which fits few scripts is as common as the others.
    slip = None if chance.random() < SHARE_SOUND else chance.choice(list(SLIPS))
    frequencies = [each.frequency for each in ESTIMATORS.values()]
    for attempt in range(_ATTEMPTS):
        drawn = chance.sample(list(STEPS), chance.randint(0, MOST_STEPS))
        recipe = Recipe(
            seed=f"{seed} {number} {attempt}",
            library=chance.choice(get_args(Library)),
            steps=tuple(name for name in STEPS if name in drawn),
            estimator=chance.choices(list(ESTIMATORS), frequencies)[0],
            slip=slip,
        )
        with suppress(DoesNotApply):
            return Case(recipe)
    raise LookupError(f"the slip {slip} applies to no script")


def matching_cases(
    seed: int, *, only: Collection[str] = (), without: Collection[str] = ()
) -> Iterator[tuple[int, Case]]:
    """The cases that can run here and have every piece of `only` and none of `without`, with their numbers."""
    has_matched = False
    for number in itertools.count():
        case = numbered_case(seed, number)
        pieces = set(case.pieces)
        if pieces.issuperset(only) and pieces.isdisjoint(without) and case.can_run:
            has_matched = True
            yield number, case
        elif number > _ATTEMPTS and not has_matched:
            return
