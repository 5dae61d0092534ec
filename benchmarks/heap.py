"""The heap profiler beside heaptrack."""

import functools
import re
from pathlib import Path
from typing import Iterator

from measure import (KERF, ROOT, Figure, Word, build, build_sqlite, fresh, interleave, median_of,
                     report, run, seconds, size_of, spread_of)

PAIRS = 3_000_000
ROUNDS = 11
TOOLS: dict[str, list[Word]] = {
    "plain": [],
    "heaptrack": ["heaptrack", "-o", "heaptrack"],
    **{mode: [KERF, "record", "-q", f"--heap={mode}", "-o", f"{mode}.kerf", "--"]
       for mode in ("exact", "sampled", "events")},
}


def clear(tool: str) -> None:
    for path in Path().glob(f"{tool}.*"):
        fresh(path.name)


def time_pair(program: Path, tool: str, threads: int) -> float:
    clear(tool)
    return float(re.findall(r"^pair (\S+)", run(*TOOLS[tool], program, PAIRS, threads),
                            re.MULTILINE)[0])


def pair_cost() -> Iterator[Figure]:
    program = build(ROOT / "benchmarks" / "programs" / "pairs.c", "-fno-optimize-sibling-calls")
    arms = {tool: functools.partial(time_pair, program, tool, 1) for tool in TOOLS}
    rounds = interleave({"two": functools.partial(time_pair, program, "exact", 2), **arms}, ROUNDS)
    arms["exact"]()
    if report(Path("exact.kerf"))["summary"]["allocations"] < PAIRS:
        raise SystemExit("Kerf did not see every allocation")

    def ratio(one: dict[str, float]) -> float:
        return (one["heaptrack"] - one["plain"]) / (one["exact"] - one["plain"])

    for tool in "heaptrack", "exact", "sampled", "events":
        yield Figure(f"added to a pair: {tool}",
                     median_of(rounds, lambda one: one[tool] - one["plain"]), "ns", at_most=10
                     if tool == "sampled" else None)
    yield Figure("times less than heaptrack", median_of(rounds, ratio), "x", at_least=3.5,
                 detail=spread_of(rounds, ratio))
    yield Figure("two threads' throughput over one's",
                 median_of(rounds, lambda one: one["exact"] / one["two"]), "x", at_least=1.6,
                 detail=spread_of(rounds, lambda one: one["exact"] / one["two"]))
    for name, more in ("the recording, times smaller", []), ("the same if sizes repeat",
                                                             ["regular"]):
        for tool in "exact", "heaptrack":
            clear(tool)
            run(*TOOLS[tool], program, PAIRS, 1, *more)
        ours, theirs = size_of(Path("exact.kerf")), sum(map(size_of, Path().glob("heaptrack.*")))
        yield Figure(name, theirs / ours, "x", at_least=50, detail=f"{ours:,} and {theirs:,} bytes")


def real_programs() -> Iterator[Figure]:
    def time_run(tool: str, command: list[Word]) -> float:
        clear(tool)
        return seconds(*TOOLS[tool], *command)

    commands: dict[str, list[Word]] = {
        "SQLite": [build_sqlite(), 0.5],
        "Python": ["/usr/bin/python3", "-c",
                   "import json\nfor i in range(300): json.loads(json.dumps(['x' * 600] * 3000))"]}
    for name, command in commands.items():
        rounds = interleave({tool: functools.partial(time_run, tool, command) for tool in TOOLS
                             if tool != "events"}, 5)
        for tool in "heaptrack", "exact", "sampled":
            yield Figure(f"{name}, the whole command: {tool}",
                         median_of(rounds, lambda one: one[tool] / one["plain"]), "x")
