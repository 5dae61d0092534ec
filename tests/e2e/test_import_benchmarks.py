"""The JSON of hyperfine and Google Benchmark, and verdicts on it."""

import json
import random

import numpy
import pytest
import scipy.stats

from harness import rows_by_name


def write(kerf, name, **document):
    (kerf.cwd / name).write_text(json.dumps(document, indent=2))
    return name


def test_hyperfine_itself(kerf):
    kerf.run_program("hyperfine", "-N", "-r3", "-L", "n", "1,2,4", "--export-json=h.json",
                     "seq {n}")
    results = json.loads((kerf.cwd / "h.json").read_text())["results"]
    kerf("import", "h.json", "-o", "p.json")
    runs = kerf.json("report", "p.json")["tables"]["runs"]

    assert [(row["name"], row["n"], row["wall_ns"]) for row in runs] == [
        (result["command"], int(result["parameters"]["n"]), round(1e9 * time)) for result in results
        for time in result["times"]]
    assert sum(row["best"] for row in kerf.json("fit", "h.json")["tables"]["models"]) == 1


def test_failed_runs_and_repeated_names(kerf):
    profile = kerf.json("report", write(kerf, "h.json", results=[
        {"command": "same", "stddev": None, "times": [0.001, 0, 0.5], "exit_codes": [3, None, 0]},
        {"command": "same", "times": [2]}]))

    assert [row["exit_status"] for row in profile["tables"]["runs"]] == [3, 128, 0, 0]
    assert {name: row["wall_ns"] for name,
            row in rows_by_name(profile, "timings").items()} == {"same": 5e8, "same #2": 2e9}


def test_google_benchmark(kerf):
    def row(name, time, unit="ns", **more):
        return {"name": name, "run_name": name.split("_")[0], "run_type": "aggregate"
                if "aggregate_name" in more else "iteration", "real_time": time, "cpu_time": time,
                "time_unit": unit, **more}

    write(kerf, "g.json", context={"num_cpus": 2}, benchmarks=[
        row("tiny", 0.25, hits="NAN", bytes_per_second=5),
        row("tiny_median", 9, aggregate_name="median"), row("us", 2, "us"), row("ms", 2, "ms"),
        row("s", 2, "s"),
        row("only_mean", 1, aggregate_name="mean"), row("only_median", 7, aggregate_name="median"),
        row("only_cv", 0.1, aggregate_name="cv"),
        {"name": "big_BigO", "run_name": "big", "run_type": "aggregate", "aggregate_name": "BigO"},
        row("broken", 0, error_occurred=True, error_message="no input")])
    path = kerf.cwd / "g.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b'"NAN"',
                                                                 b"-nan").replace(b"\n", b"\r\n"))
    profile = kerf.json("report", "g.json")

    assert {row["name"]: row["wall_ns"] for row in profile["tables"]["runs"]} == {"tiny": 0.25,
                                                                                  "us": 2e3,
                                                                                  "ms": 2e6,
                                                                                  "s": 2e9,
                                                                                  "only": 7,
                                                                                  "broken": None}
    assert [(row["metric"], row["better"])
            for row in profile["tables"]["results"]] == [("bytes_per_second", "higher")]
    assert "broken failed: no input" in profile["notes"]


@pytest.mark.parametrize("text, phrase", [
    ('{"results": [', "not valid JSON"), ('{"results": []}', "no results"),
    ('{"results": [{"command": "a"}]}', "times"),
    ('{"results": [{"command": "a", "times": ["1"]}]}', "not a number"),
    ('{"results": [5]}', "entry 1"),
    ('{"benchmarks": [{"name": "a", "real_time": 1, "time_unit": "h"}]}', "real_time")])
def test_damage(kerf, text, phrase):
    (kerf.cwd / "bad.json").write_text(text)
    error = kerf("import", "bad.json", status=2).stderr

    assert phrase in error and "bad.json" in error and "fix:" in error


@pytest.mark.parametrize("counts, digits, method", [((6, 9), 9, "exact"), ((25, 20), 9, "exact"),
                                                    ((200, 90), 1, "asymptotic")])
def test_verdicts_agree_with_scipy(kerf, counts, digits, method):
    generator = random.Random(2)
    old, new = ([round(generator.lognormvariate(mean, 0.15), digits) for _ in range(count)]
                for mean, count in zip((1, 1.4), counts))
    files = [write(kerf, f"{name}.json", results=[{"command": name, "times": times}]) for name,
             times in (("old", old), ("new", new))]
    profile = kerf.json("diff", *files, status=1)
    row = profile["tables"]["verdicts"][0]

    def p_value(shift_pct):
        return scipy.stats.mannwhitneyu(numpy.divide(new, 1 + shift_pct / 100), old,
                                        method=method).pvalue

    assert row["p_value"] == pytest.approx(p_value(0), rel=1e-6)
    shifts = numpy.log(numpy.divide.outer(new, old))
    assert row["change_pct"] == pytest.approx(100 * numpy.expm1(numpy.median(shifts)))
    assert p_value(row["low_pct"] - 1e-4) <= 0.05 < p_value(row["low_pct"] + 1e-4)
    assert p_value(row["high_pct"] + 1e-4) <= 0.05 < p_value(row["high_pct"] - 1e-4)
    assert [(one["verdict"], one["status"], one["pairs"])
            for one in profile["tables"]["comparisons"]] == [("worse", "unpaired", None)]
    assert kerf.json("diff", *reversed(files))["tables"]["verdicts"][0]["verdict"] == "better"
    kerf("diff", "--threshold=200", *files)
