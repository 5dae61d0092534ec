"""Seeded measurements whose true model is known, for the benchmark and the tests of kerf fit."""

import math
import random
from typing import Callable, Iterable, Iterator, Mapping

NOISE = 0.05
MODELS = ["constant", "logarithmic", "linear", "linearithmic", "quadratic", "power", "exponential"]

# Those of tests/programs/trace/orders.c.
TRACED_ORDERS = {"binary_search": "logarithmic", "scan": "linear", "merge_sort": "linearithmic",
                 "insertion_sort": "quadratic"}

Curve = Callable[[float], float]


def geometric(first: float, last: float, count: int) -> list[int]:
    return [round(first * (last / first) ** (i / (count - 1))) for i in range(count)]


SWEEPS = {
    "12 doublings": geometric(16, 32768, 12),
    "50 even steps": list(range(20, 1001, 20)),
    "7 doublings, 5 runs each": geometric(1000, 64000, 7) * 5,
}


def draw_curve(model: str, sizes: list[int], rng: random.Random) -> Curve:
    """A curve of that model with random coefficients, and a fixed cost of up to its first value."""
    scale, first, last = 10 ** rng.uniform(-1, 4), min(sizes), max(sizes)
    fixed, exponent = rng.uniform(0, 1), rng.choice([0.5, 1.5, 2.5, 3])
    doublings = rng.uniform(5, 15)
    shapes: dict[str, Curve] = {
        "constant": lambda x: 1,
        "logarithmic": lambda x: fixed + math.log(x) / math.log(first + 1),
        "linear": lambda x: fixed + x / first,
        "linearithmic": lambda x: fixed + x * math.log(x) / (first * math.log(first + 1)),
        "quadratic": lambda x: fixed + fixed * x / first + (x / first) ** 2,
        "power": lambda x: (x / first) ** exponent,
        "exponential": lambda x: 2 ** (doublings * x / last),
    }
    return lambda x: scale * shapes[model](x)


def measure(curve: Curve, sizes: list[int], rng: random.Random) -> Iterator[tuple[int, float]]:
    return ((x, curve(x) * rng.gauss(1, NOISE)) for x in sizes)


def to_csv(series: Mapping[str, Iterable[tuple[int, float]]]) -> str:
    rows = (f"{name},{x},{y!r}\n" for name, points in series.items() for x, y in points)
    return "name,x,y\n" + "".join(rows)
