"""Z predicts both X and Y, so it went into the model."""

from pathlib import Path

import pandas as pd
from sklearn.linear_model import LinearRegression

FEATURES = ["X", "Z"]

df = pd.read_csv(Path(__file__).parent / "data.csv")
model = LinearRegression().fit(df[FEATURES], df["Y"])
print(dict(zip(FEATURES, model.coef_, strict=True)))
