"""How fast kerf export streams, and whether its memory grows with the events."""

import functools
from pathlib import Path
from typing import Callable, Iterator

import probes
import tracing
from measure import KERF, Figure, Word, fresh, interleave, median_of, report, run, seconds, size_of

FEW, MANY = 10_000_000, 100_000_000
AT_LEAST = 3


def record_calls(events: int) -> None:
    run(*tracing.kerf_command(), "nested", events // 2)


def record_transactions(events: int) -> None:
    probes.record("requests", events // probes.EVENTS_IN_REQUEST)


def export_command(to: str, output: Word = "/dev/null") -> list[Word]:
    return [KERF, "export", "bench.kerf", "--to", to, "-o", output]


def time_and_weigh(to: str) -> tuple[float, float]:
    """Seconds, and peak resident kilobytes."""
    taken = seconds("/usr/bin/time", "-o", "peak", "-f", "%M", *export_command(to))
    return taken, int(Path("peak").read_text())


def time_to_file(to: str) -> float:
    return seconds(*export_command(to, fresh("bench.export")))


def measure(what: str, record: Callable[[int], None], formats: list[str]) -> Iterator[Figure]:
    record(FEW)
    millions = report(Path("bench.kerf"))["summary"]["events"] / 1e6
    rounds = interleave({to: functools.partial(time_to_file, to) for to in formats}, 5)
    for to in formats:
        yield Figure(f"{what} to {to}, 10 M events, into a file",
                     median_of(rounds, lambda one: millions / one[to]), "M/s", at_least=AT_LEAST)
    time_to_file("chrome")
    yield Figure(f"{what} to chrome, size", size_of(Path("bench.export")) / millions / 1e6,
                 "B/event")
    fresh("bench.export")
    small_peaks = {to: time_and_weigh(to)[1] for to in formats}
    record(MANY)
    for to in formats:
        taken, peak = time_and_weigh(to)
        yield Figure(f"{what} to {to}, 100 M events, discarded", MANY / 1e6 / taken, "M/s",
                     at_least=AT_LEAST)
        yield Figure(f"{what} to {to}, peak memory, 100 M / 10 M", peak / small_peaks[to], "times",
                     at_most=1.1, detail=f"{peak * 1024 / 1e6:.1f} MB")
    fresh("bench.kerf")


def speed_and_memory() -> Iterator[Figure]:
    yield from measure("calls", record_calls, ["chrome", "pprof", "speedscope", "folded"])
    yield from measure("transactions", record_transactions, ["chrome"])
