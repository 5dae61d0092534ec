"""A program behaves as it would have, however Kerf comes and goes."""

import os
import shutil
import signal
import time

import pytest

from attaching import (attached, build_target, list_remains, read_proc, read_status, running,
                       started)
from recordings import count_calls
from servers import wait_until

SOURCES = [["--trace=t_*", "--buffer-size=64K"],
           ["--sample", "--trace=t_*", "--trace=pthread_mutex_lock", "--buffer-size=64K"],
           ["--txn=t_fibonacci", "--trace=t_short_steps", "--buffer-size=256K"],
           ["--sample"]]


def measure_footprint(pid):
    return (len(read_proc(pid, "maps").splitlines()), int(read_status(pid, "VmSize")),
            int(read_status(pid, "RssAnon")), len(os.listdir(f"/proc/{pid}/fd")))


def test_a_hundred_cycles_leave_a_busy_program_as_it_was(timer_kerf, user_kerf, build):
    with running(user_kerf, build_target(build, "busy.c")) as target:
        for cycle in range(100):
            kerf = timer_kerf if cycle % 8 < 4 else user_kerf
            done = kerf("record", "-q", "-p", target.pid, "--duration=5ms", *SOURCES[cycle % 4])
            assert "warning" not in done.stderr
            if cycle == 15:
                before = measure_footprint(target.pid)
        maps, size_kb, anonymous_kb, files = measure_footprint(target.pid)
        assert (maps, size_kb, files) == (before[0], before[1], before[3])
        assert anonymous_kb < before[2] + 200
        assert list_remains(target.pid) == []
        target.finish()


@pytest.mark.parametrize("main_wait", range(4))
def test_no_wait_is_cut_short(timer_kerf, build, main_wait):
    with running(timer_kerf, build_target(build, "blocked.c"), main_wait) as target:
        for _ in range(2):
            with attached(timer_kerf, target, "--sample", "--trace=t_read") as run:
                pass
            assert "its 12 threads" in run.said and "warning" not in run.said
        assert list_remains(target.pid) == []
        target.finish()


@pytest.mark.parametrize("flags", [(), ("-lunwind",)])
def test_an_exception_passes_through_frames_that_were_traced(user_kerf, build, flags):
    with running(user_kerf, build_target(build, "throws.cc", *flags)) as target:
        for _ in range(2):
            with attached(user_kerf, target, "--trace=t_descend") as run:
                target.ask("descend")
            assert count_calls(run.report, "unfinished") == {"t_descend": 5}
            assert target.ask("throw") == 5
        target.ask("descend")
        with attached(user_kerf, target, "--trace=t_descend") as run:
            assert [target.ask(step) for step in ("throw", "descend", "throw")] == [5, 0, 5]
        assert count_calls(run.report) == {"t_descend": 5}
        target.finish()


def test_the_next_kerf_clears_up_after_a_killed_one(either_kerf, build):
    with running(either_kerf, build_target(build, "puppet.c")) as target:
        with attached(either_kerf, target, "--sample", "--trace=t_*", "--buffer-size=64K",
                      end=signal.SIGKILL):
            target.ask("tick", 10)
        target.ask("tick", 100000)
        assert "patches" in list_remains(target.pid)
        with attached(either_kerf, target, "--trace=tick") as run:
            target.ask("tick", 10)
        assert count_calls(run.report) == {"tick": 3}
        assert list_remains(target.pid) == []
        target.finish()


def test_kerf_may_be_killed_at_any_moment(timer_kerf, build):
    with running(timer_kerf, build_target(build, "busy.c")) as target:
        options = ("record", "-q", "-p", target.pid, "--duration=1ms", *SOURCES[1])
        for pause in range(20):
            with timer_kerf.start(*options) as run:
                while read_status(target.pid, "TracerPid") == "0" and run.poll() is None:
                    pass
                time.sleep(pause / 2000)
                run.kill()
        timer_kerf(*options)
        assert not {"stubs", "buffers", "timers"} & set(list_remains(target.pid))
        target.finish()


def test_a_program_whose_kerf_has_finished_with_it_can_be_attached_to(user_kerf, build):
    puppet = build_target(build, "puppet.c")
    with running(user_kerf, user_kerf.path, "record", "-o", "first", "--trace=t_tick", "--",
                 puppet) as first:
        first.ask("tick", 1)
        children = read_proc(first.pid, f"task/{first.pid}/children").split()
        first.pid, = (int(pid) for pid in children if read_proc(pid, "comm") == "puppet\n")
        error = user_kerf("record", "-p", first.pid, "--trace=tick", status=125).stderr
        assert "another Kerf is recording it" in error
        first.process.kill()
        first.process.wait()
        with attached(user_kerf, first, "--trace=t_tick") as run:
            first.ask("tick", 2)
        assert count_calls(run.report) == {"t_tick": 6}
        assert list_remains(first.pid) == ["buffers"]


def test_kerf_gives_up_on_threads_that_are_stuck(user_kerf, build):
    """Each kind takes five seconds, so they run together."""
    puppet = build_target(build, "puppet.c")
    libc = shutil.copy("/lib/x86_64-linux-gnu/libc.so.6", user_kerf.cwd)
    with (running(user_kerf, build_target(build, "busy.c"), "hold") as loading,
          running(user_kerf, "env", f"LD_PRELOAD={libc}", puppet) as upgraded,
          running(user_kerf, puppet) as forking, running(user_kerf, puppet) as handling):
        os.unlink(libc)
        forking.ask("vfork")
        handling.ask("handlers")
        handling.answer()
        causes = {loading.pid: f"its thread {loading.pid} still waits after 5 s",
                  forking.pid: f"its thread {forking.pid} did not stop within 5 s",
                  upgraded.pid: "no glibc that Kerf can read",
                  handling.pid: "the loader or a signal handler"}
        runs = {pid: user_kerf.start("record", f"-o{pid}", "-p", pid, "--duration=1ms",
                                     "--trace=t_*") for pid in causes}
        for pid, run in runs.items():
            assert causes[pid] in run.communicate(timeout=60)[1] and run.returncode == 125
        # That thread finishes Kerf's call and goes back to its work alone.
        loading.ask("let go")
        user_kerf("record", "-p", loading.pid, "--duration=1ms", "--trace=t_*")
        loading.finish()


def test_a_process_that_is_stopped_meanwhile_stays_stopped(user_kerf, build):
    with running(user_kerf, build_target(build, "puppet.c")) as target:
        with attached(user_kerf, target, "--trace=t_tick") as run:
            target.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: read_status(target.pid, "State") == "T")
        assert "keeps Kerf's buffers, but not its hooks" in run.said
        wait_until(lambda: read_status(target.pid, "State") == "T")
        assert "patches" not in list_remains(target.pid)
        target.process.send_signal(signal.SIGCONT)
        target.ask("tick", 1)
        target.finish()


def test_a_process_that_confines_itself_meanwhile_is_not_killed(user_kerf, build):
    with running(user_kerf, build_target(build, "puppet.c")) as target:
        with attached(user_kerf, target, "--trace=t_tick") as run:
            assert target.ask("confine", 1) == 0
        assert "confined itself" in run.said and "patches" not in list_remains(target.pid)
        target.finish()


def test_a_program_that_is_only_starting(user_kerf, build):
    for _ in range(3):
        with started(user_kerf, build_target(build, "puppet.c")) as target:
            with attached(user_kerf, target, "--trace=t_tick") as run:
                target.answer()
                target.ask("tick", 1)
            assert count_calls(run.report) == {"t_tick": 3}
