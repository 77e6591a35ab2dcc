"""Matrices that a script makes apart from its fit, by a formula or a transformer, held against really running it."""

import pytest
from support.pricing import assert_priced
from support.trial import errors_of

HEADER = """\
import formulaic, patsy
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, SplineTransformer, StandardScaler
df["g"] = (df.g % 3).map({0: "north", 1: "south", 2: "west"})
"""
FIT = "\nfitted = sm.OLS(y, X).fit()"


def frames(formula):
    return f'y, X = patsy.dmatrices("{formula}", df, return_type="dataframe")\n'


def named(transformer, columns, names=""):
    return f"""coder = {transformer}
made = pd.DataFrame(coder.fit_transform(df[{columns}]), columns=coder.get_feature_names_out({names}))
y, X = df.y, sm.add_constant(pd.concat([df.x, made], axis=1))
"""


# Each with its features, and whether they are valid.
SCRIPTS = {
    "words, levels and a mediator": (frames("y ~ x + a + g + C(w) + m"), "a g m w", False),
    "products and powers": (frames("y ~ x + a*g + I(b**2) + np.log(w)"), "a b g w", True),
    "a spline": (frames("y ~ x + bs(a, df=4)"), "a", True),
    "levels in place of an intercept": (frames("y ~ 0 + g + x + a"), "a g", True),
    "a dropped column": (frames("y ~ x + a + m") + 'X = X.drop(columns="m")', "a", True),
    "columns by position": (frames("y ~ m + x + a + g") + "X = X.iloc[:, [0, 4, 5]]", "a", True),
    "one side": ('y, X = df.y, patsy.dmatrix("x + a", df, return_type="dataframe")', "a", True),
    "a dictionary": ('y, X = df.y, patsy.dmatrix("cr(v, df=3) - 1", {"v": df.a}, return_type="dataframe").assign(x=df.x)', "a", True),
    "arrays with their names": ('y, X = patsy.dmatrices("y ~ x + a + g", df)\nX = pd.DataFrame(X, columns=X.design_info.column_names)', "a g", True),
    "an earlier design": (frames("y ~ x + center(a)") + 'y, (X,) = y[:99], patsy.build_design_matrices([X.design_info], df[:99], return_type="dataframe")', "a", True),
    "formulaic": ('y, X = formulaic.model_matrix("y ~ (a + g)^2 + x + m", df)\nX = X.iloc[:, :5]', "a g", True),
    "formulaic's class": ('both = formulaic.Formula("y ~ x + a").get_model_matrix(df)\ny, X = both.lhs, both.rhs', "a", True),
    "a polynomial": (named("PolynomialFeatures(2, include_bias=False)", ["a", "b"]), "a b", True),
    "a part of a polynomial": (named("PolynomialFeatures(2)", ["a", "m"], ["a", "m"]) + 'X = X[["1", "x", "a", "a^2"]]', "a", True),
    "an encoder": (named('OneHotEncoder(drop="first", sparse_output=False)', ["g"]) + 'X["a"] = df.a', "a g", True),
    "a frame as output": ('X = StandardScaler().set_output(transform="pandas").fit_transform(df[["a", "m"]])\ny, X = df.y, sm.add_constant(X[["a"]].assign(x=df.x))', "a", True),
    "a sparse encoder": ('G = OneHotEncoder().fit_transform(df[["g"]]).toarray()\ny, X = df.y, pd.DataFrame(np.hstack([df[["x", "a"]].values, G]), columns=["x", "a", "g1", "g2", "g3"])', "a g", True),
    "a spline's basis": (named("SplineTransformer(include_bias=False)", ["a"]), "a", True),
    "several transformers": (named('ColumnTransformer([("z", StandardScaler(), ["a", "m"]), ("o", OneHotEncoder(), ["g"])])', ["a", "g", "m"]) + 'X = X.drop(columns=["z__m", "o__g_west"])', "a g", True),
}  # fmt: skip


@pytest.mark.parametrize(("code", "features", "is_valid"), SCRIPTS.values(), ids=SCRIPTS)
def test_a_matrix_is_read_and_priced(trial, code, features, is_valid):
    model = assert_priced(trial, HEADER + code + FIT)
    assert (model.features, model.passed) == (tuple(features.split()), is_valid)


def test_rows_with_a_gap_go_from_both_sides(trial):
    trial.table.loc[::7, "b"] = None
    trial.table.to_csv(trial.path.with_name("trial.csv"), index=False)
    assert assert_priced(trial, HEADER + frames("y ~ x + a + b") + FIT).fit.as_written.n == 205


@pytest.mark.parametrize("formula", ["y ~ x * b + a", "y ~ C(x) * g + a"])
def test_the_effect_is_that_of_the_same_formula_in_the_fit(trial, formula):
    apart, within = trial.model(HEADER + frames(formula) + FIT), trial.model(f'{HEADER}smf.ols("{formula}", df).fit()')
    assert apart.fit.proposed.estimate == pytest.approx(within.fit.proposed.estimate)


LOSSES = {
    "the intercept": (frames("y ~ x + a + g") + 'X = X.drop(columns="Intercept")', "no-intercept"),
    "a level of a confounder": ('df["a"] = df.a.round()\n' + frames("y ~ x + C(a)") + "X = X.iloc[:, [0, 1, 2, -1]]", "coarsened"),
    "rows by the outcome": ('df["b"] = df.b.where(df.y > 2)\n' + frames("y ~ x + a + b") + 'del X["b"]', "selection"),
}  # fmt: skip


@pytest.mark.parametrize(("code", "error"), LOSSES.values(), ids=LOSSES)
def test_what_a_matrix_loses_is_a_fault(trial, code, error):
    trial.execute(HEADER + code + FIT)
    assert errors_of(trial.model(HEADER + code + FIT, fit=False)) == [error]


def test_without_a_table_the_terms_are_still_read(trial):
    model = trial.model(f'{HEADER}df = pd.read_csv("absent.csv")\n{frames("y ~ x + a + C(g) + m")}{FIT}')
    assert (model.features, errors_of(model)) == (("a", "g", "m"), ["mediator"])
