"""What the benchmarks share: running things, interleaving them, and printing verdicts."""

import dataclasses
import json
import random
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Mapping, Optional, Union

ROOT = Path(__file__).resolve().parents[1]
KERF = ROOT / "build" / "bin" / "kerf"

Word = Union[str, int, float, Path]


@dataclasses.dataclass(frozen=True)
class Figure:
    """One measured figure, and the bound that it should meet if it has one."""

    name: str
    value: float
    unit: str = ""
    at_most: Optional[float] = None
    at_least: Optional[float] = None
    detail: str = ""

    def describe(self) -> str:
        target = verdict = ""
        if self.at_most is not None:
            target = f"<= {self.at_most:g}"
            verdict = "met" if self.value <= self.at_most else "MISSED"
        elif self.at_least is not None:
            target = f">= {self.at_least:g}"
            verdict = "met" if self.value >= self.at_least else "MISSED"
        line = f"{self.name:52} {self.value:9.2f} {self.unit:7} {target:8} {verdict:7}"
        return f"{line}{self.detail}".rstrip()


def run(*words: Word) -> str:
    """Runs a command in the current directory, and returns its stdout."""
    argv = [str(word) for word in words]
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(argv)} failed:\n{done.stderr}")
    return done.stdout


def seconds(*words: Word) -> float:
    start = time.perf_counter()
    run(*words)
    return time.perf_counter() - start


def build(source: Path, *flags: str) -> Path:
    program = Path(source.stem).resolve()
    if not program.exists():
        run("cc", "-O2", "-g", source, *flags, "-o", program)
    return program


def build_sqlite() -> Path:
    return build(ROOT / "examples" / "sqlite_queries.c", "-l:libsqlite3.a", "-lm")


def fresh(name: str) -> Path:
    """A path with nothing at it, so that no tool is timed while it deletes old output."""
    path = Path(name)
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    return path


def size_of(path: Path) -> int:
    files = path.rglob("*") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files if file.is_file())


def report(recording: Path) -> Any:
    return json.loads(run(KERF, "report", "--format=json", recording))


def interleave(arms: Mapping[str, Callable[[], float]], rounds: int) -> list[dict[str, float]]:
    """Runs every arm once a round, in shuffled order: the machine's speed drifts."""
    shuffler = random.Random(1)
    return [{name: arms[name]() for name in shuffler.sample(list(arms), len(arms))}
            for _ in range(rounds)]


def median_of(rounds: list[dict[str, float]], figure: Callable[[dict[str, float]], float]) -> float:
    """The median of a figure that is worked out within each round."""
    return statistics.median(figure(one) for one in rounds)


def spread_of(rounds: list[dict[str, float]], figure: Callable[[dict[str, float]], float]) -> str:
    low, _, high = statistics.quantiles([figure(one) for one in rounds], n=4)
    return f"quartiles {low:.2f} to {high:.2f}"
