"""No output shows a secret, and none that is kept shows a cell of the data."""

import time
import traceback
from pathlib import Path

import pytest

import auditor
from auditor.config import FORMATS
from auditor.redaction import redacted, shortened

SECRET = "Zq7xKv"
WITH_SECRETS = [
    "mysql://ana:{}@db.example/x",
    "postgresql+psycopg2://ana:a@b/c#{}@db.example:5432/x",
    "postgresql://ana:12/{}@db.example/x",
    "postgresql:/ana:{}@db.example/x",
    "redis://:{}@db.example",
    "https://{}@git.example/data.csv",
    "https://files.example/d.csv?token={}&raw=1",
    "https://files.example/d.csv?sv=1&anything={}",
    "https://files.example/d.csv?{}",
    "https://files.example/d/{}A1b2C3d4E5f6G7h8/export",
    "jdbc:sqlserver://db.example;user=ana;password={}",
    "DRIVER=x;UID=ana;PWD={{a;{}}};",
    "AccountName=a;AccountKey={}==;",
    "host=db.example password={} dbname=x",
    "host=db.example password = 'a {}'",
    "mssql:///?odbc_connect=UID%3Dana%3BPWD%3D{}",
    '"ana/{}@db.example:1521/x"',
    'open_it(user="ana", passwd="a b {}")',
    'open_it(user=\\"ana\\", password=\\"{}\\")',
    'DB_PASS: str = "{}"',
    'os.environ["API_KEY"] = "{}"',
    'os.getenv("DB_PASSWORD", "{}")',
    "storage_options={{'key': 'a', 'secret': '{}'}}",
    'headers={{"Authorization": "Bearer {}"}}',
    'headers={{"X-Api-Key": "{}"}}',
    'get(url, auth=("ana", "{}"))',
    'pymysql.connect(host(), "ana", "{}")',
    'create_engine("mysql://ana:" + "{}" + "@db.example")',
    "password: {}",
    'fetch("ana:{}@db.example:5432/x")',
    'fetch("/v1/data?key={}&page=1")',
    'fetch(key="{}")',
    'fetch("ghp_{}0123456789abcdefghij")',
]


@pytest.mark.parametrize("text", WITH_SECRETS)
def test_a_secret_is_hidden_wherever_the_text_is_cut(text):
    text = text.format(SECRET)
    assert not any(SECRET[:2] in shortened(text, most) for most in range(4, len(text) + 9))
    assert redacted(redacted(text)) == redacted(text)


@pytest.mark.parametrize(
    "text",
    [
        'df[df.token == "a"]',
        "df.query(\"password=='a' and passed=1\")",
        'df.sort_values("x", key=abs)',
        "df.query('age > @limit')",
        "https://files.example:8080/2024/household_survey_2024_final.csv",
        "signature = yes",
        "dags/token/model.py:3: secret is not in the DAG",
        r"C:\Users\ana@example\data.csv",
        'df[df.email == "ana@example.org"]',
    ],
)
def test_other_text_stays(text):
    assert redacted(text) == text


def test_long_text_takes_little_time():
    start = time.process_time()
    for piece in ("a://", "token", "connect(", 'pwd="', "http://a/1", "a:", "'a/"):
        redacted(piece * 10_000 + "@")
    assert time.process_time() - start < 5


URL = f"mysql://ana:{SECRET}@db.example/x"
SCRIPTS = {
    "a database": f'smf.ols(BASE, pd.read_sql("t", "{URL}"))',
    "cut inside the password": f'import lake\nsmf.ols(lake.formula("a_rather_long_table_name", "{URL}"), df)',
    "over several lines": f'smf.ols(BASE, pd.read_sql(\n  "t",\n  "{URL}"))',
    "a URL": f'smf.ols(BASE, pd.read_csv("https://a.example/d?k={SECRET}"))',
    "an unknown call": f'import lake\nsmf.ols(lake.formula("{URL}"), df)',
    "a filter": f'smf.ols(BASE, df[df.wage != "{URL}"])',
    "a query": f"smf.ols(BASE, df.query(\"wage != '{URL}'\"))",
    "a value": f'URL = "{URL}"\nsmf.ols(BASE, pd.read_csv(__import__("pathlib").Path(URL)))\nsmf.ols(open(URL).read(), df)',
    "a reason": f"smf.ols(BASE + ' + skill', df)  # audit: accept[mediator] see {URL}",
}


def everything_shown(command, *arguments):
    runs = [command(*arguments, "--format", kind, "--report", "r.html", "--summary", "s.md") for kind in FORMATS]
    kept = "".join(done.out for done in runs) + "".join(path.read_text() for path in Path().glob("[rs].*"))
    return kept, "".join(done.err for done in runs)


@pytest.mark.parametrize("code", SCRIPTS.values(), ids=SCRIPTS)
def test_no_output_has_a_scripts_secret(study, command, code):
    result = study.audit(code)
    shown = "".join([*everything_shown(command, "model.py", "--dag", "dag.dot"), repr(result.models), result.to_html()])
    assert SECRET[:2] not in shown


def test_nor_an_options(study, command):
    assert SECRET not in "".join(everything_shown(command, "--dag", "dag.dot", "--features", "age", "--data", URL))
    for options in ({"dag": "dag.dot", "data": URL}, {"dag": URL}, {"dag": f"a -> b\n{URL}"}):
        with pytest.raises(auditor.AuditError) as caught:
            auditor.audit(["age"], **options)
        assert SECRET not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)


def test_nor_that_of_a_script_that_fails(study, command):
    study.write(f'raise OSError("{"x" * 272} {URL}")\nsmf.ols(BASE, df)')
    done = command("model.py", "--dag", "dag.dot", "--run")
    assert done.status == 2 and "OSError: xxx" in done.err and SECRET[:2] not in done.err


@pytest.mark.parametrize("code", ["smf.ols(BASE, df)", "df['age'] = df.age.astype(float)\nsmf.ols(BASE, df)"])
@pytest.mark.parametrize("options", [(), ("--data", "workers.csv")])
def test_a_stray_cell_is_shown_only_in_an_error_on_standard_error(study, command, workers, code, options):
    workers.assign(age=workers.age.astype(str).mask(workers.index == 6, "Jane Roe")).to_csv("workers.csv", index=False)
    kept, errors = everything_shown(command, study.write(code), "--dag", "dag.dot", *options)
    assert "Jane" not in kept and ("Jane" in errors) == bool(options)
