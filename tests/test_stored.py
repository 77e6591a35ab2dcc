"""What users saved under each schema still opens, and each stored result is a part of today's."""

import json
from itertools import filterfalse
from pathlib import Path

import pytest
from pytest import approx

WORDING = {"message", "why", "reasons", "never_adjust", "leave_out", "warnings", "notes"}


def is_false_alarm(stored):
    """`weak-confounder` is not raised for a variable that the model has, though a stored result may show it so."""
    return isinstance(stored, dict) and stored.get("code") == "weak-confounder" and stored["fix"].startswith("keep ")


def assert_part_of(stored, today):
    if isinstance(stored, dict):
        for key in stored:
            assert key in today
            # A finding's fix is a sentence, and a model's is a record.
            if key not in WORDING and not (key == "fix" and isinstance(stored[key], str)):
                assert_part_of(stored[key], today[key])
    elif isinstance(stored, list):
        for pair in zip(filterfalse(is_false_alarm, stored), today, strict=True):
            assert_part_of(*pair)
    else:
        assert today == (approx(stored, abs=1e-9) if isinstance(stored, float) else stored)


@pytest.mark.parametrize("folder", sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda path: path.name)
def test_stored_files(folder, monkeypatch, command):
    monkeypatch.chdir(folder)
    done = command()
    assert done.status == 0
    assert_part_of(json.loads(Path("result.json").read_bytes()), json.loads(done.out))


def test_a_models_fix_is_compared_and_a_findings_is_not():
    assert_part_of({"fix": "remove skill"}, {"fix": "take skill out"})
    with pytest.raises(AssertionError):
        assert_part_of({"fix": {"remove": ["skill"]}}, {"fix": {"remove": ["age"]}})
