"""Code that a run reaches is read: cells in the order they ran, magics, commands and callbacks."""

import json
import textwrap
from pathlib import Path

import pytest
from support.study import HEADER

import auditor
from auditor.readers.python.cells import order_as_run

SOUND = "smf.ols(BASE, df).fit()"
CRUDE = 'smf.ols("wage ~ training", df).fit()'
SELECT = "df = df[df.wage > 25]"


def notebook(*cells, **options):
    """Each cell is its count and its code."""
    listed = [
        {"cell_type": "code", "execution_count": count, "source": code.splitlines(keepends=True)}
        for count, code in cells
    ]
    Path("model.ipynb").write_text(json.dumps({"cells": listed}, indent=1))
    return auditor.audit("model.ipynb", dag="dag.dot", **{"fit": False} | options)


def verdicts(result):
    return [model.verdict for model in result.models]


@pytest.mark.parametrize(
    ("counts", "order"),
    [
        ([1, 2, 3], None),
        ([4, None, 9], None),
        ([1, 2, 1], None),
        ([1, 3, 2], [0, 2, 1]),
        ([9, 2, 3], [0, 1, 2, 0]),
        ([1, None, 3, 2], [0, 1, 3, 2]),
    ],
)
def test_the_order_in_which_cells_ran(counts, order):
    assert order_as_run(counts) == order


def test_a_cell_below_that_ran_first_is_a_part_of_the_fit(study, workers):
    (model,) = notebook((1, HEADER), (3, SOUND), (2, SELECT), fit=True).models
    assert [each.code for each in model.findings if each.fails] == ["selection"]
    assert model.fit.as_written.n == len(workers.query("wage > 25").dropna(subset="tenure"))
    assert "execution counts" in model.assumptions[0]


ORDERS = {
    "a cell below that ran last": ([(1, HEADER), (2, SOUND), (3, SELECT)], ["valid"]),
    "a look at the table, run again": ([(1, HEADER), (7, "df.describe()"), (3, SOUND)], ["valid"]),
    "the table loaded again": ([(9, HEADER), (2, SOUND)], ["valid"]),
    "a harmless cell that ran first": ([(1, HEADER), (3, SOUND), (2, "df = df[df.age > 30]")], ["valid"]),
    "a formula's cell, run again": ([(1, HEADER), (8, "F = BASE"), (3, "smf.ols(F, df)")], ["valid"]),
    "the fit run again after a filter": ([(1, HEADER), (4, SOUND), (3, SELECT)], ["invalid"]),
    "a repair that came too late": (
        [(1, HEADER + "F = BASE + ' + skill'"), (3, "F = BASE"), (2, "smf.ols(F, df)")],
        ["invalid"],
    ),
    "right as run, and wrong from the top": ([(1, HEADER), (3, SELECT), (2, SOUND)], ["invalid"]),
    "a raise": ([(1, HEADER), (2, SOUND), (3, "raise SystemExit"), (4, CRUDE)], ["valid", "invalid"]),
    "the rest of a stopped cell": ([(1, HEADER), (2, f"exit()\n{SELECT}"), (3, SOUND)], ["valid"]),
    "an indented cell": ([(1, HEADER), (2, f"\n  x = 1\n  {CRUDE}")], ["invalid"]),
    "an indented first line": ([(1, HEADER), (2, f" x = 1\n{CRUDE}")], ["invalid"]),
    "a magic with options": ([(1, HEADER), (2, f"%timeit -n 1 -r1 {CRUDE}")], ["invalid"]),
    "a magic after a blank line": ([(1, HEADER), (2, f"\n%%time\n {CRUDE}")], ["invalid"]),
    "a magic that is not known": ([(1, HEADER), (2, SOUND), (3, f"%%notify\n{CRUDE}")], ["valid", "invalid"]),
    "a file that is only written": ([(1, HEADER), (2, SOUND), (3, f"%%writefile a.py\n{CRUDE}")], ["valid"]),
    "a script that is run last": ([(1, HEADER), (2, SOUND), (3, "%run crude.py")], ["valid", "unknown"]),
}


@pytest.mark.parametrize(("cells", "expected"), ORDERS.values(), ids=ORDERS)
def test_notebooks(study, cells, expected):
    assert verdicts(notebook(*cells)) == expected


REACHED = {
    "a timed cell": f"get_ipython().run_cell_magic('time', '', {CRUDE!r})",
    "a timed line": f"get_ipython().run_line_magic('time', {'fit = ' + CRUDE!r})",
    "a filter in a captured cell": f"get_ipython().run_cell_magic('capture', 'out', {SELECT!r})\n{SOUND}",
    "a cell after a stop": f"raise SystemExit\n# %%\n{CRUDE}",
    "typer": f"import typer\napp = typer.Typer()\n@app.command()\ndef effect():\n    {CRUDE}\napp()",
    "typer's defaults": """
        import typer
        def main(formula: str = typer.Option("wage ~ training", help="x")):
            smf.ols(formula, df)
        typer.run(main)""",
    "a click group": """
        import click
        @click.group()
        def cli(): pass
        def fit(formula):
            return smf.ols(formula, df)
        @cli.command()
        @click.option("-f", "--the-formula", default="wage ~ training")
        @click.option("--adjust/--no-adjust")
        def effect(the_formula, adjust):
            fit(BASE if adjust else the_formula)
        raise SystemExit(cli())""",
    "a route": f"from flask import Flask\napp = Flask('a')\n@app.route('/')\ndef page():\n    return {CRUDE}",
    "fire": "import fire\ndef fit(f):\n    smf.ols(f, df)\ndef effect():\n    fit('wage ~ training')\nfire.Fire()",
    "fire with a class": f"import fire\nclass Tasks:\n    def effect(self):\n        {CRUDE}\nfire.Fire(Tasks)",
    "a table of commands": f"import sys\ndef effect():\n    {CRUDE}\n{{'effect': effect}}[sys.argv[1]]()",
    "a function by its name": f"import sys\ndef effect():\n    {CRUDE}\nglobals()[sys.argv[1]]()",
    "subcommands": f"""
        import argparse
        def effect(args):
            {CRUDE}
        parser = argparse.ArgumentParser()
        parser.add_subparsers().add_parser("effect").set_defaults(run=effect)
        args = parser.parse_args()
        args.run(args)""",
    "a framework's task": f"import luigi\nclass Effect(luigi.Task):\n    def run(self):\n        {CRUDE}",
    "asynchronous code": f"import asyncio\nasync def main():\n    {CRUDE}\nasyncio.run(main())",
    "a function for each window": f"df.wage.rolling(50).apply(lambda rows: {CRUDE}.params.iloc[1])",
    "code in a string": f"exec({CRUDE!r})",
}
UNSURE = {"a function by its name", "asynchronous code", "code in a string"}


@pytest.mark.parametrize("name", REACHED)
def test_a_fit_that_a_run_reaches_does_not_pass(study, name):
    result = study.audit(f"{SOUND}\n{textwrap.dedent(REACHED[name])}", fit=False)
    assert verdicts(result) == ["valid", "unknown" if name in UNSURE else "invalid"]


UNREACHED = {
    "never called": f"def old():\n    {CRUDE}",
    "only cached": f"import functools\n@functools.lru_cache(maxsize=1)\ndef old():\n    {CRUDE}",
    "not chosen": f"def old():\n    {CRUDE}\n{{'old': old, 'new': print}}['new']()",
    "a method": f"class Study:\n    @staticmethod\n    def old():\n        {CRUDE}\nStudy()",
    "after the exit": f"raise SystemExit\n{CRUDE}",
    "beside a call that is not known": f"def old():\n    {CRUDE}\nundefined()",
    "other magics": "get_ipython().run_line_magic('matplotlib', 'inline')\nget_ipython().system('ls')",
    "a shell's cell": "get_ipython().run_cell_magic('bash', '', 'ls | wc -l')",
}


@pytest.mark.parametrize("code", UNREACHED.values(), ids=UNREACHED)
def test_a_fit_that_no_run_reaches_is_left_alone(study, code):
    assert verdicts(study.audit(f"{SOUND}\n{code}", fit=False)) == ["valid"]


def test_a_command_is_fitted_with_its_defaults(study):
    code = """
        import click
        @click.command()
        @click.option("--path", default="workers.csv")
        def main(path):
            smf.ols(BASE, pd.read_csv(path)).fit()
        main()"""
    assert study.model(code).fit.as_written == study.model(SOUND).fit.as_written


def test_a_fit_in_a_magic_has_the_line_of_the_call_and_obeys_its_comment(study):
    call = f"get_ipython().run_cell_magic('time', '', {'x = 1' + chr(10) + CRUDE!r})"
    assert study.model(call, fit=False).line == HEADER.count("\n") + 1
    assert study.audit(f"{SOUND}\n{call}  # audit: skip crude", fit=False).passed


def test_a_fix_leaves_the_code_in_a_magic_alone(study, command):
    before = Path(study.write(f"get_ipython().run_cell_magic('time', '', {CRUDE!r})")).read_text()
    assert command("model.py", "--dag", "dag.dot", "--fix", "--no-report").status == 1
    assert Path("model.py").read_text() == before


def test_an_audit_that_finds_fits_must_audit_one(study):
    study.write(f'{CRUDE}  # audit: skip crude\nsmf.ols("wage ~ trained", df)')
    for path in (".", "model.py"):
        with pytest.raises(auditor.AuditError, match=r"line 9 is skipped.*training is not among"):
            auditor.audit(path, dag="dag.dot", fit=False)
    study.write(SOUND, "main.py")
    assert auditor.audit(".", dag="dag.dot", fit=False).passed
