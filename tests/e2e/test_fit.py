"""kerf fit and kerf cluster, against numpy, scipy and pandas, and changes of order in kerf diff."""

import collections
import io
import random
import sys

import numpy as np
import pandas
import pytest
from scipy import stats

from harness import ROOT, rows_by_name

sys.path.append(str(ROOT / "benchmarks"))

import growth  # noqa: E402

RNG = np.random.default_rng(1)
X = np.sort(RNG.uniform(2, 500, 40))
Y = (30 + X ** 1.3) * RNG.normal(1, 0.05, 40)
CLEAN = ("name,size,seconds\nsort,1000,0.0015\nsort,2000,0.0061\nsort,4000,0.0242\n"
         "sort,8000,0.0966\nscan,1000,12.5\nscan,2000,25.1\nscan,4000,49.8\nscan,8000,101.25\n")


def write(kerf, series, name="data.csv"):
    (kerf.cwd / name).write_text(growth.to_csv(series))
    return name


@pytest.fixture
def data(kerf):
    return write(kerf, {"f": zip(X.tolist(), Y.tolist())})


def column(profile, table, name):
    return [row[name] for row in profile["tables"][table]]


def test_coefficients_are_least_squares(kerf, data):
    models = {row["model"]: row for row in kerf.json("fit", data)["tables"]["models"]}
    assert sorted(models) == sorted(growth.MODELS)
    assert sum(row["best"] for row in models.values()) == 1
    for model, x, y, back in [
            ("logarithmic", np.log(X), Y, (float, float)), ("linear", X, Y, (float, float)),
            ("linearithmic", X * np.log(X), Y, (float, float)),
            ("power", np.log(X), np.log(Y), (np.exp, float)),
            ("exponential", X, np.log(Y), (np.exp, np.exp))]:
        line = stats.linregress(x, y)
        assert [models[model][name] for name in ("b0", "b1", "r2")] == pytest.approx(
            [back[0](line.intercept), back[1](line.slope), line.rvalue ** 2], rel=1e-9)
    assert [models["quadratic"][name] for name in ("b2", "b1", "b0")] == pytest.approx(
        np.polyfit(X, Y, 2), rel=1e-9)
    assert models["constant"]["b0"] == pytest.approx(Y.mean())


def test_points_with_no_logarithm_are_skipped(kerf):
    result = kerf.json("fit", write(kerf, {"f": [(x, 3 * x ** 3) for x in range(6)]}))
    best = result["tables"]["models"][0]
    assert (best["model"], best["points"], best["best"]) == ("power", 5, True)
    assert (best["b0"], best["b1"]) == pytest.approx((3, 3))


@pytest.mark.parametrize("sizes", growth.SWEEPS.values(), ids=growth.SWEEPS)
def test_the_true_model_wins_and_predicts(kerf, sizes):
    rng, far = random.Random(2), 2 * max(sizes)
    curves = {f"{model} {i}": growth.draw_curve(model, sizes, rng)
              for model in growth.MODELS for i in range(40)}
    path = write(kerf, {name: growth.measure(curve, sizes, rng) for name, curve in curves.items()})
    tables = kerf.json("fit", path, "--predict", far, "--table=orders",
                       "--table=predictions")["tables"]
    wins = collections.Counter(row["model"] for row in tables["orders"]
                               if row["name"].split()[0] == row["model"])
    assert min(wins[model] for model in growth.MODELS) >= 38
    held = sum(row["low"] <= curves[row["name"]](far) * rng.gauss(1, growth.NOISE) <= row["high"]
               for row in tables["predictions"])
    assert 0.88 <= held / len(curves) <= 0.99


def test_it_says_when_it_cannot_tell(kerf):
    result = kerf.json("fit", write(kerf, {"f": [(100, 101), (120, 118), (140, 143), (160, 158)]}))
    assert result["headline"].startswith("f is linear, or perhaps ")
    assert "linearithmic" in result["tables"]["orders"][0]["rivals"]
    assert "cannot tell linear from" in result["notes"][0]


def test_ranges_get_their_own_models(kerf):
    path = write(kerf, {"f": [(x, 7 * x if x <= 32 else x * x) for x in range(1, 65)]})
    for method in (["bisection"], ["interval", "--intervals=2"]):
        result = kerf.json("fit", path, "--method", *method, "--predict=10", "--predict=1k")
        assert result["headline"] == "f is linear, then from 33 quadratic; at 10 expect 70"
        assert column(result, "predictions", "predicted") == pytest.approx([70, 1e6])
        assert [(row["model"], row["x_start"]) for row in result["tables"]["models"]
                if row["best"]] == [("quadratic", 33)]


def smooth(kerf, data, *options):
    return column(kerf.json("fit", data, *options), "points", "fitted")


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_regressogram_and_moving_average(kerf, data, statistic):
    binned = stats.binned_statistic(X, Y, statistic, bins=7)
    assert smooth(kerf, data, "--method=regressogram", "--buckets=7", "--statistic", statistic) == (
        pytest.approx(binned.statistic[binned.binnumber - 1]))
    for window in (4, 5, 99):
        rolling = pandas.Series(Y).rolling(window, center=True, min_periods=1).agg(statistic)
        assert smooth(kerf, data, "--method=moving-average", "--window", window, "--statistic",
                      statistic) == pytest.approx(list(rolling))


def test_exponential_average_and_kernel(kerf, data):
    assert smooth(kerf, data, "--method=moving_average", "--statistic=exponential",
                  "--window=6") == pytest.approx(
        list(pandas.Series(Y).ewm(span=6, adjust=False).mean()))
    scott = 1.059 * min(X.std(ddof=1), stats.iqr(X) / 1.349) * len(X) ** -0.2
    for option, bandwidth in (("25", 25), ("scott", scott)):
        weights = stats.norm.pdf(X[:, None], X, bandwidth)
        assert smooth(kerf, data, "--method=kernel", "--bandwidth", option) == pytest.approx(
            weights @ Y / weights.sum(axis=1))
    truth = 30 + X ** 1.3
    errors = [np.abs(smooth(kerf, data, "--method=kernel", "--bandwidth", rule) - truth).mean()
              for rule in ("cv", "silverman")]
    assert errors[0] < errors[1]


def test_points_and_curve_are_drawn(kerf):
    path = write(kerf, {f"\x1b[2J```{i}": [(2 ** k, 4 ** k) for k in range(8)] for i in range(6)})
    kerf("fit", path, "-o", "fit.json")
    text = kerf("fit", path).stdout
    assert text.startswith(kerf("report", "fit.json").stdout)
    assert (text.count("●"), text.count("log-log")) == (4 * 8, 4)
    assert "2 more to draw" in text and "\x1b" not in text
    assert any("\u2801" <= character <= "\u28ff" for character in text)
    assert kerf("fit", path, "--all", "--format=markdown").stdout.count("```") == 2 * 6
    assert "●" not in kerf("fit", path, "--table=points").stdout


def test_a_sweep_of_runs_needs_no_options(kerf):
    rows = [f"./app {{n}},{n ** threads},1,4096,0,{threads},{n}\n"
            for n in (10, 20, 40, 80, 160) for threads in (1, 2)]
    text = "name,wall_ns,user_ns,peak_rss_bytes,exit_status,threads,n\n" + "".join(rows)
    result = kerf.json("fit", "-", input=text + "./app {n},1,1,4096,139,1,320\n")
    assert {row["name"]: row["model"] for row in result["tables"]["orders"]} == {
        "./app {n} / threads=1": "linear", "./app {n} / threads=2": "quadratic"}
    assert result["notes"] == ["1 row is left out as the run failed"]


SAVED_AS = {
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "german": lambda text: (text.replace(",", ";").replace(".", ",")
                            .replace("000;", ".000;")).encode(),
    "unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "untidy": lambda text: ("Times, in March\n\n" + text.replace("name,size", "Name, SIZE ")
                            .replace("\n", ",\n\n")).encode(),
    "grouped": lambda text: text.replace(",1000,", ',"1,000",').encode(),
    "joined": lambda text: text.replace("scan,1000", "name,size,seconds\nscan,1000").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_csv_as_spreadsheets_save_it(kerf, form):
    (kerf.cwd / "saved.txt").write_bytes(SAVED_AS[form](CLEAN))
    assert kerf.json("fit", "saved.txt")["tables"] == kerf.json("fit", "-", input=CLEAN)["tables"]


@pytest.mark.parametrize("text, options, message", [
    ("", [], "it is empty"),
    ("1,2\n3,4\n", [], "no header with plain numbers"),
    ("a,a\n1,2\n", [], "two columns called a"),
    ("a,b\n1,2,3\n", [], "line 2: it has 3 cells"),
    ("a,b,c\n1,2,3\n", [], "cannot tell which column is the cost"),
    ("a,b\n1,2\n2,3 ms\n3,4\n", [], 'row 2 has "3 ms"'),
    ('a,b\n1,2\n"1,500",3\n', [], 'row 2 has "1,500"'),
    ("a,b\n1,2\n1,3\n2,4\n", [], "3 or more different sizes"),
    ("a,b\n1e80,2\n", [], "past the limits"),
    (",".join(f"c{i}" for i in range(1001)) + "\n1\n", [], "limits of 1,000 columns"),
    ("name,x,y\n" + "".join(f"f{i},1,1\n" for i in range(20001)), ["--by=name"], "more names"),
    (CLEAN, ["--x=sise"], "choose from name, size, seconds"),
    (CLEAN, ["--from=calls"], "choose from rows"),
    (CLEAN, ["--y=name"], "does not hold plain numbers"),
    (CLEAN, ["--method=spline"], "use one of full, interval"),
    (CLEAN, ["--predict=lots"], "is not a number"),
    (CLEAN, ["--method=kernel", "--predict=5"], "--predict does not apply"),
    (CLEAN, ["--method=kernel", "--bandwidth=0"], "--bandwidth is 0"),
    (CLEAN, ["--since=1s"], "cannot select events"),
], ids=lambda value: str(value)[:30])
def test_errors_name_their_cause(kerf, text, options, message):
    error = kerf("fit", "-", *options, input=text, status=2).stderr
    assert message in error and "fix:" in error


VALUES = "name,cost\na,105\na,10\na,100\na,11\na,10\na,400\nb,7\nb,\n"


@pytest.mark.parametrize("options, clusters", [
    (["--strategy=sort-order"], [5, 1, 4, 3, 2, 6]),
    ([], [2, 1, 2, 1, 1, 3]),
    (["--window-height=4"], [3, 1, 2, 1, 1, 4]),
    (["--window-width=50%"], [2, 1, 2, 1, 1, 2]),
    (["--window-width=2", "--window-height=100"], [3, 1, 2, 2, 1, 4]),
])
def test_cluster(kerf, options, clusters):
    result = kerf.json("cluster", "-", *options, input=VALUES)
    assert column(result, "rows", "cluster") == clusters + [1, None]
    assert len(result["tables"]["clusters"]) == max(clusters) + 1
    assert sum(column(result, "clusters", "rows")) == 7


def test_normalize(kerf):
    frame = pandas.read_csv(io.StringIO(
        kerf("cluster", "-", "--normalize", "--format=csv", input=VALUES).stdout)).dropna()
    assert list(frame.cost) == list(frame.original_cost / 400)
    kerf("cluster", "-", "--normalize=size", "-o", "once.json", input=CLEAN)
    assert max(column(kerf.json("report", "once.json"), "rows", "size")) == 1
    assert "already" in kerf("cluster", "once.json", "--from=rows", "--y=seconds",
                             "--normalize=size", status=2).stderr
    assert "no window" in kerf("cluster", "-", "--strategy=sort-order", "--window-width=2",
                               status=2).stderr


def test_a_higher_order_is_a_regression(kerf):
    rng, sizes = random.Random(3), growth.SWEEPS["12 doublings"]
    for name, curve in (("old", lambda x: 9 * x), ("slower", lambda x: 50 * x),
                        ("new", lambda x: 9 * x + x * x / 50)):
        write(kerf, {"f": growth.measure(curve, sizes, rng)}, f"{name}.csv")
    result = kerf.json("diff", "old.csv", "new.csv", status=1)
    assert result["headline"] == "regression: f went from linear to quadratic"
    assert [(row["metric"], row["verdict"]) for row in result["tables"]["comparisons"]] == [
        ("order", "worse")]
    assert column(kerf.json("diff", "old.csv", "new.csv", "slower.csv"), "orders", "verdict") == [
        "same", "better"]
    kerf("fit", "old.csv", "-o", "old.json")
    assert kerf.json("diff", "old.json", "new.csv", status=1)["summary"]["regressions"] == 1


def test_traced_algorithms_get_their_order(kerf, build):
    def record(output, *arguments):
        kerf("record", "-o", output, *(f"--trace={name}@arg1" for name in growth.TRACED_ORDERS),
             "--", build("trace/orders.c"), *arguments)

    # A busy machine may spoil one recording, but not each of several.
    for _ in range(4):
        record("run.kerf", 20)
        orders = {row["name"]: row["model"] for row in kerf.json("fit")["tables"]["orders"]}
        if orders == growth.TRACED_ORDERS:
            break
    assert orders == growth.TRACED_ORDERS
    record("slow.kerf", 20, "slow")
    scan = rows_by_name(kerf.json("diff", "run.kerf", "slow.kerf", status=1), "orders")["scan"]
    assert (scan["verdict"], scan["new_order"]) == ("worse", "quadratic")
    kerf("record", "--trace=scan", "--", build("trace/orders.c"))
    assert "SITE@arg" in kerf("fit", status=2).stderr
    assert "no name has 3 sizes" in kerf("diff", "run.kerf", "slow.kerf", "--table=orders",
                                         status=2).stderr


def test_the_next_command_does_not_replace_the_saved_result(kerf, data):
    kerf("fit", "data.csv", "-o", "fitted.json")
    assert "fitted.json" not in (kerf.cwd / "fitted.json").read_text()
