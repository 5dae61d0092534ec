"""Each way to run a program, in hard conditions: it is not harmed, and nothing is left behind."""

import contextlib
import os
import random
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness
from harness import ANY_STATUS
from recordings import record_unchanged
from servers import wait_until

NAME = "ör deal’s 試練"
APP = f"./{NAME}"
ENDLESS = [APP, "calm", 10**12]
COMMA_LOCALE = """LC_NUMERIC
decimal_point ","
thousands_sep "."
grouping 3
END LC_NUMERIC
"""


def list_processes(directory):
    """The pids of all that runs there. A zombie has no directory."""
    pids = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if link.readlink() == directory:
                pids.append(int(link.parent.name))
    return pids


@pytest.fixture
def kerf(workdir, cache, monkeypatch):
    """An ordinary user's, with the program, in a folder with an awkward name. It is the judge of
    what each test leaves behind."""
    home, temporary = workdir.resolve() / f"{NAME} home", workdir / f"{NAME} tmp"
    for directory in home, temporary:
        directory.mkdir()
        directory.chmod(0o777)
    monkeypatch.setenv("TMPDIR", str(temporary))
    kerf = harness.Kerf(cache.copy_kerf(), home, as_nobody=os.geteuid() == 0)
    shutil.copy(harness.PROGRAMS / "ordeal.c", home / f"{NAME}.c")
    kerf.run_program("gcc", "-O0", "-g", "-pthread", f"{NAME}.c", "-o", NAME)
    yield kerf
    try:
        wait_until(lambda: not list_processes(home))
    finally:
        for pid in list_processes(home):
            os.kill(pid, signal.SIGKILL)
    assert [*temporary.iterdir(), *home.rglob(".*"), *home.rglob("*.part-*")] == []


def tune(kerf, **options):
    kerf("capture", "churn", "-o", f"{NAME}.codelet", "--", APP, "calm", 1, **options)
    kerf("tune", "--variant=-O2", "-o", f"{NAME}.json", f"{NAME}.codelet", **options)


@pytest.mark.parametrize("mode, count", [("threads", 2000), ("forks", 1000), ("signals", 2000)])
def test_every_call_and_allocation_is_counted(kerf, mode, count):
    record_unchanged(kerf, ["--sample", "--trace=task", "--heap"], APP, mode, count, 2000)
    tables = kerf.json("report")["tables"]

    assert [row["calls"] for row in tables["calls"]] == [count]
    assert [row["allocations"] for row in tables["heap"] if row["function"] == "task"] == [count]


@pytest.mark.parametrize("mode", ["threads", "forks", "signals"])
def test_a_hunt_in_vain_changes_nothing(kerf, mode):
    command = [APP, mode, 200, 2000]
    hunt = kerf("capture", "churn", "--call=1000", "-o", "none.codelet", "--", *command, status=2)

    assert hunt.stdout == kerf.run_program(*command).stdout
    assert "give a lower --call" in hunt.stderr


def test_a_fork_of_an_attached_process_touches_little_memory(kerf):
    script = "echo; read x; for i in $(seq 20); do (:); done; cat /proc/$$/stat"
    with harness.start(["sh", "-c", script], cwd=kerf.cwd, as_nobody=kerf.as_nobody,
                       stdin=subprocess.PIPE) as shell:
        shell.stdout.readline()
        with kerf.start("record", "--heap", "-p", shell.pid) as recorder:
            assert any("attached to" in line for line in iter(recorder.stderr.readline, ""))
            faults_of_children = int(shell.communicate("\n", 60)[0].split()[10])
            recorder.communicate(timeout=60)

    assert faults_of_children < 20 * 1000


def test_decimal_commas(kerf):
    (kerf.cwd / "source").write_text(COMMA_LOCALE)
    kerf.run_program("localedef", "-c", "-i", "./source", "./comma", status=ANY_STATUS)
    locale = {"env": {"LOCPATH": str(kerf.cwd), "LC_NUMERIC": "comma", "LC_ALL": "", "LANG": "C"}}
    assert kerf.run_program("printf", "%.1f", 1, **locale).stdout == "1,0"

    tune(kerf, **locale)
    hybrid = kerf.json("hybrid", "--runs=1", f"{NAME}.json", "--", APP, "threads", 20, **locale)
    bench = kerf.json("bench", "--runs=1", "--budget=600.5", f"{shlex.quote(APP)} calm 1",
                      **locale)

    assert hybrid["summary"]["same_output"] and bench["summary"]["runs"] == 1


@pytest.mark.parametrize("seed", [1, 2])
def test_sigkill_of_kerf_at_any_moment(kerf, seed):
    moments = random.Random(seed)
    tune(kerf)
    for command in [["tune", "-o", "all.json", f"{NAME}.codelet"],
                    ["hybrid", f"{NAME}.json", "--", *ENDLESS],
                    ["extract", "--", *ENDLESS],
                    ["advise", "--", *ENDLESS],
                    ["bench", "--setup=sleep 1000 &", "-o", "times.json", "sleep 1000"]]:
        with kerf.start(*command) as process:
            time.sleep(moments.uniform(0, 0.3))
            process.kill()
            process.communicate(timeout=60)


def test_sigkill_of_kerf_leaves_no_program_stopped(perf_kerf):
    def wait_for_state(pid, state):
        wait_until(lambda: f") {state} " in Path(f"/proc/{pid}/stat").read_text())

    with perf_kerf.start("capture", "libc.so.6:read", "--call=100", "-o", "read.codelet", "--",
                         "sh", "-c", "echo $$; read x; echo finished",
                         stdin=subprocess.PIPE) as process:
        try:
            program = int(process.stdout.readline())
            wait_for_state(program, "S")
            process.send_signal(signal.SIGSTOP)
            wait_for_state(process.pid, "T")
            print("x" * 200, file=process.stdin, flush=True)
            wait_for_state(program, "t")
            process.kill()
            assert process.communicate(timeout=60)[0] == "finished\n"
        finally:
            harness.stop(process)


@pytest.mark.parametrize("setup", ["sleep 1000 &", "setsid -f sleep 1000",
                                   "(sleep 1000; true) &"])
def test_bench_ends_what_its_commands_leave(kerf, setup):
    kerf("bench", "--runs=2", f"--setup={setup}", "sleep 1000 & true")
    assert list_processes(kerf.cwd) == []


@pytest.mark.parametrize("script", ['"$@"; true', '"$@" &'])
def test_advise_ends_an_endless_program_behind_a_script(kerf, script):
    kerf("advise", "--budget=2", "--", "sh", "-c", script, "sh", *ENDLESS, status=ANY_STATUS)
    assert list_processes(kerf.cwd) == []


def test_a_load_that_ends_at_once_is_not_blamed_on_the_runtime(kerf):
    run = kerf("record", "--trace=task", "--load=true", "--", *ENDLESS, status=ANY_STATUS)
    assert run.returncode == 0 or "the load ended before" in run.stderr


@pytest.mark.parametrize("limit, fix", [("--nofile=7", "ulimit -n"), ("--fsize=0", "ulimit -f")])
def test_a_low_limit_is_named(kerf, limit, fix):
    for command in ["record"], ["advise"], ["causal", "--progress=task"]:
        run = kerf.under("prlimit", limit)(*command, "--", APP, "calm", 1, status=ANY_STATUS)
        assert run.returncode and fix in run.stderr.partition("fix:")[2], run.stderr
