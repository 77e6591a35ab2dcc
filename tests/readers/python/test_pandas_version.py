"""A script means what its own pandas means. Each older meaning is held against today's spelling of it, really run."""

import pytest

from auditor.readers.python.pandas_version import pinned_releases

FIT = "\nresult = smf.ols(BASE, df).fit()"
MATRIX = "\nresult = sm.OLS(df.wage, sm.add_constant(X), missing='drop').fit()"
NUMBERS = "\ndf = pd.get_dummies(df, columns=['region'], drop_first=True{})\nX = df.drop(columns=['wage', 'skill', 'promoted']).select_dtypes('number')"
GAPS = "df['region'] = df.region.where(df.age > 20)\n"


@pytest.mark.parametrize(
    ("name", "text", "releases"),
    [
        ("requirements.txt", "numpy\npandas==2.2.3  # pinned\n", (2,)),
        ("requirements.txt", "Pandas[excel] >= 1.5, < 3\r\n", (1, 2)),
        ("requirements.txt", "pandas>=1.0", (2, 3)),
        ("requirements.txt", "pandas~=1.5", (1,)),
        ("requirements.txt", "pandas<3.1", (1, 2, 3)),
        ("requirements.txt", "geopandas==1.0\npandas-stubs==2.0\n# pandas==1.1\npandas\n", ()),
        ("requirements-dev.txt", "pandas==3.0.*", (3,)),
        ("pyproject.toml", '[project]\ndependencies = ["numpy>=1", "pandas>=3.0"]', (3,)),
        ("pyproject.toml", '[tool.poetry.dependencies]\npandas = "^2.1"', (2,)),
        ("pyproject.toml", '[tool.poetry.dependencies]\npandas = { version = ">=2,<3", extras = [] }', (2,)),
        ("uv.lock", '[[package]]\nname = "pandas"\nversion = "2.3.1"\n', (2,)),
        ("Pipfile.lock", '{"default": {"pandas": {"hashes": ["a"],\n"version": "==1.5.3"}}}', (1,)),
        ("environment.yml", "dependencies:\n  - conda-forge::pandas=2.1.4=py311\n", (2,)),
    ],
)
def test_pins(tmp_path, name, text, releases):
    (tmp_path / ".git").mkdir()
    (tmp_path / name).write_text(text)
    (tmp_path / "analysis").mkdir()
    assert pinned_releases(tmp_path / "analysis") == releases


OLDER = {
    "fillna by method": (
        None,
        "df['tenure'] = df.tenure.fillna(method='bfill')" + FIT,
        "df['tenure'] = df.tenure.bfill()" + FIT,
    ),
    "pad": (None, "df = df.pad()" + FIT, "df = df.ffill()" + FIT),
    "errors ignored": (None, "df['sex'] = pd.to_numeric(df.sex, errors='ignore')" + FIT, FIT),
    "append": (
        None,
        "df = df[:100].append(df[300:], ignore_index=True)" + FIT,
        "df = pd.concat([df[:100], df[300:]])" + FIT,
    ),
    "an axis by position": (None, "df = df.drop('hours', 1).dropna(0)" + FIT, FIT),
    "applymap": (None, "df[['age']] = df[['age']].applymap(np.log)" + FIT, "df['age'] = np.log(df.age)" + FIT),
    "numpy's float": (None, "df['age'] = df.age.astype(np.float)" + FIT, FIT),
    "bad lines": (None, "df = pd.read_csv('workers.csv', error_bad_lines=False)" + FIT, FIT),
    "in place on a column": (
        "2.2",
        "df['tenure'].fillna(0, inplace=True)" + FIT,
        "df['tenure'] = df.tenure.fillna(0)" + FIT,
    ),
    "in place on a copy": ("3.0", "df['tenure'].fillna(0, inplace=True)" + FIT, FIT),
    "an old spelling dates the rest": (
        None,
        "df['tenure'].fillna(0, inplace=True)\ndf = df.pad()" + FIT,
        "df['tenure'] = df.tenure.fillna(0)" + FIT,
    ),
    "a gap as text": (
        "2.2",
        GAPS + "df['region'] = df.region.astype(str)" + FIT,
        GAPS + "df['region'] = df.region.fillna('nan')" + FIT,
    ),
    "a gap as text, among dummies": (
        "2.2",
        GAPS
        + "df['region'] = df.region.astype(str)\ndf['sex'] = (df.sex == 'F') * 1"
        + NUMBERS.format(", dtype=int")
        + MATRIX,
        GAPS
        + "df['region'] = df.region.fillna('nan')\ndf['sex'] = (df.sex == 'F') * 1"
        + NUMBERS.format(", dtype=int")
        + MATRIX,
    ),
    "replace makes numbers": (
        "2.2",
        "df['sex'] = df.sex.replace({'F': 1, 'M': 0})" + NUMBERS.format(", dtype=int") + MATRIX,
        "df['sex'] = df.sex.map({'F': 1, 'M': 0})" + NUMBERS.format(", dtype=int") + MATRIX,
    ),
    "replace leaves objects": (
        "3.0",
        "df['region'] = df.region.replace({'east': 0, 'north': 1, 'west': 2})\nBASE = BASE.replace('C(region)', 'region')"
        + FIT,
        FIT,
    ),
    "dummies are numbers": (
        "1.5",
        "df['sex'] = (df.sex == 'F') * 1" + NUMBERS.format("") + MATRIX,
        "df['sex'] = (df.sex == 'F') * 1" + NUMBERS.format(", dtype=int") + MATRIX,
    ),
}


@pytest.mark.parametrize(("pin", "old", "today"), OLDER.values(), ids=OLDER)
def test_older_meanings(study, pin, old, today):
    if pin:
        (study.folder / "requirements.txt").write_text(f"pandas=={pin}")
    fit = study.model(old).fit
    study.write(today)
    result = study.execute()["result"]
    assert (fit.as_written.coefficient, fit.as_written.n) == (pytest.approx(result.params["training"]), result.nobs)


@pytest.mark.parametrize(("pin", "verdict"), [("pandas==2.2", "invalid"), ("pandas==3.0", "valid"), ("", "invalid")])
def test_where_no_release_is_known_the_stricter_verdict_holds(study, pin, verdict):
    (study.folder / "requirements.txt").write_text(pin)
    model = study.model("df['tenure'].fillna(df.skill, inplace=True)" + FIT)
    assert model.verdict == verdict
    assert ["pandas 2" in sentence for sentence in model.assumptions] == [True] * (not pin)


def test_the_interpreter_of_a_run_outranks_the_pins(study):
    (study.folder / "requirements.txt").write_text("pandas==2.2")
    assert study.model("df['tenure'].fillna(df.skill, inplace=True)" + FIT, run=True).verdict == "valid"


def test_a_path_from_windows(study):
    assert study.model(r"df = pd.read_csv('..\\study\\workers.csv')" + FIT).fit.as_written.n == 575
