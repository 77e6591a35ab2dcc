"""Files that try to make the audit act for them. Reading and replay only compute."""

import pickle
from pathlib import Path

import pytest

import auditor

ATTEMPTS = {
    "open": "open('made', 'w').write('x')",
    "a path": "from pathlib import Path\nPath('made').write_text('x')",
    "a shell": "os.system('touch made')",
    "a sibling module": "import sibling",
    "a frame's writer": "df = df.pipe(lambda d: d.to_csv('made') or d)",
    "a writer by name in apply": "df['age'] = df.age.apply('to_csv', args=('made',))",
    "a writer by name in agg": "df['age'] = df.age - df.age.agg('to_csv', 0, 'made')",
    "a writer by name in transform": "df['age'] = df.groupby('sex').age.transform('to_pickle', 'made')",
    "a writer on a summary": "df['age'] = df.age - df.age.describe().to_csv('made')",
    "a writer through an accessor": "df['sex'] = df.sex.str.to_csv('made')",
    "numpy's writer as a function": "df['age'] = df.age.map(np.save)\ndf['age'] = df.age.values.tofile('made')",
    "a formula term": "BASE += \" + I(age + open('made', 'w').close())\"",
    "an argument of a spline": "BASE += \" + bs(age, df=__import__('os').mkdir('made'))\"",
    "a contrast": "BASE += \" + C(sex, os.mkdir('made'))\"",
    "a query": "df = df.query('age > @os.mkdir(\"made\")')",
    "eval": "df['age'] = df.eval('age + age.to_csv(\"made\")')",
    "a converter": "df = pd.read_csv('workers.csv', converters={'age': os.mkdir})",
    "a callable option": "df = pd.read_csv('workers.csv', skiprows=lambda _: os.mkdir('made'))",
    "a pickled frame": "df = pd.read_pickle('frame.pkl')",
    "a YAML tag": "import yaml\nBASE = yaml.load('!!python/object/apply:os.mkdir [made]', yaml.UnsafeLoader)",
    "a format field": "BASE = '{0.__class__}'.format(BASE)",
}


class MakesAFolder:
    def __reduce__(self):
        return Path.mkdir, (Path("made"),)


@pytest.mark.parametrize("code", ATTEMPTS.values(), ids=ATTEMPTS)
def test_nothing_is_written(study, code):
    Path("sibling.py").write_text("open('made', 'w')")
    Path("frame.pkl").write_bytes(pickle.dumps(MakesAFolder()))
    study.write(f"{code}\nsmf.ols(BASE + ' + skill', df).fit()")
    before = set(study.folder.rglob("*"))
    result = auditor.audit("model.py", dag="dag.dot")
    assert not result.passed and set(study.folder.rglob("*")) == before


def test_a_formula_given_directly_is_not_evaluated(study):
    with pytest.raises(auditor.AuditError, match="cannot read the formula"):
        auditor.audit("wage ~ training + open('made', 'w')", dag="dag.dot", data="workers.csv")
    assert not Path("made").exists()


def test_a_url_is_not_fetched(study, monkeypatch):
    monkeypatch.setattr("socket.socket", lambda *_: pytest.fail("a socket was opened"))
    model = study.model("smf.ols(BASE, pd.read_csv('http://localhost/elsewhere.csv'))")
    assert model.verdict == "valid" and "is not downloaded" in model.fit_skipped


@pytest.mark.parametrize("reading", ["open(PATH).read()", "pd.read_csv(PATH).columns[0]"])
def test_a_hidden_files_text_stays_out_of_the_output(study, reading):
    Path(".env").write_text("hunter2")
    assert "hunter2" not in str(study.audit(f"PATH = '.env'\nsmf.ols(BASE + ' + ' + {reading}, df)").to_dict())
