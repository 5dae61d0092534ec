"""--max-size drops the oldest events, and a recording can be read all the while."""

import collections
import json
import shutil

import pytest

from harness import rows_by_name
from long_runs import (build_endless, finish, get_row, has_note, kill, list_events, measure,
                       read_manifest, record, recording, wait_until)
from recordings import check_recording

LEAST = 256 * 1024
LIMIT = f"--max-size={LEAST}"


@pytest.fixture
def endless(build):
    return build_endless(build)


def numbers_by_thread(kerf):
    numbers = collections.defaultdict(list)
    for event in list_events(kerf, "--name=numbered"):
        numbers[event["tid"]].append(event["value"])
    return numbers


def assert_no_holes(numbers):
    for values in numbers.values():
        assert values == list(range(values[0], values[-1] + 1))


@pytest.mark.parametrize("threads, each", [(1, 300000), (300, 1000)])
def test_the_newest_events_are_kept_and_the_rest_counted(timer_kerf, endless, threads, each):
    with recording(timer_kerf, ["--probes", LIMIT], endless, "flood", each, threads) as process:
        while process.poll() is None:
            assert measure(timer_kerf)[0] <= LEAST
    report = check_recording(timer_kerf)
    summary = report["summary"]
    assert summary["events"] + summary["lost_events"] == 3 * each * threads
    assert summary["aged_events"] == summary["lost_events"] > 0
    assert 0 < summary["aged_until_ns"] < summary["wall_ns"]
    assert has_note(report, f"the oldest {summary['aged_events']:,} events")
    assert not has_note(report, "--buffer-size")
    assert LEAST / 2 < measure(timer_kerf)[0] <= LEAST
    numbers = numbers_by_thread(timer_kerf)
    assert_no_holes(numbers)
    assert {values[-1] for values in numbers.values()} == {each - 1}


def test_dropped_and_aged_events_are_told_apart(timer_kerf, endless):
    report, served, _ = record(timer_kerf, ["--probes", LIMIT, "--on-full=drop",
                                            "--buffer-size=256K"], endless, "flood", 3000000, 2)
    summary = report["summary"]
    assert summary["events"] + summary["lost_events"] == 3 * served
    assert has_note(report, f"{summary['lost_events'] - summary['aged_events']:,} of "
                            f"{3 * served:,} events were dropped")


def test_a_run_that_fits_loses_nothing(user_kerf, endless):
    report, served, _ = record(user_kerf, ["--probes", "--max-size=4M"], endless, "flood", 1000)
    assert (report["summary"]["lost_events"], get_row(report, "request")["count"]) == (0, served)
    assert not has_note(report, "--max-size")


def test_what_began_before_the_cut_has_no_time(either_kerf, endless):
    report, _, longest = record(either_kerf, ["--probes", "--trace=relay", "--trace=look_up",
                                              "--max-size=1M"], endless, "relay", 30000)
    request = get_row(report, "request")
    assert report["summary"]["aged_events"]
    assert request["count"] > 100 and request["max_ns"] <= longest * 1.001
    assert rows_by_name(report, "calls")["relay"]["calls"] == 0


@pytest.mark.parametrize("changes", [lambda middle: {"aged_until": middle},
                                     lambda middle: {"finished": False, "whole_until": middle}])
def test_keys_are_not_trusted_where_a_thread_may_lack_events(user_kerf, endless, changes):
    record(user_kerf, ["--probes"], endless, "relay", 400)
    manifest = read_manifest(user_kerf)
    ns = int(list_events(user_kerf, "--name=request:begin")[200]["elapsed_ns"])
    middle = manifest["start_time"] + ns * manifest["clock_hz"] // 10**9
    (user_kerf.cwd / "run.kerf/manifest.json").write_text(json.dumps(manifest | changes(middle)))
    request = get_row(user_kerf.json("report"), "request")
    assert (request["count"], request["incomplete"]) == (200, 200)


def test_stacks_give_way_and_samples_go_on(perf_kerf, endless):
    report, _, _ = record(perf_kerf, ["--sample=4000", LIMIT], endless, "stacks", 500)
    assert measure(perf_kerf)[0] <= LEAST
    assert has_note(report, "no room for more stacks")
    functions = rows_by_name(report, "functions")
    assert functions["(cut)"]["total_pct"] > 20
    assert functions["descend"]["self_pct"] > 50


def test_thread_names_give_way(user_kerf, endless):
    report, _, _ = record(user_kerf, ["--probes", LIMIT], endless, "churn", 1500)
    assert measure(user_kerf)[0] <= LEAST
    assert has_note(report, "no room for more threads")
    assert get_row(report, "request")["count"] > 0


def test_an_import_keeps_the_account(user_kerf, endless):
    before, _, _ = record(user_kerf, ["--probes", LIMIT], endless, "flood", 100000)
    user_kerf("import", "run.kerf", "-o", "copy.kerf")
    after = check_recording(user_kerf, "copy.kerf")
    for key in ("events", "lost_events", "aged_events", "transactions"):
        assert after["summary"][key] == before["summary"][key] > 0


def test_it_opens_after_sigkill(timer_kerf, endless):
    for _ in range(3):
        with recording(timer_kerf, ["--probes", LIMIT], endless, "flood", 0) as process:
            wait_until(lambda: read_manifest(timer_kerf)["aged_events"])
            kill(process)
        summary = check_recording(timer_kerf)["summary"]
        assert measure(timer_kerf)[0] <= LEAST
        [values] = numbers_by_thread(timer_kerf).values()
        assert 0 <= summary["events"] + summary["lost_events"] - 3 * values[-1] - 2 <= 2
        shutil.rmtree(timer_kerf.cwd / "run.kerf")


@pytest.mark.parametrize("options", [[LIMIT], ["--max-size=2M"]])
def test_reports_are_right_while_files_age_out(timer_kerf, endless, options):
    with recording(timer_kerf, ["--probes", *options], endless, "flood", 0, 3) as process:
        wait_until(lambda: read_manifest(timer_kerf)["aged_events"])
        seen = 0
        for _ in range(25):
            report = timer_kerf.json("report")
            summary, request = report["summary"], get_row(report, "request")
            assert summary["events"] == summary["events_read"] > 0
            assert summary["events"] - 3 * 4 <= 3 * request["count"] <= summary["events"]
            assert summary["events"] + summary["lost_events"] >= seen
            seen = summary["events"] + summary["lost_events"]
        assert_no_holes(numbers_by_thread(timer_kerf))
        served, _ = finish(timer_kerf, process)
    summary = check_recording(timer_kerf)["summary"]
    assert seen <= summary["events"] + summary["lost_events"] == 3 * served


def test_reports_are_right_while_files_only_grow(user_kerf, endless):
    with recording(user_kerf, ["--probes"], endless, "relay", 0) as process:
        wait_until(lambda: user_kerf.json("report")["summary"].get("transactions"))
        seen = [get_row(user_kerf.json("report"), "request") for _ in range(15)]
        served, longest = finish(user_kerf, process)
    counts = [row["count"] for row in seen]
    assert counts == sorted(counts) and counts[-1] <= served
    assert max(row["max_ns"] for row in seen) <= longest * 1.001


@pytest.mark.parametrize("size", ["0", LEAST - 1])
def test_a_tiny_size_is_refused(kerf, size):
    errors = kerf("record", f"--max-size={size}", "--", "true", status=125).stderr
    assert "--max-size leaves no room for events" in errors and "256 KiB or more" in errors


def test_a_manifest_that_cannot_fit_is_refused(kerf):
    errors = kerf("record", LIMIT, "--", "true", "x" * 120000, status=125).stderr
    assert "no room for events within --max-size" in errors and "raise --max-size" in errors
    assert not (kerf.cwd / "run.kerf").exists()
