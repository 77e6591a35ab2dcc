"""A simulated table with a confounder, an instrument, a mediator and a collider."""

import numpy as np
import pandas as pd

DAG = """digraph { x [role=exposure]; y [role=outcome]
  {a g} -> {x y}; b -> y; z -> x -> m -> y; x -> y; {x y} -> c }"""


def table(rows=900, seed=0, exposure="binary", outcome="number", levels=4):
    random = np.random.default_rng(seed)
    df = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "z"])
    level = random.integers(0, levels, rows)
    df["g"], df["site"], df["w"] = (
        [f"g{each}" for each in level],
        random.integers(0, 40, rows),
        random.uniform(1, 3, rows),
    )
    push = 0.6 * df.a + 0.3 * (level % 3) + 0.5 * df.z + random.logistic(size=rows)
    df["x"] = {"binary": (push > 0) * 1, "number": np.exp(push / 4), "levels": np.digitize(push, [-1, 1])}[exposure]
    df["m"] = df.x + random.normal(size=rows)
    signal = 0.4 * df.x + 0.3 * df.m + 0.5 * df.a + 0.3 * df.b + 0.2 * (level % 2) + 0.2 * df.x * df.a
    df["y"] = {
        "number": signal + random.normal(size=rows) * (1 + abs(df.a)),
        "binary": (signal + random.logistic(size=rows) > 0.5) * 1,
        "count": random.poisson(np.exp(signal / 3)),
    }[outcome]
    df["c"] = df.x + df.y + random.normal(size=rows)
    return df
