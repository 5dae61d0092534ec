"""Perun's .perf files, in both layouts."""

import io
import json

import pandas
import pytest

from harness import rows_by_name

ENVELOPE = {"origin": "abc", "collector_info": {"name": "memory"}, "postprocessors": [],
            "header": {"type": "memory", "cmd": "./app", "workload": "", "units": {"memory": "B"}}}
MAIN = {"source": "a.c", "function": "main", "line": 7}
SHARED = {"type": "memory", "subtype": "malloc", "uid": MAIN,
          "trace": [{"source": "libc", "function": "malloc", "line": 0}, MAIN]}
LONE = {"type": "memory", "uid": "=lone", "amount": 5, "extra": {"a": 1, "b": [2]}}


def model(uid, name, r2, *coefficients):
    return {"uid": uid, "model": name, "r_square": r2, "method": "full", "x_start": 0, "x_end": 900,
            "coeffs": [{"name": f"b{i}", "value": b} for i, b in enumerate(coefficients)]}


MODELS = [model("f", "linear", 0.99, 1, 2), model("f", "quadratic", 0.991, 1, 2, 1e-6),
          model("f", "constant", 0, 9, 0), {"uid": "g", "model": "regressogram", "r_square": 0.5}]
ROWS = {"snapshots": [{"time": "0.1", "resources": []},
                      {"time": "0.2", "resources": [{**SHARED, "amount": 4, "address": 255},
                                                    {**SHARED, "amount": 8, "address": 256}]}],
        "global": {"resources": [LONE], "models": MODELS}}
COLUMNS = {"resource_type_map": {"m#0": {**SHARED, "time": "0.2", "snapshot": 1},
                                 "l#0": {**LONE, "snapshot": 2}},
           "resources": {"m#0": {"amount": [4, 8], "address": [255, 256]}, "l#0": {}},
           "models": MODELS}


def write(kerf, body, name="p.perf"):
    text = body if isinstance(body, str) else json.dumps({**ENVELOPE, **body})
    (kerf.cwd / name).write_text(text)
    return name


def sized(curve):
    sizes = list(range(0, 2000, 50))
    return {"resource_type_map": {"f#0": {"uid": "f"}},
            "resources": {"f#0": {"structure-unit-size": sizes, "amount": [*map(curve, sizes)]}}}


@pytest.mark.parametrize("body", [ROWS, COLUMNS], ids=["rows", "columns"])
def test_both_layouts_give_the_same_tables(kerf, body):
    kerf("import", write(kerf, body, "no-extension"))
    profile = kerf.json("report", "profile.json")
    first, _, lone = profile["tables"]["resources"]
    assert first == {
        "uid": "a.c:main:7", "amount": 4, "snapshot": 1, "time": "0.2", "type": "memory",
        "subtype": "malloc", "uid_source": "a.c", "uid_function": "main", "uid_line": 7,
        "trace": "a.c:main:7;libc:malloc:0", "address": "0xff", "extra_a": None, "extra_b": None}
    assert (lone["snapshot"], lone["extra_a"], lone["extra_b"]) == (2, 1, "[2]")
    assert [(row["name"], row["model"], row["b1"]) for row in profile["tables"]["models"]
            if row["best"]] == [("f", "linear", 2), ("g", "regressogram", None)]
    assert [row["amount"] for row in profile["tables"]["totals"]] == [12, 5]
    assert profile["meta"]["perun"]["origin"] == "abc"
    frame = pandas.read_csv(io.StringIO(kerf("report", "no-extension", "--format=csv").stdout))
    assert (frame.shape, frame.amount.sum()) == ((3, len(first)), 17)


def test_layouts_mix_and_files_pool(kerf):
    paths = write(kerf, {**ROWS, **COLUMNS}), write(kerf, {}, "empty.perf")
    assert kerf.json("report", *paths, paths[0])["summary"] == {"resources": 12, "models": 16}
    assert kerf.json("report", paths[1])["tables"]["resources"] == []
    assert "no rows" in kerf("fit", paths[1], status=2).stderr
    assert "another kind" in kerf("report", paths[0], ".", status=2).stderr


def test_pythons_numbers(kerf):
    amounts = [float("nan"), float("inf"), 10 ** 30, -10 ** 19, "0.616s", 2 ** 64 - 1]
    path = write(kerf, {"global": {"resources": [{"uid": str(10 ** 30), "amount": amount}
                                                 for amount in amounts]}})
    rows = kerf.json("report", path)["tables"]["resources"]
    assert [row["amount"] for row in rows] == [None, None, 1e30, -1e19, 0.616, 2 ** 64 - 1]
    assert rows[0]["uid"] == str(10 ** 30)


@pytest.mark.parametrize("body, message", [
    (json.dumps(ENVELOPE, indent=1)[:50], "not valid JSON"),
    ('{"a": 1}', "not a profile of Perun's"),
    ({"global": []}, '"global" has the type array'),
    ({"snapshots": [{"time": "1"}]}, 'snapshot 0: "resources" is missing'),
    ({"global": {"resources": [3]}}, "resource 1 is not an object"),
    ({"global": {"resources": [{"amount": "1m30s"}]}}, '"1m30s" is not a number'),
    ({"models": [[]]}, "model 1 is not an object"),
    ({"resources": {"k": {}}}, "resource_type_map"),
    ({**COLUMNS, "resources": {"m#0": {"amount": 4}}}, '"amount" is not an array'),
    ({**COLUMNS, "resources": {"m#0": {"amount": [4], "address": [1, 2]}}}, '"address" has 2'),
], ids=lambda value: str(value)[:30])
def test_invalid_files_are_refused(kerf, body, message):
    error = kerf("import", write(kerf, body), status=2).stderr
    assert message in error and "p.perf" in error and "fix:" in error
    assert not (kerf.cwd / "profile.json").exists()


def test_resources_are_fitted_and_clustered(kerf):
    assert kerf.json("fit", write(kerf, sized(lambda x: 3 + x * x)))["headline"] == "f is quadratic"
    clustered = kerf.json("cluster", write(kerf, ROWS), "--strategy=sort-order", "--normalize")
    assert [(row["cluster"], row["amount"]) for row in clustered["tables"]["resources"]] == [
        (1, 0.5), (2, 1), (1, 0.625)]


def test_stored_models_and_resources_are_compared(kerf):
    def stored(name, *models):
        noise = [model("noise", "constant", 0, 1, 0), model("noise", name, 0.03, 1, 1.001)]
        return write(kerf, {"models": [*models, *noise]}, f"{name}.perf")

    old = stored("linear", *MODELS)
    slower = stored("exponential", model("f", "linear", 0.99, 30, 9))
    new = stored("power", model("f", "linear", 0.93, -9000, 27),
                 model("f", "power", 0.99, 0.01, 1.96))
    orders = rows_by_name(kerf.json("diff", old, new, status=1), "orders")
    assert (orders["f"]["verdict"], orders["f"]["new_order"]) == ("worse", "quadratic")
    assert orders["noise"]["verdict"] == "same"
    assert kerf.json("diff", old, slower)["summary"]["regressions"] == 0
    kerf("diff", old, write(kerf, sized(lambda x: 3 + x * x)), status=1)


def test_plain_csv_imports_as_a_table(kerf):
    (kerf.cwd / "t.csv").write_text("n,wall_ns\n1,2\n")
    assert "--as table" in kerf("import", "t.csv", status=2).stderr
    kerf("import", "t.csv", "--as=table")
    assert kerf.json("report", "profile.json")["tables"] == {"rows": [{"n": 1, "wall_ns": 2}]}
