"""kerf advise: the steps that it takes or skips, and what it leaves for the other commands."""

import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

import harness
from harness import rows_by_name
from servers import wait_until

SOURCE = harness.PROGRAMS / "tune" / "advised.c"
# So ample that no step runs out of time on a slow machine. It ends when it is done.
AMPLE = "--budget=10m"


@pytest.fixture
def program(user_kerf):
    """Its source lies where an ordinary user can read it."""
    def build(*flags):
        shutil.copy(SOURCE, user_kerf.cwd)
        user_kerf.run_program("gcc", "-O0", "advised.c", *flags, "-o", "app")
        return "./app"

    return build


def advise(kerf, options, *command, **more):
    return kerf.json("advise", *options, "--", *command, timeout=400, **more)


def list_skipped(result):
    return {row["step"]: row["reason"] for row in result["tables"]["steps"] if not row["done"]}


def run_next(kerf, result):
    return kerf(*shlex.split(result["next"].rpartition("   (")[0])[1:]).stdout


def test_the_whole_loop(timer_kerf, program):
    kerf = timer_kerf
    run = kerf("advise", AMPLE, "--progress=add_up", "-o", "result.json", "--", program("-g"),
               "often", "300", timeout=400)
    result = kerf.json("report", "result.json")
    first = result["tables"]["advice"][0]

    assert run.stdout == "" and "the sum is" not in run.stderr
    assert "will be run several times" in run.stderr.splitlines()[0]
    assert list_skipped(result) == {}
    assert result["summary"]["is_causal"]
    assert (first["name"], first["action"], first["flags"][:2]) == ("add_up", "rebuild", "-O")
    assert first["predicted_gain_pct"] > 0 and first["measured_gain_pct"] > 0
    assert "verified" in first["evidence"] and result["headline"].startswith("rebuild advised.c")

    assert "add_up" in rows_by_name(kerf.json("report", "kerf-advice/samples.kerf"), "functions")
    assert "add_up" in rows_by_name(kerf.json("report", "kerf-advice/causal.kerf"), "targets")
    assert kerf.json("replay", "--repeat=1", "kerf-advice/codelets")["summary"]["unverified"] == 0
    assert kerf.json("hybrid", "--runs=1", "kerf-advice/1-tuned.json", "--", "./app", "often",
                     "1")["summary"]["same_output"]
    assert kerf.json("report", "kerf-advice/advice.json")["tables"] == result["tables"]


def test_a_caller_stands_in_for_an_inlined_function(user_kerf, program):
    result = advise(user_kerf, [AMPLE], program("-g"), "inlined", "3")
    first = result["tables"]["advice"][0]

    assert (first["name"], first["action"]) == ("add_up_inline", "rebuild")
    assert "its caller wrap stands in" in first["evidence"]


def test_it_answers_without_source_or_progress(user_kerf, program):
    (user_kerf.cwd / "input").write_text("x")
    with open(user_kerf.cwd / "input") as file:
        result = advise(user_kerf, [AMPLE], program(), "reads", "3", stdin=file)
    first, skipped = result["tables"]["advice"][0], list_skipped(result)

    assert (first["name"], first["action"], first["flags"]) == ("add_up", "optimise", None)
    run_next(user_kerf, result)
    assert first["measured_gain_pct"] is None and not result["summary"]["is_causal"]
    assert sorted(skipped) == ["capturing", "experimenting"]
    assert "progress point" in skipped["experimenting"]
    assert re.search("no debug information.*; build it with -g", skipped["capturing"])
    assert sum(" was skipped: " in note for note in result["notes"]) == 2


def test_one_thread_is_judged_by_its_share_on_a_busy_cpu(user_kerf, program):
    kerf = user_kerf.under("taskset", "-c", min(os.sched_getaffinity(0)))
    app, spin = program(), ["sh", "-c", "while :; do :; done"]
    # In the program's own session, since the kernel may share a CPU out among sessions first.
    script = f"for i in 1 2 3; do {shlex.join(spin)} >/dev/null 2>&1 & done; exec \"$@\""
    with kerf.under("sh", "-c", script, "sh").start(
            "advise", AMPLE, "--format=json", "--", app, "rare", "2") as process:
        try:
            result = harness.parse_json(process.communicate(timeout=400)[0])
        finally:
            harness.stop(process)

    assert [(row["name"], row["action"]) for row in result["tables"]["advice"]][0] == (
        "add_up", "optimise")


def test_a_compiler_that_never_ends_is_stopped(user_kerf, program):
    compiler = user_kerf.cwd / "slow-cc"
    compiler.write_text("#!/bin/sh\ntouch compiling\nsleep 1000\ntrue\n")
    compiler.chmod(0o755)
    with user_kerf.start("advise", AMPLE, "--format=json", f"--compile={compiler} advised.c", "--",
                         program("-g"), "rare", "2") as process:
        wait_until((user_kerf.cwd / "compiling").exists)
        process.send_signal(signal.SIGINT)
        result = harness.parse_json(process.communicate(timeout=120)[0])

    assert list_skipped(result)["tuning"] == "Kerf was interrupted"


def test_time_in_the_system_goes_to_the_caller(user_kerf, program):
    result = advise(user_kerf, [AMPLE], program("-g"), "searches", "3000")
    first = result["tables"]["advice"][0]

    assert (first["name"], first["action"]) == ("main", "optimise")
    assert re.search(r"of its CPU time is in \w*memchr", first["evidence"])
    assert "function of its own" in list_skipped(result)["capturing"]
    assert "memchr" in run_next(user_kerf, result)


def test_time_in_the_kernel_is_named(user_kerf):
    result = advise(user_kerf, [AMPLE], "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M",
                    "count=100")

    assert not result["headline"].startswith("no one function")


def test_a_program_that_sleeps_is_told_so_and_old_codelets_go(user_kerf, program):
    user_kerf("extract", "-o", "old", "--region=add_up", "--", program(), "often", "20")
    advise(user_kerf, [AMPLE], "true")
    (user_kerf.cwd / "old").rename(user_kerf.cwd / "kerf-advice/codelets")
    result = advise(user_kerf, [AMPLE], "sleep", "0.6")

    assert result["headline"].startswith("the program waits for")
    assert not (user_kerf.cwd / "kerf-advice/codelets").exists()


def test_the_point_of_coz_h_is_found_behind_a_script(user_kerf, program):
    app = program("-include", "coz.h", "-DKERF_PROGRESS(name)=COZ_PROGRESS")
    with user_kerf.start("advise", AMPLE, "--format=json", "--", "sh", "-c",
                         f"{app} often 200; true") as process:
        while "experimenting" not in (line := process.stderr.readline()):
            assert line
        process.send_signal(signal.SIGINT)
        result = harness.parse_json(process.communicate(timeout=120)[0])

    assert "the progress point is the program's own COZ_PROGRESS" in result["notes"]


@pytest.mark.parametrize("mode", ["often", "stubborn"])
def test_an_endless_program_is_ended(user_kerf, program, mode):
    app = program("-g", "-DMARKED",
                  f"-I{shutil.copytree(harness.ROOT / 'include', user_kerf.cwd / 'include')}")
    result = advise(user_kerf, ["--budget=3"], app, mode, 10**12)

    assert result["summary"]["run_ns"] is None
    assert any("./app was ended after" in note for note in result["notes"])
    assert any("own KERF_PROGRESS" in note for note in result["notes"])
    assert all(row["measured_gain_pct"] is None for row in result["tables"]["advice"])


def test_it_chooses_a_point_and_ctrl_c_keeps_what_is_known(user_kerf, program):
    app = program("-g")
    with user_kerf.start("advise", AMPLE, "--format=json", "--", app, "often", "2000") as process:
        while "experimenting" not in (line := process.stderr.readline()):
            assert line
        process.send_signal(signal.SIGINT)
        result = harness.parse_json(process.communicate(timeout=120)[0])

    assert process.returncode == 0 and result["tables"]["advice"][0]["name"] == "add_up"
    assert result["summary"]["progress"] == "add_up"
    assert any("chose add_up as the progress point" in note for note in result["notes"])
    assert "Kerf was interrupted" in list_skipped(result).values()


@pytest.mark.parametrize("options, mode, message", [
    ([], "fails", r"ended with status 1\n.*the sum is"),
    (["--progress=add_pu"], "rare", r"add_pu"),
    (["--budget=1"], "rare", r"--budget leaves no time"),
    (["--dir=."], "rare", r"is a directory that is not kerf advise's\n.*--dir"),
    (["--compile=cc a.c", "--build-dir=."], "rare", r"only one of them"),
])
def test_errors(user_kerf, program, options, mode, message):
    result = user_kerf("advise", *options, "--", program(), mode, "1", status=2)
    assert re.search(message, result.stderr) and "fix:" in result.stderr


def test_a_pipe_is_refused_before_any_run(kerf):
    assert "pipe" in kerf("advise", "--", "cat", stdin=subprocess.PIPE, status=2).stderr
    assert not (kerf.cwd / "kerf-advice").exists()
