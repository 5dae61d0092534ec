"""kerf report --events lists every event in time order, in constant memory."""

import collections
import csv
import io
import os
import re
import shlex

import pytest

import harness
from traces import Trace, list_events, make_ticks, print_events


@pytest.fixture(scope="module")
def recording(build, tmp_path_factory):
    kerf = harness.Kerf(harness.KERF, tmp_path_factory.mktemp("events"))
    kerf("record", "-q", "--sample=5000", "--trace=spin@arg1", "--trace=recurse", "--trace=tick",
         "--", build("sample/caller.c"), "mixed")
    return kerf.cwd / "run.kerf"


def test_a_recording_lists_what_babeltrace_does(kerf, recording):
    rows = list_events(kerf, recording)
    printed = [re.match(r"\[(\d+)\.(\d+)\] (\w+):", line)
               for line in print_events(recording / "ctf")]

    assert [row["time_ns"] for row in rows] == sorted(row["time_ns"] for row in rows)
    assert collections.Counter(row["name"] for row in rows) == collections.Counter(
        match[3] for match in printed)
    assert all(abs(row["time_ns"] - int(match[1] + match[2])) <= 3
               for row, match in zip(rows, printed))


def test_ids_become_names(kerf, recording):
    rows, tables = list_events(kerf, recording), kerf.json("report", recording)["tables"]
    stacks = collections.Counter()
    for fields in (row["fields"] for row in rows if row["name"] == "sample"):
        assert fields["stack"].endswith(fields["function"])
        stacks[fields["stack"]] += fields["weight"]

    assert stacks == {row["stack"]: row["weight"] for row in tables["stacks"]} != {}
    assert collections.Counter(row["fields"]["function"] for row in rows
                               if row["name"] == "exit") == {
        row["name"]: row["calls"] for row in tables["calls"]}
    assert {row["fields"]["argument"] for row in rows if "argument" in row["fields"]} == {
        row["size"] for row in tables["sizes"]}


def test_filters(kerf, recording):
    rows = list_events(kerf, recording)
    since, until = rows[100]["elapsed_ns"], rows[200]["elapsed_ns"]
    tid = next(row["tid"] for row in rows if row["tid"] != row["pid"])

    for options, keeps in [
        (["--name=ent*", "--name=sample"], lambda row: row["name"] != "exit"),
        (["--name=rec?rse"], lambda row: row["fields"]["function"] == "recurse"),
        ([f"--thread={tid}"], lambda row: row["tid"] == tid),
        ([f"--since={since}ns", f"--until={until}ns"],
         lambda row: since <= row["elapsed_ns"] < until),
    ]:
        assert list_events(kerf, recording, *options) == list(filter(keeps, rows)) != []
    assert "no event is within" in kerf("report", "--events", recording, "--name=absent").stdout


def test_inputs_interleave_in_every_format(kerf, workdir):
    make_ticks(workdir / "in", [10, 1_000_000_030])
    (workdir / "log.csv").write_text("time,name,x\n20,=cmd|*a*,1\n")
    arguments = ["report", "--events", "in", "log.csv", "--clock-offset=1700000000"]

    assert kerf(*arguments).stdout.splitlines() == [
        "      seconds   tid   thread   event      fields",
        '  0.000000000     -   cpu0     tick       {"cpu_id": 0, "n": 0, "note": "note 0"}',
        '  0.000000010     -   log      =cmd|*a*   {"x": 1}',
        '  1.000000020     -   cpu1     tick       {"cpu_id": 1, "n": 1, "note": "note 1"}']
    rows = list(csv.DictReader(io.StringIO(kerf(*arguments, "--format=csv").stdout)))
    assert [row["name"] for row in rows] == ["tick", "'=cmd|*a*", "tick"]
    assert r"| \=cmd\|\*a\* |" in kerf(*arguments, "--format=markdown").stdout
    assert kerf(*arguments, "--limit=1").stdout.splitlines()[2].strip().startswith("more")
    kerf(*arguments, "-o", "saved.json")
    assert kerf("report", "saved.json").stdout == kerf(*arguments).stdout


def test_fields_of_one_name_are_told_apart(kerf, workdir):
    trace = Trace(workdir / "in", {"e": "u8 cpu_id; u8 prio;"}, context="u8 prio;")
    trace.add_packet([(1, "e", "BBB", 1, 2, 3)])

    assert list_events(kerf, "in")[0]["fields"] == {
        "packet.cpu_id": 0, "context.prio": 1, "cpu_id": 2, "prio": 3}


@pytest.mark.parametrize("shell", ["", "trap '' PIPE;"])
def test_head_ends_it_quietly(kerf, workdir, shell):
    make_ticks(workdir / "in", range(20000))

    result = kerf.run_program("sh", "-c", shell + '"$0" report --events in | head -n 3', kerf.path)
    assert (len(result.stdout.splitlines()), result.stderr) == (3, "")


@pytest.mark.parametrize("form", ["text", "json", "csv", "markdown"])
def test_memory_does_not_grow_with_the_events(kerf, workdir, form):
    def measure(count):
        trace = Trace(workdir / str(count), {"e": "u32 n;"})
        for start in range(0, count, 1000):
            trace.add_packet([(n, "e", "I", n) for n in range(start, start + 1000)])
        with kerf.start("report", "--events", trace.path, f"--format={form}",
                        env={"ASAN_OPTIONS": "quarantine_size_mb=0"}) as process:
            for _ in range(count - 5000):
                assert process.stdout.readline()
            with open(f"/proc/{process.pid}/status") as status:
                peak_kib = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])
            process.communicate()
        return peak_kib

    assert measure(150_000) < measure(10_000) + 2048


def test_damage_late_in_a_recording(kerf, workdir, build):
    kerf("record", "-q", "--trace=tick", "--", build("sample/caller.c"), "flood", 50000)
    stream = workdir / "run.kerf/ctf/stream-0"
    os.truncate(stream, stream.stat().st_size - 8)

    result = kerf("report", "--events", status=2)
    assert "stream-0 is damaged" in result.stderr and result.stdout.count("tick") > 1000
    kerf("report", "--events", "-o", "events.csv", status=2)
    assert not (workdir / "events.csv").exists()
    assert "some events were skipped" in kerf("report", "--events", "--salvage").stdout


def test_the_suggested_command_lists_the_same_events(kerf, workdir):
    (workdir / "my log").write_text("time,name\n1.5,e\n")
    text = kerf("report", "my log", "--time-unit=s", "--clock-offset=-1s").stdout
    words = shlex.split(re.search(r"^next: kerf (.*?)   ", text, re.MULTILINE)[1])

    assert kerf.json(*words)["tables"]["each_event"][0]["time_ns"] == 500_000_000


@pytest.mark.parametrize("options, phrase", [
    (["--name=a"], "add --events"), (["--events", "--function=a"], "use --name"),
    (["--events", "--table=calls"], "each_event")])
def test_bad_request(kerf, recording, options, phrase):
    assert phrase in kerf("report", recording, *options, status=2).stderr
