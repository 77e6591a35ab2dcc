"""Notebooks in every form that people save them in, and the places that findings name."""

import json
import textwrap
from pathlib import Path

import pytest
from support.study import HEADER

import auditor

SOUND = "smf.ols(BASE, df).fit()"
MEDIATED = 'smf.ols(BASE + " + skill", df).fit()'
SELECT = "df = df[df.wage > 25]"
ASKED = ("--dag", "dag.dot", "--no-fit", "--no-report")


def save(*cells, indent=1):
    """After a title and the header. A cell is its code, or its whole record."""
    records = [cell if isinstance(cell, dict) else {"source": cell} for cell in (HEADER, *cells)]
    code = [each | {"cell_type": "code", "source": each["source"].splitlines(True)} for each in records]
    title = {"cell_type": "markdown", "source": ["# Wages"]}
    Path("model.ipynb").write_text(json.dumps({"cells": [title, *code]}, indent=indent))
    return "model.ipynb"


def errors(path):
    models = auditor.audit(path, dag="dag.dot", fit=False).models
    return [sorted(each.code for each in model.findings if each.fails) for model in models]


@pytest.mark.parametrize("indent", [1, None])
def test_people_are_told_the_cell_and_programs_the_line_too(study, command, indent):
    path = save(f"# rich workers\n{SELECT}", f"x = 1\n\n{SOUND}", indent=indent)
    assert "model.ipynb, cell 4, line 3" in (text := command(path, *ASKED).out) and "(cell 3, line 2)" in text
    assert "(cell 3, line 2)" in command(path, *ASKED, "--format", "markdown").out
    assert "cell 3, line 2" in auditor.audit(path, dag="dag.dot", fit=False).to_html()
    (model,) = json.loads(command(path, *ASKED, "--format", "json").out)["models"]
    finding = model["findings"][0]
    assert [(each["cell"], each["cell_line"]) for each in (model, finding)] == [(4, 3), (3, 2)]
    assert SELECT in Path(path).read_text().split("\n")[finding["line"] - 1]
    annotation = command(path, *ASKED, "--format", "github").out
    assert f"line={finding['line']}," in annotation and "In cell 3, line 2:" in annotation


def test_an_acceptance_keeps_to_its_own_cell_in_a_notebook_of_one_line(study):
    first = "df = clean(df)  # audit: accept[unreadable] drops test accounts"
    assert errors(save("from lab import clean, trim", first, "df = trim(df)", SOUND, indent=None)) == [["unreadable"]]


@pytest.mark.parametrize(
    ("code", "labels"),
    [
        ("for sex in 'FM':\n  smf.ols(BASE, df[df.sex == sex])", ["sex='F'", "sex='M'"]),
        ("[smf.ols(BASE + more, df) for i, (name, more) in enumerate([('a', ''), ('b', '+hours')])]", ["name='a'", "name='b'"]),
        ("for y in ['wage']:\n  for more in [[], ['hours']]:\n    smf.ols('+'.join([BASE, *more]), df)", ["more=[]", "more=['hours']"]),
        ("def fit(d):\n  smf.ols(BASE, d)\nfit(df)\nfit(df[df.age > 30])", ["called on line 10", "called on line 11"]),
        ("for d in (df, df[df.age > 30]):\n  smf.ols(BASE, d)", ["fit 1 of 2", "fit 2 of 2"]),
        (f"{SOUND}\n{MEDIATED}", [None, None]),
    ],
)  # fmt: skip
def test_the_fits_of_one_line_are_told_apart(study, code, labels):
    result = study.audit(code, fit=False)
    assert [model["label"] for model in result.to_dict()["models"]] == labels
    assert all(f"[{label}]" in str(result) for label in filter(None, labels))


def test_undeclared_variables_are_named_at_once(study, command):
    code = "df = pd.read_csv('absent.csv')\nsmf.ols(BASE + '+ pay + hourz', df)\nsmf.ols(BASE, df[df.union == 1])"
    done = command(study.write(code), *ASKED)
    assert "2 variables are not in the DAG: pay and hourz (did you mean hours?)" in done.out
    assert "add `pay; hourz; union;` to the DAG" in done.err and "more like it" not in done.err


@pytest.mark.parametrize(
    "cell",
    ["x = (", f"{SELECT}\nprint(", "Some notes on the data.", "ls data\ncd .", "!wget a \\\n  b c", "print 'old', 1"],
)
def test_a_cell_that_is_not_python_costs_no_other(study, cell):
    assert errors(save(cell, SOUND)) == [[]]


def test_a_notebook_in_another_language_is_passed_over_in_a_folder(study):
    cells = [{"cell_type": "code", "source": "lm(df$y ~ df$x)", "outputs": [{}]}]
    Path("fit.ipynb").write_text(json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": "R"}}}))
    study.write(SOUND)
    result = auditor.audit(".", dag="dag.dot", fit=False)
    assert result.passed and result.passed_over == ("fit.ipynb",)
    with pytest.raises(auditor.AuditError, match="this notebook is in R"):
        errors("fit.ipynb")


def test_a_broken_cell_is_named(study):
    assert "The same goes for cell 4 and cell 5" in str(auditor.audit(save(*["b c"] * 3, SOUND), dag="dag.dot"))
    assert "cell 3, line 2  skipped: this cell never ran" in str(
        auditor.audit(save("a = 1\nb c", SOUND), dag="dag.dot")
    )
    with pytest.raises(auditor.AuditError, match="cell 3, line 1: syntax error"):
        errors(save(SOUND[:-1]))


@pytest.mark.parametrize(
    "cell", [{"source": f"{SELECT}\nnew syntax", "outputs": [{"output_type": "stream"}]}, f"{SELECT}\nf'{{a b}}'"]
)
def test_a_cell_that_may_have_run_in_another_python_is_not_left_out(study, cell):
    before, broken, after = sorted(auditor.audit(save(SOUND, cell, SOUND), dag="dag.dot").models, key=lambda m: m.line)
    assert [each.verdict for each in (before, broken, after)] == ["valid", "unknown", "unknown"]
    assert broken.line.in_cell == 2 and "syntax error" in broken.findings[0].message


@pytest.mark.parametrize(
    ("magic", "found"),
    [
        ("%run prepare.py", [["selection"]]),
        ("%run -i ./select.py", [["selection"]]),
        ("%run prepare.py --least 3", [["unreadable"]]),
        ("%run model.ipynb", [["unreadable"], ["unreadable"]]),
    ],
)
def test_a_file_that_is_run_by_a_magic(study, magic, found):
    study.write(SELECT, "prepare.py")
    study.write(SELECT, "select.py", header="")
    assert errors(save(magic, SOUND)) == found


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("%%R -i df -o df\ndf <- df[df$wage > 25, ]", ["unreadable"]),
        ("del df\n%R -o df df <- read.csv('workers.csv')", []),
        ("del df\n%store -r df", []),
        ("%%R -i df\nsummary(df)", []),
    ],
)
def test_a_table_that_a_magic_gives(study, cell, found):
    assert errors(save(cell, SOUND)) == [found]


def test_the_f_strings_of_a_newer_python(study):
    code = """
        more = {"terms": ["skill"]}  # it's "plain"
        print(f"{"\\n".join(more)} é {{ {more["terms"]!r:>{9}}", f'{"a'b"}')
        smf.ols(f"{BASE} + {" + ".join(more["terms"])}", df)  # audit: accept[mediator] on purpose
    """
    model = study.model(code, fit=False)
    assert "skill" in model.features and model.passed


EXPORTS = {
    "bare magics": f"%matplotlib inline\n!pip install x\nfiles = !ls\n%time {SELECT}\n{SOUND}",
    "an editor's cells": f"# %%\n%%time\n{SELECT}\n# %%\n%%bash\nls -l | wc\n# %%\nnot python\n# %%\n{SOUND}",
    "jupytext": f"# %%\n# %matplotlib inline\nif True:\n    # %time {SELECT}\n    pass\n# %%\n{SOUND}",
    "Colab": f"# Commented out IPython magic to ensure Python compatibility.\n# %%time\n# {SELECT}\n\n{SOUND}",
    "Databricks": "\n\n# COMMAND ----------\n\n".join(
        ["", "# MAGIC %md\n# MAGIC df = None", "# MAGIC %run ./select", f"# MAGIC %python\n# MAGIC {SOUND}"]
    ),
}


@pytest.mark.parametrize("code", EXPORTS.values(), ids=EXPORTS)
def test_exported_notebooks(study, code):
    study.write(SELECT, "select.py", header="")
    (model,) = study.audit(code, fit=False).models
    assert (model.verdict, model.filters) == ("invalid", ("wage",))
    assert SOUND in Path("model.py").read_text().split("\n")[model.line - 1]


def test_a_comment_in_a_plain_script_is_no_magic(study):
    assert study.model(f"# %time {SELECT}\n{SOUND}", fit=False).verdict == "valid"


QUARTO = f"""---
title: Wages
---
```{{python}}
{HEADER}```
We do not select, as in
````markdown
```{{python}}
{SELECT}
```
````
```{{python}}
#| eval: false
{SELECT}
```
```{{r}}
df <- df[df$wage > 25, ]
```
```{{python}}
#| label: fit
smf.ols("wage ~ training + age + region + sex + tenure + skill", df).fit()
```
"""


def test_a_quarto_document_is_audited_and_fixed(study, command):
    Path("model.qmd").write_text(QUARTO)
    (model,) = auditor.audit("model.qmd", dag="dag.dot").models
    assert (model.filters, model.repair.remove) == ((), ("skill",)) and model.fit
    assert "smf.ols" in QUARTO.split("\n")[model.line - 1]
    assert command(".", *ASKED, "--fix").status == 0
    assert Path("model.qmd").read_text() == QUARTO.replace(" + skill", "")


MARIMO = f"""import marimo

app = marimo.App(width="medium")

with app.setup:
    import marimo as mo


@app.cell
def _(
    rich,
    smf,
):
    # the model
    _fit = smf.ols("wage ~ training + age + region + sex + tenure + skill", rich).fit()
    return


@app.cell(hide_code=True)
def _(df):
    mo.ui.table(df)
    rich = above(df, 25)
    return (rich,)


@app.function
def above(table, least):
    return table[table.wage > least]


@app.cell(disabled=True)
def _(df, smf):
    smf.ols("wage ~ training", df).fit()
    return


@app.cell
def _():
{textwrap.indent(HEADER, "    ")}    return df, smf


if __name__ == "__main__":
    app.run()
"""


def test_marimo_cells_run_in_the_order_of_their_needs(study, command, workers):
    Path("model.py").write_text(MARIMO)
    (model,) = auditor.audit("model.py", dag="dag.dot").models
    assert (model.filters, model.repair.remove) == (("wage",), ("skill",))
    assert model.fit.as_written.n == len(workers.query("wage > 25").dropna(subset="tenure"))
    assert "_fit" in MARIMO.split("\n")[model.line - 1]
    command("model.py", *ASKED, "--fix")
    assert Path("model.py").read_text() == MARIMO.replace(" + skill", "")


def test_the_files_that_a_folder_passes_over_are_counted(study, command):
    study.write(f"import settings\n{SOUND}")
    for name in ("settings.py", "plots.py", "robustness.R"):
        study.write("x = 1", name, header="")
    done = command(".", *ASKED)
    assert done.status == 0 and "2 files were passed over" in done.out
    assert sorted(auditor.audit(".", dag="dag.dot", fit=False).passed_over) == ["plots.py", "robustness.R"]
