"""Transactions are paired, grouped and explained, with probes and with no change to the source."""

import json

import pytest

import harness
from harness import rows_by_name
from recordings import check_recording, record_unchanged, trace

INCLUDE = f"-I{harness.ROOT}/include"
STEPS = trace("parse", "look_up", "reply")


@pytest.fixture
def shapes(build):
    return build("probes/shapes.c", INCLUDE, "-O2", "-g")


@pytest.fixture
def planted(build):
    return build("probes/planted.c", INCLUDE, "-O2", "-g")


def record(kerf, options, *command):
    kerf("record", "-q", "--on-full=wait", *options, "--", *command)
    return accounted(check_recording(kerf))


def accounted(report):
    summary = report["summary"]
    assert summary["events_read"] == (summary["events_in_intact"] + summary["events_in_incomplete"]
                                      + summary["stray_events"])
    return report


def counts(report):
    return {(row["name"], row["category"]): (row["count"], row["incomplete"])
            for row in report["tables"]["transactions"]}


def routes(report):
    return {row["route"]: row["count"] for row in report["tables"]["routes"]}


def causes(report):
    """Less preemption, which a busy machine adds to any tail."""
    return [row["cause"] for row in report["tables"]["tail"] if row["cause"] != "preempted"]


@pytest.fixture(params=["perf_event", "rusage"])
def record_stalls(request):
    """Records with the stalls from either source."""
    kerf = request.getfixturevalue("perf_kerf" if request.param == "perf_event" else "timer_kerf")
    more = ["--rusage"] if request.param == "rusage" else []
    return lambda options, *command: record(kerf, [*options, *more], *command)


@pytest.mark.parametrize("options, segment", [(["--probes"], "parsed..found"),
                                              (["--txn=handle", *STEPS], "look_up")])
@pytest.mark.parametrize("planted_cause, cause", [("segment", None), ("sleep", "blocked"),
                                                  ("faults", "page-fault")])
def test_the_planted_cause_leads(record_stalls, planted, options, segment, planted_cause, cause):
    report = record_stalls(options, planted, planted_cause, 1000)
    tail = report["tables"]["tail"]

    assert causes(report)[0] == (cause or segment)
    assert sum(row["share_pct"] for row in tail) == pytest.approx(100, abs=0.5)
    assert [row["excess_ns"] for row in tail] == sorted((row["excess_ns"] for row in tail),
                                                        reverse=True)


def test_a_rival_on_the_same_cpu_leads(record_stalls, planted):
    report = record_stalls(["--probes"], planted, "rival", 6000)

    assert report["tables"]["tail"][0]["cause"] == "preempted"
    assert "preempted" in report["headline"]


def test_without_perf_event_a_stall_counts_as_its_segment(timer_kerf, planted):
    report = record(timer_kerf, ["--probes"], planted, "sleep", 1000)

    assert causes(report)[0] == "parsed..found"
    assert any("--rusage" in note for note in report["notes"])


@pytest.mark.parametrize("options", [["--probes"], ["--txn=handle"]])
def test_percentiles_agree_with_the_programs_own_clock(user_kerf, planted, options):
    report = record(user_kerf, options, planted, "sleep", 1000)
    p50, p999 = map(int, (user_kerf.cwd / "percentiles").read_text().split())
    row, = report["tables"]["transactions"]

    assert (row["p50_ns"], row["p999_ns"]) == pytest.approx((p50, p999), rel=0.05)
    assert sum(bin["count"] for bin in report["tables"]["latency"]) == row["count"] == 1000
    assert sum(segment["mean_ns"] for segment in report["tables"]["segments"]) == pytest.approx(
        row["mean_ns"])
    assert report["summary"]["probe_cost_ns"] > 0 and report["summary"]["clock_resolution_ns"] > 0


def test_the_slowest_have_timelines(perf_kerf, planted):
    record(perf_kerf, ["--txn=handle@arg1", *STEPS], planted, "sleep", 1000)
    report = perf_kerf.json("report", "--slowest=3", "--category=1")
    slowest = report["tables"]["slowest"]
    timeline = [row for row in report["tables"]["timelines"] if row["rank"] == 1]

    assert [row["rank"] for row in slowest] == [1, 2, 3]
    assert slowest[0]["duration_ns"] == report["tables"]["transactions"][0]["max_ns"]
    assert [row["point"] for row in timeline] == [
        "handle", "parse", "/parse", "look_up", "/look_up", "reply", "/reply", "/handle"]
    assert timeline[-1]["at_ns"] == slowest[0]["duration_ns"]
    assert timeline[4]["blocked_ns"] > 19e6
    assert "Their timelines" in perf_kerf("report", "--slowest=1").stdout
    assert "█" in perf_kerf("report").stdout


def test_suspended_on_one_thread_and_resumed_on_others(either_kerf, shapes):
    report = record(either_kerf, ["--probes"], shapes, "across_threads")

    assert counts(report) == {("request", None): (1000, 0)}
    assert routes(report) == {
        "request > request:suspend > request:resume > working > request": 1000}
    assert report["summary"]["events_in_intact"] == 5000


def test_a_scope_is_suspended_and_resumed_within_itself(user_kerf, shapes):
    report = record(user_kerf, ["--probes"], shapes, "fibers")

    assert counts(report) == {("request", None): (1000, 0)}
    assert routes(report) == {"request > request:suspend > request:resume": 1000}


def test_it_ends_before_the_call_that_began_it_returns(user_kerf, shapes):
    report = record(user_kerf, ["--txn=submit_and_wait@arg1..complete@arg2"], shapes, "overtaken")

    assert counts(report) == {("submit_and_wait", None): (10, 0)}
    assert (report["summary"]["events_in_intact"], report["summary"]["stray_events"]) == (40, 0)


def test_paired_by_key_across_threads(user_kerf, shapes):
    report = record(user_kerf, ["--txn=submit@arg1..complete@arg2", *trace("step")], shapes,
                    "across_threads")

    assert counts(report) == {("submit", None): (1000, 0)}
    assert routes(report) == {"submit > complete > step": 1000}
    assert not any("in no transaction" in note for note in report["notes"])

    report = record(user_kerf, ["--txn=submit@arg1..complete@arg2", "--probes=working"], shapes,
                    "across_threads")
    assert any("in no transaction" in note for note in report["notes"])


@pytest.mark.parametrize("option, expected", [
    ("submit..complete", {None: 1000}), ("submit@arg1..complete@arg2", {None: 1000}),
    ("submit@arg1..complete", {7: 1000}), ("submit..complete@arg2", {7: 1000})])
def test_from_one_function_to_another(user_kerf, shapes, option, expected):
    report = record(user_kerf, [f"--txn={option}", *trace("handle@arg1")], shapes, "one_at_a_time")

    assert counts(report) == {("submit", key): (count, 0) for key, count in expected.items()}
    assert routes(report) == {"submit > handle > complete": 1000}
    causes = {row["cause"] for row in user_kerf.json("report", "--tail=50")["tables"]["tail"]}
    assert causes and causes <= {"submit..complete", "submit", "handle", "complete", "preempted",
                                 "blocked", "page-fault"}


def test_nested_transactions_and_signed_categories(user_kerf, shapes):
    report = record(user_kerf, ["--txn=submit..complete", "--txn=handle@arg1", *trace("step")],
                    shapes, "one_at_a_time")

    assert counts(report) == {("submit", None): (1000, 0), ("handle", 1): (750, 0),
                              ("handle", -5): (250, 0)}
    assert routes(report) == {"submit > handle > complete > step": 1000, "handle > step": 1000}
    assert counts(user_kerf.json("report", "--category=-5", "--txn=h*")) == {
        ("handle", -5): (250, 0)}


def test_recursion_and_longjmp(user_kerf, shapes):
    report = record(user_kerf, ["--txn=handle", "--txn=recurse"], shapes, "cut_off")

    assert counts(report) == {("handle", None): (1, 1), ("recurse", None): (100, 0)}
    assert any("incomplete transactions (1)" in note for note in report["notes"])


def test_probes_as_sites(user_kerf, shapes):
    report = record(user_kerf, ["--txn=probe:parsed@arg1..probe:found", "--txn=probe:missed"],
                    shapes, "routes")

    assert counts(report) == {**{("parsed", value): (250, 0) for value in range(4)},
                              ("missed", None): (99, 1)}


def test_routes_and_what_selects_them(user_kerf, shapes):
    plain = "request > parsed > found > request"
    missed, rows = (f"request > parsed > {point} > found > request" for point in ["missed", "row*"])
    report = record(user_kerf, ["--probes"], shapes, "forks")

    def routes_with(*options):
        return routes(accounted(user_kerf.json("report", *options)))

    assert routes(report) == {plain: 3200, missed: 400, rows: 400}
    assert [(row["from"], row["to"], row["count"]) for row in report["tables"]["segments"]
            if row["route"] == rows] == [
        ("request", "parsed", 400), ("parsed", "row", 400), ("row", "row", 400),
        ("row", "found", 400), ("found", "request", 400)]
    assert routes_with("--conflate") == {plain: 4000}
    assert routes_with("--conflate=missed") == {"request > missed > request": 400, plain: 3200,
                                                rows: 400}
    assert routes_with("--conflate=parsed > found") == routes_with("--conflate=parsed, found")
    assert routes_with("--route=* > missed > *") == {missed: 400}
    assert routes_with("--category-by=parsed", "--category=1") == {plain: 800, rows: 200}
    assert routes_with("run.kerf", "run.kerf")[plain] == 6400
    assert sum(routes_with("--thread", report["tables"]["slowest"][0]["tid"]).values()) == 1000

    conflated = user_kerf.json("report", "--conflate")["tables"]
    assert sum(row["mean_ns"] for row in conflated["segments"]) == pytest.approx(
        conflated["transactions"][0]["mean_ns"])


def test_selection_by_duration_and_time(user_kerf, planted):
    slowest = record(user_kerf, ["--probes"], planted, "sleep", 1000)["tables"]["slowest"][0]

    def count(*options):
        return user_kerf.json("report", *options)["summary"]["transactions"]

    assert count("--slower-than=20ms") + count("--faster-than=19999999ns") == 1000
    assert count("--slower-than=20ms") >= 10
    start = f"{slowest['start_ns']}ns"
    assert 0 < count("--since", start) == 1000 - count("--until", start) < 1000
    assert rows_by_name(user_kerf.json("report", "--until", start), "probes")["found"][
        "hits"] == count("--until", start)
    assert "no transaction within" in user_kerf("report", "--slower-than=1h").stdout


def test_rare_routes_and_categories_past_the_limits(user_kerf, shapes):
    record(user_kerf, ["--probes"], shapes, "countless_routes")
    report = user_kerf.json("report", "--category-by=parsed")

    assert len(routes(report)) == 101 and routes(report)["(other)"] == 8192 - 100
    assert counts(report)["request", None] == (8192 - 1000, 0)
    assert any("too many categories" in note for note in report["notes"])


def test_a_transaction_of_very_many_steps(user_kerf, shapes):
    report = record(user_kerf, ["--probes", *trace("step")], shapes, "long_one")
    timeline = report["tables"]["timelines"]

    assert routes(report) == {"request > step* > done": 1}
    assert sum(row["max_ns"] for row in report["tables"]["segments"]) == timeline[-1]["at_ns"]
    assert len(timeline) <= 4096 and timeline[-1]["point"] == "done"


def test_overload_loses_whole_transactions_and_stretches_none(user_kerf, shapes):
    user_kerf("record", "-q", "--probes", "--buffer-size=64K", "--", shapes, "overload")
    report = accounted(check_recording(user_kerf))
    summary = report["summary"]

    assert summary["lost_events"] > 0
    assert summary["events_read"] + summary["lost_events"] == 3000000
    assert routes(report) == {"request > found > request": summary["transactions"]}
    assert summary["events_in_intact"] == 3 * summary["transactions"]


def test_a_transaction_that_never_happens(user_kerf, shapes):
    report = record(user_kerf, ["--txn=handle"], shapes)

    assert counts(report) == {("handle", None): (0, 0)}
    assert "no transaction was seen" in report["headline"]


def test_counters_by_function_segment_and_transaction(perf_kerf, shapes):
    report = record(perf_kerf, ["--probes", *trace("touch"), "--counters=page-faults,task-clock"],
                    shapes, "faults")
    faults = {(row["kind"], row["name"]): (row["count"], round(row["page_faults_mean"]))
              for row in report["tables"]["counters"]}

    assert faults["transaction", "request"] == (100, 10)
    assert faults["function", "touch"] == faults["segment", "touch > /touch"] == (200, 5)
    assert faults["segment", "parsed > touch"] == (100, 0)
    assert all(row["task_clock_total"] > 0 for row in report["tables"]["counters"])
    assert report["summary"]["reading_cost_ns"] > 0


@pytest.mark.parametrize("names, column, factor", [
    (["instructions", "cycles"], "ipc", 1),
    (["cache-misses", "cache-references"], "cache_miss_pct", 100),
    (["branch-misses", "branches"], "branch_miss_pct", 100)])
def test_derived_figures(perf_kerf, shapes, names, column, factor):
    """Software counters stand in, under other names."""
    record_unchanged(perf_kerf, [*trace("touch"), "--counters=page-faults,task-clock"], shapes,
                     "faults")
    path = perf_kerf.cwd / "run.kerf" / "manifest.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "counters": names}))
    row = rows_by_name(perf_kerf.json("report"), "counters")["touch"]
    above, below = (row[name.replace("-", "_") + "_total"] for name in names)

    assert row[column] == pytest.approx(factor * above / below)


def test_hardware_counters(perf_kerf, shapes):
    options = [*trace("touch"), "--counters=cycles,instructions"]
    if not rows_by_name(perf_kerf.json("doctor"), "checks")["pmu"]["available"]:
        result = perf_kerf("record", *options, "--", shapes, "next_descriptor", status=125)
        assert result.stdout == "" and 'cannot count "cycles"' in result.stderr
        pytest.skip("this machine has no PMU, and Kerf said so before the program started")
    row = rows_by_name(record_unchanged(perf_kerf, options, shapes, "faults"), "counters")["touch"]

    assert row["instructions_mean"] > 10 and row["ipc"] > 0


@pytest.mark.parametrize("mode", ["next_descriptor", "close_all", "across_threads", "forks"])
def test_counters_leave_descriptors_to_the_program(perf_kerf, shapes, mode):
    report = record_unchanged(perf_kerf, ["--probes", *trace("step"), "--counters=page-faults"],
                              shapes, mode, status=0)

    assert any("lack counters" in note for note in report["notes"]) == (mode == "close_all")


@pytest.mark.parametrize("options, message", [
    (["--txn=a.."], "one site on each side"), (["--txn=a..b..c"], "one site on each side"),
    (["--txn=a..b@argx"], "@arg needs a number"), (["--rusage"], "add --txn or --probes"),
    (["--counters=page-faults"], "add --trace"),
    (["--txn=step", "--counters=no-such"], 'cannot count "no-such"'),
    (["--txn=step", "--counters="], 'cannot count ""'),
    (["--txn=step", "--counters=a,b,c,d,e,f,g,h,i"], "more than 8")])
def test_mistakes_are_refused_before_the_program_starts(user_kerf, shapes, options, message):
    result = user_kerf("record", *options, "--", shapes, "next_descriptor", status=125)

    assert message in result.stderr and result.stdout == ""


def test_counters_without_perf_event(timer_kerf, shapes):
    result = timer_kerf("record", "--txn=step", "--counters=page-faults", "--", shapes, status=125)

    assert 'cannot count "page-faults"' in result.stderr and "fix:" in result.stderr


def test_two_arguments_of_one_function(user_kerf, shapes):
    result = user_kerf("record", "--txn=complete@arg2", "--trace=complete@arg1", "--", shapes)

    assert "only one argument of a function can be kept" in result.stderr


@pytest.mark.parametrize("options, message", [
    (["--tail=100"], "not a percentile"), (["--tail=x"], "not a percentile"),
    (["--category=big"], "not a whole number"), (["--category-by=nothing"], "no probe or traced"),
    (["--slower-than=2", "--faster-than=1"], "no duration is within"),
    (["--conflate=nope"], "no route passes"),
    (["--slowest=1", "--events"], "does not report on transactions")])
def test_mistakes_in_a_report(user_kerf, shapes, options, message):
    user_kerf("record", "-q", "--probes", "--", shapes, "routes")

    assert message in user_kerf("report", *options, status=2).stderr


def test_selecting_transactions_where_there_are_none(user_kerf, shapes):
    user_kerf("record", "-q", "--trace=step", "--", shapes, "cut_off")

    assert "no transactions to select" in user_kerf("report", "--slowest=1", status=2).stderr
