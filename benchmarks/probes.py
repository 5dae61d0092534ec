"""What probes cost, beside the floor and LTTng-UST, and how fast transactions are built."""

import functools
import shutil
from pathlib import Path
from typing import Iterator

from lttng import session_daemon
from measure import (KERF, ROOT, Figure, Word, build, fresh, interleave, median_of, report, run,
                     spread_of)
from tracing import CALLS, compare_report_speed, measure_report_memory

SOURCE = ROOT / "benchmarks" / "programs" / "probes.c"
PROBES = 5_000_000
PROBES_IN_RING = 1_800_000
EVENTS_IN_REQUEST = 5


def program() -> Path:
    return build(SOURCE, f"-I{ROOT}/include")


def record(*arguments: Word, on_full: str = "wait") -> str:
    """With waiting, a collector that falls behind shows in the time."""
    return run(KERF, "record", "-q", "-o", fresh("bench.kerf"), "--probes", f"--on-full={on_full}",
               "--buffer-size=32M", "--", program(), *arguments)


def cost_when_on() -> Iterator[Figure]:
    with session_daemon() as lttng:
        traced = lttng.home / "probes"
        run("cc", "-O2", "-DWITH_LTTNG", f"-I{ROOT}/include", f"-I{SOURCE.parent}", SOURCE,
            "-llttng-ust", "-o", traced)

        def under_lttng() -> float:
            shutil.rmtree(lttng.home / "trace", ignore_errors=True)
            return float(lttng.record(traced, "lttng", PROBES))

        rounds = interleave({
            "empty": lambda: float(run(program(), "empty", PROBES)),
            "floor": lambda: float(run(program(), "floor", PROBES)),
            "kerf": lambda: float(record("probe", PROBES)),
            "lttng": under_lttng,
        }, 15)
        kept = report(Path("bench.kerf"))["summary"]["events_read"]
        if not kept == lttng.count_events() == PROBES + 1:
            raise SystemExit("Kerf and LTTng did not both keep every event")

    def added(tool: str, one: dict[str, float]) -> float:
        return one[tool] - one["empty"]

    def to_floor(one: dict[str, float]) -> float:
        return added("kerf", one) / added("floor", one)

    def to_lttng(one: dict[str, float]) -> float:
        return added("lttng", one) / added("kerf", one)

    for tool, name in ("kerf", "Kerf"), ("floor", "rdtsc and a store"), ("lttng", "LTTng-UST"):
        yield Figure(f"on: {name}", median_of(rounds, functools.partial(added, tool)), "ns")
    yield Figure("on: Kerf / rdtsc and a store", median_of(rounds, to_floor), "times", at_most=1.3,
                 detail=spread_of(rounds, to_floor))
    yield Figure("on: LTTng-UST / Kerf", median_of(rounds, to_lttng), "times", at_least=6,
                 detail=spread_of(rounds, to_lttng))


def cost_when_off() -> Iterator[Figure]:
    rounds = interleave({
        "nop": lambda: float(run(program(), "nop", 40 * PROBES)),
        "probe": lambda: float(run(program(), "probe", 40 * PROBES)),
    }, 15)

    def ratio(one: dict[str, float]) -> float:
        return one["probe"] / one["nop"]

    yield Figure("off: a loop's time / that with a bare NOP", median_of(rounds, ratio), "times",
                 detail=spread_of(rounds, ratio))
    yield Figure("off: bytes in which those two loops differ", int(run(program(), "same")), "bytes",
                 at_most=0)


def probe_cost() -> Iterator[Figure]:
    yield from cost_when_on()
    yield from cost_when_off()


def hot_path() -> Iterator[Figure]:
    faults, system_calls = map(int, record("quiet", 4 * PROBES, on_full="drop").split())
    yield Figure("page faults in 20 M probes", faults, at_most=0)
    yield Figure("system calls in 20 M probes", system_calls, at_most=0)
    rounds = interleave({
        "kerf": lambda: float(record("probe-tail", PROBES_IN_RING, on_full="drop")),
        "undrained": lambda: float(record("undrained-tail", PROBES_IN_RING, on_full="drop")),
        "floor": lambda: float(run(program(), "floor-tail", PROBES_IN_RING)),
    }, 41)

    def ratio(arm: str, one: dict[str, float]) -> float:
        return one["kerf"] / one[arm]

    yield Figure("p99.99 of a probe", median_of(rounds, lambda one: one["kerf"]), "ns")
    for arm, name, limit in (("undrained", "probes into an undrained ring", 2),
                             ("floor", "bare rdtsc and a store", None)):
        beside = functools.partial(ratio, arm)
        yield Figure(f"p99.99 of {name}", median_of(rounds, lambda one: one[arm]), "ns")
        yield Figure(f"p99.99, Kerf / {name}", median_of(rounds, beside), "times", at_most=limit,
                     detail=spread_of(rounds, beside))


def building_speed() -> Iterator[Figure]:
    requests = 2 * CALLS // EVENTS_IN_REQUEST
    record("requests", requests)
    if report(Path("bench.kerf"))["summary"]["transactions"] != requests + 1:
        raise SystemExit("Kerf did not build every transaction")
    yield from compare_report_speed(4)
    peaks = []
    for millions in 1, 10:
        record("requests", millions * 1_000_000)
        peaks.append(measure_report_memory())
        yield Figure(f"peak resident memory, {millions} M transactions", peaks[-1], "MB")
    yield Figure("peak resident memory, 10 M / 1 M", peaks[1] / peaks[0], "times", at_most=1.1)
