"""Codelets of OpenMP regions replay on any number of threads."""

import os

import pytest

from codelets import SECCOMP, USERFAULTFD, build_calls, capture, refusing, replay
from harness import PROGRAMS


@pytest.fixture
def teams(build):
    return build("tune/teams.c", "-O2", "-g", "-fopenmp")


def cut(kerf, site, teams, mode, call=3, status=0):
    return capture(kerf.under("env", "OMP_NUM_THREADS=3"), site, [f"--call={call}"], teams, mode,
                   status=status)[0]


@pytest.mark.parametrize("site, mode, call", [
    ("scale._omp_fn.0", "scale", 3), ("scale._omp_fn.0", "scale", 1), ("scale", "scale", 3),
    ("GOMP_parallel", "scale", 2), ("uneven._omp_fn.0", "uneven", 3), ("uneven", "uneven", 3),
    ("phases", "phases", 3)])
def test_regions(user_kerf, teams, site, mode, call):
    assert cut(user_kerf, site, teams, mode, call)["threads"] == 3

    for threads in 1, 2, 4:
        assert replay(user_kerf, f"--threads={threads}")["threads"] == threads
    replay(user_kerf, f"--affinity={min(os.sched_getaffinity(0))}")


def test_without_the_kernel_s_features(user_kerf, build, teams):
    bare_kerf = refusing(user_kerf, build, USERFAULTFD, SECCOMP)
    cut(bare_kerf, "phases._omp_fn.0", teams, "phases")

    assert replay(bare_kerf, "--threads=2")["threads"] == 2


def test_a_reduction_needs_a_tolerance_on_more_threads(user_kerf, teams):
    assert cut(user_kerf, "reduce", teams, "reduce")["threads"] == 1

    assert "--float-tolerance" in user_kerf("replay", "--threads=4", "call.codelet",
                                            status=1).stdout
    replay(user_kerf, "--threads=4", "--float-tolerance=1e-9")


def test_a_result_that_depends_on_the_team_is_refused(user_kerf, teams):
    assert "other results on one thread" in cut(user_kerf, "by_thread", teams, "by_thread",
                                                status=1)["reason"]


@pytest.mark.parametrize("site", ["scale", "scale._omp_fn.0"])
def test_tuning(kerf, teams, site):
    cut(kerf, site, teams, "scale")
    report = kerf.json("tune", f"--compile=gcc -O2 -fopenmp {PROGRAMS}/tune/teams.c",
                       "--variant=-O3",
                       "--variant=-Ddouble=float", "call.codelet")

    assert [row["verified"] for row in report["tables"]["variants"]] == [True, False]


def test_threads_are_only_for_regions(user_kerf, build):
    capture(user_kerf, "plain", [], build_calls(build), "plain")

    assert "no OpenMP region" in user_kerf("replay", "--threads=2", "call.codelet", status=2).stderr
