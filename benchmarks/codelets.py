"""Codelets: how close a replay comes to the call in its program, and what capturing costs."""

import functools
import json
import statistics
import subprocess
from pathlib import Path
from typing import Any, Iterator

from measure import (KERF, ROOT, Figure, Word, build, fresh, interleave, median_of, run, seconds)

PROGRAMS = ROOT / "benchmarks" / "programs"
ROUNDS = 5
MIX_ROUNDS = 4000
SKIPPED_CALLS = 50000

SQL = """create table t as with recursive n(i) as
         (select 1 union all select i + 1 from n limit 300000)
         select i, i * 7919 % 1009 as k, printf('row %d', i * 31 % 50021) as s from n;
         create index by_s on t(s); select k, count(distinct s) from t group by k;"""


def get_error(first: float, second: float) -> float:
    return 100 * abs(first - second) / max(first, second)


def kerf_json(command: str, *words: Word) -> Any:
    return json.loads(run(KERF, command, "--format=json", *words))


def replay(codelet: Word) -> Any:
    return kerf_json("replay", codelet)["tables"]["replays"][0]


def judge(name: str, errors: list[float]) -> Iterator[Figure]:
    close = sum(error <= 15 for error in errors)
    yield Figure(f"{name}: median error", statistics.median(errors), "%", at_most=5)
    yield Figure(f"{name}: within 15%", 100 * close / len(errors), "%", at_least=85,
                 detail=f"{close} of {len(errors)}")


def accuracy() -> Iterator[Figure]:
    """The truth is the program's own timing of its calls, in runs without Kerf."""
    program = build(PROGRAMS / "kernels.c", "-lm")
    errors, own_errors = [], []
    print(f"{'':12}{'program':>12}{'replay':>12}{'as captured':>12}  warm-up")
    for name in run(program, "--list").split():
        run(KERF, "capture", f"kernels:{name}", "--call=15", "-o", "kernel.codelet", "--",
            program, name, 30)
        row = replay("kernel.codelet")
        rounds = interleave({"program": lambda: float(run(program, name, 30)),
                             "replay": lambda: replay("kernel.codelet")["median_ns"]}, ROUNDS)
        errors.append(get_error(1, median_of(rounds, lambda one: one["replay"] / one["program"])))
        own_errors.append(row["error_pct"])
        print(f"{name:12}{median_of(rounds, lambda one: one['program']):12,.0f}"
              f"{median_of(rounds, lambda one: one['replay']):12,.0f}"
              f"{row['in_program_ns']:12,}  {row['warmup']}", flush=True)
    yield from judge("beside fresh runs", errors)
    yield from judge("beside the captured run", own_errors)


def extraction() -> Iterator[Figure]:
    command: list[Word] = [build(PROGRAMS / "kernels.c", "-lm"), "--mix", MIX_ROUNDS]
    summary = json.loads(subprocess.run(
        [str(word) for word in [KERF, "extract", "--format=json", "-o", fresh("mix"), "--",
                                *command]],
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout)["summary"]
    rounds = interleave({
        "program": functools.partial(seconds, *command),
        "replay": functools.partial(seconds, KERF, "replay", "mix"),
        "predicted": lambda: kerf_json("replay", "mix")["summary"]["predicted_ns"] / 1e9,
    }, ROUNDS)
    yield Figure("the program", median_of(rounds, lambda one: one["program"]), "s")
    yield Figure("matched and selected", summary["coverage_pct"], "%", at_least=80)
    yield Figure("error of the predicted total, beside fresh runs",
                 get_error(1, median_of(rounds, lambda one: one["predicted"] / one["program"])),
                 "%", at_most=10)
    yield Figure("kerf replay DIR: times cheaper than a run",
                 median_of(rounds, lambda one: one["program"] / one["replay"]), "x", at_least=50)


def capture(mib: int, calls: int, pages: int, *launcher: Word) -> list[float]:
    output = run(*launcher, KERF, "capture", "captured:touch", f"--call={calls}", "-o",
                 "touch.codelet", "--", build(PROGRAMS / "captured.c"), mib, calls, pages)
    return [float(word) for word in output.split()]


def costs() -> Iterator[Figure]:
    refusing = build(ROOT / "tests" / "programs" / "without_perf_event.c")
    rounds = interleave({"perf": lambda: capture(0, SKIPPED_CALLS, 1)[0] / 1e3,
                         "ptrace": lambda: capture(0, SKIPPED_CALLS, 1, refusing)[0] / 1e3,
                         "pause": lambda: capture(1024, 10, 1)[1] / 1e6}, ROUNDS)
    yield Figure("a skipped call", median_of(rounds, lambda one: one["perf"]), "µs", at_most=10)
    yield Figure("the same without perf_event", median_of(rounds, lambda one: one["ptrace"]), "µs",
                 at_most=40)
    yield Figure("the pause at 1 GiB, both snapshots", median_of(rounds, lambda one: one["pause"]),
                 "ms", at_most=30)
    for pages in 10, 1000, 50000:
        capture(1 + pages // 256, 3, pages)
        took = [seconds(KERF, "replay", "--repeat=1", "touch.codelet") for _ in range(9)]
        yield Figure(f"kerf replay --repeat 1, with {pages:,} pages", 1e3 * statistics.median(took),
                     "ms", at_most=20 + pages / 100)


def real_programs() -> Iterator[Figure]:
    with open("input", "wb") as made:
        for path in sorted(Path("/usr/include").rglob("*.h"))[:900]:
            made.write(path.read_bytes())
    commands = [["xz", "-T1", "-kc", "input"], ["bzip2", "-kc", "input"],
                ["zstd", "--single-thread", "--no-asyncio", "-15", "-kc", "input"],
                ["sqlite3", ":memory:", SQL]]
    for command in commands:
        profile = json.loads(subprocess.run(
            [str(KERF), "extract", "--format=json", "-o", str(fresh("real")), "--", *command],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout)
        regions = profile["tables"]["regions"]
        verified = sum(row["predicted_ns"] is not None for row in regions)
        yield Figure(f"{command[0]}: regions that verify", 100 * verified / len(regions), "%",
                     at_least=90, detail=f"{verified} of {len(regions)}; those selected cover "
                                         f"{profile['summary']['coverage_pct']:.0f}%")
