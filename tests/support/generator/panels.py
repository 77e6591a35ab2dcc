"""Panels: their simulation, their estimators and their slips."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from support.generator.draft import Draft, Part, Tables, Term, require
from support.generator.estimators import estimator
from support.generator.libraries import formula
from support.generator.simulation import ROWS, Signal, Simulation, Variable
from support.generator.slips import SLIPS

UNIT, TIME = "firm", "year"
PERIODS = 10
EFFECTS = Part[list[str]]("the keys whose effects a panel's fit has")
LAG = Part[str]("the expression for the lagged outcome")
ADOPTION = Part[bool]("whether units adopt at several dates")

_UNITS, _PERIODS = np.divmod(np.arange(ROWS), PERIODS)
_FIRST_YEAR = 2010
_EVENT_TIME = "since_start"
_CARRY_OVER = 0.7

Kind = Literal["switching", "one_date", "staggered", "dynamic"]


@dataclass(frozen=True)
class PanelSimulation(Simulation):
    """The same variables for each unit and period, with a hidden trait of each. If dynamic, the past takes its place."""

    kind: Kind = "switching"
    marks: str = ""
    earlier: Signal | None = None
    """Each row's last outcome, while a dynamic panel is being drawn."""

    def dot(self) -> str:
        x, y = (self.having(role)[0].name for role in ("exposure", "outcome"))
        lines = [f"{UNIT} [role=unit]", f"{TIME} [role=time]", f"climate [role=latent, constant_within={TIME}]"]
        if self.kind == "dynamic":
            lines += [f"{y}_lag [lag_of={y}]", f"{{{y}_lag climate}} -> {{{x} {y}}}"]
        else:
            lines += [f"culture [role=latent, constant_within={UNIT}]", f"{{culture climate}} -> {{{x} {y}}}"]
        lines += [f"{x} [{self.marks}]"] if self.marks else []
        return super().dot().removesuffix("}\n") + "".join(f"  {line}\n" for line in lines) + "}\n"

    def table(self) -> pd.DataFrame:
        keys = {UNIT: _UNITS, TIME: _PERIODS + _FIRST_YEAR}
        if self.kind != "dynamic":
            starts = self.starts()
            since = {_EVENT_TIME: np.where(starts < PERIODS, _PERIODS - starts, -1)} if self.marks else {}
            return super().table().assign(**keys, **since)
        # The draws repeat, so each pass settles one more period.
        outcome, earlier = self.having("outcome")[0], np.zeros(ROWS)
        for _ in range(PERIODS):
            table = Simulation.table(replace(self, earlier=earlier))
            earlier = np.where(_PERIODS > 0, np.roll(table[outcome.name] - outcome.mean, 1), 0)
        return table.assign(**keys)

    def _traits(self) -> tuple[Signal, Signal]:
        """Each row's unit's, and its period's. The periods' rises, though not along a line."""
        of_units = np.random.default_rng([self.seed, 1]).uniform(-1.7, 1.7, ROWS // PERIODS)
        return of_units[_UNITS], np.array([-1.2, -0.4, -1.4, -0.9, 1.2, 1.4, 0.3, 1.1, 0, -0.1])[_PERIODS]

    def starts(self) -> Signal:
        """The units with the higher traits adopt, and the higher the sooner."""
        of_units, _ = self._traits()
        if self.kind == "staggered":
            return np.select([of_units > 0.7, of_units > -0.3, of_units > -1.3], [2, 4, 7], PERIODS)
        return np.where(of_units > 0, 4, PERIODS)

    def drawn(self, variable: Variable, inherited: Signal, draw: np.random.Generator) -> tuple[Signal, object]:
        of_units, of_periods = self._traits()
        past = of_units if self.earlier is None else self.earlier / 4
        if variable.role == "exposure" and self.kind in ("one_date", "staggered"):
            is_exposed = (self.starts() <= _PERIODS).astype(int)
            return is_exposed - 0.5, is_exposed
        if variable.role == "exposure":
            inherited = inherited + 0.6 * (of_periods + past * (1 if self.earlier is None else -np.sign(self.effect)))
        if variable.role == "outcome":
            inherited = inherited + 4 * (of_periods + past * (1 if self.earlier is None else _CARRY_OVER))
        return super().drawn(variable, inherited, draw)


def _as_panel(draft: Draft, kind: Kind, marks: str = "") -> None:
    require(draft.library == "formula" and draft.table_format != "db")
    simulation = draft.simulation
    draft.simulation = PanelSimulation(simulation.variables, simulation.effect, simulation.seed, kind=kind, marks=marks)


def _fit(draft: Draft, terms: list[Term], keys: list[str]) -> str:
    """Write the fit in one of three libraries, and return the code for its coefficients."""
    text, keys = formula(draft.y, terms), draft.part(EFFECTS, keys)
    library = draft.variant(by_pyfixest="pyfixest", by_dummies="statsmodels", by_linearmodels="linearmodels")
    if library == "pyfixest":
        draft.write(f'model = pf.feols("{text} | {" + ".join(keys)}", df, vcov={{"CRV1": "{UNIT}"}})')
        return "model.coef()"
    if library == "statsmodels":
        draft.write(f'model = smf.ols("{text} + {" + ".join(f"C({key})" for key in keys)}", df).fit()')
        return "model.params"
    effects = " + ".join({UNIT: "EntityEffects", TIME: "TimeEffects"}[key] for key in keys)
    draft.write(f"""
        from linearmodels import PanelOLS
        panel = df.set_index(["{UNIT}", "{TIME}"])
        model = PanelOLS.from_formula("{text} + 1 + {effects}", panel).fit(cov_type="clustered", cluster_entity=True)
    """)
    return "model.params"


def _terms(draft: Draft, *more: Term) -> list[Term]:
    return [Term(draft.x), *more, *draft.controls]


@estimator(frequency=1.5)
def two_way_effects(draft: Draft) -> str:
    """Unit and period effects, for an exposure that comes and goes."""
    _as_panel(draft, "switching")
    return f'{_fit(draft, _terms(draft), [UNIT, TIME])}["{draft.x}"]'


@estimator(binary=True, frequency=1.5)
def difference_in_differences(draft: Draft) -> str:
    """The same, for an exposure that stays on once begun."""
    is_staggered = draft.part(ADOPTION, draft.pick(False, True))
    _as_panel(draft, "staggered" if is_staggered else "one_date")
    return f'{_fit(draft, _terms(draft), [UNIT, TIME])}["{draft.x}"]'


@estimator(binary=True, frequency=1.5)
def event_study(draft: Draft) -> str:
    """A coefficient for each period since adoption."""
    _as_panel(draft, "one_date", f'event_time="{_EVENT_TIME}"')
    text = formula(draft.y, [Term(f"i({_EVENT_TIME}, ref=-1)"), *draft.controls])
    draft.write(f'model = pf.feols("{text} | {" + ".join(draft.part(EFFECTS, [UNIT, TIME]))}", df)')
    # After the leads of -4, -3 and -2.
    draft.write('print("coefficient:", model.coef().iloc[3])')
    return "model.coef().iloc[3:9].mean()"


@estimator(frequency=4)
def lagged_outcome(draft: Draft) -> str:
    """Last period's outcome is a confounder, and there are no unit effects."""
    # After a step that drops rows, the row before is not always of the period before.
    require(not draft.blocks)
    _as_panel(draft, "dynamic")
    lag = draft.part(LAG, f'df.groupby("{UNIT}")["{draft.y}"].shift({draft.pick("", "1")})')
    draft.write(f"""
        df = df.sort_values(["{UNIT}", "{TIME}"])
        df["{draft.y}_lag"] = {lag}
        df = df.dropna(subset=["{draft.y}_lag"])
    """)
    return f'{_fit(draft, _terms(draft, Term(f"{draft.y}_lag")), [TIME])}["{draft.x}"]'


def _add_to_outcome(draft: Draft, change: Signal) -> None:
    def edit(tables: Tables) -> None:
        people = tables["people"]
        people[draft.y] += change[people[UNIT] * PERIODS + people[TIME] - _FIRST_YEAR]

    draft.table_edits.append(edit)


@SLIPS.add
def one_set_of_effects(draft: Draft) -> None:
    """The unit or the period effects are left out."""
    missing = draft.pick(UNIT, TIME)

    def without(keys: list[str]) -> list[str]:
        require(len(keys) == 2)
        return [key for key in keys if key != missing]

    draft.rewrite(EFFECTS, without)


@SLIPS.add
def lag_from_the_future(draft: Draft) -> None:
    """The outcome is shifted the wrong way."""
    draft.rewrite(LAG, lambda lag: f"{lag.rpartition('(')[0]}(-1)")


@SLIPS.add
def lag_in_reverse_order(draft: Draft) -> None:
    """The rows are sorted from the last period to the first."""
    draft.rewrite(LAG, lambda lag: lag.replace("df.", f'df.sort_values("{TIME}", ascending=False).', 1))


@SLIPS.add
def trends_differ(draft: Draft) -> None:
    """The controls are right, and the units that adopt have steeper trends."""

    def with_trends(_: bool) -> bool:
        _add_to_outcome(draft, _PERIODS * (_starts_of(draft, "one_date") < PERIODS) * draft.simulation.effect / 3)
        return False

    draft.rewrite(ADOPTION, with_trends)


@SLIPS.add
def effects_fade_in(draft: Draft) -> None:
    """The controls are right, adoption is staggered, and the effect grows about its mean on the exposed rows."""

    def with_growth(_: bool) -> bool:
        ages = _PERIODS - _starts_of(draft, "staggered")
        _add_to_outcome(draft, (ages >= 0) * (ages - ages[ages >= 0].mean()) * draft.simulation.effect / 3)
        return True

    draft.rewrite(ADOPTION, with_growth)


def _starts_of(draft: Draft, kind: Kind) -> Signal:
    simulation = draft.simulation
    return PanelSimulation(simulation.variables, simulation.effect, simulation.seed, kind=kind).starts()
