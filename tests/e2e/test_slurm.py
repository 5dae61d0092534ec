"""srun kerf record, kerf tune --slurm and kerf history run --slurm, on a real Slurm."""

import dataclasses
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

import slurm as slurms
from codelets import capture
from harness import PROGRAMS, parse_json, stop
from repositories import Repository
from servers import wait_until

COMPILE = "--compile=./cc -O2 -g kernels.c"
# A compiler that kills its task, or waits, for as long as the file that its flags name exists.
COMPILER = """#!/bin/sh
case "$*" in *-DCRASH*) [ -e crash ] && kill -KILL $PPID;; esac
case "$*" in *-DSTALL*) touch stalled; while [ -e stall ]; do sleep 0.05; done;; esac
exec gcc "$@"
"""
# Each task's node is slower by a factor of its own.
NODE_JOB = ("[job cost]\nresults = stdout\n"
            "command = echo main,steps,$(( $(cat cost) * (SLURM_ARRAY_TASK_ID + 1) ))\n")


@pytest.fixture(scope="session")
def slurm(cache):
    if missing := slurms.find_missing():
        pytest.skip(f"{missing[0]} is not installed")
    library = cache.compile("cluster/localhost.c", "-shared", "-fPIC", name="localhost.so")
    # Not in TMPDIR: munged wants a short path, through folders that nobody else can change.
    with tempfile.TemporaryDirectory(prefix="kerf-slurm-", dir="/tmp") as home:
        Path(home).chmod(0o755)
        cluster = slurms.Slurm(Path(home), library)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture
def kerf_there(user_kerf, slurm):
    """An ordinary user's Kerf on the cluster, in a folder whose name must stay text."""
    place = user_kerf.cwd / "it's a \"$place\" %j"
    place.mkdir()
    place.chmod(0o777)
    return dataclasses.replace(user_kerf, cwd=place).under(
        "env", *(f"{name}={value}" for name, value in slurm.env.items()))


@pytest.fixture
def tuner(kerf_there):
    shutil.copy(PROGRAMS / "tune/kernels.c", kerf_there.cwd)
    (kerf_there.cwd / "cc").write_text(COMPILER)
    (kerf_there.cwd / "cc").chmod(0o755)
    kerf_there.run_program("gcc", "-O2", "-g", "kernels.c", "-lm", "-o", "app")
    capture(kerf_there, "app:mathematics", ["--call=3"], "./app", "mathematics")
    return kerf_there


def tune_words(*variants):
    return ["tune", "--format=json", COMPILE, *(f"--variant={flags}" for flags in variants),
            "call.codelet"]


def get_verified(report):
    return {row["flags"]: row["verified"] for row in report["tables"]["variants"]}


def get_states(report):
    return [row["state"] for row in report["tables"]["tasks"]]


def test_only_a_step_of_several_tasks_is_a_job_of_ranks(kerf_there, slurm):
    (kerf_there.cwd / "job.sh").write_text("""#!/bin/sh -e
        "$1" record -o script -- true
        srun -n 1 --mpi=pmi2 "$1" record -o step -- true
        srun -n 2 "$1" record -o ranks -- true
        srun -n 2 "$1" record -o ranks -- true
        """)
    kerf_there.run_program("sbatch", "-n", "2", "--output=/dev/null", "job.sh", kerf_there.path)
    slurm.wait_until(lambda: not slurm.list_queue())
    reports = {name: kerf_there.json("report", name)
               for name in ("script", "step", "ranks", "ranks.old")}

    assert [report["summary"].get("ranks") for report in reports.values()] == [None, None, 2, 2]
    assert reports["ranks"]["meta"]["job"] != reports["ranks.old"]["meta"]["job"]


def test_a_tune_verifies_the_same_variants_as_here(tuner, slurm):
    words = tune_words("-O1", "-O3 -DTEXT='\"a b\"'", "-fno-such-flag", "-Dsin=cos")
    before = set(tuner.cwd.iterdir())
    here = parse_json(tuner(*words).stdout)
    there = parse_json(tuner(*words, "--slurm", "--sbatch-option=--comment=it's mine").stdout)

    assert get_verified(there) == get_verified(here)
    assert sorted(get_verified(there).values()) == [False, False, True, True]
    assert all((row["speedup_ratio"] is not None) == (row["rounds"] > 0) == row["verified"]
               for row in there["tables"]["variants"])
    assert there["meta"]["winners"][0].keys() == here["meta"]["winners"][0].keys()
    assert get_states(there) == ["done"] * 4
    assert slurm.run("squeue", "--states=all", "--array", "--format=%k").count("it's mine") == 4
    assert set(tuner.cwd.iterdir()) == before


def test_a_failed_task_is_reported_and_resumed(tuner):
    words = [*tune_words("-O1", "-DCRASH"), "--slurm"]
    (tuner.cwd / "crash").touch()
    result = tuner(*words, status=2)
    report = parse_json(result.stdout)

    assert "1 Slurm task failed" in result.stderr
    assert get_states(report) == ["done", "failed"]
    assert get_verified(report) == {"-O1": True, "-DCRASH": False}
    assert any(note.startswith("the task for mathematics with -DCRASH") for note in report["notes"])

    (tuner.cwd / "crash").unlink()
    report = parse_json(tuner(*words).stdout)
    assert get_states(report) == ["resumed", "done"]
    assert get_verified(report) == {"-O1": True, "-DCRASH": True}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
def test_what_finished_outlasts_kerf(tuner, slurm, ending):
    words = [*tune_words("-O1", "-DSTALL"), "--slurm"]
    (tuner.cwd / "stall").touch()
    with tuner.under("env", "--default-signal=INT").start(*words) as run:
        try:
            wait_until(lambda: all(list(tuner.cwd.glob(pattern))
                                   for pattern in ("stalled", "*/0.result", "*/job")))
            run.send_signal(ending)
            output = run.communicate(timeout=120)[0]
        finally:
            stop(run)
    if ending == signal.SIGINT:
        assert get_states(parse_json(output)) == ["done", "cancelled"]
        assert get_verified(parse_json(output)) == {"-O1": True, "-DSTALL": False}
        slurm.wait_until(lambda: not slurm.list_queue())
    (tuner.cwd / "stall").unlink()

    assert get_states(parse_json(tuner(*words).stdout)) == [
        "resumed", "done" if ending == signal.SIGINT else "resumed"]


def test_tasks_that_are_cancelled_in_the_queue_are_reported(tuner, slurm):
    with tuner.start(*tune_words("-O1"), "--slurm", "--sbatch-option=--hold") as run:
        try:
            slurm.wait_until(lambda: "PENDING" in slurm.list_queue())
            slurm.run("scancel", "--partition=main")
            report = parse_json(run.communicate(timeout=120)[0])
        finally:
            stop(run)

    assert (run.returncode, get_states(report)) == (2, ["failed"])
    assert report["tables"]["tasks"][0]["reason"] in ("Slurm ended it as CANCELLED",
                                                      "it left the queue before it started")


def test_what_slurm_refuses_leaves_nothing(tuner):
    before = set(tuner.cwd.iterdir())
    for options, message in [(["--slurm", "--sbatch-option=--partition=none"], "nvalid partition"),
                             (["--slurm", "--sbatch-option=fast"], "is not an option"),
                             (["--slurm", "--sbatch-option=--array=1-9"], "makes the array"),
                             (["--sbatch-option=--exclusive"], "add --slurm")]:
        assert message in tuner(*tune_words("-O1"), *options, status=2).stderr
    assert set(tuner.cwd.iterdir()) == before


def test_history_is_not_moved_by_unequal_nodes(kerf_there):
    project = Repository(kerf_there)
    build = "[build]\ncommand = test -s cost\n"
    commits = [project.commit(kerf__ini=build + NODE_JOB, cost=cost) for cost in (1, 100, "", 300)]
    words = ["history", "run", "--slurm", "--runs=2", f"{commits[0]}..HEAD"]
    first = project.json(*words)

    assert get_states(first) == ["done"] * 3
    assert (first["summary"]["stored"], first["summary"]["skipped"]) == (2, 1)

    commits += [project.commit(cost=cost) for cost in (600, 50)]
    assert project.json(*words)["summary"]["stored"] == 2
    log = project.json("history", "log")["tables"]
    assert len(log["trends"]) == 1
    assert [row["commit"] for row in log["history"]] == [commits[1], *commits[3:]]
    assert [row["value"] for row in log["history"]] == pytest.approx([100, 300, 600, 50])
    assert project.git("status", "--porcelain") == ""
