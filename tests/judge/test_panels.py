"""Verdicts on panels: what effects hold fixed, two by two, event studies and lags."""

import numpy as np
import pytest
from support.panels import DAG, EFFECT, KEYS, audit_panel, codes, panel_table

import auditor


def judged(folder, code, dag=DAG, table=None, **options):
    (model,) = audit_panel(folder, code, dag, table, **{"fit": False} | options).models
    return model


@pytest.mark.parametrize(
    "code",
    [
        'pf.feols("y ~ x + w | store + year", df)',
        'smf.ols("y ~ x + w + C(store) + C(year)", df).fit()',
        'pf.feols("y ~ x + w + i(year) | store", df)',
        'PanelOLS.from_formula("y ~ x + w + EntityEffects + TimeEffects", df.set_index(["store", "year"])).fit()',
        'df[["store", "year"]] = df[["store", "year"]].astype(str)\nsmf.ols("y ~ x + w + store + year", df).fit()',
        "import statsmodels.api as sm\n"
        'X = pd.get_dummies(df[["x", "w", "store", "year"]], columns=["store", "year"], drop_first=True, dtype=float)\n'
        "sm.OLS(df.y, sm.add_constant(X)).fit()",
    ],
)
def test_effects_hold_what_their_keys_determine(tmp_path, code):
    model = judged(tmp_path, code, fit=True)
    assert (model.verdict, model.design, codes(model)) == ("valid", "panel", [])
    assert model.fit.estimand == "att"
    assert model.fit.recommended.estimate == pytest.approx(model.fit.proposed.estimate)
    assert model.fit.proposed.ci[0] < EFFECT < model.fit.proposed.ci[1]


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        ('pf.feols("y ~ x + w | store", df)', ("year",)),
        ('smf.ols("y ~ x + w", df).fit()', ("store", "year")),
        ('pf.feols("y ~ x + w + year | store", df)', ("year",)),
        ('smf.mixedlm("y ~ x + w + C(year)", df, groups=df.store).fit()', ("store",)),
        ('pf.feols("y ~ x | store + year", df)', ("w",)),
    ],
)
def test_a_missing_key_is_the_fix_and_is_refitted_as_levels(tmp_path, code, missing):
    model = judged(tmp_path, code, fit=True)
    assert (model.verdict, model.repair.add, codes(model, "error")) == ("invalid", missing, ["open-backdoor"])
    right = judged(tmp_path, 'pf.feols("y ~ x + w | store + year", df)', fit=True)
    assert model.fit.recommended.estimate == pytest.approx(right.fit.as_written.coefficient)


def test_a_category_of_numbers_in_a_plain_matrix_is_one_slope(tmp_path):
    code = """from sklearn.linear_model import LinearRegression
LinearRegression().fit(df[["x", "w", "store", "year"]].astype({"store": "category", "year": "category"}), df.y)"""
    assert judged(tmp_path, code).repair.add == ("store", "year")


def test_a_filter_to_one_period_holds_what_the_period_determines(tmp_path):
    dag = DAG.replace("{place mood w}", "{mood w}")
    assert judged(tmp_path, 'smf.ols("y ~ x", df[df.year == 2006]).fit()', dag).repair.add == ("w",)


def test_in_a_list_of_features_a_key_means_its_effects():
    assert auditor.audit(["w", "store", "year"], dag=DAG).passed
    assert not auditor.audit(["w", "store"], dag=DAG).passed
    assert auditor.audit(["group", "post"], dag=TWO_BY_TWO, data=two_by_two()).models[0].fit.estimand == "att"


def test_a_cause_that_varies_within_both_keys_is_unmeasured(tmp_path):
    model = judged(tmp_path, 'pf.feols("y ~ x | store + year", df)', DAG.replace("x -> y", "x -> y w [role=latent]"))
    assert (model.verdict, codes(model), model.to_measure) == ("unidentified", ["unmeasured-confounding"], ("w",))
    assert "difference in differences" not in model.routes[0].message


def test_what_a_key_determines_can_do_harm(tmp_path):
    dag = """digraph { x [role=exposure] y [role=outcome] store [role=unit] x -> y
        a [role=latent] b [role=latent] c [role=latent, constant_within=store] a -> {x c} b -> {y c} }"""
    model = judged(tmp_path, 'pf.feols("y ~ x | store", df)', dag)
    assert (model.verdict, codes(model), model.repair.remove) == ("invalid", ["collider"], ("store",))


def test_a_key_is_no_instrument_and_a_finer_key_holds_a_coarser(tmp_path):
    dag = """digraph { x [role=exposure] y [role=outcome] store [role=unit] region [constant_within=store]
        law [role=latent, constant_within=region] law -> {x y} store -> x -> y }"""
    result = audit_panel(tmp_path, 'pf.feols("y ~ x | store", df)', dag, fit=False)
    assert (result.models[0].verdict, codes(result.models[0])) == ("valid", [])
    assert result.to_dict()["dag"]["minimal_sets"] == [["region"], ["store"]]


@pytest.mark.parametrize(("hidden", "verdict"), [("place -> y", "valid"), ("w [role=latent] w -> z", "unidentified")])
def test_instruments_beside_effects(tmp_path, hidden, verdict):
    dag = f"digraph {{ {KEYS} place -> {{z y}} z -> x -> y  w -> {{x y}} x -> y [dir=both] {hidden} }}"
    table = panel_table().assign(z=lambda table: table.m)
    model = judged(tmp_path, 'pf.feols("y ~ 1 | store | x ~ z", df)', dag, table)
    assert (model.design, model.verdict) == ("instrumental", verdict)
    assert judged(tmp_path, 'pf.feols("y ~ 1 | x ~ z", df)', dag, table).verdict != "valid"


@pytest.mark.parametrize("mark", ["", "x [constant_within=store]"])
def test_an_absorbed_exposure_gets_no_estimate(tmp_path, mark):
    dag = f"digraph {{ {KEYS} {mark} x -> y  mood -> y }}"
    table = panel_table().assign(x=lambda table: table.store % 2)
    model = judged(tmp_path, 'smf.ols("y ~ x + C(store) + C(year)", df).fit()', dag, table, fit=True)
    assert (model.verdict, codes(model), model.fit) == ("invalid", ["absorbed-exposure"], None)
    assert model.repair.remove == ("store",)


def test_a_column_that_is_not_constant_is_refused_at_its_mark(tmp_path):
    dag = DAG.replace("x -> y", "x -> y\n\n w [constant_within=store]")
    with pytest.raises(auditor.AuditError, match="w differs between rows with the same store") as caught:
        audit_panel(tmp_path, 'pf.feols("y ~ x | store + year", df)', dag)
    assert caught.value.line == 6


TWO_BY_TWO = """digraph { x [role=exposure, column="group:post"] y [role=outcome] group [role=unit] post [role=time]
    kind [role=latent, constant_within=group]  kind -> {x y}  {group post} -> {x y}  x -> y }"""


def two_by_two():
    table = panel_table()
    table = table.assign(group=table.groupby("store").x.transform("max"), post=(table.year >= 2004).astype(int))
    return table[["y", "group", "post"]]


@pytest.mark.parametrize(
    ("code", "term"),
    [
        ('fit = smf.ols("y ~ post * group", df).fit()', "post:group"),
        ('fit = smf.ols("y ~ C(group) * C(post)", df).fit()', "C(group)[T.1]:C(post)[T.1]"),
        ('fit = smf.ols("y ~ group + post + I(group * post)", df).fit()', "I(group * post)"),
        ('df["did"] = df.post * df.group\nfit = smf.ols("y ~ group + post + did", df).fit()', "did"),
        ('df["x"] = (df.post == 1) & (df.group == 1)\nfit = smf.ols("y ~ group + post + x", df).fit()', "x[T.True]"),
    ],
)
def test_two_by_two(tmp_path, code, term):
    import statsmodels.formula.api as smf

    exec(code, names := {"df": two_by_two(), "smf": smf})
    model = judged(tmp_path, code, TWO_BY_TWO, two_by_two(), fit=True)
    assert (model.verdict, model.design, codes(model), model.fit.estimand) == ("valid", "panel", [], "att")
    assert model.fit.as_written.coefficient == pytest.approx(names["fit"].params[term])
    assert model.fit.as_written.se == pytest.approx(names["fit"].bse[term])


@pytest.mark.parametrize("table", [two_by_two(), False])
def test_a_product_blocks_nothing_for_its_factors(tmp_path, table):
    model = judged(tmp_path, 'smf.ols("y ~ group + group:post", df).fit()', TWO_BY_TWO, table)
    assert (model.verdict, codes(model, "error"), model.repair.add) == ("invalid", ["open-backdoor"], ("post",))


@pytest.mark.parametrize("terms", ["group + post + I(group / post)", "C(group, Treatment(1)) * post"])
def test_what_is_not_the_product_is_not_the_exposure(tmp_path, terms):
    with pytest.raises(auditor.AuditError, match="no fit to audit"):
        judged(tmp_path, f'smf.ols("y ~ {terms}", df).fit()', TWO_BY_TWO, two_by_two())


EVENTS = DAG.replace("x [role=exposure]", 'x [role=exposure, event_time="since"]')
MADE = """
first = df.year.where(df.x == 1).groupby(df.store).transform("min")
df["since"] = (df.year - first).fillna(-1)
"""


@pytest.mark.parametrize("made", ["", MADE])
def test_an_event_study_leads_with_time_zero(tmp_path, made):
    import statsmodels.formula.api as smf

    formula, table = "y ~ C(since, Treatment(-1)) + w + C(store) + C(year)", panel_table(growth=1)
    code = f'{made}smf.ols("{formula}", df).fit()'
    model = judged(tmp_path, code, EVENTS, table.drop(columns=["since"] if made else []), fit=True)
    assert (model.verdict, codes(model), model.features) == ("valid", [], ("store", "w", "year"))
    printed = smf.ols(formula, table).fit().params
    assert model.fit.as_written.coefficient == pytest.approx(printed["C(since, Treatment(-1))[T.0]"])
    assert {point.x: point.y for point in model.plot.series[0].points} == pytest.approx(
        {time: printed.get(f"C(since, Treatment(-1))[T.{time}]", 0) for time in range(-4, 4)}
    )


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ('pf.feols("y ~ since + w | store + year", df)', "unknown"),
        ('pf.feols("y ~ x + since + w | store + year", df)', "valid"),
        ('df["since"] = df.since.astype(str)\npf.feols("y ~ since + w | store + year", df)', "valid"),
    ],
)
def test_one_slope_in_event_time_does_not_stand_for_the_exposure(tmp_path, code, verdict):
    assert judged(tmp_path, code, EVENTS).verdict == verdict


def test_an_event_time_made_from_a_mediator_is_not_the_exposure(tmp_path):
    code = 'df["since"] = df.m.round()\npf.feols("y ~ x + C(since) + w | store + year", df)'
    assert not judged(tmp_path, code, EVENTS, panel_table().drop(columns="since")).passed


LAGGED = """digraph { x [role=exposure] y [role=outcome] store [role=unit] year [role=time]
    before [lag_of=y]  before -> {x y}  year -> y  x -> y  MORE }"""
LAG = 'df["before"] = df.groupby("store").y.shift()\n'
HIDDEN = "place [role=latent, constant_within=store] place -> {x y before}"


def lagged(folder, code, more="", table=None, **options):
    return judged(folder, code, LAGGED.replace("MORE", more), table, **options)


@pytest.mark.parametrize(
    "code",
    [
        LAG,
        f"{LAG}df = df.dropna()\n",
        f'df = df.sample(frac=1, random_state=1).sort_values(["store", "year"])\n{LAG}',
        'df["before"] = df.sort_values("year").groupby("store")["y"].shift(1)\n',
        'df = df.set_index(["store", "year"])\ndf["before"] = df.groupby(level=0).y.shift()\ndf = df.reset_index()\n',
    ],
)
def test_a_lag_without_unit_effects_is_an_ordinary_control(tmp_path, code):
    model = lagged(tmp_path, f'{code}pf.feols("y ~ x + before | year", df)')
    assert (model.verdict, model.features, codes(model)) == ("valid", ("before", "year"), [])


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (LAG.replace("shift()", "shift(-1)"), "does not look back"),
        ('df["before"] = df.y.shift()\n', "not made within each store"),
        (LAG.replace('"store"', '"year"'), "not made within each store"),
        (LAG.replace(".y.", ".x."), "not y alone"),
        (LAG.replace("shift()", "shift() + df.y"), None),
        (f'df = df.sort_values("year", ascending=False)\n{LAG}', "not in the order of year"),
        (f'df = df.sort_values("y")\n{LAG}', "not in the order of year"),
    ],
)
def test_any_other_shift_never_passes(tmp_path, code, reason):
    model = lagged(tmp_path, f'{code}pf.feols("y ~ x + before | year", df)')
    assert not model.passed
    assert reason is None or (model.verdict == "unknown" and reason in model.findings[0].message)


def test_without_a_table_the_order_of_a_lag_is_taken_on_trust(tmp_path):
    model = lagged(tmp_path, f'{LAG}pf.feols("y ~ x + before | year", df)', table=False)
    assert (model.verdict, codes(model)) == ("valid", ["unchecked"])


def test_an_undeclared_lag_is_undeclared(tmp_path):
    code = 'df["w1"] = df.groupby("store").w.shift()\npf.feols("y ~ x + w + w1 | store + year", df)'
    assert codes(judged(tmp_path, code), "error") == ["undeclared-feature"]


@pytest.mark.parametrize(
    ("formula", "more", "verdict", "errors"),
    [
        ("y ~ x + before | store + year", "", "invalid", ["feedback"]),
        ("y ~ x + before | store + year", HIDDEN, "unidentified", ["feedback"]),
        ("y ~ x | store + year", HIDDEN, "unidentified", ["feedback", "open-backdoor"]),
        ("y ~ x + before | year", HIDDEN, "unidentified", ["feedback", "open-backdoor"]),
    ],
)
def test_unit_effects_need_strict_exogeneity(tmp_path, formula, more, verdict, errors):
    model = lagged(tmp_path, f'{LAG}df = df.dropna()\npf.feols("{formula}", df)', more)
    assert (model.verdict, codes(model, "error")) == (verdict, errors)
    assert model.repair is None or model.repair.remove == ("store",)


def test_feedback_is_a_warning_in_a_long_panel(tmp_path):
    table = panel_table(units=10, periods=32)
    model = lagged(tmp_path, f'{LAG}pf.feols("y ~ x + before | store + year", df)', HIDDEN, table)
    assert (model.verdict, codes(model)) == ("valid", ["feedback"])
    assert any("is small" in each for each in model.assumptions)


def test_a_lag_of_the_exposure_has_to_be_added(tmp_path):
    dag = f"digraph {{ {KEYS} x1 [lag_of=x]  place -> {{x y}}  {{x x1}} -> y }}"
    code = 'df["x1"] = df.groupby("store").x.shift()\npf.feols("y ~ {} | store + year", df)'
    model = judged(tmp_path, code.format("x"), dag)
    assert (model.verdict, codes(model), model.repair.add) == ("invalid", ["feedback"], ("x1",))
    assert judged(tmp_path, code.format("x + x1"), dag).verdict == "valid"


def test_an_omitted_cause_below_both_keys_is_named(tmp_path):
    dag = DAG.replace("x -> y", "x -> y {store year} -> rent -> y")
    model = judged(tmp_path, 'pf.feols("y ~ x + w | store + year", df)', dag)
    assert "rent, which the fit leaves out" in model.assumptions[0]


UNMARKED = "digraph { x [role=exposure] y [role=outcome] x -> y  MORE }"


@pytest.mark.parametrize(
    ("code", "more", "lines"),
    [
        ('pf.feols("y ~ x | store + year", df)', "", ["store [role=unit]", "year [role=time]"]),
        (
            'smf.ols("y ~ x + C(year) + C(store)", df).fit()',
            "store year place [role=latent] place -> {x y}",
            ["store [role=unit]", "year [role=time]", "place [constant_within=store]"],
        ),
        ('smf.ols("y ~ w * m", df).fit()', "w m", ['x [column="w:m"]']),
        ('pf.feols("y ~ i(since, ref=-1) | store + year", df)', "store year", ['x [event_time="since"]']),
        (f'{LAG}smf.ols("y ~ x + before", df).fit()', "before -> {x y}", ["[lag_of=y]"]),
    ],
)
def test_the_lines_to_add_are_given(tmp_path, code, more, lines):
    try:
        text = str(audit_panel(tmp_path, code, UNMARKED.replace("MORE", more), fit=False))
    except auditor.AuditError as error:
        text = str(error)
    assert [line for line in lines if line not in text] == []


def test_an_identifier_raises_no_overlap_alarm_in_an_unmarked_dag(tmp_path):
    dag = UNMARKED.replace("MORE", "store -> {x y}")
    table = panel_table().assign(x=lambda table: np.where(table.store < 5, 0, table.year % 2))
    assert "poor-overlap" not in codes(judged(tmp_path, 'smf.ols("y ~ x + C(store)", df).fit()', dag, table, fit=True))
