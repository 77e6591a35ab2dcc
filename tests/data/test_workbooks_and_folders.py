"""Tables that a script finds by looking: among a workbook's sheets, or a folder's files."""

import pandas as pd
import pytest
from support.pricing import assert_priced
from support.trial import Trial

FIT = '\nfitted = smf.ols("y ~ x + a", df).fit()'


@pytest.fixture
def trial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trial, folder = Trial(tmp_path), tmp_path / "parts"
    folder.mkdir()
    (folder / "notes.txt").write_text("not a table")
    with pd.ExcelWriter("book.xlsx") as book:
        for name, rows in {"early": trial.table[:60], "late": trial.table[60:150]}.items():
            rows.to_excel(book, sheet_name=name, index=False)
            rows.to_csv(folder / f"{name}.csv", index=False)
    return trial


@pytest.mark.parametrize(
    "code",
    [
        'df = pd.ExcelFile("book.xlsx").parse("late")',
        'with pd.ExcelFile("book.xlsx") as book:\n    df = pd.read_excel(book, book.sheet_names[-1])',
        'df = pd.read_excel("book.xlsx", sheet_name=None)["late"]',
        'df = pd.concat(pd.read_excel("book.xlsx", sheet_name=["late", 0]).values())',
        'import os\ndf = pd.concat(pd.read_csv(f"parts/{each}") for each in os.listdir("parts") if each[-3:] == "csv")',
        'import pathlib\ndf = pd.concat([pd.read_csv(p) for p in pathlib.Path("parts").iterdir() if p.suffix == ".csv"])',
    ],
)
def test_the_numbers_are_those_of_the_tables_found(trial, code):
    assert assert_priced(trial, code + FIT).verdict == "valid"
