"""Measures Kerf beside its peers and the hardware's floor. Usage: ./dev bench [NAME...]"""

import os
import sys
import tempfile
from typing import Callable, Iterator

import advice
import causal
import codelets
import ctf
import exports
import gate
import heap
import models
import page
import probes
import queries
import ranks
import sampling
import scaling
import tracing
import tuning
from measure import ROOT, Figure

BENCHMARKS: dict[str, Callable[[], Iterator[Figure]]] = {
    "calls": tracing.call_cost,
    "size": tracing.stored_size,
    "rate": tracing.sustained_rate,
    "report": tracing.report_speed,
    "sampling": sampling.sampling_cost,
    "startup": tracing.start_up,
    "probes": probes.probe_cost,
    "hot-path": probes.hot_path,
    "transactions": probes.building_speed,
    "export": exports.speed_and_memory,
    "query": queries.speed_and_memory,
    "ctf": ctf.writer_speed,
    "heap": heap.pair_cost,
    "heap-real": heap.real_programs,
    "causal": causal.accuracy,
    "causal-further": causal.further_accuracy,
    "causal-ranking": causal.ranking,
    "causal-overhead": causal.overhead,
    "replay": codelets.accuracy,
    "extract": codelets.extraction,
    "capture": codelets.costs,
    "extract-real": codelets.real_programs,
    "tune": tuning.against_rebuilds,
    "ranks": ranks.merging,
    "advise": advice.against_rebuilds,
    "models": models.accuracy,
    "verdicts": gate.verdicts,
    "launch": gate.cost_of_a_run,
    "planted": gate.planted,
    "log": gate.long_log,
    "scaling": scaling.tenfold,
    "page": page.size_and_speed,
}


def main(names: list[str]) -> int:
    unknown = [name for name in names if name not in BENCHMARKS]
    if unknown:
        print(f"there is no benchmark {unknown[0]}; choose from: {', '.join(BENCHMARKS)}",
              file=sys.stderr)
        return 2
    # Beside the build, so that recordings go to a real disk even where /tmp is in memory.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=ROOT / "build") as directory:
        os.chdir(directory)
        for name in names or BENCHMARKS:
            print(f"\n== {name}", flush=True)
            for figure in BENCHMARKS[name]():
                print(figure.describe(), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
