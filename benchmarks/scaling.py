"""Whether ten times the input costs at most about ten times the CPU time."""

import contextlib
import functools
import os
import resource
import tempfile
from typing import Callable, Iterator, Sequence

import scaling_inputs as make
from measure import KERF, Figure, Word, interleave, run

# Sorting and caches add something to 10. A quadratic step gives up to 100.
MOST_RATIO = 15
ROUNDS = 2

Command = Callable[[int], Sequence[Word]]
JSON, HTML = "--format=json", "--format=html"


def twice(path: str) -> list[Word]:
    return ["diff", path, path]


def after(prepare: Callable[[int], None], *words: Word) -> Command:
    def command(size: int) -> Sequence[Word]:
        prepare(size)
        return words
    return command


# What grows, its smaller size, and what makes the input and gives Kerf's arguments.
CASES: list[tuple[str, int, Command]] = [
    ("recording: functions traced", 1000,
     lambda n: ["record", "--trace=f*", "--", make.functions(n)]),
    ("recording: functions", 1000, lambda n: ["report", JSON, make.recording(make.functions(n))]),
    ("recording: functions compared", 1000, lambda n: twice(make.recording(make.functions(n)))),
    ("recording: heap stacks", 1000,
     lambda n: ["report", JSON, make.recording(make.functions(n), "--heap")]),
    ("recording: threads", 2000, lambda n: ["report", JSON, make.recording(make.threads(n))]),
    ("recording: threads' events", 2000,
     lambda n: ["report", "--events", make.recording(make.threads(n))]),
    ("recording: transactions' names", 300,
     lambda n: ["report", JSON, make.recording(make.transactions(n), "--probes")]),
    ("sites, in a program of 3,000 functions", 300,
     lambda n: ["record", *(f"--trace=f{i}" for i in range(n)), "--", make.functions(3000)]),
    ("codelet: pages", 2000, lambda n: ["replay", "--repeat=3", make.codelet(n)]),
    ("profile: rows", 10000, lambda n: ["report", "--all", make.profile({"t": make.rows(n)})]),
    ("profile: rows compared", 5000, lambda n: twice(make.profile({"t": make.rows(n)}))),
    ("profile: columns compared", 200, lambda n: twice(make.profile({"t": make.rows(50, n - 1)}))),
    ("profile: tables compared", 100,
     lambda n: twice(make.profile({f"t{i}": make.rows(30) for i in range(n)}))),
    ("profile: notes and summary", 5000,
     lambda n: ["query", make.profile({"t": make.rows(1)}, n), "SELECT * FROM summary"]),
    ("page: rows", 10000, lambda n: ["report", HTML, make.profile({"t": make.rows(n)})]),
    ("page: stacks", 5000, lambda n: ["report", HTML, make.folded(n)]),
    ("SQL: rows", 10000, lambda n: ["query", make.profile({"t": make.rows(n)}),
                                    "SELECT * FROM t a JOIN t b USING (name)"]),
    ("SQL: columns", 200,
     lambda n: ["query", make.profile({"t": make.rows(50, n - 1)}), "SELECT * FROM t"]),
    ("folded: stacks compared", 3000, lambda n: twice(make.folded(n))),
    ("folded: stacks exported", 3000,
     lambda n: ["export", make.folded(n), "--to=pprof", "-o", "out"]),
    ("folded: depth", 5000, lambda n: ["report", HTML, make.folded(3, n)]),
    ("log: rows", 30000, lambda n: ["import", make.csv_log(n)]),
    ("log: names", 2000, lambda n: ["import", make.csv_log(n, names=n)]),
    ("log: streams", 10000, lambda n: ["import", make.csv_log(n, streams=n)]),
    ("log: fields", 99, lambda n: ["import", make.json_log(300, n)]),
    ("Coz: experiments", 10000, lambda n: ["report", make.coz(n)]),
    ("Coz: targets", 2000, lambda n: ["report", make.coz(4 * n, targets=n)]),
    ("Coz: points", 2000, lambda n: ["report", make.coz(4 * n, points=n)]),
    ("Coz: speed-ups", 4000, lambda n: ["report", make.coz(n, speedups=n)]),
    ("Omnitrace: targets", 500, lambda n: ["report", make.omnitrace(n)]),
    ("Perun: names", 1000, lambda n: ["report", make.perun(n)]),
    ("hyperfine: commands compared", 500, lambda n: twice(make.hyperfine(n, 5))),
    ("hyperfine: runs compared", 3000, lambda n: twice(make.hyperfine(1, n))),
    ("Google Benchmark: names compared", 500, lambda n: twice(make.google_benchmark(n))),
    ("CSV: names fitted", 200, lambda n: ["fit", make.table(n, 5)]),
    ("CSV: sizes fitted", 10000, lambda n: ["fit", make.table(1, n)]),
    ("CSV: columns", 99, lambda n: ["fit", make.table(1, 500, n)]),
    ("CSV: names clustered", 2000, lambda n: ["cluster", make.table(n, 5), "--normalize"]),
    ("history: commits", 2000, after(make.commits, "history", "log")),
    ("history: jobs", 10, after(make.jobs, "history", "run", "--runs=1", "--force")),
]


def count_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(directory: str, words: Sequence[Word]) -> float:
    with contextlib.chdir(directory):
        before = count_cpu_seconds()
        run(KERF, *words)
        return count_cpu_seconds() - before


def measure(name: str, size: int, command: Command) -> Figure:
    arms: dict[str, Callable[[], float]] = {}
    with tempfile.TemporaryDirectory(dir=os.getcwd()) as top:
        for arm, count in ("small", size), ("large", 10 * size):
            os.mkdir(directory := f"{top}/{arm}")
            with contextlib.chdir(directory):
                arms[arm] = functools.partial(cpu_seconds, directory, command(count))
        rounds = interleave({**arms, "start": lambda: cpu_seconds(top, ["--version"])}, ROUNDS)
    # Kerf's own start would hide the growth of a short run.
    start, small, large = (min(one[arm] for one in rounds) for arm in ("start", "small", "large"))
    return Figure(name, (large - start) / (small - start), "x", at_most=MOST_RATIO,
                  detail=f"{large:.2f} s for {10 * size:,}")


def tenfold() -> Iterator[Figure]:
    os.environ["XDG_CACHE_HOME"] = os.path.abspath("cache")
    for case in CASES:
        yield measure(*case)
