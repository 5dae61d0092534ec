"""What tracing costs, beside the hardware's floor and uftrace."""

import functools
from pathlib import Path
from typing import Iterator

from measure import (KERF, ROOT, Figure, Word, build, build_sqlite, fresh, interleave, median_of,
                     report, run, seconds, size_of, spread_of)

CALLS = 5_000_000
LARGE_BINARY_FUNCTIONS = 10_000


def build_calls() -> Path:
    return build(ROOT / "benchmarks" / "programs" / "calls.c")


def kerf_command(*options: Word) -> list[Word]:
    return [KERF, "record", "-q", "-o", fresh("bench.kerf"), "--trace", "step_*", *options, "--",
            build_calls()]


def uftrace_command() -> list[Word]:
    return ["uftrace", "record", "-d", fresh("bench.uftrace"), "--no-libcall", "--no-event", "-P",
            "step_.*", build_calls()]


def count_uftrace_calls() -> int:
    lines = run("uftrace", "report", "-d", "bench.uftrace", "-f", "call").splitlines()
    return sum(int(line.split()[0]) for line in lines if "step_" in line)


def count_kerf_calls() -> int:
    return int(report(Path("bench.kerf"))["summary"]["calls"])


def compare_call_cost(shape: str) -> Iterator[Figure]:
    program = build_calls()
    rounds = interleave({
        "plain": lambda: float(run(program, shape, CALLS)),
        "empty": lambda: float(run(program, "flat", CALLS)),
        "floor": lambda: float(run(program, "floor", CALLS)),
        "kerf": lambda: float(run(*kerf_command(), shape, CALLS)),
        "uftrace": lambda: float(run(*uftrace_command(), shape, CALLS)),
    }, 21)
    if not count_kerf_calls() == count_uftrace_calls() == CALLS + 1:
        raise SystemExit("Kerf and uftrace did not both see every call")

    def added(tool: str, one: dict[str, float]) -> float:
        return one[tool] - one["empty" if tool == "floor" else "plain"]

    def to_floor(one: dict[str, float]) -> float:
        return added("kerf", one) / added("floor", one)

    def to_uftrace(one: dict[str, float]) -> float:
        return added("uftrace", one) / added("kerf", one)

    for tool, name in ("kerf", "Kerf"), ("floor", "two rdtsc"), ("uftrace", "uftrace -P"):
        yield Figure(f"{shape}: added per call, {name}",
                     median_of(rounds, functools.partial(added, tool)), "ns")
    yield Figure(f"{shape}: Kerf / two rdtsc", median_of(rounds, to_floor), "times", at_most=1.4,
                 detail=spread_of(rounds, to_floor))
    yield Figure(f"{shape}: uftrace / Kerf", median_of(rounds, to_uftrace), "times", at_least=4.5,
                 detail=spread_of(rounds, to_uftrace))


def call_cost() -> Iterator[Figure]:
    yield from compare_call_cost("flat")
    yield from compare_call_cost("nested")


def stored_size() -> Iterator[Figure]:
    run(*kerf_command(), "nested", CALLS)
    run(*uftrace_command(), "nested", CALLS)
    yield Figure("stored per call, Kerf", size_of(Path("bench.kerf")) / count_kerf_calls(),
                 "bytes", at_most=16.2)
    yield Figure("stored per call, uftrace",
                 size_of(Path("bench.uftrace")) / count_uftrace_calls(), "bytes")


def sustained_rate() -> Iterator[Figure]:
    for events_per_second, limit in (10_000_000, 0), (40_000_000, None):
        calls_per_second = events_per_second // 2
        lost, rates = 0, []
        for _ in range(3):
            ns = float(run(*kerf_command("--on-full", "drop"), "paced", 5 * calls_per_second,
                           calls_per_second))
            lost += report(Path("bench.kerf"))["summary"]["lost_events"]
            rates.append(2000 / ns)
        yield Figure(f"lost in 3 runs of 5 s at {events_per_second // 10**6} M events/s", lost,
                     "events", at_most=limit, detail=f"slowest run {min(rates):.1f} M events/s")


def measure_report_memory() -> float:
    """In megabytes."""
    run("/usr/bin/time", "-o", "peak", "-f", "%M", KERF, "report", "bench.kerf")
    return int(Path("peak").read_text()) * 1024 / 1e6


def compare_report_speed(times: float) -> Iterator[Figure]:
    """On bench.kerf, which must hold as many events as CALLS calls make."""
    run(*uftrace_command(), "nested", CALLS)
    rounds = interleave({
        "kerf": lambda: seconds(KERF, "report", "bench.kerf"),
        "uftrace": lambda: seconds("uftrace", "report", "-d", "bench.uftrace"),
    }, 11)

    def ratio(one: dict[str, float]) -> float:
        return one["uftrace"] / one["kerf"]

    for tool in "kerf", "uftrace":
        yield Figure(f"{tool} report", median_of(rounds, lambda one: 2 * CALLS / 1e6 / one[tool]),
                     "M ev/s")
    yield Figure("kerf report / uftrace report", median_of(rounds, ratio), "times", at_least=times,
                 detail=spread_of(rounds, ratio))


def report_speed() -> Iterator[Figure]:
    run(*kerf_command(), "nested", CALLS)
    yield from compare_report_speed(10)
    for calls in CALLS, 10 * CALLS:
        run(*kerf_command(), "nested", calls)
        yield Figure(f"kerf report's peak resident memory, {2 * calls // 10**6} M events",
                     measure_report_memory(), "MB", at_most=100)


def time_start_up(site: str, *command: Word) -> float:
    """The whole of kerf record, summary included, less the command alone, in milliseconds."""
    rounds = interleave({
        "plain": lambda: seconds(*command),
        "kerf": lambda: seconds(KERF, "record", "-o", fresh("bench.kerf"), "--trace", site, "--",
                                *command),
    }, 15)
    return median_of(rounds, lambda one: 1000 * (one["kerf"] - one["plain"]))


def start_up() -> Iterator[Figure]:
    yield Figure("start-up, one function of SQLite linked in",
                 time_start_up("sqlite3_step", build_sqlite(), 0.001), "ms", at_most=100)
    yield Figure("start-up, one function of libsqlite3.so",
                 time_start_up("sqlite3_step", "sqlite3", ":memory:", "select 1"), "ms",
                 at_most=100)
    compiler = run("gcc", "-print-prog-name=cc1").strip()
    for site, limit in ("gimple_*", None), ("*_*_*_*", 1000), ("*", None):
        hooked = report_hookable(compiler, site)
        if limit and hooked < LARGE_BINARY_FUNCTIONS:
            raise SystemExit(f"{compiler} has too few functions to stand for a large binary")
        yield Figure(f"start-up, {hooked:,} functions of gcc's cc1",
                     time_start_up(site, compiler, "-quiet", "/dev/null", "-o", "/dev/null"), "ms",
                     at_most=limit)


def report_hookable(binary: str, site: str) -> int:
    run(KERF, "list", binary, site, "-o", "sites.json")
    return int(report(Path("sites.json"))["summary"]["hookable"])
