"""kerf tune beside really rebuilding the program with each variant, and running it."""

import functools
import statistics
from pathlib import Path
from typing import Iterator

from codelets import PROGRAMS, get_error, kerf_json
from measure import KERF, Figure, interleave, median_of, run, seconds

KERNELS = ["multiply", "stencil", "bodies", "checksum", "distance", "fractal"]
VARIANTS = [("gcc", "-O1"), ("gcc", "-O3"), ("gcc", "-Os"), ("gcc", "-O2 -funroll-loops"),
            ("gcc", "-O3 -march=native -ffp-contract=off"), ("clang", "-O2 -ffp-contract=off"),
            ("clang", "-O3 -march=native -ffp-contract=off")]
BASE = ["-O2", "-g", "-falign-functions=64", str(PROGRAMS / "kernels.c")]
ROUNDS = 21
PROGRAM_SECONDS = 10


def time_call(program: str, name: str) -> float:
    return float(run(f"./{program}", name, 30))


def against_rebuilds() -> Iterator[Figure]:
    Path("variants.csv").write_text("compiler,flags\n" + "".join(f"{compiler},{flags}\n"
                                                                 for compiler, flags in VARIANTS))
    programs = {variant: f"variant{index}" for index, variant in enumerate(VARIANTS)}
    run("gcc", *BASE, "-lm", "-o", "original")
    rebuilds = [seconds(compiler, *BASE, *flags.split(), "-lm", "-o", program)
                for (compiler, flags), program in programs.items()]
    compile_option = f"--compile=gcc {' '.join(BASE)}"
    regrets, errors = [], []
    for name in KERNELS:
        run(KERF, "capture", f"original:{name}", "--call=15", "--", "./original", name, 30)
        rows = kerf_json("tune", compile_option, "--variants=variants.csv",
                         "call.codelet")["tables"]["variants"]
        rounds = interleave({program: functools.partial(time_call, program, name)
                             for program in ["original", *programs.values()]}, ROUNDS)
        true = {variant: median_of(rounds, lambda one: one["original"] / one[program])
                for variant, program in programs.items()}
        predicted = {(row["compiler"], row["flags"]): row["speedup_ratio"]
                     for row in rows if row["verified"]}
        regrets.append(get_error(true[next(iter(predicted))], max(true.values())))
        errors += [get_error(ratio, true[variant]) for variant, ratio in predicted.items()]
        print(f"{name:10}", *(f"{ratio:5.2f}/{true[variant]:.2f}"
                              for variant, ratio in predicted.items()), flush=True)
    yield Figure("the pick behind the true best, at worst", max(regrets), "%", at_most=5)
    yield Figure("error of a predicted speed-up, median", statistics.median(errors), "%",
                 at_most=15)
    yield Figure("the same at worst", max(errors), "%", at_most=15,
                 detail=f"{sum(error <= 15 for error in errors)} of {len(errors)} are within")

    compiling = statistics.median(seconds("gcc", *BASE, "-c", "-o", "kernels.o") for _ in range(5))
    whole = statistics.median(seconds(KERF, "replay", "--repeat=1", compile_option, "call.codelet")
                              for _ in range(5))
    yield Figure("relinking and verifying, less the compiler", whole - compiling, "s", at_most=0.3)
    count = len(kerf_json("tune", compile_option, "call.codelet")["tables"]["variants"])
    search = seconds(KERF, "tune", compile_option, "call.codelet")
    yield Figure(f"the search, times cheaper than {PROGRAM_SECONDS} s runs",
                 count * (statistics.mean(rebuilds) + PROGRAM_SECONDS) / search, "x", at_least=20,
                 detail=f"{count} variants in {search:.1f} s")
