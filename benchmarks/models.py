"""How often kerf fit names the true model, and how often kerf diff is wrong about an order."""

import json
import random
import subprocess
from pathlib import Path
from typing import Any, Iterator

import growth
from measure import KERF, ROOT, Figure, build, fresh, run

TRIALS = 500
RECORDINGS = 50
SHORT_SWEEP = growth.geometric(1000, 64000, 7)


def fit(*words: Any) -> Any:
    tables = ("--table=orders", *(["--table=predictions"] if "--predict" in words else []))
    return json.loads(run(KERF, "fit", "--format=json", *tables, *words))["tables"]


def compare(old: Path, new: Path) -> list[str]:
    argv: list[Any] = [KERF, "diff", "--format=json", "--table=orders", old, new]
    result = json.loads(subprocess.run(argv, stdout=subprocess.PIPE).stdout)
    return [row["verdict"] for row in result["tables"]["orders"]]


def write(name: str, curves: dict[str, growth.Curve], sizes: list[int], rng: random.Random) -> Path:
    series = {key: growth.measure(curve, sizes, rng) for key, curve in curves.items()}
    Path(name).write_text(growth.to_csv(series))
    return Path(name)


def seeded(sweep: str, sizes: list[int], has_target: bool) -> Iterator[Figure]:
    rng, far = random.Random(8), 4 * max(sizes)
    curves = {f"{model} {i}": growth.draw_curve(model, sizes, rng)
              for model in growth.MODELS for i in range(TRIALS)}
    tables = fit(write("seeded.csv", curves, sizes, rng), "--predict", far)
    wins = {model: sum(row["model"] == model and row["name"].startswith(f"{model} ")
                       for row in tables["orders"]) for model in growth.MODELS}
    worst = min(wins, key=wins.__getitem__)
    yield Figure(f"true model wins, {sweep}", 100 * wins[worst] / TRIALS, "%",
                 at_least=95 if has_target else None,
                 detail=f"at worst ({worst}); {100 * sum(wins.values()) / len(curves):.1f}% in all")
    held = sum(row["low"] <= curves[row["name"]](far) * rng.gauss(1, growth.NOISE)
               <= (row["high"] or float("inf")) for row in tables["predictions"])
    yield Figure("  predictions at 4 times the last size that hold", 100 * held / len(curves), "%")
    verdicts = compare(Path("seeded.csv"), write("again.csv", curves, sizes, rng))
    yield Figure("  false regressions", verdicts.count("worse"), detail=f"of {len(verdicts)}")


def record(name: str, sites: list[str], *arguments: str) -> Path:
    program = build(ROOT / "tests" / "programs" / "trace" / "orders.c")
    run(KERF, "record", "-o", fresh(name), *(f"--trace={site}@arg1" for site in sites), "--",
        program, *arguments)
    return Path(name)


def traced() -> Iterator[Figure]:
    right = dict.fromkeys(growth.TRACED_ORDERS, 0)
    alarms = caught = 0
    for _ in range(RECORDINGS):
        old, new = (record(name, list(right), "10") for name in ("old.kerf", "new.kerf"))
        for row in fit(old)["orders"]:
            right[row["name"]] += row["model"] == growth.TRACED_ORDERS[row["name"]]
        alarms += "worse" in compare(old, new)
        caught += compare(old, record("slow.kerf", ["scan"], "10", "slow")) == ["worse"]
    for name, count in right.items():
        yield Figure(f"{name} is {growth.TRACED_ORDERS[name]}", count, detail=f"of {RECORDINGS}")
    yield Figure("false regressions between recordings", alarms, detail=f"of {RECORDINGS}")
    yield Figure("a scan turned quadratic is caught", caught, detail=f"of {RECORDINGS}")


def accuracy() -> Iterator[Figure]:
    for sweep, sizes in growth.SWEEPS.items():
        yield from seeded(sweep, sizes, True)
    yield from seeded("7 doublings, 1 run each", SHORT_SWEEP, False)
    yield from traced()
