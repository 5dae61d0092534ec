"""Programs that confine themselves, lock their memory or count their signals run as before."""

import os
import signal
import subprocess
import time

import pytest

import harness
from recordings import check_recording, count_calls, record_unchanged, trace

TICK = trace("tick")


@pytest.fixture
def strict(build):
    return build("sample/strict.c")


def mentions_seccomp(report):
    return any("confined itself with seccomp" in note for note in report["notes"])


@pytest.mark.parametrize("way", ["prctl", "syscall"])
def test_allow_list(either_kerf, strict, way):
    report = record_unchanged(either_kerf, ["--sample", *TICK], strict, "allow_list", way, status=0)

    assert count_calls(report) == {"tick": 1000000}
    assert mentions_seccomp(report)


def test_strict_mode(user_kerf, strict):
    summary = record_unchanged(user_kerf, TICK, strict, "strict_mode", status=0)["summary"]

    assert summary["calls"] + summary["lost_events"] / 2 == 1000001


@pytest.mark.parametrize("denied, calls", [("shmat", 1), ("reboot", 1000001)])
def test_filter_that_outlasts_exec(user_kerf, strict, denied, calls):
    report = record_unchanged(user_kerf, TICK, strict, "deny_and_exec", denied, status=0)

    assert count_calls(report) == {"tick": calls}
    assert mentions_seccomp(report) == (calls == 1)


@pytest.mark.parametrize("limit", [8 << 20, 1 << 16, 0])
def test_mlockall(user_kerf, strict, limit):
    record_unchanged(user_kerf.under("prlimit", f"--memlock={limit}"), TICK, strict, "lock_memory",
                     status=0)


def test_mlockall_pins_none_of_kerfs_memory(kerf, strict):
    assert count_calls(record_unchanged(kerf, TICK, strict, "lock_memory", status=0)) == {"tick": 1}


@pytest.mark.parametrize("own_session", [[], ["setsid"]])
def test_each_signal_arrives_once(user_kerf, strict, own_session):
    process = user_kerf.start("record", "-q", *TICK, "--", strict, "count_signals", *own_session,
                              stdin=subprocess.PIPE)

    def count():
        time.sleep(0.02)
        print(file=process.stdin, flush=True)
        return int(process.stdout.readline())

    try:
        process.stdout.readline()
        for sent, send in enumerate([os.killpg, os.kill, os.kill, os.killpg] * 3):
            send(process.pid, signal.SIGUSR1)
            assert any(count() > sent for _ in range(500))
            assert count() == sent + 1
        process.communicate(timeout=60)
    finally:
        harness.stop(process)


def test_events_that_a_long_handler_overtakes_are_counted(user_kerf, strict):
    result = user_kerf("record", "-q", *TICK, "--buffer-size=64K", "--", strict, "long_handlers")
    summary = check_recording(user_kerf)["summary"]
    missing = int(result.stdout.split()[0]) - summary["calls"]

    assert 0 <= missing <= summary["lost_events"] <= 100


@pytest.mark.parametrize("source", [["--sample"], TICK])
def test_cpu_time_of_a_thread_that_is_alive_at_exit(timer_kerf, strict, source):
    threads = record_unchanged(timer_kerf, source, strict, "leave_a_thread")["tables"]["threads"]

    assert max(row["cpu_ns"] for row in threads) == pytest.approx(150e6, rel=0.1)


@pytest.mark.parametrize("source", [["--sample"], TICK])
def test_cpu_time_leaves_out_the_delay(timer_kerf, strict, source):
    timer_kerf("record", "-q", "--delay=2", *source, "--", "sh", "-c", '"$@"; true', "sh", strict,
               "burn_early_and_late")

    assert check_recording(timer_kerf)["summary"]["cpu_ns"] == pytest.approx(100e6, rel=0.5)
