"""Panels with a known effect, for the tests of that design."""

import textwrap

import numpy as np
import pandas as pd

import auditor

KEYS = """
  x [role=exposure]  y [role=outcome]  store [role=unit]  year [role=time]
  place [role=latent, constant_within=store]  mood [role=latent, constant_within=year]
"""
DAG = f"digraph {{ {KEYS} {{place mood w}} -> {{x y}}  x -> m -> y  x -> y }}"
HEADER = """import numpy as np, pandas as pd, pyfixest as pf, statsmodels.formula.api as smf
from linearmodels import PanelOLS
df = pd.read_csv("panel.csv")
"""
EFFECT = 2


def panel_table(seed=0, *, units=60, periods=8, starts=(4,), growth=0.0, trend=0.0, never=0.4):
    """`x` begins at one of `starts` and stays on. Its effect is `EFFECT`, plus `growth` for each period since."""
    random = np.random.default_rng(seed)
    store, year = np.divmod(np.arange(units * periods), periods)
    place = random.normal(size=units)
    adopts = place + random.normal(size=units) > np.quantile(place, never) * 1.4 if never else np.ones(units, bool)
    start = np.where(adopts, random.choice(starts, units), 99)[store]
    x = (year >= start).astype(int)
    # Each unit's noise carries over, as it does in real panels.
    noise = random.normal(size=(units, periods))
    for period in range(1, periods):
        noise[:, period] += 0.5 * noise[:, period - 1]
    w, m = random.normal(size=len(x)) + 0.5 * adopts[store] * (year >= 4), x + random.normal(size=len(x)) / 4
    untreated = 2 * place[store] + 2 * np.sin(year) + year / 2 + w + trend * year * adopts[store] + noise.ravel()
    effect = EFFECT + growth * (year - start)
    columns = {"store": store, "year": year + 2000, "x": x, "w": w, "m": m, "y": untreated + (effect - 1) * x + m}
    return pd.DataFrame(columns | {"since": np.where(adopts[store], year - start, -1), "true_effect": effect * x})


def audit_panel(folder, code, dag=DAG, table=None, **options):
    """The audit of a script that starts with the table as `df`. With `table=False` the file is missing."""
    if table is not False:
        (panel_table() if table is None else table).to_csv(folder / "panel.csv", index=False)
    (folder / "model.py").write_text(HEADER + textwrap.dedent(code), encoding="utf-8")
    return auditor.audit(folder / "model.py", dag=dag, **options)


def codes(model, *severities):
    """Those of its findings with these severities: by default, of its errors and warnings."""
    return sorted({each.code for each in model.findings if each.severity in (severities or ("error", "warning"))})
