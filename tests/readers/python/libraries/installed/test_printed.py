"""The script's own number, against pyfixest and linearmodels themselves."""

import pytest
from support.printed import assert_as_printed

FIXEST_ROW = """
row = [fitted.coef()["x"], fitted.se()["x"], *fitted.confint().loc["x"], len(fitted.resid())]
"""
PANEL = """
from linearmodels import PanelOLS, PooledOLS
from linearmodels.iv import IV2SLS, AbsorbingLS
panel = df.set_index(["g", "t"])
"""
PANEL_ROW = """
row = [fitted.params["x"], fitted.std_errors["x"], *fitted.conf_int().loc["x"], fitted.nobs]
"""
CLUSTERED = 'cov_type="clustered", cluster_entity=True'


@pytest.mark.parametrize(
    "call",
    [
        'feols("y ~ x + a", df)',
        'feols("y ~ x + a | g + t", df)',
        'feols("y ~ x + a | g", df, vcov="hetero", weights="w")',
        'feols("y ~ x + a", df, vcov="HC3")',
        'feols("y ~ x + a | g^w", df.assign(w=df.w % 2))',
        'feols("y ~ x + i(w, a)", df.assign(w=df.w % 2))',
        'feols("y ~ x + a", df, vcov={"CRV1": "g"})',
        'feols("y ~ x + a | g + t", df, vcov={"CRV1": "g"})',
        'feols("y ~ x + a | g + t", df, vcov={"CRV1": "g + t"})',
        'feols("y ~ x + a | t", df).vcov({"CRV1": "g"})',
        'feols("y ~ x + a | g", df[(df.g > 2) | (df.t == 0)], vcov={"CRV1": "g"})',
        'feols("y ~ x + a", df, weights="w", weights_type="fweights")',
        'feols("y ~ x + a", df, weights="w", weights_type="fweights", vcov="hetero")',
        'feols("y ~ x + a | t", df, weights="w", weights_type="fweights", vcov={"CRV1": "g"})',
        'feols("y ~ a | t | x ~ z", df)',
        'feols("y ~ a | x ~ z", df, vcov={"CRV1": "g"})',
        'fepois("y ~ x + a | g", df, iwls_tol=1e-13)',
        'fepois("y ~ x + a | g", df, vcov="hetero", iwls_tol=1e-13)',
        'fepois("y ~ x + a | g", df, vcov={"CRV1": "g"}, iwls_tol=1e-13)',
    ],
)
def test_pyfixest(trial, call):
    pytest.importorskip("pyfixest")
    assert_as_printed(trial, f"import pyfixest as pf\nfitted = pf.{call}{FIXEST_ROW}")


@pytest.mark.parametrize(
    "call",
    [
        'PooledOLS.from_formula("y ~ 1 + x + a", panel).fit()',
        'PanelOLS.from_formula("y ~ x + a + EntityEffects", panel).fit()',
        'PanelOLS.from_formula("y ~ 1 + x + a + EntityEffects", panel).fit(cov_type="robust")',
        f'PanelOLS.from_formula("y ~ x + a + EntityEffects", panel).fit({CLUSTERED})',
        f'PanelOLS.from_formula("y ~ 1 + x + a + EntityEffects", panel).fit({CLUSTERED}, group_debias=True)',
        f'PanelOLS.from_formula("y ~ x + a + EntityEffects + TimeEffects", panel).fit({CLUSTERED})',
        f'PanelOLS.from_formula("y ~ x + a + TimeEffects", panel).fit({CLUSTERED}, cluster_time=True)',
        f'PanelOLS(panel.y, sm.add_constant(panel[["x", "a"]]), entity_effects=True).fit({CLUSTERED})',
        'IV2SLS.from_formula("y ~ 1 + a + [x ~ z]", df).fit()',
        'IV2SLS.from_formula("y ~ 1 + a + [x ~ z]", df).fit(cov_type="unadjusted")',
        'IV2SLS.from_formula("y ~ 1 + a + [x ~ z]", df).fit(cov_type="clustered", clusters=df.g, debiased=True)',
        'AbsorbingLS(df.y, df[["x", "a"]], absorb=df[["g"]].astype("category")).fit()',
    ],
)
def test_linearmodels(trial, call):
    pytest.importorskip("linearmodels")
    assert_as_printed(trial, f"{PANEL}fitted = {call}{PANEL_ROW}")


@pytest.mark.parametrize(
    "options", ["", 'strata=["t"]', "robust=True", 'cluster_col="g"', 'weights_col="w", robust=True']
)
def test_lifelines(trial, options):
    pytest.importorskip("lifelines")
    code = f"""
        from lifelines import CoxPHFitter
        df["died"] = (df.y < 9) * 1
        fitted = CoxPHFitter().fit(df, "y", "died", formula="x + a", {options})
        row = [fitted.params_["x"], fitted.standard_errors_["x"], *fitted.confidence_intervals_.loc["x"], len(df)]"""
    assert_as_printed(trial, code, from_object=False)
