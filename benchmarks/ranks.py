"""What a report on a large job costs."""

import os
import shutil
from pathlib import Path
from typing import Iterator

from measure import (KERF, Figure, build_sqlite, fresh, interleave, median_of, run, seconds,
                     size_of, spread_of)

RECORDED_RANKS = 10
SOURCES = {"sampled": ["--sample"],
           "with transactions": ["--sample", "--txn=sqlite3_prepare_v2", "--trace=sqlite3_exec"]}


def make_job(name: str, ranks: int) -> Path:
    """The recorded ranks in turn. A rank's number is that of its folder."""
    folder = fresh(name)
    for rank in range(ranks):
        shutil.copytree(f"recorded/rank-{rank % RECORDED_RANKS}", folder / f"rank-{rank}",
                        copy_function=os.link)
    return folder


def merging() -> Iterator[Figure]:
    for label, sources in SOURCES.items():
        fresh("recorded")
        for rank in range(RECORDED_RANKS):
            run("env", f"PMI_RANK={rank}", f"PMI_SIZE={RECORDED_RANKS}", "PMI_JOBID=bench",
                KERF, "record", "-q", "-o", "recorded", *sources, "--", build_sqlite(), 0.5)
        small, large = make_job("small", 250), make_job("large", 1000)
        rounds = interleave({"small": lambda: seconds(KERF, "report", small),
                             "large": lambda: seconds(KERF, "report", large)}, 5)
        run("prlimit", "--nofile=16", "/usr/bin/time", "-o", "peak", "-f", "%M",
            KERF, "report", "--format=json", large)

        def growth(one: dict[str, float]) -> float:
            return one["large"] / one["small"] / 4

        yield Figure(f"{label}: 1,000 ranks", median_of(rounds, lambda one: one["large"]), "s",
                     detail=f"{size_of(large) / 1e6:.0f} MB of recordings")
        yield Figure(f"{label}: time a rank, at 1,000 / at 250", median_of(rounds, growth),
                     "times", at_most=1.2, detail=spread_of(rounds, growth))
        yield Figure(f"{label}: peak memory, with 16 descriptors",
                     int(Path("peak").read_text()) * 1024 / 1e6, "MB", at_most=1000)
