"""The one confounder is adjusted for, but only the students who reported a score are fitted."""

from pathlib import Path

import pandas as pd
import statsmodels.formula.api as smf

students = pd.read_csv(Path(__file__).parent / "data.csv")
print(smf.ols("score ~ course + prior", data=students).fit().summary())
