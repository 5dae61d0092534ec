"""How fast SQL and the SQLite export go through a recording, and in how much memory."""

import functools
import statistics
from pathlib import Path
from typing import Iterator

import probes
from measure import KERF, Figure, Word, fresh, interleave, report, run, seconds, size_of
from tracing import CALLS, kerf_command

EVENTS = 2 * CALLS
TARGET = 3  # million events a second

QUERIES = {
    "count each_event": "SELECT count(*) FROM each_event WHERE name = 'enter'",
    "group each_event": "SELECT function, count(*) FROM each_event GROUP BY 1",
    "group each_call": "SELECT name, sum(self_ns) FROM each_call GROUP BY 1",
    "slowest of each_call": "SELECT * FROM each_call ORDER BY duration_ns DESC LIMIT 10",
    "all of each_call as CSV": "SELECT * FROM each_call",
    "all of each_event as CSV": "SELECT * FROM each_event",
    "all of each_event as JSON": "SELECT * FROM each_event",
}
ON_TRANSACTIONS = "SELECT route, max(duration_ns) FROM each_transaction GROUP BY 1"
EXPORT = "export --to sqlite"


def command(name: str) -> list[Word]:
    if name == EXPORT:
        return [KERF, "export", "bench.kerf", "--to=sqlite", "-o", fresh("bench.db")]
    return [KERF, "query", "bench.kerf", QUERIES.get(name, ON_TRANSACTIONS), "-o", "/dev/null",
            "--format=json" if name.endswith("JSON") else "--format=csv"]


def measure_speeds(names: list[str]) -> Iterator[Figure]:
    def time_one(name: str) -> float:
        return seconds(*command(name))

    rounds = interleave({name: functools.partial(time_one, name) for name in names}, 3)
    for name in names:
        yield Figure(name, EVENTS / 1e6 / statistics.median(one[name] for one in rounds), "M/s",
                     at_least=TARGET)


def measure_memory(name: str) -> float:
    """In megabytes."""
    run("/usr/bin/time", "-o", "peak", "-f", "%M", *command(name))
    return int(Path("peak").read_text()) * 1024 / 1e6


def check_database() -> None:
    events = report(Path("bench.kerf"))["summary"]["events"]
    answer = run("sqlite3", "bench.db", "PRAGMA quick_check; SELECT count(*) FROM each_event")
    if answer.split() != ["ok", str(events)]:
        raise SystemExit(f"the database does not hold the {events} events: {answer}")


def speed_and_memory() -> Iterator[Figure]:
    probes.record("requests", EVENTS // probes.EVENTS_IN_REQUEST)
    yield from measure_speeds(["group each_transaction"])
    run(*kerf_command(), "nested", CALLS)
    yield from measure_speeds([*QUERIES, EXPORT])
    yield Figure("the database, for an event", size_of(Path("bench.db")) / EVENTS, "bytes")
    names = ["count each_event", "slowest of each_call", "group each_call", EXPORT]
    run(*kerf_command(), "nested", 1_500_000)
    small = {name: measure_memory(name) for name in names}
    run(*kerf_command(), "nested", 15_000_000)
    for name in names:
        large = measure_memory(name)
        yield Figure(f"{name}: memory, 30 M / 3 M events", large / small[name], "times",
                     at_most=1.1, detail=f"{large:.1f} and {small[name]:.1f} MB")
    check_database()
    fresh("bench.db")
