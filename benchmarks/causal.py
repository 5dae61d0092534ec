"""Causal profiles beside the truth, which comes from really shortening each function."""

import dataclasses
import functools
import math
import os
import re
import statistics
from pathlib import Path
from typing import Any, Iterator, Optional

from measure import (KERF, ROOT, Figure, Word, build, fresh, interleave, median_of, report, run,
                     spread_of)

WORKLOADS = ROOT / "benchmarks" / "workloads"
ENDLESS = 10 ** 9
TRUTH_ROUNDS = 9
T_FACTOR = 2.306  # for that many
KERF_SECONDS = 8
COZ_UNITS = 2500
RANKING_RUNS = 10

Cell = tuple[str, int]  # a function and its speed-up


@dataclasses.dataclass(frozen=True)
class Case:
    source: str
    functions: tuple[str, ...]
    best: tuple[str, ...]
    slots: Optional[int] = None
    point: tuple[str, str] = ("--progress", "unit_done")
    truth_units: int = 150
    kerf_units: int = ENDLESS

    @property
    def name(self) -> str:
        return Path(self.source).stem + (f" {self.slots}" if self.slots else "")

    @property
    def cells(self) -> list[Cell]:
        first, *others = self.functions
        return [(first, 25), (first, 50), (first, 75), *((other, 50) for other in others)]

    def command(self, units: int, program: Optional[Path] = None) -> list[Word]:
        return [program or compile_workload(self.source), units, *filter(None, [self.slots])]


@dataclasses.dataclass(frozen=True)
class Gain:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:5.1f} ±{(self.high - self.low) / 2:.1f}"


NINE_CASES = [
    Case("fork_join.c", ("slow_branch", "fast_branch"), ("slow_branch",)),
    Case("lock_bound.c", ("update", "prepare"), ("update", "log_change")),
    Case("blocking_wait.c", ("wait_for_device", "compute"), ("wait_for_device",)),
    *(Case(f"{kind}_pipeline.c", ("consume", "produce"), ("consume",), slots)
      for slots in (4, 1) for kind in ("condvar", "futex", "socket")),
]
FURTHER_CASES = [
    Case("rust_pipeline.rs", ("consume", "produce", "record"), ("consume",)),
    Case("openmp_unbalanced.c", ("heavy_share", "light_share", "prepare"), ("heavy_share",)),
    Case("request_latency.c", ("look_up", "tidy"), ("look_up",),
         point=("--latency", "submit..respond")),
    Case("process_pipe.c", ("consume", "produce"), ("consume",)),
    Case("libc_work.c", ("copy_rows", "touch_pages", "compute"), ("copy_rows",)),
    Case("two_phases.c", ("solve", "load"), ("solve",), kerf_units=2500),
]
MANY_FUNCTIONS = Case("many_functions.c", ("main_42",), ("main_42",))


@functools.cache
def compile_workload(source: str) -> Path:
    if source.endswith(".c"):
        return build(WORKLOADS / source, "-pthread", "-fopenmp")
    program = Path(source).with_suffix("").resolve()
    run("rustc", "-O", "-g", "--edition=2021", WORKLOADS / source, "-o", program)
    return program


def refuse_perf() -> list[Word]:
    return [build(ROOT / "tests" / "programs" / "without_perf_event.c")]


def time_per_unit(*command: Word) -> float:
    return 1 / float(run(*command).rsplit("throughput=", 1)[1])


def measure_truth(case: Case) -> dict[Cell, Gain]:
    arms = {setting: functools.partial(time_per_unit, "env", f"SHORTEN={setting}",
                                       *case.command(case.truth_units))
            for setting in ["", *(f"{name}:{pct}" for name, pct in case.cells)]}
    rounds = interleave(arms, TRUTH_ROUNDS)
    truth = {}
    for name, pct in case.cells:
        gains = [100 * (1 - one[f"{name}:{pct}"] / one[""]) for one in rounds]
        mean, half = statistics.mean(gains), T_FACTOR * statistics.stdev(gains) / len(gains) ** 0.5
        truth[name, pct] = Gain(mean, mean - half, mean + half)
    return truth


def run_kerf(case: Case, seconds: float, *options: Word, launcher: tuple[Word, ...] = ()) -> Any:
    run(*launcher, KERF, "causal", "-o", fresh("bench.kerf"), *case.point, "--budget", seconds,
        *options, "--", *case.command(case.kerf_units))
    return report(Path("bench.kerf"))


def last_name(name: str) -> str:
    return name.rsplit("::", 1)[-1]


def predict(case: Case, *launcher: Word) -> dict[Cell, Gain]:
    profile = run_kerf(case, KERF_SECONDS, *(f"--target={name}" for name in case.functions),
                       launcher=launcher)
    return {(last_name(row["name"]), round(row["speedup_pct"])):
            Gain(row["gain_pct"], row["low_pct"], row["high_pct"])
            for row in profile["tables"]["curves"]}


def predict_with_coz(case: Case) -> dict[Cell, float]:
    """Coz is told the line and the speed-up, and gets the only DWARF that it can read."""
    source, program = WORKLOADS / case.source, Path("for_coz").resolve()
    run("cc", "-O2", "-gdwarf-4", "-gno-variable-location-views", "-DWITH_COZ", source, "-pthread",
        "-ldl", "-o", program)
    lines = source.read_text().splitlines()
    gains = {}
    for name, pct in case.cells:
        start = next(i for i, text in enumerate(lines) if f"void {name}(" in text)
        line = next(i + 1 for i in range(start, len(lines))
                    if re.search(r"BURN|nanosleep", lines[i]))
        run("coz", "run", "-o", fresh("bench.coz"), "--fixed-line", f"{source.name}:{line}",
            "--fixed-speedup", pct, "---", *case.command(COZ_UNITS, program))
        gains[name, pct] = read_coz_period(Path("bench.coz"))
    run("coz", "run", "-o", fresh("bench.coz"), "--fixed-line", f"{source.name}:{line}",
        "--fixed-speedup", 0, "---", *case.command(COZ_UNITS, program))
    baseline = read_coz_period(Path("bench.coz"))
    return {cell: 100 * (1 - period / baseline) for cell, period in gains.items()}


def read_coz_period(path: Path) -> float:
    text = path.read_text()
    durations = [int(ns) for ns in re.findall(r"duration=(\d+)", text)]
    visits = [int(delta) for delta in re.findall(r"delta=(\d+)", text)]
    pairs = [pair for pair in zip(durations, visits) if pair[0] < 1e18]
    return sum(ns for ns, _ in pairs) / sum(count for _, count in pairs) if pairs else math.nan


def judge(tool: str, pairs: list[tuple[Gain, Gain]]) -> Iterator[Figure]:
    errors = [abs(predicted.value - true.value) for true, predicted in pairs]
    held = sum(predicted.low <= true.value <= predicted.high for true, predicted in pairs)
    yield Figure(f"{tool}: mean error", statistics.mean(errors), "points", at_most=3.5)
    yield Figure(f"{tool}: worst error", max(errors), "points", at_most=9)
    yield Figure(f"{tool}: intervals that hold the truth", 100 * held / len(pairs), "%",
                 at_least=90, detail=f"{held} of {len(pairs)}")
    yield Figure(f"{tool}: median half-width",
                 statistics.median((gain.high - gain.low) / 2 for _, gain in pairs), "points",
                 at_most=6)


def compare(cases: list[Case], with_coz: bool) -> Iterator[Figure]:
    pairs: dict[str, list[tuple[Gain, Gain]]] = {"Kerf": [], "Kerf with timers": []}
    coz_errors = []
    print(f"{'':42}{'truth':12}{'Kerf':12}{'timers':12}{'Coz' if with_coz else ''}")
    for case in cases:
        truth, kerf, timers = measure_truth(case), predict(case), predict(case, *refuse_perf())
        coz = predict_with_coz(case) if with_coz else {}
        for cell in case.cells:
            pairs["Kerf"].append((truth[cell], kerf[cell]))
            pairs["Kerf with timers"].append((truth[cell], timers[cell]))
            if with_coz and math.isfinite(coz[cell]):
                coz_errors.append(abs(coz[cell] - truth[cell].value))
            print(f"{case.name:20}{cell[0]:16}{cell[1]:3}% {truth[cell]!s:12}{kerf[cell]!s:12}"
                  f"{timers[cell]!s:12}{f'{coz[cell]:5.1f}' if with_coz else ''}", flush=True)
    for tool, of_tool in pairs.items():
        yield from judge(tool, of_tool)
    if with_coz:
        yield Figure("Coz: mean error", statistics.mean(coz_errors), "points",
                     detail=f"of the {len(coz_errors)} cells that it answered")
        yield Figure("Coz: worst error", max(coz_errors), "points")


def accuracy() -> Iterator[Figure]:
    yield from compare(NINE_CASES, with_coz=True)


def further_accuracy() -> Iterator[Figure]:
    os.environ["OMP_PROC_BIND"] = "true"
    yield from compare(FURTHER_CASES, with_coz=False)
    del os.environ["OMP_PROC_BIND"]


def ranking() -> Iterator[Figure]:
    for case, seconds in [*((case, 5) for case in NINE_CASES), (MANY_FUNCTIONS, 30)]:
        profiles = [run_kerf(case, seconds) for _ in range(RANKING_RUNS)]
        longest = max(profile["summary"]["wall_ns"] for profile in profiles) / 1e9
        yield Figure(f"{case.name}: a best function first, in {seconds} s",
                     sum(one["tables"]["targets"][0]["name"] in case.best for one in profiles),
                     f"of {RANKING_RUNS}", at_least=0.9 * RANKING_RUNS,
                     detail=f"the longest took {longest:.1f} s")


def overhead() -> Iterator[Figure]:
    """The target is a function that never runs, so all is as usual but for the speed-ups."""
    def added(tool: str, one: dict[str, float]) -> float:
        return 100 * (one[tool] / one["plain"] - 1)

    def under_kerf(case: Case, *launcher: Word) -> float:
        return time_per_unit(*launcher, KERF, "causal", "-o", fresh("bench.kerf"), *case.point,
                             "--target=libc.so.6:abort", "--", *case.command(300))

    by_case = {case.name: interleave({
        "plain": functools.partial(time_per_unit, *case.command(300)),
        "Kerf": functools.partial(under_kerf, case),
        "Kerf with timers": functools.partial(under_kerf, case, *refuse_perf()),
    }, 11) for case in NINE_CASES}
    for tool in "Kerf", "Kerf with timers":
        figure = functools.partial(added, tool)
        every = [one for rounds in by_case.values() for one in rounds]
        worst = max(by_case, key=lambda name: median_of(by_case[name], figure))
        yield Figure(f"{tool}: all cases", median_of(every, figure), "%", at_most=3,
                     detail=spread_of(every, figure))
        yield Figure(f"{tool}: the worst case", median_of(by_case[worst], figure), "%", at_most=3,
                     detail=worst)
