"""--ready, --load and --collector-cpus."""

import os
import signal
from pathlib import Path

import pytest

import harness
from recordings import check_recording, count_calls
from servers import REDIS_PING, count_transactions, redis_load, redis_server, wait_until

IDLE = ("sh", "-c", "echo $$ >pid.new; mv pid.new pid; exec sleep 600")
IS_UP = "--ready=test -e pid"


def is_gone(kerf, name="pid"):
    return not Path("/proc", (kerf.cwd / name).read_text().strip()).exists()


def notes_of(kerf):
    return "\n".join(check_recording(kerf)["notes"])


def test_every_request_to_redis_is_counted_and_no_ping(either_kerf):
    done = either_kerf("record", "-q", "--txn=processCommand", "--ready", REDIS_PING, "--load",
                       redis_load(20000), "--", *redis_server(either_kerf.cwd))
    report = check_recording(either_kerf)
    assert count_transactions(report) == {"processCommand": (20000, 0)}
    assert report["summary"]["exit_status"] == 0
    assert done.stdout + done.stderr == ""
    assert "Received SIGTERM" in (either_kerf.cwd / "redis.log").read_text()


def test_the_commands_are_not_measured(either_kerf):
    either_kerf("record", "--sample", "--trace=write", IS_UP, "--load",
                "cat /proc/self/maps >maps; env >env; head -c 30M /dev/zero | md5sum", "--", *IDLE)
    report = check_recording(either_kerf)
    assert count_calls(report) == {}
    assert not {"md5sum", "head", "cat"} & set(harness.rows_by_name(report, "threads"))
    assert "libkerf" not in (either_kerf.cwd / "maps").read_text()
    assert "KERF_SESSION" not in (either_kerf.cwd / "env").read_text()
    assert is_gone(either_kerf)


def test_output_is_shown_only_when_asked(kerf):
    options = ("record", "-q", "--ready=echo pong", "--load=echo 'a  b'")
    assert kerf(*options, "--", *IDLE).stderr == ""
    shown = kerf(*options, "--show-output", "--", *IDLE)
    assert (shown.stdout, shown.stderr) == ("", "pong\na  b\n")


def test_a_load_that_fails_is_an_error_and_the_recording_stays(kerf):
    error = kerf("record", "--load=echo no route >&2; exit 3", "--", "sleep", "600",
                 status=125).stderr
    assert "ended with status 3\n       | no route\n" in error
    assert "add --ready" in error
    assert check_recording(kerf)["summary"]["exit_status"] == 0


def test_a_server_that_never_gets_ready_is_ended(kerf):
    error = kerf("record", "--ready=ls absent", "--ready-timeout=1", "--load=touch loaded", "--",
                 *IDLE, status=125).stderr
    assert "not ready after 1.00 s" in error and "| ls: cannot access" in error
    assert is_gone(kerf) and not (kerf.cwd / "loaded").exists()
    assert "never got ready" in notes_of(kerf)


def test_a_server_that_dies_before_it_is_ready(kerf):
    error = kerf("record", "--ready=sleep 600", "--", "sh", "-c", "exit 7", status=125).stderr
    assert "the server ended with status 7 before it was ready" in error


def test_a_server_that_dies_under_load_gives_its_status(kerf):
    done = kerf("record", "-q", IS_UP, "--load=echo $$ >load; kill -9 $(cat pid); exec sleep 600",
                "--", *IDLE, status=137)
    assert "the server ended with status 137 before its load did" in done.stderr
    assert is_gone(kerf, "load")


def test_a_server_that_ignores_sigterm_is_killed(kerf):
    done = kerf("record", "-q", IS_UP, "--load=true", "--", "sh", "-c", "trap '' TERM; " + IDLE[2])
    assert "still ran 5 s after SIGTERM" in done.stderr and is_gone(kerf)


@pytest.mark.parametrize("script", ['"$@"; true', '"$@" &'])
def test_a_server_behind_a_script_or_in_the_background_is_ended(user_kerf, script):
    user_kerf("record", IS_UP, "--load=true", "--", "sh", "-c", script, "sh", *IDLE)
    assert is_gone(user_kerf)


def test_ready_alone_measures_from_then_to_the_end(kerf):
    script = "echo; touch up; until [ -e seen ]; do :; done; sleep 1; echo; exit 4"
    kerf("record", "--trace=libc.so.6:write", "--ready=test -e up && touch seen", "--", "sh", "-c",
         script, status=4)
    assert count_calls(check_recording(kerf)) == {"write": 1}


def test_the_load_outlasts_the_duration(kerf):
    kerf("record", IS_UP, "--delay=50ms", "--duration=100ms", "--load=sleep 1; touch loaded", "--",
         *IDLE)
    assert check_recording(kerf)["summary"]["wall_ns"] == 100_000_000
    assert (kerf.cwd / "loaded").exists() and is_gone(kerf)


def test_ctrl_c_ends_the_load_and_the_server(kerf):
    load = "--load=echo $$ >load.new; mv load.new load; exec sleep 600"
    with kerf.start("record", "-q", IS_UP, load, "--", *IDLE) as run:
        wait_until((kerf.cwd / "load").exists)
        os.killpg(run.pid, signal.SIGINT)
        assert (run.communicate(timeout=60)[1], run.returncode) == ("", 130)
    assert is_gone(kerf) and is_gone(kerf, "load")
    check_recording(kerf)


@pytest.mark.parametrize("option, message", [
    ("--load=", "--load: the command is empty"),
    ("--ready=a 'b", "--ready: cannot split the command"),
    ("--load=no-such-client", "--load: cannot run no-such-client: not found"),
    ("--ready-timeout=1", "--ready-timeout needs --ready"),
    ("--collector-cpus=1-0", "is not a list of CPUs"),
    ("--collector-cpus=", "is not a list of CPUs"),
    ("--collector-cpus=1023", "cannot run on CPU 1023"),
])
def test_bad_options_are_refused_before_the_program_starts(kerf, option, message):
    error = kerf("record", option, "--", "touch", "ran", status=125).stderr
    assert message in error and "fix:" in error
    assert list(kerf.cwd.iterdir()) == []


@pytest.mark.parametrize("pins_itself", [False, True])
def test_kerf_keeps_to_its_cpus_and_the_program_to_its_own(user_kerf, pins_itself):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is only one CPU")
    ours, other = sorted(os.sched_getaffinity(0))[:2]
    look = "grep -h Cpus_allowed_list"
    script = f"{look} /proc/self/status; " + pins_itself * f"taskset -pc {other} $$ >/dev/null; "
    load = f"{look} /proc/$PPID/task/*/status /proc/self/status >kerfs; sleep 1"
    done = user_kerf("record", "--sample", "--trace=write", f"--collector-cpus={ours}", IS_UP,
                     "--load", load, "--", "sh", "-c", script + IDLE[2])
    assert done.stdout in Path("/proc/self/status").read_text()
    assert set((user_kerf.cwd / "kerfs").read_text().split()) == {"Cpus_allowed_list:", str(ours)}
    assert ("may run on the collector's CPUs" in notes_of(user_kerf)) != pins_itself
