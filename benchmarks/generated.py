"""Run and audit generated scripts, and count the auditor's faults.

python benchmarks/generated.py [--seed 0] [--count 200] [--jobs 1] [--only PIECE ...] [--without PIECE ...]
python benchmarks/generated.py [--seed 0] --case NUMBER [--into FOLDER]

The status is 1 if there is any fault.
"""

import argparse
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import get_args

# Both must come before numpy and the generator are imported.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.generator.cases import matching_cases, numbered_case
from support.generator.runner import Fault, Trial, is_far, trial
from timing import table

FAULTS: tuple[Fault, ...] = get_args(Fault)


@dataclass(frozen=True)
class Row:
    """A trial, with the names under which it is counted."""

    number: int
    estimator: str
    slip: str | None
    other_pieces: list[str]
    trial: Trial


def row_of(seed: int, number: int) -> Row | str:
    """Try one case. If its script does not run, which is the generator's fault, say why."""
    case = numbered_case(seed, number)
    estimator, slip = case.recipe.estimator, case.recipe.slip
    others = [name for name in case.pieces if name not in (estimator, slip, "sound", "slipped")]
    try:
        return Row(number, estimator, slip, others, trial(case))
    except Exception as error:
        return f"The script of case {number} did not run: {error!r}"


def print_totals(rows: list[Row]) -> None:
    """How the auditor answered each kind of script."""
    trials = [row.trial for row in rows]
    kinds = {
        "sound": [each for each in trials if each.is_sound],
        "a slip, and far from the truth": [each for each in trials if each.is_wrong],
        "a slip that did little harm": [each for each in trials if not each.is_sound and not each.is_wrong],
    }
    lines: list[list[object]] = []
    for kind, members in kinds.items():
        counts = Counter(each.audited.status for each in members)
        shares = [
            f"{counts[status]} ({counts[status] / (len(members) or 1):.1%})" for status in ("pass", "fail", "unknown")
        ]
        lines.append([kind, len(members), *shares, counts["crash"]])
    table("Scripts | Count | Pass | Fail | Unknown | Crash", lines)
    quoted = sum(bool(each.audited.as_written) for each in trials)
    misquoted = sum("wrong as_written" in each.faults for each in trials)
    unlucky = sum(is_far(each.printed.effect, each.truth, each.truth) for each in kinds["sound"])
    print(f"\n`as_written` was given for {quoted} scripts, and was wrong for {misquoted}.")
    print(f"{unlucky} sound scripts were far from the truth by chance.")


def print_faults(title: str, rows: list[Row], names_of: Callable[[Row], Iterable[str]]) -> None:
    """The faults of each piece, with the number of its shortest case for each."""
    lines: list[list[object]] = []
    for name in sorted({name for row in rows for name in names_of(row)}):
        members = sorted((row for row in rows if name in names_of(row)), key=lambda row: len(row.other_pieces))
        faulty = [[row.number for row in members if fault in row.trial.faults] for fault in FAULTS]
        cells = [f"{len(numbers)} (case {numbers[0]})" if numbers else "" for numbers in faulty]
        lines.append([name, len(members), sum(row.trial.is_wrong for row in members), *cells])
    table(" | ".join([title, "Scripts", "Far", *FAULTS]), lines)


def show_case(seed: int, number: int, folder: Path | None) -> bool:
    """Print one case and its audit, write its files if asked, and say whether it shows a fault."""
    case = numbered_case(seed, number)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        print(f"Wrote {case.write(folder)}, with its DAG and tables.\n")
    print(case.listing(), case.simulation.dot(), sep="\n")
    found = trial(case)
    print(found.audited.text)
    print(f"\nPieces: {', '.join(case.pieces)}")
    print(f"Truth {found.truth}, printed {found.printed.effect:.4f}, as_written {list(found.audited.as_written)}")
    print(f"Audit: {found.audited.status}. Faults: {', '.join(found.faults) or 'none'}")
    return bool(found.faults)


def main() -> bool:
    """Whether any fault was found."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200, help="how many scripts to try")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes to use")
    add_pieces = partial(parser.add_argument, nargs="+", default=[], metavar="PIECE")
    add_pieces("--only", help="scripts with all of these pieces; `sound` and `slipped` count too")
    add_pieces("--without", help="scripts with none of these pieces")
    parser.add_argument("--case", type=int, metavar="NUMBER", help="show one case and its audit")
    parser.add_argument("--into", type=Path, metavar="FOLDER", help="write that case's script, DAG and tables here")
    options = parser.parse_args()
    if options.case is not None:
        return show_case(options.seed, options.case, options.into)
    if options.into:
        parser.error("--into needs --case")

    start = time.perf_counter()
    cases = matching_cases(options.seed, only=options.only, without=options.without)
    numbers = [number for number, _ in islice(cases, options.count)]
    if not numbers:
        parser.error("no script that can run here has those pieces; the tables of a plain run show their names")
    with ProcessPoolExecutor(options.jobs) as pool:
        tried = list(pool.map(partial(row_of, options.seed), numbers, chunksize=10))
    rows = [each for each in tried if isinstance(each, Row)]
    broken = [each for each in tried if isinstance(each, str)]
    print_faults("Estimator", rows, lambda row: [row.estimator])
    print_faults("Library, step or variant", rows, lambda row: row.other_pieces)
    print_faults("Slip", rows, lambda row: [row.slip] if row.slip else [])
    print_totals(rows)
    print(f"Seed {options.seed}: {len(rows)} scripts in {time.perf_counter() - start:.0f} s.", *broken, sep="\n")
    return bool(broken) or any(row.trial.faults for row in rows)


if __name__ == "__main__":
    sys.exit(main())
