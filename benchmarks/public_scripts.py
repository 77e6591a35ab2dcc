"""Audit labelled public scripts, and count how many of their main fits are read and priced.

python benchmarks/public_scripts.py FOLDER [--jobs 2]

FOLDER holds each repository as `repos/OWNER+NAME`, and `labels.jsonl` with a line for each file:

    id, repo, file       where it is
    line                 of the main fit, in a script; in a notebook `cell`, and `fit_text`, a line of that fit
    exposure, outcome, features, instruments, filters, other_columns
    derived              the sources of each of those that the script builds from other columns
    table                the table's path, if the repository has it

No script is run.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from timing import AUDIT, PATIENCE, compile_package, table

Record = dict[str, Any]
JUDGED, IN_DOUBT, PRESUMED = "right, with a verdict", "right, with a step in doubt", "right, by a presumption"
UNREAD, MISREAD = "not read", "other terms than the label's"
KINDS = (JUDGED, IN_DOUBT, PRESUMED, UNREAD, MISREAD)
quoted = partial(json.dumps, ensure_ascii=False)


class Outcome(NamedTuple):
    kind: str
    is_priced: bool = False
    has_unread_fit: bool = False
    seconds: float = 0


def dag_of(label: Record) -> str:
    """Each feature is a confounder, each source a parent, and any other column a cause of the outcome alone."""
    exposure, outcome, derived = label["exposure"], label["outcome"], label.get("derived") or {}
    instruments, question = label.get("instruments") or [], {exposure, outcome}
    confounders = [name for name in label["features"] if question.isdisjoint([name, *derived.get(name, ())])]
    others = [name for name in (*label["filters"], *label["other_columns"]) if name]
    placed = {*question, *derived, *instruments, *derived.get(exposure, ())}
    edges = [
        (exposure, outcome),
        *((name, each) for name in confounders for each in (exposure, outcome)),
        *((name, exposure) for name in instruments),
        *((source, name) for name, sources in derived.items() for source in sources if source != outcome),
        *((name, outcome) for name in others if name not in placed),
    ]
    lines = [f"{quoted(exposure)} [role=exposure]", f"{quoted(outcome)} [role=outcome]"]
    lines += [*map(quoted, others), *(f"{quoted(a)} -> {quoted(b)}" for a, b in edges if a != b)]
    return "digraph {\n" + "\n".join(lines) + "\n}\n"


def is_main_fit(model: Record, label: Record, script: Path) -> bool:
    """Whether the model stands on the labelled line, or beside it."""
    if Path(model["file"]).name != script.name:
        return False
    if script.suffix != ".ipynb":
        return abs(model["line"] - (label["line"] or 0)) <= 1
    if model.get("cell") != label["cell"]:
        return False
    cell = json.loads(script.read_bytes())["cells"][label["cell"] - 1]
    around = "".join(cell["source"]).split("\n")[max(model["cell_line"] - 2, 0) : model["cell_line"] + 1]
    return any(label["fit_text"].strip() in line for line in around)


def has_labelled_terms(model: Record, label: Record) -> bool:
    """A column that the script builds may go by its own name or by its sources'."""
    derived = label.get("derived") or {}

    def sources(names: list[str]) -> set[str]:
        return {each for name in names for each in derived.get(name, [name])} - {label["exposure"]}

    is_unread = any(finding["message"].startswith("cannot tell") for finding in model["findings"])
    terms = sources([*model["features"], *model["propensity_features"]])
    return not is_unread and model["outcome"] == label["outcome"] and terms == sources(label["features"])


def kind_of(model: Record) -> str:
    if model["verdict"] != "unknown":
        return JUDGED
    return PRESUMED if any(each["message"].startswith("the presumed") for each in model["findings"]) else IN_DOUBT


def judged(models: list[Record], label: Record, script: Path) -> Outcome:
    """An estimate with several steps stands on the line of its last, which need not be the labelled one."""
    at_line = [model for model in models if is_main_fit(model, label, script)]
    right = [model for model in at_line or models if has_labelled_terms(model, label)]
    if not right:
        return Outcome(MISREAD if any(model["verdict"] != "unknown" for model in at_line) else UNREAD)
    return Outcome(min(map(kind_of, right), key=KINDS.index), any(model["fit"] for model in right))


def tried(folder: Path, label: Record) -> Outcome:
    repository = folder / "repos" / label["repo"].replace("/", "+")
    with tempfile.TemporaryDirectory() as scratch:
        (dag := Path(scratch, "dag.dot")).write_text(dag_of(label), encoding="utf-8")
        command = ["timeout", str(PATIENCE), AUDIT, label["file"], "--dag", str(dag), "--no-report", "--format=json"]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=repository, capture_output=True, text=True)
    seconds, models = time.perf_counter() - start, json.loads(done.stdout or "{}").get("models", [])
    findings = (finding for model in models if model["verdict"] == "unknown" for finding in model["findings"])
    has_unread_fit = any(finding["code"] == "unreadable" for finding in findings)
    outcome = judged(models, label, repository / label["file"])._replace(has_unread_fit=has_unread_fit, seconds=seconds)
    print(label["id"], *outcome[:3], f"{outcome.seconds:.1f} s", bool(label["table"]), sep="\t", flush=True)
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    labels = list(map(json.loads, (options.folder / "labels.jsonl").read_text(encoding="utf-8").splitlines()))
    compile_package()
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(partial(tried, options.folder.resolve()), labels))
    counts = Counter(outcome.kind for outcome in outcomes)
    table("The main fit | Files | Share", [[kind, counts[kind], f"{counts[kind] / len(labels):.0%}"] for kind in KINDS])
    priced = [outcome.is_priced for outcome, label in zip(outcomes, labels, strict=True) if label["table"]]
    blocked = sum(outcome.kind == JUDGED and outcome.has_unread_fit for outcome in outcomes)
    seconds = sorted(outcome.seconds for outcome in outcomes)
    print(f"\n{sum(priced)} of the {len(priced)} files with a table are priced.")
    print(f"{blocked} files with a verdict have another fit that is not read, or is in doubt.")
    print(f"The median audit takes {seconds[len(seconds) // 2]:.1f} s, and the longest {seconds[-1]:.0f} s.")


if __name__ == "__main__":
    main()
