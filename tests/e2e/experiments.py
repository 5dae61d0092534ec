"""What the tests of kerf causal share."""

import harness
from long_runs import list_events
from recordings import assert_equal, check_recording

PROGRESS = "--progress=unit_done"
WORKLOADS = harness.ROOT / "benchmarks" / "workloads"


def experiment(kerf, options, *command, **run_options):
    """Runs a program that prints only "done", once, and returns the report."""
    assert_equal(kerf("causal", *options, "--", *command, **run_options).stdout, "done\n")
    return check_recording(kerf, "causal.kerf")


def at_half(*targets):
    """The options that spend all slices on these targets, at a speed-up of 50."""
    return [PROGRESS, "--speedups=50", *(f"--target={target}" for target in targets)]


def list_slices(kerf):
    return list_events(kerf, "causal.kerf", "--name=slice")


def share_paused(kerf):
    """How long other threads paused, as a share of what the speed-up took off the target."""
    slices = [one for one in list_slices(kerf) if one["speedup_pct"]]
    return (sum(one["paused_ns"] for one in slices) /
            sum(one["target_ns"] * one["speedup_pct"] / 100 for one in slices))


def list_targets(report, point=None):
    return [row["name"] for row in report["tables"]["targets"] if point in (None, row["point"])]


def has_note(report, phrase):
    return any(phrase in note for note in report["notes"])
