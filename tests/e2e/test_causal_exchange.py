"""Causal profiles of Coz and Omnitrace: importing, exporting, selecting and --expect."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import parse_json, rows_by_name

COZ_VIEWER = Path("/usr/share/coz-profiler/viewer/js/profile.js")
LINE, FUNCTION = "src/parse.c:12", "ns::Book::add(int, char const*)"
# A target, a speed-up in percent, and the duration of 10 visits.
TRIALS = [(LINE, 0, 1000), (LINE, 25, 800), (LINE, 50, 600),
          (FUNCTION, 0, 2000), (FUNCTION, 50, 2200)] * 2
GAINS = {(LINE, 0): 0, (LINE, 25): 20, (LINE, 50): 40, (FUNCTION, 0): 0, (FUNCTION, 50): -10}
SAMPLES = {LINE: 30, FUNCTION: 10, "idle.c:1": 60}
STARTUP = {"type": "startup", "time": 1}


def experiment(target, speedup, duration):
    return {"type": "experiment", "selected": target, "speedup": speedup / 100,
            "duration": duration, "selected-samples": 3}


def visits(delta=10):
    return {"type": "throughput-point", "name": "done", "delta": delta}


def dump(samples):
    return [{"type": "runtime", "time": 9},
            *({"type": "samples", "location": name, "count": count}
              for name, count in samples.items())]


def with_tabs(records):
    return "".join("\t".join(value if key == "type" else f"{key}={value}"
                             for key, value in record.items()) + "\n" for record in records)


def as_json_lines(records):
    return "".join(json.dumps(record, separators=(",", ":")).replace("-point", "_point") + "\n"
                   for record in records)


def omnitrace_place(name):
    file, _, line = name.rpartition(":")
    if not line.isdigit():
        return {"symbol_address": 4096, "info": {"file": "b.c", "line": 1, "dfunc": name}}
    place = {"file": file, "line": int(line)}
    return {"symbol_address": 0, "info": {**place, "dfunc": "f", "dwarf_info": [place, place]}}


def omnitrace(tool="omnitrace", points=({"name": "done", "delta": 10},)):
    record = {
        "experiments": [{"virtual_speedup": speedup, "duration": duration,
                         "selection": omnitrace_place(name), "progress_points": points}
                        for name, speedup, duration in TRIALS],
        "samples": [{"count": count, **omnitrace_place(name)} for name, count in SAMPLES.items()]}
    return json.dumps({tool: {"causal": {"records": [record]}}}, indent=1)


RECORDS = [STARTUP, *(record for trial in TRIALS for record in (experiment(*trial), visits())),
           *dump({LINE: 5}), {"type": "shutdown", "time": 5}, *dump(SAMPLES)]
COZ = with_tabs(RECORDS)
LATENCY = as_json_lines(
    record for speedup, in_flight in [(0, 0.8), (50, 0.6)]
    for record in (experiment(LINE, speedup, 1000), visits(),
                   {"type": "latency-point", "name": "request", "arrivals": 10, "departures": 9,
                    "difference": in_flight}))


@pytest.fixture(autouse=True)
def files(workdir):
    (workdir / "a.coz").write_text(COZ)
    (workdir / "latency.coz").write_text(LATENCY)
    (workdir / "log.csv").write_text("time,name\n1,open\n")


def read(kerf, text, *options):
    (kerf.cwd / "input").write_bytes(text.encode())
    return kerf.json("report", "input", *options)


def gains(profile, point="done"):
    return {(row["name"], row["speedup_pct"]): round(row["gain_pct"], 9)
            for row in profile["tables"]["curves"] if row["point"] == point}


def assert_refused(kerf, arguments, *messages):
    result = kerf(*arguments, status=2)
    assert result.stdout == ""
    for message in (*messages, "\n  fix:   "):
        assert message in result.stderr


@pytest.mark.parametrize("text", [
    COZ, as_json_lines(RECORDS), with_tabs(RECORDS[:6]) + as_json_lines(RECORDS[6:]),
    COZ.replace("throughput-point\tname=done", "progress-point\tname=done\ttype=source"),
    "\ufeff\r\n" + COZ.replace("\n", "\r\n\r\n"), COZ.replace("\n", "\t \r"), COZ.rstrip(),
    omnitrace(), "\ufeff" + omnitrace("rocprofsys").replace("\n", "\r\n"),
    omnitrace(points=[{"name": "done", "laps": 10}]),
], ids=["tabs", "json", "mixed", "old", "windows", "padded", "unended", "omnitrace", "rocprofsys",
        "laps"])
def test_every_syntax_gives_the_same_profile(kerf, text):
    profile = read(kerf, text)
    assert profile["kind"] == "causal"
    assert profile["headline"] == f"{LINE} twice as fast would cut the time per done by 40%"
    assert profile["summary"] == {"experiments": 10, "dropped_experiments": 0}
    assert gains(profile) == GAINS
    assert [(row["name"], row["samples"], row["cpu_pct"])
            for row in profile["tables"]["targets"]] == [(LINE, 30, 30), (FUNCTION, 10, 10)]


def test_appended_and_broken_runs(kerf):
    killed = [STARTUP, experiment(LINE, 50, 2**64 - 5), visits(), experiment(LINE, 50, -5),
              visits(), experiment(LINE, 25, 400), visits(0), experiment("lone", 50, 1), visits(),
              *dump({LINE: 50, "idle.c:1": 30}), *dump({LINE: 70})]
    profile = read(kerf, with_tabs(killed) + "samples\tloc" + COZ + "experiment\tselected=sr")
    assert profile["summary"] == {"experiments": 14, "dropped_experiments": 2}
    assert gains(profile) == {**GAINS, (LINE, 25): 0}
    assert rows_by_name(profile, "targets")[LINE]["cpu_pct"] == 50
    assert profile["notes"][:4] == [
        "line 15 of input was cut short, and is left out",
        "line 43 of input was cut short, and is left out",
        "dropped 2 of 14 experiments for a duration that wrapped below 0",
        "1 target has no curve, for lack of a usable experiment at a speed-up of 0"]
    assert "its last number may be cut short" in read(kerf, COZ[:-2])["notes"][0]


def test_latency(kerf):
    assert gains(read(kerf, LATENCY), "request")[LINE, 50] == 25
    assert gains(read(kerf, LATENCY.replace("0.6", str(2**64 - 1))), "request")[LINE, 50] == 100

    shared = read(kerf, LATENCY.replace("request", "done"))
    assert (gains(shared)[LINE, 50], gains(shared, "done (latency)")[LINE, 50]) == (0, 25)

    entry = {"name": "request", "delta": 0, "arrival": 0, "departure": 0}
    profile = read(kerf, omnitrace(points=[entry, {**entry, "arrival": 10, "departure": 9}]))
    assert [row["kind"] for row in profile["tables"]["points"]] == ["latency"]
    assert gains(profile, "request") == GAINS
    assert "its latency is the time per arrival" in profile["notes"][0]


def test_an_event_log_is_not_mistaken_for_coz(kerf):
    profile = read(kerf, '{"type": "startup", "time": 1, "name": "boot"}\n')
    assert list(rows_by_name(profile, "events")) == ["boot"]


def test_import_saves_a_profile_that_pools_and_compares(kerf, workdir):
    shown = kerf.json("import", "a.coz")
    assert parse_json((workdir / "causal.json").read_text())["tables"] == shown["tables"]
    assert parse_json(kerf("import", "a.coz", "-o", "-").stdout)["tables"] == shown["tables"]
    assert kerf.json("diff", "causal.json", "a.coz")["tables"]["comparisons"]

    (workdir / "b.json").write_text(omnitrace())
    pooled = kerf.json("import", "causal.json", "a.coz", "b.json")
    assert pooled["summary"]["experiments"] == 30
    assert gains(pooled) == GAINS
    assert {row["experiments"] for row in pooled["tables"]["curves"]} == {6}
    assert rows_by_name(pooled, "targets")[LINE]["cpu_pct"] == 30
    assert kerf.json("report", "causal.json")["tables"] == pooled["tables"]


@pytest.mark.parametrize("name", ["coz", "omnitrace", "rocprofsys"])
def test_export_then_import_gives_the_same_tables(kerf, workdir, name):
    odd = as_json_lines([experiment("a\tb=\nc", 0, 5), visits(), experiment("a\tb=\nc", 5, 4),
                         visits(), experiment(LINE, 5, -1)])
    before = read(kerf, COZ + LATENCY + odd)
    for _ in range(2):
        result = kerf.json("export", "input", "--to", name, "-o", "out")
    assert result["summary"] == {"experiments": 14, "dropped_experiments": 1}
    assert kerf.json("report", "out")["tables"] == before["tables"]
    assert kerf("export", "input", "--to", name, "-o", "-").stdout == (workdir / "out").read_text()


def test_export_joins_rows_only_of_one_experiment(kerf, workdir):
    profile = kerf.json("report", "latency.coz")
    rows = profile["tables"]["experiments"]
    rows += [{**rows[0], "name": "other"}, {**rows[0], "point": "slow", "duration_ns": 7}]
    rows.sort(key=lambda row: row["point"])
    (workdir / "p.json").write_text(json.dumps(profile))
    exported = parse_json(kerf("export", "p.json", "--to=omnitrace", "-o", "-").stdout)
    record, = exported["omnitrace"]["causal"]["records"]
    assert [len(each["progress_points"]) for each in record["experiments"]] == [1, 1, 2, 2]
    assert record["samples"]


def test_cozs_viewer_finds_the_same_gains(kerf):
    if not COZ_VIEWER.exists() or not shutil.which("node"):
        pytest.skip("it needs node and coz-profiler")
    profile = read(kerf, (COZ + LATENCY).replace(FUNCTION, "operator=="))
    script = COZ_VIEWER.read_text() + """
        const text = require("fs").readFileSync("out.coz", "utf8");
        const viewer = new Profile(text, null, null, null, (title) => { throw title; });
        console.log(JSON.stringify(viewer.getSpeedupData(2)));"""
    kerf("export", "input", "--to=coz", "-o", "out.coz")
    # The viewer shows a shorter latency as a loss.
    seen = {(target["name"], point["name"], 100 * at["speedup"]):
            at["progress_speedup"] * (-100 if point["name"] == "request" else 100)
            for target in json.loads(kerf.run_program("node", "-", input=script).stdout)
            for point in target["progress_points"] for at in point["measurements"]}
    assert seen == pytest.approx({(row["name"], row["point"], row["speedup_pct"]): row["gain_pct"]
                                  for row in profile["tables"]["curves"]})


def test_public_samples(kerf):
    """$KERF_COZ_SAMPLES holds .coz files in the TAB syntax."""
    if "KERF_COZ_SAMPLES" not in os.environ:
        pytest.skip("KERF_COZ_SAMPLES names no folder of Coz profiles")
    paths = list(Path(os.environ["KERF_COZ_SAMPLES"]).glob("*.coz"))
    assert paths
    for path in paths:
        durations = [int(field.removeprefix("duration=")) for field in path.read_text().split()
                     if field.startswith("duration=")]
        profile = kerf.json("import", path)
        assert profile["summary"] == {"experiments": len(durations),
                                      "dropped_experiments": sum(ns > 1e18 for ns in durations)}
        for name in ("coz", "omnitrace"):
            kerf("export", "causal.json", "--to", name, "-o", name)
            copy = kerf.json("report", name)
            for table in ("curves", "targets"):
                assert copy["tables"][table] == profile["tables"][table]


@pytest.mark.parametrize("line, cause", [
    ("experimnt\tselected=a", '"experimnt" is not a type of record'),
    ("experiment\tselected", '"selected" is not KEY=VALUE'),
    ("experiment\tselected=a\tspeedup=0", '"duration" is missing'),
    ("experiment\tselected=a\tspeedup=50", '"speedup" is 50, not a number from 0 to 1'),
    ("experiment\tselected=a\tspeedup=0,5", '"speedup" is "0,5", not a number'),
    ("experiment\tselected=a\tspeedup=0\tduration=1.5", '"duration" is 1.5, not a whole number'),
    ("samples\tlocation=a\tcount=-1", '"count" is -1, not a count'),
    ("latency-point\tname=a\tarrivals=1\tdifference=x", '"difference" is "x", not a number'),
    ("throughput-point\tname=a\tdelta=1", "this point comes before any experiment of its run"),
    ('{"type": "samples", "location": 1}', '"location" has the type int, not string'),
    ('{"type": "runtime"} x', "it is not valid JSON"),
    ("x" * (2**20 + 1), "it is longer than the limit of 1 MiB"),
], ids=lambda text: text[:40])
def test_a_bad_line_is_named(kerf, workdir, line, cause):
    (workdir / "bad").write_text(f"startup\ttime=1\r\n\n{line}\n{COZ}")
    assert_refused(kerf, ["import", "bad"], "cannot read bad: line 3 is not a record", cause)
    assert not (workdir / "causal.json").exists()


@pytest.mark.parametrize("text, message", [
    ("", "there are no experiments in bad.coz"),
    ("startup\ttime=1\n", "there are no experiments in bad.coz"),
    ("junk\n", "line 1 is not a record"),
    ('{"omnitrace": {"metadata": {}}}', "it is from Omnitrace, but not a causal profile"),
    (omnitrace()[:30], "line 3: it ends too early"),
    (omnitrace().replace('speedup": 25', 'speedup": 250'),
     'records[0]: experiments[1]: "virtual_speedup" is 250, not a number from 0 to 100'),
    (omnitrace(points=[7]), 'progress_points[0]: "name" is missing'),
    (omnitrace(points=[{"name": "a", "delta": 0, "arrival": 1, "in_flight": -1}]),
     '"in_flight" is -1, not a number from 0 up'),
], ids=range(8))
def test_a_bad_file_is_explained(kerf, workdir, text, message):
    (workdir / "bad.coz").write_text(text)
    assert_refused(kerf, ["report", "bad.coz"], message)


def test_size_limits(kerf, workdir):
    for text, limit in (COZ, 256), (omnitrace(), 128):
        (workdir / "huge").write_text(text)
        os.truncate(workdir / "huge", (limit << 20) + 1)
        assert_refused(kerf, ["report", "huge"], f"larger than the limit of {limit} MiB")
    (workdir / "wide").write_text(with_tabs([experiment("x" * 10**6, 0, 1), *[visits()] * 140]))
    assert_refused(kerf, ["import", "wide"], "causal.json would be larger than 128 MiB")
    assert not (workdir / "causal.json").exists()


@pytest.mark.parametrize("arguments, message", [
    ("report a.coz log.csv", "cannot pool log.csv with files of causal experiments"),
    ("import . a.coz", "cannot pool . with files of causal experiments"),
    ("report a.coz gone.coz", "there is no file gone.coz"),
    ("report a.coz --since=1", "cannot select events in a file of causal experiments"),
    ("import a.coz -o a.coz", "will not replace a.coz\n  cause: it is not a profile"),
    ("import a.coz -o .", "will not replace ."),
    ("export a.coz -o out", "missing --to"),
    ("export a.coz --to=coz", "missing -o"),
    ("export a.coz --to=coz -o log.csv", "it is not a Coz profile"),
    ("export a.coz --to=omnitrace -o a.coz", "it is not an Omnitrace profile"),
    ("export a.coz --to=coz -o /dev/full", "cannot write /dev/full"),
    ("export log.csv --to=coz -o a.coz", "cannot export log.csv: it is not a causal profile"),
    ("report log.csv --target=a", "--target is for causal profiles"),
    ("report log.csv --point=a", "--point is for causal profiles"),
    ("report log.csv --min-points=2", "--min-points is for causal profiles"),
    ("report log.csv --expect=target=a;gain=1..2", "--expect is for causal profiles"),
    ("report a.coz --target=add --target=arse.c:12", "no curve has a target that matches arse.c"),
    ("report a.coz --point=don", "no curve has the point don"),
    ("report a.coz --min-points=4", "no curve has 4 speed-ups\n  cause: the longest has 3"),
])
def test_a_wrong_command_changes_nothing(kerf, workdir, arguments, message):
    before = {path: path.read_text() for path in workdir.iterdir()}
    assert_refused(kerf, arguments.split(), message)
    assert {path: path.read_text() for path in workdir.iterdir()} == before


def test_a_saved_profile_that_lacks_something(kerf, workdir):
    export = ["export", "p.json", "--to=coz", "-o", "out"]
    kerf("report", "a.coz", "--table=targets", "-o", "p.json")
    assert_refused(kerf, export, "it lacks the table experiments")
    assert_refused(kerf, ["report", "p.json", "--point=done"], "--point needs the table curves")

    profile = kerf.json("report", "a.coz")
    profile["tables"]["experiments"][1]["visits"] = -1
    (workdir / "p.json").write_text(json.dumps(profile))
    assert_refused(kerf, ["report", "p.json", "a.coz"], "cannot read p.json: row 2", "its visits")

    profile["tables"]["experiments"] = []
    (workdir / "p.json").write_text(json.dumps(profile))
    assert_refused(kerf, export, "it has no usable experiments")


@pytest.mark.parametrize("options, names", [
    (["--target=parse.c:12"], [LINE]),
    (["--target=/home/me/src/parse.c:12"], [LINE]),
    (["--target=parse.c:*"], [LINE]),
    (["--target=Book::add"], [FUNCTION]),
    (["--target=ns::*"], [FUNCTION]),
    (["--target", FUNCTION], [FUNCTION]),
    (["--target=*"], [LINE, FUNCTION]),
    (["--target=add", "--target", LINE], [LINE, FUNCTION]),
    (["--min-points=3"], [LINE]),
    (["--point=request"], [LINE]),
], ids=str)
def test_selection_narrows_every_table_of_a_saved_profile(kerf, options, names):
    kerf("import", "a.coz", "latency.coz")
    profile = kerf.json("report", "causal.json", *options)
    assert names[0] in profile["headline"]
    for table in ("targets", "curves", "experiments"):
        assert list(rows_by_name(profile, table)) == names


def test_the_headline_follows_the_point(kerf):
    profile = kerf.json("report", "latency.coz", "--point=request")
    assert "would cut the latency of request by 25%" in profile["headline"]
    assert list(rows_by_name(profile, "points")) == ["request"]


@pytest.mark.parametrize("claim, verdicts, cause", [
    ("target=parse.c:12;point=done;speedup=50;gain=35..45", ["met"], None),
    (" gain = 20..20% ; speedup=25; target=parse.c:12;", ["met"], None),
    ("target=add;gain=-15..-5", ["met"], None),
    ("target=*;gain=-10..40", ["met", "met"], None),
    ("target=*;gain=0..40", ["met", "unmet"], f"{FUNCTION} gains -10% at done"),
    ("target=parse.c:12;gain=40.001..50", ["unmet"], f"{LINE} gains 40% at done"),
    ("target=f<[u8; 4]>;gain=0..1", ["unmatched"], "no curve has such a target"),
    ("target=add;point=x;gain=0..1", ["unmatched"], "that target has no curve at that point"),
    ("target=add;speedup=25;gain=-99..99", ["unmatched"],
     "no experiment gave that target a speed-up of 25%"),
])
def test_expectations_are_strict(kerf, claim, verdicts, cause):
    kerf("report", "a.coz", "--expect=target=add;gain=0..1", "-o", "p.json", status=1)
    result = kerf("report", "p.json", "--format=json", "--expect=target=add;gain=-11..-9",
                  "--expect", claim, status=1 if cause else 0)
    profile = parse_json(result.stdout)
    assert [row["verdict"] for row in profile["tables"]["expectations"]] == ["met", *verdicts]
    assert profile["summary"]["unmet_expectations"] == bool(cause)
    assert result.stderr == (
        f"kerf: warning: unmet expectation '{claim}'\n  cause: {cause}\n" if cause else "")


@pytest.mark.parametrize("claim, cause", [
    ("", "it has no target"),
    ("target=a", "it has no gain"),
    ("target=a;35..45", '"35..45" is not KEY=VALUE'),
    ("target=a;sped=50", 'it has the unknown key "sped"'),
    ("target=a;target=b", "it gives target twice"),
    ("target=;gain=1..2", "its target is empty"),
    ("target=a;gain=40", "the gain 40 is not a range"),
    ("target=a;gain=0...5", "the gain 0...5 is not a range"),
    ("target=a;gain=nan..5", "the gain nan..5 is not a range"),
    ("target=a;gain=-5..-15", "has its larger bound first"),
    ("target=a;speedup=101;gain=1..2", "the speedup 101 is not a number from 0 to 100"),
])
def test_a_malformed_expectation_fails_before_anything_is_read(kerf, claim, cause):
    assert_refused(kerf, ["report", "missing", "--expect", claim], "cannot understand", cause)
