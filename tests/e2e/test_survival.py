"""What is kept when the program, Kerf or the disk gives out."""

import contextlib
import os
import random
import re
import select
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

import harness
from harness import ANY_STATUS, rows_by_name
from recordings import check_recording, record_unchanged

TRACE = ["--trace", "tick"]


@pytest.fixture
def caller(build):
    return build("sample/caller.c")


def stop_ignoring_signals():
    """The tests inherit these as ignored when a script runs them in the background."""
    for number in [signal.SIGINT, signal.SIGHUP]:
        signal.signal(number, signal.SIG_DFL)


class Server:
    """`caller serve` under kerf record."""

    def __init__(self, kerf, caller, options):
        self.kerf = kerf.start("record", "-q", *options, "--", caller, "serve",
                               stdin=subprocess.PIPE, preexec_fn=stop_ignoring_signals)
        self.pid = None

    def ask(self, calls):
        print(calls, file=self.kerf.stdin, flush=True)

    def call(self, calls):
        self.ask(calls)
        assert self.kerf.stdout.readline() == f"{calls}\n"

    def finish(self):
        """The rest of stdout and stderr."""
        return self.kerf.communicate(timeout=60)


@pytest.fixture
def serve(caller):
    """serve(kerf, *options) starts a Server. A timer turns a hang into a failure."""
    servers = []

    def stop_all():
        for server in servers:
            harness.stop(server.kerf)

    def start(kerf, *options):
        servers.append(Server(kerf, caller, options))
        servers[-1].pid = int(servers[-1].kerf.stdout.readline())
        return servers[-1]

    deadline = time.monotonic() + 90
    timer = threading.Timer(90, stop_all)
    timer.start()
    yield start
    timer.cancel()
    stop_all()
    assert time.monotonic() < deadline, "timed out"


def ticks(report):
    return sum(row["calls"] for row in report["tables"].get("calls", []) if row["name"] == "tick")


def eventually(condition, pause=0.05):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)


def live_processes(session):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, _, its_session = path.read_bytes().rpartition(b")")[2].split()[:4]
            if int(its_session) == session and state != b"Z":
                found.append(path.parent.name)
    return found


def assert_nothing_is_left(server):
    def segments():
        rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
        return [row for row in rows if int(row[4]) in (server.kerf.pid, server.pid)]

    eventually(lambda: not live_processes(server.kerf.pid) and not segments())


@pytest.mark.parametrize("calls", [1, 400000])
@pytest.mark.parametrize("how, status", [("segfault", 139), ("_exit", 7), ("kill", 137),
                                         ("abort", 134)])
def test_every_event_outlives_the_program(user_kerf, caller, how, status, calls):
    report = record_unchanged(user_kerf, [*TRACE, "--trace", "die"], caller, "die", calls, how,
                              status=status)
    rows = rows_by_name(report, "calls")

    assert (rows["tick"]["calls"], rows["tick"]["unfinished"]) == (calls, 0)
    assert (rows["die"]["calls"], rows["die"]["unfinished"]) == (1, 1)
    assert report["summary"]["exit_status"] == status


def test_samples_outlive_the_program(either_kerf, caller):
    report = record_unchanged(either_kerf, [], caller, "die", 100000000, "kill", status=137)

    assert rows_by_name(report, "functions")["die"]["total_pct"] > 50


@pytest.mark.parametrize("seed", range(3))
def test_program_killed_in_mid_call(user_kerf, serve, seed):
    server = serve(user_kerf, *TRACE)
    server.call(1000)
    server.ask(10**9)
    time.sleep(random.Random(seed).uniform(0.002, 0.02))
    os.kill(server.pid, signal.SIGKILL)
    server.finish()
    report = check_recording(user_kerf)

    assert server.kerf.returncode == 137
    assert ticks(report) >= 1000 and rows_by_name(report, "calls")["tick"]["unfinished"] <= 1
    assert_nothing_is_left(server)


@pytest.mark.parametrize("seed", range(6))
def test_program_runs_on_when_kerf_is_killed_under_load(user_kerf, serve, seed):
    server = serve(user_kerf, *TRACE, "--on-full=wait", "--buffer-size=64K")
    server.ask(5000000)
    time.sleep(random.Random(seed).uniform(0, 0.06))
    server.kerf.kill()

    assert server.finish()[0] == "5000000\ndone\n"
    assert any("unfinished" in note for note in check_recording(user_kerf)["notes"])
    assert_nothing_is_left(server)


@pytest.mark.parametrize("seed", range(8))
def test_kerf_killed_as_it_starts_leaves_nothing_stuck(user_kerf, caller, workdir, seed):
    process = user_kerf.start("record", "-q", *TRACE, "--", caller, "flood", 1000)
    try:
        eventually((workdir / "run.kerf").exists, pause=0.001)
        time.sleep(random.Random(seed).uniform(0, 0.03))
        process.kill()
        assert process.communicate(timeout=30)[0] in ("", "done\n")
        eventually(lambda: not live_processes(process.pid))
    finally:
        harness.stop(process)
    if (workdir / "run.kerf" / "manifest.json").exists():
        check_recording(user_kerf)
    assert ticks(record_unchanged(user_kerf, TRACE, caller, "flood", 10)) == 10


def test_what_was_flushed_is_there_after_kerf_is_killed(either_kerf, serve):
    server = serve(either_kerf, "--sample", *TRACE)
    server.call(1000)
    eventually(lambda: ticks(either_kerf.json("report")) == 1000)
    server.kerf.kill()
    server.call(3000000)

    assert server.finish()[0] == "done\n"
    assert ticks(check_recording(either_kerf)) >= 1000
    assert_nothing_is_left(server)


def test_file_size_limit(user_kerf, caller):
    result = user_kerf.under("prlimit", "--fsize=1000000")(
        "record", *TRACE, "--", caller, "flood", 3000000, status=125)

    assert result.stdout == "done\n"
    assert "incomplete" in result.stderr and "File too large" in result.stderr
    report = check_recording(user_kerf)
    assert 0 < ticks(report) < 3000000
    assert any("stopped early" in note for note in report["notes"])


def test_file_size_limit_too_low_to_start(user_kerf, caller, workdir):
    result = user_kerf.under("prlimit", "--fsize=100")(
        "record", *TRACE, "--", caller, "flood", 1, status=125)

    assert result.stdout == ""
    assert "File too large" in result.stderr
    assert not list(workdir.iterdir())


@pytest.mark.parametrize("size", ["32k", "2m"])
def test_full_disk(kerf, caller, workdir, size):
    (workdir / "small").mkdir()
    mount = f"mount -t tmpfs -o size={size} tmpfs small"
    if kerf.run_program("unshare", "--mount", "sh", "-c", mount, status=ANY_STATUS).returncode:
        pytest.skip("cannot mount a small file system")
    script = f'{mount} && "$@"; status=$?; cp -r small/run.kerf .; exit $status'
    result = kerf.under("unshare", "--mount", "sh", "-c", script, "sh")(
        "record", "-o", "small/run.kerf", *TRACE, "--", caller, "flood", 3000000, status=125)

    assert result.stdout == "done\n"
    assert "No space left" in result.stderr
    report = check_recording(kerf)
    assert ticks(report) > 0 or size == "32k"
    assert "no traced function was called" not in report["headline"]
    assert any("stopped early" in note for note in report["notes"])


def count_discarded(kerf):
    warnings = harness.run(["babeltrace2", kerf.cwd / "run.kerf" / "ctf"],
                           stdout=subprocess.DEVNULL).stderr
    return sum(map(int, re.findall(r"discarded (\d+) event", warnings)))


def count_entries_and_exits(kerf):
    listing = harness.run(["babeltrace2", kerf.cwd / "run.kerf" / "ctf"]).stdout
    return len(re.findall(r"\) (?:enter|exit):", listing))


@pytest.mark.parametrize("ends_dropping", [False, True])
def test_written_plus_dropped_is_emitted(user_kerf, serve, ends_dropping):
    server = serve(user_kerf, *TRACE, "--on-full=drop", "--buffer-size=64K")
    server.call(100)
    server.kerf.send_signal(signal.SIGSTOP)
    server.call(50000)
    if ends_dropping:
        os.kill(server.pid, signal.SIGKILL)
    server.kerf.send_signal(signal.SIGCONT)
    if not ends_dropping:
        server.call(50000)
    server.finish()
    report = check_recording(user_kerf)
    lost = report["summary"]["lost_events"]

    assert lost > 50000
    assert count_entries_and_exits(user_kerf) + lost == 2 * (50100 if ends_dropping else 100100)
    assert report["summary"]["events"] + lost == 2 * (50100 if ends_dropping else 100100)
    assert count_discarded(user_kerf) == lost
    assert any("dropped" in note for note in report["notes"])


def test_crowd_that_is_collected_late_opens_with_few_descriptors(user_kerf, caller):
    process = user_kerf.start("record", "-q", *TRACE, "--", caller, "crowd", 1500,
                              stdin=subprocess.PIPE)
    try:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        print(file=process.stdin, flush=True)
        select.select([process.stdout], [], [], 5)
        process.send_signal(signal.SIGCONT)
        assert process.communicate(timeout=60)[0] == "done\n"
    finally:
        harness.stop(process)

    assert ticks(check_recording(user_kerf)) == 3000
    user_kerf.under("prlimit", "--nofile=1024").run_program("babeltrace2", "run.kerf/ctf")


def test_overload_of_a_running_collector(user_kerf, caller):
    summary = record_unchanged(user_kerf, [*TRACE, "--on-full=drop", "--buffer-size=64K"], caller,
                               "flood", 1000000)["summary"]

    assert summary["events"] + summary["lost_events"] == 2000000


def test_waiting_loses_nothing_while_the_collector_is_stopped(user_kerf, serve):
    server = serve(user_kerf, *TRACE, "--buffer-size=64K")
    server.kerf.send_signal(signal.SIGSTOP)
    server.ask(100000)
    time.sleep(1.2)
    server.kerf.send_signal(signal.SIGCONT)
    server.finish()

    assert ticks(check_recording(user_kerf)) == 100000


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_interruption_keeps_the_recording(user_kerf, serve, send, number):
    server = serve(user_kerf, "--sample", *TRACE)
    server.call(1000)
    send(server.kerf.pid, number)

    assert server.kerf.wait(30) == 128 + number
    report = check_recording(user_kerf)
    assert ticks(report) == 1000
    assert report["summary"]["exit_status"] == 128 + number
    assert_nothing_is_left(server)


@pytest.mark.parametrize("seed", range(10))
def test_program_that_scribbles_over_shared_memory(user_kerf, timer_kerf, caller, seed):
    kerf, options = (timer_kerf, ["--sample"]) if seed % 2 else (user_kerf, [])
    result = kerf("record", *TRACE, *options, "--", caller, "scribble", seed, status=ANY_STATUS,
                  timeout=30)

    assert "scribbling" in result.stdout
    assert result.returncode >= 0, result.stderr
    assert "CRITICAL" not in result.stderr and "damaged" not in result.stderr
    assert ticks(check_recording(kerf)) < 100000


def test_kerf_waits_for_daemons_unless_told_not_to(either_kerf, caller):
    script = f"(sleep 1.3; {caller} flood 5) > /dev/null 2>&1 &"
    sources = ["--sample", "--trace", "*:tick", "--trace", "libc.so.6:malloc"]
    result = either_kerf("record", "-q", *sources, "--", "sh", "-c", script)

    assert "processes that it started run on" in result.stderr
    assert ticks(check_recording(either_kerf)) == 5

    process = either_kerf.start("record", "-q", "--no-wait", "--", "sh", "-c", "sleep 100 &")
    try:
        assert process.wait(30) == 0
    finally:
        harness.stop(process)
    check_recording(either_kerf)


def test_second_kerf_leaves_a_live_recording_alone(user_kerf, serve):
    server = serve(user_kerf, *TRACE)
    server.call(10)

    assert "another kerf" in user_kerf("record", "--", "true", status=125).stderr
    server.finish()
    assert ticks(check_recording(user_kerf)) == 10
