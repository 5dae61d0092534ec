"""Who pauses for whom: a thread that the target held up owes nothing, and any other does."""

import socket
import threading
import time

import pytest

from experiments import (PROGRESS, WORKLOADS, at_half, experiment, has_note, list_slices,
                         list_targets, share_paused)
from harness import rows_by_name

FORGIVEN, OWED = 0.35, 0.6


@pytest.fixture
def waits(build):
    return build("causal/waits.c")


@pytest.mark.parametrize("way", [
    "condition", "semaphore", "barrier", "futex", "inline_futex", "pipes", "socket_pair", "tcp",
    "poll", "epoll", "thread_in_child", "short_threads", "short_processes"])
def test_a_thread_that_waited_for_the_target_does_not_pause(either_kerf, waits, way):
    report = experiment(either_kerf, at_half("target"), waits, way)

    assert share_paused(either_kerf) < FORGIVEN
    assert rows_by_name(report, "targets")["target"]["gain_pct"] > 0
    assert not has_note(report, "cannot be patched")


@pytest.mark.parametrize("way", ["sleeping", "timing_out"])
def test_a_thread_that_waited_for_a_timer_pauses(either_kerf, waits, way):
    experiment(either_kerf, at_half("target"), waits, way)

    assert share_paused(either_kerf) > OWED


def test_a_thread_that_waited_for_a_remote_peer_pauses(either_kerf, waits):
    def answer():
        while request := peer.recv(8):
            time.sleep(0.002)
            peer.send(request)

    peer, given = socket.socketpair()
    threading.Thread(target=answer, daemon=True).start()
    with given:
        experiment(either_kerf, at_half("target"), waits, "remote_peer", stdin=given)

    assert share_paused(either_kerf) > OWED


def test_a_sleep_before_a_barrier_is_a_target(either_kerf, waits):
    report = experiment(either_kerf, [PROGRESS], waits, "sleep_before_barrier")

    assert list_targets(report)[0] == "nap"
    assert share_paused(either_kerf) < FORGIVEN


def test_a_blocking_call_is_a_target(user_kerf, waits):
    report = experiment(user_kerf, at_half("usleep"), waits, "sleep_before_barrier")

    assert rows_by_name(report, "targets")["usleep"]["gain_pct"] > 0


def test_idle_spinning_is_neither_work_nor_a_candidate(user_kerf, waits):
    assert "spin" in list_targets(experiment(user_kerf, [PROGRESS], waits, "spinning"))

    report = experiment(user_kerf, [PROGRESS, "--idle=spin"], waits, "spinning")
    assert "spin" not in list_targets(report) and "target" in list_targets(report)
    assert rows_by_name(report, "targets")["target"]["cpu_pct"] > 50


def test_openmp_spins_are_idle_by_default(user_kerf, build):
    program = build(WORKLOADS / "openmp_unbalanced.c", "-O2", "-g", "-fopenmp")
    user_kerf("causal", PROGRESS, "--budget=2", "--", program, 10 ** 6,
              env={"OMP_WAIT_POLICY": "active"})
    report = user_kerf.json("report", "causal.kerf")

    assert sum(row["cpu_pct"] for row in report["tables"]["targets"]) > 90
    assert {"heavy_share", "light_share", "prepare"} <= set(list_targets(report))


def test_rust_channels_and_mutexes(user_kerf, build):
    program = build(WORKLOADS / "rust_pipeline.rs", "-O", "-g", "--edition=2021")
    user_kerf("causal", PROGRESS, "--budget=2", "--", program, 10 ** 6)

    assert {f"rust_pipeline::{name}" for name in ("consume", "produce", "record")} <= set(
        list_targets(user_kerf.json("report", "causal.kerf")))
    assert all(one["runnable"] <= 2 for one in list_slices(user_kerf))
