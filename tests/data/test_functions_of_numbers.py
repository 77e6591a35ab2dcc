"""numpy's and scipy's functions of a column are replayed, and keep the column only if its values say so."""

import pytest
from support.pricing import assert_priced
from support.trial import Trial, errors_of

SCRIPT = """
import math
from scipy import special, stats
df["c"] = {}
fitted = smf.ols("y ~ x + c", df).fit()
"""


@pytest.mark.parametrize(
    ("expression", "errors"),
    [
        ("np.arctan(df.a)", []),
        ("np.deg2rad(df.a)", []),
        ("np.fmax(df.a, -2)", []),
        ("np.fmax(df.a, 1)", ["coarsened"]),
        ("np.cosh(df.a)", ["coarsened"]),
        ("np.heaviside(df.a, 0)", ["coarsened"]),
        ("np.hypot(df.a, df.m)", ["mediator", "open-backdoor"]),
        ("np.divmod(df.a * 100, 1)[0]", ["coarsened"]),
        ("np.modf(df.a * 100)[0]", ["coarsened"]),
        ("np.maximum.reduce([df.a, df.b, df.z])", ["collider", "open-backdoor"]),
        ("df.a / math.log(8, 2)", []),
        ("round(df.a, ndigits=2)", []),
        ("df.a + 0 * pd.factorize(df.a)[0]", []),
        ("df.set_index(['g', 'a']).index.get_level_values(1)", []),
        ("df.set_index(['a', 'm']).index.get_level_values('m')", ["mediator", "open-backdoor"]),
        ("special.erf(df.a / 3)", []),
        ("stats.norm.cdf(df.a)", []),
        ("stats.norm.pdf(df.a)", ["coarsened"]),
        ("stats.boxcox(df.a + 10)[0]", []),
        ("stats.yeojohnson(df.a, 0.5)", []),
    ],
)
def test_a_function_is_priced_and_judged_by_what_it_keeps(tmp_path, expression, errors):
    model = assert_priced(Trial(tmp_path), SCRIPT.format(expression))
    assert [code for code in errors_of(model) if code != "instrument"] == errors
