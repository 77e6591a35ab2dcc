"""Least squares by matrix algebra, held against what the script computes when it is really run."""

import pytest
from pytest import approx
from support.trial import Trial, outcome_of

ARRAYS = "X = np.column_stack([np.ones(len(df)), df.x, df.{}])\ny = df.y.values\n"
SPELLINGS = [
    "b = np.linalg.lstsq(X, y, rcond=None)[0]",
    "b, *_ = np.linalg.lstsq(X, y, rcond=None)\nV = np.linalg.inv(X.T @ X) * (y - X @ b).var()",
    "import scipy.linalg\nb = scipy.linalg.lstsq(X, y)[0]",
    "b = np.linalg.inv(X.T @ X) @ X.T @ y",
    "gram = X.T @ X\ninverse = np.linalg.pinv(gram)\nb = inverse @ (X.T @ y)\nV = inverse @ (X.T @ X) @ inverse",
    "b = np.linalg.inv(X.T.dot(X)).dot(X.T).dot(y)",
    "b = np.dot(np.linalg.inv(np.dot(X.T, X)), np.dot(X.transpose(), y))",
    "B = np.linalg.inv(X.T @ X)\nb = B @ X.T @ y\nV = B @ X.T @ np.diag((y - X @ b) ** 2) @ X @ B",
    "b = np.linalg.solve(X.T @ X, X.T @ y)",
    "b = np.linalg.pinv(X) @ y",
]


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.mark.parametrize("code", SPELLINGS)
def test_each_spelling_is_one_regression(trial, code):
    model = trial.model(ARRAYS.format("a") + code)
    assert (model.verdict, model.features) == ("valid", ("a",))
    assert model.fit.as_written.coefficient == approx(trial.execute(ARRAYS.format("a") + code)["b"][1])
    assert trial.model(ARRAYS.format("m") + code, fit=False).verdict == "invalid"


@pytest.mark.parametrize(
    "code",
    [
        "b = np.linalg.inv(X.T @ X + 500 * np.eye(3)) @ X.T @ y",
        "b = np.linalg.inv(X.T @ np.diag(df.m) @ X) @ X.T @ np.diag(df.m) @ y",
        'Z = sm.add_constant(df[["m", "a"]]).values\nb = np.linalg.inv(Z.T @ X) @ Z.T @ y',
        'Z = sm.add_constant(df[["m", "a"]]).values\nb = np.linalg.inv(X.T @ X) @ Z.T @ y',
        "b = np.linalg.inv(X.T @ X) @ X.T @ (y * df.m.values)",
        "b = np.linalg.lstsq(X[:, 1:], y, rcond=None)[0]",
    ],
    ids=["ridge", "weights", "instrument", "another matrix", "another outcome", "no constant"],
)
def test_other_algebra_does_not_pass(trial, code):
    assert not trial.audit(ARRAYS.format("a") + code, fit=False).passed


def test_residuals_by_hand_are_judged_with_their_fits(trial):
    code = """
        C = np.column_stack([np.ones(len(df)), df.{}])
        def residuals(v):
            return v - C @ np.linalg.lstsq(C, v, rcond=None)[0]
        sm.OLS(residuals(df.y), residuals(df.x)).fit()
    """
    assert outcome_of(trial.model(code.format("a"), fit=False)) == ("valid", [])
    assert outcome_of(trial.model(code.format("b"), fit=False)) == ("invalid", ["open-backdoor"])
