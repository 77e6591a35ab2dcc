"""Bootstraps, simulations, folds and recursion, held against really running them."""

import pytest
from pytest import approx
from support.trial import Trial, outcome_of

from auditor.judge.replicates import ON_ALL_ROWS

FIT = 'smf.ols("y ~ x + a", {}).fit().params["x"]'
WHOLE = f"effect = {FIT.format('df')}\n"
RESAMPLES = {
    "sample": "df.sample(frac=1, replace=True)",
    "seeded sample": "df.sample(len(df), replace=True, random_state=i)",
    "positions": "df.iloc[np.random.randint(0, len(df), len(df))]",
    "a generator": "df.iloc[np.random.default_rng(i).choice(len(df), size=len(df))]",
    "labels": "df.loc[np.random.choice(df.index, len(df))]",
    "scikit-learn": "resample(df, random_state=i)",
}
LEARNERS = """from sklearn.linear_model import LinearRegression as Line
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.utils import resample
"""


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.mark.parametrize("rows", RESAMPLES.values(), ids=RESAMPLES)
@pytest.mark.parametrize("whole", ["", WHOLE], ids=["alone", "after a fit"])
def test_a_bootstrap_is_one_model_with_the_numbers_of_the_whole_table(trial, rows, whole):
    model = trial.model(f"{LEARNERS}{whole}draws = [{FIT.format(rows)} for i in range(5000)]")
    assert model.verdict == "valid"
    assert model.fit.as_written.coefficient == approx(trial.execute(WHOLE)["effect"])
    assert (ON_ALL_ROWS in model.assumptions) == (not whole)


def test_a_while_loop_of_resamples(trial):
    loop = f"i = 0\nwhile i < 5000:\n    i += 1\n    {FIT.format(RESAMPLES['sample'])}"
    assert trial.model(WHOLE + loop).verdict == "valid"


OTHER_MODELS = {
    "other terms": 'smf.ols("y ~ x + a + m", rows)',
    "a filter": 'smf.ols("y ~ x + a", rows[rows.y > 2])',
    "no intercept": 'smf.ols("y ~ x + a - 1", rows)',
    "other terms in a late turn": 'smf.ols("y ~ x + a" + (" + m" if i == 700 else ""), rows)',
    "an outcome that is not resampled": 'sm.OLS(df.y.values, sm.add_constant(rows[["x", "a"]]).values)',
}


@pytest.mark.parametrize("fit", OTHER_MODELS.values(), ids=OTHER_MODELS)
def test_a_replicate_that_differs_is_not_passed_over(trial, fit):
    result = trial.audit(f"{WHOLE}for i in range(1000):\n    rows = {RESAMPLES['sample']}\n    {fit}.fit()", fit=False)
    assert result.models[0].passed and not result.passed


BY_PLACE = {
    "some numbers": ("df.iloc[np.random.randint(0, 100, 200)]", "invalid"),
    "some labels": ("df.reset_index(drop=True).loc[np.random.choice(100, 200)]", "invalid"),
    "one fold": ("df.iloc[list(KFold(3).split(df))[0][1]]", "unknown"),
    "all the numbers": ("df.iloc[np.random.randint(0, len(df), 200)]", "valid"),
    "all the labels": ("df.loc[np.random.choice(df.index, 200)]", "valid"),
}


@pytest.mark.parametrize(("rows", "verdict"), BY_PLACE.values(), ids=BY_PLACE)
def test_chance_selects_nothing_only_if_it_can_reach_every_sorted_row(trial, rows, verdict):
    assert trial.model(f'{LEARNERS}df = df.sort_values("y")\n{FIT.format(rows)}', fit=False).verdict == verdict


def test_folds_that_are_kept_in_a_list(trial):
    loop = f"folds = list(KFold(3).split(df))\nfor learn, _ in folds:\n    {FIT.format('df.iloc[learn]')}"
    assert trial.model(LEARNERS + WHOLE + loop, fit=False).verdict == "valid"


def test_a_loop_over_specifications_keeps_its_own_samples(trial):
    code = """effects = [
        smf.ols(formula, df.sample(100, replace=True, random_state=1)).fit().params["x"]
        for formula in ("y ~ x + a", "y ~ x + a + I(a ** 2)")
    ]"""
    written = [model.fit.as_written.coefficient for model in trial.audit(code).models]
    assert written == approx(trial.execute(code)["effects"])


def test_a_long_loop_that_makes_names_is_followed(trial):
    code = 'for i in range(300):\n    df[f"a{i}"] = df.a + np.random.normal(size=len(df)) * 0\n'
    assert trial.model(code + FIT.format("df").replace("+ a", "+ a + a299"), fit=False).features == ("a",)


CROSS_FITTED = """X, y, x = df[{terms}].values, df.y.values, df.x.values
of_y, of_x = np.zeros(len(df)), np.zeros(len(df))
for fold, (learn, held) in enumerate({splitter}.split(X)):
    of_y[held] = y[held] - Line().fit(X[learn], y[learn]).predict(X[held])
    of_x[{target}] = x[held] - Line().fit(X[learn], x[{rows}]).predict(X[held])
effect = sm.OLS(of_y, sm.add_constant(of_x)).fit().params[1]"""
SOUND = {"terms": ["a"], "splitter": "KFold(2, shuffle=True, random_state=0)", "target": "held", "rows": "learn"}


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "valid"),
        ({"terms": ["a", "m"]}, "invalid"),
        ({"terms": ["b"]}, "invalid"),
        ({"target": "learn"}, "unknown"),
        ({"rows": "held"}, "unknown"),
        ({"splitter": "ShuffleSplit(1, test_size=0.5, random_state=0)"}, "unknown"),
    ],
    ids=str,
)
def test_cross_fitting(trial, change, verdict):
    code = LEARNERS + CROSS_FITTED.format(**SOUND | change)
    assert trial.audit(code, fit=False).models[-1].verdict == verdict
    if not change:
        assert trial.execute(code)["effect"] == approx(trial.execute(WHOLE)["effect"], rel=0.1)


def test_scores_that_folds_write_into_the_table(trial):
    code = f"""{LEARNERS}df["p"] = np.nan
for learn, held in KFold(5).split(df):
    scores = smf.logit("x ~ a", df.iloc[learn]).fit(disp=0)
    df.loc[held, "p"] = scores.predict(df.iloc[held])
smf.wls("y ~ x", df, weights={{}}).fit()"""
    assert outcome_of(trial.model(code.format("df.x / df.p + (1 - df.x) / (1 - df.p)"), fit=False)) == ("valid", [])
    assert trial.model(code.format("df.p"), fit=False).verdict == "invalid"


RECURSIVE = """def search(terms, depth):
    fit = smf.ols("y ~ " + " + ".join(terms), df).fit()
    return fit if fit.aic < 0 or depth > 9 else search(terms + ["m"] * (depth == 5), depth + 1)
search(["x", "a"], 0)"""


def test_a_fit_deep_in_a_recursion_is_not_passed_over(trial):
    result = trial.audit(RECURSIVE, fit=False)
    assert result.models[0].passed and not result.passed


def test_a_recursive_helper_costs_no_fit(trial):
    helper = "def flat(v):\n    return [flat(e) for e in v] if isinstance(v, list) else v\n"
    assert trial.model(f"{helper}flat(df.describe().values.tolist())\n{WHOLE}").verdict == "valid"
