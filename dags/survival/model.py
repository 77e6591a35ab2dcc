"""Quitting smoking and death within ten years. Those who quit were older, and this model does not know."""

from pathlib import Path

import pandas as pd
import statsmodels.formula.api as smf

people = pd.read_csv(Path(__file__).parent / "data.csv")

cox = smf.phreg("months ~ qsmk + sex + race + smokeintensity + wt71", people, status=people["death"]).fit()
print(cox.summary())
