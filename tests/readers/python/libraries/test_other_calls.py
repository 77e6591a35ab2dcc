"""Calls beside a valid fit: none that fits is passed over, and none that only looks raises an alarm."""

import subprocess
import sys

import pytest
from support.trial import DAG

VALID = 'result = smf.ols("y ~ x + a", df).fit()\n'
FITS = {
    "an unlisted function": 'import pyfixest\npyfixest.did2s(df, "y", "~ 0 | g", "~ x", "x", "g")',
    "an unlisted class": 'sm.ZeroInflatedPoisson(df.y, df[["x", "m"]]).fit()',
    "a fit among the tests": 'sm.stats.OaxacaBlinder(df.y, df[["x", "m"]], 0)',
    "a fit on other fits": 'from statsmodels.treatment.treatment_effects import TreatmentEffect\nTreatmentEffect(smf.ols("y ~ m", df), df.x).ra()',
    "a listed learner": 'from sklearn.linear_model import Perceptron\nPerceptron().fit(df[["x", "m"]], df.y)',
    "an unlisted learner": 'from sklearn.naive_bayes import BernoulliNB\nBernoulliNB().fit(df[["x", "m"]], df.y)',
    "a solver": 'from sklearn.linear_model import ridge_regression\nridge_regression(df[["x", "m"]], df.y, 1)',
    "an unlisted method": 'import catboost\ncatboost.CatBoostRegressor().grid_search({}, df[["x", "m"]], df.y)',
    "a method of an unlisted class": 'import econml.policy\neconml.policy.DRPolicyTree().fit(df.y, df.x, X=df[["m"]])',
    "a package with no adapter": "from rdrobust import rdrobust\nrdrobust(df.y, df.x)",
    "a learner handed out of sight": 'import house\nfrom sklearn.svm import SVR\nhouse.learn(SVR(), df[["x", "m"]], df.y)',
    "a fit through an attribute": 'from econml.dml import LinearDML\nLinearDML().dowhy.fit(df.y, df.x, X=df[["m"]])',
    "parameters from out of sight": 'import house, xgboost\nxgboost.train(house.best(), xgboost.DMatrix(df[["x", "a"]], df.y))',
    "a part of a result, fitted": 'result.some_part.fit(df[["x", "m"]], df.y)',
    "a selector's own model": 'from sklearn import feature_selection as f, svm\nf.RFE(svm.LinearSVR()).fit(df[["x", "m"]], df.y).estimator_.coef_',
    "least squares": 'np.linalg.lstsq(df[["x", "m"]], df.y)',
    "a polynomial": "np.polyfit(df.x, df.y, 1)",
}


@pytest.mark.parametrize("code", FITS.values(), ids=FITS)
def test_a_fit_is_listed(trial, code):
    first, second = trial.audit(VALID + code, fit=False).models
    assert first.passed and not second.passed


HARMLESS = {
    "metrics": "from sklearn.metrics import r2_score, RocCurveDisplay\nr2_score(df.y, df.m)\nRocCurveDisplay.from_predictions(df.x, df.a)",
    "splitters": "from sklearn.model_selection import StratifiedKFold\nStratifiedKFold(3).split(df, df.x)",
    "clusters and neighbours": "from sklearn import cluster, neighbors\ncluster.KMeans().fit(df)\nneighbors.NearestNeighbors().fit(df).kneighbors(df)",
    "selectors' scores": "from sklearn.feature_selection import SelectKBest, f_regression\nf_regression(df, df.y)\nSelectKBest().fit(df, df.y)",
    "links": "from statsmodels.genmod.families.links import Logit\nsm.families.Binomial(Logit())",
    "diagnostics": """
from statsmodels.stats.outliers_influence import variance_inflation_factor
variance_inflation_factor(df.values, 1), sm.stats.het_breuschpagan(df.y, df[["a", "b"]]), sm.qqplot(df.y)
sm.nonparametric.lowess(df.y, df.a), sm.tsa.adfuller(df.y), sm.graphics.interaction_plot(df.x, df.g, df.y)""",
    "tests": "from scipy import stats\nstats.ttest_ind(df.a[df.x == 1], df.a[df.x == 0]), stats.norm.fit(df.y), sm.stats.ztest(df.a, df.b)",
    "a stored model's predictions": 'import lightgbm\nlightgbm.Booster(model_file="trees.txt").predict(df)',
    "tables": 'import pyfixest\npyfixest.dtable(df, ["a"])',
    "a line through constants": "np.polyfit([1, 2], [3, 4], 1)",
    "a shuffled copy": "from sklearn.utils import shuffle\nshuffle(df)",
    "a result written elsewhere": "import scipy.special\nscipy.special.erf(df.a, out=np.zeros(len(df)))",
    "logging": 'import logging\nlogging.getLogger().info("%s", df)',
}


@pytest.mark.parametrize("code", HARMLESS.values(), ids=HARMLESS)
def test_a_look_at_the_data_changes_nothing(trial, code):
    result = trial.audit(f"{code}\n{VALID}", fit=False)
    assert [model.verdict for model in result.models] == ["valid"] and not result.skipped


CHANGES = {
    "a name that suggests logging": "import helpers\nhelpers.log_and_trim(df)",
    "a name that suggests a plot": "import helpers\nhelpers.plot_residuals(df)",
    "copy=False": "from sklearn.preprocessing import normalize\nnormalize(df, copy=False)",
    "copy_X=False": "from sklearn.linear_model import Ridge\nRidge(copy_X=False).fit(df, df.b)  # audit: skip other",
    "out=": "np.linalg.matrix_power(df, 2, out=df)",
    "overwrite_a": "import scipy.linalg\nscipy.linalg.qr(df, overwrite_a=True)",
}


@pytest.mark.parametrize("code", CHANGES.values(), ids=CHANGES)
def test_a_call_that_may_write_puts_the_frame_in_doubt(trial, code):
    assert trial.model(f"{code}\n{VALID}", fit=False).verdict == "unknown"


def test_only_the_adapters_of_packages_in_use_are_loaded(trial):
    trial.model(VALID, fit=False)
    code = f"import auditor, sys; auditor.audit({str(trial.path)!r}, dag={DAG!r}, fit=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name.rpartition(".")[2] for name in loaded if ".adapters." in name] == ["statsmodels"]
    assert not [name for name in loaded if name.endswith((".procedures", ".bundled", ".matrices"))]
    assert not {"statsmodels", "pandas", "numpy"}.intersection(loaded)


SPELLINGS = {
    "EconML's earlier positions": 'from econml.dml import LinearDMLCateEstimator as E\nE(n_splits=3).fit(df.y, df.x, df[["a"]], df[["b"]])',
    "EconML through DoWhy": 'from econml.dml import LinearDML\nLinearDML().dowhy.fit(df.y, df.x, X=df[["a", "b"]], outcome_names=["y"])',
    "a dictionary as the table": 'smf.ols("y ~ x + a + c", {"y": df.y, "x": df.x, "a": df.a, "c": df.b}).fit()',
}  # fmt: skip


@pytest.mark.parametrize("code", SPELLINGS.values(), ids=SPELLINGS)
def test_a_rarer_spelling_is_read(trial, code):
    model = trial.model(code, fit=False)
    assert (model.verdict, model.features) == ("valid", ("a", "b"))
