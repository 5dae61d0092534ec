"""pprof, speedscope and folded stacks: other projects read them, and find the report's figures."""

import gzip

import pytest

import harness
from exports import (REQUESTS, add_up, build_everything, count_with_flamegraph, read_with,
                     record_everything, record_nasty_name)

PPROF_NAMES = {"samples": "samples", "cpu_ns": "cpu", "calls": "calls", "self_ns": "wall",
               "allocations": "alloc_objects", "allocated_bytes": "alloc_space",
               "peak_bytes": "peak_space", "leaked_bytes": "inuse_space",
               "temporary_allocations": "temporary_objects"}
CALLS = {"t_handle": REQUESTS, "t_handle;t_leaf": 2 * REQUESTS, "t_burn": 1, "t_quit": 1}


@pytest.fixture(scope="module")
def run(cache, tmp_path_factory):
    """A recording, with its report saved beside it."""
    kerf = harness.Kerf(harness.KERF, tmp_path_factory.mktemp("export"))
    recording = record_everything(kerf, build_everything(cache))
    kerf("report", recording, "-o", recording.with_suffix(".json"))
    return recording


def export(kerf, path, to, *options):
    kerf("export", path, "--to", to, "-o", to, *options)
    return kerf.cwd / to


def read_folded(path):
    lines = [line.rpartition(" ") for line in path.read_text().splitlines()]
    assert len({stack for stack, _, _ in lines}) == len(lines)
    return {stack: int(count) for stack, _, count in lines}


def fold(measure):
    return add_up((";".join(frame["name"] for frame in stack["frames"]), stack["weight"])
                  for stack in measure["stacks"])


def read_measures(kerf, path, to):
    """For each of Kerf's measures, the weight of each stack."""
    if to == "folded":
        return {name: read_folded(export(kerf, path, to, "--weight", name)) for name in PPROF_NAMES}
    measures = read_with(to, export(kerf, path, to))["measures"]
    return {name: fold(measures[theirs if to == "pprof" else name])
            for name, theirs in PPROF_NAMES.items()}


def sum_column(tables, table, key, column):
    return add_up((row[key], row[column]) for row in tables[table])


def sum_innermost(stacks):
    return add_up((stack.rpartition(";")[2], weight) for stack, weight in stacks.items())


@pytest.mark.parametrize("suffix", [".kerf", ".json"])
@pytest.mark.parametrize("to", ["pprof", "speedscope", "folded"])
def test_every_measure_is_the_reports(kerf, run, to, suffix):
    tables = harness.parse_json(run.with_suffix(".json").read_text())["tables"]
    found = read_measures(kerf, run.with_suffix(suffix), to)

    assert all(found.values())
    assert found.pop("samples") == sum_column(tables, "stacks", "stack", "weight")
    assert sum_innermost(found.pop("cpu_ns")) == sum_column(tables, "functions", "name", "self_ns")
    assert found["calls"] == (CALLS if suffix == ".kerf" else sum_innermost(CALLS))
    for name in "calls", "self_ns":
        assert sum_innermost(found.pop(name)) == sum_column(tables, "calls", "name", name)
    assert found == {name: sum_column(tables, "heap_stacks", "stack", name) for name in found}


def test_pprof_has_the_reports_lines(kerf, run):
    tables = kerf.json("report", run)["tables"]
    read = read_with("pprof", export(kerf, run, "pprof"))
    measures = read["measures"]

    assert (read["program"], read["first"]) == ("everything", "alloc_space")
    for measure, table, column in [("samples", "lines", "samples"),
                                   ("alloc_objects", "heap", "allocations")]:
        ends = [(stack["frames"][-1], stack["weight"]) for stack in measures[measure]["stacks"]]
        assert add_up(((end["file"], end["line"]), n) for end, n in ends if end["line"]) == add_up(
            ((row["file"], row["line"]), row[column]) for row in tables[table] if row["line"])
    assert {stack["frames"][0]["module"] for stack in measures["calls"]["stacks"]} == {"everything"}
    assert [measures[name]["unit"] for name in ("cpu", "alloc_space")] == ["nanoseconds", "bytes"]


@pytest.mark.parametrize("suffix", [".kerf", ".json"])
def test_speedscope_says_where_functions_are(kerf, run, suffix):
    row = harness.rows_by_name(kerf.json("report", run), "calls")["t_burn"]
    read = read_with("speedscope", export(kerf, run.with_suffix(suffix), "speedscope",
                                          "--weight=samples"))

    assert read["first"] == "samples"
    assert {key: row[key] for key in ("name", "file", "line")} in [
        frame for stack in read["measures"]["samples"]["stacks"] for frame in stack["frames"]]


def test_folded_stacks_draw_and_come_back(kerf, run):
    folded = export(kerf, run, "folded", "--weight=samples")
    report, imported = kerf.json("report", run), kerf.json("report", folded)

    assert count_with_flamegraph(folded) == report["summary"]["samples"]
    assert imported["tables"]["stacks"] == report["tables"]["stacks"]
    assert {row["change_pct"] for row in kerf.json("diff", run, folded)["tables"]["comparisons"]
            if row["metric"] == "samples" and row["name"] == "t_burn"} == {0}


def test_a_selection_is_the_reports(kerf, run):
    for selection in ["--thread=w*"], ["--since=20ms"], ["--until=60ms"]:
        summary = kerf.json("report", run, *selection)["summary"]
        exported = kerf.json("export", run, "--to=pprof", "-o", "out", *selection)["summary"]
        assert (exported.get("calls", 0), exported["samples"]) == (summary["calls"],
                                                                   summary["samples"])
    wrapped = read_folded(export(kerf, run, "folded", "--wrapper=t_leaf", "--weight=allocations"))
    assert sum_innermost(wrapped)["t_handle"] == 2 * REQUESTS


def test_names_stay_text(user_kerf, cache):
    recording = record_nasty_name(user_kerf, cache)
    spelt = r't_</script>"a;b\\n\x1b[2J' + "\ufffd 7"
    folded = export(user_kerf, recording, "folded", "--weight=calls")

    assert read_folded(folded)["t_handle;" + spelt.replace(";", ",")] == 2 * REQUESTS
    assert count_with_flamegraph(folded) == sum(CALLS.values())
    for to, name in ("pprof", spelt), ("speedscope", 't_</script>"a;b\\\n\x1b[2J\ufffd 7'):
        calls = read_with(to, export(user_kerf, recording, to))["measures"]["calls"]
        assert fold(calls)["t_handle;" + name] == 2 * REQUESTS


def test_a_deep_recursion_is_cut_and_keeps_its_calls(kerf, cache):
    kerf("record", "-q", "--trace=t_recurse", "--", build_everything(cache), 4999)
    result = kerf.json("export", "run.kerf", "--to=folded", "--weight=calls", "-o", "out")
    stacks = read_folded(kerf.cwd / "out")

    assert (len(stacks), stacks["t_recurse;" * 1000 + "(cut);t_recurse"]) == (1001, 4000)
    assert "more than 1000 deep" in " ".join(result["notes"])


def test_fractions_are_kept_or_rounded_to_the_same_total(kerf, workdir):
    text = "".join(f"main;f{i} 0.25\n" for i in range(8))
    (workdir / "in").write_text(text)

    assert kerf("export", "in", "--to=folded", "-o", "-").stdout == text
    assert "rounded" in kerf("export", "in", "--to=pprof", "-o", "out").stdout
    assert sum(fold(read_with("pprof", workdir / "out")["measures"]["samples"]).values()) == 2


@pytest.mark.parametrize("to", ["pprof", "speedscope", "folded", "chrome"])
def test_only_a_file_of_the_format_is_replaced(kerf, workdir, run, to):
    first = export(kerf, run, to).read_bytes()
    assert export(kerf, run, to).read_bytes() == first
    for precious in b"my notes\n", gzip.compress(b"my notes"), b'{"kerf": 1}':
        (workdir / to).write_bytes(precious)
        assert "will not replace" in kerf("export", run, "--to", to, "-o", to, status=2).stderr
        assert (workdir / to).read_bytes() == precious
    assert "cannot write" in kerf("export", run, "--to", to, "-o", "/dev/full", status=2).stderr


@pytest.mark.parametrize("arguments, message", [
    ("log.csv --to=pprof", "it has no stacks"),
    ("log.csv --to=chrome --thread=nobody", "no thread with events has the name or id nobody"),
    ("a.folded --to=folded --weight=calls", "it has no calls\n  fix:   give --weight one of: sam"),
    ("a.folded --to=chrome", "a timeline needs events"),
    ("a.folded --to=pprof --min-duration=1us", "--min-duration is for --to chrome"),
    ("log.csv --to=chrome --weight=calls", "--weight is for"),
    ("log.csv --to=coz --since=1", "cannot select experiments"),
    ("missing --to=chrome", "there is no recording missing"),
])
def test_refusals_leave_no_file(kerf, workdir, arguments, message):
    (workdir / "log.csv").write_text("time,name\n1,a\n")
    (workdir / "a.folded").write_text("a;b 1\n")

    assert message in kerf("export", *arguments.split(), "-o", "out", status=2).stderr
    assert sorted(path.name for path in workdir.iterdir()) == ["a.folded", "log.csv"]
