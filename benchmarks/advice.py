"""kerf advise beside the truth: really rebuilding the program, and really halving its functions."""

import json
import math
from pathlib import Path
from typing import Any, Iterator, NamedTuple

from measure import KERF, ROOT, Figure, Word, interleave, median_of, run, seconds, spread_of

BUDGET_SECONDS = 60
ROUNDS = 15


class Case(NamedTuple):
    name: str
    source: Path
    libraries: list[str]
    # For each of its functions, the name that a profile gives it and a flag that halves its work.
    halvings: dict[str, str]


CASES = [
    Case("bound by a lock", ROOT / "examples" / "search_index.c", ["-pthread"],
         {"parse": "-DTEXT_WORDS=225000", "find_topic": "-DTOPICS=512",
          "add_postings": "-DPOSTING_STEPS=95000", "write_journal": "-DJOURNAL_STEPS=95000"}),
    Case("a vectorisable loop", ROOT / "benchmarks" / "programs" / "blur.c", [],
         {"blur": "-DBLURRED_ROWS=256", "add_noise": "-DNOISE_STRIDE=4"}),
    Case("Debian's xxHash and zlib", ROOT / "benchmarks" / "programs" / "dedup.c", ["-lz"],
         {"XXH3_hashLong_64b_withSeed": "-DHASHED_BYTES=32768", "adler32_z": "-DNAME_BYTES=4096"}),
]


def compile_as(case: Case, name: str, *flags: Word) -> Path:
    run("gcc", "-O2", "-g", case.source, *flags, *case.libraries, "-o", name)
    return Path(name).resolve()


def timer(program: Path) -> Any:
    return lambda: seconds(program)


def judge(case: Case) -> Iterator[Figure]:
    plain = compile_as(case, "plain")
    result = json.loads(run(KERF, "advise", "--format=json", "--budget", BUDGET_SECONDS, "--",
                            plain))
    first = result["tables"]["advice"][0]
    programs = {"plain": plain,
                "rebuilt": compile_as(case, "rebuilt", *(first["flags"] or "").split()),
                **{name: compile_as(case, name, flag) for name, flag in case.halvings.items()}}
    rounds = interleave({name: timer(program) for name, program in programs.items()}, ROUNDS)

    def gain(name: str) -> Any:
        return lambda one: 100 * (1 - one[name] / one["plain"])

    best = max(case.halvings, key=lambda name: median_of(rounds, gain(name)))
    truth = median_of(rounds, gain("rebuilt"))
    yield Figure(f"{case.name}: the best function is first", first["name"] == best, at_least=1,
                 detail=f"{first['action']} {first['name']}; truly {best}")
    yield Figure("  error of the predicted gain", abs(first["predicted_gain_pct"] - truth),
                 "points",
                 at_most=5, detail=f"{first['predicted_gain_pct']:.1f} against {truth:.1f}, "
                 + spread_of(rounds, gain("rebuilt")))
    yield Figure("  error of the measured gain",
                 abs((first["measured_gain_pct"] or math.nan) - truth),
                 "points")
    yield Figure("  time taken", result["summary"]["wall_ns"] / 1e9, "s", at_most=BUDGET_SECONDS)


def against_rebuilds() -> Iterator[Figure]:
    for case in CASES:
        yield from judge(case)
