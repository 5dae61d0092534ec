"""A program behaves under experiments as it does without them."""

import pytest

from experiments import PROGRESS, at_half, experiment, has_note, list_targets
from recordings import check_recording


def run_whole(kerf, *command):
    """Each run but the first has a speed-up. The budget cuts the last one short."""
    # On a busy machine the first budget may not last for one run.
    for budget in 1.5, 6, 24:
        result = kerf("causal", "--end-to-end", f"--budget={budget}", "--", *command)
        if result.stdout:
            break

    assert set(result.stdout.split()) == {"done"}
    return check_recording(kerf, "causal.kerf")


@pytest.mark.parametrize("calls", [
    "whole_writes", "whole_reads", "timeouts", "own_interruptions", "jumping_out", "cancelling",
    "spawning", "changing_ids", "same_descriptors"])
def test_system_calls(either_kerf, build, calls):
    report = experiment(either_kerf, at_half("work"), build("causal/calls.cc"), calls)

    assert list_targets(report) == ["work"]


@pytest.mark.parametrize("habit", [
    "small_signal_stack", "on_small_signal_stack", "block_signals", "reset_signals", "own_sigprof",
    "cancel", "sleeps", "exec_chain", "close_descriptors"])
def test_habit(either_kerf, build, habit):
    report = run_whole(either_kerf, build("sample/habits.c"), habit)

    assert "work" in {row["name"] for row in report["tables"]["functions"]}


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_own_allocator(user_kerf, build, library):
    program = build("causal/waits.c", "-O2", "-g", "-Wl,--no-as-needed", f"-l:{library}")

    assert "target" in list_targets(experiment(user_kerf, [PROGRESS], program, "short_threads"))


@pytest.mark.parametrize("mode", [["allow_list", "prctl"], ["allow_list", "syscall"],
                                  ["strict_mode"]])
def test_seccomp(either_kerf, build, mode):
    strict = build("sample/strict.c")
    plain = either_kerf.run_program(strict, *mode)
    result = either_kerf("causal", "--end-to-end", "--budget=0.5", "--", strict, *mode)

    assert result.stdout.startswith(plain.stdout)
    assert has_note(either_kerf.json("report", "causal.kerf"), "confined itself with seccomp")


@pytest.mark.parametrize("limit", ["--memlock=0", "--nofile=32"])
def test_low_limits(perf_kerf, build, limit):
    report = experiment(perf_kerf.under("prlimit", limit), at_half("heavy"),
                        build("causal/shapes.c"), "plain")

    assert list_targets(report) == ["heavy"]


def test_coz_points_do_nothing_in_a_plain_recording(user_kerf, build):
    program = build("causal/shapes.c", "-O2", "-g", "-DWITH_COZ")

    assert user_kerf("record", "--trace=heavy", "--", program, "plain",
                     env={"RUN_MS": "20"}).stdout == "done\n"
