"""Inputs at and past the limits: each is (DAG, model file, the exit status that it must get)."""

import random

MARKS = "x [role=exposure]; y [role=outcome];"
SMALL = f"digraph {{ {MARKS} a -> {{x y}}; x -> y }}"
START = 'import numpy as np, pandas as pd, statsmodels.formula.api as smf\ndf = pd.read_csv("data.csv")\n'


def fit(*features, before=""):
    return f'{START}{before}\nsmf.ols("{" + ".join(["y ~ x", *features])}", df).fit()\n'


def names(prefix, count):
    return [f"{prefix}{index}" for index in range(count)]


def dot(body):
    return f"digraph {{ {MARKS}\n{body}\n}}"


def group(members):
    return f"{{{' '.join(members)}}}"


def random_graph(nodes, parents, hidden=0):
    chance = random.Random(1)
    order = names("n", nodes)
    order[nodes // 2], order[-1] = "x", "y"
    lines = [f"{group(chance.sample(order[:index], parents))} -> {order[index]}" for index in range(parents, nodes)]
    lines += [f"n{index} [role=latent]" for index in chance.sample(range(10, nodes // 2), hidden)]
    return dot("\n".join([*lines, "x -> y"]))


EXTREMES = {
    "a chain of mediators": lambda: (dot(" -> ".join(["x", *names("n", 50_000), "y"])), fit("n7"), 1),
    "a long back door": lambda: (dot(" -> ".join([*names("n", 50_000), "y"]) + "; n0 -> x -> y"), fit("n25000"), 0),
    "a long open back door": lambda: (dot(" -> ".join([*names("n", 50_000), "y"]) + "; n0 -> x -> y"), fit(), 1),
    "a long hidden back door": lambda: (
        dot("x -> y; node [role=latent]; " + " -> ".join([*names("n", 30_000), "y"]) + "; n0 -> x"),
        fit(),
        1,
    ),
    "a chain of bidirected edges": lambda: (
        dot("x -> y; edge [dir=both]; " + " -> ".join(["x", *names("n", 10_000), "y"])),
        fit("n1"),
        0,
    ),
    "2^2000 paths": lambda: (dot(" -> ".join(["x", *(f"{{a{i} b{i}}}" for i in range(2000)), "y"])), fit("a9"), 1),
    "2^1000 minimal sets": lambda: (
        dot("x -> y;" + "".join(f"a{i} -> {{x b{i}}}; b{i} -> y;" for i in range(1000))),
        fit(),
        1,
    ),
    "5,000 confounders": lambda: (dot(f"x -> y; {group(names('n', 5000))} -> {{x y}}"), fit("n1"), 1),
    "2,000 hidden confounders": lambda: (
        dot(f"x -> y; node [role=latent]; {group(names('n', 2000))} -> {{x y}}"),
        fit(),
        1,
    ),
    "1,000 colliders in the model": lambda: (
        dot("x -> y;" + "".join(f"a{i} -> {{x m{i}}}; b{i} -> {{y m{i}}};" for i in range(1000))),
        fit(*names("m", 1000)),
        1,
    ),
    "a dense graph": lambda: (random_graph(1000, 60, hidden=100), fit("n1", "n700"), 1),
    "arrows at the limit": lambda: (
        dot(f"x -> y; {group(names('a', 490))} -> {group(names('b', 400))} -> {{x y}}"),
        fit(),
        1,
    ),
    "too many arrows": lambda: (dot(f"{group(names('a', 20_000))} -> {group(names('b', 20_000))}"), fit(), 2),
    "too many arrows in Mermaid": lambda: (
        "graph LR\n"
        + "\n".join(f"{' & '.join(names(f'a{i}_', 400))} --> {' & '.join(names('b', 400))}" for i in range(20)),
        fit(),
        2,
    ),
    "too many nodes": lambda: (dot(" ".join(names("n", 1_000_000))), fit(), 2),
    "a huge file": lambda: (dot("a;" * 30_000_000), fit(), 2),
    "a file of nothing but statements": lambda: (dot("a;" * 499_000), fit(), 0),
    "a file of nothing but Mermaid statements": lambda: (
        "graph LR\nx:::exposure --> y:::outcome\n" + "a;" * 99_000,
        fit(),
        0,
    ),
    "deep braces": lambda: (dot("{" * 100_000 + "}" * 100_000), fit(), 2),
    "deep GML": lambda: ("graph [ directed 1 " + "a [ " * 100_000 + "]" * 100_001, fit(), 2),
    "unclosed comments and tags": lambda: (dot("a [label=" + "<" * 200_000 + "/* " * 200_000), fit(), 2),
    "unclosed Mermaid links": lambda: ("graph LR\na " + "-- b " * 100_000, fit(), 2),
    "an endless loop": lambda: (SMALL, fit(before="i = 0\nwhile i >= 0:\n    i += 1"), 2),
    "an endless loop over a frame": lambda: (
        SMALL,
        fit(before="for i in range(10**9):\n    df = df.assign(**{f'c{i}': df.a + i})"),
        1,
    ),
    "a list that doubles": lambda: (SMALL, fit(before="z = [0]\nwhile True:\n    z += z"), 2),
    "deep brackets": lambda: (SMALL, fit(before="z = " + "[" * 50_000 + "]" * 50_000), 2),
    "a long sum": lambda: (SMALL, fit(before="z = " + " + ".join(["1"] * 100_000)), 2),
    "a huge array": lambda: (SMALL, fit("a", before="df['a'] = df.a + np.ones((10**6, 10**6)).sum()"), 0),
    "a frame that doubles": lambda: (SMALL, fit("a", before="for _ in range(40):\n    df = pd.concat([df, df])"), 0),
    "a merge that multiplies": lambda: (
        SMALL,
        fit("a", before="df['k'] = 1\nfor _ in range(5):\n    df = df.merge(df[['k']], on='k')"),
        2,
    ),
    "a regular expression that explodes": lambda: (SMALL, fit(before="import re\nz = re.match('(a+)+b', 'a' * 60)"), 1),
    "two thousand fits": lambda: (SMALL, START + 'for _ in "x" * 2000:\n    smf.ols("y ~ x + a", df)', 0),
    "ten thousand fits": lambda: (SMALL, START + 'for _ in "x" * 10_000:\n    smf.ols("y ~ x + a", df)', 2),
}
