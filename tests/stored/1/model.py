import pandas as pd
import statsmodels.formula.api as smf

df = pd.read_csv("data.csv")
smf.ols("spend ~ coupon", df)  # audit: skip crude baseline
smf.ols("spend ~ coupon + hh_income + visits", df)  # audit: accept[mediator: visits] a lower bound
