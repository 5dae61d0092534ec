"""kerf extract: regions, clusters, predictions and selection. No test depends on a good match."""

import os
import shutil
import signal
import subprocess

import pytest

from harness import rows_by_name
from servers import wait_until

ROUNDS = 200
ANY_ERROR = "--max-error=100"


@pytest.fixture
def regions(build):
    return build("codelet/regions.c")


def extract(kerf, options, *command, stdin=subprocess.DEVNULL):
    return kerf.json("extract", *options, "--", *command, stdin=stdin)


def list_selected(report):
    return {row["name"] for row in report["tables"]["regions"] if row["selected"]}


def test_the_whole_method(either_kerf, regions, workdir):
    (workdir / "input").write_text("given")
    with open(workdir / "input") as given:
        report = extract(either_kerf, [ANY_ERROR], regions, ROUNDS, stdin=given)
    found, passed_over = rows_by_name(report, "regions"), rows_by_name(report, "passed_over")

    assert {name: row["calls"] for name, row in found.items()} == {
        "two_sizes": ROUNDS, "outer": ROUNDS, "inner": ROUNDS, "nested": 5 * ROUNDS,
        "unsteady": ROUNDS}
    assert list_selected(report) == {"two_sizes", "outer", "nested"}
    assert "too short" in passed_over["tiny"]["reason"]
    assert "inside it" in passed_over["main"]["reason"]
    assert "cycle counter" in found["unsteady"]["reason"] and not found["unsteady"]["matched"]
    assert (workdir / "runs.txt").read_text() == "run given\n" * report["summary"]["runs"]

    replays = report["tables"]["replays"]
    assert {row["call"] % 4 == 1 for row in replays if row["name"] == "two_sizes"} == {True, False}
    assert all(row["call"] % 5 == 1 for row in replays if row["name"] == "nested")
    for name in "two_sizes", "outer", "inner", "nested":
        own = [row for row in replays if row["name"] == name]
        for total, each in ("predicted_ns", "median_ns"), ("measured_ns", "in_program_ns"):
            assert found[name][total] == pytest.approx(
                sum(row["weight"] * row[each] for row in own), rel=1e-3)
    coverages = [row["coverage_pct"] for row in report["tables"]["coverage"]]
    assert coverages == sorted(coverages) and report["summary"]["cheaper_ratio"] > 0
    assert either_kerf.json("report", "codelets/extract.json")["tables"] == report["tables"]

    shutil.move(workdir / "codelets", workdir / "moved")
    again = either_kerf.json("replay", "moved")
    rows = again["tables"]["regions"]
    assert {row["name"] for row in rows} == list_selected(report)
    assert again["summary"]["predicted_ns"] == pytest.approx(
        again["summary"]["program_ns"] * sum(row["predicted_ns"] for row in rows) /
        sum(row["measured_ns"] for row in rows), rel=1e-3)


def test_named_regions_and_the_least_cost(user_kerf, regions):
    options = [ANY_ERROR, "--region=two_sizes", "--region=inner", "--region=libc.so.6:abort"]
    report = extract(user_kerf, [*options, "--select=cost", "--min-coverage=1"], regions, ROUNDS)
    found = rows_by_name(report, "regions")

    assert set(found) == {"two_sizes", "inner", "abort"} and found["abort"]["reason"]
    cheaper = min(["two_sizes", "inner"], key=lambda name: found[name]["cost_ns"])
    assert list_selected(report) == {cheaper}
    assert list_selected(extract(user_kerf, options, regions, ROUNDS)) == {"two_sizes", "inner"}


def test_with_no_match_nothing_is_selected(user_kerf, regions, workdir):
    report = extract(user_kerf, ["--max-error=0", "--region=inner"], regions, 50)

    assert not list_selected(report)
    assert "its replays predict" in report["tables"]["regions"][0]["reason"]
    assert "has selected no region" in user_kerf("replay", "codelets", status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_it_resumes(user_kerf, regions, workdir, number):
    def list_codelets():
        return {path: path.stat().st_ino for path in workdir.glob("codelets/*.codelet")}

    def has_saved_some():
        plan = workdir / "codelets" / "plan.json"
        return plan.exists() and '"is_captured": true' in plan.read_text()

    with user_kerf.start("extract", ANY_ERROR, "--", regions, ROUNDS,
                         stdin=subprocess.DEVNULL) as process:
        wait_until(has_saved_some)
        os.killpg(process.pid, number)
        assert process.wait(60) == (2 if number == signal.SIGINT else -number)
    assert "is not finished" in user_kerf("replay", "codelets", status=2).stderr
    before = list_codelets()
    report = extract(user_kerf, [ANY_ERROR], regions, ROUNDS)

    assert "resumed" in " ".join(report["notes"]) and "outer" in list_selected(report)
    assert set(before.items()) & set(list_codelets().items())


def test_a_failing_program_is_not_run_again(user_kerf, regions, workdir):
    result = user_kerf("extract", "--", regions, 1, 7, stdin=subprocess.DEVNULL, status=2)

    assert "ended with status 7\n       | " in result.stderr and not result.stdout
    assert (workdir / "runs.txt").read_text() == "run \n"


@pytest.mark.parametrize("options, phrase", [
    (["--max-error=x"], "invalid --max-error"), (["--min-coverage=50"], "is for --select cost"),
    (["--region=a@arg0"], "a@arg0"), (["-o", "."], "not an extraction"),
    (["--region=outter"], "outer"), (["--table=nothing"], "regions")])
def test_mistakes(user_kerf, regions, workdir, options, phrase):
    (workdir / "mine.txt").touch()
    result = user_kerf("extract", *options, "--", regions, 20, stdin=subprocess.DEVNULL, status=2)

    assert phrase in result.stderr and "fix:" in result.stderr


def test_a_pipe_on_stdin_is_refused(user_kerf, regions, workdir):
    assert "stdin is a pipe" in user_kerf("extract", "--", regions, 1, input="", status=2).stderr
    assert not list(workdir.iterdir())


@pytest.mark.parametrize("command", [
    ["bzip2", "-1"], ["xz", "-T1", "-1"], ["zstd", "--single-thread", "-9"]])
def test_debian_s_compressors(user_kerf, workdir, command):
    (workdir / "input").write_text("".join(f"line {n * n % 99991} of {n}\n" for n in range(60000)))
    found = extract(user_kerf, [], *command, "-kc", "input")["tables"]["regions"]

    assert all(row["predicted_ns"] or row["reason"] for row in found)
    assert any(row["predicted_ns"] for row in found)
