"""What kerf record -p measures."""

import os
import re
import shutil
import signal
import sys

import pytest

from attaching import attached, build_target, list_remains, read_status, running, started
from harness import rows_by_name
from recordings import check_recording, count_calls
from servers import REDIS_PING, count_transactions, redis_load, redis_server, wait_until


@pytest.fixture
def puppet(build):
    return build_target(build, "puppet.c")


def weigh(report, pattern):
    return sum(row["weight"] for row in report["tables"]["stacks"]
               if re.search(pattern, row["stack"]))


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM])
def test_calls_are_counted_from_attach_to_detach(user_kerf, puppet, end):
    with running(user_kerf, puppet) as target:
        for count in (1000, 300000):
            target.ask("tick", 5)
            with attached(user_kerf, target, "--trace=t_tick", end=end) as run:
                target.ask("tick", count)
                assert list_remains(target.pid) == ["patches", "stubs", "buffers"]
            assert count_calls(run.report) == {"t_tick": 3 * count}
            assert run.report["meta"]["command"] == [str(puppet)]
            assert run.report["summary"]["exit_status"] is None
            assert re.fullmatch(f"kerf: note: attached to process {target.pid}, .*\n", run.said)
            assert list_remains(target.pid) == []
        assert f"-p {target.pid} " in user_kerf("report", "--function=t_tick").stdout
        assert target.ask("dlerror") == 0
        target.finish()


def test_probes_are_switched_on(either_kerf, puppet):
    with running(either_kerf, puppet) as target:
        with attached(either_kerf, target, "--probes"):
            target.ask("tick", 100)
        events = either_kerf.run_program("babeltrace2", "run.kerf/ctf").stdout
        assert events.count("ticked") == 300
        assert list_remains(target.pid) == []


@pytest.mark.parametrize("options", [[], ["--sample", "--trace=t_burn"]])
def test_old_and_new_threads_are_sampled(either_kerf, puppet, options):
    with running(either_kerf, puppet) as target:
        target.ask("burn", 200)
        for _ in range(2):
            with attached(either_kerf, target, *options) as run:
                target.ask("burn", 200)
            due = 200e6 / run.report["summary"]["sample_period_ns"]
            for thread in ("old_thread", "new_thread"):
                assert due * 0.6 < weigh(run.report, f"start_thread;{thread};t_burn") < due * 1.4
            assert 150e6 < max(row["cpu_ns"] for row in run.report["tables"]["threads"]
                               if row["name"] == "old") < 350e6
            assert list_remains(target.pid) == []
        target.finish()


def test_perf_event_samples_a_static_program_without_touching_it(perf_kerf, build):
    with running(perf_kerf, build_target(build, "puppet.c", "-static")) as target:
        with attached(perf_kerf, target) as run:
            target.ask("burn", 100)
        assert run.report["tables"]["functions"][0]["name"] == "t_burn"


def test_counters_are_closed_again(perf_kerf, puppet):
    with running(perf_kerf, puppet) as target:
        with attached(perf_kerf, target, "--trace=t_tick", "--counters=page-faults"):
            target.ask("tick", 1)
            assert len(os.listdir(f"/proc/{target.pid}/fd")) == 5
        assert len(os.listdir(f"/proc/{target.pid}/fd")) == 3


def test_the_duration_ends_it(either_kerf, puppet):
    with running(either_kerf, puppet) as target:
        done = either_kerf("record", "-p", target.pid, "--delay=20ms", "--duration=50ms")
        assert "attached" in done.stderr and "50.0 ms wall" in done.stderr
        target.finish()


def test_the_rings_of_ended_threads_are_used_again(user_kerf, puppet):
    with running(user_kerf, puppet) as target:
        with attached(user_kerf, target, "--trace=t_tick", "--buffer-size=64K") as run:
            for _ in range(5):
                target.ask("threads", 1000)
        assert count_calls(run.report) == {"t_tick": 10000}


def test_a_library_that_comes_later_is_traced_and_restored(user_kerf, puppet):
    with running(user_kerf, puppet) as target:
        with attached(user_kerf, target, "--trace=cbrt") as run:
            assert target.ask("dlopen", 10) == 20
        assert "matches no function so far" in run.said
        assert sum(count_calls(run.report).values()) == 10
        assert list_remains(target.pid) == []
        assert target.ask("dlopen", 10) == 20


def test_a_site_that_never_matches_is_an_error(user_kerf, puppet):
    with running(user_kerf, puppet) as target:
        error = user_kerf("record", "-p", target.pid, "--duration=1ms", "--trace=t_tikc",
                          status=125).stderr
        assert "t_tikc matched no function" in error and list_remains(target.pid) == []


def test_a_forked_child_is_restored_at_once(either_kerf, puppet):
    with running(either_kerf, puppet) as target:
        with attached(either_kerf, target, "--sample", "--trace=t_tick") as run:
            assert list_remains(target.ask("fork")) == []
            target.ask("tick", 1)
        assert count_calls(run.report) == {"t_tick": 3}


def test_exec_ends_the_recording(either_kerf, puppet):
    with running(either_kerf, puppet) as target:
        with attached(either_kerf, target, "--sample", "--trace=t_tick", end=None) as run:
            target.ask("tick", 1)
            target.ask("exec")
        assert "ran another program" in run.said and count_calls(run.report) == {"t_tick": 3}
        with attached(either_kerf, target, "--trace=t_tick") as run:
            target.ask("tick", 2)
        assert count_calls(run.report) == {"t_tick": 6}
        target.finish()


@pytest.mark.parametrize("source", ["--sample", "--trace=t_tick"])
def test_the_end_of_the_process_ends_the_recording(either_kerf, puppet, source):
    with running(either_kerf, puppet) as target:
        with attached(either_kerf, target, source, end=None) as run:
            target.finish()
        assert "the process ended during the recording" in run.report["notes"]


def test_a_process_whose_first_thread_has_ended(either_kerf, puppet):
    with running(either_kerf, puppet) as target:
        target.ask("behead")
        wait_until(lambda: read_status(target.pid, "State") == "Z")
        with attached(either_kerf, target, "--sample", "--trace=t_tick") as run:
            target.ask("tick", 2)
        assert count_calls(run.report) == {"t_tick": 6} and "warning" not in run.said
        target.finish()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may lock that much, or attach to others")
def test_root_attaches_to_locked_memory_and_to_other_users(kerf, user_kerf, puppet):
    with running(kerf, puppet) as target:
        assert target.ask("lock") == 0
        with attached(kerf, target, "--trace=t_tick"):
            assert int(read_status(target.pid, "VmRSS")) < 200_000
    with running(user_kerf, puppet) as target:
        with attached(type(kerf)(user_kerf.path, kerf.cwd), target, "--trace=t_tick") as run:
            target.ask("tick", 1)
        assert count_calls(run.report) == {"t_tick": 3}


def require_ptrace(kerf):
    """The tests' own programs invite a tracer, which Yama would otherwise keep out."""
    check = rows_by_name(kerf.json("doctor"), "checks")["ptrace_attach"]
    if not check["available"]:
        pytest.skip(check["detail"])


def test_every_request_to_redis_is_counted(either_kerf):
    require_ptrace(either_kerf)
    with started(either_kerf, *redis_server(either_kerf.cwd)) as redis:
        wait_until(lambda: "PONG" in either_kerf.run_program(*REDIS_PING.split(),
                                                             status=None).stdout)
        with attached(either_kerf, redis, "--txn=processCommand") as run:
            either_kerf.run_program(*redis_load(20000).split())
        assert count_transactions(run.report) == {"processCommand": (20000, 0)}

        either_kerf("record", "-p", redis.pid, "--sample", "--txn=processCommand", "--ready",
                    REDIS_PING, "--load", redis_load(5000))
        assert count_transactions(check_recording(either_kerf)) == {"processCommand": (5000, 0)}
        assert list_remains(redis.pid) == []
        assert either_kerf.run_program(*REDIS_PING.split()).stdout == "PONG\n"


INTERPRETERS = {
    "python": (sys.executable, "-uc", "import os, sys\nprint(0)\n"
               "for line in sys.stdin: os.getpriority(0, 0); print(sum(range(10**6)) % 1000 + 7)"),
    "node": ("node", "-e", "console.log(0); process.stdin.on('data', () => {"
             "require('os').getPriority(); let sum = 0; for (let i = 0; i < 1e6; i++) sum += i;"
             "console.log(sum % 1000 + 7) })"),
}


@pytest.mark.parametrize("name", INTERPRETERS)
def test_interpreters(timer_kerf, name):
    if not shutil.which(INTERPRETERS[name][0], path="/usr/bin"):
        pytest.skip(f"{name} is not installed")
    require_ptrace(timer_kerf)
    with running(timer_kerf, *INTERPRETERS[name]) as target:
        with attached(timer_kerf, target, "--sample", "--trace=libc.so.6:getpriority",
                      "--trace=libc.so.6:malloc") as run:
            assert [target.ask("sum") for _ in range(5)] == [7] * 5
        assert count_calls(run.report)["getpriority"] == 5
        assert target.ask("sum") == 7
        target.finish()
