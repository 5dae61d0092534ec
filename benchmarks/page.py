"""The HTML report's size, and the time until Chromium has drawn it."""

import random
import statistics
import sys
import time
from pathlib import Path
from typing import Iterator

import tracing
from measure import KERF, ROOT, Figure, run, size_of

sys.path.append(str(ROOT / "tests" / "e2e"))
import browser  # noqa: E402

ROUNDS = 7


def write_many_stacks(path: Path) -> None:
    """Worse than any real program's: long names, and stacks that share few frames."""
    pick = random.Random(1).choices
    names = [f"space::Class<std::vector<int>, {i}>::method" for i in range(20_000)]
    with path.open("w") as file:
        for _ in range(100_000):
            print(";".join([*pick(names[:4], k=6), *pick(names, k=14)]), 1, file=file)


def measure_page(name: str, source: str) -> Iterator[Figure]:
    run(KERF, "report", source, "-o", "page.html")
    yield Figure(f"size, {name}", size_of(Path("page.html")) / 1e6, "MB", at_most=5)
    times = []
    for _ in range(ROUNDS):
        with browser.launch() as page:
            page.evaluate("0")
            start = time.perf_counter()
            page.open("page.html")
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            times.append(time.perf_counter() - start)
    yield Figure("  loaded and drawn", statistics.median(times), "s", at_most=2)


def size_and_speed() -> Iterator[Figure]:
    run(*tracing.kerf_command("--sample", "--txn", "step_4"), "nested", 10 * tracing.CALLS)
    yield from measure_page("100 M events: calls, samples, transactions", "bench.kerf")
    write_many_stacks(Path("many.folded"))
    yield from measure_page("100,000 different stacks", "many.folded")
