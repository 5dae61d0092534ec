"""Sampling does not disturb the program, and says when it fell short itself."""

import os
import signal
import subprocess

import pytest

import harness
from harness import rows_by_name
from recordings import check_recording, record_unchanged


@pytest.fixture
def habits(build):
    return build("sample/habits.c")


def sampled_ms(report, name):
    summary = report["summary"]
    total_pct = rows_by_name(report, "functions")[name]["total_pct"]
    return total_pct / 100 * summary["samples"] * summary["sample_period_ns"] / 1e6


@pytest.mark.parametrize("habit, work_ms", [
    ("small_signal_stack", 200), ("on_small_signal_stack", 200), ("block_signals", 200),
    ("reset_signals", 200), ("own_sigprof", 300), ("cancel", 200), ("sleeps", 200),
    ("exec_chain", 200), ("close_descriptors", 200), ("short_threads", 300)])
def test_habit(either_kerf, habits, habit, work_ms):
    report = record_unchanged(either_kerf, [], habits, habit, status=0)

    assert sampled_ms(report, "work") > work_ms / 3


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4",
                                     "libunwind.so.8"])
def test_own_allocator_or_unwinder(either_kerf, build, library):
    program = build("sample/habits.c", "-O2", "-g", "-Wl,--no-as-needed", f"-l:{library}")
    report = record_unchanged(either_kerf, [], program, "allocate", status=0)

    assert sampled_ms(report, "work") > 100
    assert "(cut)" not in rows_by_name(report, "functions")


@pytest.mark.parametrize("limit", ["--memlock=0", "--memlock=65536", "--nofile=32"])
def test_low_limits(either_kerf, habits, limit):
    report = record_unchanged(either_kerf.under("prlimit", limit), [], habits, "block_signals",
                              status=0)

    assert sampled_ms(report, "work") > 50


def test_threads_without_a_timer_are_counted(timer_kerf, habits):
    report = record_unchanged(timer_kerf.under("prlimit", "--sigpending=0"), [], habits,
                              "block_signals", status=0)

    assert any("2 threads were not sampled" in note for note in report["notes"])


def test_program_that_only_sleeps(either_kerf):
    report = record_unchanged(either_kerf, [], "sleep", "0.1", status=0)

    assert any("too few" in note for note in report["notes"])


def test_stopped_collector_reports_that_the_rate_fell(either_kerf, build):
    process = either_kerf.start("record", "-q", "--buffer-size=64K", "--", build("sample/shapes.c"),
                                "stepped", 300, 100, 1000, stdin=subprocess.PIPE)
    try:
        process.stdout.readline()
        os.kill(process.pid, signal.SIGSTOP)
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "burnt\n"
        os.kill(process.pid, signal.SIGCONT)
        assert process.communicate("\n", 60)[0] == "done\n"
    finally:
        harness.stop(process)
    report = check_recording(either_kerf)
    summary = report["summary"]
    due_ns = (summary["samples"] + summary["lost_samples"]) * summary["sample_period_ns"]

    assert any("rate fell" in note for note in report["notes"])
    assert due_ns == pytest.approx(1100e6, rel=0.25)
    assert rows_by_name(report, "functions").get("(kernel)", {"samples": 0})["samples"] < 200


def test_very_high_rate_loses_no_time_silently(perf_kerf, build):
    perf_kerf("record", "-q", "--sample=50000", "--", build("sample/shapes.c"), "deep", 900, 16,
              300)
    report = check_recording(perf_kerf)
    summary = report["summary"]

    if summary["lost_samples"] or summary["skipped_samples"]:
        assert any("rate fell" in note for note in report["notes"])
    due_ns = (summary["samples"] + summary["lost_samples"]) * summary["sample_period_ns"]
    names = [row["name"] for row in report["tables"]["functions"]]
    assert due_ns == pytest.approx(summary["cpu_ns"], rel=0.25)
    if names[0] == "(kernel)":
        assert any("can outlast a period" in note for note in report["notes"])
    assert next(name for name in names if name != "(kernel)") == "heavy"


@pytest.mark.parametrize("hz, is_warned", [(999, False), (20000, True)])
def test_kernel_time_is_doubted_only_at_a_very_high_rate(perf_kerf, hz, is_warned):
    perf_kerf("record", "-q", f"--sample={hz}", "--", "dd", "if=/dev/zero", "of=/dev/null",
              "bs=1M", "count=5000")
    notes = perf_kerf.json("report")["notes"]

    assert any("can outlast a period" in note for note in notes) == is_warned


def test_delay_and_duration(either_kerf, build):
    result = either_kerf("record", "-q", "--sample", "--trace", "early", "--trace", "timely",
                         "--trace", "late", "--delay=900ms", "--duration=1.3", "--",
                         build("sample/caller.c"), "phases")
    report = check_recording(either_kerf)
    phases = {"early", "timely", "late"}

    assert result.stdout == "done\n"
    assert phases & set(rows_by_name(report, "functions")) == {"timely"}
    assert {row["name"]: row["calls"] for row in report["tables"]["calls"] if row["calls"]} == {
        "timely": 1}
    assert report["summary"]["wall_ns"] == pytest.approx(1.3e9, rel=0.1)
    assert report["summary"]["exit_status"] == 0


def test_delay_longer_than_the_program(either_kerf, habits):
    report = record_unchanged(either_kerf, ["--delay=1h"], habits, "reset_signals", status=0)

    assert report["summary"]["samples"] == 0
    assert any("ended before --delay" in note for note in report["notes"])
