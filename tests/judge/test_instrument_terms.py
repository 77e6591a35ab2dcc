"""Which columns of an instrumented fit are its instruments. A valid fit gives the true 2, and no other does."""

import numpy as np
import pandas as pd
import pytest

import auditor

DAG = "digraph { x [role=exposure] y [role=outcome] u [role=latent] {a u} -> {x y} z -> x -> y }"
SCRIPT = """\
import pandas as pd
from linearmodels.iv import IV2SLS
print(IV2SLS.from_formula("{}", pd.read_csv("data.csv")).fit())
"""


@pytest.mark.parametrize(
    ("formula", "is_valid"),
    [
        ("y ~ 1 + a + [x ~ z + z:a]", True),
        ("y ~ 1 + [x ~ z + z:a + a]", False),
        ("y ~ 1 + a + [x ~ z + I(a**2)]", False),
    ],
)
def test_a_control_stays_a_control_in_a_product_with_an_instrument(tmp_path, monkeypatch, formula, is_valid):
    a, u, z, noise = np.random.default_rng(0).normal(size=(4, 5000))
    x = z + z * a / 2 + a + u + (0 if is_valid else a**2)
    y = 2 * x + 2 * a + u + noise + (0 if is_valid else a**2)
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"a": a, "z": z, "x": x, "y": y}).to_csv("data.csv", index=False)
    (tmp_path / "model.py").write_text(SCRIPT.format(formula))
    (model,) = auditor.audit("model.py", dag=DAG).models
    assert model.verdict == ("valid" if is_valid else "invalid")
    assert (abs(model.fit.proposed.estimate - 2) < 0.1) == is_valid
