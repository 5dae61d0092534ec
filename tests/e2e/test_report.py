"""What kerf report makes of a recording."""

import collections
import csv
import io
import json
import math
import os
import re
import shlex
import shutil

import pytest

import harness
from harness import rows_by_name
from recordings import check_recording, record_unchanged

COLUMNS = {
    "functions": "name module file line samples self_pct total_pct",
    "lines": "file line function samples self_pct",
    "stacks": "stack weight",
    "threads": "name pid tid cpu_ns events",
    "calls": "name module calls unfinished total_ns self_ns mean_ns p50_ns p99_ns p999_ns max_ns",
    "sizes": "name size calls mean_ns",
}
TRACE = ["--trace=spin@arg1", "--trace=recurse", "--trace=tick", "--trace=batch"]
PHASES = {"early", "timely", "late"}


@pytest.fixture(scope="module")
def recorded(build, tmp_path_factory):
    """recorded(options, source, *arguments) gives a recording that tests share, and only read."""
    made = {}

    def record(options, source, *arguments):
        key = (*options, source, *arguments)
        if key not in made:
            kerf = harness.Kerf(harness.KERF, tmp_path_factory.mktemp("recording"))
            kerf("record", "-q", *options, "--", build(f"sample/{source}"), *arguments)
            check_recording(kerf)
            made[key] = kerf.cwd / "run.kerf"
        return made[key]

    return record


@pytest.fixture
def mixed(recorded):
    return recorded(["--sample=5000", *TRACE], "caller.c", "mixed")


@pytest.fixture
def traced(recorded):
    return recorded(TRACE, "caller.c", "mixed")


@pytest.fixture
def sampled(recorded):
    return recorded([], "shapes.c", "threads", "worker-1", "worker-2")


@pytest.fixture
def phases(recorded):
    return recorded(["--sample", *(f"--trace={name}" for name in sorted(PHASES))], "caller.c",
                    "phases")


def total(report, table, column):
    return sum(row[column] for row in report["tables"][table])


def call_counts(report):
    return {row["name"]: row["calls"] for row in report["tables"]["calls"] if row["calls"]}


def run_next(kerf, text):
    """Runs the command on the text's last line as if it were pasted into a shell."""
    last = text.splitlines()[-1]
    assert last.startswith("next: kerf ")
    command = re.sub(r"   \(.*\)$", "", last.removeprefix("next: kerf"))
    return kerf.run_program("bash", "-c", shlex.quote(str(kerf.path)) + command)


def test_profile_has_the_promised_shape(kerf, mixed):
    report = kerf.json("report", mixed)

    assert (report["kerf"], report["kind"]) == (1, "record")
    assert report["meta"]["command"][1:] == ["mixed"] and report["meta"]["machine"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", report["meta"]["started"])
    assert {"wall_ns", "exit_status", "events", "lost_events",
            "lost_samples"} <= set(report["summary"])
    assert report["schema"]["stacks"]["view"] == "flame"
    for name, rows in report["tables"].items():
        schema = report["schema"][name]
        columns = [column["name"] for column in schema["columns"]]
        keys = [tuple(row[column] for column in schema["key"]) for row in rows]

        assert all(list(row) == columns for row in rows)
        assert len(set(keys)) == len(keys), name


def read_cell(text, kind):
    return {"true": True, "false": False}[text] if kind is bool else kind(text)


@pytest.mark.parametrize("table", COLUMNS)
def test_table_in_each_format(kerf, mixed, table):
    rows = kerf.json("report", mixed)["tables"][table]
    csv_rows = list(csv.DictReader(io.StringIO(
        kerf("report", mixed, "--format=csv", "--table", table).stdout)))
    text = kerf("report", mixed, "--table", table, "--all").stdout
    label = {"lines": "function", "stacks": "stack"}.get(table, "name")

    assert set(COLUMNS[table].split()) <= set(rows[0])
    assert kerf.json("report", mixed, "--table", table)["tables"] == {table: rows}
    assert len(csv_rows) == len(rows)
    for row, csv_row in zip(rows, csv_rows):
        assert row[label] in text
        for column, value in row.items():
            assert value == (None if value is None and not csv_row[column]
                             else read_cell(csv_row[column], type(value)))


def test_sample_tables_agree(kerf, sampled):
    report = kerf.json("report", sampled)
    samples = report["summary"]["samples"]
    on_stack = collections.Counter()
    for row in report["tables"]["stacks"]:
        on_stack.update(dict.fromkeys(row["stack"].split(";"), row["weight"]))

    assert total(report, "functions", "self_pct") == pytest.approx(100)
    assert total(report, "functions", "samples") == samples == total(report, "stacks", "weight")
    assert 0.8 * samples < total(report, "lines", "samples") <= samples
    assert total(report, "threads", "events") == report["summary"]["events"]
    assert total(report, "threads", "cpu_ns") == report["summary"]["cpu_ns"]
    for name in ["main", "worker", "heavy", "light"]:
        assert rows_by_name(report, "functions")[name]["total_pct"] == pytest.approx(
            100 * on_stack[name] / samples)


def test_recursion_is_counted_once(kerf, traced):
    calls = rows_by_name(kerf.json("report", traced), "calls")
    callers = kerf.json("report", traced, "--function=recurse")["tables"]["callers"]

    assert calls["recurse"]["calls"] == 50
    assert calls["recurse"]["total_ns"] == pytest.approx(calls["recurse"]["max_ns"], abs=2)
    assert all(row["total_ns"] <= calls["recurse"]["total_ns"] for row in callers)
    assert sum(row["self_ns"] for row in calls.values()) == pytest.approx(
        sum(calls[name]["total_ns"] for name in ["batch", "recurse", "tick"]), rel=0.001)


def test_times_match_babeltraces_listing(kerf, traced):
    listing = harness.run(["babeltrace2", "--clock-seconds", traced / "ctf"]).stdout
    by_size = collections.defaultdict(list)
    for seconds, size, end_seconds in re.findall(
            r"^\[([\d.]+)\].*argument = (\d+).*\n\[([\d.]+)\].* exit:", listing, re.M):
        by_size[int(size)].append(int(end_seconds.replace(".", "")) - int(seconds.replace(".", "")))
    durations = sorted(sum(by_size.values(), []))
    report = kerf.json("report", traced)
    spin = rows_by_name(report, "calls")["spin"]

    assert spin["calls"] == len(durations) == 2001
    assert spin["total_ns"] == pytest.approx(sum(durations), rel=0.001)
    assert spin["mean_ns"] == pytest.approx(sum(durations) / len(durations), rel=0.001)
    assert spin["max_ns"] == pytest.approx(durations[-1], rel=0.001)
    for column, fraction in [("p50_ns", 0.5), ("p99_ns", 0.99), ("p999_ns", 0.999)]:
        assert spin[column] == pytest.approx(durations[math.ceil(fraction * 2001) - 1], rel=0.01)
    assert {row["size"]: (row["calls"], row["mean_ns"]) for row in report["tables"]["sizes"]} == {
        size: (len(times), pytest.approx(sum(times) / len(times), rel=0.01, abs=2))
        for size, times in by_size.items()}


def test_many_sizes_are_bucketed(kerf, recorded):
    report = kerf.json("report", recorded(["--trace=spin@arg1"], "caller.c", "many_sizes"))

    assert 100 < len(report["tables"]["sizes"]) <= 4096
    assert total(report, "sizes", "calls") == 10000
    assert any("4,096" in note for note in report["notes"])


def test_callers_and_callees_of_calls(kerf, traced):
    callers = kerf.json("report", traced, "--function=spin")["tables"]["callers"]
    callees = kerf.json("report", traced, "--function=rec*")["tables"]["callees"]

    assert {row["caller"]: row["calls"] for row in callers} == {"batch": 2000, "recurse": 1}
    assert {row["callee"]: row["calls"] for row in callees} == {"recurse": 49, "spin": 1}


@pytest.mark.parametrize("site", ["worker", "shapes:worker", "work*", "shapes.c:{line}"])
def test_callers_and_callees_of_samples(kerf, sampled, site):
    worker = rows_by_name(kerf.json("report", sampled), "functions")["worker"]
    tables = kerf.json("report", sampled, "--function", site.format(**worker))["tables"]

    assert [(row["caller"], row["total_pct"]) for row in tables["callers"]] == [
        ("start_thread", pytest.approx(worker["total_pct"]))]
    assert tables["callees"][0]["callee"] == "heavy"


def test_function_without_traced_neighbours_is_not_an_empty_report(kerf, traced):
    lines = kerf("report", traced, "--function=tick").stdout.splitlines()

    assert any("tick" in line for line in lines[:-1])


def test_one_thread(kerf, traced, sampled):
    helper = rows_by_name(kerf.json("report", traced), "threads")["helper"]
    workers = kerf.json("report", sampled, "--thread=worker-?")

    assert call_counts(kerf.json("report", traced, "--thread=help*")) == {"tick": 500}
    assert call_counts(kerf.json("report", traced, "--thread", helper["tid"])) == {"tick": 500}
    assert set(rows_by_name(workers, "threads")) == {"worker-1", "worker-2"}
    assert "light" not in rows_by_name(workers, "functions")
    assert total(workers, "functions", "self_pct") == pytest.approx(100)


@pytest.mark.parametrize("options, kept", [
    (["--until=1"], {"early"}), (["--since=1", "--until=2300ms"], {"timely"}),
    (["--since=1s"], {"timely", "late"}), (["--since=1h"], set())])
def test_time_range(kerf, phases, options, kept):
    report = kerf.json("report", phases, *options)

    assert call_counts(report) == dict.fromkeys(kept, 1)
    assert PHASES & set(rows_by_name(report, "functions")) == kept
    assert kept or "nothing was recorded" in report["headline"]


def test_time_ranges_add_up(kerf, phases):
    whole, before, after = (kerf.json("report", phases, *options)["summary"]
                            for options in [[], ["--until=1250ms"], ["--since=1250ms"]])

    for figure in ["samples", "calls"]:
        assert before[figure] + after[figure] == whole[figure]


def test_pooling(kerf, traced, mixed, sampled):
    parts = [kerf.json("report", path) for path in [traced, mixed, sampled]]
    pooled = kerf.json("report", traced, mixed, sampled)

    assert call_counts(pooled) == {"batch": 2, "spin": 4002, "recurse": 100, "tick": 1200}
    for figure in ["events", "samples", "wall_ns"]:
        assert pooled["summary"][figure] == sum(part["summary"][figure] for part in parts)
    assert total(pooled, "functions", "self_pct") == pytest.approx(100)


def test_pooling_weighs_samples_by_their_period(kerf, recorded):
    pooled = kerf.json("report", recorded(["--sample=100"], "shapes.c", "execed"),
                       recorded(["--sample=2000"], "shapes.c", "deep", "1", "8", "150"))

    assert rows_by_name(pooled, "functions")["light"]["self_pct"] == pytest.approx(50, abs=15)


@pytest.mark.parametrize("options", [[], ["--format=json"], ["--format=csv", "--table=stacks"],
                                     ["--format=markdown"], ["--table=threads", "--limit=1"]])
def test_saved_profile_reads_back(kerf, mixed, options):
    assert kerf("report", mixed, "-o", "saved.json").stdout == ""
    assert kerf("report", "saved.json", *options).stdout == kerf("report", mixed, *options).stdout


@pytest.mark.parametrize("recording", ["sampled", "traced", "mixed"])
def test_text_leads_with_the_answer_and_ends_with_a_command_that_runs(kerf, request, recording):
    path = request.getfixturevalue(recording)
    text = kerf("report", path).stdout

    assert text.splitlines()[0] == kerf.json("report", path)["headline"]
    assert "\x1b" not in text
    for _ in range(3):
        result = run_next(kerf, text)
        text = result.stdout if "next: " in result.stdout else result.stderr
        if "fit --table models" in result.args[-1]:
            break


@pytest.mark.parametrize("source, arguments", [("names.cc", []), ("shapes.c", ["inlined"]),
                                               ("shapes.c", ["vdso"]), ("shapes.c", ["kernel"])])
def test_next_commands_run_whatever_leads(kerf, recorded, source, arguments):
    callers = run_next(kerf, kerf("report", recorded([], source, *arguments)).stdout)

    run_next(kerf, callers.stdout)


def test_next_command_keeps_the_selection(kerf, sampled):
    text = kerf("report", sampled, "--thread=worker-1").stdout

    assert run_next(kerf, text).stdout.splitlines()[1] == text.splitlines()[1]


def test_record_prints_its_summary_on_stderr(kerf, build):
    result = kerf("record", *TRACE, "--format=json", "--", build("sample/caller.c"), "mixed")

    assert result.stdout == "done\n"
    assert json.loads(result.stderr)["tables"] == check_recording(kerf)["tables"]


ODD_NAMES = ["two words", "größe-測定", "red\x1b[31m", os.fsdecode(b"bad\xff\xfe"), "a;b,'c\"\\",
             "tab\tline\nend", "-dash"]


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_odd_names_and_paths(either_kerf, build, workdir, name):
    kerf, output = either_kerf, f"{name}.kerf"
    harness.run(["objcopy", f"--redefine-sym=light={name}", "--strip-debug",
                 build("sample/shapes.c"), workdir / name])
    summary = kerf("record", f"--output={output}", "--sample", "--trace=heavy", "--", f"./{name}",
                   "threads", name).stderr
    report = check_recording(kerf, f"./{output}")
    text = kerf("report", f"./{output}", "--table=functions", "--table=threads").stdout

    for shown in [summary, text, json.dumps(report, ensure_ascii=False)]:
        assert "\x1b" not in shown and shown.encode("utf-8")
    assert call_counts(report) == {"heavy": 1}
    if name.isprintable():
        assert rows_by_name(report, "functions")[name]["module"] == name
        assert name in rows_by_name(report, "threads")
        assert any(row["stack"].endswith(";threads;" + name.replace(";", ","))
                   for row in report["tables"]["stacks"])
    run_next(kerf, summary)


def test_replaced_recording_is_kept_once(kerf, build, workdir):
    for calls in [1, 2, 3]:
        record_unchanged(kerf, ["-o", "out/", "--trace=tick"], build("sample/caller.c"), "flood",
                         calls)

    assert sorted(os.listdir(workdir)) == ["out", "out.old"]
    assert call_counts(check_recording(kerf, "out.old")) == {"tick": 2}


@pytest.mark.parametrize("precious", ["out", "out/notes.txt", "out/manifest.json", "out/ctf/mine"])
def test_output_never_replaces_something_else(kerf, workdir, precious):
    (workdir / precious).parent.mkdir(parents=True, exist_ok=True)
    (workdir / precious).write_text("{}")

    assert "another name" in kerf("record", "-o", "out", "--", "true", status=125).stderr
    assert (workdir / precious).read_text() == "{}"


@pytest.mark.parametrize("precious", ["out.old", "out.old/notes.txt", "out/notes.txt"])
def test_keeping_the_old_never_removes_something_else(kerf, traced, workdir, precious):
    shutil.copytree(traced, workdir / "out")
    (workdir / precious).parent.mkdir(exist_ok=True)
    (workdir / precious).write_text("precious")

    kerf("record", "-o", "out", "--", "true", status=harness.ANY_STATUS)
    assert "out.old" in kerf("record", "-o", "out", "--", "true", status=125).stderr
    assert any(path.is_file() and path.read_bytes() == b"precious" for path in workdir.rglob("*"))


def test_failure_to_start_keeps_both_earlier_recordings(kerf, traced, workdir):
    for name in ["run.kerf", "run.kerf.old"]:
        shutil.copytree(traced, workdir / name)
    (workdir / "script").write_text("#!/no/such/shell\n")
    (workdir / "script").chmod(0o755)
    kerf("record", "--", "./script", status=127)

    assert call_counts(check_recording(kerf))["batch"] == 1
    assert call_counts(check_recording(kerf, "run.kerf.old"))["batch"] == 1


def test_babeltrace_1_reads_a_recording(kerf, mixed):
    listing = harness.run(["babeltrace", mixed / "ctf"])

    assert len(listing.stdout.splitlines()) == kerf.json("report", mixed)["summary"]["events"]
    assert listing.stderr == ""


def test_crowd_of_threads_opens_with_few_descriptors(kerf, build):
    kerf = kerf.under("prlimit", "--nofile=1024")
    report = record_unchanged(kerf, ["--sample", "--trace=tick"], build("sample/caller.c"), "crowd",
                              1500, status=0)

    assert call_counts(report) == {"tick": 3000}
    assert len(report["tables"]["threads"]) == 1501
    for reader in ["babeltrace", "babeltrace2"]:
        listing = kerf.run_program(reader, "run.kerf/ctf").stdout
        assert len(listing.splitlines()) == report["summary"]["events"]
