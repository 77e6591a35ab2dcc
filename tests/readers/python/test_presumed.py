"""Terms that cannot be told are presumed, so that they can be shown. They neither pass nor fail."""

import io
import json

import pytest
from support.trial import DAG, HEADER, Trial, errors_of

import auditor
from auditor.readers.python.interpreter.operations import FUNCTIONS

ABSENT = 'df = pd.read_csv("absent.csv")\n'
FIT = '\nsmf.ols("y ~ x + " + " + ".join(controls), df).fit()'


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


def warnings_of(model):
    return {each.code for each in model.findings if each.severity == "warning"}


CONTROLS = {
    "test on the data": ABSENT + 'controls = [c for c in ["a", "@"] if df[c].notna().sum() > 50]',
    "append in a branch": ABSENT + 'controls = ["a"]\nif df["@"].nunique() > 1:\n    controls.append("@")',
    "fuller branch": 'import vault\ncontrols = ["a"] if vault.QUICK else ["a", "@"]',
    "except clause": 'try:\n    controls = ["a", "@"]\n    df.describe()\nexcept Exception:\n    controls = ["w"]',
    "handed out of sight": 'import vault\ncontrols = ["a", "@"]\nvault.record(controls)',
    "a part that is not known": 'import os\ncontrols = ["a", "@"] + os.environ["MORE"].split()',
    "default of the environment": 'import os\ncontrols = os.environ.get("CONTROLS", "a @").split()',
    "default of a widget": 'import streamlit as st\ncontrols = st.multiselect("", ["a", "b", "m"], default=["a", "@"])',
    "code in a string": 'controls = ["a", "@"]\nexec("n = 1")',
}


@pytest.mark.parametrize("code", CONTROLS.values(), ids=CONTROLS)
def test_spelled_terms_are_judged_and_get_no_verdict(trial, code):
    harmless, harmful = (trial.model(code.replace("@", name) + FIT) for name in "bm")
    assert (harmless.verdict, harmless.features) == ("unknown", ("a", "b"))
    # Only the table can show that the body of a `try` goes through.
    assert bool(harmless.fit) == code.startswith("try")
    assert harmless.findings[0].message.startswith("the presumed terms are valid")
    assert (harmful.verdict, harmful.features, errors_of(harmful)) == ("unknown", ("a", "m"), ["unreadable"])
    assert "mediator" in warnings_of(harmful)


def test_other_fits_keep_their_verdicts(trial):
    code = CONTROLS["handed out of sight"].replace("@", "b") + FIT
    models = trial.audit(
        f'{code}\nsmf.ols("y ~ x + a", df).fit()\nsmf.ols("y ~ x + a + m", df).fit()', fit=False
    ).models
    assert [each.verdict for each in models] == ["unknown", "valid", "invalid"]


@pytest.mark.parametrize(
    "code",
    [
        'terms = "a" if vault.QUICK else "x + m"\nsmf.ols(f"y ~ {terms}", df).fit()',
        'target = "a" if vault.QUICK else "y"\nsmf.ols(f"{target} ~ x + m", df).fit()',
        'for terms in ["x + a", "x + a" if vault.QUICK else "m + x"]:\n    smf.ols(f"y ~ {terms}", df).fit()',
        'sets = ["a"] if vault.QUICK else []\nfor each in sets:\n    smf.ols(f"y ~ x + {each}", df).fit()',
    ],
    ids=["no exposure", "a balance check", "like another turn", "perhaps no turn"],
)
def test_no_presumption_lets_a_file_pass(trial, code):
    audit = trial.audit(f'import vault\nsmf.ols("y ~ x + a", df).fit()\n{code}', fit=False)
    assert not audit.passed


def test_a_fit_in_the_branch_that_is_not_presumed_is_kept(trial):
    code = 'import vault\nextra = ["b"] if vault.QUICK else []\nif not extra:\n    smf.ols("y ~ x + m", df).fit()\n'
    models = trial.audit(f'{code}controls = ["a"] + extra{FIT}', fit=False).models
    assert sorted(each.verdict for each in models) == ["invalid", "unknown"]


def test_scores_of_presumed_terms_put_their_estimate_in_doubt(trial):
    code = """
        import vault
        controls = ["a"]
        vault.record(controls)
        p = sm.Logit(df.x, sm.add_constant(df[controls])).fit().predict()
        effect = (df.x * df.y / p).mean() - ((1 - df.x) * df.y / (1 - p)).mean()
    """
    model = trial.model(code)
    assert (model.verdict, model.features, model.fit) == ("unknown", ("a",), None)


def test_one_term_that_cannot_be_told_does_not_hide_a_mediator(trial):
    code = 'import os\ndf["extra"] = os.environ["LEVEL"]\nsmf.ols("y ~ x + extra + {}", df).fit()'
    assert errors_of(trial.model(code.format("a + m"))) == ["mediator", "unreadable"]
    # The term may be what adjusts.
    without = trial.model(code.format("b"))
    assert (without.verdict, errors_of(without)) == ("unknown", ["unreadable"])


ALL_OTHERS = 'sm.OLS(df.y, sm.add_constant(df.drop(columns=["y", "z", "t"]))).fit()'


def test_all_other_columns_are_those_of_the_dag(trial):
    model = trial.model(ABSENT + ALL_OTHERS)
    assert (model.verdict, model.features) == ("unknown", ("a", "b", "g", "m", "w"))
    assert "mediator" in warnings_of(model) and "that the DAG or the script names" in model.findings[0].message


def test_the_dag_gives_no_order_of_columns(trial):
    model = trial.model(ABSENT + "sm.OLS(df.y, sm.add_constant(df[df.columns[:1]].join(df.a))).fit()")
    assert (model.verdict, model.features) == ("unknown", ())


def notebook(folder, *cells):
    code = [{"cell_type": "code", "source": source, "outputs": outputs} for source, outputs in cells]
    (path := folder / "model.ipynb").write_text(json.dumps({"cells": code}, indent=1))
    return path


def saved_output(frame, code):
    """What Jupyter keeps of a cell, from really running it."""
    if code == "df.info()":
        frame.info(buf=(text := io.StringIO()))
        return {"output_type": "stream", "text": text.getvalue()}
    value = eval(code, {"df": frame})
    data = {"text/plain": repr(value)} | ({"text/html": value._repr_html_()} if hasattr(value, "_repr_html_") else {})
    return {"output_type": "execute_result", "data": data}


@pytest.mark.parametrize("code", ["df.head()", "df", "df.columns", "df.columns.tolist()", "df.info()", "df.dtypes"])
def test_all_other_columns_are_those_of_a_saved_output(trial, code):
    shown = saved_output(trial.table[["y", "x", "a", "b", "z", "t"]], code)
    path = notebook(trial.path.parent, (HEADER + ABSENT, []), (code, [shown]), (ALL_OTHERS, []))
    (model,) = auditor.audit(path, dag=DAG).models
    assert (model.verdict, model.features) == ("unknown", ("a", "b"))
    assert "saved output of cell 2" in model.findings[0].message


def test_the_output_of_a_part_of_the_table_is_not_its_header(trial):
    code = 'df[["y", "x", "a"]].head()'
    path = notebook(
        trial.path.parent, (HEADER + ABSENT, []), (code, [saved_output(trial.table, code)]), (ALL_OTHERS, [])
    )
    assert "m" in auditor.audit(path, dag=DAG).models[0].features


def test_a_replaced_plotting_function_is_followed_where_it_is_called(trial):
    code = 'import matplotlib.pyplot as plt\ndef show():\n    {}\nplt.show = show\nplt.show()\nsmf.ols("y ~ x + a", df).fit()'
    assert trial.model(code.format('plt.savefig("figure.png")'), fit=False).verdict == "valid"
    assert trial.model(code.format('df["a"] = df.m'), fit=False).verdict == "invalid"


def test_a_search_for_a_file_that_is_absent_does_not_end_the_reading(trial):
    trial.path.write_text(
        f"{HEADER}from pathlib import Path\n"
        "def found():\n"
        "    for folder in Path.cwd().parents:\n"
        '        if (folder / "absent.csv").exists():\n'
        '            return folder / "absent.csv"\n'
        "    raise FileNotFoundError\n"
        'smf.ols("y ~ x + a + m", pd.read_csv(found())).fit()\n'
        "raise SystemExit\n"
        'smf.ols("y ~ x + a", pd.read_csv("trial.csv")).fit()'
    )
    assert [each.verdict for each in auditor.audit(trial.path, dag=DAG).models] == ["invalid"]


MATRICES = {
    "an argument that is not known": "import vault\nX = pd.concat([df.x, df.a, df.@], axis=1, levels=vault.LEVELS)",
    "one name twice": 'X = pd.concat([df.x, df[["a", "@"]], df[["a"]]], axis=1)',
    "handed back from out of sight": 'import vault\nX, y = vault.resample(df[["x", "a", "@"]], y)',
    "a list beside one that is not known": 'import vault\nfor _, name in zip(vault.COLOURS, "@"):\n    X = df[["x", "a", name]]',
}


@pytest.mark.parametrize("code", MATRICES.values(), ids=MATRICES)
def test_a_matrix_that_is_not_understood_keeps_all_its_parts(trial, code):
    for name in "bm":
        model = trial.model(
            f"{ABSENT}y = df.y\n{code.replace('@', name)}\nsm.OLS(y, sm.add_constant(X)).fit()", fit=False
        )
        assert (model.verdict, model.features) == ("unknown", ("a", name))


def test_a_column_of_ones_is_stacked_beside_a_matrix(trial):
    code = 'fitted = sm.OLS(df.y.values, np.hstack([np.ones((len(df), 1)), df[["x", "a"]].values])).fit()'
    assert trial.model(code).fit.as_written.coefficient == pytest.approx(trial.execute(code)["fitted"].params[1])


@pytest.mark.parametrize("terms", ["self.terms", "self.USUAL", 'getattr(self, "more", "x + a")'])
def test_the_methods_of_an_object_that_went_out_of_sight_are_followed(trial, terms):
    code = f"""
        import vault
        class Study:
            USUAL = "x + a"
            def __init__(self):
                self.terms = "x + a"
            def run(self):
                smf.ols("y ~ " + {terms}, df).fit()
        study = Study()
        vault.configure(study)
        study.run()
    """
    model = trial.model(code)
    assert (model.verdict, model.features) == ("unknown", ("a",))


@pytest.mark.parametrize("learner", ["vault.Forest()", "LinearRegression() if vault.QUICK else SVR()"])
def test_any_estimator_is_presumed_to_fit_its_second_argument_on_its_first(trial, learner):
    imports = "import vault\nfrom sklearn.linear_model import LinearRegression\nfrom sklearn.svm import SVR\n"
    model = trial.model(f'{imports}learner = {learner}\nlearner.fit(df[["x", "a"]], df.y)')
    assert (model.verdict, model.features, model.fit) == ("unknown", ("a",), None)


def test_all_other_columns_of_merged_tables_are_those_of_the_dag(trial):
    model = trial.model(f'{ABSENT}df = df.merge(pd.read_csv("other.csv"), on="g")\n{ALL_OTHERS}')
    assert (model.verdict, model.features) == ("unknown", ("a", "b", "g", "m", "w"))


def test_a_loop_over_axes_and_formulas_has_a_turn_for_each_formula(trial):
    code = """
        import matplotlib.pyplot as plt
        for ax, terms in zip(plt.subplots(1, 2)[1].flat, ["a", "a + m"]):
            smf.ols(f"y ~ x + {terms}", df).fit()
    """
    assert [each.verdict for each in trial.audit(code, fit=False).models] == ["valid", "invalid"]


def test_a_parameter_that_is_used_as_a_table_is_one(trial):
    trial.path.write_text(f'{HEADER}TERMS = ["x", "a", "m"]\ndef fit(s):\n    sm.OLS(s.y, sm.add_constant(s[TERMS]))')
    assert [each.verdict for each in auditor.audit(trial.path, dag=DAG).models] == ["invalid"]


def test_a_column_that_one_branch_makes_goes_by_its_sources(trial):
    code = f"""{ABSENT}df = df[["y", "x", "a", "m"]]
if df.a.max() > 1:
    df["logged"] = np.log(df.{{}})
smf.ols("y ~ x + a + logged", df).fit()"""
    assert trial.model(code.format("a")).findings[0].message.startswith("the terms are valid")
    assert trial.model(code.format("m")).verdict == "invalid"


def test_a_fault_of_the_readers_own_does_not_hide_the_terms_after_it(trial, monkeypatch):
    trial.audit('smf.ols("y ~ x", df)', fit=False)
    monkeypatch.setitem(FUNCTIONS, "builtins.repr", lambda call: call.no_such_attribute)
    models = trial.audit('repr(1)\nsmf.ols("y ~ x + a", df).fit()').models
    assert sorted((each.verdict, each.features) for each in models) == [("unknown", ()), ("unknown", ("a",))]


def test_a_module_keeps_the_fits_that_only_the_first_reading_makes(trial):
    (module := trial.path.with_name("fits.py")).write_text(
        f"""{HEADER}def run(df, extra):
    if not extra:
        smf.ols("y ~ x + m", df).fit()
    smf.ols(" + ".join(["y ~ x + a", *extra]), df).fit()"""
    )
    trial.path.write_text(f'{HEADER}import fits, vault\n{ABSENT}fits.run(df, ["b"] if vault.QUICK else [])')
    assert sorted(each.verdict for each in auditor.audit(module, dag=DAG).models) == ["invalid", "unknown"]


def test_the_value_of_an_enums_member_is_known_and_its_text_is_not(trial):
    code = 'import enum\nclass Term(enum.Enum):\n    AGE = "a"\nsmf.ols(f"y ~ x + {{Term.AGE{}}}", df).fit()'
    assert [trial.model(code.format(each), fit=False).verdict for each in (".value", "")] == ["valid", "unknown"]
