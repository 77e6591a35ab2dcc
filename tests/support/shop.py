"""A shop's customers, with known effects of a coupon and of a price, and scripts that study them."""

import textwrap

import numpy as np
import pandas as pd

import auditor

HEADER = """\
import numpy as np, pandas as pd, statsmodels.api as sm, statsmodels.formula.api as smf
df = pd.read_csv("shop.csv")
"""
DAG = """digraph {
  spend [unit="dollars"]
  age -> {coupon price plan churned spend visits}
  {coupon price plan} -> {churned spend visits}
  {region months} -> visits  region -> spend
  coupon -> opened  noise
}"""


def customers(rows=4000, seed=0):
    """A coupon lowers the chance of churn by 0.2, and a unit of price raises it by 0.02.

    They multiply the spend by exp(0.25) and by exp(-0.05). A coupon multiplies the rate of visits by 1.5.
    """
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"age": random.uniform(20, 70, rows), "months": random.integers(1, 13, rows)})
    older = (table.age - 45) / 25
    table["region"] = random.choice(["east", "north", "west"], rows)
    table["coupon"] = (older + random.logistic(size=rows) > 0).astype(int)
    table["price"] = 12 + older + random.uniform(-4, 4, rows)
    table["plan"] = pd.cut(older + random.normal(size=rows), [-9, -0.5, 0.5, 9], labels=["basic", "plus", "top"])
    table["opened"] = (table.coupon + random.normal(size=rows) > 0.5).astype(int)
    table["noise"] = random.normal(size=rows)
    # Systematic sampling: independent draws would need far more rows to show so small an effect.
    expected = chance_of_churn(table.sort_values(["coupon", "price"])).cumsum()
    table["churned"] = (expected // 1).diff().fillna(0).astype(int)
    table["spend"] = typical_spend(table) * np.exp(random.normal(0, 0.2, rows))
    table["visits"] = random.poisson(table.months * 0.4 * 1.5**table.coupon * np.exp(0.3 * older))
    return table


def chance_of_churn(table):
    return 0.5 - 0.2 * table.coupon + 0.02 * (table.price - 12) + 0.004 * (table.age - 45)


def typical_spend(table):
    plan = table.plan.map({"basic": 0, "plus": 0.1, "top": 0.3}).astype(float)
    return 25 * np.exp(0.25 * table.coupon - 0.05 * (table.price - 12) + 0.005 * (table.age - 45) + plan)


class Shop:
    def __init__(self, folder, table=None):
        self.path, self.table = folder / "model.py", customers() if table is None else table
        self.table.to_csv(folder / "shop.csv", index=False)

    def audit(self, code, exposure="coupon", outcome="spend", dag=DAG, **options):
        self.path.write_text(HEADER + textwrap.dedent(code), encoding="utf-8")
        return auditor.audit(self.path, dag=dag, exposure=exposure, outcome=outcome, **options)
