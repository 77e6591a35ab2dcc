"""What is not understood puts in doubt all that it could write, and no more."""

import itertools
import os
import random

import pytest

from auditor.model.operations import OPERATIONS, is_attribute, signature
from auditor.model.places import Source
from auditor.readers.python.reading import read_model

FUZZ_ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))
FIT = "\nsmf.ols(BASE, df).fit()"
ACCEPT = "  # audit: accept[unreadable] known to be harmless"
UNREAD = {
    "a helper": "import helpers; df = helpers.clean(df)",
    "a method": "df = df.truncate(before=5)",
    "an argument that may move rows": "df = df.sort_values('age', key=abs)",
    "an argument that mixes columns": "df = df[['wage', 'training', 'age', 'region', 'sex', 'tenure', 'skill']].ffill(axis=1)",
    "options from the environment": "df = df.dropna(**eval_options(os.environ))",
    "a converter": "df = pd.read_csv('workers.csv', converters={'age': len})",
    "an output array": "np.multiply(df.hours, 0, df.age.values)",
    "numpy in place": "np.nan_to_num(df.tenure.values, copy=False)",
    "a needed column": "import helpers; df['age'] = helpers.tidy(df.age)",
    "the exposure": "import helpers; df['training'] = helpers.tidy(df.training)",
    "the outcome": "import helpers; df['wage'] = helpers.tidy(df.wage)",
    "a bound from the environment": "df['age'] = df.age.clip(upper=int(os.environ['CAP']))",
    "a file that is rounded as it is written": "df.to_csv('x.csv', float_format='%.0f'); df = pd.read_csv('x.csv')",
}
BY_NAME = {name: code for name, code in UNREAD.items() if not name.startswith("a file")}


@pytest.mark.parametrize("code", UNREAD.values(), ids=UNREAD)
def test_valid_terms_do_not_pass(study, code):
    model = study.model(code + FIT)
    assert (model.verdict, model.passed, model.findings[0].line) == ("unknown", False, 8)


@pytest.mark.parametrize("code", BY_NAME.values(), ids=BY_NAME)
def test_an_acceptance_on_the_line_settles_it(study, code):
    (model,) = study.audit(code + ACCEPT + FIT).models
    assert model.passed and model.findings[0].message.startswith("the terms are valid; line 8 is not checked")


@pytest.mark.parametrize("code", BY_NAME.values(), ids=BY_NAME)
@pytest.mark.parametrize("comment", ["", ACCEPT])
def test_a_mediator_in_the_formula_fails_all_the_same(study, command, code, comment):
    done = command(
        study.write(f"{code}{comment}\nsmf.ols(BASE + ' + skill', df).fit()"), "--dag", "dag.dot", "--no-report"
    )
    assert done.status == 1 and "error[mediator]" in done.out


@pytest.mark.parametrize(
    ("later", "code"),
    [
        ("df = helpers.trim(df)", "unreadable"),
        ("df = df.replace(0, 1)", "unreadable"),
        ("df = df[df.wage > 25]", "selection"),
        ("df['age'] = df.skill", "mediator"),
    ],
)
def test_an_acceptance_covers_no_later_line(study, later, code):
    model = study.model(f"import helpers\ndf = helpers.clean(df){ACCEPT}\n{later}{FIT}")
    assert not model.passed and code in [each.code for each in model.findings if each.severity == "error"]


def test_accepting_the_error_leaves_the_unread_line(study):
    model = study.model("df = df.truncate(before=5)\nsmf.ols(BASE + ' + skill', df)  # audit: accept[mediator] wanted")
    assert (model.verdict, model.passed) == ("unknown", False)


ONE_COLUMN = [
    "helpers.score(df.{0})",
    "df.{0}.rolling(3).mean()",
    "df.{0}.ewm(span=3).std() * 2",
    "np.arctan2(df.hours, df.{0})",
    "df.{0}.astype(str).str.center(9)",
    "df.{0}.shift(1, freq=None)",
    "df[['hours', '{0}']].to_numpy().sum(axis=-1)",
    "np.percentile(df[['hours', '{0}']], 50, 1)",
]


@pytest.mark.parametrize("step", ONE_COLUMN)
@pytest.mark.parametrize(("source", "verdict"), [("hours", "valid"), ("skill", "invalid")])
def test_a_step_that_makes_one_column_has_its_inputs_as_sources(study, step, source, verdict):
    code = f"import helpers\ndf['extra'] = {step.format(source)}\nsmf.ols(BASE + ' + extra', df)"
    assert study.model(code, fit=False).verdict == verdict


@pytest.mark.parametrize(
    "step", ["df.rolling(3).skill.mean()", "df.rolling(3).mean()['skill']", "df.agg('cumsum')['skill']"]
)
def test_a_summary_of_what_was_not_understood_is_no_constant(study, step):
    assert not study.model(f"df['extra'] = {step}\nsmf.ols(BASE + ' + extra', df)", fit=False).passed


def test_a_column_that_the_fit_does_not_use_changes_nothing(study):
    assert study.model("import helpers\ndf['extra'] = helpers.score(df.skill)" + FIT, fit=False).verdict == "valid"


def test_a_limit_after_the_fit_leaves_its_verdict(study):
    models = study.audit("smf.ols(BASE + ' + skill', df)\nwhile True:\n    pass", fit=False).models
    assert [model.verdict for model in models] == ["invalid", "unknown"]


STAND_INS = [
    *("df", "df.age", "df.age.values", "df.age.mean()", "df.describe()", "df.columns", "df.groupby('sex')", "df.loc"),
    *("'age'", "['age', 'sex']", "[df.age]", "[['age']]", "{'age': df.age}", "{'age': 1}", "1", "0.5", "None", "True"),
    *("np", "int", "os.environ['A']", "helpers.thing()", "lambda x: x", "slice(2)", "pl.col('age')", "()"),
]
RECEIVERS = {"": ["df", "df.age", "df.values"], ".groupby": ["df.groupby('sex')", "df.groupby('sex').age"]}
RECEIVERS |= {name: [f"df.region{name}"] for name in (".str", ".dt", ".cat")}
RECEIVERS |= {"polars.DataFrame": ["pl.read_csv('workers.csv')"], "polars.Expr": ["pl.col('age')"]}


@pytest.mark.slow
def test_no_argument_makes_the_reader_itself_fail(study):
    """The reader's own TypeErrors are not caught where they arise, so there must be none."""
    choose, failures = random.Random(0), []
    names = [name for row in OPERATIONS for name in row.names if not is_attribute(name)]
    for name, _ in itertools.product(names, range(FUZZ_ROUNDS // 50)):
        owner, _, member = name.rpartition(".")
        listed = signature(name)
        arguments = choose.choices(STAND_INS, k=choose.randint(0, max(len(listed.positional), 1)))
        keywords = sorted(listed.keywords - set(listed.positional[: len(arguments)]))
        arguments += [
            f"{key}={choose.choice(STAND_INS)}"
            for key in choose.sample(keywords, min(len(keywords), choose.randint(0, 2)))
        ]
        code = f"{choose.choice(RECEIVERS.get(owner, [owner]))}.{member}({', '.join(arguments)})"
        code = f"pl.read_csv('workers.csv').with_columns({code})" if owner == "polars.Expr" else code
        header = "import os, math, operator, builtins, datetime, scipy, helpers, numpy, numpy as np, pandas, polars, polars as pl"
        text = f"{header}\ndf = pandas.read_csv('workers.csv')\nmade = {code}\ndf['new'] = made\nmade['age']"
        if any(
            model.unknown and "auditor's own" in model.unknown.reason
            for model in read_model(Source(study.folder / "x.py", text)).models
        ):
            failures.append(code)
    assert not failures, "\n".join(failures)
