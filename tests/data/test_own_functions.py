"""What the script's own functions do to each row is priced as it really runs, and traced to the columns they read."""

import pytest
from support.pricing import assert_priced
from support.trial import Trial, errors_of, trial_table

FIT = '\nfitted = smf.ols("y ~ x + a + c", df).fit()'
# `b` is not needed, so whatever is made of it passes.
PRICED = {
    "by name": "df['c'] = df.b.apply('exp')",
    "a method by name": "df['c'] = df.b.apply('round', args=(1,))",
    "early returns": """
def band(value, low=-1):
    "A docstring."
    if value < low:
        return "low"
    elif low <= value < 0.5:
        return "middle"
    return "high"
df['c'] = df.b.apply(band, low=-0.5)""",
    "a score": """
def score(row):
    total = 0
    for name in ["b", "w"]:
        if row[name] > 1 and not row.g == 3:
            total += 1
    return total + (row.b > 0) + (row.w > 2)
df['c'] = df.apply(score, axis=1)""",
    "a table of bins": """
BINS = {"s": (-9, 0), "m": (0, 1)}
def size(v):
    for label, (low, high) in BINS.items():
        if low <= v < high:
            return label
df['c'] = df.b.map(size)""",
    "text": """
def number(text):
    try:
        text = text.strip().replace("$", "")
        return float(text)
    except (ValueError, AttributeError):
        return np.nan
df['c'] = df.b.apply(lambda v: f" ${v:.2f}" if v > -1 else "n/a" if v > -1.5 else None).apply(number)""",
    "gaps are true": "df['c'] = df.b.where(df.b > 0).apply(lambda v: 1 if v else 0) + df.b",
    "gaps are skipped": "df['c'] = df.b.where(df.b > -1).map(lambda v: max(0, v), na_action='ignore')",
    "words beside gaps": "df['c'] = df.b.apply(lambda v: np.nan if v > 1 else 'up' if v > 0 else 'down')",
    "a statistic": "df['c'] = df.b.apply(lambda v: abs(v - df.b.mean()))",
    "a summary of one value": "df['c'] = df.b.apply(lambda v: v * v - np.mean(v) * v + v)",
    "a lookup": "df['c'] = df.w.apply(lambda v: {1: 5, 2: 7}.get(v, 0) if v in (1, 2, 3) else -1)",
    "a row of floats": "df['c'] = df.apply(lambda row: len(str(row['w'])) * row.b, axis=1) + df.w",
    "a pattern": "import re\ndf['c'] = df.g.apply(lambda v: int(re.search(r'(\\d)x', str(v) + 'x').group(1)))",
    "a helper": "half = lambda v: v / 2\ndf['c'] = df.apply(lambda r, k: half(r[f'{k}']) ** 2, axis=1, args=('b',))",
    "vectorize": "df['c'] = np.vectorize(lambda v, k: 0 if v < k else v)(df.b, 0.5)",
    "comprehension": "df['c'] = [1 if v > 0 else 0 for v in df.b]",
    "zip": "df = df.sort_values('b')\ndf['c'] = [min(v, k) for v, k in zip(df.b, df['w'].values)]",
    "iterrows": "df['c'] = [row['b'] * row['w'] for _, row in df.iterrows()]",
    "itertuples": "df['c'] = [row.b // row.w for row in df.itertuples()]",
    "keywords": "df['c'] = df.b.apply(lambda v: np.clip(round(v, ndigits=1), a_min=-1, a_max=1))",
    "dates": "df['c'] = df.w.apply(lambda v: pd.to_datetime(f'{v}/1/2020', dayfirst=True).dayofweek)",
    "groups": "df['c'] = df.groupby('g').b.transform(lambda s: (s - s.mean()) / s.std() * df.b.max())",
    "some groups": "df['c'] = df.b.groupby(df.g.where(df.g > 0)).transform(lambda s: s.max() - s.min())",
    "filled by group": "df['c'] = df.b.where(df.b < 1)\ndf['c'] = df.groupby('g').c.transform(lambda s: s.fillna(s.median()))",
    "saved and loaded": "df['c'] = df.w.astype(str)\ndf.to_csv('saved.csv')\ndf = pd.read_csv('saved.csv', index_col=0)",
    "a loop that appends": """
bands, doubles = [], []
for v, k in zip(df.b, df.w):
    twice = 2 * k
    doubles.append(twice)
    if v > 0:
        bands.append(1)
    elif v <= 0:
        bands.append(v)
df['c'] = np.array(bands) * doubles""",
    "a loop that writes cells": """
df = df.sort_values('b', ascending=False)
for i, row in df.iterrows():
    if row['b'] > -1:
        df.loc[i, 'c'] = row.b
    if df.w[i] > 2:
        df.at[i, 'c'] = df.loc[i, 'c'] * 2""",
    "a loop over positions": "df['c'] = df.b\nfor i in range(len(df)):\n    if df['w'].iloc[i] > 2:\n        df.loc[i, 'c'] = 0",
    "map": "df['c'] = list(map(lambda v: max(v, 0), df.b))",
    "across a row": "df['c'] = df.apply(lambda r: r[['b', 'w']].max() + r.get('t', 0) + r.get('none', 1), axis=1)",
    "a whole row": "df['c'] = df[['b', 'w']].apply(np.mean, axis=1) * df[['b', 'w']].apply('min', axis=1)",
    "large groups": "df['c'] = df.b\ndf = df[df.b > 0].groupby('g').filter(lambda rows: len(rows) > 5)",
    "a mask": "df['c'] = df.b\ndf = df[df.w.apply(lambda v: any(k == v for k in [1, 4]))]",
}


@pytest.mark.parametrize("name", PRICED)
def test_a_function_is_priced(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert assert_priced(Trial(tmp_path), PRICED[name] + FIT).verdict == "valid"


@pytest.mark.parametrize(
    ("body", "column", "errors"),
    [
        ("if r.a > 2: return 2\n    return r.a", "a", []),
        ("if pd.isna(r.a): return None\n    return float(str(r.a).strip())", "a", []),
        ("if r.a > 0: return 1\n    return 0", "a", ["coarsened"]),
        ("return str(r.a)[0] == '-'", "a", ["coarsened"]),
        ("if r.m > 0: return r.b\n    return 0", "b", ["mediator"]),
        ("if r.b is None: return r.m\n    return r.b", "b", ["mediator"]),
        ("v = None if r.m > 0 else r.b\n    return 0 if v is None else v", "b", ["mediator"]),
        ("try: return 1 / int(r.m)\n    except ZeroDivisionError: return r.b", "b", ["mediator"]),
        ("if r.y > 3: return r.b", "b", ["selection"]),
        ("if r.y > 999: return None\n    return r.b", "b", []),
    ],
)
def test_a_function_is_judged_by_what_it_reads(tmp_path, body, column, errors):
    code = f"def f(r):\n    {body}\ndf['c'] = df.apply(f, axis=1)\n"
    code += f"fitted = smf.ols('y ~ x + c{' + a' * (column != 'a')}', df).fit()"
    assert [code for code in errors_of(assert_priced(Trial(tmp_path), code)) if code != "collider"] == errors


@pytest.mark.parametrize(
    ("terms", "errors"),
    [
        ("bent(a, 0.5)", []),
        ("x * bent(a, 0.5)", []),
        ("bent(a, 0.5)[:, 1]", ["coarsened"]),
        ("a + bent(m, 1)", ["mediator"]),
    ],
)
def test_a_function_in_a_formula_may_give_several_columns(tmp_path, terms, errors):
    code = f"""
    def bent(values, knot):
        return np.column_stack([np.minimum(values, knot), np.maximum(values - knot, 0)])
    fitted = smf.ols("y ~ x + {terms}", df).fit()"""
    assert errors_of(assert_priced(Trial(tmp_path), code)) == errors


@pytest.mark.parametrize(
    "blanked",
    ["df.apply(lambda r: None if r.m > 0 else r.b, axis=1)", "np.where(df.m > 0, np.nan, df.b)", "df.b.mask(df.m > 0)"],
)
def test_a_gap_that_is_filled_later_tells_of_its_condition(tmp_path, blanked):
    code = f"df['c'] = {blanked}\ndf['c'] = df.c.fillna(0){FIT}"
    assert "mediator" in errors_of(Trial(tmp_path).model(code))


def test_the_recommended_model_has_the_rows_that_the_function_blanked(tmp_path):
    code = (
        "def f(y):\n    if y < 3:\n        return np.nan\n    return y\ndf['y'] = df.y.apply(f)\ndf['c'] = df.b" + FIT
    )
    model = assert_priced(Trial(tmp_path), code)
    assert errors_of(model) == ["selection"] and model.fit.recommended.n == len(trial_table())


@pytest.mark.parametrize(
    "code",
    [
        "np.random.seed(0)\ndf['c'] = df.b.apply(lambda v: v + np.random.normal())",
        "np.random.seed(0)\ndf.b.apply(lambda v: v + np.random.normal())\ndf['c'] = np.random.normal(size=240)",
        "c, last = [], 0\nfor v in df.b:\n    c.append(v - last)\n    last = v\ndf['c'] = c",
        "c = []\nfor v in df.b:\n    c.append(v + len(c))\ndf['c'] = c",
        "c = []\nfor v in df.b[:120]:\n    c.append(v)\n    c.append(-v)\ndf['c'] = c",
        "df, c = df.sort_values('b'), []\nfor i in range(len(df)):\n    c.append(df.b[i])\ndf['c'] = c",
        "n = 0\ndef count():\n    global n\n    n += 1\n    return n\ndf['c'] = df.b.apply(lambda v: v * count())",
        "numbers = iter(range(240))\ndf['c'] = df.b.apply(lambda v: v * next(numbers))",
        "c = [v for v in df.b]\nc.reverse()\ndf['c'] = c",
        "import re\nLONG = 'a' * 4000\ndf['c'] = df.w.apply(lambda v: bool(re.search('a*a*a*a*b', LONG + str(v))))",
        "left = list(range(240))\ndf['c'] = df.b.apply(lambda v: v * left.pop())",
        "df['c'] = df.w.apply(lambda v: len('x' * v ** 30))",
        "df['c'] = df.w.apply(lambda v: (v + 9) ** 10 ** 9)",
        "df['c'] = df.w.apply(lambda v: len(v.__class__.__name__))",
    ],
)
def test_a_function_that_does_more_than_compute_gets_no_numbers(tmp_path, code):
    assert Trial(tmp_path).model(code + FIT).fit is None
