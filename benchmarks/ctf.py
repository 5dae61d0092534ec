"""How fast libkerf-ctf writes, beside Babeltrace 2's writer and barectf's generated code.

All three write the same 20-byte events to a file, in packets of the same size, and are timed as
whole processes. None reads a clock or syncs the file.
"""

import functools
import operator
from pathlib import Path
from typing import Iterator

from measure import (ROOT, Figure, build, fresh, interleave, median_of, run, seconds, size_of,
                     spread_of)

PROGRAMS = ROOT / "benchmarks" / "programs"
PACKET_BYTES = 256 * 1024
EVENT_BYTES = 20
NAMES = {"kerf": "libkerf-ctf", "barectf": "barectf", "babeltrace": "Babeltrace 2's writer"}

# Each run takes some tenths of a second.
EVENTS = {"kerf": 20_000_000, "barectf": 20_000_000, "babeltrace": 400_000}


def build_writers() -> dict[str, Path]:
    library = ROOT / "build" / "lib"
    run("barectf", "generate", PROGRAMS / "ctf_barectf.yaml")
    return {
        "kerf": build(PROGRAMS / "ctf_kerf.c", f"-I{ROOT / 'include'}", f"-L{library}",
                      f"-Wl,-rpath,{library}", "-lkerf-ctf"),
        "barectf": build(PROGRAMS / "ctf_barectf.c", "-I.", "-DNDEBUG"),
        "babeltrace": build(PROGRAMS / "ctf_babeltrace.c", "-lbabeltrace2-ctf-writer"),
    }


def check_output(writer: Path) -> None:
    events = 30_000
    run(writer, fresh("bench.ctf"), events, PACKET_BYTES)
    lines = run("babeltrace2", "bench.ctf").splitlines()
    if [line.split("value = ")[1] for line in lines] != [f"{i} }}" for i in range(events)]:
        raise SystemExit(f"{writer.name} did not write the events that it was given")


def rate(writer: Path, events: int) -> float:
    """In millions of events a second."""
    taken = seconds(writer, fresh("bench.ctf"), events, PACKET_BYTES)
    if not 1 <= size_of(Path("bench.ctf")) / (events * EVENT_BYTES) < 1.2:
        raise SystemExit(f"{writer.name} did not write {EVENT_BYTES} bytes an event")
    fresh("bench.ctf")
    return events / taken / 1e6


def peak_kib(writer: Path, events: int) -> int:
    run("time", "-f", "%M", "-o", "peak", writer, fresh("bench.ctf"), events, PACKET_BYTES)
    fresh("bench.ctf")
    return int(Path("peak").read_text())


def kerf_over(peer: str, one: dict[str, float]) -> float:
    return one["kerf"] / one[peer]


def writer_speed() -> Iterator[Figure]:
    writers = build_writers()
    for writer in writers.values():
        check_output(writer)
    rounds = interleave({tool: functools.partial(rate, writer, EVENTS[tool])
                         for tool, writer in writers.items()}, 11)
    for tool, name in NAMES.items():
        yield Figure(f"one-integer events, {name}", median_of(rounds, operator.itemgetter(tool)),
                     "M/s")
    for peer, target in ("babeltrace", 50), ("barectf", 0.8):
        ratio = functools.partial(kerf_over, peer)
        yield Figure(f"libkerf-ctf / {NAMES[peer]}", median_of(rounds, ratio), "times",
                     at_least=target, detail=spread_of(rounds, ratio))

    # The least of three, since how much of libc is resident varies with where it is mapped.
    few, many = (min(peak_kib(writers["kerf"], events) for _ in range(3))
                 for events in (10_000_000, 100_000_000))
    yield Figure("peak memory, 100 M events / 10 M", many / few, "times", at_most=1.1,
                 detail=f"{many} KiB and {few} KiB")
