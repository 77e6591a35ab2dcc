"""Extreme and mangled input ends in a result or an AuditError."""

import ast
import os
import random
import re
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import slips
from support.dags import MERMAID, SAME_DAG, random_dot
from support.extremes import EXTREMES, SMALL
from support.study import HEADER

import auditor
from auditor.readers.dag import read_dag

FUZZ_ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))


@pytest.mark.slow
@pytest.mark.parametrize("name", EXTREMES)
def test_extremes_under_a_memory_cap(tmp_path, name):
    dag, code, status = EXTREMES[name]()
    (tmp_path / "dag.dot").write_text(dag)
    (tmp_path / "model.py").write_text(code)
    pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("xya")).to_csv(tmp_path / "data.csv")
    done = subprocess.run(
        [sys.executable, "-m", "auditor", "model.py", "--dag", "dag.dot", *["--no-fit"] * (dag != SMALL)],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30)),
    )
    assert done.returncode == status and not re.search(
        "unexpectedly|out of memory|Unable to allocate", done.stderr + done.stdout
    )
    assert status == 2 or (tmp_path / "reports/model.html").stat().st_size < 500_000


def mangled(texts, chance, pattern):
    """One of the texts, with a few of its tokens dropped, repeated, or swapped for another text's."""
    tokens, spare = (re.findall(pattern, chance.choice(texts)) for _ in range(2))
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randrange(len(tokens)), chance.choice(spare)
        tokens[at : at + 1] = chance.choice([[other], [other], [tokens[at], other], [tokens[at]] * 2, [""]])
    return "".join(tokens)


def test_mangled_dags():
    chance, read = random.Random(0), 0
    texts = [
        *SAME_DAG.values(),
        *[MERMAID] * 4,
        *map(random_dot, range(4)),
        'dag { a [cost=2 column="b,c"] a -> b [coef=1] a <-> b \0 \\ }',
    ]
    for _ in range(5 * FUZZ_ROUNDS):
        with suppress(auditor.AuditError):
            read += bool(read_dag(mangled(texts, chance, r"\w+|\s+|\S") + "\n").dag.variables)
    assert read > FUZZ_ROUNDS / 2


def scripts():
    """Every piece of code that the tests of the reader hold."""
    for value in vars(slips).values():
        if isinstance(value, dict) and value and all(isinstance(code, str) for code in value.values()):
            yield from (slips.LIST + code + slips.FROM_LIST for code in value.values())


def with_swapped_expressions(texts, chance):
    """Still Python, so that it gets past the parser."""
    tree, donor = (ast.parse(chance.choice(texts)) for _ in range(2))
    spare = [
        node
        for node in ast.walk(donor)
        if isinstance(node, ast.expr) and not isinstance(node, ast.Starred | ast.Slice | ast.FormattedValue)
    ]
    slots = [
        (node, name)
        for node in ast.walk(tree)
        for name, value in ast.iter_fields(node)
        if isinstance(value, ast.expr) or (name in ("args", "elts") and isinstance(value, list) and value)
    ]
    for node, name in chance.sample(slots, 2):
        value, new = getattr(node, name), chance.choice(spare)
        setattr(node, name, [*value[: chance.randrange(len(value))], new] if isinstance(value, list) else new)
    with suppress(ValueError):
        return ast.unparse(tree)
    return ""


@pytest.mark.slow
def test_mangled_models(study):
    chance, texts, verdicts = random.Random(0), list(scripts()), set()
    for _ in range(FUZZ_ROUNDS):
        code = (
            with_swapped_expressions(texts, chance) if chance.random() < 0.7 else mangled(texts, chance, r"\w+|\s+|\S")
        )
        Path("model.py").write_text(HEADER + code)
        with suppress(auditor.AuditError):
            verdicts |= {model["verdict"] for model in auditor.audit("model.py", dag="dag.dot").to_dict()["models"]}
    assert verdicts >= {"valid", "invalid", "unknown"} and sorted(os.listdir()) == [
        "dag.dot",
        "model.py",
        "plants.csv",
        "workers.csv",
    ]
