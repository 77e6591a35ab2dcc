"""Finding the table that a script means, and opening each kind of file."""

import gzip
import json
import shutil
import zipfile

import pandas as pd
import pyreadstat
import pytest
import statsmodels.formula.api as smf
from support.pricing import assert_priced
from support.trial import DAG, HEADER, Trial, trial_table

import auditor
from auditor.cli import main
from auditor.data import namesakes, packed

TABLE = trial_table()
COEFFICIENT = smf.ols("y ~ x + a", TABLE).fit().params["x"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "project"
    for folder in (".git", "data", "notebooks"):
        (root / folder).mkdir(parents=True)
    TABLE.to_csv(root / "data/my trial.csv", index=False)
    monkeypatch.chdir(root)
    return root


def audited(project, loader, before="", **options):
    script = project / "notebooks/model.py"
    imports = "import gzip, io, os, zipfile, requests\nfrom pathlib import Path"
    script.write_text(f'{HEADER}{imports}\n{before}\ndf = {loader}\nsmf.ols("y ~ x + a", df).fit()\n')
    (model,) = auditor.audit(script, dag=DAG, **options).models
    assert model.verdict == "valid"
    return model


def is_substituted(model):
    assert model.fit, model.fit_skipped
    assert model.fit.as_written.coefficient == pytest.approx(COEFFICIENT)
    return any(finding.code == "substitute-table" for finding in model.findings)


@pytest.mark.parametrize(
    ("path", "before"),
    [
        ("os.path.join(os.path.pardir, 'data', 'my trial.csv')", ""),
        ("os.pardir + os.sep + 'data/my trial.csv'", ""),
        ("os.path.join(os.path.dirname(os.getcwd()), 'data', 'my trial.csv')", ""),
        ("os.path.join(os.getcwd(), 'data', 'my trial.csv')", ""),
        ("os.path.split(os.path.abspath(''))[0] + '/data/my trial.csv'", ""),
        ("Path(__file__).parent.with_name('data') / Path('my trial.txt').with_suffix('.csv')", ""),
        ("Path().resolve().parents[0] / 'data' / 'my trial.csv'", ""),
        ("root / 'data/my trial.csv'", "root = Path.cwd().parent if Path.cwd().name == 'notebooks' else Path('x')"),
        ("'my trial.csv'", "os.chdir(os.path.dirname(__file__) + '/../data')"),
        ("here('data/my trial.csv')", "from pyprojroot import here"),
    ],
)
def test_a_path_that_leads_to_the_table(project, path, before):
    assert not is_substituted(audited(project, f"pd.read_csv({path})", before))


@pytest.mark.parametrize(
    ("path", "before"),
    [
        ("'https://example.invalid/me/study/blob/main/my%20trial.csv?raw=true'", ""),
        (r"r'C:\Users\me\Desktop\My Trial.csv'", ""),
        ("'/content/drive/MyDrive/my trial.csv'", ""),
        ("'my trial.csv'", ""),
        ("'my trial.csv'", "os.chdir('/Users/me/study')"),
        ("'my trial.csv'", "os.chdir(os.environ['STUDY'])"),
        ("Path.home() / 'nowhere' / 'my trial.csv'", ""),
        ("path", "path = os.path.join(os.environ['DATA'], 'my trial.csv')"),
        ("f'{folder}/my trial.csv'", "import kagglehub\nfolder = kagglehub.dataset_download('me/trial')"),
        ("io.BytesIO(uploaded['my trial.csv'])", "from google.colab import files\nuploaded = files.upload()"),
        ("io.StringIO(requests.get(url).text)", "url = 'https://example.invalid/my trial.csv'"),
    ],
)
def test_the_projects_file_of_that_name_is_read(project, path, before):
    assert is_substituted(audited(project, f"pd.read_csv({path})", before))


@pytest.mark.parametrize("form", ["text", "json", "markdown", "sarif", "github", "gitlab"])
def test_every_format_says_so(project, capsys, form):
    audited(project, "pd.read_csv('/kaggle/input/my trial.csv')", fit=False)
    (project / "dag.dot").write_text(DAG)
    assert main(["notebooks/model.py", "--dag", "dag.dot", "--no-fit", "--no-report", "--format", form]) == 0
    assert "data/my trial.csv is read in place of /kaggle/input/my trial.csv" in capsys.readouterr().out


def test_of_several_tables_only_copies_and_the_nearest_folder_settle_it(project):
    (project / "raw").mkdir()
    shutil.copy(project / "data/my trial.csv", project / "raw")
    assert is_substituted(audited(project, "pd.read_csv('/home/me/my trial.csv')"))
    TABLE.head(99).to_csv(project / "raw/my trial.csv", index=False)
    assert is_substituted(audited(project, "pd.read_csv('/home/me/data/my trial.csv')"))
    reason = audited(project, "pd.read_csv('/home/me/my trial.csv')").fit_skipped
    assert "data/my trial.csv and raw/my trial.csv" in reason and "--data 'my trial.csv'" in reason


def test_hidden_linked_and_installed_files_are_passed_over(project):
    for folder in (project / ".secret", project / "env", project.parent / "outside"):
        folder.mkdir()
        TABLE.to_csv(folder / "other.csv")
    (project / "env/pyvenv.cfg").touch()
    (project / "linked").symlink_to(project.parent / "outside")
    (project / "other.csv").symlink_to(project.parent / "outside/other.csv")
    model = audited(project, "pd.read_csv('https://example.invalid/other.csv?token=abc')")
    assert "--data other.csv" in model.fit_skipped and "abc" not in model.fit_skipped


def test_a_script_cannot_move_the_project(project):
    (outside := project.parent / "outside").mkdir()
    (outside / "terms.json").write_text(json.dumps("y ~ x + a"))
    script = project / "model.py"
    script.write_text(
        f"{HEADER}import json, os\nos.chdir({str(outside)!r})\n"
        "smf.ols(json.load(open('terms.json')), pd.read_csv('none.csv')).fit()"
    )
    assert "outside the project" in auditor.audit(script, dag=DAG).models[0].findings[0].message


def test_the_search_is_bounded(project, monkeypatch):
    monkeypatch.setattr(namesakes, "MAX_ENTRIES", 3)
    assert "too many files" in audited(project, "pd.read_csv('/home/me/my trial.csv')").fit_skipped


def test_a_namesake_that_is_another_table_costs_only_the_numbers(project):
    TABLE.drop(columns="a").to_csv(project / "data/other.csv")
    assert "no column 'a'" in audited(project, "pd.read_csv('/home/me/other.csv')").fit_skipped


def test_a_pointer_of_git_lfs_is_no_table(project):
    (project / "data/large.csv").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    assert "Git LFS" in audited(project, "pd.read_csv('../data/large.csv')").fit_skipped


def write(path):
    if ".sav" in path.suffixes:
        pyreadstat.write_sav(TABLE, plain := path.with_name("t.sav"))
    elif ".xpt" in path.suffixes:
        pyreadstat.write_xport(TABLE, plain := path.with_name("t.xpt"), file_format_version=5)
    else:
        return TABLE.to_stata(path) if ".dta" in path.suffixes else TABLE.to_csv(path, index=False)
    return path.suffix == ".gz" and path.write_bytes(gzip.compress(plain.read_bytes()))


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        *((f"t.csv.{packing}", "csv") for packing in ("gz", "bz2", "xz", "zip", "tar.gz")),
        ("t.dta.zip", "stata"),
        *((f"t.sav{packing}", "spss") for packing in ("", ".gz")),
        *((f"t.xpt{packing}", "sas") for packing in ("", ".gz")),
    ],
)
def test_each_kind_of_file_in_a_script_and_as_data(project, name, reader):
    write(project / name)
    assert not is_substituted(audited(project, f"pd.read_{reader}('../{name}')"))
    assert not is_substituted(audited(project, "pd.read_csv('/none.csv')", data=project / name))


def test_an_archive_of_several_tables(project):
    with zipfile.ZipFile(project / "both.zip", "w") as archive:
        archive.writestr("first.csv", TABLE.head(50).to_csv())
        archive.writestr("in/both.csv", TABLE.to_csv())
    assert not is_substituted(audited(project, "pd.read_csv(zipfile.ZipFile('../both.zip').open('in/both.csv'))"))
    assert is_substituted(audited(project, "pd.read_csv('/content/both.csv')"))
    with pytest.raises(auditor.AuditError, match=r"holds first\.csv and in/both\.csv"):
        audited(project, "pd.read_csv('/none.csv')", data=project / "both.zip")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.zip", "t.csv.xz", "t.csv.tar.gz"])
def test_a_file_that_unpacks_to_too_much(project, monkeypatch, name):
    monkeypatch.setattr(packed, "BYTES_REGARDLESS", 1000)
    TABLE.iloc[[0] * 20_000].to_csv(project / name, index=False)
    assert "unpacks to more than" in audited(project, f"pd.read_csv('../{name}')").fit_skipped
    with pytest.raises(auditor.AuditError, match="unpacks to more than"):
        audited(project, "pd.read_csv('/none.csv')", data=project / name)


def test_a_pickle_is_never_loaded(project):
    TABLE.to_pickle(project / "t.pkl.gz")
    assert audited(project, "pd.read_pickle('../t.pkl.gz')").fit is None
    with pytest.raises(auditor.AuditError, match="pickle"):
        audited(project, "pd.read_csv('/none.csv')", data=project / "t.pkl.gz")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.zip", "t.sav", "t.xpt"])
def test_a_file_that_is_cut_short_is_refused(project, name):
    write(path := project / name)
    path.write_bytes(path.read_bytes()[:-999])
    with pytest.raises(auditor.AuditError, match="cannot read this table"):
        audited(project, "pd.read_csv('/none.csv')", data=path)


def test_a_nameless_index_of_dates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trial = Trial(tmp_path)
    TABLE.drop(columns="t").set_axis(pd.date_range("2020-01-01", periods=240)).to_csv("days.csv")
    code = """df = pd.read_csv("days.csv", index_col=0, parse_dates=True).reset_index().rename(columns={"index": "t"})
fitted = smf.ols("y ~ x + a", df[df.t.dt.month > 2]).fit()"""
    assert_priced(trial, code)
