"""--keep-slower-than has statistics of every transaction, and events of the slow ones."""

import collections
import hashlib
import random

import pytest

import harness
from harness import rows_by_name
from long_runs import (LOSSLESS, build_endless, finish, get_row, has_note, kill, list_events,
                       measure, read_manifest, record, recording, wait_until)
from recordings import check_recording, trace

THRESHOLD_NS = 4000000
KEEP = f"--keep-slower-than={THRESHOLD_NS}ns"
STATISTICS = ["transactions", "latency", "tail", "routes", "segments", "probes"]
COUNTS = ["transactions", "incomplete_transactions", "events_read", "events_in_intact",
          "events_in_incomplete", "stray_events"]


@pytest.fixture
def endless(build):
    return build_endless(build)


@pytest.fixture
def shapes(build):
    return build("probes/shapes.c", f"-I{harness.ROOT}/include", "-O2", "-g")


def as_set(report, table, columns=None):
    return collections.Counter(
        tuple(round(value, 3) if isinstance(value, float) else value
              for key, value in row.items() if not columns or key in columns)
        for row in report["tables"][table])


def count_hits(report, name):
    return sum(row["hits"] for row in report["tables"]["probes"] if row["name"] == name)


def list_slow(kerf):
    """The report with all kept transactions, once they are seen to be the digest's slowest."""
    report = kerf.json("report", "--slowest=10000")
    slowest = report["tables"]["slowest"]
    assert len(slowest) == report["summary"]["slow_transactions"]
    assert all(row["duration_ns"] > THRESHOLD_NS for row in slowest)
    assert slowest[0]["duration_ns"] == max(row["max_ns"] or 0
                                            for row in report["tables"]["transactions"])
    return report


@pytest.mark.parametrize("options, mode", [
    (["--probes", *trace("look_up")], "mixed"), (["--probes", *trace("look_up")], "relay"),
    (["--txn=handle@arg1", "--probes"], "mixed")])
def test_the_digest_agrees_with_the_events(either_kerf, endless, options, mode):
    """With all transactions kept, the same run can be read both ways."""
    record(either_kerf, [*options, "--keep-slower-than=1ns"], endless, mode, 3000,
           2 if mode == "mixed" else 1)
    summed = either_kerf.json("report", "--tail=99.5")
    rebuilt = either_kerf.json("report", "--tail=99.5", "--slower-than=1ns")
    assert has_note(rebuilt, "needs events") and not has_note(summed, "needs events")
    if read_manifest(either_kerf)["stalls"]:
        # What a page fault takes from the other causes is known better at the end.
        for report in (summed, rebuilt):
            report["tables"]["tail"] = [{**row, "share_pct": 0} for row in report["tables"]["tail"]
                                        if row["cause"] == "blocked"]
    assert summed["tables"]["tail"]
    for table in STATISTICS:
        assert as_set(summed, table) == as_set(rebuilt, table), table


@pytest.mark.parametrize("options, modes", [
    (["--probes"], ["across_threads", "routes", "forks"]),
    (["--txn=submit@arg1..complete@arg2", "--txn=handle@arg1", *trace("step")],
     ["one_at_a_time", "cut_off"]),
    (["--txn=recurse", "--probes", *trace("step")], ["cut_off", "long_one"])])
def test_counts_are_those_of_a_full_recording(user_kerf, shapes, options, modes):
    [full] = record(user_kerf, options, shapes, *modes)
    [sieved] = record(user_kerf, [*options, "--keep-slower-than=1h"], shapes, *modes)
    keys = {"name", "txn", "category", "route", "from", "to", "line", "count", "incomplete", "hits"}
    for table in ("transactions", "routes", "segments", "probes"):
        assert as_set(sieved, table, keys) == as_set(full, table, keys), table
    assert [sieved["summary"][key] for key in COUNTS] == [full["summary"][key] for key in COUNTS]
    assert sieved["summary"]["events"] == sieved["summary"]["lost_events"] == 0


def test_only_the_slow_have_events(timer_kerf, endless):
    _, served, _ = record(timer_kerf, ["--probes", *trace("look_up"), KEEP], endless, "mixed",
                          20000, 2)
    report = list_slow(timer_kerf)
    summary, slow = report["summary"], report["summary"]["slow_transactions"]
    assert get_row(report, "request")["count"] == served
    assert summary["events"] - slow + summary["left_out_events"] == served * 5.5
    assert summary["lost_events"] == 0
    numbers = [event["value"] for event in list_events(timer_kerf, "--name=numbered")]
    assert len(numbers) == slow
    assert collections.Counter(2 * list(range(500, 20000, 1000))) <= collections.Counter(numbers)
    assert rows_by_name(report, "calls")["look_up"]["calls"] == slow
    assert has_note(report, f"calls and timelines are only those of the {slow} slower than 4.00 ms")


@pytest.mark.parametrize("options, route", [
    (["--probes"], "request > request:suspend > request:resume > look_up > request"),
    (["--txn=submit@arg1..complete@arg1"], "submit > complete")])
def test_hand_overs_are_kept_whole(perf_kerf, endless, options, route):
    _, served, longest = record(perf_kerf, [*options, *trace("look_up"), KEEP], endless, "relay",
                                5000)
    report = list_slow(perf_kerf)
    assert report["summary"]["transactions"] == served
    assert {row["route"] for row in report["tables"]["slowest"]} == {route}
    assert 5 <= report["summary"]["slow_transactions"] < served / 5
    assert report["tables"]["slowest"][0]["duration_ns"] <= longest * 1.001
    assert len({step["tid"] for step in report["tables"]["timelines"] if step["rank"] == 1}) == 2


@pytest.mark.parametrize("fixture, options", [("perf_kerf", []), ("timer_kerf", ["--rusage"])])
def test_the_slow_keep_their_stalls(request, endless, fixture, options):
    kerf = request.getfixturevalue(fixture)
    record(kerf, ["--probes", *trace("look_up"), KEEP, *options], endless, "mixed", 5000)
    report = list_slow(kerf)
    assert "blocked" in [row["cause"] for row in report["tables"]["tail"]]
    sleeps = [step for step in report["tables"]["timelines"]
              if step["point"] == "/look_up" and step["blocked_ns"] > 1000000]
    assert len(sleeps) == 5


def test_the_fast_are_left_out_while_a_slow_one_is_suspended(user_kerf, endless):
    _, served, _ = record(user_kerf, ["--probes", KEEP], endless, "event_loop", 10)
    report = list_slow(user_kerf)
    slow = collections.Counter(row["txn"] for row in report["tables"]["slowest"])
    assert (slow["waiting"], get_row(report, "request")["count"]) == (10, served)
    assert len(list_events(user_kerf, "--name=numbered")) == slow["request"]


def test_the_time_between_kept_ones_is_no_transaction(user_kerf, endless):
    report, served, _ = record(user_kerf, ["--txn=probe:numbered", KEEP], endless, "mixed", 5000)
    assert report["summary"]["transactions"] == served - 1
    kept = user_kerf.json("report", "--thread=*")["summary"]
    assert kept["transactions"] == list_slow(user_kerf)["summary"]["slow_transactions"] >= 5
    assert kept["incomplete_transactions"] == 0


def test_calls_that_outlast_a_transaction_keep_their_times(user_kerf, endless):
    record(user_kerf, ["--probes", *trace("outer", "inner"), KEEP], endless, "straddle", 3)
    calls = rows_by_name(list_slow(user_kerf), "calls")
    for name, least_ns in [("outer", 42000000), ("inner", 6000000)]:
        assert (calls[name]["calls"], calls[name]["unfinished"]) == (3, 0)
        assert calls[name]["p50_ns"] >= least_ns * 0.99


def test_the_size_does_not_grow_with_fast_transactions(either_kerf, endless):
    report, served, _ = record(either_kerf, ["--probes", "--sample", "--keep-slower-than=1h"],
                               endless, "flood", 3000000)
    assert get_row(report, "request")["count"] == served
    assert report["summary"]["samples"] > 0
    assert report["summary"]["left_out_events"] >= 3 * served
    assert measure(either_kerf)[0] < 200000


def test_a_long_wait_for_a_verdict_takes_bounded_memory(timer_kerf, endless):
    """Past the bound, the one open transaction is kept in case it turns out slow."""
    timer_kerf("record", "-q", *LOSSLESS, "--txn=flood", "--probes", "--keep-slower-than=1h", "--",
               endless, "flood", 1500000)
    report = timer_kerf.json("report")
    assert get_row(report, "request")["count"] == 1500000
    assert report["summary"]["events"] > 0 == report["summary"]["slow_transactions"]
    assert report["tables"]["slowest"] == []


def test_gaps_are_lost_and_the_rest_left_out(timer_kerf, endless):
    report, served, _ = record(timer_kerf, ["--probes", "--keep-slower-than=1h", "--on-full=drop",
                                            "--buffer-size=256K"], endless, "flood", 3000000, 2)
    summary = report["summary"]
    assert summary["lost_events"] > 0
    assert summary["events"] + summary["left_out_events"] + summary["lost_events"] == 3 * served
    assert summary["events_read"] + summary["lost_events"] == 3 * served


def test_statistics_outlive_the_events_that_age_out(user_kerf, endless):
    report, served, longest = record(user_kerf, ["--probes", "--keep-slower-than=1ns",
                                                 "--max-size=256K"], endless, "relay", 10000)
    assert measure(user_kerf)[0] <= 256 * 1024
    assert get_row(report, "request")["count"] == served
    assert report["summary"]["aged_events"] > 0
    kept = get_row(user_kerf.json("report", "--thread=*"), "request")
    assert 0 < kept["count"] < served and kept["max_ns"] <= longest * 1.001


def test_statistics_that_outgrow_the_size_stop_the_recording(user_kerf, shapes):
    errors = user_kerf("record", "--probes", KEEP, "--max-size=256K", "--", shapes,
                       "countless_routes", status=125).stderr
    assert "no room for events within --max-size" in errors and "raise --max-size" in errors
    assert measure(user_kerf)[0] <= 256 * 1024
    assert has_note(check_recording(user_kerf), "recording stopped early")


def test_recordings_pool_with_each_other_and_with_full_ones(user_kerf, endless):
    for name, options in [("a", [KEEP, *trace("look_up")]), ("b", [KEEP]), ("c", [])]:
        user_kerf("record", "-q", "--probes", *options, "-o", name, "--", endless, "mixed", 2000)
    report = user_kerf.json("report", "a", "b", "c", "--txn=req*")
    assert as_set(report, "transactions", {"name", "count"}) == {("request", 6000): 1}
    assert as_set(report, "routes", {"route", "count"}).keys() == {
        ("request > numbered > request", 2000), ("request > numbered > odd > request", 2000),
        ("request > numbered > look_up > request", 1000),
        ("request > numbered > look_up > odd > request", 1000)}
    assert report["summary"]["transactions"] == count_hits(report, "numbered") == 6000
    errors = user_kerf("import", "a", "-o", "copy", status=2).stderr
    assert "cannot import a" in errors and "--keep-slower-than" in errors


@pytest.mark.parametrize("options", [[KEEP], ["--keep-slower-than=1ns", "--max-size=256K"]])
def test_it_opens_in_progress_and_after_sigkill(user_kerf, endless, options):
    with recording(user_kerf, ["--probes", *options], endless, "relay", 0) as process:
        seen = [user_kerf.json("report")["summary"].get("transactions", 0) for _ in range(20)]
        wait_until(lambda: read_manifest(user_kerf)["slow_transactions"])
        kill(process)
    report = check_recording(user_kerf)
    summary, request = report["summary"], get_row(report, "request")
    assert seen == sorted(seen) and summary["transactions"] >= max(seen[-1], 1)
    assert summary["events_in_intact"] == 4 * request["count"] and request["incomplete"] == 0
    assert all(row["duration_ns"] <= request["max_ns"] for row in report["tables"]["slowest"])


def test_a_transaction_that_goes_on_is_kept_once_it_is_slow(timer_kerf, endless):
    with recording(timer_kerf, ["--txn=relay", KEEP], endless, "relay", 0) as process:
        wait_until(lambda: list_events(timer_kerf, "--name=enter"))
        finish(timer_kerf, process)
    assert list_slow(timer_kerf)["summary"]["slow_transactions"] == 1


def test_a_program_without_transactions_gets_a_note(user_kerf, endless):
    report, served, _ = record(user_kerf, ["--probes=numbered", KEEP], endless, "flood", 1000)
    assert has_note(report, "the program has no transaction")
    assert count_hits(report, "numbered") == served


@pytest.mark.parametrize("options, message", [
    ([KEEP], "add --txn or --probes"), ([KEEP, "--trace=main"], "add --txn or --probes"),
    (["--probes", "--keep-slower-than=0"], "--keep-slower-than is 0"),
    (["--probes", KEEP, "--counters=page-faults"], "--counters needs the events")])
def test_wrong_options_are_refused(kerf, options, message):
    assert message in kerf("record", *options, "--", "true", status=125).stderr


def test_a_damaged_digest_is_refused_or_salvaged(kerf, endless):
    record(kerf, ["--txn=handle@arg1", "--probes", KEEP], endless, "mixed", 1000)
    path = kerf.cwd / "run.kerf/digest.bin"
    sound = path.read_bytes()

    def seal(body):
        return body + hashlib.sha1(body).digest()

    for damaged, cause in [(b"", "does not start as a digest"), (sound[:-1], "fails its checksum"),
                           (sound[:12] + b"\2" + sound[13:], "version 2, and this Kerf reads"),
                           (seal(sound[:13] + b"x" + sound[14:-20]), "another recording's uuid"),
                           (seal(sound[:-21]), "make no sense")]:
        path.write_bytes(damaged)
        assert cause in kerf("report", status=2).stderr
    chance = random.Random(1)
    for _ in range(60):
        body = bytearray(sound[:-20])
        body[chance.randrange(50, len(body))] = chance.choice([0, 1, 127, 255])
        path.write_bytes(seal(body))
        result = kerf("report", "--format=json", status=harness.ANY_STATUS)
        assert result.returncode == 0 or "make no sense" in result.stderr, result.stderr
    path.unlink()
    assert "it is missing" in kerf("report", status=2).stderr
    salvaged = kerf.json("report", "--salvage")
    assert has_note(salvaged, "the digest is damaged")
    assert salvaged["summary"]["transactions"] == salvaged["summary"]["slow_transactions"] >= 2


@pytest.mark.parametrize("threshold, is_kept", [("1ns", True), ("1h", False)])
def test_a_late_exit_goes_with_its_entry(kerf, build, threshold, is_kept):
    def count(*options):
        kerf("record", "-q", "--txn=main", *trace("t_*"), *options, "--", build("trace/jumps.c"),
             "switch_stacks")
        return len(list_events(kerf, "--name=late_exit"))

    late_exits = count()
    assert late_exits and count(f"--keep-slower-than={threshold}") == late_exits * is_kept
