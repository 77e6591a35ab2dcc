"""Scripts for the libraries of causal estimators, on the trial's table. Each leaves its estimate in `effect`."""

from typing import NamedTuple


class Script(NamedTuple):
    package: str
    code: str
    features: str
    propensity: str = ""
    errors: str = ""


_LEARNERS = "from sklearn.linear_model import LinearRegression as Line, LogisticRegression as Logit, Lasso\n"
_ZEPID = f"{_LEARNERS}from zepid.causal import doublyrobust as dr, gformula, ipw, snm\n"
_CAUSALLIB = f"{_LEARNERS}from causallib import estimation as ce\n"
_CAUSALML = f"{_LEARNERS}from causalml import match, propensity\nfrom causalml.inference import iv, meta, tree\n"
_STATSMODELS = "from statsmodels.treatment.treatment_effects import TreatmentEffect\n"
_CAUSALPY = f"{_LEARNERS}import causalpy as cp\n"


def _iptw(denominator, structural="x"):
    return f"""{_ZEPID}w = ipw.IPTW(df, "x", "y")
w.treatment_model("m")
w.treatment_model({denominator})
w.marginal_structural_model("{structural}")
w.fit()
effect = w.average_treatment_effect.loc["x", "ATE"]"""


def _robust(kind, exposure, outcome, fit=""):
    return f"""{_ZEPID}e = dr.{kind}(df, exposure="x", outcome="y")
e.exposure_model({exposure})
e.outcome_model({outcome})
e.fit({fit})
e.summary()
effect = e.{"ace" if "Crossfit" in kind else "average_treatment_effect"}"""


def _study(columns, *calls):
    steps = "".join(f"study.{each}\n" for each in calls)
    return f"""from causalinference import CausalModel
study = CausalModel(df.y.values, df.x.values, df[{columns}].values)
{steps}effect = [study.estimates[name]["ate"] for name in study.estimates.keys()]"""


def _causallib(estimator, columns):
    return f"""{_CAUSALLIB}X = df[{columns}]
e = ce.{estimator}
e.fit(X, df.x, df.y)
means = e.estimate_population_outcome(X, df.x, df.y)
effect = e.estimate_effect(means[1], means[0])["diff"]"""


def _causalml(learner, columns, scores=None):
    scored = f"p = Logit().fit(df[{scores}], df.x).predict_proba(df[{scores}])[:, 1]" if scores else "p = None"
    return f"{_CAUSALML}np.random.seed(0)\n{scored}\neffect = meta.{learner}.estimate_ate(df[{columns}].values, df.x.values, df.y.values, p)[0]"


def _treatment_effect(method, outcome, treatment):
    return f"""{_STATSMODELS}choice = smf.probit("x ~ {treatment}", df).fit(disp=0)
te = TreatmentEffect(smf.ols("y ~ {outcome}", df), df.x.values, results_select=choice)
effect = te.{method}(return_results=False)[0]"""


_AB, _AM, _A, _B = ["a", "b"], ["a", "m"], ["a"], ["b"]
_PARTS = "ce.Standardization(Line()), ce.IPW(Logit())"
_DIFFERENCE = "effect = matched[matched.x == 1].y.mean() - matched[matched.x == 0].y.mean()"

SCRIPTS = {
    "weights, from the latest model": Script("zepid", _iptw('"a + C(w)"'), "a w"),
    "a modifier in the structural model": Script("zepid", _iptw('"a + b", "b"', "x + b"), "b", "a b"),
    "a confounder in the numerator": Script("zepid", _iptw('"a + b", model_numerator="a"'), "a b", errors="fit-selected"),
    "zEpid's weights in the script's fit": Script("zepid", f'{_ZEPID}w = ipw.IPTW(df, "x", "y", standardize="exposed")\nw.treatment_model("a + b")\neffect = smf.wls("y ~ x", df, weights=w.iptw).fit().params["x"]', "", "a b"),
    "two plans": Script("zepid", f'{_ZEPID}g = gformula.TimeFixedGFormula(df, "x", "y", outcome_type="poisson")\ng.outcome_model("x * a + m")\ng.fit("all")\neffect = g.marginal_outcome\ng.fit("none")\neffect -= g.marginal_outcome', "a m", errors="mediator"),
    "one right model of two": Script("zepid", _robust("AIPTW", '"a"', '"x + b"'), "b", "a"),
    "a mediator in the score alone": Script("zepid", _robust("TMLE", '"a + m"', '"x + a"'), "a", "a m", "mediator"),
    "cross-fitted": Script("zepid", _robust("SingleCrossfitAIPTW", '"a", Logit()', '"x + b", Line()', "n_partitions=2, random_state=1"), "b", "a"),
    "g-estimation": Script("zepid", f'{_ZEPID}g = snm.GEstimationSNM(df, "x", "y")\ng.exposure_model("a + b")\ng.structural_nested_model("x")\ng.fit()\neffect = g.psi', "a b"),
    "four estimates of one study": Script("causalinference", _study(_AB, "est_propensity_s()", "trim_s()", "blocks = [0, 0.5, 1]", "stratify()", "est_via_ols()", "est_via_matching(bias_adj=True)", "est_via_weighting()", "est_via_blocking()"), "a b"),
    "no adjustment": Script("causalinference", _study(_AB, "est_via_ols(adj=0)"), "", errors="open-backdoor"),
    "blocks of a score": Script("causalinference", _study(_AB, "est_propensity()", "blocks = 3", "stratify()", "est_via_blocking(0)"), "a b"),
    "inverse weights": Script("causallib", _causallib("IPW(Logit(), clip_min=0.01)", _AB), "a b"),
    "weights from a lasso": Script("causallib", _causallib('IPW(Logit(l1_ratio=1, solver="liblinear", random_state=0))', _A), "a", errors="fit-selected"),
    "causallib's weights in the script's fit": Script("causallib", f'{_CAUSALLIB}w = ce.IPW(Logit()).fit(df[{_AM}], df.x).compute_weights(df[{_AM}], df.x)\neffect = smf.wls("y ~ x", df, weights=w).fit().params["x"]', "", "a m", "mediator"),
    "standardisation by a lasso": Script("causallib", _causallib("StratifiedStandardization(Lasso(0.1))", _AB), "a b", errors="fit-selected"),
    "standardisation": Script("causallib", _causallib("Standardization(Line())", _AM), "a m", errors="mediator"),
    "some covariates for each model": Script("causallib", _causallib(f"AIPW({_PARTS}, {_B}, {_A})", ["a", "b", "m"]), "b", "a"),
    "a targeted step": Script("causallib", _causallib(f"TMLE({_PARTS})", _AB), "a b"),
    "nearest neighbours": Script("causallib", _causallib("Matching()", _AB), "a b"),
    "a crude difference": Script("causallib", _causallib("MarginalOutcomeEstimator(None)", _A), "", errors="open-backdoor"),
    "scores that a learner ignores": Script("causalml", _causalml("BaseTRegressor(Line())", _B, _A), "b", errors="open-backdoor"),
    "scores as a second chance": Script("causalml", _causalml("BaseDRRegressor(Line())", _B, _A), "b", "a"),
    "residuals on given scores": Script("causalml", _causalml("BaseRRegressor(Line(), random_state=0)", _A, _B), "a", "b", "fit-selected"),
    "one regression": Script("causalml", _causalml("LRSRegressor()", _AM), "a m", errors="mediator"),
    "an instrument": Script("causalml", f"{_CAUSALML}e = iv.IVRegressor()\ne.fit(df[{_B}], df.x, df.y, df.z)\neffect = e.predict()[0]", "b"),
    "matched on covariates": Script("causalml", f'{_CAUSALML}matched = match.NearestNeighborMatch(replace=True, random_state=0).match(df, "x", {_AB})\neffect = smf.ols("y ~ x", matched).fit().params["x"]', "a b"),
    "matched on a score": Script("causalml", f'{_CAUSALML}df["p"] = Logit().fit(df[{_AM}], df.x).predict_proba(df[{_AM}])[:, 1]\nmatched = match.NearestNeighborMatch(random_state=0).match(df, "x", ["p"])\n{_DIFFERENCE}', "a m", errors="mediator"),
    "the outcome's model alone": Script("statsmodels", _treatment_effect("ra", "a + m", "a"), "a m", errors="mediator"),
    "the treatment's model alone": Script("statsmodels", _treatment_effect("ipw", "m", "a + b"), "a b"),
    "both models": Script("statsmodels", _treatment_effect("aipw", "b", "a"), "b", "a"),
    "a window at a threshold": Script("causalpy", f'{_CAUSALPY}df["treated"] = df.x == 1\nr = cp.RegressionDiscontinuity(df, "y ~ 1 + a + treated", 0.0, Line(), "a", bandwidth=1)\neffect = r.model.coef_', "a"),
    "a panel": Script("causalpy", f'{_CAUSALPY}effect = cp.PanelRegression(df, "y ~ x + a", "g", fe_method="demeaned", model=Line()).model.coef_', "a g"),
    "a line": Script("pingouin", 'import pingouin as pg\npg.ttest(df.y, df.b), pg.partial_corr(df, "x", "y", "a")\neffect = pg.linear_regression(df[["x", "a"]], df.y, weights=df.w).coef[1]', "a"),
    "an analysis of covariance": Script("pingouin", 'import pingouin as pg\neffect = pg.ancova(df, "y", "x", ["a", "m"]).F[0]', "a m", errors="mediator"),
    "every other column": Script("lifelines", 'import lifelines\nlifelines.KaplanMeierFitter().fit(df.y, df.x)\ncox = lifelines.CoxPHFitter().fit(df[["y", "x", "a", "m", "w"]], "y", strata="w")\neffect = cox.params_["x"]', "a m w", errors="mediator"),
    "a formula of hazards": Script("lifelines", 'import lifelines\neffect = lifelines.CoxPHFitter().fit(df, "y", formula="x + a").params_["x"]', "a"),
    "a curve in every column": Script("pygam", 'import pygam\nX = df[["x", "a", "m"]]\neffect = pygam.LinearGAM(n_splines=6).fit(X, df.y).coef_', "a m", errors="mediator"),
    "curves by position": Script("pygam", 'from pygam import PoissonGAM, f, s, te\nX = df[["x", "m", "a", "b", "w"]].values\neffect = PoissonGAM(f(0) + s(2) + te(3, 4, n_splines=4)).gridsearch(X, df.y, lam=[1, 9], progress=False).coef_', "a b w"),
    "a model of the zeros": Script("statsmodels", 'X = sm.add_constant(df[["x", "b"]])\neffect = sm.ZeroInflatedPoisson(df.y, X, sm.add_constant(df.a)).fit(disp=0).params["x"]', "a b", errors="fit-selected"),
    "a series with terms": Script("statsmodels", 'sm.tsa.ARIMA(df.y).fit()\neffect = sm.tsa.SARIMAX(df.y, df[["x", "a"]], (1, 1, 0)).fit(disp=0).params["x"]', "a"),
    "first differences": Script("linearmodels", 'import linearmodels as lm\neffect = lm.FirstDifferenceOLS.from_formula("y ~ x + a", df.assign(t=df.index % 240).set_index(["g", "t"])).fit().params["x"]', "a g"),
    "two stages of differences": Script("pyfixest", 'import pyfixest as pf\neffect = pf.did2s(df, "y", "~ a | g + t", "~ x", "x", "g").coef()', "a g t"),
    "matched rows, looked up": Script("psmpy", f'import psmpy\ndf["id"] = np.arange(len(df))\np = psmpy.PsmPy(df[["id", "x", "y", "a"]], "x", "id", ["y"])\np.logistic_ps(False)\np.kdtree_matched(caliper=0.1)\nmatched = df[df.id.isin(p.df_matched.id)]\n{_DIFFERENCE}', "a"),
    "an outcome that is not excluded": Script("psmpy", f'import psmpy\np = psmpy.PsmPy(df[["x", "y", "a"]].reset_index(), "x", "index", target="y")\np.logistic_ps(False)\np.kdtree_matched()\nmatched = p.df_matched\n{_DIFFERENCE}', "a y", errors="collider"),
}  # fmt: skip
