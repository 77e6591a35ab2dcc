"""Model files as people write them. Where a script sets `result`, replay must match really running it."""

import json

import pytest

import auditor

NEEDED = ("age", "region", "sex", "tenure")
DUMMIES = 'X = pd.get_dummies(df[["training", "age", "region", "sex", "tenure"]], drop_first=True, dtype=float)\n'

VALID = {
    "formula pieces": """
        terms = {"num": ["age", "tenure"], "cat": ("region", "sex")}
        right = [*terms["num"], *map("C({})".format, terms["cat"])]
        result = smf.ols("%s ~ training + %s" % ("wage", " + ".join(sorted(set(right)))), df).fit()
    """,
    "splines and scaling": """
        df = df.dropna()
        result = smf.ols("np.log(wage) ~ training + bs(age, df=5) + cr(tenure, df=4) + region + C(sex, Sum)", df).fit()
    """,
    "term removed": 'result = smf.ols(BASE + " + skill + I(age ** 2) - skill - I(age**2)", df).fit()',
    "from_formula with a subset": "result = sm.OLS.from_formula(BASE, df, subset=df.age > 25).fit()",
    "quartiles unpacked": """
        low, high = df.hours.quantile([0.25, 0.75])
        result = smf.ols(BASE, df[df.hours.between(low - 3, high + 3)]).fit()
    """,
    "shape unpacked": "rows, _ = df.shape\nresult = smf.ols(BASE, df.iloc[: int(0.8 * rows)]).fit()",
    "an array given its index back": """
        df = df.sort_values("age")
        df[["age", "tenure"]] = pd.DataFrame(df[["age", "tenure"]].values * 2, index=df.index)
        result = smf.ols(BASE, df).fit()
    """,
    "numbered levels": """
        for name in ["region", "sex"]:
            df[name] = df[name].astype("category").cat.codes
        result = smf.ols(BASE, df).fit()
    """,
    "numbers as categories": """
        df["region"] = df.region.astype("category").cat.codes.astype("category")
        result = smf.ols(BASE.replace("C(region)", "region"), df).fit()
    """,
    "glm of True and False": 'df["wage"] = df.wage > 30\nresult = smf.glm(BASE, df, family=sm.families.Binomial()).fit()',
    "glm of words": """
        df["wage"] = np.where(df.wage > 30, "yes", "no")
        result = smf.glm(BASE, df, family=sm.families.Binomial()).fit()
    """,
    "glm of 0 and 1": 'df["wage"] = (df.wage > 30) * 1\nresult = smf.glm(BASE, df, family=sm.families.Binomial()).fit()',
    "coerced to numbers": 'df["tenure"] = pd.to_numeric(df.tenure, errors="coerce")\nresult = smf.ols(BASE, df).fit()',
    "codes of two levels": 'df["sex"] = pd.Categorical(df.sex).codes\nresult = smf.ols(BASE, df).fit()',
    "a lookup's last level filled": """
        df["region"] = df.region.map({"east": 1, "west": 2}).fillna(0)
        result = smf.ols(BASE, df).fit()
    """,
    "rows reversed together": 'df = df.iloc[::-1]\ndf["age"] = df.age.values * 2\nresult = smf.ols(BASE, df).fit()',
    "a level renamed, and another filtered out": """
        df = df[df.region != "north"].copy()
        df.loc[df.region == "east", "region"] = "coast"
        result = smf.ols(BASE, df).fit()
    """,
    "no intercept": 'result = smf.ols(BASE + " - 1", df).fit()',
    "logit of a threshold": 'df["high"] = (df.wage > 30) * 1\nresult = smf.logit(BASE.replace("wage", "high"), df).fit(disp=0)',
    "dummies into a matrix": f"df = df.dropna()\n{DUMMIES}result = sm.OLS(df.wage, sm.add_constant(X)).fit()",
    "dummies by hand": """
        for level in ["north", "west"]:
            df[level] = np.where(df.region == level, 1, 0)
        df["female"] = df.sex.eq("F").astype(int)
        result = smf.ols("wage ~ training + age + tenure + north + west + female", df).fit()
    """,
    "two of three levels left by a filter": """
        df = df[df.region != "east"]
        result = smf.ols("wage ~ training + age + tenure + sex + I(region == 'west')", df).fit()
    """,
    "filter to one value": 'result = smf.ols("wage ~ training + age + sex + tenure", df.query("region == \'north\'")).fit()',
    "chained query": "low = 21\nresult = smf.ols(BASE, df.query(\"@low < age <= 60 and region in ['east', 'west']\")).fit()",
    "complete cases by mask": "result = smf.ols(BASE, df[df.wage.notna() & ~df.tenure.isna()]).fit()",
    "capping and filling": """
        df.loc[df.age > 60, "age"] = 60
        df["tenure"] = df.tenure.fillna(df.groupby("region").tenure.transform("median"))
        result = smf.ols(BASE, df).fit()
    """,
    "standardised in a loop": """
        for name in df.select_dtypes("number").columns.intersection(["age", "tenure"]):
            df[name] = (df[name] - df[name].mean()) / df[name].std()
        result = smf.ols(BASE, df).fit()
    """,
    "names tidied": """
        df.columns = df.columns.str.upper()
        df = df.rename(columns=str.lower).set_index("worker_id").sort_index().reset_index()
        result = smf.ols(BASE, df).fit()
    """,
    "recoded": """
        df["sex"] = df.sex.map({"F": 1, "M": 0})
        df["tenure"] = df.tenure.apply(lambda years: np.log1p(years))
        result = smf.ols(BASE, df.sample(frac=0.8, random_state=1)).fit()
    """,
    "merged": """
        plants = pd.read_csv("plants.csv")
        df = pd.merge(df, plants[plants.plant_size > 20], on="plant")
        result = smf.ols(BASE, df).fit()
    """,
    "stacked": "result = smf.ols(BASE, pd.concat([df[df.age < 30], df[df.age > 40]], ignore_index=True)).fit()",
    "guards and logging": """
        import logging, sys
        def load(frame):
            if frame.empty or "wage" not in frame.columns:
                raise ValueError("no data")
            if len(frame) < 10:
                sys.exit(1)
            logging.getLogger().info("%s", frame.describe())
            assert frame.age.min() > 0
            return frame
        try:
            result = smf.ols(BASE, load(df)).fit()
        except Exception as error:
            print(error)
    """,
    "classes and closures": """
        from functools import partial
        class Base:
            controls = ["age"]
            def __init__(self, *more):
                self.controls = self.controls + list(more)
            @property
            def formula(self):
                return f"wage ~ training + {'+'.join(self.controls)}"
        class Full(Base):
            def __init__(self, **named):
                super().__init__("tenure", *named.values())
        def fitter(kind):
            return lambda spec, data: getattr(smf, kind)(spec.formula, data).fit()
        result = partial(fitter("ols"), data=df)(Full(a="region", b="sex"))
    """,
    "while, match and generators": """
        def controls():
            waiting = ["skill", "age", "region", "sex", "tenure"]
            while waiting:
                match (name := waiting.pop()):
                    case "skill" | "promoted":
                        continue
                    case _:
                        yield name
        result = smf.ols("wage ~ training + " + "+".join(controls()), df).fit()
    """,
    "weights and clusters": """
        df = df.dropna()
        result = smf.wls(BASE, df, weights=df.age).fit(cov_type="cluster", cov_kwds={"groups": df.plant})
    """,
    "simulated": """
        rng = np.random.default_rng(3)
        age, tenure = rng.normal(size=300), rng.normal(size=300)
        df = pd.DataFrame({"age": age, "tenure": tenure + age, "sex": rng.integers(0, 2, 300)})
        df["region"] = rng.choice(["a", "b"], len(df))
        df["training"] = rng.binomial(1, 1 / (1 + np.exp(-df.age)))
        df["wage"] = 2 * df.training + age + rng.normal(0, 1, 300)
        result = smf.ols(BASE, df).fit()
    """,
    "simulated with the global generator": """
        np.random.seed(1)
        names = ["age", "region", "sex", "tenure", "training", "wage"]
        df = pd.DataFrame(np.random.randn(200, 6), columns=names)
        result = sm.OLS(df.pop("wage"), sm.add_constant(df)).fit()
    """,
}


@pytest.mark.parametrize("code", VALID.values(), ids=VALID)
def test_valid_models_pass_and_replay_as_they_run(study, code):
    model = study.model(code)
    assert model.verdict == "valid", model.findings
    assert model.fit, model.fit_skipped
    result = study.execute()["result"]
    assert model.fit.as_written.coefficient == pytest.approx(result.params["training"], rel=1e-7)
    assert model.fit.as_written.n == result.nobs


SCIKIT_LEARN = {
    "arrays": f"{DUMMIES}effect = LinearRegression().fit(X.to_numpy(), df['wage'].values).coef_[0]",
    "split and scaled": f"""{DUMMIES}
X, _, y, _ = train_test_split(X, df.wage, random_state=0)
effect = LinearRegression().fit(StandardScaler().fit_transform(X), y).coef_[0]""",
    "blocks side by side": """
        levels = OneHotEncoder(drop="first", sparse_output=False).fit_transform(df[["region", "sex"]])
        effect = LinearRegression().fit(np.hstack([df[["training", "age", "tenure"]].values, levels]), df.wage).coef_[0]
    """,
    "numbered, and then dummies": """
        from sklearn.preprocessing import OrdinalEncoder
        numbers = OrdinalEncoder().fit_transform(df[["region", "sex"]])
        levels = OneHotEncoder(drop="first", sparse_output=False).fit_transform(numbers)
        effect = LinearRegression().fit(np.hstack([df[["training", "age", "tenure"]].values, levels]), df.wage).coef_[0]
    """,
    "blocks and a constant": """
        powers = PolynomialFeatures(2, include_bias=False).fit_transform(df[["age", "tenure"]])
        X = np.column_stack([df.training, powers, df.region == "north", df.region == "west", df.sex == "F"])
        effect = sm.OLS(df.wage.values, sm.add_constant(X)).fit().params[1]
    """,
    "numpy's shorthand for columns": """
        X = np.c_[df.training, df.age, df.tenure, df.region == "north", df.region == "west", df.sex == "F"]
        effect = LinearRegression().fit(X, df.wage).coef_[0]
    """,
    "pipeline": """
        columns = make_column_transformer(
            ("passthrough", ["training"]),
            (OneHotEncoder(drop="first"), ["region", "sex"]),
            (make_pipeline(StandardScaler(), PolynomialFeatures(2, include_bias=False)), ["age", "tenure"]),
        )
        effect = make_pipeline(columns, LinearRegression()).fit(df, df.wage)[-1].coef_[0]
    """,
}
IMPORTS = """\
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
df = df.dropna()
"""


@pytest.mark.parametrize("code", SCIKIT_LEARN.values(), ids=SCIKIT_LEARN)
def test_scikit_learn_replays_as_it_runs(study, code):
    import textwrap

    model = study.model(IMPORTS + textwrap.dedent(code))
    assert (model.verdict, model.features) == ("valid", NEEDED)
    assert model.fit.as_written.coefficient == pytest.approx(study.execute()["effect"], rel=1e-7)


@pytest.mark.parametrize("learner", ["LinearRegression", "RandomForestRegressor"])
def test_numbered_words_are_levels_in_a_forest_and_one_slope_on_a_line(study, learner):
    model = study.model(f"""{IMPORTS}
from sklearn.preprocessing import LabelEncoder
df = df.dropna()
result = smf.ols(BASE, df).fit()  # audit: skip the truth
for name in ["region", "sex"]:
    df[name] = LabelEncoder().fit_transform(df[name])
{learner}().fit(df[["training", "age", "region", "sex", "tenure"]], df.wage)
""")
    assert model.passed
    with_levels = study.execute()["result"].params["training"]
    assert (model.fit.proposed.estimate == pytest.approx(with_levels)) == (learner == "RandomForestRegressor")


def test_a_partial_lookup_costs_the_recommended_model_no_rows(study):
    whole = study.model("smf.ols(BASE, df)").fit
    partial = study.model(
        'df["region"] = df.region.map({"east": 1})\ndf = df.fillna({"region": 0})\nsmf.ols(BASE, df)'
    ).fit
    assert partial.n == whole.n and partial.recommended.estimate == pytest.approx(whole.recommended.estimate)


def test_a_forest_names_its_stand_in(study):
    fit = study.model(f"{IMPORTS}{DUMMIES}cross_val_score(RandomForestRegressor(), X, df.wage)").fit
    assert fit.stand_in == "a linear regression stands in for RandomForestRegressor"
    assert fit.as_written.coefficient is None


LIBRARIES = {
    "lightgbm": f"import lightgbm\n{DUMMIES}lightgbm.LGBMRegressor().fit(X, df.wage)",
    "xgboost": f"import xgboost as xgb\n{DUMMIES}xgb.train({{}}, xgb.DMatrix(X, label=df.wage))",
    "catboost": f"from catboost import *\n{DUMMIES}CatBoostRegressor().fit(Pool(X, df.wage))",
    "bambi": 'import bambi\nbambi.Model("wage ~ training + scale(age) + tenure + sex + (1|region)", df).fit()',
    "pyfixest": 'from pyfixest.estimation import feols\nfeols("wage ~ training + age + tenure | region^sex", df)',
    "mixed model": 'smf.mixedlm("wage ~ training + age + tenure + sex", df, groups="region").fit()',
    "linearmodels": """
        from linearmodels.panel import PanelOLS
        PanelOLS.from_formula("wage ~ training + age + tenure + sex + EntityEffects", df.set_index(["region", "hired"]))
    """,
    "DoubleML": f"""import doubleml as dml\n{DUMMIES}X["wage"] = df.wage
dml.DoubleMLIRM(dml.DoubleMLData(X, "wage", "training"), None, None).fit()""",
    "EconML": f"from econml.dr import DRLearner\n{DUMMIES}DRLearner().fit(df.wage, X.pop('training'), W=X)",
    "DoWhy": 'import dowhy\ndowhy.CausalModel(df, "training", "wage", common_causes="age region sex tenure".split())',
    "polars": """
        import polars as pl
        df = pl.scan_csv("workers.csv").filter(pl.col("age").is_between(20, 60)).with_columns(
            pl.col("tenure").fill_null(pl.col("tenure").median()),
            female=pl.when(pl.col("sex") == "F").then(1).otherwise(0),
        ).drop("sex").rename({"female": "is_female"}).collect()
        smf.ols(BASE.replace("sex", "is_female"), df.to_pandas()).fit()
    """,
    "a database": 'df = pd.read_sql("select * from workers", None)\nsmf.ols(BASE, df[df.age > 20])',
    "a library's frame": "import warehouse\ndf = warehouse.table('workers').dropna()\nsmf.ols(BASE, df[df.age > 20])",
    "plots and prints": """
        import seaborn, matplotlib.pyplot as plt
        _, ax = plt.subplots()
        ax.scatter(df.age, df.wage), seaborn.pairplot(df), df.plot.hist()
        smf.ols(BASE, df)
    """,
}


@pytest.mark.parametrize("code", LIBRARIES.values(), ids=LIBRARIES)
def test_libraries(study, code):
    model = study.model(code)
    assert (model.verdict, model.outcome, model.features) == ("valid", "wage", NEEDED), model.findings


WITHOUT_AGE = 'smf.ols("wage ~ training + region + sex + tenure + {}", df)'
FAULTS = {
    "bins": ('df["band"] = pd.cut(df.age, 4)\n' + WITHOUT_AGE.format("band"), "coarsened", "age"),
    "threshold in the formula": (WITHOUT_AGE.format("I(age > 40)"), "coarsened", "age"),
    "threshold under its own name": ('df["age"] = df.age // 10\n' + WITHOUT_AGE.format("age"), "coarsened", "age"),
    "only beside the exposure": (WITHOUT_AGE.format("training:age"), "coarsened", "age"),
    "one dummy of three": ('smf.ols(BASE.replace("C(region)", "I(region == \'west\')"), df)', "coarsened", "region"),
    "a dummy too few": (f"{DUMMIES}sm.OLS(df.wage, X.drop(columns='region_west'))", "coarsened", "region"),
    "rounded to tens": ('df["age"] = np.round(df.age, -1)\nsmf.ols(BASE, df)', "coarsened", "age"),
    "rounded decades": ('df["age"] = (df.age / 10).round() * 10\nsmf.ols(BASE, df)', "coarsened", "age"),
    "levels merged as text": (
        'df["region"] = df.region.str.replace("ea", "we")\nsmf.ols(BASE, df)',
        "coarsened",
        "region",
    ),
    "words coerced away": (
        'df["sex"] = pd.to_numeric(df.sex, errors="coerce").fillna(0)\nsmf.ols(BASE, df)',
        "coarsened",
        "sex",
    ),
    "capped to nothing": ('df["age"] = df.age.clip(upper=20)\nsmf.ols(BASE, df)', "coarsened", "age"),
    "mostly replaced": ('df["age"] = df.age.where(df.age > 55, 0)\nsmf.ols(BASE, df)', "coarsened", "age"),
    "the rest of a lookup filled": (
        'df["region"] = df.region.map({"east": 1}).fillna(0)\nsmf.ols(BASE, df)',
        "coarsened",
        "region",
    ),
    "levels lumped": ('df.loc[df.region == "east", "region"] = "west"\nsmf.ols(BASE, df)', "coarsened", "region"),
    "times zero": ('df["age"] = 0 * df.age\nsmf.ols(BASE, df)', "coarsened", "age"),
    "merged levels": ('df["region"] = df.region.replace("east", "west")\nsmf.ols(BASE, df)', "coarsened", "region"),
    "only in a ratio": (WITHOUT_AGE.format("I(age / hours)"), "open-backdoor", "age"),
    "lasso": (f"{IMPORTS}{DUMMIES}Lasso().fit(X, df.wage)", "fit-selected", "age"),
    "searched lasso": (f"{IMPORTS}{DUMMIES}GridSearchCV(Lasso(), {{}}).fit(X, df.wage)", "fit-selected", "age"),
    "selector": (
        f"{IMPORTS}{DUMMIES}make_pipeline(SelectKBest(), LinearRegression()).fit(X, df.wage)",
        "fit-selected",
        "age",
    ),
    "projection": (
        f"{IMPORTS}{DUMMIES}LinearRegression().fit(PCA(2).fit_transform(X), df.wage)",
        "fit-selected",
        "age",
    ),
    "regularised": ("smf.ols(BASE, df).fit_regularized(alpha=1)", "fit-selected", "age"),
    "filter on an unknown column": (
        'df = pd.read_sql("", None)\nsmf.ols(BASE, df[df.active == 1])',
        "undeclared-feature",
        "active",
    ),
}


@pytest.mark.parametrize(("code", "finding", "variable"), FAULTS.values(), ids=FAULTS)
def test_faults(study, code, finding, variable):
    model = study.model(code, fit=False)
    assert (finding, (variable,)) in [
        (each.code, each.variables) for each in model.findings if each.severity == "error"
    ]


def test_raw_columns_may_be_given_the_dags_names(study, workers):
    workers.rename(columns={"age": "AGE_YRS", "training": "arm"}).to_csv("workers.csv", index=False)
    model = study.model('df = df.rename(columns={"AGE_YRS": "age"})\ndf["training"] = df.arm == 1\nsmf.ols(BASE, df)')
    assert (model.verdict, model.features) == ("valid", NEEDED)


def test_a_node_with_several_columns_needs_them_all(study):
    dag = 'digraph { training [role=exposure] wage [role=outcome] who [column="age, sex"] who -> {training wage} training -> wage }'
    assert study.model('smf.ols("wage ~ training + age + sex", df)', dag=dag).verdict == "valid"
    partly = study.model('smf.ols("wage ~ training + age", df)', dag=dag)
    assert [each.code for each in partly.findings if each.severity == "error"] == [
        "coarsened"
    ] and partly.fit.recommended


PROPENSITY = """
    df = df.dropna()
    score = smf.logit("training ~ {}", df).fit().predict()
    smf.wls("wage ~ training + {}", df, weights=np.where(df.training, 1 / score, 1 / (1 - score))).fit()
"""


@pytest.mark.parametrize(
    ("exposure_model", "outcome_model", "verdict"),
    [
        ("age + region + sex + tenure", "hours", "valid"),
        ("age", "age + region + sex + tenure", "valid"),
        ("age + region", "sex + tenure", "invalid"),
        ("skill", "age + region + sex + tenure", "invalid"),
    ],
)
def test_a_propensity_pair_needs_a_valid_union_and_one_valid_half(study, exposure_model, outcome_model, verdict):
    result = study.audit(PROPENSITY.format(exposure_model, outcome_model))
    (model,) = result.models
    assert (model.verdict, model.passed) == (verdict, verdict == "valid")
    assert model.propensity_features == tuple(exposure_model.split(" + ")) and len(result.skipped) == 1


def test_weights_from_a_selection_model_carry_the_effect_over(study):
    dag = "dag { training [e] wage [o] promoted [selected] training -> wage <- age -> promoted }"
    weighted = (
        'p = smf.logit("promoted ~ age", df).fit().predict()\nsmf.wls("wage ~ training + age", df, weights=1 / p)'
    )
    assert study.model(weighted, dag=dag).verdict == "valid"
    assert study.model('smf.ols("wage ~ training + age", df)', dag=dag).verdict == "unidentified"


@pytest.mark.parametrize(
    ("formula", "errors"),
    [
        ("wage ~ 1 + [training ~ invited]", []),
        ("wage ~ 1 + age + [training ~ invited]", []),
        ("wage ~ 1 + [training ~ age]", ["invalid-instrument"]),
        ("wage ~ 1 + [training ~ worker_id]", ["invalid-instrument"]),
        ("wage ~ 1 + [training ~ skill]", ["invalid-instrument"]),
        ("wage ~ 1 + skill + [training ~ invited]", ["mediator"]),
    ],
)
def test_instrumental_variable_fits(study, formula, errors):
    model = study.model(f"from linearmodels.iv import IV2SLS\nIV2SLS.from_formula({formula!r}, df)")
    assert [each.code for each in model.findings if each.severity == "error"] == errors
    assert model.verdict == ("invalid" if errors else "valid")


def test_which_fits_are_audited(study):
    code = """
        smf.ols("wage ~ training", df).fit()  # audit: skip crude baseline
        smf.ols("age ~ training", df).fit()
        smf.ols("wage ~ age", df).fit()
        smf.ols("skill ~ training", df).fit()
        smf.ols(BASE, df).fit()
    """
    result = study.audit(code)
    assert [model.outcome for model in result.models] == ["skill", "wage"]
    assert [entry.reason.split(":")[0] for entry in result.skipped] == [
        "crude baseline",
        "it is a balance check",
        "training is not among its predictors",
    ]
    assert [model.outcome for model in study.audit(code, outcome="wage").models] == ["wage"]


def test_stepwise_formulas_and_groups_are_each_a_fit(study, workers):
    models = study.audit('import pyfixest\npyfixest.feols("wage ~ training + csw0(age, skill)", df)').models
    assert [model.features for model in models] == [(), ("age",), ("age", "skill")]
    model = study.model(
        'for _, part in df.groupby("region"):\n    smf.ols("wage ~ training + age + sex + tenure", part)'
    )
    assert (model.verdict, model.filters) == ("valid", ("region",))
    first = workers[workers.region == workers.region.min()]
    assert model.fit.as_written.n == len(first.dropna(subset="tenure")) and "makes this fit" in str(model.fit.notes)


def test_the_first_screen_says_which_turn_of_a_loop_it_shows(study):
    study.audit('for sex, part in df.groupby("sex"):\n    smf.ols(BASE, part).fit()').to_html(study.folder / "r.html")
    page = (study.folder / "r.html").read_text(encoding="utf-8")
    first_screen = page.partition('<header class="first')[2].partition("</header>")[0]
    assert "makes this fit 2 times. These are the numbers of the first, with sex=" in first_screen


@pytest.mark.parametrize("name", ["union", "difference", "item", "unique"])
def test_a_column_may_be_named_like_a_method_that_tables_lack(study, name):
    model = study.model(f'df["{name}"] = df.age\nsmf.ols(BASE, df[df.{name} > 30])')
    assert (model.verdict, model.filters) == ("valid", ("age",))


def test_findings_point_at_the_line_that_names_the_feature(study):
    study.write('CONTROLS = [\n    "age",  # not skill\n    "skill",\n]', "lib/columns.py", header="")
    (study.folder / "settings.toml").write_text('# promoted\nextra = ["promoted"]')
    model = study.model("""
        import tomllib
        from lib import columns
        extra = tomllib.load(open("settings.toml", "rb"))["extra"]
        smf.ols(BASE + " + " + " + ".join(columns.CONTROLS + extra), df)
    """)
    assert [(each.file.replace("\\", "/"), each.line) for each in model.findings[:2]] == [
        ("lib/columns.py", 3),
        ("settings.toml", 2),
    ]


def test_a_notebook_gives_lines_of_the_file(study):
    cells = [
        "%pip install x\nimport pandas as pd, statsmodels.formula.api as smf",
        "%%bash\nnot python at all",
        "df = pd.read_csv('workers.csv')\nkeep = (df.age\n  != 30)\n%time smf.ols('wage ~ training + skill', df[keep])",
    ]
    text = json.dumps({"cells": [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]}, indent=1)
    (study.folder / "study.ipynb").write_text(text)
    (model,) = auditor.audit("study.ipynb", dag="dag.dot").models
    assert model.filters == ("age",) and "skill" in text.split("\n")[model.findings[0].line - 1]


def test_a_folder_ignores_files_without_fits_and_reports_broken_ones(study):
    study.write("smf.ols(BASE, df)", "good.py")
    study.write("print(df)", "idle.py")
    study.write("smf.ols(BASE, df", "broken.py")
    assert [(model.file, model.verdict) for model in auditor.audit(".", dag="dag.dot").models] == [
        ("broken.py", "unknown"),
        ("good.py", "valid"),
    ]


def test_data_stands_in_for_the_table_with_the_outcome(study, workers):
    code = 'df = pd.read_csv("plants.csv")\ndf = pd.read_csv("absent.csv").merge(df, on="plant")\nsmf.ols(BASE, df[df.age > 30])'
    assert "--data" in study.model(code).fit_skipped
    assert study.model(code, data=workers).fit.as_written.n == len(workers.query("age > 30").dropna(subset="tenure"))


def test_what_cannot_be_replayed_keeps_its_verdict_and_names_the_step(study):
    model = study.model("smf.ols(BASE, df.sample(100))")
    assert model.verdict == "valid" and "no random_state" in model.fit_skipped and "--run" in model.fit_skipped


ENDLESS = {
    "loop": "while True:\n    pass",
    "recursion": "def f():\n    f()\nf()",
    "doubling text": 'BASE = "a"\nfor _ in range(99):\n    BASE += BASE',
    "huge numbers": 'BASE = "a" * 10**10**10',
    "nested lists": "x = [1]\nfor _ in range(99):\n    x = [x, x]\nBASE = str(x)",
    "terms": 'BASE = "wage ~ training * " + " * ".join(f"v{i}" for i in range(40))',
}


@pytest.mark.parametrize("code", ENDLESS.values(), ids=ENDLESS)
def test_reading_is_bounded(study, code):
    assert study.model(f"{code}\nsmf.ols(BASE, df)").verdict == "unknown"
