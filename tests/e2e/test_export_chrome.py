"""Timelines in the Trace Event Format: DevTools' engine reads them, and they match the report."""

import collections
import shutil

import pytest

import harness
from exports import (REQUESTS, add_up, build_everything, read_with, record_everything,
                     record_nasty_name)
from harness import rows_by_name
from traces import Trace

WORKER = 'w"</script>\x1b\ufffd'


@pytest.fixture(scope="module")
def run(cache, tmp_path_factory):
    kerf = harness.Kerf(harness.KERF, tmp_path_factory.mktemp("export"))
    return record_everything(kerf, build_everything(cache))


def export(kerf, path, *options):
    """The events, by category."""
    kerf("export", path, "--to=chrome", "-o", "trace.json", *options)
    events = collections.defaultdict(list)
    for event in harness.parse_json((kerf.cwd / "trace.json").read_text())["traceEvents"]:
        events[event["cat"]].append(event)
    return events


def ns(microseconds):
    return round(microseconds * 1000)


def count_names(events):
    return collections.Counter(event["name"] for event in events)


def measure_spans(events):
    ends = {event["id"]: event["ts"] for event in events if event["ph"] == "e"}
    assert 2 * len(ends) == len(events)
    return [ns(ends[event["id"]]) - ns(event["ts"]) for event in events if event["ph"] == "b"]


def test_devtools_finds_threads_calls_and_flows(kerf, run):
    export(kerf, run)
    read = read_with("chrome", kerf.cwd / "trace.json")
    threads = {thread["name"]: thread for thread in read["threads"]}
    main, worker = threads["everything"], threads[WORKER]

    assert (main["process"], main["calls"]) == ("everything", [["t_burn"], ["t_quit"]])
    assert worker["calls"] == [["t_handle"], *[["t_handle", "t_leaf"]] * 2] * REQUESTS
    assert read["flows"] == [[main["tid"], worker["tid"]]] * REQUESTS


def test_totals_are_the_reports(kerf, run):
    events, report = export(kerf, run), kerf.json("report", run)
    tables, calls = report["tables"], events["call"]
    durations = measure_spans(events["transaction"])
    request = rows_by_name(report, "transactions")["request"]

    assert add_up((call["name"], ns(call["dur"])) for call in calls) == add_up(
        (row["name"], row["total_ns"]) for row in tables["calls"])
    assert count_names(calls) == add_up((row["name"], row["calls"]) for row in tables["calls"])
    assert len(events["probe"]) == sum(row["hits"] for row in tables["probes"])
    assert (len(durations), max(durations)) == (REQUESTS, request["max_ns"])
    assert len(measure_spans(events["incomplete"])) == request["incomplete"] == 1
    assert add_up((one["name"], one["args"]["weight"]) for one in events["sample"]) == add_up(
        (row["name"], row["samples"]) for row in tables["functions"])
    assert sorted(one["args"]["live_bytes"] for one in events["heap"]) == sorted(
        row["live_bytes"] for row in tables["heap_over_time"])


def test_arguments_and_values_are_there(kerf, run):
    events = export(kerf, run)

    def arguments(category, name):
        return [event["args"] for event in events[category] if event["name"] == name]

    assert arguments("call", "t_leaf") == [{"argument": 100}, {"argument": 10}] * REQUESTS
    assert arguments("call", "t_quit") == [{"unfinished": True}]
    assert arguments("probe", "handling") == [{"value": i} for i in range(REQUESTS)]


def test_a_time_range_keeps_what_begins_in_it(kerf, run):
    whole = export(kerf, run)
    starts = sorted(ns(call["ts"]) for call in whole["call"])
    since, until = starts[10], starts[-10]
    part = export(kerf, run, f"--since={since}ns", f"--until={until}ns")

    for category in "call", "probe":
        assert part[category] == [one for one in whole[category] if since <= ns(one["ts"]) < until]


def test_a_minimum_duration_keeps_the_slow_with_their_probes(kerf, run):
    whole = export(kerf, run)
    least = sorted(measure_spans(whole["transaction"]))[-3]
    slow = export(kerf, run, f"--min-duration={least}ns")
    expected = [duration for duration in measure_spans(whole["transaction"]) if duration >= least]

    assert slow["call"] == [call for call in whole["call"] if ns(call["dur"]) >= least]
    assert measure_spans(slow["transaction"]) == expected
    assert count_names(slow["probe"])["handling"] == len(expected)
    assert not slow["sample"]


def test_transactions_kept_for_being_slow_keep_their_flows(kerf, cache):
    kerf("record", "-q", "--probes", "--on-full=wait", "--keep-slower-than=1ns", "--",
         build_everything(cache))
    events = export(kerf, "run.kerf")

    assert len(measure_spans(events["transaction"])) == REQUESTS
    assert sum(event["ph"] == "f" for event in events["flow"]) == REQUESTS


def test_names_stay_text(user_kerf, cache):
    events = export(user_kerf, record_nasty_name(user_kerf, cache))

    assert count_names(events["call"])['t_</script>"a;b\\\n\x1b[2J\ufffd 7'] == 2 * REQUESTS
    assert b"\x1b" not in (user_kerf.cwd / "trace.json").read_bytes()


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_logs_streams_become_threads(kerf, workdir, is_imported):
    (workdir / "log.csv").write_text("time,name,stream,bytes\n1000,open,a,\n2500,read,b,4096\n")
    if is_imported:
        kerf("import", "log.csv")
    events = export(kerf, "run.kerf" if is_imported else "log.csv")["imported"]
    threads = {one["tid"]: one["name"]
               for one in read_with("chrome", workdir / "trace.json")["threads"]}

    assert [(one["name"], threads[one["tid"]], one["ts"], one["args"]) for one in events] == [
        ("open", "a", 0, {}), ("read", "b", 1.5, {"bytes": 4096})]


def test_damage_fails_unless_salvaged(kerf, workdir, run):
    stream = max((shutil.copytree(run, workdir / "bad.kerf") / "ctf").glob("stream-*"),
                 key=lambda path: path.stat().st_size)
    stream.write_bytes(stream.read_bytes()[:-8] + b"damaged!")

    assert stream.name in kerf("export", "bad.kerf", "--to=chrome", "-o", "out", status=2).stderr
    assert not (workdir / "out").exists()
    assert len(export(kerf, "bad.kerf", "--salvage")["call"]) == kerf.json(
        "report", "bad.kerf", "--salvage")["summary"]["calls"]


def test_lttngs_calls_follow_their_thread_from_cpu_to_cpu(kerf, workdir):
    entry, leaving = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"
    trace = Trace(workdir / "in", {entry: "address addr;", leaving: "address addr;"},
                  context="i32 vpid; i32 vtid;")
    trace.add_packet([(10, entry, "iiQ", 1, 2, 0x10), (20, entry, "iiQ", 1, 2, 0x20),
                      (25, entry, "iiQ", 1, 3, 0x10), (45, leaving, "iiQ", 1, 3, 0x10)])
    trace.add_packet([(50, leaving, "iiQ", 1, 2, 0x20), (110, leaving, "iiQ", 1, 2, 0x10)],
                     stream=1)
    kerf("import", "in")

    for path in "in", "run.kerf":
        assert [(call["name"], call["tid"], ns(call["ts"]), ns(call["dur"]))
                for call in export(kerf, path)["call"]] == [
            ("0x10", 3, 15, 20), ("0x20", 2, 10, 30), ("0x10", 2, 0, 100)]
        assert kerf("export", path, "--to=folded", "-o", "-").stdout == "0x10 90\n0x10;0x20 30\n"
