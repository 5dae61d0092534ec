"""What sampling costs, beside perf record."""

import functools
from pathlib import Path
from typing import Iterator

from measure import (KERF, ROOT, Figure, Word, build, build_sqlite, fresh, interleave, median_of,
                     run, seconds, size_of, spread_of)


def perf_command(*command: Word) -> list[Word]:
    return ["perf", "record", "-q", "-e", "cpu-clock", "-F", 999, "--call-graph", "dwarf",
            "--no-buildid-cache", "-o", fresh("bench.perf"), "--", *command]


def kerf_command(*command: Word) -> list[Word]:
    return [KERF, "record", "-q", "-o", fresh("bench.kerf"), "--sample=999", "--", *command]


def time_taken_from_program() -> Iterator[Figure]:
    """The program finds its own interruptions, which is far steadier than timing whole runs."""
    command: list[Word] = [build(ROOT / "benchmarks" / "programs" / "interrupted.c"), 1]
    refuse_perf = build(ROOT / "tests" / "programs" / "without_perf_event.c")
    rounds = interleave({
        "plain": lambda: float(run(*command)),
        "kerf": lambda: float(run(*kerf_command(*command))),
        "timers": lambda: float(run(refuse_perf, *kerf_command(*command))),
        "perf": lambda: float(run(*perf_command(*command))),
    }, 11)

    def added(tool: str, one: dict[str, float]) -> float:
        return one[tool] - one["plain"]

    def beyond_perf(one: dict[str, float]) -> float:
        return one["kerf"] - one["perf"]

    for tool, name in ("kerf", "Kerf"), ("timers", "Kerf's timers"), ("perf", "perf record"):
        yield Figure(f"time taken from the program, {name}",
                     median_of(rounds, functools.partial(added, tool)), "%")
    yield Figure("time taken from the program, Kerf less perf", median_of(rounds, beyond_perf),
                 "points", at_most=1, detail=spread_of(rounds, beyond_perf))


def whole_runs() -> Iterator[Figure]:
    command: list[Word] = [build_sqlite()]
    rounds = interleave({
        "plain": lambda: seconds(*command),
        "kerf": lambda: seconds(*kerf_command(*command)),
        "perf": lambda: seconds(*perf_command(*command)),
    }, 11)

    def beyond_perf(one: dict[str, float]) -> float:
        return 100 * (one["kerf"] - one["perf"]) / one["plain"]

    yield Figure("SQLite, whole command, Kerf less perf", median_of(rounds, beyond_perf), "points",
                 at_most=1, detail=spread_of(rounds, beyond_perf))
    kerf_size, perf_size = size_of(Path("bench.kerf")), size_of(Path("bench.perf"))
    yield Figure("SQLite, perf.data / Kerf's recording", perf_size / kerf_size, "times",
                 at_least=50, detail=f"{perf_size / 1e6:.1f} MB and {kerf_size / 1e3:.0f} kB")


def sampling_cost() -> Iterator[Figure]:
    yield from time_taken_from_program()
    yield from whole_runs()
