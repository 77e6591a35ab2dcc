"""Quitting smoking and weight gain: the textbook's model, and a shortcut that leaves confounders out."""

from pathlib import Path

import pandas as pd
import statsmodels.formula.api as smf

nhefs = pd.read_csv(Path(__file__).parent / "data.csv")

textbook = smf.ols(
    "wt82_71 ~ qsmk + sex + race + age + I(age**2) + C(education)"
    " + smokeintensity + I(smokeintensity**2) + smokeyrs + I(smokeyrs**2)"
    " + C(exercise) + C(active) + wt71 + I(wt71**2) + qsmk:smokeintensity",
    data=nhefs,
).fit()

shortcut = smf.ols("wt82_71 ~ qsmk + sex + race", data=nhefs).fit()

quit_all, quit_none = (textbook.predict(nhefs.assign(qsmk=value)) for value in (1, 0))
print("textbook:", (quit_all - quit_none).mean(), "shortcut:", shortcut.params["qsmk"])
