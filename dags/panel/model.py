"""Castle doctrine laws and homicide. This model compares each state with itself, and forgets the years."""

from pathlib import Path

import pandas as pd
import statsmodels.formula.api as smf

states = pd.read_csv(Path(__file__).parent / "data.csv")

model = smf.ols("l_homicide ~ post + poverty + unemployrt + C(sid)", states)
fit = model.fit(cov_type="cluster", cov_kwds={"groups": states["sid"]})
print(fit.params["post"], fit.bse["post"])
