"""The auditor beside its peers, as whole processes in one run.

python benchmarks/peers.py [graphs] [libraries] [rows] [cox] [example] [files] --rscript PATH --python PATH

`--rscript` needs dagitty, and `--python` needs dowhy, pgmpy, pyfixest, lifelines and pyarrow.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from inputs import GraphCase, graph_case, write_follow_up, write_table
from timing import AUDIT, compile_package, in_turns, table, timed

ROOT = Path(__file__).resolve().parent.parent
QUICK = ["--dag", "dag.dot", "--no-fit", "--no-report", "--format", "json"]

DAGITTY = """
library(dagitty)
g <- dagitty(paste(readLines("dag.txt"), collapse = "\\n"))
print(isAdjustmentSet(g, commandArgs(TRUE)))
print(adjustmentSets(g, max.results = 200))
"""
LIBRARIES = {
    "DoWhy": """
import networkx as nx
from dowhy.causal_identifier.auto_identifier import BackdoorAdjustment, identify_backdoor
graph = nx.DiGraph({edges})
print(identify_backdoor(graph, ["{exposure}"], ["{outcome}"], list(graph), BackdoorAdjustment.BACKDOOR_DEFAULT))
""",
    "pgmpy": """
from pgmpy.base import DAG
from pgmpy.inference import CausalInference
inference = CausalInference(DAG({edges}))
print(inference.is_valid_adjustment_set(["{exposure}"], ["{outcome}"], {passing}))
print(inference.get_minimal_adjustment_set("{exposure}", "{outcome}"))
""",
}
FOUR_FITS = """
import pandas as pd
df = pd.read_parquet("data.parquet")
names = [name for name in df if name.startswith("c")]
fits = [("y", ["x", "m", *names[1:]]), ("y", ["x", *names]), ("y", ["x", "m", *names]), ("x", names)]
"""
REGRESSIONS = {
    "statsmodels": """
import statsmodels.api as sm
for y, xs in fits:
    print(sm.OLS(df[y], sm.add_constant(df[xs])).fit(cov_type="HC1").tvalues)
""",
    "pyfixest": """
import pyfixest as pf
for y, xs in fits:
    print(pf.feols(y + "~" + "+".join(xs), df, vcov="HC1").tstat())
""",
}


TWO_COX_FITS = """
import pandas as pd
from lifelines import CoxPHFitter
df = pd.read_parquet("data.parquet")
for table in (df, df.drop(columns="m")):
    print(CoxPHFitter().fit(table, "t", "d").summary)
"""


def write_case(folder: Path, case: GraphCase) -> None:
    (folder / "dag.dot").write_text(case.dot())
    (folder / "dag.txt").write_text(case.dagitty())
    for name, features in (("passing", case.passing), ("failing", case.failing)):
        (folder / f"{name}.py").write_text(case.script(features))


def graphs(folder: Path, options: argparse.Namespace) -> None:
    (folder / "peer.R").write_text(DAGITTY)
    rows: list[list[object]] = []
    for nodes in (30, 1000, 5000):
        for status, name in enumerate(("passing", "failing")):
            ours, theirs = [], []
            for seed in range(options.seed, options.seed + 3):
                write_case(folder, case := graph_case(nodes, seed))
                ours.append(timed([AUDIT, f"{name}.py", *QUICK], folder, statuses=(status,)).seconds)
                theirs.append(timed([options.rscript, "peer.R", *getattr(case, name)], folder, runs=2).seconds)
            ratios = sorted(peer / own for peer, own in zip(theirs, ours, strict=True))
            rows.append(
                [f"{nodes:,}", name, *map(statistics.median, (ours, theirs)), "{:.1f}, {:.1f}, {:.1f}".format(*ratios)]
            )
    table("Nodes | Model | Auditor, s | R dagitty, s | Times as fast, on each graph", rows)


def libraries(folder: Path, options: argparse.Namespace) -> None:
    rows: list[list[object]] = []
    for nodes in (30, 100):
        write_case(folder, case := graph_case(nodes, options.seed))
        ours = timed([AUDIT, "passing.py", *QUICK], folder).seconds
        for name, code in LIBRARIES.items():
            theirs = timed([options.python, "-c", code.format(**vars(case))], folder, runs=2).seconds
            rows.append([nodes, name, ours, theirs, f"{theirs / ours:.1f}"])
    table("Nodes | Peer | Auditor, s | Peer, s | Times as fast", rows)


def rows(folder: Path, options: argparse.Namespace) -> None:
    write_table(folder, 1_000_000, seed=options.seed)
    features = ",".join(["m", *(f"c{index}" for index in range(1, 49))])
    command = [AUDIT, "--features", features, "--dag", "xy.dot", "--data"]
    commands = {"auditor, whole audit": ([*command, "data.parquet"], 1)}
    for name, code in REGRESSIONS.items():
        commands[f"{name}, four fits"] = ([options.python, "-c", FOUR_FITS + code], 0)
    timings = in_turns(commands, folder)
    (folder / "tenfold").mkdir()
    for copy in range(10):
        (folder / "tenfold" / f"{copy}.parquet").hardlink_to(folder / "data.parquet")
    timings["auditor, ten times the rows"] = timed([*command, "tenfold"], folder, runs=1, statuses=(1,))
    ours = timings["auditor, whole audit"].seconds
    table(
        "1M rows × 50 covariates | Seconds | Peak MB | Time over the auditor's",
        [[name, each.seconds, round(each.megabytes), f"{each.seconds / ours:.1f}"] for name, each in timings.items()],
    )


def cox(folder: Path, options: argparse.Namespace) -> None:
    """The peer fits the same two models: one that holds a mediator, and the recommended one."""
    names = [f"c{index}" for index in range(20)]
    write_follow_up(folder, 200_000, names, options.seed)
    command = [AUDIT, "--features", ",".join(["m", *names]), "--dag", "survival.dot", "--data", "data.parquet"]
    timings = in_turns({"auditor": (command, 1), "lifelines": ([options.python, "-c", TWO_COX_FITS], 0)}, folder)
    ours = timings["auditor"].seconds
    table(
        "Cox, 200,000 rows × 20 covariates | Seconds | Peak MB | Time over the auditor's",
        [[name, each.seconds, round(each.megabytes), f"{each.seconds / ours:.1f}"] for name, each in timings.items()],
    )


def example(folder: Path, options: argparse.Namespace) -> None:
    model = ROOT / "dags/retargeting/model.py"
    ours = timed([AUDIT, str(model), "--dag", str(model.with_name("dag.dot"))], folder, statuses=(1,)).seconds
    theirs = timed([sys.executable, str(model)], folder).seconds
    table("Retargeting: whole audit, s | Its model alone, s | Times as fast", [[ours, theirs, f"{theirs / ours:.1f}"]])


def files(folder: Path, options: argparse.Namespace) -> None:
    write_case(folder, case := graph_case(30, options.seed))
    (folder / "models").mkdir()
    for number in range(200):
        (folder / "models" / f"{number}.py").write_text(case.script(case.passing if number % 4 else case.failing))
    one, all_ = (timed([AUDIT, path, *QUICK], folder, statuses=(0, 1)).seconds for path in ("models/1.py", "models"))
    table("One file, s | 200 files, a quarter failing, s | Ratio", [[one, all_, f"{all_ / one:.1f}"]])


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (graphs, libraries, rows, cox, example, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    compile_package()
    for job in arguments.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            jobs[job](Path(scratch), arguments)
