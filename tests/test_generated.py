"""Generated scripts are run and audited, and the generator itself is held to the truth."""

import subprocess
import sys
from itertools import islice

import pytest
from support.generator import runner
from support.generator.cases import matching_cases, numbered_case
from support.generator.estimators import ESTIMATORS
from support.generator.preparation import STEPS
from support.generator.runner import Audited, Printed, Trial, is_far, run_script, trial, written
from support.generator.slips import SLIPS
from support.paths import ROOT
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def cases():
    return [numbered_case(1, number) for number in range(1200)]


def having(cases, *pieces):
    found = [case for case in cases if set(case.pieces).issuperset(pieces)]
    assert found, f"no script has {pieces}"
    return [case for case in found if case.can_run] or pytest.skip("its library is not installed")


def misses(case):
    with written(case) as script:
        return is_far(run_script(script).effect, case.simulation.effect, case.simulation.effect)


@pytest.mark.parametrize("seed", range(4))
def test_the_auditor_makes_no_fault(seed):
    trials = {number: trial(case) for number, case in islice(matching_cases(seed), 20)}
    faults = {number: each.faults for number, each in trials.items() if each.faults}
    assert len(trials) == 20
    assert not faults, f"see one with: python benchmarks/generated.py --seed {seed} --case {min(faults)}"


@pytest.mark.parametrize("piece", [*ESTIMATORS, *STEPS])
def test_a_sound_script_prints_the_truth(cases, piece):
    assert not misses(having(cases, piece, "sound")[0])


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_what_takes_the_estimate_far_from_the_truth(cases, slip):
    assert any(misses(case) and not misses(case.without_slip()) for case in having(cases, slip)[:6])


def test_an_auditor_that_passes_everything_is_caught(cases, monkeypatch):
    monkeypatch.setattr(runner, "audit_script", lambda script: Audited("pass", ""))
    assert trial(having(cases, "collider", "regression")[0]).faults == ["wrong pass"]
    assert trial(having(cases, "sound", "regression")[0]).faults == []


def test_an_unlucky_sample_is_not_blamed_on_the_slip(cases, monkeypatch):
    monkeypatch.setattr(runner, "audit_script", lambda script: Audited("pass", ""))
    monkeypatch.setattr(runner, "run_script", lambda script: Printed(100, ()))
    assert trial(having(cases, "collider")[0]).faults == []


def test_an_exception_in_the_auditor_is_a_crash(cases, monkeypatch):
    monkeypatch.setattr(runner.auditor, "audit", lambda *_, **__: 1 / 0)
    assert trial(having(cases, "sound")[0]).faults == ["crash"]


@pytest.mark.parametrize(
    ("audited", "is_sound", "faults"),
    [
        (Audited("pass", "", as_written=(3.10001, 2.5)), True, []),
        (Audited("pass", "", as_written=(3.1, 3.11)), True, ["wrong as_written"]),
        (Audited("fail", ""), True, ["false alarm"]),
        (Audited("unknown", ""), True, ["needless unknown"]),
        (Audited("fail", ""), False, []),
        (Audited("pass", ""), False, []),
    ],
)
def test_the_faults_of_a_script_that_is_near_the_truth(audited, is_sound, faults):
    assert Trial(3, Printed(3.1, (2.5,)), audited, is_sound=is_sound, is_wrong=False).faults == faults


def test_the_command_writes_out_the_same_case_in_another_process(tmp_path):
    number, case = next(matching_cases(1, only=["sound", "regression", "formula"], without=["notebook"]))
    command = [sys.executable, ROOT / "benchmarks/generated.py", "--seed=1", f"--case={number}", f"--into={tmp_path}"]
    shown = subprocess.run(command, capture_output=True, text=True).stdout
    with written(case) as script:
        assert f"printed {run_script(script).effect:.4f}" in shown
        assert script.read_text() == (tmp_path / "model.py").read_text()
    assert (tmp_path / "dag.dot").read_text() == case.simulation.dot()
