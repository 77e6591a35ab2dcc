"""Multiple imputation: draws leave a column itself, and are held to the analysis model."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support.trial import Trial, errors_of

IMPORTS = """
from sklearn.experimental import enable_iterative_imputer
from sklearn.impute import IterativeImputer
from statsmodels.imputation import mice
np.random.seed(0)
df = df[["x", "y", "a", "m"]]
"""
MICE = """
imputed = mice.MICEData(df)
{}
pooled = mice.MICE("y ~ x + a", sm.OLS, imputed, n_skip=1).fit(2, {})
"""
UPDATES = """
imputed, fits = mice.MICEData(df), []
for _ in range({}):
    imputed.update_all()
    fits.append(smf.ols("y ~ x + a", imputed.data).fit())
"""
LOOP = """
fits = []
for seed in range({}):
    imputer = IterativeImputer(sample_posterior={}, max_iter=2, random_state={})
    completed = pd.DataFrame(imputer.fit_transform(df), columns=df.columns)
    fits.append(smf.ols("y ~ x + a", completed).fit())
"""
TABLES_FIRST = """
def complete(seed):
    imputer = IterativeImputer(sample_posterior=True, random_state=seed)
    return pd.DataFrame(imputer.fit_transform(df), columns=df.columns, index=df.index)
tables = [complete(seed) for seed in range(20)]
fits = [smf.ols("y ~ x + a", table).fit() for table in tables]
"""
SOME_COLUMNS = """
for seed in range(5):
    completed = df.copy()
    completed[["a", "x"]] = IterativeImputer(sample_posterior=True, random_state=seed).fit_transform(df[["a", "x"]])
    smf.ols("y ~ x + a", completed).fit()
"""


@pytest.fixture
def gappy(tmp_path):
    trial = Trial(tmp_path)
    trial.table.loc[::4, "a"] = np.nan
    trial.table.to_csv(tmp_path / "trial.csv", index=False)
    return trial


@pytest.mark.parametrize(
    ("code", "warning"),
    [
        (MICE.format("", 5), None),
        (MICE.format("", 1), "only once"),
        (MICE.format('imputed.set_imputer("a", "x + m")', 5), "without y"),
        (UPDATES.format(5), None),
        (UPDATES.format(50), None),
        (UPDATES.format(1), "only once"),
        (LOOP.format(5, True, "seed"), None),
        (LOOP.format(50, True, "seed"), None),
        (LOOP.format(5, True, 0), "only once"),
        (TABLES_FIRST, None),
        (SOME_COLUMNS, "without y"),
    ],
    ids=range(11),
)
def test_draws_pass_as_one_model_on_the_complete_rows(gappy, code, warning):
    model = gappy.model(IMPORTS + code)
    warnings = [each.message for each in model.findings if each.code == "imputation"]
    assert (model.verdict, model.features) == ("valid", ("a",))
    assert [warning in each for each in warnings] == [True] * bool(warning)
    assert "missing at random" in " ".join(model.assumptions) and "complete rows" in model.fit.notes[0]
    assert model.fit.as_written.coefficient is None
    assert model.fit.proposed.estimate == pytest.approx(smf.ols("y ~ x + a", gappy.table).fit().params["x"])


@pytest.mark.parametrize(
    "code",
    [
        MICE.format("", 5).replace("x + a", "x + a + m"),
        MICE.format('imputed.data["a"] = imputed.data["m"]', 5),
        LOOP.format(2, False, "seed"),
    ],
    ids=range(3),
)
def test_imputing_excuses_no_fault(gappy, code):
    assert all("mediator" in errors_of(model) for model in gappy.audit(IMPORTS + code).models)


def test_mice_is_judged_without_its_table(gappy):
    code = IMPORTS + 'df = pd.read_csv("elsewhere.csv")' + MICE.format("", 5)
    model = gappy.model(code)
    assert model.verdict == "valid" and "missing at random" in " ".join(model.assumptions)
    assert errors_of(gappy.model(code.replace("x + a", "x + a + m"))) == ["mediator"]


def test_an_outcome_that_was_never_drawn_is_filled_with_its_mean(gappy):
    gappy.table.assign(y=gappy.table.y.mask(gappy.table.t == 1)).to_csv(gappy.path.with_name("trial.csv"), index=False)
    model = gappy.model(IMPORTS + 'smf.ols("y ~ x + a", mice.MICEData(df).data).fit()')
    assert errors_of(model) == ["imputed-outcome"]


def test_a_threshold_of_a_drawn_column_gets_no_numbers(gappy):
    model = gappy.model(IMPORTS + MICE.format("", 5).replace("x + a", "x + I(a > 0)"))
    assert model.fit is None and "hides which rows" in model.fit_skipped


def test_a_run_gives_what_mice_prints(gappy):
    code = IMPORTS + MICE.format("", 3).replace("MICEData(df)", "MICEData(df, rng=np.random.default_rng(0))")
    pooled, own = gappy.execute(code)["pooled"], gappy.model(code, run=True).fit.as_written
    assert (own.coefficient, own.se, *own.ci) == pytest.approx((pooled.params[1], pooled.bse[1], *pooled.conf_int()[1]))


def test_a_run_pools_the_fits_of_a_loop(gappy):
    code = IMPORTS + LOOP.format(12, True, "seed")
    values, errors = np.transpose([(fit.params["x"], fit.bse["x"]) for fit in gappy.execute(code)["fits"]])
    own = gappy.model(code, run=True).fit.as_written
    assert (own.coefficient, own.se**2) == pytest.approx(
        (values.mean(), np.mean(errors**2) + 13 / 12 * values.var(ddof=1))
    )
    assert own.n == len(gappy.table)
